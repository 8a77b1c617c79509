"""The values that choose and tune a controller."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Basic

from pendula.algebra.from_sympy import as_formulas
from pendula.control.weights import Weights
from pendula.errors import InputError, quoted
from pendula.model.values import Choice, Number, OptionalNumber, Text, Value, subscript

SECTION = "Controller"
CONTROLLERS = ("none", "lqr", "formula", "python")


@dataclass(frozen=True)
class Formulas(Text):
    """One for each input: a list, or text with semicolons between them."""

    def _read(self, given: object) -> str:
        given = as_formulas(given) if isinstance(given, Basic) or hasattr(given, "shape") else given
        return (
            "; ".join(map(self._read, given))
            if isinstance(given, list | tuple)
            else super()._read(given)
        )

    @staticmethod
    def split(text: str) -> list[str]:
        return [each.strip() for each in text.strip("; ").split(";")]


@dataclass(frozen=True)
class Place(Text):
    """Some coordinates' values: a table, or text such as "x=0, theta=180deg"."""

    def _read(self, given: object) -> str:
        if isinstance(given, Mapping):
            given = ", ".join(f"{name}={each}" for name, each in as_formulas(given).items())
        self.split(text := super()._read(given))
        return text

    @staticmethod
    def split(text: str) -> dict[str, float]:
        found = {}
        for part in filter(None, re.split(r"[,;](?=\s*\w+\s*=)", text)):
            name, equals, number = part.partition("=")
            if not equals:
                raise InputError(f"{quoted(part)} is no place. Write, say, x=0, theta=180deg.")
            found[name.strip()] = Number(name.strip(), 0, "").read(number)
        return found


def only_for(*controllers: str, group: str = SECTION) -> dict[str, Any]:
    return {"group": group, "only_if": ("controller", controllers)}


def control_values(inputs: Sequence[str], unit: str = "", group: str = SECTION) -> list[Value]:
    """With the defaults of a system that says nothing else."""
    lqr, loop = only_for("lqr", group=group), only_for(*CONTROLLERS[1:], group=group)
    each = (
        f"For {', '.join(inputs[:3])}{', ...' * (len(inputs) > 3)}"
        + ", with ; between them," * (len(inputs) > 1)
    )
    return [
        Choice("controller", "none", "What sets the inputs", label="Controller", options=CONTROLLERS, group=group),
        Weights("lqr_q", 1.0, "LQR weights on the coordinates, then their rates: a list or a matrix", label="Q", **lqr),
        Weights("lqr_r", 1.0, "LQR weights on the inputs", label="R", is_definite=True, **lqr),
        Place("lqr_target", "", "Where LQR holds it, such as x=1, if not near the start", label="Hold", **lqr),
        Formulas(
            "control_formula", "; ".join("0" * len(inputs)), f"{each} a formula in t, the columns and the values",
            label="Law", **only_for("formula", group=group),
        ),
        OptionalNumber("force_limit", None, "Limit on each of its commands", label="Limit", unit=unit, least=0, **loop),
        Number("sample_time", 0.01, "Time between its samples", label="Sample", unit="s", above=0, **loop),
        Number("delay", 0.0, "Time before a sample's commands act", label="Delay", unit="s", least=0, **loop),
        Number("hand", 0.0, f"What the arrow keys add to {inputs[0]}", label="Hand", unit=unit, group=group),
    ]  # fmt: skip


def joint_torques(count: int) -> list[Value]:
    """For a pendulum that is seldom driven, so they are all folded away together."""
    shared: dict[str, Any] = {"unit": "N·m", "group": "Torques and control"}
    torques = [
        Number(
            f"torque{i}",
            0.0,
            f"Torque in joint {i}",
            label=f"τ{subscript(i)}",
            slider=(-20, 20),
            **shared,
        )
        for i in range(1, count + 1)
    ]
    return [*torques, *control_values([each.name for each in torques], **shared)]


NAMES = tuple(value.name for value in control_values(["u"]))
