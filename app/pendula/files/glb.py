"""The binary glTF file, .glb, which carries the experiment that made it.

It is a header, a chunk of JSON that describes the scene, and a chunk of the arrays that this names.
The experiment's text is in the JSON, at asset.extras.pendula.
"""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pendula.errors import ForeignFile, InputError
from pendula.experiment.experiment import Experiment
from pendula.files.linked_files import exported_text
from pendula.files.output import MODEL, writing

Entry = dict[str, Any]  # an object of glTF's JSON

MAX_JSON_BYTES = 50_000_000
MAX_ARRAY_BYTES = 500_000_000

_SIGNATURE = b"glTF\x02\0\0\0"
_HEADER = struct.Struct("<8sI")  # the signature, and the file's length
_CHUNK = struct.Struct("<I4s")  # a chunk's length, and its kind
_EXPERIMENT_KEY = "pendula"

# glTF's codes, which are OpenGL's.
_COMPONENT_TYPES = {"<u2": 5123, "<u4": 5125, "<f4": 5126}
_FOR_VERTICES = 34962
_FOR_INDICES = 34963
_TYPES_BY_WIDTH = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}


class GlbFile:
    """A model that is being put together. Each method adds to it, and gives the new index.

    Attributes:
        lists: glTF's lists by name, such as "nodes" and "meshes".
    """

    def __init__(self) -> None:
        self.lists: dict[str, list[Entry]] = {}
        self._arrays = bytearray()

    def add(self, list_name: str, entry: Entry) -> int:
        """Add an `entry` to the list that has this `list_name`."""
        entries = self.lists.setdefault(list_name, [])
        entries.append(entry)
        return len(entries) - 1

    def add_bytes(self, data: bytes, target: int | None = None) -> int:
        """Add a buffer view of some `data`. `target` says if it holds vertices or indices."""
        if len(self._arrays) + len(data) > MAX_ARRAY_BYTES:
            raise InputError(
                f"The model is larger than the limit of {MAX_ARRAY_BYTES / 1e6:g} MB. "
                "Make it shorter, or simpler."
            )
        view = {"buffer": 0, "byteOffset": len(self._arrays), "byteLength": len(data)}
        if target:
            view["target"] = target
        self._arrays += _padded(data, b"\0")
        return self.add("bufferViews", view)

    def add_vertices(self, rows: ArrayLike, has_bounds: bool = False) -> int:
        """Add an accessor of one of the `rows` for each vertex. Positions must be `has_bounds`."""
        return self._add_accessor(rows, "<f4", _FOR_VERTICES, has_bounds)

    def add_faces(self, faces: ArrayLike) -> int:
        """Add an accessor of the indices of some `faces`' vertices."""
        number_type = "<u2" if np.max(faces) < 0xFFFF else "<u4"
        return self._add_accessor(np.ravel(faces), number_type, _FOR_INDICES, has_bounds=False)

    def add_keys(self, rows: ArrayLike, has_bounds: bool = False) -> int:
        """Add an accessor of one of the `rows` for each key. Times must be `has_bounds`."""
        return self._add_accessor(rows, "<f4", None, has_bounds)

    def _add_accessor(
        self, rows: ArrayLike, number_type: str, target: int | None, has_bounds: bool
    ) -> int:
        numbers = np.asarray(rows).astype(number_type)
        numbers = numbers.reshape(len(numbers), -1)
        accessor = {
            "bufferView": self.add_bytes(numbers.tobytes(), target),
            "componentType": _COMPONENT_TYPES[number_type],
            "count": len(numbers),
            "type": _TYPES_BY_WIDTH[numbers.shape[1]],
        }
        if has_bounds:
            accessor["min"] = numbers.min(axis=0).tolist()
            accessor["max"] = numbers.max(axis=0).tolist()
        return self.add("accessors", accessor)

    def save(self, path: Path, experiment: Experiment) -> None:
        """Write it at `path`, with the `experiment` that it shows."""
        extras = {_EXPERIMENT_KEY: exported_text(experiment)}
        asset = {"version": "2.0", "generator": "Pendula", "extras": extras}
        description: Entry = {"asset": asset, "scene": 0, **self.lists}
        chunks = {}
        if self._arrays:
            description["buffers"] = [{"byteLength": len(self._arrays)}]
            chunks[b"BIN\0"] = bytes(self._arrays)
        text = json.dumps(description, separators=(",", ":"), allow_nan=False)
        chunks = {b"JSON": _padded(text.encode(), b" "), **chunks}
        length = _HEADER.size + sum(_CHUNK.size + len(data) for data in chunks.values())
        with writing(path, MODEL, experiment) as file:
            file.write(_HEADER.pack(_SIGNATURE, length))
            for kind, data in chunks.items():
                file.write(_CHUNK.pack(len(data), kind))
                file.write(data)


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % 4)


def is_glb(start: bytes) -> bool:
    """Say whether a file that begins with the bytes `start` is a .glb."""
    return start.startswith(_SIGNATURE)


def glb_text(path: Path) -> str:
    """Read the experiment's text from the .glb at `path`."""
    try:
        with path.open("rb") as file:
            file.seek(_HEADER.size)
            length, _ = _CHUNK.unpack(file.read(_CHUNK.size))
            if length > MAX_JSON_BYTES:
                raise ForeignFile("model")
            description = json.loads(file.read(length))
    except (struct.error, ValueError, RecursionError):
        raise InputError("The model is damaged.") from None
    match description:
        case {"asset": {"extras": dict(extras)}} if isinstance(extras.get(_EXPERIMENT_KEY), str):
            return str(extras[_EXPERIMENT_KEY])
    raise ForeignFile("model")
