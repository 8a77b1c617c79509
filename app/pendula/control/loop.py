"""Adding a controller to a scene whose system has inputs.

The scene without a controller is the plant. `Loop(plant, declare).scene()` is a scene that also has
the controller's values, and whose System is the closed loop.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pendula.control import lqr
from pendula.control.actuator import Law, close_loop, delay_line_length, python_law
from pendula.control.values import (
    CONTROL_VALUE_NAMES,
    CoordinateValues,
    FormulaList,
    control_values,
)
from pendula.dynamics.derivation import derive
from pendula.dynamics.points import Array
from pendula.dynamics.scales import scales_of
from pendula.dynamics.statics.equilibrium import at_rest
from pendula.dynamics.statics.freedom import sizes_of
from pendula.dynamics.statics.linear import linearise
from pendula.dynamics.typed_scene import scene_from_spec
from pendula.errors import FormulaError, InputError, listed, unknown, within
from pendula.model.caching import cached_by_values
from pendula.model.followers import formulas_among
from pendula.model.formulas import names_of
from pendula.model.scene import Scene, system_of
from pendula.model.spec import SystemSpec, read_spec
from pendula.model.system import System
from pendula.model.values import Number, Value, Values

TIMING = ("sample_time", "delay")  # the values that say when a command acts
_TARGET_TOLERANCE = 0.003  # of a large change, so that a target of 3.14 counts as π
# An arrow key adds this fraction of the limit, or else of an input that moves the system markedly.
_ARROW_KEY_FRACTION = 0.4

_cached_design_near = cached_by_values(lqr.design_near)


# These two go by the plant, so that only its first few designs are kept on disk.
@cached_by_values
def _design_for_loop(
    plant: System, timing: Mapping[str, float], *, continuous: lqr.Design
) -> lqr.Design:
    return continuous.for_loop(timing["sample_time"], timing["delay"])


@cached_by_values
def _design_notices(plant: System, timing: Mapping[str, float], *, design: lqr.Design) -> list[str]:
    return design.notices(timing["sample_time"], timing["delay"])


def _timing(values: Values) -> dict[str, float]:
    return {name: values[name] for name in TIMING}


class _TypedLaw(NamedTuple):
    """The `text` of `control_formula`, and the `names` of the values that it may use."""

    text: str
    names: tuple[str, ...]


class _LoopStructure(NamedTuple):
    """All that decides the form of a closed loop's equations. `Loop._system` takes these."""

    plant_structure: tuple[Hashable, ...]
    controller: str
    typed_law: _TypedLaw | None = None
    line_length: int = 0
    is_limited: bool = False


class Loop:
    """A plant with a controller. A scene that has controllers of its own subclasses this.

    Each method that takes `values` means an experiment's: the plant's and the controller's.

    Args:
        plant: The scene without a controller.
        declare: Lists the values that the controller adds, as `Scene.declare` does.

    Attributes:
        off: The values that leave the plant to itself.
    """

    off: Values = MappingProxyType({"controller": "none", "hand": 0})

    def __init__(self, plant: Scene, declare: Callable[[Values], Sequence[Value]]) -> None:
        self._plant = plant
        self._declare_controller = declare

    # The scene

    def scene(self) -> "ControlledScene":
        """Return the plant's scene with the controller in it."""
        closed = replace(
            self._plant,
            declare=self._declare,
            system=self._system,
            structure=self._structure,
            computed=self.computed,
            defaults=self._defaults,
        )
        return ControlledScene(**vars(closed), loop=self)

    def plant(self, values: Values) -> System:
        """Return the system without its controller, for these `values`."""
        return system_of(self._plant, self._plant.structure(values))

    def law(self, plant: System, controller: str) -> Law | None:
        """Return the law for the system `plant` under the option `controller`, or None for "none".

        It is not called for "formula", whose law is read from the values.
        """
        if controller == "python":
            return python_law(plant, tuple(plant.parts))
        if controller == "lqr":
            return lqr.law(plant, self._plant.is_periodic)
        return None

    def computed(self, values: Values) -> Mapping[str, float]:
        """Return the plant's computed parameters and LQR's, or refuse `values` that clash."""
        parameters = dict(self._plant.computed(_plant_numbers(values)))
        delay_line_length(values["delay"], values["sample_time"])  # refuses one that is too long
        design = self.design(values)
        if design is not None:
            parameters |= design.parameters
        return parameters

    def _declare(self, given: Values) -> list[Value]:
        return [*self._plant.declare(given), *self._declare_controller(given)]

    def _structure(self, values: Values) -> _LoopStructure:
        """Pick out of `values` what decides the form of the equations, and so needs compiling."""
        controller = values["controller"]
        line_length = delay_line_length(values["delay"], values["sample_time"])
        plant_structure = self._plant.structure(values)
        if controller == "none":  # so that its delay and limit compile nothing
            return _LoopStructure(plant_structure, controller)
        typed_law = None
        if controller == "formula":
            typed_law = _TypedLaw(values["control_formula"], tuple(_numbers(values)))
        is_limited = values["force_limit"] is not None
        return _LoopStructure(plant_structure, controller, typed_law, line_length, is_limited)

    def _system(
        self,
        plant_structure: Sequence[Hashable],
        controller: str,
        typed_law: _TypedLaw | None,
        line_length: int,
        is_limited: bool,
    ) -> System:
        """Build the closed loop: the plant with its controller in it.

        Args:
            plant_structure: What the plant's own System is built from.
            controller: The option that is chosen, such as "lqr".
            typed_law: The user's formula under the option "formula", and otherwise None.
            line_length: How many delayed commands to keep. 0 is no delay.
            is_limited: Whether the commands are held within ±force_limit.
        """
        plant = system_of(self._plant, plant_structure)
        law = self.law(plant, controller) if typed_law is None else _read_law(plant, typed_law)
        return close_loop(plant, law, line_length, is_limited)

    def _defaults(self, values: Values) -> Mapping[str, Values]:
        """Return the plant's default settings, with a map's measure changed under LQR.

        The measure becomes "recovery", which shows the starts that LQR brings back to its target.
        One that waits for a condition, "when:...", is kept.
        """
        tables = self._plant.defaults(values)
        if values["controller"] != "lqr" or tables["map"].get("measure", "").startswith("when"):
            return tables
        return {**tables, "map": {**tables["map"], "measure": "recovery"}}

    # LQR's design

    def design(self, values: Values) -> lqr.Design | None:
        """Return the design for the sampling and delay in `values`, or None without LQR."""
        continuous = self._continuous_design(values)
        if continuous is None:
            return None
        return _design_for_loop(self.plant(values), _timing(values), continuous=continuous)

    def _continuous_design(self, values: Values) -> lqr.Design | None:
        """Return the design that ignores sampling and delay, or None if LQR is not in use."""
        if values["controller"] != "lqr":
            return None
        plant = self.plant(values)
        target = self.target(values)
        # The start is replaced where it does not matter, so that many starts share one design.
        # `shown` has all the state's names, so those that are not positions are rates.
        rates = derive(plant).shown.keys() - self._position_names(values)
        numbers = _plant_numbers(values) | dict.fromkeys(rates, 0.0) | target
        return _cached_design_near(
            plant, numbers, target=tuple(target.items()), q=values["lqr_q"], r=values["lqr_r"]
        )

    def shares_design(self, values: Values, varied: Mapping[str, Array]) -> bool:
        """Say whether one design is sure to serve all the runs of an ensemble or a map.

        Args:
            values: The experiment's values.
            varied: Those that differ between the runs, as arrays that broadcast together.
        """
        continuous = self._continuous_design(values)
        if continuous is None:
            return True
        if not varied.keys().isdisjoint({*self._design_inputs(values), "lqr_q", "lqr_r"}):
            return False
        if varied.keys().isdisjoint(TIMING):
            return True
        # A discrete design depends on the timing, so the continuous one must do for every timing.
        columns = np.broadcast_arrays(*(varied.get(name, values[name]) for name in TIMING))
        own_timing = [values[name] for name in TIMING]
        timings = np.unique(np.vstack([np.column_stack(columns), own_timing]), axis=0)
        return all(continuous.regulator.is_stable_with(period, delay) for period, delay in timings)

    def _design_inputs(self, values: Values) -> set[str]:
        """Name the plant's values that the continuous design depends on.

        Those are its parameters, and the start of each coordinate that the target leaves out.
        """
        equations = derive(self.plant(values))
        used = names_of([*equations.formulas, *equations.rhs.values()])
        # `shown` has the names of the state's variables.
        parameters = used - equations.shown.keys()
        untargeted = set(self._position_names(values)) - self.target(values).keys()
        return parameters | untargeted

    # LQR's target

    def _position_names(self, values: Values) -> list[str]:
        """Name the variables that say where the plant rests, and so can be in a target."""
        return [position.name for position in derive(self.plant(values)).rest_variables]

    def target(self, values: Values) -> dict[str, float]:
        """Return the coordinates that `values` tell LQR to hold. Other controllers have none."""
        if values["controller"] != "lqr":
            return {}
        return self.given_target(values)

    def given_target(self, values: Values) -> dict[str, float]:
        """Return the coordinates that `lqr_target` gives in `values`, whatever the controller."""
        with within("lqr_target"):
            target = CoordinateValues.split(values["lqr_target"])
            positions = self._position_names(values)
            for name in sorted(target):
                if name not in positions:
                    raise unknown("coordinate", name, positions)
        return target

    def kept_target(self, values: Values) -> Values:
        """Return the change to `values` with which any other start is steered to the same place.

        A coordinate that `lqr_target` leaves out is held near its start. So the change writes the
        whole of the present equilibrium into `lqr_target`.
        """
        design = self.design(values)
        if design is None:
            return {}
        positions = self._position_names(values)
        if self.target(values).keys() == set(positions):
            return {}
        return {"lqr_target": {name: design.target[name] for name in positions}}

    def notices(self, values: Values) -> list[str]:
        """Return notices of why LQR may not hold its target, with these `values`."""
        design = self.design(values)
        if design is None:
            return []
        notices = list(_design_notices(self.plant(values), _timing(values), design=design))

        # A variable's size is a change in it that counts as large, such as a radian.
        sizes = dict(zip(design.target, design.sizes, strict=True))
        held_instead = []
        for name, wanted in self.target(values).items():
            held = design.target[name]
            if abs(wanted - held) > _TARGET_TOLERANCE * sizes[name]:
                held_instead.append(f"{name} = {held:z.6g}")
        if held_instead:
            notices.append(
                "No steady input can hold lqr_target. "
                f"LQR holds the nearest equilibrium, with {', '.join(held_instead)}."
            )

        needed = max(map(abs, design.steady))
        limit = values["force_limit"]
        if limit is not None and needed > limit:
            notices.append(
                f"Holding the target takes a command of {needed:.4g}, which is past force_limit."
            )
        return notices

    # The arrow keys

    def arrow_key_input(self, values: Values, hand: Value) -> float:
        """Return what an arrow key adds to the first input.

        Args:
            values: The experiment's values.
            hand: The declaration of the value `hand`. If it has a slider, the top of that is used.
        """
        if isinstance(hand, Number) and hand.slider:
            return hand.slider[1]
        if values["force_limit"]:
            return float(_ARROW_KEY_FRACTION * values["force_limit"])
        # Otherwise go by an input that is just enough to move the plant markedly.
        marked_input = _marked_input(self.plant(values), _plant_numbers(values))
        if not np.isfinite(marked_input):
            return 1.0
        return float(f"{_ARROW_KEY_FRACTION * marked_input:.2g}")  # rounded to two digits


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlledScene(Scene):
    """A scene that has a controller, with the `loop` that made it."""

    loop: Loop


def _numbers(values: Values) -> dict[str, float]:
    return {name: value for name, value in values.items() if isinstance(value, int | float)}


def _plant_numbers(values: Values) -> dict[str, float]:
    """Return the values that are numbers, without the controller's."""
    numbers = _numbers(values)
    return {name: number for name, number in numbers.items() if name not in CONTROL_VALUE_NAMES}


def _marked_input(plant: System, values: Mapping[str, float]) -> float:
    """Estimate the least value of the first input that moves the plant markedly from rest.

    That is the input which, by the linear model, makes a large change in some variable (such as a
    radian) within the plant's own time scale. It is not finite if the input has no effect.
    """
    point = at_rest(plant, values)
    with np.errstate(all="ignore"):
        rates_per_input = np.abs(linearise(plant, point, (plant.inputs[0],)).b[:, 0])
        marked_rates = sizes_of(plant, values, point) / scales_of(plant, values).time
        return float(np.fmin.reduce(marked_rates / rates_per_input))


@lru_cache(maxsize=32)
def _read_law(plant: System, typed_law: _TypedLaw) -> Law:
    """Read `control_formula` into a command for each input.

    `typed_law` has its text, with semicolons between the formulas, and the names of the values that
    they may use.
    """
    texts = FormulaList.split(typed_law.text)
    with within("control_formula"):
        if not typed_law.text:
            raise InputError(
                f"it is empty. Write a formula for {listed(plant.inputs)}, "
                "in t, the columns and the values."
            )
        if len(texts) != len(plant.inputs):
            raise InputError(
                "it needs one formula for each input, with ; between them: "
                f"{', '.join(plant.inputs)}."
            )
        return Law(tuple(derive(plant).read(text, typed_law.names) for text in texts))


def typed_scene(table: Values, values: Values, title: str, tables: Values | None = None) -> Scene:
    """Make the scene of a typed system, with a controller if it has inputs.

    Args:
        table: The [system] table.
        values: The [values] table. If the system has inputs, some may be the controller's.
        title: The scene's title.
        tables: Its defaults for `run`, `map`, `view` and `sliders`.
    """
    if not table.get("inputs"):
        return scene_from_spec(read_spec(table, values), title, tables)
    spec = _plant_spec(table, values)
    unit = spec.units.get(spec.inputs[0], "")
    sliders = tables.get("sliders", {}) if tables else {}
    # What the file gives for the controller becomes its defaults and its sliders.
    declared = []
    formulas = formulas_among(values, [*values, *spec.variables, *CONTROL_VALUE_NAMES])
    for value in control_values(spec.inputs, unit):
        is_formula = isinstance(value, Number) and value.name in formulas
        if value.name in values and not is_formula:
            value = replace(value, default=value.read(values[value.name]))
        if isinstance(value, Number) and value.name in sliders:
            value = replace(value, slider=tuple(sliders[value.name]))
        declared.append(value)
    return Loop(scene_from_spec(spec, title, tables), lambda given: declared).scene()


def _plant_spec(table: Values, values: Values) -> SystemSpec:
    """Read a system that has inputs, and refuse any use in it of the controller's names."""
    plant_values = {
        name: value for name, value in values.items() if name not in CONTROL_VALUE_NAMES
    }
    try:
        spec = read_spec(table, plant_values)
    except InputError as error:
        # A formula that uses such a name fails, since that value was left out. Say why.
        word = error.name
        if isinstance(error, FormulaError):
            word = error.formula[error.span.start : error.span.stop]
        if word in CONTROL_VALUE_NAMES:
            raise _reserved_name(word) from None
        raise
    own_names = {*spec.variables, *spec.inputs, *spec.columns, *spec.parts}
    clashes = own_names.intersection(CONTROL_VALUE_NAMES)
    if clashes:
        raise _reserved_name(min(clashes))
    return spec


def _reserved_name(name: str) -> InputError:
    return InputError(
        f"In a system with inputs, '{name}' is the controller's. Choose another name.", name=name
    )
