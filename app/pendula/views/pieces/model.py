"""All of a typed system's pieces, as solids in the world."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pendula.algebra.graph import evaluate
from pendula.dynamics.derivation import derive
from pendula.experiment.experiment import Experiment
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.views.drawables import Solid, merged
from pendula.views.meshes import Array
from pendula.views.pieces.assemblies import assembled
from pendula.views.pieces.moment import Moment, carried, numbered, pose_formulas
from pendula.views.pieces.parts import Part
from pendula.views.view import Row, Rows

Inputs = Callable[[Row | Rows], Mapping[str, Any]]


def inputs_of(experiment: Experiment, spec: SystemSpec) -> Inputs:
    """All that a piece's formulas may name, from rows. A Hamiltonian system's rows lack the rates."""
    slopes = list(derive(experiment.system).slopes.values())
    rates = dict(zip(spec.rates, slopes, strict=False)) if spec.momenta else {}

    def inputs(rows: Row | Rows) -> Mapping[str, Any]:
        known = {**experiment.parameters, **{name: rows[name] for name in ("t", *spec.variables)}}
        known |= {
            name: rows[name] for name in spec.inputs if name in rows
        }  # with what a controller adds
        return known | dict(zip(rates, evaluate(rates.values(), known), strict=True))

    return inputs


def changing_names(spec: SystemSpec) -> set[str]:
    return {"t", *spec.variables, *spec.rates, *spec.inputs}


class Model:
    """`bodies` are the pieces that can be taken hold of."""

    def __init__(
        self,
        spec: SystemSpec,
        parts: Sequence[Part],
        bodies: Sequence[Piece],
        inputs: Inputs,
        start: Row,
    ) -> None:
        self.parts, self.inputs = parts, inputs
        poses = [each for piece in (*spec.pieces, *spec.scenery) for each in pose_formulas(piece)]
        self._formulas = numbered([*poses, *(each for part in parts for each in part.formulas)])
        self._last: tuple[object, Moment] | None = None
        self.start, nearby = self.over(start), self.over(_near(spec, start))
        self.assemblies, self.loose = assembled(
            parts, bodies, changing_names(spec), self.start, nearby
        )

    def over(self, rows: Row | Rows) -> Moment:
        return Moment(self._formulas, self.inputs(rows))

    def at(self, now: Row) -> Moment:
        """Drawing, framing and hovering all ask for the same one."""
        if not self._last or self._last[0] != now:
            self._last = dict(now), self.over(now)
        return self._last[1]

    def solids(self, moment: Moment) -> list[Solid]:
        loose = merged([solid for part in self.loose for solid in part.solids(moment)])
        rigid = [solid for assembly in self.assemblies for solid in assembly.placed(moment)]
        return [*rigid, *loose]

    def solids_of(self, piece: Piece, moment: Moment) -> list[Solid]:
        """Its own, and those that it carries."""
        rigid = [
            solid
            for each in self.assemblies
            if each.carrier is piece
            for solid in each.placed(moment)
        ]
        return [
            *rigid,
            *(solid for part in self.loose if part.piece is piece for solid in part.solids(moment)),
        ]

    def outlines(self, moment: Moment) -> list[Array]:
        """Of all that moves: arrays of (..., points, 3)."""
        moving = [
            carried(each.pose(moment), each.outline) for each in self.assemblies if each.carrier
        ]
        return [*moving, *(part.points(moment) for part in self.loose)]

    @cached_property
    def still(self) -> list[tuple[Part, Array]]:
        """The other parts, with their outlines."""
        fixed = [
            part for assembly in self.assemblies if not assembly.carrier for part in assembly.parts
        ]
        return [(part, part.points(self.start)) for part in fixed]


def _near(spec: SystemSpec, start: Row) -> Rows:
    random = np.random.default_rng(0)
    rows = {
        name: start[name] + 0.01 * (abs(start[name]) or 1) * random.uniform(0.2, 1, 4)
        for name in ("t", *spec.variables, *spec.inputs)
    }
    for first in range(0, len(spec.quaternions), 4):
        names = spec.quaternions[first : first + 4]
        parts = np.array([rows[name] for name in names])
        rows |= dict(zip(names, parts / np.linalg.norm(parts, axis=0), strict=True))
    return rows
