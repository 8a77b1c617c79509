"""The many moving parts of a large system, drawn in one call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pendula.views.drawing.batches import ElasticMesh, LazySolids, MeshBatch
from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import aiming_matrices
from pendula.views.typed.parts import SpringPart
from pendula.views.typed.poses import FormulaValues

if TYPE_CHECKING:
    from pendula.views.typed.rig import RigidGroup


class Crowd:
    """Rigid groups and springs, all opaque, as one solid.

    Args:
        groups: The groups. Each has a carrier.
        parts: The springs. Nothing changes in them but where their ends are.
        start: The values of their formulas in the first row.
    """

    def __init__(
        self, groups: Sequence["RigidGroup"], parts: Sequence[SpringPart], start: FormulaValues
    ) -> None:
        self.groups = groups
        self.parts = parts
        self._carriers = [group.carrier for group in groups if group.carrier]
        self._end_formulas = [formula for part in parts for formula in part.end_formulas]
        meshes = [ElasticMesh.held_at(group.own_solids[0].mesh) for group in groups]
        meshes += [part.elastic_mesh(start) for part in parts]
        self._batch = MeshBatch(meshes)

    @np.errstate(all="ignore")  # a run may have diverged
    def solid(self, values: FormulaValues) -> Solid:
        """Give the whole crowd, for the `values` of one row."""
        starts, ends = values.of(self._end_formulas).reshape(-1, 2, 3).swapaxes(0, 1)
        poses = np.concatenate(
            [values.poses(self._carriers), aiming_matrices(starts, ends - starts)]
        )
        lengths = np.append(np.zeros(len(self.groups)), np.linalg.norm(ends - starts, axis=1))

        def members() -> list[Solid]:
            rigid = [solid for group in self.groups for solid in group.solids(values)]
            return rigid + [solid for part in self.parts for solid in part.solids(values)]

        return Solid(self._batch.placed(poses, lengths), members=LazySolids(members))
