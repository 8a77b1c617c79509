"""Every scene and preset as it is offered to someone who is looking for one."""

import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from pendula.experiment import catalogue

THUMBNAIL = 352, 198  # pixels


@dataclass(frozen=True)
class Entry:
    source: str
    subject: str
    title: str
    line: str

    @property
    def thumbnail(self) -> Traversable:
        return files("pendula.assets") / "thumbnails" / f"{self.source.replace(':', '.')}.webp"

    def matches(self, words: str) -> bool:
        return _holds(f"{self.source} {self.subject} {self.title} {self.line}", words)

    def is_titled(self, words: str) -> bool:
        return _holds(self.title, words)


@cache
def entries() -> list[Entry]:
    """By subject: its scenes, and then their presets."""
    found = []
    for subject, names in catalogue.by_subject().items():
        found += [
            Entry(name, subject, catalogue.title(name), catalogue.line(name)) for name in names
        ]
        found += [entry for name in names for entry in _presets(name, subject)]
    return found


def _presets(name: str, subject: str) -> Iterator[Entry]:
    """A preset's title is a name, a colon, and what it teaches."""
    for preset, file in catalogue.presets(name).items():
        title, _, line = tomllib.loads(file.read_text("utf-8"))["title"].partition(": ")
        yield Entry(
            f"{name}:{preset}",
            subject,
            f"{catalogue.title(name)}: {title}",
            f"{line[:1].upper()}{line[1:]}.",
        )


def _holds(text: str, words: str) -> bool:
    plain = _plain(text)
    return all(word in plain for word in _plain(words).split())


def _plain(text: str) -> str:
    """So that "henon" finds Hénon."""
    return "".join(
        each
        for each in unicodedata.normalize("NFKD", text.casefold())
        if not unicodedata.combining(each)
    )
