"""The faults that a user is told about in plain words."""

import inspect
import re
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from itertools import takewhile


class PendulaError(Exception):
    """Work that could not be done. The message says why."""


class InputError(PendulaError, ValueError):
    """A name, value, formula or file that Pendula cannot accept.

    `places` is the path of keys to the fault, such as ("body 2", "mass"), and `name` is the word there that is wrong.
    A `key` goes in front of the message and into `places`, as with `within`.
    """

    def __init__(self, message: str, *, key: str = "", name: str = "") -> None:
        super().__init__(f"{key}: {message}" if key else message)
        self.places: tuple[str, ...] = (key,) if key else ()
        self.name = name


class ForeignFile(InputError):
    """A picture, figure or film that another program made."""

    def __init__(self, kind: str) -> None:
        super().__init__(
            f"This {kind} holds no experiment. Only those that Pendula saved do, and editors may strip it."
        )


class FormulaError(InputError):
    """One that an editor can point at: the characters `span` of `formula`."""

    def __init__(self, message: str, formula: str, span: range) -> None:
        super().__init__(message)
        self.formula, self.span = formula, span


class PendulaWarning(UserWarning):
    """Something to know about a result. The commands print it as a plain line."""


_gathered = ContextVar[list[str] | None]("notices", default=None)


@contextmanager
def gathered_notices() -> Iterator[list[str]]:
    """Those that this thread gives meanwhile are put in a list, and are not warnings."""
    token = _gathered.set(found := list[str]())
    try:
        yield found
    finally:
        _gathered.reset(token)


def notice(*messages: str) -> None:
    """Warn, in the name of the user's own line."""
    if (gathered := _gathered.get()) is not None:
        return gathered.extend(messages)
    for message in messages:
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
        ours = sum(1 for _ in takewhile(lambda name: name.partition(".")[0] == "pendula", modules))
        warnings.warn(message, PendulaWarning, stacklevel=ours + 1)


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place` in front of an InputError's message, and of its `places`."""
    try:
        yield
    except InputError as error:
        error.args, error.places = (f"{place}: {error}",), (str(place), *error.places)
        raise


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest that is."""
    known = list(dict.fromkeys(known))
    names = {each.lower(): each for each in known}
    nearest = get_close_matches(name.lower()[:100], names, n=1, cutoff=0.5)
    hint = f" Did you mean '{names[nearest[0]]}'?" if nearest else ""
    choices = f" Choose from: {', '.join(known)}." if names else ""
    return InputError(f"Unknown {kind} {quoted(name)}.{hint}{choices}", name=name)


def listed(words: Sequence[str]) -> str:
    """a, b and c."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def is_unicode(text: str) -> bool:
    """In arguments and files' names, Python keeps the bytes that it cannot decode as lone surrogates."""
    return not re.search(r"[\ud800-\udfff]", text)
