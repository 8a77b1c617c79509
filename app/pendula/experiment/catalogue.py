"""The scenes and their presets, found by looking in their folder.

A built-in scene is a package, with its presets in a folder of its own. A gallery scene is one
file that holds a typed system. Unless a function says otherwise, a scene's `name` must be spelled
as `scene_name` gives it.
"""

import importlib
import pkgutil
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from types import ModuleType
from typing import Any

from pendula.errors import unknown
from pendula.experiment.counts import SceneFamily
from pendula.model.scene import Scene
from pendula.model.spec import SUBJECTS

THUMBNAIL_SIZE = 352, 198  # pixels

_PACKAGE = "pendula.scenes"


# Scenes


def is_scene(name: str) -> bool:
    """Say whether `name` is a scene's, in any case, and with spaces or underscores for hyphens."""
    name = _hyphenated(name)
    return name in _built_in_packages() or name in gallery()


def scene_name(name: str) -> str:
    """Spell a scene's `name` as the catalogue does, or raise InputError if there is none."""
    if not is_scene(name):
        raise unknown("scene", name, scene_names())
    return _hyphenated(name)


def scene_names() -> list[str]:
    """List the built-in scenes in the menu's order, and then the gallery's."""
    built_in = sorted(_built_in_packages(), key=lambda name: scene(name).order)
    return [*built_in, *gallery()]


@cache
def gallery() -> dict[str, Traversable]:
    """Give the file of each gallery scene, by name."""
    return _toml_files_in(files(_PACKAGE) / "gallery")


@cache
def scene(name: str) -> Scene:
    """Load the scene of that `name`."""
    if name in gallery():
        document = _gallery_document(name)
        return SceneFamily(
            document["system"], document["values"], document["title"], document
        ).first
    built_in: Scene = scene_module(name, "system").SCENE
    return built_in


def scene_module(name: str, module: str) -> ModuleType:
    """Import a `module`, "system" or "view", of the built-in scene of that `name`."""
    return importlib.import_module(f"{_built_in_packages()[name]}.{module}")


def for_recordings() -> str:
    """Name the scene that most recordings are of."""
    return str(importlib.import_module(_PACKAGE).FOR_RECORDINGS)


def featured() -> list[str]:
    """Name the gallery's scenes that head the Scene menu, above the built-in ones."""
    return list(importlib.import_module(_PACKAGE).FEATURED)


def by_subject() -> dict[str, list[str]]:
    """List the scenes' names under each subject that has any."""
    subjects = {name: _description(name).get("subject", SUBJECTS[0]) for name in scene_names()}
    groups = {}
    for subject in SUBJECTS:
        names = [name for name in subjects if subjects[name] == subject]
        if names:
            groups[subject] = names
    return groups


def title(name: str) -> str:
    """Give the title of the scene of that `name`.

    This reads none of a gallery system's formulas, so that a menu of all of them is quick.
    """
    if name in gallery():
        return str(_gallery_document(name)["title"])
    return scene(name).title


def line(name: str) -> str:
    """Say what the scene of that `name` shows, in a sentence or two."""
    return str(_description(name).get("about", ""))


@cache
def about(name: str) -> dict[str, Any]:
    """Read the about.toml of the built-in scene of that `name`.

    It has the subject, a line about it, its Lagrangian, things to try, and its columns' labels.
    """
    return _read_toml(files(_built_in_packages()[name]) / "about.toml")


# Presets


def presets(name: str) -> dict[str, Traversable]:
    """Give the file of each preset of the scene of that `name`. A gallery scene has none."""
    if name not in _built_in_packages():
        return {}
    return _toml_files_in(files(_built_in_packages()[name]) / "presets")


def preset(name: str, preset_name: str) -> Traversable:
    """Find a preset's file, or raise InputError.

    Args:
        name: The scene's name.
        preset_name: The preset's, as the user typed it.
    """
    known = presets(name)
    if _hyphenated(preset_name) not in known:
        raise unknown(f"preset of {name}", preset_name, known)
    return known[_hyphenated(preset_name)]


@cache
def preset_titles(name: str) -> set[str]:
    """Give the titles of the presets of the scene of that `name`."""
    return {_read_toml(file)["title"] for file in presets(name).values()}


# Browsing


@dataclass(frozen=True)
class CatalogueEntry:
    """A scene or preset, as it is offered to someone who is looking for one.

    Attributes:
        source: What opens it: "scene" or "scene:preset".
        subject: The heading that it is listed under.
        title: Its name in words.
        line: What it shows, in a sentence or two.
    """

    source: str
    subject: str
    title: str
    line: str

    @property
    def thumbnail(self) -> Traversable:
        """Its picture's file, which a scene that was just added lacks."""
        file_name = f"{self.source.replace(':', '.')}.webp"
        return files("pendula.assets") / "thumbnails" / file_name

    def matches(self, words: str) -> bool:
        """Say whether each of the search's `words` is somewhere in the entry."""
        return _has_all_words(f"{self.source} {self.subject} {self.title} {self.line}", words)

    def is_titled(self, words: str) -> bool:
        """Say whether each of the search's `words` is in the title."""
        return _has_all_words(self.title, words)


@cache
def catalogue_entries() -> list[CatalogueEntry]:
    """List every entry by subject: first the subject's scenes, and then their presets."""
    listing = []
    for subject, names in by_subject().items():
        for name in names:
            listing.append(CatalogueEntry(name, subject, title(name), line(name)))
        for name in names:
            listing.extend(_preset_entries(name, subject))
    return listing


def _preset_entries(name: str, subject: str) -> Iterator[CatalogueEntry]:
    """Make the entries of a scene's presets, whose titles are a name, a colon and a lesson."""
    for preset_name, file in presets(name).items():
        heading, _, lesson = _read_toml(file)["title"].partition(": ")
        yield CatalogueEntry(
            source=f"{name}:{preset_name}",
            subject=subject,
            title=f"{title(name)}: {heading}",
            line=f"{lesson[:1].upper()}{lesson[1:]}.",
        )


def _has_all_words(text: str, words: str) -> bool:
    searched = _without_case_or_accents(text)
    return all(word in searched for word in _without_case_or_accents(words).split())


def _without_case_or_accents(text: str) -> str:
    """Simplify text for a search, so that "henon" finds Hénon."""
    letters_and_accents = unicodedata.normalize("NFKD", text.casefold())
    return "".join(sign for sign in letters_and_accents if not unicodedata.combining(sign))


# The folder


def _hyphenated(name: str) -> str:
    """Spell a name as the catalogue does: "Double_Pendulum" is "double-pendulum"."""
    return name.strip().lower().replace("_", "-").replace(" ", "-")


@cache
def _built_in_packages() -> dict[str, str]:
    """Give the import path of each built-in scene's package, by the scene's name."""
    modules = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    return {
        _hyphenated(module.name): f"{_PACKAGE}.{module.name}" for module in modules if module.ispkg
    }


def _toml_files_in(folder: Traversable) -> dict[str, Traversable]:
    """Give a folder's TOML files by name, in alphabetical order. The folder need not exist."""
    if not folder.is_dir():
        return {}
    in_order = sorted(folder.iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".toml"): file for file in in_order if file.name.endswith(".toml")
    }


def _description(name: str) -> Any:
    """Give the table that has a scene's "subject" and "about"."""
    if name in gallery():
        return _gallery_document(name)["system"]
    return about(name)


@cache
def _gallery_document(name: str) -> dict[str, Any]:
    return _read_toml(gallery()[name])


def _read_toml(file: Traversable) -> dict[str, Any]:
    return tomllib.loads(file.read_text("utf-8"))
