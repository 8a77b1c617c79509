"""What a newcomer writes naturally, but which would run and mean something else.

Each of these has a plausible result, so nothing later would show the slip.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from pendula.algebra.graph import stacked
from pendula.errors import InputError, quoted, within
from pendula.model.followers import WITH_UNIT
from pendula.model.formulas import names_of
from pendula.model.names import PieceEntry
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.model.strings import String

_ROD_LENGTH = 10  # in radii. A shorter cylinder that turns about its centre is taken for a roller.
_WHEEL_SHAPES = ("cylinder", "torus", "lathe")
MEASURED_KEYS = ("mass", "position", "centre", "size", "length", "stiffness", "from", "to")
_LIKE_A_SPEED = re.compile(r"(\w+_)?(v|omega|ω)_?[xyz]?_?[0i]?|u|speed|velocity")
_START_SUFFIX = re.compile(r"_?0$")


def check_wheels(spec: SystemSpec) -> None:
    """Refuse a wheel in `spec` that would turn end over end, or that its string would not turn."""
    if spec.form != "bodies":
        return
    for entry, piece in zip(spec.entries, spec.pieces, strict=False):
        with within(piece.title):
            _check_axle(entry, piece, defaultdict(float, spec.values))
    for string in spec.strings:
        for wheel in _wheels_under(string):
            with within(string.title):
                _check_is_turned(spec, wheel)


def _check_axle(entry: PieceEntry, piece: Piece, values: Mapping[str, float]) -> None:
    """Refuse a round `piece` that lies across its hinge, unless its `entry` says that it should."""
    table = entry.table
    shape = piece.shape
    if "hinge" not in table or shape is None or table["shape"] not in ("cylinder", "torus"):
        return
    axis = table.get("axis", {})
    has_own_axis = not isinstance(axis, Mapping) or "hinge" in axis
    if has_own_axis or "inertia" in table or not piece.is_massive:
        return
    if shape.kind == "cylinder":
        radius, height = stacked(shape.size, values)
        longest_wheel = _ROD_LENGTH * radius if _is_centred(piece) else radius
        if not height < longest_wheel:
            return
    wheel = "disc" if shape.kind == "cylinder" else "hoop"
    explicit = '{ hinge = "-y" }' if "slider" in table else '"-y"'
    raise InputError(
        f"a {shape.kind} lies round z, so this hinge would turn it end over end. For a wheel or a "
        f'roller, write shape = "{wheel}". If it should turn so, add axis = {explicit}.',
        key="shape",
    )


def _is_centred(piece: Piece) -> bool:
    return list(piece.centre) == list(piece.frame.origin)


def _wheels_under(string: String) -> Iterator[Piece]:
    """Yield each hinged wheel with inertia that a `string` runs over, by its pin or by its rim."""
    for anchor, following in pairwise(string.anchors[1:]):
        piece = anchor.piece
        if piece is None or not piece.has_inertia or not _is_centred(piece):
            continue
        is_hinged = any(joint.kind == "hinge" for joint in piece.joints)
        is_round = piece.shape is None or piece.shape.kind in _WHEEL_SHAPES
        is_at_pin = list(anchor.place) == list(piece.centre)
        is_round_rim = following.piece is piece
        if is_hinged and is_round and (is_at_pin or is_round_rim):
            yield piece


def _check_is_turned(spec: SystemSpec, wheel: Piece) -> None:
    """Refuse a `wheel` under a string if nothing else in `spec` would turn it."""
    angle = wheel.joints[-1].coordinate
    drives = [spec.potential, spec.dissipation, *spec.constraints.values()]
    drives += [string.length for string in spec.strings]
    if angle in spec.forces or not names_of(drives).isdisjoint([angle, f"{angle}_dot"]):
        return
    raise InputError(
        f"it would slide over {wheel.title} without turning it, so that its inertia would not "
        "count. For a heavy pulley of radius r, hang one string from each side of it, with "
        f'length = "l1 + r*{angle}" and "l2 - r*{angle}". For a light one, leave its '
        "hinge out.",
        key="via",
    )


def check_no_units(spec: SystemSpec) -> None:
    """Refuse a size in `spec` such as "2 m", where a value has the unit's name."""
    tables = {entry.title: entry.table for entry in spec.entries}
    tables |= {entry.title: entry.table for entry in spec.spring_entries + spec.string_entries}
    for title, table in tables.items():
        for key in MEASURED_KEYS:
            with within(title), within(key):
                _check_no_unit(table.get(key, []))


def _check_no_unit(given: object) -> None:
    """Refuse what is `given`, a formula or a list of them, if one is like "2 m"."""
    for text in given if isinstance(given, list | tuple) else [given]:
        product = as_product(text)
        if product is not text:
            raise InputError(
                f"{quoted(text)} seems to have a unit. Give the number alone, in SI, "
                f"or write {quoted(product)} for the product."
            )


def as_product(given: object) -> object:
    """Write what is `given` as "2*m" if it is like "2 m", and else give it back."""
    match = WITH_UNIT.fullmatch(str(given))
    if match and match["space"]:
        return f"{match['number']}*{match['unit']}"
    return given


def start_notices(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    """Point out each unused value, such as v0 or x0, that seems meant for a start which is 0.

    Args:
        spec: The system.
        values: Its values.
    """
    notices = []
    for name in spec.unused_values:
        start = _start_meant_by(name, spec)
        if start and values[name] and not values[start]:
            notices.append(
                f"No formula uses the value {quoted(name)}. "
                f'To start with it, add to [values] a line such as {start} = "{name}".'
            )
    return notices


def _start_meant_by(name: str, spec: SystemSpec) -> str:
    """Guess which start value of `spec` the unused value `name` stands for, or give ""."""
    stem = _START_SUFFIX.sub("", name)
    if stem in spec.variables:
        return stem
    if not _LIKE_A_SPEED.fullmatch(name):
        return ""
    # vy and bob_vy stand for y_dot or bob_y_dot.
    rates = [rate for rate in spec.rates if rate in spec.variables]
    ending = stem.replace("_v", "_").removeprefix("v")
    matching = [rate for rate in rates if ending and rate.endswith(f"{ending}_dot")]
    if matching:
        return matching[0]
    is_at_rest = not any(spec.values.get(rate) for rate in rates)
    return rates[0] if rates and is_at_rest else ""
