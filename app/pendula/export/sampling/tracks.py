"""A piece's keys: what lies between them, and which of them are needed.

Between two keys every number changes evenly, and the quaternion is then normalised. Blender plays
keys in that way. glTF turns at an even rate instead, which differs by under 0.004 θ³ for a turn of
θ between the keys.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.views.drawing.geometry import Array, normalised

MAX_TURN = 0.2  # radians from one key to the next, so that both ways of turning agree


class Track(NamedTuple):
    """Where a piece is at some times. Its mesh is scaled, then rotated, then translated.

    Attributes:
        times: Of the keys, in seconds of film, ascending.
        translations: Of (keys, 3).
        rotations: Unit quaternions x, y, z, w, of (keys, 4). Each has the sign nearer the last.
        scales: Along the mesh's own axes, of (keys, 3). They are 0 where the piece is not there.
        weights: Of the ways in which its mesh bends, of (keys, morphs). A rigid piece has none.
    """

    times: Array
    translations: Array
    rotations: Array
    scales: Array
    weights: Array

    @staticmethod
    def of_matrices(times: Array, matrices: Array, weights: Array | None = None) -> Track:
        """Take transforms apart. The columns of each must be at right angles.

        Args:
            times: Ascending.
            matrices: Of (keys, 4, 4).
            weights: Of (keys, morphs), if the piece bends.
        """
        from scipy.spatial.transform import Rotation

        scales = np.linalg.norm(matrices[:, :3, :3], axis=1)
        axes = normalised(matrices[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)
        handedness = np.linalg.det(axes)
        is_mirrored = handedness < 0
        scales[is_mirrored, 0] *= -1
        axes[is_mirrored, :, 0] *= -1
        axes[np.abs(handedness) < 1e-6] = np.eye(3)  # it is flat, and has no rotation to find
        rotations = Rotation.from_matrix(axes).as_quat()
        has_flipped = (rotations[1:] * rotations[:-1]).sum(axis=1) < 0
        rotations[1:] *= np.cumprod(np.where(has_flipped, -1, 1))[:, None]
        if weights is None:
            weights = np.zeros((len(times), 0))
        return Track(times, matrices[:, :3, 3], rotations, scales, weights)

    @staticmethod
    def unturned(times: Array, translations: Array, scales: ArrayLike) -> Track:
        """Make the track of a rigid piece that does not turn.

        Args:
            times: Ascending.
            translations: Of (keys, 3).
            scales: One for all, or of (keys, 1).
        """
        rotations = np.tile([0.0, 0.0, 0.0, 1.0], (len(times), 1))
        scales = np.ones_like(translations) * np.asarray(scales)
        return Track(times, translations, rotations, scales, np.zeros((len(times), 0)))

    @property
    def is_still(self) -> bool:
        """Whether all its keys are alike."""
        return all((column == column[0]).all() for column in self[1:])

    @property
    def visible(self) -> NDArray[np.bool_]:
        """Whether the piece is there, at each key."""
        return np.asarray(self.scales.any(axis=1))

    def matrices(self) -> Array:
        """Give the transform from the mesh's axes to the world at each key, of (keys, 4, 4)."""
        from scipy.spatial.transform import Rotation

        matrices = np.tile(np.eye(4), (len(self.times), 1, 1))
        matrices[:, :3, :3] = Rotation.from_quat(self.rotations).as_matrix() * self.scales[:, None]
        matrices[:, :3, 3] = self.translations
        return matrices

    def keys(self, chosen: slice | NDArray[np.intp]) -> Track:
        """Give the track of some `chosen` keys."""
        return Track(*(column[chosen] for column in self))

    def at(self, times: Array) -> Track:
        """Give the track with keys at other `times`. Beyond its ends it stands still."""
        last = len(self.times) - 1
        before = np.clip(np.searchsorted(self.times, times, side="right") - 1, 0, last)
        return self.keys(before).towards(self.keys(np.minimum(before + 1, last)), times)

    def towards(self, later: Track, times: Array) -> Track:
        """Go from each key towards the same key of a `later` track, as far as these `times`."""
        spans = np.maximum(later.times - self.times, 1e-300)
        fractions = (np.clip(times - self.times, 0, spans) / spans)[:, None]
        translations, rotations, scales, weights = (
            first + fractions * (second - first)
            for first, second in zip(self[1:], later[1:], strict=True)
        )
        return Track(times, translations, normalised(rotations), scales, weights)


class Reach(NamedTuple):
    """How far a mesh extends, which says how much an error in its track shows.

    Attributes:
        corners: Those of its box, as rows of x, y, z and 1.
        bends: How each morph moves a few of its vertices, of (morphs, vertices, 3), if it has any.
        roughness: How far its shapes may differ only by the errors of its morphs, in m. Such a
            difference is ignored, since no number of keys would remove it.
    """

    corners: Array
    bends: Array | None = None
    roughness: float = 0.0

    def distances(self, first: Track, second: Track) -> Array:
        """Find how far a vertex in the `first` track may be from itself in the `second`."""
        shifts = (first.matrices() - second.matrices())[:, :3] @ self.corners.T
        distances: Array = np.linalg.norm(shifts, axis=1).max(axis=1)
        if self.bends is None:
            return distances
        bending = np.tensordot(first.weights - second.weights, self.bends, axes=1)
        bending *= first.scales[:, None]
        furthest = np.linalg.norm(bending, axis=2).max(axis=1)
        return np.asarray(distances + np.maximum(furthest - self.roughness, 0))


def turns_between(first: Track, second: Track) -> Array:
    """Give the angle from each key of the `first` track to the same of the `second`, in radians."""
    cosines = (first.rotations * second.rotations).sum(axis=1)
    return np.asarray(2 * np.arccos(np.clip(cosines, -1, 1)))


def gap_errors(track: Track, reach: Reach) -> Array:
    """Bound how far the true motion strays from a `track` in each gap between its keys.

    The motion lies in the triangle between a gap's chord and its neighbours' chords, extended. If
    the velocity changes by a and b at the ends of a gap of length h, that is h a b / (a + b) high.
    An impact reaches this bound, and a smooth motion a quarter of it. `reach` is that of the mesh.
    """
    gaps = np.diff(track.times)
    if len(gaps) < 2:
        return np.zeros_like(gaps)
    inner = track.keys(slice(1, -1))
    without_each = track.keys(slice(None, -2)).towards(track.keys(slice(2, None)), inner.times)
    kinks = reach.distances(inner, without_each) * (1 / gaps[:-1] + 1 / gaps[1:])
    # Two like jumps in a row leave no kink at the key between them, which then proves nothing.
    kinks[1:-1] = np.maximum(kinks[1:-1], np.minimum(kinks[:-2], kinks[2:]))
    at_starts = kinks[:-1]
    at_ends = kinks[1:]
    inner_rates = at_starts * at_ends / (at_starts + at_ends + 1e-300)
    return np.asarray(gaps * np.concatenate([kinks[:1], inner_rates, kinks[-1:]]))


def thinned(track: Track, reach: Reach, tolerance: float) -> Track:
    """Leave out the keys that a track can do without.

    It begins with the two ends, and halves each gap that misses a key inside it.

    Args:
        track: With all its keys.
        reach: That of the mesh.
        tolerance: How far a vertex may be moved, in m.
    """
    count = len(track.times)
    kept = np.unique([0, count - 1])
    while len(kept) < count:
        sparse = track.keys(kept)
        misses = reach.distances(track, sparse.at(track.times))
        is_too_far = np.maximum.reduceat(misses, kept[:-1]) > tolerance
        turns = turns_between(sparse.keys(slice(None, -1)), sparse.keys(slice(1, None)))
        is_halved = (is_too_far | (turns > MAX_TURN)) & (np.diff(kept) > 1)
        if not is_halved.any():
            return sparse
        middles = (kept[:-1] + kept[1:]) // 2
        kept = np.union1d(kept, middles[is_halved])
    return track
