"""The experiments of an ensemble, which differ in some of their numbers."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number, Values
from pendula.simulation.ensemble.arrays import Array, run_count

MANY_DESIGNS = 200  # take several seconds


class Variants:
    """`arrays` has a number for each run. All runs share the system of `experiment`."""

    def __init__(self, experiment: Experiment, arrays: Mapping[str, Array]) -> None:
        self.arrays, self.count = arrays, run_count(arrays)
        self.parameters = [name for name in arrays if name not in experiment.start]
        structure = self._structure(experiment)
        self.experiment = replace(
            experiment, scene=replace(experiment.scene, structure=lambda values: structure)
        )
        design = self._common_design()
        self.share_design = design is not None
        if design:
            self.experiment = _designed(self.experiment, design)
        elif design is None and self.count >= MANY_DESIGNS:
            is_avoidable = not self.parameters and "lqr_target" in experiment.values
            advice = " To steer all to one place, give lqr_target every coordinate." * is_avoidable
            notice(
                f"Each run has a controller designed for its own values, which takes a while.{advice}"
            )

    def __getitem__(self, run: int) -> Experiment:
        """Raises InputError if its values clash, or it has no start."""
        return self.experiment.changed(self.at(run)) if self.arrays else self.experiment

    def at(self, runs: int | NDArray[np.int64]) -> dict[str, Any]:
        return {name: each[runs] for name, each in self.arrays.items()}

    def values(self, run: int) -> Values:
        """Unchecked, and so far quicker than the run's experiment."""
        return {
            **self.experiment.values,
            **{name: each.item(run) for name, each in self.arrays.items()},
        }

    def moves(self, variant: Experiment) -> list[str]:
        """How its start was moved to keep the constraints, if it was."""
        return variant.assembled.notices if self.arrays and variant.system.is_tied else []

    def _structure(self, experiment: Experiment) -> tuple[Hashable, ...]:
        """The one that serves every run. Delays need the longest delay line."""
        structure, values = experiment.scene.structure, dict(experiment.values)
        for name in self.parameters:
            declared, ends = (
                experiment.declared[name],
                (self.arrays[name].min(), self.arrays[name].max()),
            )
            is_whole = isinstance(declared, Number) and declared.whole
            if is_whole and any(
                structure(values | {name: int(each)}) != structure(values) for each in ends
            ):
                raise InputError(
                    f"{name} cannot be an array: it changes the system. Make an ensemble for each value."
                )
        found = set()
        for run in range(self.count if self.parameters else 1):
            values.update((name, self.arrays[name].item(run)) for name in self.parameters)
            try:
                found.add(structure(values))
            except InputError as error:
                raise InputError(f"Run {run}: {error}", name=error.name) from None
        return max(found)

    def _common_design(self) -> Mapping[str, float] | None:
        """What the scene computes in Python, such as a gain, unless that may differ from run to run."""
        experiment, loop = self.experiment, self.experiment.loop
        if not (self.arrays and loop):
            return {}
        return (
            loop.computed(experiment.values)
            if loop.shares_design(experiment.values, self.arrays)
            else None
        )


def _designed(experiment: Experiment, design: Mapping[str, float]) -> Experiment:
    """One whose changed copies all have this design."""
    scene = experiment.scene

    def computed(values: Values) -> Mapping[str, float]:
        scene.computed({**values, "controller": "none"})  # this refuses values that clash
        return design

    return replace(experiment, scene=replace(scene, computed=computed))
