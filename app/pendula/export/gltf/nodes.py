"""The named nodes of a .glb, and the one animation that moves them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.export.gltf.meshes import Y_UP, MeshWriter
from pendula.export.sampling.morphs import Morph
from pendula.export.sampling.pieces import MovingPiece, UniqueNames
from pendula.export.sampling.tracks import Track
from pendula.files.glb import Entry, GlbFile
from pendula.views.drawing.drawables import Sheet, Solid
from pendula.views.drawing.geometry import Array

_STILL = 1e-9  # of a number's size. One that changes by less needs no keys.


class ModelScene:
    """The nodes of a model. Each stands as it does at its first key, if nothing plays it."""

    def __init__(self) -> None:
        self._file = GlbFile()
        self._meshes = MeshWriter(self._file)
        self._roots: list[int] = []
        self._samplers: list[Entry] = []
        self._channels: list[Entry] = []
        self._times: dict[bytes, int] = {}  # the accessor of each list of times

    def add_piece(self, piece: MovingPiece) -> None:
        """Add a `piece`. If it was merged from others and is rigid, those are its children."""
        self._roots.append(self._add_piece(piece))

    def add_group(self, name: str, pieces: Sequence[MovingPiece]) -> None:
        """Add many small `pieces`, if there are any, as the children of a node with this `name`."""
        if pieces:
            children = [self._add_piece(piece) for piece in pieces]
            self._roots.append(self._file.add("nodes", {"name": name, "children": children}))

    def add_sheet(self, sheet: Sheet) -> None:
        """Add a map's `sheet`."""
        node = {"name": "map", "mesh": self._meshes.add_sheet(sheet)}
        self._roots.append(self._file.add("nodes", node))

    def add_camera(self, lens: Entry, track: Track) -> None:
        """Add a camera with a `lens`, which is glTF's "perspective", and a `track`."""
        camera = {"name": "camera", "type": "perspective", "perspective": lens}
        node = {"name": "camera", "camera": self._file.add("cameras", camera)}
        self._roots.append(self._add_node(node, track))

    def _add_piece(self, piece: MovingPiece) -> int:
        solid = piece.solid
        node: Entry = {"name": solid.name or "part"}
        if piece.morphs or not solid.members:
            morphs, weights = _one_way(piece.morphs, piece.track.weights)
            node["mesh"] = self._meshes.add_solid(solid, morphs)
            return self._add_node(node, piece.track._replace(weights=weights))
        for member in solid.members:
            if not len(member.mesh.faces) or not np.isfinite(member.baked().vertices).all():
                continue
            if member.name == solid.name and "mesh" not in node:  # the body that carries the rest
                own = Solid(member.baked(), opacity=member.opacity, name=member.name)
                node["mesh"] = self._meshes.add_solid(own)
            else:
                child = MovingPiece.standing(replace(member, members=()))
                node.setdefault("children", []).append(self._add_piece(child))
        return self._add_node(node, piece.track)

    def _add_node(self, node: Entry, track: Track) -> int:
        """Add a node with its first pose, and a channel for each part of the pose that changes."""
        index = self._file.add("nodes", node)
        rotations = np.column_stack([track.rotations[:, :3] @ Y_UP.T, track.rotations[:, 3]])
        paths = {
            "translation": track.translations @ Y_UP.T,
            "rotation": rotations,
            "scale": track.scales @ np.abs(Y_UP).T,
            "weights": track.weights,
        }
        for path, keys in paths.items():
            if not keys.size:
                continue
            node[path] = keys[0].tolist()
            if np.ptp(keys, axis=0).max() > _STILL * np.abs(keys).max():
                self._add_channel(index, path, track.times, keys)
        return index

    def _add_channel(self, node: int, path: str, times: Array, keys: Array) -> None:
        if times.tobytes() not in self._times:
            self._times[times.tobytes()] = self._file.add_keys(times, has_bounds=True)
        output = self._file.add_keys(keys.ravel() if path == "weights" else keys)
        target = {"node": node, "path": path}
        self._channels.append({"sampler": len(self._samplers), "target": target})
        self._samplers.append({"input": self._times[times.tobytes()], "output": output})

    def save(self, path: Path, experiment: Experiment) -> None:
        """Write the model at `path`, with the `experiment` that it shows."""
        file = self._file
        # A mesh has the first claim on its name, before any empty node that only carries others.
        names = UniqueNames()
        for node in sorted(file.lists["nodes"], key=lambda node: "mesh" not in node):
            node["name"] = names.claim(node["name"])
        file.add("scenes", {"name": experiment.name, "nodes": self._roots})
        if self._channels:
            animation = {"name": "motion", "samplers": self._samplers, "channels": self._channels}
            file.add("animations", animation)
        file.save(path, experiment)


def _one_way(morphs: list[Morph], weights: Array) -> tuple[list[Morph], Array]:
    """Split each morph in two, so that no weight is negative. Blender would take that as 0."""
    opposites = [Morph(-morph.vertices, -morph.normals) for morph in morphs]
    both_ways = np.maximum(np.hstack([weights, -weights]), 0)
    is_used = both_ways.any(axis=0)
    return list(compress(morphs + opposites, is_used)), both_ways[:, is_used]
