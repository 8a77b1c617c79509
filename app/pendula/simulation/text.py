"""Text as people save and type it."""

import codecs
import re
import tomllib
from contextlib import suppress

from pendula.errors import InputError

LARGEST_FILE = 1_000_000


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8 or UTF-16, with or without a mark, or Windows's Western encoding."""
    if len(data) > LARGEST_FILE:
        raise InputError("The file is larger than the limit of 1 MB.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:4]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        except UnicodeDecodeError:
            continue
    raise InputError("The file is not text. Save it as UTF-8.")


def as_toml(text: str) -> str:
    """With the quotes that TOML wants round a key such as θ, which nobody would guess."""
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
        return text
    key = r"(?m)((?:^|[{,])[ \t]*)(\w+)(?=[ \t]*=)"
    return re.sub(key, lambda found: found[0] if found[2].isascii() else f'{found[1]}"{found[2]}"', text)
