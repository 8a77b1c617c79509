"""Matching drawables from one sample to the next, so that each is stored once, with a track.

A drawable is the same as an earlier one if it has the same *look*, which is all of it that does not
move, and as many of its like come before it in the picture.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.export.pages.packing import Item, Packer, check_number_count
from pendula.views.drawing.geometry import MAX_COORDINATE

Drawn = TypeVar("Drawn")


@dataclass
class Sighted(Generic[Drawn]):
    """One drawable, through all the samples.

    Attributes:
        first: As it was first drawn.
        samples: The numbers of the samples in which it is there.
        rows: What moves, in each of those.
    """

    first: Drawn
    samples: list[int] = field(default_factory=list)
    rows: list[NDArray[np.float32]] = field(default_factory=list)

    def track(self, packer: Packer, step: ArrayLike) -> Item:
        """Store its track with a `packer`, rounded to a `step`."""
        return packer.track(self.samples, self.rows, step)


class Sightings(Generic[Drawn]):
    """The drawables of one kind, in the order in which they first appeared."""

    def __init__(self) -> None:
        self._sighted: dict[Hashable, Sighted[Drawn]] = {}
        self._sample = -1
        self._looks_in_sample: Counter[Hashable] = Counter()
        self._number_count = 0

    def __iter__(self) -> Iterator[Sighted[Drawn]]:
        return iter(self._sighted.values())

    def add(self, sample: int, drawable: Drawn, look: Hashable, moving: ArrayLike) -> None:
        """Note a drawable.

        Args:
            sample: The sample's number. These must not decrease.
            drawable: What is drawn.
            look: All of it that does not move.
            moving: The rest, as numbers.
        """
        if sample != self._sample:
            self._sample = sample
            self._looks_in_sample.clear()
        self._looks_in_sample[look] += 1
        identity = (look, self._looks_in_sample[look])
        sighted = self._sighted.setdefault(identity, Sighted(drawable))
        row = np.clip(moving, -MAX_COORDINATE, MAX_COORDINATE).astype(np.float32).ravel()
        if sighted.rows and row.tobytes() == sighted.rows[-1].tobytes():
            row = sighted.rows[-1]  # so that what stays still takes no memory
        else:
            self._number_count += len(row)
            check_number_count(self._number_count)
        sighted.samples.append(sample)
        sighted.rows.append(row)
