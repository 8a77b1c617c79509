"""A particle held to the surface z = f(x, y), with a drag of -friction · velocity.

Only x and y are integrated, so it cannot drift off the surface.
"""

import re
from functools import lru_cache

from sympy import sqrt, symbols

from pendula.algebra.formula import FUNCTIONS, read_formula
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
RIPPLES = {
    "a": (0.3, (0.0, 1.0)),
    "b": (2.0, (0.0, 4.0)),
}  # the default surface's defaults and sliders

VALUES = (
    gravity(),
    positive("m", 1.0, "Mass of the particle", "m", "kg", 10),
    non_negative("friction", 0.0, "Drag", "Drag", "kg/s", 1),
    start("x", 2.0, "Position along x", "x", "m", 3),
    start("y", 1.0, "Position along y", "y", "m", 3),
    start("x_dot", 0.0, "Velocity along x", "x′", "m/s", 5),
    start("y_dot", 0.0, "Velocity along y", "y′", "m/s", 5),
)
OWN = {value.name for value in VALUES}
RESERVED = {"t", "z", "x_dot", "y_dot", "energy", "normal_force", "surface"}


def system(surface: str, names: frozenset[str]) -> System:
    x, y, m, g, friction = symbols("x y m g friction")
    f = rounded(read_surface(surface, names)[0])
    slope_x, slope_y = partial(f, x), partial(f, y)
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
    """The height and its parameters. A name that looks like a slip is accepted only if it has a value."""
    with within("surface"):
        f = read_formula(text, given | OWN, free=True)
        names = sorted({symbol.name for symbol in f.free_symbols})
        for name in names:
            if name in RESERVED:
                raise InputError(
                    f"'{name}' cannot be used: a surface is a formula in x, y and parameters."
                )
            if name not in given | OWN and (meant := _probably_meant(name)):
                raise InputError(
                    f"'{name}' can be read two ways. Write {meant}, or give {name} a value."
                )
    return f, [name for name in names if name not in OWN]


def _probably_meant(name: str) -> str:
    if name in ("X", "Y"):
        return name.lower()
    if re.fullmatch(r"[xy][2-9]", name):
        return "^".join(name)
    if re.fullmatch(r"[^\W\d_]?[xy]{1,3}|[xy][^\W\d_]", name):
        return "*".join(name)
    if name[-1] in "xy" and (stem := name[:-1].lower()) in (*FUNCTIONS, "pi"):
        return f"pi*{name[-1]}" if stem == "pi" else f"{stem}({name[-1]})"
    return ""


def declare(given: Values) -> list[Value]:
    text = SURFACE.read(given.get("surface", SURFACE.default))
    known = RIPPLES if text == SURFACE.default else {}
    parameters = []
    for name in read_surface(text, frozenset(given))[1]:
        default, slider = known.get(name, (1.0, (-3.0, 3.0)))
        parameters.append(
            Number(name, default, "A parameter of the surface", label=name, slider=slider)
        )
    return [SURFACE, *parameters, *VALUES]


def defaults(values: Values) -> dict[str, Values]:
    return {
        "map": {"x": "x=-3:3", "y": "y=-3:3", "measure": "value:z", "time": 3},
        "view": {"trail": 900, "plots": "y:x; energies:t"},
    }


SCENE = Scene(
    "Landscape",
    4,
    declare,
    system,
    lambda values: (values["surface"], frozenset(values)),
    defaults=defaults,
)
