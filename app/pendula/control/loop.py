"""A scene whose system has inputs, with a controller in its loop."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from types import MappingProxyType

import numpy as np

from pendula.control import lqr
from pendula.control.actuator import Law, closed, delay_line, python_law
from pendula.control.values import NAMES, Formulas, Place, control_values
from pendula.dynamics.derivation import derive
from pendula.dynamics.scales import scales_of
from pendula.dynamics.statics.equilibrium import at_rest
from pendula.dynamics.statics.freedom import sizes_of
from pendula.dynamics.statics.linear import Array, linearise
from pendula.dynamics.typed_scene import user_scene
from pendula.errors import FormulaError, InputError, listed, unknown, within
from pendula.model.caching import cached_by_values
from pendula.model.formulas import names_of
from pendula.model.scene import Scene, system_of
from pendula.model.spec import SystemSpec
from pendula.model.system import System
from pendula.model.values import Number, Value, Values

TIMING = "sample_time", "delay"
NEAR = 0.003  # of a large change, so that a target of 3.14 counts as π
HAND_SHARE = 0.4  # of the limit, or of an input that moves the system markedly in its own time


class Loop:
    """`plant` is the scene without a controller, and `declare` gives the values that a controller adds to it."""

    off: Values = MappingProxyType(
        {"controller": "none", "hand": 0}
    )  # the values that leave the plant to itself

    def __init__(self, plant: Scene, declare: Callable[[Values], Sequence[Value]]) -> None:
        self._plant, self._declare = plant, declare

    def scene(self) -> "ControlledScene":
        plant = self._plant
        own: Values = {
            "declare": lambda given: [*plant.declare(given), *self._declare(given)],
            "system": self._system, "structure": self._structure, "computed": self.computed, "defaults": self._defaults,
        }  # fmt: skip
        return ControlledScene(**{**vars(plant), **own}, loop=self)

    def plant(self, values: Values) -> System:
        return system_of(self._plant, self._plant.structure(values))

    def _structure(self, values: Values) -> tuple[Hashable, ...]:
        controller, line = values["controller"], delay_line(values["delay"], values["sample_time"])
        if controller == "none":
            return self._plant.structure(values), controller, (), 0, False
        formula = (values["control_formula"], _names(values)) if controller == "formula" else ()
        return (
            self._plant.structure(values),
            controller,
            formula,
            line,
            values["force_limit"] is not None,
        )

    def _system(
        self,
        structure: Sequence[Hashable],
        controller: str,
        formula: tuple[str, tuple[str, ...]],
        *loop: object,
    ) -> System:
        plant = system_of(self._plant, structure)
        return closed(
            plant, _formula_law(plant, *formula) if formula else self.law(plant, controller), *loop
        )

    def law(self, plant: System, controller: str) -> Law | None:
        if controller == "python":
            return python_law(plant, tuple(plant.parts))
        return lqr.law(plant, self._plant.is_periodic) if controller == "lqr" else None

    def computed(self, values: Values) -> Mapping[str, float]:
        found = self._plant.computed(self._plant_values(values))
        delay_line(values["delay"], values["sample_time"])  # this refuses one that is too long
        return {**found, **(design.parameters if (design := self.design(values)) else {})}

    def _plant_values(self, values: Values) -> dict[str, float]:
        return {
            name: each
            for name, each in values.items()
            if name not in NAMES and isinstance(each, int | float)
        }

    def _defaults(self, values: Values) -> Mapping[str, Values]:
        """Under LQR, a map that looks for nothing in particular shows the starts that it recovers from."""
        tables = self._plant.defaults(values)
        if values["controller"] != "lqr" or tables["map"].get("measure", "").startswith("when"):
            return tables
        return {**tables, "map": {**tables["map"], "measure": "recovery"}}

    def design(self, values: Values) -> lqr.Design | None:
        continuous = self._continuous_design(values)
        return continuous and _for_loop(continuous, values["sample_time"], values["delay"])

    def shares_design(self, values: Values, varied: Mapping[str, Array]) -> bool:
        """Whether the design is sure to be the same for each set of the varied values as for `values`."""
        if not (continuous := self._continuous_design(values)):
            return True
        if not varied.keys().isdisjoint({*self._designed_from(values), "lqr_q", "lqr_r"}):
            return False
        if varied.keys().isdisjoint(TIMING):
            return True
        timings = np.column_stack(
            np.broadcast_arrays(*(varied.get(name, values[name]) for name in TIMING))
        )
        timings = np.unique(np.vstack([timings, [values[name] for name in TIMING]]), axis=0)
        return all(continuous.regulator.holds(period, delay) for period, delay in timings)

    def _designed_from(self, values: Values) -> set[str]:
        """The numbers that the continuous design reads. The start finds what the target leaves open."""
        equations = derive(self.plant(values))
        parameters = (
            names_of([*equations.formulas, *equations.slopes.values()]) - equations.shown.keys()
        )
        return parameters | (set(self._places(values)) - self.target(values).keys())

    def _continuous_design(self, values: Values) -> lqr.Design | None:
        if values["controller"] != "lqr":
            return None
        plant = self.plant(values)
        still = dict.fromkeys(derive(plant).shown.keys() - self._places(values), 0.0)
        target = self.target(values)
        near = (
            self._plant_values(values) | still | target
        )  # so that starts which it overrides share a design
        return _design_near(
            plant, near, target=tuple(target.items()), q=values["lqr_q"], r=values["lqr_r"]
        )

    def _places(self, values: Values) -> list[str]:
        return [each.name for each in derive(self.plant(values)).resting]

    def target(self, values: Values) -> dict[str, float]:
        """The coordinates that LQR is told to hold."""
        return self.given_target(values) if values["controller"] == "lqr" else {}

    def given_target(self, values: Values) -> dict[str, float]:
        """Those that lqr_target gives, whatever the controller."""
        with within("lqr_target"):
            target = Place.split(values["lqr_target"])
            for name in sorted(target.keys() - self._places(values)):
                raise unknown("coordinate", name, self._places(values))
        return target

    def kept_target(self, values: Values) -> Values:
        """Values with which another start is steered to the same place."""
        if not (design := self.design(values)) or self.target(values).keys() == set(
            self._places(values)
        ):
            return {}
        return {"lqr_target": {name: design.target[name] for name in self._places(values)}}

    def doubts(self, values: Values) -> list[str]:
        if not (design := self.design(values)):
            return []
        found = design.doubts_when(values["sample_time"], values["delay"])
        sizes = dict(zip(design.target, design.sizes, strict=True))
        missed = [
            name
            for name, x in self.target(values).items()
            if abs(x - design.target[name]) > NEAR * sizes[name]
        ]
        if missed:
            where = ", ".join(f"{name} = {design.target[name]:z.6g}" for name in missed)
            found.append(
                f"No steady input can hold lqr_target. LQR holds the nearest equilibrium, with {where}."
            )
        if (limit := values["force_limit"]) is not None and (
            needed := max(map(abs, design.steady))
        ) > limit:
            found.append(
                f"Holding the target takes a command of {needed:.4g}, which is past force_limit."
            )
        return found

    def push(self, values: Values, hand: Value) -> float:
        """What an arrow key adds to the first input."""
        if isinstance(hand, Number) and hand.slider:
            return hand.slider[1]
        if limit := values["force_limit"]:
            return float(HAND_SHARE * limit)
        plant, numbers = self.plant(values), self._plant_values(values)
        point = at_rest(plant, numbers)
        with np.errstate(all="ignore"):
            response = linearise(plant, point, (plant.inputs[0],)).b[:, 0]
            marked = np.fmin.reduce(
                sizes_of(plant, numbers, point) / scales_of(plant, numbers).time / np.abs(response)
            )
        return float(f"{HAND_SHARE * marked:.2g}") if np.isfinite(marked) else 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlledScene(Scene):
    loop: Loop


_design_near = cached_by_values(lqr.design_near)
_for_loop = lru_cache(maxsize=32)(lqr.Design.for_loop)


def _names(values: Values) -> tuple[str, ...]:
    return tuple(name for name, each in values.items() if isinstance(each, int | float))


@lru_cache(maxsize=32)
def _formula_law(plant: System, text: str, names: tuple[str, ...]) -> Law:
    texts = Formulas.split(text)
    with within("control_formula"):
        if not text:
            raise InputError(
                f"it is empty. Write a formula for {listed(plant.inputs)}, in t, the columns and the values."
            )
        if len(texts) != len(plant.inputs):
            raise InputError(
                f"it needs one formula for each input, with ; between them: {', '.join(plant.inputs)}."
            )
        return Law(tuple(derive(plant).read(each, names) for each in texts))


def typed_scene(table: Values, values: Values, title: str, tables: Values | None = None) -> Scene:
    """Of a [system] table and its values. If it has inputs, some of those are the controller's."""
    if not table.get("inputs"):
        return user_scene(SystemSpec(table, values), title, tables)
    try:
        spec = SystemSpec(table, {name: each for name, each in values.items() if name not in NAMES})
        taken = {*spec.variables, *spec.inputs, *spec.columns, *spec.parts}.intersection(NAMES)
    except InputError as error:
        word = (
            error.formula[error.span.start : error.span.stop]
            if isinstance(error, FormulaError)
            else error.name
        )
        if word not in NAMES:
            raise
        taken = {word}
    for name in sorted(taken):
        raise InputError(
            f"In a system with inputs, '{name}' is the controller's. Choose another name.",
            name=name,
        )
    declared = control_values(spec.inputs, spec.units.get(spec.inputs[0], ""))
    sliders = (tables or {}).get("sliders", {})
    for index, value in enumerate(declared):
        with suppress(KeyError):
            declared[index] = value = replace(value, default=value.read(values[value.name]))
        if isinstance(value, Number) and value.name in sliders:
            declared[index] = replace(value, slider=tuple(sliders[value.name]))
    return Loop(user_scene(spec, title, tables), lambda given: declared).scene()
