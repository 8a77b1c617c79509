"""Two pieces with shapes, for the tests of the points at which they touch."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pendula.algebra.graph import stacked
from pendula.experiment.experiment import Experiment
from pendula.model.collisions.table import touch_points


class Two:
    """Two pieces, a and b, with their contacts, and a way to move them without the product."""

    def __init__(self, first, second):
        is_scenery = second["shape"] == "plane"
        bodies = [{"name": "a", **first}] + ([] if is_scenery else [{"name": "b", **second}])
        table = {"bodies": bodies, "scenery": [second] if is_scenery else []}
        values = {"k": 1} if "k" in str([first.get("size"), first.get("outline")]) else {}
        self.spec = Experiment.typed(table, values).scene.spec
        self.pieces = {piece.name: piece for piece in (*self.spec.pieces, *self.spec.scenery)}
        self.contacts = touch_points(self.pieces["a"], self.pieces["b"])

    def state(self, random, spread=1.0):
        names = [*self.spec.variables, *self.spec.velocities, "t"]
        state = {"k": 1.0} | {name: spread * random.normal() for name in names}
        for attitude in self.spec.attitudes:
            turn = Rotation.random(random_state=random).as_quat(scalar_first=True)
            state |= {
                part.name: value for part, value in zip(attitude.quaternion, turn, strict=True)
            }
        return state

    def later(self, state, time):
        moved = state | {"t": state["t"] + time}
        for name in self.spec.variables:
            if f"{name}_dot" in state:
                moved[name] = state[name] + time * state[f"{name}_dot"]
        for attitude in self.spec.attitudes:
            names = [part.name for part in attitude.quaternion]
            turn = Rotation.from_quat([state[name] for name in names], scalar_first=True)
            turn *= Rotation.from_rotvec(time * stacked(attitude.spin, state))
            moved |= dict(zip(names, turn.as_quat(scalar_first=True), strict=True))
        return moved

    def pose(self, name, state):
        piece = self.pieces[name]  # a shape is drawn at its piece's centre
        axes = np.array([stacked(row, state) for row in piece.frame.axes])
        return stacked(piece.centre, state), axes

    def gaps(self, state):
        return stacked([contact.gap for contact in self.contacts], state)

    def material_velocity(self, name, place, state, step=1e-6):
        origin, axes = self.pose(name, state)
        own = axes.T @ (place - origin)
        poses = [self.pose(name, self.later(state, time)) for time in (-step, step)]
        before, after = [origin + axes @ own for origin, axes in poses]
        return (after - before) / (2 * step)

    def check_nearest(self, state):
        """Check that the nearest point's rate and slip are those of the material there."""
        contact = self.contacts[self.gaps(state).argmin()]
        place = stacked(contact.site.place, state)
        normal = stacked(contact.site.normal, state)
        velocity = self.material_velocity("a", place, state)
        velocity -= self.material_velocity("b", place, state)
        before, after = [stacked([contact.gap], self.later(state, dt))[0] for dt in (-1e-6, 1e-6)]
        assert np.linalg.norm(normal) == pytest.approx(1)
        assert (after - before) / 2e-6 == pytest.approx(normal @ velocity, abs=1e-7)
        tangents = np.array([stacked(row, state) for row in contact.site.tangents])
        slip = stacked(contact.slip, state) @ tangents
        assert slip == pytest.approx(velocity - normal * (normal @ velocity), abs=1e-7)
        return place
