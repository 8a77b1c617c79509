"""What a file's bytes hold: text in the encodings that editors use, or another kind of file."""

import re
from contextlib import suppress
from pathlib import Path

from pendula.errors import InputError

MAX_TEXT_BYTES = 1_000_000
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

_SIGNATURE_BYTES = 200  # how far into a file a signature may reach
_KINDS_BY_SIGNATURE = {
    rb"\0...(?:ftyp|moov|mdat|wide)|RIFF....AVI |\x1aE\xdf\xa3": "a video",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*": "a picture",
    rb"RIFF....WAVE|OggS\0|fLaC\0|ID3[\x02-\x04]": "a sound",
    rb"glTF[\x01\x02]|solid[^\n]*\s+facet normal": "a 3D model",
    rb"%PDF-": "a PDF",
    rb"\x93NUMPY": "a NumPy array",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook, a document or a zip",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ": "a packed file",
}
_STL_HEADER_BYTES = 84  # of which the last four count the triangles
_STL_TRIANGLE_BYTES = 50


def read_text(path: Path) -> str:
    """Read and decode the text file at `path`, or raise InputError."""
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_TEXT_BYTES + 1))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def decode(data: bytes) -> str:
    """Turn `data` into `plain_text`. It may be UTF-8 or UTF-16, with a BOM or not, or cp1252."""
    import chardet  # here, since most commands read no file

    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_TEXT_BYTES / 1e6:g} MB.")
    guess = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=MAX_TEXT_BYTES)
    encoding = guess["encoding"]
    if encoding:
        with suppress(UnicodeDecodeError):
            return plain_text(data.decode(encoding))
    raise InputError("The file is not text. If it is meant to be, save it as UTF-8.")


def plain_text(text: str) -> str:
    """Give `text` with every line ended by a line feed alone, and with no non-breaking spaces."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n")  # as Python's csv writes on Windows
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\xa0", " ")


def kind_of(start: bytes, size: int) -> str:
    """Name the kind of a file that is not text, so that a refusal can say what it is.

    Args:
        start: The file's first bytes.
        size: The whole file's size, in bytes.

    Returns:
        Words such as "a video", or "" if it may be text.
    """
    if _is_binary_stl(start, size):
        return "a 3D model"
    for signature, kind in _KINDS_BY_SIGNATURE.items():
        if re.match(signature, start[:_SIGNATURE_BYTES], re.DOTALL):
            return kind
    return ""


def _is_binary_stl(start: bytes, size: int) -> bool:
    """Say whether the size fits the header's count of triangles. Such a file has no signature."""
    triangles = int.from_bytes(start[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    return triangles > 0 and size == _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * triangles
