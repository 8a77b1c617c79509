"""Reading a .glb as glTF's specification says, with none of Pendula's code, and validating it."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

VALIDATOR = Path(__file__).parents[2] / "build" / "node_modules" / "gltf-validator"
HAS_VALIDATOR = VALIDATOR.is_dir() and bool(shutil.which("node"))

_VALIDATE = """
const [library, ...paths] = process.argv.slice(1);
const read = (path) => new Uint8Array(require("fs").readFileSync(path));
Promise.all(paths.map((path) => require(library).validateBytes(read(path), {maxIssues: 0})))
    .then((reports) => console.log(JSON.stringify(reports.map((report) => report.issues))));
"""
_WARNING = 1  # the validator's severity. An error is 0.
_NUMBER_TYPES = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_DEFAULTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1], "weights": []}
_TO_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def complaints(*paths):
    """The errors and warnings of Khronos' validator, as a list for each file."""
    command = ["node", "-e", _VALIDATE, str(VALIDATOR), *map(str, paths)]
    reports = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [
        [issue for issue in report["messages"] if issue["severity"] <= _WARNING]
        for report in reports
    ]


class Model:
    """A .glb. Its methods take a node's name, and give places in the world with z up."""

    def __init__(self, path):
        data = Path(path).read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)
        self.json = json.loads(data[20 : 20 + length])
        self._arrays = data[28 + length :]
        nodes = self.json["nodes"]
        self.nodes = {node["name"]: node for node in nodes}
        self.mesh_names = [node["name"] for node in nodes if "mesh" in node]
        self.parents = {}
        for node in nodes:
            self.parents |= {
                nodes[child]["name"]: node["name"] for child in node.get("children", [])
            }
        self.keys = {}  # the times and the values, by a node's name and a part of its pose
        for animation in self.json.get("animations", []):
            for channel in animation["channels"]:
                sampler = animation["samplers"][channel["sampler"]]
                assert sampler.get("interpolation", "LINEAR") == "LINEAR"
                times = self.array(sampler["input"]).ravel()
                values = self.array(sampler["output"]).reshape(len(times), -1)
                target = channel["target"]
                self.keys[nodes[target["node"]]["name"], target["path"]] = (times, values)

    def array(self, index):
        accessor = self.json["accessors"][index]
        offset = self.json["bufferViews"][accessor["bufferView"]]["byteOffset"]
        count = accessor["count"] * _WIDTHS[accessor["type"]]
        numbers = np.frombuffer(
            self._arrays, _NUMBER_TYPES[accessor["componentType"]], count, offset
        )
        return numbers.reshape(accessor["count"], -1).astype(float)

    def _played(self, name, path, times):
        if (name, path) not in self.keys:
            return np.tile(self.nodes[name].get(path, _DEFAULTS[path]), (len(times), 1))
        key_times, values = self.keys[name, path]
        if path == "rotation":
            turning = Slerp(key_times, Rotation.from_quat(values))
            return turning(np.clip(times, key_times[0], key_times[-1])).as_quat()
        return np.column_stack([np.interp(times, key_times, column) for column in values.T])

    def poses(self, name, times=(0,)):
        """The matrices from a node's own axes, with y up, to the world: (times, 4, 4)."""
        poses = np.tile(np.eye(4), (len(times), 1, 1))
        rotations = Rotation.from_quat(self._played(name, "rotation", times)).as_matrix()
        poses[:, :3, :3] = rotations * self._played(name, "scale", times)[:, None]
        poses[:, :3, 3] = self._played(name, "translation", times)
        if name in self.parents:
            return self.poses(self.parents[name], times) @ poses
        return _TO_Z_UP @ poses

    def places(self, name, times=(0,), point=(0, 0, 0)):
        """Where a point is, which is given in a node's own axes with z up: (times, 3)."""
        return (self.poses(name, times) @ _TO_Z_UP.T @ [*point, 1])[:, :3]

    def primitives(self, name):
        return self.json["meshes"][self.nodes[name]["mesh"]]["primitives"]

    def materials(self, name):
        return [self.json["materials"][part["material"]] for part in self.primitives(name)]

    def faces(self, name):
        indices = [self.array(part["indices"]) for part in self.primitives(name)]
        return np.vstack(indices).reshape(-1, 3).astype(int)

    def vertices(self, name, times=(0,)):
        """Where a node's vertices are, with its morphs: (times, vertices, 3)."""
        primitive = self.primitives(name)[0]  # a node's primitives share their vertices
        vertices = np.tile(self.array(primitive["attributes"]["POSITION"]), (len(times), 1, 1))
        weights = self._played(name, "weights", times)
        for target, weight in zip(primitive.get("targets", []), weights.T, strict=True):
            vertices += weight[:, None, None] * self.array(target["POSITION"])
        poses = self.poses(name, times)
        return vertices @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
