"""From a recording's bytes to text.

Loggers write in their own code page, and a serial port or a power cut leaves noise among the lines.
"""

import codecs
import re
from typing import NamedTuple

from pendula.errors import InputError, Message, Setting, quoted
from pendula.experiment.file_contents import plain_text
from pendula.recordings.limits import MAX_ODD_LINES, check_count

# Windows in the West. Guessing among the others is wrong more often than right.
ASSUMED_CODE_PAGE = "cp1252"
OPENING_BYTES = 64_000  # from which a file is judged to be text at all

_SAME_IN_EVERY_CODE_PAGE = "°±µ\xa0\0"
# Control characters, but for white space and the escape that begins a colour.
_NOISE_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32), 127])
_NOISE = re.compile(f"[{re.escape(_NOISE_BYTES.decode())}]+")
_ASCII_IN_UTF16 = re.compile(rb"(?:[\t-~]\0){6}")  # chardet takes some noisy logs for UTF-16 too
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_STRAY_BYTES = re.compile(r"[\udc80-\udcff]+")  # undecodable ones, as `surrogateescape` keeps them


class Decoded(NamedTuple):
    """A file's text.

    Attributes:
        text: With plain line ends, and without noise. Each line keeps its number.
        code_page: That by which it was read, or "" if that made no difference.
        notices: What the user should know of how it was read.
    """

    text: str
    code_page: str
    notices: list[str]


def check_encoding(name: str) -> None:
    """Refuse a `name` that is not a code page. An empty one stands for the default."""
    if not name:
        return
    try:
        "a".encode(name).decode(name, "surrogateescape")
    except (LookupError, ValueError):
        advice = "Try cp1250, cp1251, cp1253, shift_jis, gbk or mac_roman."
        raise InputError(f"{quoted(name)} is not a code page. {advice}", key="encoding") from None


def decoded(data: bytes, encoding: str) -> Decoded:
    """Decode a text file, and clean it of colours and noise.

    Args:
        data: The file's bytes.
        encoding: The code page to use if they are not Unicode, or "" to assume the Western one.
    """
    _check_is_text(data, encoding)
    text, code_page = _text_and_code_page(data, encoding)
    if "\x1b" in text:
        text = _TERMINAL_COLOUR.sub("", text)
    text, notices = _without_noise(plain_text(text))
    if code_page and not encoding:
        notices.append(
            Message(
                f"It is not Unicode, so it is read in the Western code page, {ASSUMED_CODE_PAGE}. "
                "If its names are garbled, choose another with ",
                Setting("encoding"),
                ", such as cp1250, cp1251 or shift_jis.",
            )
        )
    return Decoded(text, code_page, notices)


def _check_is_text(data: bytes, encoding: str) -> None:
    """Refuse a file if most lines hold noise. Only its opening is judged, so this is quick."""
    opening = data[:OPENING_BYTES]
    if len(data) > OPENING_BYTES and b"\n" in opening:
        opening = opening[: opening.rindex(b"\n")]  # or it might end inside a letter
    text, _ = _text_and_code_page(opening, encoding)
    lines = [line for line in plain_text(text).split("\n") if line]
    noisy = [line for line in lines if _NOISE.search(line)]
    if 2 * len(noisy) > len(lines):
        raise InputError(
            "It is not text, and no kind of recording that Pendula reads. Export the table as CSV."
        )


def _text_and_code_page(data: bytes, encoding: str) -> tuple[str, str]:
    """Decode as UTF-16, as UTF-8, or by a code page. A byte that means nothing becomes NUL.

    `encoding` is the code page that the user named, or "". Stray bytes are those that are not
    UTF-8.

    Returns:
        The text, and the code page that was used, or "" if none made a difference.
    """
    utf16 = _ASCII_IN_UTF16.search(data, 0, OPENING_BYTES)
    if utf16:
        byte_order = "utf-16-be" if utf16.start() % 2 else "utf-16-le"
        return data.decode(byte_order, "replace").removeprefix("\ufeff"), ""

    text = data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape")
    if text.isascii() or not _STRAY_BYTES.search(text):
        return text, ""
    if not encoding:
        return _with_strays_decoded(text)
    if codecs.lookup(encoding).name.startswith("utf"):
        raise InputError(
            Message(
                f"It is not {encoding}. Name its code page with ",
                Setting("encoding"),
                ", such as cp1252 or cp1251.",
            )
        )
    return _STRAY_BYTES.sub("\0", data.decode(encoding, "surrogateescape")), encoding


def _with_strays_decoded(text: str) -> tuple[str, str]:
    """Read the bytes that are not UTF-8 in the assumed code page, and name that if it matters.

    The rest is left alone, so that a burst of noise does not garble a header in UTF-8.

    `text` was decoded with `surrogateescape`, which keeps each such stray byte as a surrogate.
    """
    letters = {stray: _in_assumed_code_page(stray) for stray in set(_STRAY_BYTES.findall(text))}
    text = _STRAY_BYTES.sub(lambda stray: letters[stray[0]], text)
    code_page_matters = any(run.strip(_SAME_IN_EVERY_CODE_PAGE) for run in letters.values())
    return text, ASSUMED_CODE_PAGE if code_page_matters else ""


def _in_assumed_code_page(stray: str) -> str:
    raw = stray.encode("ascii", "surrogateescape")
    return raw.decode(ASSUMED_CODE_PAGE, "replace").replace("\ufffd", "\0")


def _without_noise(text: str) -> tuple[str, list[str]]:
    """Replace each noisy line by what can be salvaged of it, and give a notice if any was.

    Noise is control characters, as a serial port or a power cut leaves them.
    """
    raw = text.encode(errors="replace")
    if len(raw.translate(None, _NOISE_BYTES)) == len(raw):  # ten times as quick as a search
        return text, []

    pieces: list[str] = []
    noisy_lines = 0
    done_to = 0
    while noise := _NOISE.search(text, done_to):
        line_start = text.rfind("\n", done_to, noise.start()) + 1
        line_end = text.find("\n", noise.end())
        if line_end < 0:
            line_end = len(text)
        pieces.append(text[done_to:line_start])
        pieces.append(_salvaged(text[line_start:line_end]))
        done_to = line_end
        noisy_lines += 1
        check_count(noisy_lines, MAX_ODD_LINES, "lines of noise")
    pieces.append(text[done_to:])

    first_line = pieces[0].count("\n") + 1
    notice = (
        f"Line {first_line:,} holds noise, as from a serial port or a power cut. "
        "That is left out, with any numbers there."
    )
    if noisy_lines > 1:
        notice += f" The same goes for {noisy_lines - 1:,} more."
    return "".join(pieces), [notice]


def _salvaged(line: str) -> str:
    """Keep only a noisy line's words, such as a header. A number beside noise may lack digits."""
    parts = _NOISE.split(line)
    if not re.search(r"\d", line):
        return "".join(parts)
    after_noise = parts[-1]
    begins_as_words = re.match(r'[^\W\d]|["#]', after_noise)
    return after_noise if begins_as_words else ""
