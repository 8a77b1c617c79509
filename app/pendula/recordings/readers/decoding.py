"""A recording's bytes as text. Loggers write in their own code page, and leave noise and the scars of power cuts."""

import codecs
import re
from typing import NamedTuple

from pendula.errors import InputError, quoted
from pendula.experiment.text import plain_text
from pendula.recordings.limits import MOST_PARTS, check_count

ASSUMED = "cp1252"  # Windows in the West. Guessing among the others is wrong more often than right.
OPENING = 64_000  # bytes, from which a file is judged to be text at all

_IN_EVERY_CODE_PAGE = "°±µ\xa0\0"
_CONTROLS = bytes(
    [*range(9), *range(14, 27), *range(28, 32), 127]
)  # but for white space, and the escape of a colour
_NOISE = re.compile(f"[{re.escape(_CONTROLS.decode())}]+")
_WIDE = re.compile(rb"(?:[\t-~]\0){6}")  # UTF-16. chardet takes some noisy logs for it, too.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # as a terminal's log has
_NOT_UTF8 = re.compile(r"[\udc80-\udcff]+")  # bytes, as `surrogateescape` keeps them


class Decoded(NamedTuple):
    text: str
    code_page: str  # empty if it made no difference
    notices: list[str]


def check_encoding(name: str) -> None:
    try:
        "a".encode(name or ASSUMED).decode(name or ASSUMED, "surrogateescape")
    except (LookupError, ValueError):
        advice = "Try cp1250, cp1251, cp1253, shift_jis, gbk or mac_roman."
        raise InputError(f"{quoted(name)} is not a code page. {advice}", key="encoding") from None


def decoded(data: bytes, encoding: str) -> Decoded:
    """`encoding` is for a file that is not Unicode."""
    _check_is_text(data, encoding)
    text, code_page = _decoded(data, encoding)
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    text, notices = _without_noise(plain_text(text))
    if code_page and not encoding:
        notices.append(
            f"It is not Unicode, so it is read in the Western code page, {ASSUMED}. "
            "If its names are garbled, choose another with --encoding, such as cp1250, cp1251 or shift_jis."
        )
    return Decoded(text, code_page, notices)


def _check_is_text(data: bytes, encoding: str) -> None:
    """By the lines of its opening, so that a large file of another kind is refused at once."""
    opening = data[:OPENING]
    if len(data) > OPENING and b"\n" in opening:
        opening = opening[: opening.rindex(b"\n")]  # or it might end inside a letter
    text, _ = _decoded(opening, encoding)
    lines = [line for line in plain_text(text).split("\n") if line]
    noisy = [line for line in lines if _NOISE.search(line)]
    if 2 * len(noisy) > len(lines):
        raise InputError(
            "It is not text, and no kind of recording that Pendula reads. Export the table as CSV."
        )


def _decoded(data: bytes, encoding: str) -> tuple[str, str]:
    """The text, with NUL for any byte that means nothing, and the code page that it took."""
    if wide := _WIDE.search(data, 0, OPENING):
        return data.decode(
            "utf-16-be" if wide.start() % 2 else "utf-16-le", "replace"
        ).removeprefix("\ufeff"), ""
    text = data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape")
    strays = set() if text.isascii() else set(_NOT_UTF8.findall(text))
    if not strays:
        return text, ""
    if encoding and codecs.lookup(encoding).name.startswith("utf"):
        raise InputError(
            f"It is not {encoding}. Name its code page with --encoding, such as cp1252 or cp1251."
        )
    if encoding:
        return _NOT_UTF8.sub("\0", data.decode(encoding, "surrogateescape")), encoding
    # Only the stray bytes, so that a burst of noise does not garble a header in UTF-8.
    letters = {stray: _in_code_page(stray) for stray in strays}
    is_doubtful = any(each.strip(_IN_EVERY_CODE_PAGE) for each in letters.values())
    return _NOT_UTF8.sub(lambda found: letters[found[0]], text), ASSUMED if is_doubtful else ""


def _in_code_page(stray: str) -> str:
    return (
        stray.encode("ascii", "surrogateescape").decode(ASSUMED, "replace").replace("\ufffd", "\0")
    )


def _without_noise(text: str) -> tuple[str, list[str]]:
    """Each line keeps its number. The notice names the first that had noise."""
    plain = text.encode(errors="replace")
    if len(plain.translate(None, _CONTROLS)) == len(plain):  # ten times as quick as a search
        return text, []
    pieces: list[str] = []
    end = 0
    while found := _NOISE.search(text, end):
        start = text.rfind("\n", end, found.start()) + 1
        pieces.append(text[end:start])
        end = text.find("\n", found.end())
        end = len(text) if end < 0 else end
        pieces.append(_salvaged(text[start:end]))
        check_count(len(pieces) // 2, 20 * MOST_PARTS, "lines of noise")
    first, others = pieces[0].count("\n") + 1, len(pieces) // 2 - 1
    notice = f"Line {first:,} holds noise, as from a serial port or a power cut. That is left out, with any numbers there."
    if others:
        notice += f" The same goes for {others:,} more."
    return "".join(pieces) + text[end:], [notice]


def _salvaged(line: str) -> str:
    """Only words are kept, as a header's are. A number beside noise may have lost some digits."""
    parts = _NOISE.split(line)
    if not re.search(r"\d", line):
        return "".join(parts)
    return parts[-1] if re.match(r'[^\W\d]|["#]', parts[-1]) else ""
