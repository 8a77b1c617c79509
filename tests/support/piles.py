"""Seeded throws and piles: a few systems, each started at random many times."""

from typing import NamedTuple

import numpy as np

from support.rough import GROUND, lab

CONTACT = """friction = { static = "mu_s", kinetic = "mu_k" }, restitution = "e", tangential_restitution = "e_t" """
VALUES = "[values]\ng = 9.81\nmu_s = 0.5\nmu_k = 0.3\ne = 0.5\ne_t = 0\n"
SPACING = 0.3  # between the places at which bodies start, none of which reaches half as far


class Pile(NamedTuple):
    """Some loose bodies, called b0, b1 and so on, between two walls and over the ground."""

    moves: str
    shapes: list[tuple[str, list[float]]]
    per_row: int = 3

    @property
    def names(self):
        return [f"b{i}" for i in range(len(self.shapes))]

    def place(self, i):
        row, column = divmod(i, self.per_row)
        return SPACING * (column + 0.5), SPACING * (row + 0.5)

    @property
    def text(self):
        walls = ["ground", "left", "right"] if self.per_row > 1 else ["ground"]
        text = f"[system.contacts]\nwalls = {{ between = [{self.names}, {walls}], {CONTACT}}}\n"
        if len(self.shapes) > 1:
            text += f"hits = {{ among = {self.names}, {CONTACT}}}\n"
        for i, (shape, size) in enumerate(self.shapes):
            x, z = self.place(i)
            text += f'[[system.bodies]]\nname = "b{i}"\nmoves = "{self.moves}"\nmass = "m{i}"\n'
            text += f'shape = "{shape}"\nsize = {size}\nposition = [{x}, 0, {z}]\n'
        for name, x, turn in (("left", 0, 90), ("right", SPACING * self.per_row, -90)):
            text += f'[[system.scenery]]\nname = "{name}"\nshape = "plane"\n'
            text += f'position = [{x}, 0, 0]\nrotation = ["y", "{turn}deg"]\n'
        return text + GROUND + VALUES + "".join(f"m{i} = 1\n" for i in range(len(self.shapes)))

    def values(self, seed):
        random = np.random.default_rng(seed)
        static = random.choice([0, 0.1, 0.3, 0.6, 1, 2])
        values = {
            "mu_s": static,
            "mu_k": static * random.choice([1, 1, 0.6]),
            "e": random.choice([0, 0, 0.3, 0.6, 0.8]),
            "e_t": random.choice([0, 0, 0, 0.5]),
        }
        for i, name in enumerate(self.names):
            values[f"m{i}"] = 10 ** random.uniform(-0.5, 0.5)
            values |= {f"{name}_{axis}_dot": random.normal() for axis in self.moves}
            if self.moves == "xz":
                values[f"{name}_angle"] = random.uniform(-3, 3)
                values[f"{name}_angle_dot"] = 5 * random.normal()
                continue
            attitude = random.normal(size=4)
            attitude /= np.linalg.norm(attitude)
            values |= zip([f"{name}_q{part}" for part in "wxyz"], attitude, strict=True)
            values |= {f"{name}_w{axis}": 5 * random.normal() for axis in "xyz"}
        return {name: float(value) for name, value in values.items()}

    def lab(self, seed):
        return lab(self.text, **self.values(seed))
