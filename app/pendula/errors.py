"""The faults and notices that a user is told about in plain words."""

import inspect
import re
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import NamedTuple, Self

LONGEST_QUOTE = 60  # characters


class Setting(NamedTuple):
    """Something that a message tells the user to set. Each front end has its own word for it.

    Attributes:
        name: The name of Python's argument, such as "time_column". The name "set" stands for a
            change to one of the experiment's values.
        example: A value to show with it. For "set" it is the whole change, such as "m1=2".
    """

    name: str
    example: str = ""


Spelling = Callable[[Setting], str]


def as_argument(setting: Setting) -> str:
    """Spell a `setting` as Python takes it."""
    if setting.name == "set":
        return setting.example
    if setting.example:
        return f"{setting.name}={setting.example!r}"
    return f"`{setting.name}`"


class Message(str):
    """Text that names settings. It reads as Python spells them, and `spelled` gives other words.

    For example: `Message("Choose one with ", Setting("run"), ".")`. An f-string or `+` gives plain
    text, so build a longer message as `Message("In the file: ", message)`.
    """

    parts: tuple[str | Setting, ...]

    def __new__(cls, *parts: str | Setting) -> Self:
        """Join `parts`, which are pieces of text, settings and other messages."""
        message = super().__new__(cls, _joined(parts, as_argument))
        message.parts = parts
        return message

    def __str__(self) -> str:
        return self  # so that str(error) still has the settings


def spelled(message: object, spelling: Spelling) -> str:
    """Give a message in one front end's words.

    Args:
        message: An error, a notice or any text.
        spelling: Gives that front end's word for a setting.
    """
    text = str(message)
    if isinstance(text, Message):
        return _joined(text.parts, spelling)
    return text


def _joined(parts: Iterable[str | Setting], spelling: Spelling) -> str:
    words = []
    for part in parts:
        if isinstance(part, Setting):
            words.append(spelling(part))
        else:
            words.append(spelled(part, spelling))
    return "".join(words)


class PendulaError(Exception):
    """Work that could not be done. The message says why."""


class Cancelled(PendulaError):
    """Raised inside work that is no longer wanted."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


class InputError(PendulaError, ValueError):
    """A name, value, formula or file that Pendula cannot accept.

    Args:
        message: What is wrong.
        key: The key that holds the fault. It goes in front of the message, and into `places`.
        name: The word there that is wrong.

    Attributes:
        places: The path of keys to the fault, such as ("body 2", "mass").
    """

    def __init__(self, message: str, *, key: str = "", name: str = "") -> None:
        super().__init__(message)
        self.name = name
        self.places: tuple[str, ...] = ()
        if key:
            self._add_place(key)

    def _add_place(self, place: str) -> None:
        self.args = (Message(f"{place}: ", str(self)),)
        self.places = (place, *self.places)


class ForeignFile(InputError):
    """A picture, figure or film that another program made."""

    def __init__(self, kind: str) -> None:
        super().__init__(
            f"This {kind} holds no experiment. "
            "Only those that Pendula saved do, and editors may strip it."
        )


class FormulaError(InputError):
    """A fault that an editor can point at: the characters `span` of `formula`."""

    def __init__(self, message: str, formula: str, span: range) -> None:
        super().__init__(message)
        self.formula = formula
        self.span = span


class PendulaWarning(UserWarning):
    """Something to know about a result. The commands print it as a plain line."""


_gathered = ContextVar[list[str] | None]("notices", default=None)


@contextmanager
def gathered_notices() -> Iterator[list[str]]:
    """Collect this thread's notices in a list, instead of giving them as warnings."""
    notices: list[str] = []
    token = _gathered.set(notices)
    try:
        yield notices
    finally:
        _gathered.reset(token)


def notice(*messages: str) -> None:
    """Give the `messages` as warnings that point at the user's own line of code."""
    gathered = _gathered.get()
    if gathered is not None:
        gathered.extend(messages)
        return
    for message in messages:
        warnings.warn(message, PendulaWarning, stacklevel=_depth_in_pendula())


def notice_unused(reason: str, **arguments: object) -> None:
    """Say of each of the `arguments` that is not None that it has no effect, for this `reason`."""
    for name, given in arguments.items():
        if given is not None:
            notice(Message(Setting(name), f" has no effect, since {reason}."))


def _depth_in_pendula() -> int:
    """Count the calls on the stack, this one too, back to the first that is not Pendula's."""
    depth = 0
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] != "pendula":
            break
        depth += 1
    return depth


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place` in front of the message, and of the `places`, of any InputError inside."""
    try:
        yield
    except InputError as error:
        error._add_place(str(place))
        raise


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Make the error for a name that is not known, with the nearest one that is.

    Args:
        kind: What the name should have been, such as "scene".
        name: What the user wrote.
        known: The names that would do.
    """
    choices = list(dict.fromkeys(known))
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=0.5)
    message = f"Unknown {kind} {quoted(name)}."
    if nearest:
        message += f" Did you mean '{by_lower_case[nearest[0]]}'?"
    if choices:
        message += f" Choose from: {', '.join(choices)}."
    return InputError(message, name=name)


def listed(words: Sequence[str]) -> str:
    """Join `words` as in "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def quoted(value: object) -> str:
    """Put a user's `value` in quotes, cut short enough for a message."""
    text = str(value)
    if len(text) > LONGEST_QUOTE:
        text = text[: LONGEST_QUOTE - 3] + "..."
    return f"'{text}'"


def is_unicode(text: str) -> bool:
    """Say whether `text` can be encoded.

    In arguments and files' names, Python keeps bytes that it cannot decode as lone surrogates.
    """
    return not re.search(r"[\ud800-\udfff]", text)
