"""The experiment: the immutable value that the window edits, a file stores and a command runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from pendula.algebra.graph import walk
from pendula.algebra.magnitude import TYPICAL
from pendula.control.actuator import zero_waiting_gains
from pendula.control.loop import ControlledScene, Loop
from pendula.control.python import Controller
from pendula.control.values import CONTROL_VALUE_NAMES
from pendula.dynamics.derivation import derive
from pendula.dynamics.scales import Scales, scales_of
from pendula.dynamics.statics.rest import rest_parameters, small_angle
from pendula.experiment import catalogue
from pendula.experiment.checking import changed_copy, default_settings, notices_about
from pendula.experiment.counts import SceneFamily, own_sliders
from pendula.experiment.keyframes import Keyframe, read_keyframes
from pendula.experiment.labels import about_scene, labels_and_units
from pendula.experiment.loading import with_python_controller
from pendula.experiment.settings import (
    BifurcationSettings,
    FigureSettings,
    FilmSettings,
    FitSettings,
    MapSettings,
    RunSettings,
    SectionSettings,
    ViewSettings,
)
from pendula.experiment.start import (
    assembled_start_of,
    given_numbers,
    with_random_start,
    with_start_at_row,
)
from pendula.model.followers import Followers
from pendula.model.scene import Scene, system_of
from pendula.model.system import System
from pendula.model.values import START, Number, Value, Values

OWN = "system"  # the name of every experiment that holds its own [system]


@dataclass(frozen=True)
class Snapshot:
    """All that a run needs to go on bit for bit.

    Attributes:
        time: The time on show, in seconds.
        state: The stepper's state by name, at the end of the last step before that time.
            A map's snapshot has none.
    """

    time: float
    state: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Origin:
    """Where an experiment was read from. All copies that are edited from it share this object.

    Attributes:
        text: The TOML that was read.
        path: Its file, if it had one.
    """

    text: str = ""
    path: Path | None = None


@dataclass(frozen=True)
class Experiment:
    """A scene, its values and its settings. Make one by `of` or `typed`, and edit it by `changed`.

    Whatever is derived from an experiment is found on first use, and kept with that copy alone.
    What depends only on the system, such as the equations, is shared among copies by `system`.

    Attributes:
        name: The scene's name in the catalogue, or `OWN`.
        scene: Declares the values, and builds the system from them.
        values: The parameters, the start and the scene's choices, by name.
        followers: The formulas of those values that follow others. `values` has their numbers.
        added: Declares the values that the scene lacks, and that were given for others to follow.
        run: The table [run]. Each other table of `SETTINGS` has its attribute too, as `map` has.
        keyframes: What its film shows at chosen moments, in the order of their times.
        title: The user's or the preset's title, if any.
        snapshot: A saved moment to go on from, in place of the start.
        sliders: Other (low, high) ends for some values' sliders.
        controller: The user's Python. It is never stored, as opening a file must not run code.
        origin: The text and file that it was read from.
        epoch: The time at which the start holds, in seconds. Only a run that branches off another
            has one, so it is never stored.
        memory: What events had made of their parameters and flags by then, by name.
    """

    name: str
    scene: Scene
    values: Values = field(default_factory=dict)
    followers: Followers = field(default_factory=Followers)
    added: Mapping[str, Number] = field(default_factory=dict, compare=False)
    run: RunSettings = field(default_factory=RunSettings)
    map: MapSettings = field(default_factory=MapSettings)
    view: ViewSettings = field(default_factory=ViewSettings)
    section: SectionSettings = field(default_factory=SectionSettings)
    bifurcation: BifurcationSettings = field(default_factory=BifurcationSettings)
    fit: FitSettings = field(default_factory=FitSettings)
    figure: FigureSettings = field(default_factory=FigureSettings)
    film: FilmSettings = field(default_factory=FilmSettings)
    keyframes: tuple[Keyframe, ...] = ()
    title: str = ""
    snapshot: Snapshot | None = None
    sliders: Values = field(default_factory=dict)
    controller: Controller | None = None
    origin: Origin = field(default_factory=Origin, compare=False)
    epoch: float = 0.0
    memory: Mapping[str, float] = field(default_factory=dict)

    # Making one, and changed copies

    @staticmethod
    def of(scene: str, values: Values | None = None, **tables: Values) -> Experiment:
        """Make an experiment from the catalogue, with defaults for all that is not given.

        Args:
            scene: The scene's name, such as "double-pendulum".
            values: Changes to its values, by name.
            **tables: Changes to its settings, as in `run={"dt": 0.01}`.
        """
        name = catalogue.scene_name(scene)
        return Experiment(name, catalogue.scene(name)).changed(values, **tables)

    @staticmethod
    def typed(system: Values, values: Values, title: str = "", **tables: Values) -> Experiment:
        """Make an experiment from a user's own system.

        Args:
            system: The table [system].
            values: The table [values].
            title: What to call it.
            **tables: Changes to its settings, as in `run={"dt": 0.01}`.
        """
        scene = SceneFamily(system, values, title or "Your system").first
        of_controller = {}
        if isinstance(scene, ControlledScene):  # these may be formulas, and the spec lacks them
            of_controller = {name: values[name] for name in CONTROL_VALUE_NAMES if name in values}
        return Experiment(OWN, scene, title=title).changed(of_controller, **tables)

    def changed(self, values: Values | None = None, **tables: Values) -> Experiment:
        """Make a checked copy with some changes, or raise InputError.

        Args:
            values: New values by name, as numbers or as typed, such as "120deg" or "m*w^2". The
                values that follow them change too. A number takes the place of a formula.
            **tables: New settings by table, as in `run={"dt": 0.01}`.
        """
        return changed_copy(self, values or {}, tables)

    def with_numbers(self, numbers: Values, **tables: Values) -> Experiment:
        """Make a copy in which only these values differ, as for another state of the same system.

        Nothing follows them. A formula is kept if it still gives its value's number.

        Args:
            numbers: The new numbers, by name.
            **tables: New settings by table, as for `changed`.
        """
        wanted = {**self.values, **numbers}
        given = {name: numbers[name] for name in numbers if name not in self.followers}
        given |= {name: wanted[name] for name in self.followers.broken_by(wanted)}
        return self.changed(given, **tables)

    def with_keyframes(self, keyframes: object) -> Experiment:
        """Make a copy with other `keyframes`, a list of tables or of `Keyframe`s, once checked."""
        return replace(self, keyframes=read_keyframes(keyframes, self))

    def controlled_by(
        self, source: Path | Callable[..., Any], apart: Callable[[float], None] | None = None
    ) -> Experiment:
        """Make a copy whose inputs are set by the user's Python.

        Args:
            source: A function, or a Python file that defines `control`. The file is run.
            apart: If given, a file runs in another process, and this is called during the wait.
        """
        return with_python_controller(self, source, apart)

    def with_target_kept(self) -> Experiment:
        """Make a copy whose LQR keeps its present target, whatever start it is then given.

        Otherwise LQR holds the equilibrium that is nearest the start.
        """
        if not self.loop:
            return self
        target = self.loop.kept_target(self.values)
        if not target:
            return self
        return self.changed(target)

    def starting_from(self, row: Values) -> Experiment:
        """Make a copy that starts at the time and state of a run's `row`."""
        return with_start_at_row(self, row)

    def with_random_coordinates(self, random: Random) -> Experiment:
        """Make a copy whose coordinates are drawn by `random`, each from its slider's range."""
        return with_random_start(self, random)

    def showing(self, show: str) -> Experiment:
        """Make a copy with `show` as its view: "motion" or "map".

        Neither view can use the other's camera or snapshot, so those are dropped.
        """
        if show == self.view.show:
            return self
        view = {"show": show, "camera": None, "pan": (0, 0, 0)}
        return replace(self, snapshot=None).changed(view=view)

    def with_default_axes(self) -> Experiment:
        """Make a copy whose map has the scene's own axes again."""
        defaults = self.defaults["map"]
        return self.changed(map={"x": defaults["x"], "y": defaults["y"]})

    # Comparing

    def has_path_of(self, other: Experiment) -> bool:
        """Say whether this and the `other` take the same steps."""
        return (
            self.run.stepping == other.run.stepping
            and self.values == other.values
            and self.controller is other.controller
        )

    def has_start_of(self, other: Experiment) -> bool:
        """Say whether this and the `other` were given the same start.

        Their assembled starts may still differ, as a parameter alone can move a constraint.
        """
        names = (*self.start, *other.start)
        return all(self.values.get(name) == other.values.get(name) for name in names)

    # Values and settings

    def table(self, name: str) -> Values:
        """Give the table of that `name` by key, as in a file: "values", "run", "map" and so on."""
        if name == "values":
            return {**self.values, **self.followers.texts}
        return dict(vars(getattr(self, name)))

    @cached_property
    def defaults(self) -> dict[str, Values]:
        """The scene's default settings for these values, by table."""
        return default_settings(self.scene, self.values)

    @cached_property
    def declared(self) -> Mapping[str, Value]:
        """Each value's declaration by name, with this experiment's own ends for its slider."""
        declarations = {value.name: value for value in self.scene.declare(self.values)}
        declarations |= self.added
        for name, ends in own_sliders(self).items():
            value = declarations.get(name)
            if isinstance(value, Number):
                declarations[name] = replace(value, slider=ends)
        return declarations

    @property
    def axis_names(self) -> list[str]:
        """The names of the values that vary smoothly, and so can be an axis of a map or sweep."""
        return [
            name
            for name, value in self.declared.items()
            if isinstance(value, Number) and not value.whole
        ]

    def carried(self, changes: Values) -> dict[str, Any]:
        """Give some `changes` of values, with those that follow. They may be arrays, unchecked."""
        return self.followers.carried(self.values, changes)

    @property
    def start_and_leaders(self) -> set[str]:
        """The names of the values whose change makes another start."""
        start = self.start
        return {*start, *self.followers.leaders_of(start)}

    @cached_property
    def numbers(self) -> Mapping[str, float]:
        """The values that are numbers, and those that the scene computes from them.

        The start here keeps the constraints. Raises InputError if the values clash.
        """
        computed = dict(self.scene.computed(self.values))
        return given_numbers(self) | computed | assembled_start_of(self).values

    def zero_forces(self, system: System, varied: Iterable[str]) -> frozenset[str]:
        """Name a `system`'s frictions and inputs that are zero here, and are not `varied`.

        Compiled code may leave out their terms. Other parameters are seldom zero, and each choice
        of zeros is compiled anew.
        """
        names = {part.name for part in walk(derive(system).applied)}
        names -= {*varied, *self.start, *system.changing_parameters}
        return frozenset(name for name in names if self.numbers.get(name) == 0)

    @property
    def start(self) -> Values:
        """The coordinates and rates that a run starts with, once they keep the constraints."""
        return {
            name: self.numbers[name]
            for name, value in self.declared.items()
            if value.group == START
        }

    @property
    def start_time(self) -> float:
        """The time of the saved moment that a run goes on from, in seconds, or 0 without one."""
        if self.snapshot and self.snapshot.state:  # a map's snapshot has a time but no state
            return self.snapshot.time
        return 0.0

    # The physics

    @property
    def is_typed(self) -> bool:
        """Whether the system was written as a [system] table, and not as a built-in scene."""
        return self.scene.spec is not None

    @property
    def system(self) -> System:
        """The system that runs: the exact one, or its small-angle approximation."""
        if self.run.small_angle:
            return small_angle(self.exact_system)
        return self.exact_system

    @property
    def exact_system(self) -> System:
        """The system with no approximation, and with any controller."""
        return system_of(self.scene, self.scene.structure(self.values))

    @property
    def plant(self) -> System:
        """The exact system, without any controller."""
        if self.loop:
            return self.loop.plant(self.values)
        return self.exact_system

    @property
    def loop(self) -> Loop | None:
        """The control loop round the plant, or None if the system has no inputs."""
        if isinstance(self.scene, ControlledScene):
            return self.scene.loop
        return None

    @cached_property
    def parameters(self) -> Mapping[str, float]:
        """Every number that the system's expressions may name.

        This derives the equations, which can take a while.
        """
        system = self.exact_system
        # A controller's design sets only the gains on delayed commands that it needs. The rest are
        # 0.
        parameters = {**zero_waiting_gains(system), **self.numbers}
        if derive(system).crease_sizes:  # rounded kinks take their widths from typical sizes
            parameters |= self.scales.typical
        if self.run.small_angle:
            # The equations are expanded about a rest, whose coordinates are parameters too.
            rest = rest_parameters(system, parameters)
            parameters |= rest
            parameters |= {TYPICAL + name: abs(value) for name, value in rest.items()}
        return parameters

    @cached_property
    def scales(self) -> Scales:
        """The system's own time, and the sizes of its variables."""
        return scales_of(self.exact_system, self.numbers)

    @property
    def tempo(self) -> float:
        """The simulated seconds that stand for an everyday second."""
        return self.scales.tempo

    # Words for the user

    @property
    def about(self) -> Values:
        """The scene's "summary", things to "try" and, for a built-in one, its "lagrangian"."""
        return about_scene(self)

    @cached_property
    def labels(self) -> dict[str, tuple[str, str]]:
        """The (label, unit) of each value, and of each column that has them."""
        return labels_and_units(self)

    @cached_property
    def notices(self) -> list[str]:
        """Remarks on what may not be as the experiment's author meant."""
        return notices_about(self)
