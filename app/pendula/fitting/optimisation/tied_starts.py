"""Start values that follow a fit's free values, as x_dot = "v0*cos(alpha)" does if v0 is free.

A fit always varies the start, as its first shooting node. Such a value is tied to its formula by
one more gap, between the node and the formula's number. So it works in any chart and under
constraints, and the uncertainties follow as they do through the other gaps.
"""

from collections.abc import Sequence

import numpy as np

from pendula.analysis.multiple_shooting import Observer, Segment, SegmentGap, Shooting
from pendula.experiment.experiment import Experiment


def leading_starts(experiment: Experiment, free: Sequence[str]) -> list[str]:
    """Name the start values that must count as free values, since others follow them.

    Args:
        experiment: What is fitted.
        free: The parameters that the user has made free.
    """
    followers = experiment.followers
    in_order = [name for name in experiment.start if name not in followers]
    in_order += [name for name in followers if name in experiment.start]
    leaders = followers.without(free).leaders.difference(experiment.system.dependent)
    leading: list[str] = []
    for name in in_order:
        if name in leaders and name not in followers.moved_by([*free, *leading]):
            leading.append(name)
    return leading


class TiedStarts:
    """The start values that the chosen parameters of a `shooting` decide.

    Attributes:
        names: Their names. One that the constraints decide is not among them.
    """

    def __init__(self, shooting: Shooting) -> None:
        self._shooting = shooting
        dependent = shooting.experiment.system.dependent
        self.names = [name for name in shooting.carried.starts if name not in dependent]
        shown = shooting.flow.equations.shown
        self._observe = Observer(shooting, [shown[name] for name in self.names])

    def gap(self, first: Segment) -> SegmentGap | None:
        """Measure how far the `first` segment begins from them. It gives None if there are none."""
        if not self.names:
            return None
        shooting = self._shooting
        (begun,), (by_segment,) = self._observe(first.part(slice(1)))
        wanted = [shooting.carried.numbers[name] for name in self.names]
        by_wanted = np.zeros_like(by_segment)
        by_wanted[:, len(shooting.unknowns) :] = shooting.carried.jacobian_of(self.names)

        # A chart's own variables are others, and those that users see are then angles and rates.
        known = dict(zip((x.name for x in shooting.unknowns), shooting.sizes, strict=True))
        sizes = np.array([known.get(name, 1.0) for name in self.names])
        return SegmentGap(
            (begun - wanted) / sizes, by_segment / sizes[:, None], -by_wanted / sizes[:, None]
        )
