"""The calls of the compiled loops from the graph, and the derivative of the forces.

With J the contacts' rows and H the mobility, forces P turn a motion m into m + H Jᵀ P, and give the
contacts the rates u = J (m + H Jᵀ P) + bias. In given modes, P is linear in m, the biases and the
offsets. So its differential is the same solve, with

    m → dm + dH Jᵀ P + H dJᵀ P,    bias → d bias + dJ (m + H Jᵀ P),    offset → d offset + d tilt Pₙ

That leaves out only how the sharing among redundant contacts shifts as they move.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.arrays import CompiledRoutine, add_routine, array, call, entry
from pendula.algebra.calculus import jacobian
from pendula.algebra.formula_lists import added, flattened
from pendula.algebra.graph import CONDITIONS, ONE, ZERO, Node, Operand, dot, node, walk, where
from pendula.cache.kept import kept
from pendula.cache.meanwhile import awaited
from pendula.dynamics.friction.records import (
    EVENT,
    FORCES,
    OUTCOME,
    POINT,
    ROWS,
    STATE,
    SUMMARY,
    WORD,
)

Vector = Sequence[Node]
Fields = Mapping[str, Operand | Vector]  # of a record, by name. Those that are left out are zero.

_FORCES_ROUTINE = "contact_forces"
_EVENT_ROUTINE = "contact_event"


class Record(NamedTuple):
    """One record of the type `kind`, which begins at the index `start` in an array of `values`."""

    values: Node
    start: int
    kind: np.dtype[Any]

    def number(self, field: str) -> Node:
        """Read a `field` that is one number."""
        return entry(self.values, self.start + _index_of(field, self.kind))

    def vector(self, field: str, count: int = ROWS) -> list[Node]:
        """Read the first `count` rows of a `field` that is a vector."""
        first = self.start + _index_of(field, self.kind)
        return [entry(self.values, first + row) for row in range(count)]


class Results(NamedTuple):
    """The output of a call, as `Results` in loops/tasks.py describes it."""

    motion: list[Node]
    summary: Record
    points: list[Record]
    later_points: list[Record]
    outcomes: list[Record]


class _Sparse(NamedTuple):
    """Some rows that have entries in the same few columns."""

    columns: list[int]
    rows: list[list[Node]]


class ContactSolver:
    """Makes the calls for one system.

    Args:
        rates: For each contact, its gap's rate and then its slip.
        speeds: The system's.
        respond: Gives the motion under a force on each speed, with no contacts.
    """

    def __init__(
        self, rates: Sequence[Vector], speeds: Vector, respond: Callable[[Vector], Vector]
    ) -> None:
        self._blocks = [_rows_of(own, speeds) for own in rates]
        pushed = {column for block in self._blocks for column in block.columns}
        mobility = [_Sparse([speed], [[ZERO]]) for speed in range(len(speeds))]
        for speed in pushed:
            mobility[speed] = _sparse([respond([node(i == speed) for i in range(len(speeds))])])

        width = max(map(len, rates))
        rows, columns = _padded(self._blocks, width)
        entries, entry_columns = _padded(mobility, 1)
        self._speed_count = len(speeds)
        self._sizes = [len(rates), width, len(columns) // len(rates), len(speeds)]
        self._sizes.append(len(entries) // len(speeds))
        geometry: list[Sequence[Operand]] = [
            rows,
            columns,
            entries,
            entry_columns,
            _groups(mobility),
        ]
        self._geometry = [array(map(node, part)) for part in geometry]

    def forces(self, motion: Vector, points: Sequence[Fields]) -> Results:
        """Solve in given modes, from a `motion` with no contacts and the `points`' fields."""
        size = self._speed_count + _size(SUMMARY) + len(points) * _size(POINT)
        operands = [array(motion), _table(points, POINT)]
        return self._call(_FORCES_ROUTINE, FORCES, size, operands)

    def event(self, task: int, motion: Vector, states: Sequence[Fields], event: Fields) -> Results:
        """Find an impact, or choose the modes. The results have no derivatives.

        Args:
            task: IMPACT or CHOICE.
            motion: The accelerations with no contacts.
            states: The fields of STATE for each contact.
            event: Those of EVENT.
        """
        size = self._speed_count + _size(SUMMARY)
        size += len(states) * (2 * _size(POINT) + _size(OUTCOME))
        operands = [array(motion), _table(states, STATE), _table([event], EVENT)]
        return self._call(_EVENT_ROUTINE, task, size, operands)

    def _call(self, routine: str, task: int, size: int, operands: Vector) -> Results:
        """Call a `routine` for a `task`, whose output has this `size`, with its own `operands`."""
        sizes = array(map(node, [task, *self._sizes]))
        output = call(routine, size, sizes, *self._geometry, *operands)
        return _results_in(output, self._speed_count, len(self._blocks))

    def generalised(self, forces: Sequence[Vector]) -> list[Node]:
        """Give Jᵀ P, the force on each speed, from the `forces` along each contact's rows."""
        return _transposed_times(self._blocks, forces, self._speed_count)


# Laying out the operands


def _rows_of(rates: Vector, speeds: Vector) -> _Sparse:
    """Differentiate one contact's `rates` by those of the `speeds` that they have."""
    used = set(walk(rates))
    columns = [index for index, speed in enumerate(speeds) if speed in used] or [0]
    return _Sparse(columns, jacobian(rates, [speeds[column] for column in columns]))


def _sparse(rows: Sequence[Vector]) -> _Sparse:
    """Keep the columns of some `rows` that are not all zeros, or else just the first."""
    indices = range(len(rows[0]))
    columns = [i for i in indices if any(row[i] is not ZERO for row in rows)] or [0]
    return _Sparse(columns, [[row[i] for i in columns] for row in rows])


def _padded(blocks: Sequence[_Sparse], height: int) -> tuple[list[Node], list[int]]:
    """Lay some `blocks` end to end, each as wide as the widest and of this `height`.

    Returns:
        Their entries, padded with zeros, and their columns, padded with each one's first.
    """
    width = max(len(block.columns) for block in blocks)
    entries = []
    columns = []
    for block in blocks:
        spare = width - len(block.columns)
        entries += flattened([*row, *[ZERO] * spare] for row in block.rows)
        entries += [ZERO] * (width * (height - len(block.rows)))
        columns += block.columns + block.columns[:1] * spare
    return entries, columns


def _groups(mobility: Sequence[_Sparse]) -> list[int]:
    """Give, for each speed, the first of those that the rows of the `mobility` link it to."""
    groups = list(range(len(mobility)))
    for speed, row in enumerate(mobility):
        joined = {groups[column] for column in (speed, *row.columns)}
        groups = [min(joined) if group in joined else group for group in groups]
    return groups


def _size(kind: np.dtype[Any]) -> int:
    """Count the numbers in a record of this `kind`."""
    return kind.itemsize // WORD


def _index_of(field: str, kind: Any) -> int:
    """Count the numbers before a `field`, in a record of this `kind`."""
    return int(kind.fields[field][1]) // WORD


def _table(records: Iterable[Fields], kind: np.dtype[Any]) -> Node:
    """Make the array of some `records` of this `kind`."""
    entries = []
    for fields in records:
        record = [ZERO] * _size(kind)
        for field, given in fields.items():
            values = given if isinstance(given, Sequence) else [node(given)]
            for index, value in enumerate(values, _index_of(field, kind)):
                record[index] = where(value, ONE, ZERO) if value.op in CONDITIONS else value
        entries += record
    return array(entries)


def _records_in(values: Node, start: int, kind: np.dtype[Any], count: int) -> list[Record]:
    """Give `count` records of this `kind`, from the index `start` in an array of `values`."""
    return [Record(values, start + index * _size(kind), kind) for index in range(count)]


def _results_in(output: Node, speeds: int, contacts: int) -> Results:
    """Divide a call's `output` into its parts, for so many `speeds` and `contacts`."""
    points = _records_in(output, speeds + _size(SUMMARY), POINT, 2 * contacts)
    return Results(
        motion=[entry(output, speed) for speed in range(speeds)],
        summary=Record(output, speeds, SUMMARY),
        points=points[:contacts],
        later_points=points[contacts:],
        outcomes=_records_in(output, points[-1].start + _size(POINT), OUTCOME, contacts),
    )


# The derivative


def _blocks_in(entries: Node, columns: Node, count: int, height: int) -> list[_Sparse]:
    """Undo `_padded`, for `count` blocks of this `height`, from their `entries` and `columns`."""
    width = len(columns.args) // count
    numbers = [int(column.value) for column in columns.args]
    values = [entry(entries, index) for index in range(count * height * width)]
    rows = [values[first : first + width] for first in range(0, len(values), width)]
    return [
        _Sparse(numbers[i * width : (i + 1) * width], rows[i * height : (i + 1) * height])
        for i in range(count)
    ]


def _transposed_times(
    blocks: Sequence[_Sparse], vectors: Iterable[Vector], size: int
) -> list[Node]:
    """Sum the transpose of each of some `blocks` times its one of the `vectors`, to this `size`."""
    result = [ZERO] * size
    for block, vector in zip(blocks, vectors, strict=True):
        for row, factor in zip(block.rows, vector, strict=False):
            for column, value in zip(block.columns, row, strict=True):
                result[column] += value * factor
    return result


def _forces_differential(solved: Node, changes: Sequence[Node]) -> Node:
    """Give the differential of a `solved` call, from the `changes` of its operands."""
    size, sizes, rows, columns, mobility, mobility_columns, groups, _, points = solved.args
    _, _, rows_change, _, mobility_change, _, _, motion_change, points_change = changes
    _, contacts, width, _, speeds, _ = (int(number.value) for number in sizes.args)
    results = _results_in(solved, speeds, contacts)
    forces = [point.vector("force", width) for point in results.points]
    row_changes = _blocks_in(rows_change, columns, contacts, width)

    def response(entries: Node, blocks: Sequence[_Sparse]) -> list[Node]:
        """Give a mobility with these `entries` times the force along these `blocks` of rows."""
        pushes = [[push] for push in _transposed_times(blocks, forces, speeds)]
        return _transposed_times(_blocks_in(entries, mobility_columns, speeds, 1), pushes, speeds)

    motion = [entry(motion_change, speed) for speed in range(speeds)]
    motion = added(motion, response(mobility, row_changes))
    if mobility_change is not ZERO:
        motion = added(
            motion, response(mobility_change, _blocks_in(rows, columns, contacts, width))
        )

    new_points: list[Fields] = []
    for i, block in enumerate(row_changes):
        point = Record(points, i * _size(POINT), POINT)
        change = point._replace(values=points_change)
        moved = [results.motion[column] for column in block.columns]
        turning = [tilt * forces[i][0] for tilt in change.vector("tilt")]
        new_points.append(
            {field: point.number(field) for field in ("presses", "grip", "give")}
            | {"tilt": point.vector("tilt"), "offset": added(change.vector("offset"), turning)}
            | {"bias": added(change.vector("bias", width), (dot(row, moved) for row in block.rows))}
        )
    geometry = [rows, columns, mobility, mobility_columns, groups]
    operands = [array(motion), _table(new_points, POINT)]
    return call(_FORCES_ROUTINE, int(size.value), sizes, *geometry, *operands)


@kept
def loops_address() -> int:
    """Compile the loops, which imports numba."""
    from pendula.dynamics.friction.loops.tasks import compile_tasks

    return compile_tasks()


_awaited_loops = partial(awaited, loops_address)
add_routine(_FORCES_ROUTINE, CompiledRoutine(_awaited_loops, _forces_differential))
add_routine(_EVENT_ROUTINE, CompiledRoutine(_awaited_loops, None))
