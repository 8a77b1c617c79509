"""Guesses the map of a system whose contacts are solved by loops: one of its bodies is thrown.

Speeds make good axes, since no speed puts a start inside anything. Each pixel is an ordinary run,
so the map is also small and brief.
"""

from collections.abc import Mapping

from pendula.algebra.graph import evaluate
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.model.values import Values

Range = tuple[float, float]  # low and high

DURATION = 2.0  # s
SIDE = 160  # pixels, for a single point of contact. It goes as 1 / √points.
MIN_SIDE = 32
HARDEST_TOSS = 2  # times the ends of the sliders
Z_AXIS = 2  # along which a solid lies, unless it is a wheel


def solved_map_limits(spec: SystemSpec) -> Values:
    """Give the size and the time of the map of a `spec`."""
    side = max(MIN_SIDE, round(SIDE / len(spec.contacts) ** 0.5))
    return {"size": side, "time": DURATION}


def thrown_map(spec: SystemSpec, sliders: Mapping[str, Range]) -> Values:
    """Give the axes and the measure for the loose body that moves at the start, or the first.

    Args:
        spec: The typed system.
        sliders: The (low, high) ends of each value's slider, by name.

    Returns:
        Settings of [map]. There are none if no loose body has two speeds.
    """
    loose = [body for body in spec.bodies if len(_speeds_of(body, spec)) > 1]
    if not loose:
        return {}
    moving = [body for body in loose if any(map(spec.values.get, _speeds_of(body, spec)))]
    body = (moving or loose)[0]
    speeds = _speeds_of(body, spec)
    name = body.name
    upward = f"{name}_z_dot"
    turning = [speed for speed in (f"{name}_angle_dot", f"{name}_wy") if speed in speeds]

    if turning and upward in speeds and not _radius_of(body, spec):
        # It is tossed like a coin, and the map shows which way up it lands.
        x, y = ((speed, 0.0, HARDEST_TOSS * sliders[speed][1]) for speed in (turning[0], upward))
        attitude = f"{name}_qw" if turning[0] in spec.spins else f"{name}_angle"
        return {"x": x, "y": y, "measure": f"value:{attitude}"}

    # It is bowled, with spin if it can roll, and the map shows where it gets to.
    forward = speeds[0]
    fastest = abs(spec.values.get(forward, 0.0)) or sliders[forward][1]
    y = (speeds[1], *sliders[speeds[1]])
    if turning and upward in speeds:
        rolling = fastest / _radius_of(body, spec)
        y = (turning[0], -rolling, rolling)
    place = forward.removesuffix("_dot")
    return {"x": (forward, -fastest, fastest), "y": y, "measure": f"value:{place}"}


def _speeds_of(body: Piece, spec: SystemSpec) -> list[str]:
    """Name the speeds of a `body` along the axes, and then of its turning, if it is loose."""
    along = [
        f"{body.name}_{axis}_dot" for axis in "xyz" if f"{body.name}_{axis}" in spec.coordinates
    ]
    turning = [f"{body.name}_{word}" for word in ("angle_dot", "wx", "wy", "wz")]
    return along + [speed for speed in turning if along and speed in spec.variables]


def _radius_of(body: Piece, spec: SystemSpec) -> float:
    """Give the radius of a `body` that looks the same whichever way up it lands, or else 0."""
    shape = body.shape
    if shape is None:
        return 0.0
    is_wheel = shape.kind == "cylinder" and shape.axis != Z_AXIS
    if shape.kind != "sphere" and not is_wheel:
        return 0.0
    return abs(float(*evaluate(shape.size[:1], spec.values)))
