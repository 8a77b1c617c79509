"""The events of a [system] table, each read into a `Trigger`.

A parameter that an event sets becomes memory of the same name, which starts at its value, just as a
coordinate does. An event that fires only once has a flag in the memory too.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from pendula.algebra.comparisons import comparisons_in
from pendula.algebra.conditions import without_negation
from pendula.algebra.graph import ZERO, Node, substitute, substituted, variable, walk
from pendula.errors import InputError, quoted, within
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.names import SystemNames
from pendula.model.system import EVENT_TIME, Trigger
from pendula.model.tables import (
    TomlTable,
    as_name,
    check_keys,
    table_at,
    tables_at,
    title_of,
)
from pendula.model.values import Flag

MAX_EVENTS = 64
MAX_COMPARISONS = 16  # in one condition
EVENT_KEYS = ("name", "when", "set", "once")
_SPENT = "#spent "  # before an event's number, for its flag. Snapshots store it.


class EventReader:
    """Reads a system's events, and the conditions of other parts that wait for something.

    Args:
        system: The system's names, with its table.
        scope: Reads the formulas. All the bodies must have been read.
        constraints: The system's constraints, by name.
        force_columns: What each lambda_NAME stands for.
    """

    def __init__(
        self,
        system: SystemNames,
        scope: FormulaScope,
        constraints: Mapping[str, Node],
        force_columns: Mapping[str, Node],
    ) -> None:
        self._system = system
        self._scope = scope
        self._constraints = constraints
        forces = {name: force for name, force in force_columns.items() if name not in scope.names}
        self._forces = {variable(name): force for name, force in forces.items()}
        self._column_names = list(forces)
        if system.is_mechanical:
            self._column_names.append("energy")

    def read_all(self) -> list[Trigger]:
        """Read the list `events`, in the order in which they act."""
        events = []
        for number, table in enumerate(tables_at(self._system.table, "events", MAX_EVENTS), 1):
            title = title_of("event", number, table)
            with within(title):
                events.append(self._read_event(number, title, table))
        return events

    def read_condition(self, key: str, given: object) -> Node:
        """Read the condition `given` under this `key`. It may use `energy` and lambda_NAME."""
        condition = self._scope.read_condition(key, given, self._column_names)
        self._refuse_inputs([condition], key)
        count = len(comparisons_in(without_negation(condition)))
        if count > MAX_COMPARISONS:
            message = f"it has {count} comparisons, and the limit is {MAX_COMPARISONS}."
            raise InputError(message, key=key)
        return substituted(condition, self._forces)

    def _read_event(self, number: int, title: str, table: TomlTable) -> Trigger:
        check_keys(table, EVENT_KEYS)
        if "name" in table:
            with within("name"):
                as_name(table["name"])
        if "when" not in table:
            raise InputError('it needs a condition, as in when = "z < 0".')
        condition = self.read_condition("when", table["when"])
        texts = table_at(table, "set")
        if not texts:
            raise InputError('it needs something to set, as in set = { z_dot = "-e*z_dot" }.')
        with within("set"):
            values = self._read_values(texts)
        spent = ZERO
        if Flag("once", False, "").read(table.get("once", False)):
            spent = variable(f"{_SPENT}{number}")
        return Trigger(title, condition, values, spent)

    def _read_values(self, texts: TomlTable) -> dict[Node, Node]:
        values = {}
        for name, text in texts.items():
            self._check_can_be_set(name)
            formula = self._scope.read(name, text, self._column_names)
            self._refuse_inputs([formula], name)
            values[variable(name)] = formula
        self._check_followers(texts)
        return substitute(values, self._forces)

    def _check_followers(self, names: Collection[str]) -> None:
        """Refuse to set a parameter that another follows, which could be meant to change or not."""
        system = self._system
        for name in names:
            if name not in system.parameters:
                continue
            for follower in system.followers.moved_by([name]):
                if follower in system.parameters and follower not in names:
                    raise InputError(
                        f"the value {quoted(follower)} follows {quoted(name)}, but only at the "
                        f"start. If it is to change too, move it to define. If not, set "
                        f'{follower} = "{follower}" here.',
                        name=name,
                    )

    def _refuse_inputs(self, formulas: Iterable[Node], key: str) -> None:
        reason = "{} is an input, which can act only through forces or derivatives."
        refuse_names(formulas, self._system.inputs, reason, key)

    def _check_can_be_set(self, name: str) -> None:
        """Refuse a name that is not free to be given any value."""
        system = self._system
        fault = ""
        if name in system.inputs:
            fault = "is an input, which a controller sets."
        elif name in system.counts:
            fault = "is a count, which cannot change during a run."
        elif name in system.quaternions:
            fault = "is part of a free body's attitude, which cannot be set."
        elif system.momenta and name in system.rates:
            momentum = system.momenta[system.rates.index(name)]
            fault = f"follows from the hamiltonian. Set its momentum, {momentum}."
        elif name in self._scope.names and name not in (*system.variables, *system.parameters):
            fault = "cannot be set. Only coordinates, their rates and [values] can."
        if fault:
            raise InputError(f"{quoted(name)} {fault}", name=name)
        check_keys([name], [*system.variables, *system.parameters], "coordinate, rate or value")

        for title, constraint in self._constraints.items():
            used = names_of([constraint])
            if name in used and used.isdisjoint(system.velocities):
                raise InputError(
                    f"a jump in {quoted(name)} would break the constraint {quoted(title)}. "
                    "Set a rate instead, or a value that is not in it.",
                    name=name,
                )


def memory_for(triggers: Sequence[Trigger], parameters: Iterable[str]) -> dict[Node, Node]:
    """Give the memory that some events need, with the start of each part.

    Args:
        triggers: The events.
        parameters: The names of all the system's parameters.
    """
    if not triggers:
        return {}
    memory = {variable(name): variable(name) for name in set_by(triggers, parameters)}
    memory |= {trigger.spent: ZERO for trigger in triggers if trigger.is_once}
    return memory | {EVENT_TIME: ZERO}


def formulas_of(triggers: Sequence[Trigger]) -> list[Node]:
    """List the difference in each comparison of some `triggers`, and each change that they make."""
    formulas: list[Node] = []
    for trigger in triggers:
        for part in walk([trigger.condition]):
            if part.op in ("less", "equal"):
                formulas.append(part.args[1] - part.args[0])
        formulas += [new - old for old, new in trigger.values.items()]
    return formulas


def set_by(triggers: Sequence[Trigger], names: Iterable[str]) -> list[str]:
    """List those of the `names` that any of the `triggers` sets."""
    targets = {target.name for trigger in triggers for target in trigger.values}
    return [name for name in names if name in targets]
