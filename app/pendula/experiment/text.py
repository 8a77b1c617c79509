"""Reading text files, in the encodings that editors use."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

from pendula.errors import InputError

LARGEST_FILE = 1_000_000
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8 or UTF-16, with or without a BOM, or cp1252. Lines end in \\n."""
    import chardet  # here, since most commands read no file

    if len(data) > LARGEST_FILE:
        raise InputError(f"The file is larger than the limit of {LARGEST_FILE / 1e6:g} MB.")
    if encoding := chardet.detect(data, include_encodings=ENCODINGS, max_bytes=LARGEST_FILE)[
        "encoding"
    ]:
        with suppress(UnicodeDecodeError):
            return plain_text(data.decode(encoding))
    raise InputError("The file is not text. If it is meant to be, save it as UTF-8.")


def plain_text(text: str) -> str:
    """With one kind of line end, and one kind of space. The first is what Python's csv writes on Windows."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\xa0", " ")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(LARGEST_FILE + 1))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def as_toml(text: str) -> str:
    """Put quotes round keys such as θ, which TOML refuses without them."""
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
        return text
    key = r"(?m)((?:^|[{,])[ \t]*)(\w+)(?=[ \t]*=)"
    return re.sub(
        key, lambda found: found[0] if found[2].isascii() else f'{found[1]}"{found[2]}"', text
    )
