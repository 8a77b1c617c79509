"""The experiment: the one immutable value that the window edits, a file stores and a command runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any

import numpy as np

from pendula.algebra.magnitude import TYPICAL
from pendula.control.actuator import zero_waiting_gains
from pendula.control.loop import ControlledScene, Loop, typed_scene
from pendula.control.process import ProcessController
from pendula.control.python import Controller, Script
from pendula.dynamics.constraints.assembly import Assembled, assembled_start, assembly_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.scales import Scales, scales_of
from pendula.dynamics.statics.equilibrium import rest_parameters, small_angle
from pendula.errors import InputError
from pendula.experiment import catalogue
from pendula.experiment.settings import (
    FIT_RESULTS,
    SETTINGS,
    TABLES,
    BifurcationSettings,
    FitSettings,
    MapSettings,
    RunSettings,
    SectionSettings,
    ViewSettings,
)
from pendula.experiment.text import read_text
from pendula.model.scene import Scene, system_of
from pendula.model.system import System
from pendula.model.validation import likely_mistakes
from pendula.model.values import START, Number, Text, Value, Values, read_values

OWN = "system"  # the name of every experiment that holds its own [system]
RANDOM_TRIES = 10


@dataclass(frozen=True)
class Snapshot:
    """All that is needed to go on bit for bit: the time on show, and the state at the last step's end."""

    time: float
    state: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Origin:
    """The text that an experiment was read from, and its file. All that is edited from it shares this one object."""

    text: str = ""
    path: Path | None = None


@dataclass(frozen=True)
class Experiment:
    name: str  # the scene's, or OWN
    scene: Scene
    values: Values = field(default_factory=dict)
    run: RunSettings = field(default_factory=RunSettings)
    map: MapSettings = field(default_factory=MapSettings)
    view: ViewSettings = field(default_factory=ViewSettings)
    section: SectionSettings = field(default_factory=SectionSettings)
    bifurcation: BifurcationSettings = field(default_factory=BifurcationSettings)
    fit: FitSettings = field(default_factory=FitSettings)
    title: str = ""
    snapshot: Snapshot | None = None
    sliders: Values = field(default_factory=dict)  # other ends for some values' sliders
    controller: Controller | None = None  # never stored: opening a file must not run code
    origin: Origin = field(default_factory=Origin, compare=False)
    epoch: float = 0.0  # when the start holds. Only a run that branches off another has one, so it is never stored.

    @staticmethod
    def of(scene: str, values: Values | None = None, **tables: Values) -> Experiment:
        """A scene with its defaults for all that is not given."""
        name = catalogue.scene_name(scene)
        return Experiment(name, catalogue.scene(name)).changed(values, **tables)

    @staticmethod
    def typed(system: Values, values: Values, title: str = "", **tables: Values) -> Experiment:
        """A user's own system, from its [system] table."""
        scene = typed_scene(system, values, title or "Your system")
        return Experiment(OWN, scene, title=title).changed(**tables)

    def changed(self, values: Values | None = None, **tables: Values) -> Experiment:
        """A checked copy with changes to its values and to its tables of settings."""
        scene, given = self.scene, values or {}
        # A value left at its default follows it: a new surface's `a` is 1, not the default surface's 0.3.
        chosen = {
            name: value
            for name, value in self.values.items()
            if value != self.declared[name].default
        }
        new = read_values(scene.declare({**self.values, **given}), given, "value", chosen)
        defaults, old_defaults = self._defaults(new), self.defaults if self.values else {}
        settings: dict[str, Any] = {}
        for table, declared in TABLES.items():
            # A setting left at the scene's default follows it, as a chain's map follows `links`.
            kept = {
                k: v
                for k, v in self.table(table).items()
                if old_defaults and v != old_defaults[table][k]
            }
            read = read_values(
                declared, tables.get(table, {}), f"[{table}] setting", {**defaults[table], **kept}
            )
            settings[table] = SETTINGS[table](**read)
        if (
            settings["map"].dt and settings["map"].tolerance
        ):  # the one that is given takes the other's place
            is_tolerance_given = tables.get("map", {}).get("tolerance") or not tables.get(
                "map", {}
            ).get("dt")
            settings["map"] = replace(
                settings["map"], **{"dt" if is_tolerance_given else "tolerance": None}
            )
        if (
            self.values
        ):  # a section's orbits belong to its values, and they and its axes to where it cuts
            outdated: dict[str, Any] = {"starts": ()} if new != self.values else {}
            outdated |= (
                {"starts": (), "x": "", "y": ""}
                if settings["view"].section != self.view.section
                else {}
            )
            outdated = {
                key: each for key, each in outdated.items() if key not in tables.get("section", {})
            }
            settings["section"] = replace(settings["section"], **outdated)
            # A fit's results belong to its values and its terms, but not to where the recording is kept.
            terms = replace(settings["fit"], data=self.fit.data), settings["run"].small_angle, new
            is_refitted = "rms" in tables.get("fit", {})
            if (
                self.fit.rms
                and not is_refitted
                and terms != (self.fit, self.run.small_angle, self.values)
            ):
                settings["fit"] = replace(settings["fit"], **FIT_RESULTS)
        result = replace(self, values=MappingProxyType(new), **settings)
        is_another_case = {**self.values, "hand": 0} != {
            **new,
            "hand": 0,
        }  # the arrow keys only push
        if self.title and is_another_case and self.title in catalogue.preset_titles(self.name):
            result = replace(result, title="")  # it says what the preset's own values do
        if self.snapshot and not result.has_path_of(self):
            result = replace(result, snapshot=None)
        _ = result.numbers  # this refuses values that clash
        if result.run.small_angle or any(
            isinstance(each, Text) and each.applies(new) for each in result.declared.values()
        ):
            _ = (
                result.system
            )  # only these can make it fail, and building it here would delay the window's opening
        return result

    def table(self, name: str) -> Values:
        """The values, or a table of settings, by key, as in a file."""
        return self.values if name == "values" else dict(vars(getattr(self, name)))

    def controlled_by(
        self, source: Path | Callable[..., Any], apart: Callable[[float], None] | None = None
    ) -> Experiment:
        """With a function, or that called `control` in a Python file, which this runs.

        Given `apart`, to be called while it waits, the file runs in another process.
        """
        if not self.loop:
            advice = ' Name one in [system], as in inputs = ["u"], and use it in forces.' * bool(
                self.scene.spec
            )
            raise InputError(f"{self.scene.title} has no input for a controller to set.{advice}")
        handed = self.changed({"controller": "python"})
        system, code = (
            handed.system,
            Script(source, read_text(source)) if isinstance(source, Path) else source,
        )
        assert system.external
        names = [*derive(system).columns, *self.values, *system.external.offers]
        if apart and isinstance(code, Script):
            return replace(handed, controller=ProcessController(code, names, system.inputs, apart))
        return replace(handed, controller=Controller(code, names, system.inputs))

    @property
    def loop(self) -> Loop | None:
        """What a controller can do, if the system has inputs."""
        return self.scene.loop if isinstance(self.scene, ControlledScene) else None

    def with_target_kept(self) -> Experiment:
        """LQR holds the equilibrium nearest the start. A copy of this holds the same one from any other start."""
        kept = self.loop and self.loop.kept_target(self.values)
        return self.changed(kept) if kept else self

    def has_path_of(self, other: Experiment) -> bool:
        """Whether both take the same steps."""
        same_method = self.run.stepping == other.run.stepping
        return same_method and self.values == other.values and self.controller is other.controller

    def has_start_of(self, other: Experiment) -> bool:
        """As it was given. A parameter alone may move the start that the constraints make of it."""
        return all(
            self.values.get(name) == other.values.get(name) for name in (*self.start, *other.start)
        )

    @property
    def axis_names(self) -> list[str]:
        """The values that vary smoothly."""
        return [
            name
            for name, value in self.declared.items()
            if isinstance(value, Number) and not value.whole
        ]

    @property
    def start(self) -> Values:
        """The coordinates and rates at t = 0."""
        return {
            name: self.numbers[name]
            for name, value in self.declared.items()
            if value.group == START
        }

    @property
    def start_time(self) -> float:
        """Where a trajectory begins. A map's snapshot has a time but no state."""
        return self.snapshot.time if self.snapshot and self.snapshot.state else 0.0

    def showing(self, show: str) -> Experiment:
        """As its motion or as its map, neither of which can use the other's camera or snapshot."""
        if show == self.view.show:
            return self
        return replace(self, snapshot=None).changed(
            view={"show": show, "camera": None, "pan": (0, 0, 0)}
        )

    def starting_from(self, row: Values) -> Experiment:
        """With the start at the time and state of a row."""
        return replace(self.with_target_kept(), snapshot=None, epoch=row["t"]).changed(
            {name: row[name] for name in self.start}
        )

    def whole_map(self) -> Experiment:
        """With the scene's own axes."""
        return self.changed(map={key: self.defaults["map"][key] for key in "xy"})

    def at_random(self, random: Random) -> Experiment:
        """With each coordinate anywhere on its slider, and each angle anywhere at all."""
        names, start = derive(self.system).coordinate_names, dict[str, float]()
        kept = self.with_target_kept()
        for _ in range(
            RANDOM_TRIES
        ):  # it may be past a short rail, under a floor, or out of a linkage's reach
            for name, value in zip(names, map(self.declared.__getitem__, names), strict=True):
                if isinstance(value, Number) and value.slider and name not in self.system.dependent:
                    start[name] = random.uniform(*value.slider)
            if (
                self.scene.spec and self.scene.spec.contacts
            ):  # bodies push each other aside, and keep their order
                wanted = np.array([[start.get(name, self.start[name]) for name in names]])
                start = dict(
                    zip(
                        names, assembly_of(self.system).placed(self.numbers, wanted)[0], strict=True
                    )
                )
            with suppress(InputError):
                return kept.changed(
                    kept.changed(start).start
                )  # as assembled, so that there is nothing to tell
        return kept.changed(
            {name: value for name, value in start.items() if self.declared[name].unit == "rad"}
        )

    @cached_property
    def defaults(self) -> dict[str, Values]:
        """The scene's settings, by table."""
        return self._defaults(self.values)

    def _defaults(self, values: Values) -> dict[str, Values]:
        own = self.scene.defaults(values)
        return {
            table: read_values(each, own.get(table, {}), "setting")
            for table, each in TABLES.items()
        }

    @property
    def about(self) -> Values:
        """A summary, things to try and, unless it is left to be derived, the Lagrangian."""
        if spec := self.scene.spec:
            return {"summary": spec.about, "try": spec.ideas}
        return catalogue.about(self.name)

    @cached_property
    def declared(self) -> Mapping[str, Value]:
        found = {value.name: value for value in self.scene.declare(self.values)}
        for name, ends in self.sliders.items():
            if isinstance(value := found.get(name), Number):
                found[name] = replace(value, slider=ends)
        return found

    @cached_property
    def labels(self) -> dict[str, tuple[str, str]]:
        """With their units, for those values and columns that have them."""
        named = {
            name: (name, unit)
            for name, unit in (self.scene.spec.units if self.scene.spec else {}).items()
        }
        named |= {"t": ("t", "s"), "energy": ("Total energy", "J"), **self.about.get("columns", {})}
        return named | {
            name: (value.label or name, value.unit) for name, value in self.declared.items()
        }

    @property
    def system(self) -> System:
        return small_angle(self.exact_system) if self.run.small_angle else self.exact_system

    @property
    def exact_system(self) -> System:
        return system_of(self.scene, self.scene.structure(self.values))

    @property
    def plant(self) -> System:
        """The exact system, without any controller."""
        return self.loop.plant(self.values) if self.loop else self.exact_system

    @cached_property
    def numbers(self) -> Mapping[str, float]:
        """The values that are numbers, and those that the scene computes from them. Raises InputError if they clash.

        The start here keeps the constraints.
        """
        return self._given | dict(self.scene.computed(self.values)) | self.assembled.values

    @property
    def _given(self) -> dict[str, float]:
        return {
            name: value for name, value in self.values.items() if isinstance(value, int | float)
        }

    @property
    def assembled(self) -> Assembled:
        if (spec := self.scene.spec) and (spec.constraints or spec.contacts or spec.attitudes):
            return assembled_start(self.plant, self._given | {"t": self.epoch})
        return Assembled({}, [])

    @cached_property
    def parameters(self) -> Mapping[str, float]:
        """Every number that the system's expressions may name. This derives the equations, which can take a while."""
        found = {**zero_waiting_gains(self.exact_system), **self.numbers}
        found |= self.scales.typical if derive(self.exact_system).crease_sizes else {}
        rest = rest_parameters(self.exact_system, found) if self.run.small_angle else {}
        return found | rest | {TYPICAL + name: abs(each) for name, each in rest.items()}

    @cached_property
    def scales(self) -> Scales:
        return scales_of(self.exact_system, self.numbers)

    @property
    def tempo(self) -> float:
        """The simulated seconds that stand for an everyday one."""
        return self.scales.tempo

    @cached_property
    def notices(self) -> list[str]:
        """What may not be as its author meant."""
        found = (
            likely_mistakes(self.scene.spec, self._given) + self.assembled.notices
            if self.scene.spec
            else []
        )
        return found + (self.loop.doubts(self.values) if self.loop else [])
