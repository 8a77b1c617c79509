"""What each kind of part is, as the tables and values that a person would write for it.

Every size is a new value, so that it has a slider. Sizes and speeds are multiples of a length and a
mass that suit the mechanism. Each part starts out of balance or with a push, so that it moves.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from pendula.errors import InputError
from pendula.experiment.building.sites import Array, Site, StartPose, Written, shifted, tidy
from pendula.model.formulas import names_of
from pendula.model.tables import PartTable

Table = dict[str, Any]

_SWINGS = (40, -25, 60, -50)  # degrees, for the first pendulum on one parent, the second and so on
_HANGING = np.array([0.6, 0, -0.8])  # from a string's end to its new mass, per unit of length
_FACING = np.array([0, -1, 0])  # the axis of a turn that is anticlockwise on the screen
_DOWN = np.array([0, 0, -1])
_G_ON_EARTH = 9.81


class PartWriter:
    """Gathers what one part adds to a file. Each public method adds one kind of part.

    Args:
        pose: The mechanism so far.
        taken: Further names that are in use, such as the controller's.

    Attributes:
        tables: The new tables, by the key of their list in [system], such as "bodies".
        contacts: The new entries of that table.
        values: Likewise.
        sliders: Likewise.
        body_keys: Keys that bodies gain, each after its body's index among those written.
        title: The part's name.
    """

    def __init__(self, pose: StartPose, taken: list[str]) -> None:
        self.tables = defaultdict[str, list[Table]](list)
        self.contacts: Table = {}
        self.values: Table = {}
        self.sliders: Table = {}
        self.body_keys: list[tuple[int, str, Any]] = []
        self.title = ""
        self._pose = pose
        self._spec = spec = pose.spec
        self._length = pose.length
        gravity = abs(pose.numbers["g"]) if spec.gravity else 0
        self._has_weight = gravity > 0
        self._rate = math.sqrt((gravity or _G_ON_EARTH) / pose.length)  # of a small swing, in rad/s
        self._stems: dict[int, str] = {}  # of the names that written bodies gain

        # Any word may be a name. Those of the descriptions are not.
        both_forms = [*spec.table.items(), *spec.written.items()]
        tables = [entry for key, entry in both_forms if key not in ("about", "try")]
        names = [*taken, *spec.variables, *spec.parts]
        words = unicodedata.normalize("NFKC", repr([tables, names]))
        self._taken = set(re.findall(r"[^\W\d]\w*", words))
        # A family such as m[i] grows with its count, so none of its names is ever free.
        self._families = set(re.findall(r"(\w+)\[", words))

    # The parts

    def pendulum(self, site: Site) -> None:
        """Hang a bob on a rod from a hinge at a `site`."""
        name, mass, length, angle = self._new_names("bob", "m", "l", "theta")
        axis = self._own_direction(site, _FACING)
        table: Table = {"name": name, **self._placed(site), "hinge": angle}
        if axis != "-y":
            table["axis"] = axis
        # A parent's own z is its upright, however it leans at the start.
        down = "-z" if "z" not in axis else self._own_direction(site, _DOWN, but=axis)
        table["centre"] = _along(down, length)
        self._add_body(table, mass)
        self._add_size(length, 1)
        hinged = [entry.table for entry in self._spec.entries if "hinge" in entry.table]
        siblings = sum(other.get("parent") == table.get("parent") for other in hinged)
        self.values[angle] = f"{_SWINGS[siblings % len(_SWINGS)]}deg"
        if not self._has_weight:
            self.values[f"{angle}_dot"] = tidy(self._rate / 2, 1)

    def slider(self, site: Site) -> None:
        """Put a cart on a rail with a stop at each end, whose middle is at a `site`."""
        name, mass, width, reach, distance = self._new_names("cart", "M", "w", "rail", "x")
        is_on_body = site.body is not None
        size = self._length * (0.4 if is_on_body else 1)
        if site.landmark == "floor" and not is_on_body:
            site = _raised(site, tidy(0.1 * size))
        table = {"name": name, **self._placed(site), "slider": distance}
        table |= {"limits": [f"-{reach}", reach], "restitution": 1}
        table |= {"shape": "box", "size": [width, tidy(0.3 * size), tidy(0.2 * size)]}
        self._add_body(table, mass, 1 if is_on_body else 4)
        self._add_size(width, 1.2 * size / self._length)
        self._add_size(reach, 0.5 if is_on_body else 1)
        self.values[f"{distance}_dot"] = tidy(0.1 * self._rate * self._length, 1)

    def wheel(self, site: Site) -> None:
        """Set a wheel spinning on an axle at a `site`, or rolling if that is on the floor."""
        if site.body is None and site.landmark == "floor":
            self._rolling_wheel(site)
            return
        name, mass, radius, angle = self._new_names("wheel", "m", "r", "phi")
        table = {"name": name, **self._placed(site)}
        axis = self._own_direction(site, _FACING)
        if "z" not in axis:  # a cylinder's axis is its own z
            table["rotation"] = ["x" if "y" in axis else "y", "90deg"]
        table |= {"hinge": angle, "axis": "z"}
        if site.body is not None:  # in front of its parent, and not inside it
            is_forwards = axis in ("z", "-y", "x")
            table["centre"] = [0, 0, tidy((0.2 if is_forwards else -0.2) * self._length)]
        self._add_disc(table, mass, radius, 0.5 if site.body is None else 0.3)
        self.values[f"{angle}_dot"] = tidy(self._rate, 1)

    def mass(self, site: Site) -> None:
        """Fix a mass to a body at a `site`. In the world, drop a ball from there on to a plate."""
        if site.body is not None:
            name, mass = self._new_names("weight", "m")
            self._add_body({"name": name, **self._placed(site)}, mass)
            return
        stems = ("ball", "m", "r", "e", "floor", "plate")
        name, mass, radius, bounce, contact, plate = self._new_names(*stems)
        x, _, z = site.place
        position = [x, 0, max(z, tidy(site.floor + 0.5 * self._length))]
        table = {"name": name, "moves": "xz", "position": position}
        self._add_body(table | {"shape": "sphere", "size": [radius]}, mass)
        self._add_size(radius, 0.1)
        self.values[bounce] = 0.9
        self.contacts[contact] = {"between": [name, plate], "restitution": bounce}
        size = [tidy(0.8 * self._length), tidy(0.5 * self._length)]
        self.tables["scenery"].append(
            {"name": plate, "position": [x, 0, site.floor], "shape": "plane", "size": size}
        )
        if not self._has_weight:
            self.values[f"{name}_z_dot"] = -tidy(0.3 * self._rate * self._length, 1)

    def spring(self, site: Site, end: Site | None) -> None:
        """Stretch a spring from a `site` to another `end`, or to a new mass if that is None."""
        ends, span = self._ends(site, end)
        self.title, stiffness, length = self._new_names("spring", "k", "d")
        self.tables["springs"].append(
            {"name": self.title, **ends, "stiffness": stiffness, "length": length}
        )
        self.values[stiffness] = tidy(3 * self._pose.mass * self._rate**2, 1)
        self._add_size(length, tidy(0.75 * span, 2) / self._length)

    def string(self, site: Site, end: Site | None) -> None:
        """Tie a string from a `site` to another `end`, or to a new mass if that is None."""
        ends, span = self._ends(site, end)
        self.title, length = self._new_names("string", "s")
        self.tables["strings"].append({"name": self.title, **ends, "length": length})
        step = self._length / 100
        if end:
            # Neither rounding nor its slider may leave it too short to reach.
            self._add_size(length, _rounded_up(span, step) / self._length)
            self.sliders[length][0] = self.values[length]
            return
        # The mass starts as far away as the string is long. Rounding only slackens it.
        self._add_size(length, 1)
        x, _, z = self._pose.in_world(site)
        position = self.tables["bodies"][-1]["position"]
        position[0] = shifted(-_rounded_up(-x, step), f"{_HANGING[0]}*{length}", True)
        position[2] = shifted(_rounded_up(z, step), f"{-_HANGING[2]}*{length}", False)

    # Wheels

    def _rolling_wheel(self, site: Site) -> None:
        """Add an axle that slides between stops, and a wheel on it that turns as far as it goes."""
        stems = ("wheel", "axle", "m", "r", "rail", "x")
        name, axle, mass, radius, reach, distance = self._new_names(*stems)
        x, _, floor = site.place
        table: Table = {"name": axle, "position": [x, 0, _plus(radius, floor)], "slider": distance}
        table |= {"limits": [f"-{reach}", reach], "restitution": 1, "mass": 0}
        self.tables["bodies"].append(table)
        rotation = [["y", f"{distance}/{radius}"], ["x", "90deg"]]
        self._add_disc({"name": name, "parent": axle, "rotation": rotation}, mass, radius, 0.5)
        self._add_size(reach, 1.5)
        self.values[f"{distance}_dot"] = tidy(0.3 * self._rate * self._length, 1)
        self._add_plate(x, floor, f"2*({reach} + {radius})")

    def _add_disc(self, table: Table, mass: str, radius: str, size: float) -> None:
        """Add the body of a `table` as a disc, whose `radius` is `size` typical lengths."""
        thickness = tidy(0.08 * self._length)
        self._add_body(table | {"shape": "cylinder", "size": [radius, thickness]}, mass)
        self._add_size(radius, size)

    def _add_plate(self, x: float, top: float, width: Written) -> None:
        """Draw what a body rolls on. The view's own floor may move down later."""
        thickness = 0.04 * self._length
        position = [x, 0, tidy(top - thickness / 2)]
        size = [width, tidy(0.5 * self._length), tidy(thickness)]
        self.tables["scenery"].append({"position": position, "shape": "box", "size": size})

    # The ends of springs and strings

    def _ends(self, site: Site, end: Site | None) -> tuple[Table, float]:
        """Give the keys `from` and `to`, and the distance between them at the start.

        Between two points of the world nothing would move, so the second gets a new mass.
        """
        start = self._pose.in_world(site)
        if end is None:
            finish = np.array([_near(x, self._length) for x in start + _HANGING * self._length])
        else:
            finish = self._pose.in_world(end)
        span = math.dist(start, finish)
        if end and end.body is not None and end.body == site.body:
            raise InputError("Both ends are on one body, where they would do nothing.")
        if span < 0.01 * self._length:
            raise InputError("Both ends start at the same place. Choose points that are apart.")
        if end and (site.body, end.body) != (None, None):
            return {"from": self._anchor(site), "to": self._anchor(end)}, span

        anchor = self._anchor(site)
        name, mass = self._new_names("mass", "m")
        moves = "xz" if self._keeps_to_plane(site) else "xyz"
        self._add_body({"name": name, "moves": moves, "position": finish.tolist()}, mass)
        return {"from": anchor, "to": name}, span

    def _keeps_to_plane(self, site: Site) -> bool:
        """Say whether a `site` keeps its y, however its body moves."""
        if site.body is None:
            return True
        frame = self._spec.pieces[site.body].frame
        formulas = [frame.origin[1], *frame.axes[1]]
        return names_of(formulas).isdisjoint(["t", *self._spec.variables])

    def _anchor(self, site: Site) -> str | list[Written]:
        """Give what `from` or `to` holds for a `site`. On a body, a new point may be named."""
        if site.body is None:
            return list(site.written)
        entry = self._spec.entries[site.body]
        if _is_origin(site):
            return self._name_of(site.body)
        for name, written in entry.points.items():
            if tuple(written) == site.written:
                return name
        (name,) = self._new_names("hook")
        index, indices = self._source_of(site.body)
        if indices or "points" in entry.table:
            self.tables["bodies"].append({"name": name, **self._placed(site), "mass": 0})
        else:
            self.body_keys.append((index, "points", {name: list(site.written)}))
        return name

    # What the parts share

    def _placed(self, site: Site) -> Table:
        """Give the keys `parent` and `position` for a `site`, where they are not the defaults."""
        keys: Table = {}
        if site.body is not None:
            keys["parent"] = self._name_of(site.body)
        if not _is_origin(site):
            keys["position"] = list(site.written)
        return keys

    def _name_of(self, body: int) -> str:
        """Give the name of the `body` with this index. One without a name gains one."""
        index, indices = self._source_of(body)
        if self._spec.entries[body].name:
            return self._name_as_last(index, indices) or self._spec.entries[body].name
        if index not in self._stems:
            self._stems[index] = self._new_stem(index, is_repeated=bool(indices))
            brackets = f"[{', '.join(indices)}]" if indices else ""
            self.body_keys.append((index, "name", self._stems[index] + brackets))
        return self._stems[index] + "_".join(map(str, indices.values()))

    def _name_as_last(self, index: int, indices: Mapping[str, int]) -> str:
        """Give a name such as link[N], which follows the count, to the last of a repeated body.

        `index` is that of its written table, and `indices` are its own. Any other body gets "".
        """
        table = self._spec.written["bodies"][index]
        counted = re.fullmatch(r"\s*(\w+)\s*=[^,]*\.\.\s*(\w+)\s*", table.get("each", ""))
        if not counted or indices[counted[1]] != self._pose.numbers.get(counted[2]):
            return ""
        stem = re.fullmatch(rf"(\w+)\[{counted[1]}\]", table["name"])
        return f"{stem[1]}[{counted[2]}]" if stem else ""

    def _source_of(self, body: int) -> tuple[int, Mapping[str, int]]:
        """Give the index of the written table that a `body` comes from, and its own indices."""
        table = self._spec.entries[body].table
        if isinstance(table, PartTable):
            return table.number - 1, table.indices
        return body, {}

    def _new_stem(self, index: int, is_repeated: bool) -> str:
        """Name the written body with this `index`. If it `is_repeated`, numbers will follow."""
        if is_repeated and not any(re.match(r"body\d", word) for word in self._taken):
            self._taken.add("body1")
            self._families.add("body")
            return "body"
        (name,) = self._new_names("body", first=index + 1)
        return f"{name}_" if is_repeated else name

    def _own_direction(self, site: Site, direction: Array, but: str = "") -> str:
        """Find the axis of a `site`'s frame that is nearest a `direction` in the world, as "-y".

        The axis that `but` names is not considered.
        """
        components = dict(zip("xyz", direction @ self._pose.axes(site), strict=True))
        components.pop(but[-1:], None)
        axis = max(components, key=lambda name: abs(components[name]))
        return axis if components[axis] > 0 else f"-{axis}"

    def _add_body(self, table: Table, mass: str, multiple: float = 1) -> None:
        """Add a body's `table`, whose `mass` is a new value: a `multiple` of the typical mass."""
        self.tables["bodies"].append(table | {"mass": mass})
        self.values[mass] = tidy(multiple * self._pose.mass)
        self.title = table["name"]

    def _add_size(self, name: str, multiple: float) -> None:
        """Add a length, as a `multiple` of the typical one, with a slider that stops short of 0."""
        size = tidy(multiple * self._length)
        self.values[name] = size
        self.sliders[name] = [tidy(size / 5, 1), tidy(2 * size, 2)]

    def _new_names(self, *stems: str, first: int = 1) -> list[str]:
        """Give each of the `stems` the least number, from the `first`, that leaves all free."""
        stems = tuple(f"{stem}_" if stem in self._families else stem for stem in stems)
        number = next(
            number
            for number in count(first)
            if not any(self._is_taken(f"{stem}{number}") for stem in stems)
        )
        names = [f"{stem}{number}" for stem in stems]
        self._taken.update(names)
        return names

    def _is_taken(self, name: str) -> bool:
        """Say whether a `name` is in use, or one that it would give, such as NAME_x."""
        return any(word == name or word.startswith(f"{name}_") for word in self._taken)


def _is_origin(site: Site) -> bool:
    return all(part in (0, "0") for part in site.written)


def _raised(site: Site, height: float) -> Site:
    """Give the site that is a `height` above a `site` of the world."""
    x, y, z = site.place
    place = (x, y, tidy(z + height))
    return site._replace(place=place, written=place)


def _along(axis: str, length: str) -> list[Written]:
    """Write the vector of a `length` along an `axis` such as "-z"."""
    return [axis[:-1] + length if name == axis[-1] else 0 for name in "xyz"]


def _plus(formula: str, number: float) -> str:
    if number == 0:
        return formula
    return f"{formula} {'+' if number > 0 else '-'} {abs(number):g}"


def _rounded_up(number: float, step: float) -> float:
    """Give the least multiple of a `step` that is not below a `number`, but for rounding error."""
    return tidy(math.ceil(round(number / step, 12)) * step)


def _near(number: float, length: float) -> float:
    """Round a `number` to hundredths of a `length`."""
    return tidy(round(100 * number / length) * length / 100)
