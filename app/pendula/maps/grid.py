"""A map's two axes, checked, and the start that each pixel stands for."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import ONE
from pendula.codegen.program import epsilon
from pendula.dynamics.constraints.map_starts import map_starts_of
from pendula.dynamics.flow import flow_of
from pendula.dynamics.statics.mass_matrix import check_mass
from pendula.errors import InputError, unknown
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.followers import axis_followers
from pendula.maps.run_kernel import has_solved_contacts
from pendula.model.formulas import names_of
from pendula.model.scene import system_of
from pendula.model.system import System
from pendula.simulation.idle_friction import without_idle_friction

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Fractions of the way along the axes.
_SAMPLE_FRACTIONS = np.array([0.07, 0.31, 0.53, 0.74, 0.95])  # of the starts that stand for all
_USUAL_FRACTIONS = (0.69, 0.83)  # of the start that gives a map its sizes
SAMPLE_COUNT = len(_SAMPLE_FRACTIONS) ** 2


def pixel_centres(span: NamedRange, count: int) -> Array:
    """Give the centres of `count` pixels along a `span`.

    They are measured from the middle, so that a centred axis is its own mirror image to the bit.
    """
    width = (span.high - span.low) / count
    middle = span.low / 2 + span.high / 2
    return middle + (np.arange(count) - (count - 1) / 2) * width


class MapGrid:
    """The pixels of an `experiment`'s map. Making one raises InputError if the axes will not do.

    Attributes:
        spans: The horizontal axis and the vertical one.
        x: Each column's place on the first.
        y: Each row's place on the second.
        system: The one system that serves every pixel.
        followers: The values that follow the axes.
        varied: The names of the axes and of those.
        is_by_runs: Whether loops solve its contacts, so that each pixel is an ordinary run.
        notices: What the user should know about these axes.
        usual: The experiment's parameters, with one start that lies on no line of symmetry.
        samples: The same with SAMPLE_COUNT starts from all over the map, as arrays.
    """

    def __init__(self, experiment: Experiment) -> None:
        settings = experiment.map
        self._experiment = experiment
        self.spans: tuple[NamedRange, NamedRange] = (settings.x, settings.y)
        self.x = pixel_centres(settings.x, settings.size.width)
        self.y = pixel_centres(settings.y, settings.size.height)
        self._axes = [(settings.x, self.x), (settings.y, self.y)]
        self._check_axes()
        names = (settings.x.name, settings.y.name)
        self.followers, self._leaders = axis_followers(experiment, names)
        self.varied = [*names, *(follower.name for follower, _ in self.followers.formulas)]
        self.system = without_idle_friction(self._largest_system(), experiment, self.varied)
        self.is_by_runs = has_solved_contacts(self.system)
        self.notices = self._controller_notices()
        self._starts = map_starts_of(self.system, names, self.followers)
        self.samples, self.usual = self._sample_starts()
        if experiment.is_typed:  # a built-in scene is never singular
            check_mass(self.system, self.usual, at_start=False)

    def _check_axes(self) -> None:
        """Raise InputError unless the axes are two different values that a map can vary."""
        experiment = self._experiment
        x, y = self.spans
        if experiment.system.external:
            raise InputError(
                "A map cannot use the controller 'python': no back end runs Python. "
                "Write it as a formula."
            )
        if x.name == y.name:
            raise InputError(f"The two axes must differ, but both are {x.name}.")
        for span, places in self._axes:
            declared = experiment.declared.get(span.name)
            if declared is None:
                raise unknown("axis", span.name, experiment.axis_names)
            if span.name not in experiment.axis_names:
                raise InputError(f"{span.name} cannot be an axis: it does not vary smoothly.")
            # These raise if an end is outside the value's own limits.
            declared.read(places[0])
            declared.read(places[-1])

    def _largest_system(self) -> System:
        """Give the largest system at any corner. A delay on an axis needs its longest line.

        A structure holds those values that change the equations' form, such as the length of the
        delay line, which keeps a controller's commands until they act.
        """
        scene = self._experiment.scene
        x, y = self.spans
        structures = []
        for across, up in product(self.x[[0, -1]], self.y[[0, -1]]):
            corner = self._experiment.carried({x.name: across, y.name: up})
            structures.append(scene.structure({**self._experiment.values, **corner}))
        return system_of(scene, max(structures))

    def _controller_notices(self) -> list[str]:
        """Tell of axes that would change the controller's design, or refuse one that does no more.

        The design is made in Python, so it cannot change from pixel to pixel.
        """
        experiment = self._experiment
        loop = experiment.loop  # the control loop, if there is a controller
        notices = []
        for span, places in self._axes:
            name = span.name
            at_ends = experiment.carried({name: places[[0, -1]]})
            varied = {key: at_ends[key] for key in at_ends if key not in experiment.start}
            if not loop or loop.shares_design(experiment.values, varied):
                continue
            flow = flow_of(self.system)
            if names_of([*flow.rhs.values(), *flow.settled.values()]).isdisjoint(varied):
                raise InputError(
                    f"{name} cannot be an axis: "
                    "it acts through Python code, which no back end runs."
                )
            value = experiment.values[name]
            notices.append(f"Every pixel has the controller made for {name} = {value:g}.")
        return notices

    def _sample_starts(self) -> tuple[dict[str, Any], dict[str, float]]:
        """Give the parameters twice: with arrays of sample starts, and with one usual start.

        The usual one lies on no line of symmetry. Where a place has no start, as when it cannot
        keep the constraints, another fills in. If none has, the experiment's own does.
        """
        parameters = self._experiment.parameters
        sample_fractions = np.meshgrid(_SAMPLE_FRACTIONS, _SAMPLE_FRACTIONS)
        places = []
        for span, samples, usual in zip(
            self.spans, sample_fractions, _USUAL_FRACTIONS, strict=True
        ):
            fractions = np.append(samples, usual)
            places.append(span.low * (1 - fractions) + span.high * fractions)
        starts, exists = self._starts.at(self._constants, *places)
        if exists.any():
            found = {name: values[exists] for name, values in starts.items()}
        else:
            found = {name: np.array([parameters[name]]) for name in starts}
        sample_starts = {name: np.resize(values, SAMPLE_COUNT) for name, values in found.items()}
        usual_start = {name: float(values[-1]) for name, values in found.items()}
        return {**parameters, **sample_starts}, {**parameters, **usual_start}

    def assembly_values(self) -> dict[str, float]:
        """Give the further numbers from which each pixel's start is found."""
        return self._leaders | self._starts.constants(self._constants)

    @property
    def _constants(self) -> dict[str, float]:
        return {**self._experiment.parameters, **self._leaders}

    def starts_of(self, pixels: range) -> tuple[dict[str, Array], Mask]:
        """Give the values that start some `pixels`, and whether each has a start."""
        rows, columns = np.divmod(pixels, len(self.x))
        return self._starts.at(self._constants, self.x[columns], self.y[rows])

    def start_at(self, row: int, column: int) -> dict[str, float]:
        """Give the values that start the pixel at `row` and `column`, or raise InputError."""
        experiment = self._experiment
        starts, exists = self._starts.at(self._constants, self.x[[column]], self.y[[row]])
        if not exists[0]:
            raise InputError(f"This pixel {self.why_no_start}.")
        start = {name: float(values[0]) for name, values in starts.items()}
        # The experiment's own arithmetic gives a follower's very bits, so it keeps its formula.
        carried = experiment.carried({span.name: start[span.name] for span in self.spans})
        start |= {follower.name: carried[follower.name] for follower in self._starts.followed}
        if self.system.is_constrained:
            # Otherwise what was typed would be assembled afresh, and the axes moved with it.
            return {**experiment.start, **start}
        return start

    @property
    def may_lack_starts(self) -> bool:
        """Whether some pixel could have no start."""
        return self._starts.exists is not ONE

    @property
    def why_no_start(self) -> str:
        """The end of a sentence about a pixel that has no start."""
        reasons = []
        if self.system.is_constrained:
            kept = "the constraints" if self.system.constraints else "a quaternion of length 1"
            reasons.append(f"cannot be reached from the start while keeping {kept}")
        if self.system.contacts:
            reasons.append("would start inside a contact")
        if self.followers.formulas:
            reasons.append("would give a value that follows the axes a number that it cannot have")
        return ", or ".join(reasons)

    def is_resolved_in(self, precision: str) -> bool:
        """Say whether, in a `precision`, neighbouring pixels are two or more roundings apart."""
        for span, places in self._axes:
            pixel_width = (span.high - span.low) / len(places)
            # Beside a number larger than this, that width is lost.
            largest_allowed = pixel_width / (2 * epsilon(precision))
            if largest_allowed < max(-span.low, span.high):
                return False
            # A start is soon mixed with numbers as large as the system's own.
            if largest_allowed < 1 and largest_allowed < self._unit_of(span.name):
                return False
        return True

    def _unit_of(self, name: str) -> float:
        """Give the system's own size for a variable, or 0 for a parameter."""
        if name not in self._experiment.start:
            return 0.0
        return self._experiment.scales.units.get(name, 1.0)
