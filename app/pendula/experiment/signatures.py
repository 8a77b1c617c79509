"""Telling a file's kind from its first bytes, so that a refusal can say what it is."""

import re

_KINDS = {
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


def kind_of(start: bytes, size: int) -> str:
    """Such as "a video", for a file of that size that starts so. Empty if it may be text."""
    triangles = int.from_bytes(start[80:84], "little")
    if triangles and size == 84 + 50 * triangles:  # a binary STL has no signature
        return "a 3D model"
    return next(
        (kind for signature, kind in _KINDS.items() if re.match(signature, start[:200], re.DOTALL)),
        "",
    )
