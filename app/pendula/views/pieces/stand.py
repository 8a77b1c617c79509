"""The stand that is guessed for linked bodies, in a system that has no shapes of its own."""

import numpy as np

from pendula.views.meshes import Array, Mesh, cylinder, joined
from pendula.views.theme import STEEL, Colour


def stand(travel: Array, behind: float, ground: float, scene_size: float, frame: Colour) -> Mesh:
    """A post behind the motion, with an arm out to the pivot, or to the rail between the two ends of its `travel`."""
    size, pivot = 0.0075 * scene_size, travel.mean(axis=0)
    up, out = size * np.array([(0, 0, 1), (0, 1, 0)])
    top = np.array([pivot[0], behind + 14 * size, pivot[2]])
    foot = np.array([*top[:2], ground])
    parts = [
        cylinder(foot, foot + 2.2 * up, 17 * size, frame),
        cylinder(foot, foot + 7 * up, 4.2 * size, frame),
        cylinder(foot, top, 1.9 * size, frame),
        cylinder(top - 4 * out, top + 4 * out, 3.6 * size, frame),
        cylinder(top, pivot, 1.1 * size, STEEL),
        cylinder(pivot - 1.6 * out, pivot + 1.6 * out, 2.4 * size, STEEL),
    ]
    if np.ptp(travel, axis=0).max() > size:
        parts[-1] = cylinder(travel[0], travel[1], 1.3 * size, frame)
    return joined(*parts)
