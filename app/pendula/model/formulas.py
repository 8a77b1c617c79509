"""A typed system's formulas: from text to the graph, with all the names that they may use."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from pendula.algebra.calculus import differential
from pendula.algebra.formula import read_formula
from pendula.algebra.graph import ONE, Node, substituted, variable, walk
from pendula.algebra.magnitude import AHEAD, AT_START, magnitude, placed, typical
from pendula.algebra.translate import translate
from pendula.errors import InputError, quoted, within
from pendula.model.definitions import Parts
from pendula.model.system import Expression, rounded
from pendula.model.tables import Table, as_text, is_row

MOST_CHARACTERS = 30_000  # in all formulas together
TOO_LONG = "This system would take too long to derive"


class Formulas:
    """Bodies give names too, such as tip_x. Those are known from the first, and get their meanings body by body."""

    def __init__(
        self,
        names: Sequence[str],
        timed: Sequence[str],
        rates: Mapping[str, str],
        places: Sequence[str],
        spins: Sequence[str],
        parts: Table,
    ) -> None:
        """`timed` names may be written as x(t). `rates` names the rates of those and of the bodies' `places`."""
        placed = [*places, *rates.values(), *spins]
        self._characters, self._timed, self._meanings = 0, [*timed, *parts], dict[Node, Node]()
        self._given_later = set(placed) - {*names, *parts}  # a user's own name wins
        self.names = [*names, *(name for name in placed if name in self._given_later)]
        own = {
            variable(name): variable(rate)
            for name, rate in rates.items()
            if name in names and rate in names
        }
        self.motion = own | {
            variable("t"): ONE
        }  # each quaternion's rate joins these when its body is read
        moving = {
            name: rate for name, rate in rates.items() if name in timed or name in self._given_later
        }
        self.parts = Parts(
            parts,
            self.written,
            moving,
            self._given_later.union(timed).intersection(spins),
            self.names,
        )
        self.names += self.parts
        self.parts.read_all()

    def written(self, key: str, given: object, more_names: Sequence[str] = ()) -> Expression:
        text = as_text(key, given)
        self._characters += len(text)
        with within(key):
            formula = read_formula(
                text, [*self.names, *more_names], meanings=self.parts, coordinates=self._timed
            )
        if self._characters > MOST_CHARACTERS:
            raise InputError(
                f"{TOO_LONG}: the limit is {MOST_CHARACTERS:,} characters in all its formulas."
            )
        return formula

    def read(
        self, key: str, given: object, more_names: Sequence[str] = (), *, is_rounded: bool = False
    ) -> Node:
        formula = self.written(key, given, more_names)
        with within(key):
            return self.spelled(translate(rounded(formula) if is_rounded else formula))

    def row(
        self, key: str, given: object, count: int, form: str, is_rounded: bool = False
    ) -> list[Node]:
        """So many formulas. `form` says what they should look like."""
        if not is_row(given, count):
            raise InputError(f"it must be {form}.", key=key)
        assert isinstance(given, Sequence)
        return [self.read(key, each, is_rounded=is_rounded) for each in given]

    def spelled(self, formula: Node) -> Node:
        """With bodies' names replaced by what they stand for."""
        if not self._given_later:
            return formula
        for name in sorted(names_of([formula]) & self._given_later):
            if variable(name) not in self._meanings:
                reason = "it would be defined by itself, or by a later body. A body can use only those before it"
                raise InputError(f"{quoted(name)} cannot be used here: {reason}.", name=name)
        return substituted(formula, self._meanings | self._sizes(formula))

    def _sizes(self, formula: Node) -> dict[Node, Node]:
        """A crease's width follows typical values, which for a body's place are those of its formula."""
        used = set(walk([formula]))
        sizes = {}
        for name, meaning in self.meanings.items():
            if typical(name) in used:
                sizes[typical(name)] = magnitude(meaning)
            for state in (AT_START, AHEAD):
                if typical(state + name) in used:
                    sizes[typical(state + name)] = placed(meaning, state)
        return sizes

    def give(self, name: str, meaning: Node) -> None:
        if name in self._given_later:
            self._meanings[variable(name)] = meaning

    @property
    def meanings(self) -> dict[str, Node]:
        return {name.name: meaning for name, meaning in self._meanings.items()}

    def rates(self, formulas: Iterable[Node]) -> list[Node]:
        return differential(formulas, self.motion)


def names_of(formulas: Iterable[Node]) -> set[str]:
    return {each.name for each in walk(formulas) if each.name}


def refuse_names(
    formulas: Iterable[Node], names: Collection[str], reason: str, key: str = ""
) -> None:
    """`reason` has {} for the first of the names that is used."""
    for name in sorted(names_of(formulas).intersection(names)):
        raise InputError(reason.format(quoted(name)), key=key, name=name)
