"""A typed system's formulas: from text to the graph, with all the names that they may use.

Besides the variables and the values, there are two kinds of name that stand for formulas:

- Those of the table `define`, which may use each other in any order. See `Definitions`.
- Those that bodies give, such as tip_x, tip_x_dot and wheel_wz. They can be parsed from the start,
  but get their meanings one body at a time, so a body can use only those before it.

SymPy is imported only when a formula is read, since a system that comes from the cache needs none.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, Node, substituted, variable, walk
from pendula.algebra.magnitude import AHEAD, AT_START, TYPICAL, at_reference_state, magnitude
from pendula.algebra.translate import translate
from pendula.cache.kept import kept
from pendula.errors import InputError, quoted, within
from pendula.model.names import SystemNames
from pendula.model.system import Expression
from pendula.model.tables import TomlTable, as_text, is_row

MAX_CHARACTERS = 30_000  # in all of a system's formulas together
MAX_WRITTEN_OUT = 200_000  # the same, in a system whose repetition has been written out
MAX_WAITING_DEFINITIONS = 10  # in a chain of definitions that each use a later one
TOO_LONG = "This system would take too long to derive"
_DISCONTINUOUS = {"If", "Heaviside", "sign", "floor", "Mod", "acot"}  # by their SymPy classes

_Form = Literal["number", "condition", "equation"]


class FormulaScope:
    """The names that one system's formulas may use, and the means to read those formulas.

    Args:
        system: The system's variables, values and pieces.
        definitions: Its table `define`. All of that is read at once.
        is_written_out: Whether its formulas have had their sums and indices written out. They may
            then be longer than anyone would type.

    Attributes:
        names: Every name that a formula may use.
        definitions: What each name of `define` stands for, in SymPy.
    """

    def __init__(
        self, system: SystemNames, definitions: TomlTable, is_written_out: bool = False
    ) -> None:
        self._is_written_out = is_written_out
        own_names = ["t", *system.variables, *system.parameters]
        # With a Hamiltonian the rates are not among the variables, but formulas may use them.
        if system.momenta:
            own_names += system.rates
        positions = [name for entry in system.entries for name in entry.position_names]
        springs = [entry.name for entry in system.spring_entries if entry.name]
        positions += [f"{name}_{word}" for name in springs for word in ("length", "stretch")]
        rate_names: dict[str, str] = {}
        spins: list[str] = []
        if system.form != "derivatives":  # which has no rates, even of its bodies
            rate_names = {name: f"{name}_dot" for name in (*system.configuration, *positions)}
            spins = [name for entry in system.entries for name in entry.spin_names]
            spins += [name for entry in system.entries for name in entry.omega_names]
            spins += [f"{name}_force" for name in springs]  # a damper's holds rates, as a spin does

        # A user's own name wins over one that a body would give.
        from_bodies = [*positions, *rate_names.values(), *spins]
        self._body_names = set(from_bodies) - {*own_names, *definitions}
        self._body_meanings: dict[Node, Node] = {}
        self.names = own_names + [name for name in from_bodies if name in self._body_names]
        self._functions_of_time = [*system.variables, *definitions]  # may be written as x(t)
        self._characters_read = 0

        # The rate of each input that changes. A quaternion's is added when its body is read.
        self._rates = {variable("t"): ONE}
        for name, rate in rate_names.items():
            if name in own_names and rate in own_names:
                self._rates[variable(name)] = variable(rate)

        moving = self._body_names.union(system.variables)
        self.definitions = Definitions(
            definitions,
            self.parse,
            rate_names={name: rate for name, rate in rate_names.items() if name in moving},
            spins=moving.intersection(spins),
            taken=self.names,
        )
        self.names += self.definitions
        self.definitions.read_all()

    def parse(
        self, key: str, given: object, more_names: Sequence[str] = (), *, form: _Form = "number"
    ) -> Expression:
        """Read a formula into SymPy. The names that bodies give are still symbols in it.

        Args:
            key: The key that holds it, for messages.
            given: Its text, or a number.
            more_names: Names that only this formula may use.
            form: What it must be. An equation is read as its left side less its right.
        """
        from pendula.algebra.formula import read_condition, read_equation, read_formula

        readers: dict[_Form, Callable[..., Expression]] = {
            "number": read_formula,
            "condition": read_condition,
            "equation": read_equation,
        }
        text = as_text(key, given)
        self._characters_read += len(text)
        with within(key):
            formula = readers[form](
                text,
                [*self.names, *more_names],
                meanings=self.definitions,
                coordinates=self._functions_of_time,
                limit=_length_limit(self._is_written_out),
            )
        if self._characters_read > MAX_CHARACTERS and not self._is_written_out:
            raise InputError(
                f"{TOO_LONG}: the limit is {MAX_CHARACTERS:,} characters in all its formulas."
            )
        return formula

    def read(
        self, key: str, given: object, more_names: Sequence[str] = (), *, is_rounded: bool = False
    ) -> Node:
        """Read a formula onto the graph, with the names that bodies give resolved.

        Args:
            key: The key that holds it, for messages.
            given: Its text, or a number.
            more_names: Names that only this formula may use.
            is_rounded: Whether its creases are rounded off, as algebra/creases.py describes.
        """
        from pendula.model.notation import rounded

        formula = self.parse(key, given, more_names)
        if is_rounded:
            formula = rounded(formula)
        with within(key):
            return self.resolved(translate(formula))

    def read_condition(self, key: str, given: object, more_names: Sequence[str] = ()) -> Node:
        """Read a condition that a run waits for, such as an event's, onto the graph.

        Args:
            key: The key that holds it, for messages.
            given: Its text, which may be the name of a condition in `define`.
            more_names: Names that only this condition may use.
        """
        formula = self.parse(key, given, more_names, form="condition")
        with within(key):
            return self.resolved(translate(formula))

    def read_row(
        self, key: str, given: object, count: int, form: str, is_rounded: bool = False
    ) -> list[Node]:
        """Read a list of formulas onto the graph.

        Args:
            key: The key that holds it, for messages.
            given: The list.
            count: How long it must be.
            form: What it should look like, to complete the message "it must be ...".
            is_rounded: Whether their creases are rounded off.
        """
        if not is_row(given, count):
            raise InputError(f"it must be {form}.", key=key)
        assert isinstance(given, Sequence)
        return [self.read(key, entry, is_rounded=is_rounded) for entry in given]

    def resolved(self, formula: Node) -> Node:
        """Return `formula` with each name that a body gives replaced by what it stands for."""
        if not self._body_names:
            return formula
        names = names_of([formula])
        replacements = self._typical_values(names)
        for name in sorted(names & self._body_names):
            if variable(name) not in self._body_meanings:
                raise InputError(
                    f"{quoted(name)} cannot be used here: it would be defined by itself, or by a "
                    "later body. A body can use only those before it.",
                    name=name,
                )
            replacements[variable(name)] = self._body_meanings[variable(name)]
        return substituted(formula, replacements)

    def _typical_values(self, names: Collection[str]) -> dict[Node, Node]:
        """Find the typical values of the bodies' names, such as tip_x, that are among `names`.

        A rounded abs, min or max takes its width from parameters that hold each input's typical
        size, and its value at the start and a little later. A run supplies those only for its
        variables and values, so for a body's name they are worked out from what it stands for.

        Returns:
            The formula that replaces each such parameter.
        """
        found = {}
        for name in names:
            for state in ("", AT_START, AHEAD):
                if not name.startswith(TYPICAL + state):
                    continue
                meaning = self._body_meanings.get(variable(name.removeprefix(TYPICAL + state)))
                if meaning is not None:
                    value = at_reference_state(meaning, state) if state else magnitude(meaning)
                    found[variable(name)] = value
        return found

    def set_body_meaning(self, name: str, meaning: Node) -> None:
        """Give `meaning` to a body's `name`, such as tip_x, unless the user has taken that name."""
        if name in self._body_names:
            self._body_meanings[variable(name)] = meaning

    @property
    def body_meanings(self) -> dict[str, Node]:
        """What each name stands for that the bodies have given so far."""
        return {name.name: meaning for name, meaning in self._body_meanings.items()}

    def set_rate(self, part: Node, rate: Node) -> None:
        """Record the time derivative, `rate`, of a quaternion's `part` or a first-order one."""
        self._rates[part] = rate
        self.set_body_meaning(f"{part.name}_dot", rate)

    def time_derivatives(self, formulas: Iterable[Node]) -> list[Node]:
        """Return the rates of `formulas` in the coordinates, the quaternions and time."""
        return differential(formulas, self._rates)


class Definitions(Mapping[str, Expression]):
    """The SymPy expression for each name in `define`, which is read when it is first used.

    For each NAME there is a NAME_dot too. It can be used if NAME is continuous and holds no rate.

    Args:
        texts: The table `define`.
        parse: Reads one formula, given its name and its text.
        rate_names: For each name that moves, the name of its rate.
        spins: The names of angular velocities, which are rates too.
        taken: Names that have another meaning, and so cannot be a NAME_dot.

    Attributes:
        written: The expressions for the table's own names, once `read_all` has run.
    """

    def __init__(
        self,
        texts: TomlTable,
        parse: Callable[[str, object], Expression],
        rate_names: Mapping[str, str],
        spins: Collection[str],
        taken: Collection[str],
    ) -> None:
        self._texts = texts
        self._parse = parse
        self._rate_names = rate_names
        self._velocities = {*spins, *rate_names.values()}
        self._dotted_names: list[str] = []
        if rate_names:
            dotted = [f"{name}_dot" for name in texts]
            self._dotted_names = [name for name in dotted if name not in (*texts, *taken)]
        self._expressions: dict[str, Expression] = {}
        self._being_read: list[str] = []  # each of these waits for the next
        self.written: dict[str, Expression] = {}

    def __iter__(self) -> Iterator[str]:
        return iter([*self._texts, *self._dotted_names])

    def __len__(self) -> int:
        return len(self._texts) + len(self._dotted_names)

    def __getitem__(self, name: str) -> Expression:
        if name not in self._expressions:
            if name in self._dotted_names:
                self._expressions[name] = self._time_derivative(name)
            else:
                self._expressions[name] = self._read(name, self._texts[name])
        return self._expressions[name]

    def read_all(self) -> None:
        """Read every definition, so that a fault is found even in one that nothing uses."""
        with within("define"):
            self.written = {name: self[name] for name in self._texts}

    def _read(self, name: str, text: object) -> Expression:
        """Parse one definition. That reads any others which it uses, so circles are caught here."""
        if name in self._being_read:
            raise InputError(f"{quoted(name)} is defined by itself.", name=name)
        if len(self._being_read) == MAX_WAITING_DEFINITIONS:
            raise InputError(
                f"more than {MAX_WAITING_DEFINITIONS} parts wait on each other. "
                "Define each before it is used."
            )
        self._being_read.append(name)
        formula = self._parse(name, text)
        self._being_read.pop()
        return formula

    def _time_derivative(self, dotted_name: str) -> Expression:
        """Write NAME_dot by the chain rule, as ∂f/∂t + Σ ∂f/∂q · q_dot.

        f is the definition called NAME. It is refused if f holds a rate, or may jump.
        """
        import sympy as sp

        from pendula.model.notation import TIME, partial

        formula = self[dotted_name.removesuffix("_dot")]
        parts = subexpressions(formula)
        used = {part.name for part in parts if part.is_Symbol}
        if not used.isdisjoint(self._velocities):
            raise InputError(
                f"{quoted(dotted_name)} would need accelerations, since its part holds a rate.",
                name=dotted_name,
            )
        if any(type(part).__name__ in _DISCONTINUOUS for part in parts):
            raise InputError(
                f"{quoted(dotted_name)} could be infinite, since its part may jump. "
                "Write the rate out.",
                name=dotted_name,
            )
        terms = [partial(formula, TIME)]
        for name, rate in self._rate_names.items():
            if name in used:
                derivative = partial(formula, sp.Symbol(name))
                terms.append(sp.Mul(derivative, sp.Symbol(rate), evaluate=False))
        return sp.Add(*terms, evaluate=False)


@kept
def read_node(
    text: str,
    names: tuple[str, ...],
    coordinates: tuple[str, ...] = (),
    is_condition: bool = False,
    conditions: tuple[str, ...] = (),
    is_written_out: bool = False,
) -> Node:
    """Read a formula onto the graph. One that was read before takes no SymPy.

    Args:
        text: The formula.
        names: The names that it may use.
        coordinates: Names for which x(t) means x, and not a product.
        is_condition: Whether it must be a condition, such as "x > 1", and not a number.
        conditions: The names that stand for conditions. Each becomes its `named_condition`.
        is_written_out: Whether its sums have been written out, so that it may be very long.
    """
    import sympy as sp

    from pendula.algebra.formula import read_condition, read_formula
    from pendula.algebra.functions import IF

    meanings = {name: IF(sp.Symbol(named_condition(name).name), 1, 0) for name in conditions}
    read = read_condition if is_condition else read_formula
    limit = _length_limit(is_written_out)
    return translate(read(text, names, meanings=meanings, coordinates=coordinates, limit=limit))


def _length_limit(is_written_out: bool) -> int:
    """Give the most characters that one formula may have."""
    from pendula.algebra import formula

    return MAX_WRITTEN_OUT if is_written_out else formula.MAX_CHARACTERS


def named_condition(name: str) -> Node:
    """Give what stands for the condition called `name` in the result of `read_node`."""
    return variable(f"#holds {name}")


def subexpressions(formula: Expression) -> list[Expression]:
    """List the SymPy `formula` and all its parts. Unlike SymPy, visit a shared part only once."""
    seen: dict[int, Expression] = {}
    pending = [formula]
    while pending:
        part = pending.pop()
        if id(part) not in seen:
            seen[id(part)] = part
            pending += part.args
    return list(seen.values())


def names_of(formulas: Iterable[Node]) -> set[str]:
    """Return the names of the inputs that `formulas` use."""
    return {part.name for part in walk(formulas) if part.name}


def refuse_names(
    formulas: Iterable[Node], names: Collection[str], reason: str, key: str = ""
) -> None:
    """Raise InputError if the formulas use a name that they must not.

    Args:
        formulas: The formulas to search.
        names: The forbidden names.
        reason: The message, with {} where the name goes.
        key: The key that holds the formulas.
    """
    forbidden = names_of(formulas).intersection(names)
    if forbidden:
        name = min(forbidden)
        raise InputError(reason.format(quoted(name)), key=key, name=name)
