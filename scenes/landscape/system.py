"""A particle held to the surface z = f(x, y), with a drag of -friction · velocity.

Only x and y are integrated, so it cannot drift off the surface.
"""

import re
from functools import lru_cache

from sympy import sqrt, symbols

from pendula.algebra.formula import read_formula
from pendula.algebra.functions import FUNCTIONS
from pendula.errors import InputError, within
from pendula.model.scene import Scene
from pendula.model.system import Body, Expression, System, along, partial, rate, rounded
from pendula.model.values import Number, Text, Value, Values, gravity, non_negative, positive, start

SURFACE = Text(
    "surface",
    "0.2*(x^2 + y^2) + a*sin(b*x)*cos(b*y)",
    "The height, as a formula in x and y; its other names become parameters",
    label="z =",
)
# The default and the slider of each of the default surface's parameters, and of any other.
RIPPLE_PARAMETERS = {"a": (0.3, (0.0, 1.0)), "b": (2.0, (0.0, 4.0))}
OTHER_PARAMETER = (1.0, (-3.0, 3.0))

VALUES = (
    gravity(),
    positive("m", 1.0, "Mass of the particle", "m", "kg", 10),
    non_negative("friction", 0.0, "Drag", "Drag", "kg/s", 1),
    start("x", 2.0, "Position along x", "x", "m", 3),
    start("y", 1.0, "Position along y", "y", "m", 3),
    start("x_dot", 0.0, "Velocity along x", "x′", "m/s", 5),
    start("y_dot", 0.0, "Velocity along y", "y′", "m/s", 5),
)
OWN_NAMES = {value.name for value in VALUES}
RESERVED_NAMES = {"t", "z", "x_dot", "y_dot", "energy", "normal_force", "surface"}


def system(surface: str, names: frozenset[str]) -> System:
    """Write the particle's physics.

    Args:
        surface: The formula for the height.
        names: The names of all the experiment's values.
    """
    x, y, m, g, friction = symbols("x y m g friction")
    height, _ = read_surface(surface, names)
    # Smooth the corners of abs, min and max. Below, `along` is the time derivative along the
    # motion, with the rates held constant.
    f = rounded(height)
    slope_x = partial(f, x)
    slope_y = partial(f, y)
    # The part of z″ that is due to the surface's curvature.
    curving = rate(x) * along(slope_x) + rate(y) * along(slope_y)
    return System(
        coordinates=(x, y),
        bodies=(Body(m, (x, y, f)),),
        gravity=g,
        drag=friction,
        columns={"z": f, "normal_force": m * (g + curving) / sqrt(1 + slope_x**2 + slope_y**2)},
        drawn={"z_dot": along(f), "slope_x": slope_x, "slope_y": slope_y},
    )


@lru_cache(maxsize=32)
def read_surface(text: str, given: frozenset[str]) -> tuple[Expression, list[str]]:
    """Read a surface's formula.

    Args:
        text: The formula.
        given: The names that have values. A name that looks like a slip, as xy does for x*y, is
            accepted only if it is among these.

    Returns:
        The height, and the names in it that are new parameters.
    """
    known = given | OWN_NAMES
    with within("surface"):
        height = read_formula(text, known, free=True)
        names = sorted({symbol.name for symbol in height.free_symbols})
        for name in names:
            if name in RESERVED_NAMES:
                raise InputError(
                    f"'{name}' cannot be used: a surface is a formula in x, y and parameters."
                )
            meant = _probably_meant(name)
            if meant and name not in known:
                raise InputError(
                    f"'{name}' can be read two ways. Write {meant}, or give {name} a value."
                )
    return height, [name for name in names if name not in OWN_NAMES]


def _probably_meant(name: str) -> str:
    """Return the formula that a name is likely a slip for, or "" if it seems a true name."""
    if name in ("X", "Y"):
        return name.lower()
    if re.fullmatch(r"[xy][2-9]", name):  # x2
        return "^".join(name)
    if re.fullmatch(r"[^\W\d_]?[xy]{1,3}|[xy][^\W\d_]", name):  # xy, ax or xa
        return "*".join(name)
    stem = name[:-1].lower()
    last = name[-1]
    if last in "xy" and stem == "pi":  # pix
        return f"pi*{last}"
    if last in "xy" and stem in FUNCTIONS:  # sinx
        return f"{stem}({last})"
    return ""


def declare(given: Values) -> list[Value]:
    """List its values, with one for each parameter of the surface that is `given`."""
    text = SURFACE.read(given.get("surface", SURFACE.default))
    known = RIPPLE_PARAMETERS if text == SURFACE.default else {}
    _, names = read_surface(text, frozenset(given))
    parameters = []
    for name in names:
        default, slider = known.get(name, OTHER_PARAMETER)
        parameters.append(
            Number(name, default, "A parameter of the surface", label=name, slider=slider)
        )
    return [SURFACE, *parameters, *VALUES]


def defaults(values: Values) -> dict[str, Values]:
    """Return the default map and view, which are the same for any `values`."""
    return {
        "map": {"x": "x=-3:3", "y": "y=-3:3", "measure": "value:z", "time": 3},
        "view": {"trail": 900, "plots": "y:x; energies:t"},
    }


SCENE = Scene(
    "Landscape",
    order=4,
    declare=declare,
    system=system,
    structure=lambda values: (values["surface"], frozenset(values)),
    defaults=defaults,
)
