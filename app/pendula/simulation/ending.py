"""The condition `until`, at which a run ends."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from pendula.algebra.conditions import is_number, margin, nan_if_undecided
from pendula.algebra.graph import ONE, Node, where
from pendula.errors import within
from pendula.experiment.experiment import Experiment
from pendula.integrators.trajectory import CompiledProgram, TrajectoryKernel, watch_routine


class Ending(NamedTuple):
    """The condition, compiled for one system. Its formulas are in the state and the parameters.

    Attributes:
        is_decided: What is false where the condition has no answer, as outside a domain.
        guard: What is above zero where it is true, or has no answer.
        routine: Watches that guard.
    """

    is_decided: Node
    guard: Node
    routine: CompiledProgram

    @property
    def is_always_decided(self) -> bool:
        """Whether the condition has an answer in every state."""
        return self.is_decided is ONE


def is_own_until(experiment: Experiment) -> bool:
    """Say whether the user gave an `experiment` its condition, and so expects a run to meet it.

    One that comes with a gallery entry does not count, since a run of that may well be brief.
    """
    until = experiment.run.until
    return bool(until) and until != experiment.defaults["run"]["until"]


def ending_of(kernel: TrajectoryKernel, text: str, parameters: Collection[str]) -> Ending:
    """Read and compile a condition, or raise InputError.

    Args:
        kernel: The system's.
        text: The condition, as the user wrote it.
        parameters: The names of the system's parameters.
    """
    with within("until"):
        return _compiled(kernel, text, tuple(parameters))


@lru_cache(maxsize=32)  # a run is made anew at each jump of the timeline
def _compiled(kernel: TrajectoryKernel, text: str, parameters: tuple[str, ...]) -> Ending:
    condition = kernel.equations.read(text, parameters, is_condition=True)
    (condition,) = kernel.flow.with_true_multipliers({text: condition}).values()
    is_decided = is_number(nan_if_undecided(condition))
    guard = where(is_decided, margin(condition), 1)
    return Ending(is_decided, guard, watch_routine(kernel, guard))
