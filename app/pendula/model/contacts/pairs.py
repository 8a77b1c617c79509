"""The keys `between` and `among`: which pieces touch, and at which points."""

from collections.abc import Sequence
from itertools import combinations, product

from pendula.errors import InputError, quoted, unknown, within
from pendula.model.collisions.table import touch_points
from pendula.model.formulas import names_of
from pendula.model.names import SystemNames
from pendula.model.pieces import Piece, PieceReader
from pendula.model.shapes import PLANE
from pendula.model.system import Contact
from pendula.model.tables import TomlTable, names_at

Pair = tuple[Piece, Piece]

_FLOOR_NAMES = ("floor", "ground", "table")
_BETWEEN_FORM = (
    'it must be two names, as in ["ball", "floor"]. Either may be a list, as in '
    '["ball", ["floor", "wall"]]. For every pair of a list, use among.'
)


class PairReader:
    """Finds the points at which the shapes that a contact names can touch.

    Args:
        system: The system's names.
        pieces: Its bodies and its scenery.
    """

    def __init__(self, system: SystemNames, pieces: PieceReader) -> None:
        self._configuration = system.configuration
        self._pieces = {
            piece.name: piece for piece in (*pieces.bodies, *pieces.scenery) if piece.name
        }
        self._owners: dict[frozenset[Piece], str] = {}  # the contact that has each pair
        self._counts: dict[tuple[object, ...], int] = {}  # of the points, by the pair's kinds

    def read(self, name: str, table: TomlTable, room: int) -> tuple[list[Contact], int]:
        """Read the key `between` or `among` of a contact.

        Args:
            name: The contact's name.
            table: Its table.
            room: How many more points the system may have.

        Returns:
            Its points, and their number. Once there is no more room, further points are only
            counted, each pair as having as many as the last of its kind.
        """
        key = "between" if "between" in table else "among"
        pairs = self._between(table) if key == "between" else self._among(table)
        points: list[Contact] = []
        count = 0
        with within(key):
            for pair in filter(self._can_move_apart, pairs):
                self._claim(pair, name)
                kinds = _kinds_of(pair)
                if count <= room or kinds not in self._counts:
                    found = self._points_of(pair)
                    points += found
                    self._counts[kinds] = len(found)
                count += self._counts[kinds]
            if count == 0:
                raise _immobile(pairs)
        return points, count

    def _between(self, table: TomlTable) -> list[Pair]:
        """Pair each piece on one side of `between` with each on the other."""
        sides = table["between"]
        if not isinstance(sides, list | tuple) or len(sides) != 2:
            raise InputError(_BETWEEN_FORM, key="between")
        first, second = (self._pieces_at({"between": side}, "between") for side in sides)
        if not first or not second:
            raise InputError(_BETWEEN_FORM, key="between")
        for piece in first:
            if piece in second:
                message = f"{quoted(piece.name)} is on both sides."
                raise InputError(message, key="between", name=piece.name)
        return list(product(first, second))

    def _among(self, table: TomlTable) -> list[Pair]:
        """Pair each piece of `among` with each later one."""
        pieces = self._pieces_at(table, "among")
        if len(pieces) < 2:
            raise InputError('it needs two names or more, as in ["red", "blue"].', key="among")
        return list(combinations(pieces, 2))

    def _pieces_at(self, table: TomlTable, key: str) -> list[Piece]:
        """Find the pieces that are named under a `key`."""
        names = names_at(table, key)
        with within(key):
            for name in names:
                if name not in self._pieces:
                    raise self._unknown(name)
        return [self._pieces[name] for name in names]

    def _unknown(self, name: str) -> InputError:
        """Make the error for a `name` that no piece has. The view's own floor is no piece."""
        if name not in _FLOOR_NAMES or self._has_named_plane:
            return unknown("body or scenery", name, self._pieces)
        return InputError(
            f"nothing is called {quoted(name)}. For a floor, give a [[system.scenery]] "
            f'name = "{name}" and shape = "plane".',
            name=name,
        )

    @property
    def _has_named_plane(self) -> bool:
        return any(piece.shape and piece.shape.kind == PLANE for piece in self._pieces.values())

    def _claim(self, pair: Pair, name: str) -> None:
        """Refuse a pair that another contact has, since either's coefficients might be meant."""
        owner = self._owners.setdefault(frozenset(pair), name)
        if owner != name:
            first, second = (quoted(piece.name) for piece in pair)
            message = f"{first} and {second} are in the contact {quoted(owner)} already."
            raise InputError(message, name=pair[0].name)

    def _can_move_apart(self, pair: Pair) -> bool:
        """Say whether a coordinate moves one piece of a `pair` against the other."""
        first, second = map(self._carrier_of, pair)
        return first is not second

    def _carrier_of(self, piece: Piece) -> Piece | None:
        """Find the nearest of a `piece` and its parents that a coordinate moves, if any does."""
        if not set(piece.placed_by).isdisjoint(self._configuration):
            return piece
        if piece.parent:
            return self._carrier_of(self._pieces[piece.parent])
        return None

    def _points_of(self, pair: Pair) -> list[Contact]:
        """List the points of a `pair`, without those whose gap no coordinate changes."""
        first, second = (quoted(piece.name) for piece in pair)
        overlap = f"the start has {first} inside {second}, by {{depth:.6g}}."
        return [
            point._replace(overlap=overlap)
            for point in touch_points(*pair)
            if not names_of([point.gap]).isdisjoint(self._configuration)
        ]


def _kinds_of(pair: Pair) -> tuple[object, ...]:
    """Describe a `pair` by what decides how many points it has."""
    return tuple((piece.shape.kind, len(piece.shape.outline)) for piece in pair if piece.shape)


def _immobile(pairs: Sequence[Pair]) -> InputError:
    """Make the error for a contact none of whose `pairs` can ever press on each other."""
    if len(pairs) > 1:
        return InputError("no coordinate moves any of these towards another.")
    first, second = (quoted(piece.name) for piece in pairs[0])
    return InputError(
        f"no coordinate moves {first} towards {second}, so neither can press on the other. "
        'Let one move that way, as with moves = "xyz".',
        name=pairs[0][0].name,
    )
