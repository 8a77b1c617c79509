"""Closing the loop: a control law's commands are limited, sampled, delayed and held.

With the sample time T, the delay d and the law c, each input of the plant is

    u(t) = its own value + clip(c(state at kT), ±limit),    for kT + d ≤ t < (k + 1)T + d.

That is a zero-order hold. Delayed commands wait in a shift register, the delay line. All of it is
formulas and memory in the System, so maps get it too.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from pendula.algebra.graph import (
    ZERO,
    Node,
    apply,
    largest,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.translate import Expression, clip, translate
from pendula.cache.kept import kept
from pendula.errors import InputError
from pendula.model.system import OFF_TARGET, External, Sampled, System

MAX_DELAY_SAMPLES = 64
SAMPLE_ROUNDING = 1e-9  # added to delay / sample_time, so that 0.03 / 0.01 counts as 3 samples
_SHORT_LINE = 9  # commands in the delay line that is used when it is long enough
_NO_BARRIER = -1e20  # an energy that every start is above

# The values that values.py declares.
_SAMPLE_TIME = variable("sample_time")
_DELAY = variable("delay")
_FORCE_LIMIT = variable("force_limit")
_HAND = variable("hand")

# The roles of an input's memory variables. Snapshots store the names that are made from these.
_HELD = "control"  # the command that is acting now
_ANSWER = "command"  # the latest answer of a Python controller
_WAITING = "waiting"  # with an age in samples: a command in the delay line

_PENDING = "#pending "  # before an input's index: see `pending`
_WAITING_GAIN = "#waiting gain "  # before three indices: see `waiting_gain`

Key = TypeVar("Key")


class Law(NamedTuple):
    """A control law: what a controller computes at each sample.

    Attributes:
        commands: A formula for each input.
        memory: Variables of its own, which start at 0, each with its new value at a sample.
        distance: How far the state is from its target, as a fraction of a large change.
        offers: If Python gives the commands, the system's parts that it may ask for. Else None.
    """

    commands: tuple[Node, ...]
    memory: tuple[tuple[Node, Node], ...] = ()
    distance: Node | None = None
    offers: tuple[str, ...] | None = None


def pending(row: int) -> Node:
    """Return a placeholder for the delayed commands' part in the law for input number `row`.

    `close_loop` replaces it by Σ `waiting_gain` · each command that is still on its way.
    """
    return variable(f"{_PENDING}{row}")


def waiting_gain(row: int, age: int, column: int) -> Node:
    """Return the parameter by which a delayed command counts in `pending`.

    Args:
        row: The index of the input that is being computed.
        age: The delayed command's place in the delay line, from 0 for the latest.
        column: The index of the input that the delayed command is for.
    """
    return variable(f"{_WAITING_GAIN}{row} {age} {column}")


@lru_cache(maxsize=32)
def zero_waiting_gains(system: System) -> Mapping[str, float]:
    """Return 0 for every `waiting_gain` in `system`. A design sets just those that it needs."""
    updates = [translate(new) for clock in system.sampled for new in clock.update.values()]
    return {part.name: 0.0 for part in walk(updates) if part.name.startswith(_WAITING_GAIN)}


def delay_line_length(delay: float, sample_time: float) -> int:
    """Return how many commands to keep for this `delay` and `sample_time`, both in s.

    There are only three lengths, since each must be compiled.

    Raises:
        InputError: If the delay is too long.
    """
    if delay == 0:
        return 0
    samples = delay / sample_time + SAMPLE_ROUNDING
    if samples < _SHORT_LINE:
        return _SHORT_LINE
    if samples < MAX_DELAY_SAMPLES + 1:
        return MAX_DELAY_SAMPLES + 1
    raise InputError(f"the limit is {MAX_DELAY_SAMPLES} times sample_time.", key="delay")


def _holds_own_command(plant: System) -> bool:
    """Say whether the plant's one input is its own memory, and not a value to be added to.

    The cart-pole is written so. Its input, `control`, is the held command itself, and its forces
    add `force` and `hand` to that, since those are the names that its users set. Its memory's names
    are bare, as `control` and `waiting0`, and stored snapshots of every format hold them.
    """
    return variable(plant.inputs[0]) in plant.memory


def _memory(plant: System, role: str) -> list[Node]:
    """Return each input's memory variable for this role, such as "#torque1 control".

    Memory is state that changes only at samples. The role says what it holds: the command that is
    acting, a Python controller's answer, or a delayed command of some age.
    """
    if _holds_own_command(plant):
        return [variable(role)]
    return [variable(f"#{name} {role}") for name in plant.inputs]


def _delay_line(plant: System, length: int) -> list[list[Node]]:
    """Return the delay line's variables, by age from the latest, and then by input."""
    return [_memory(plant, f"{_WAITING}{age}") for age in range(length)]


def python_law(plant: System, offers: tuple[str, ...]) -> Law:
    """Make the law that passes on a Python controller's answers.

    Args:
        plant: The system without its controller.
        offers: The plant's parts that the controller may ask for.
    """
    return Law(tuple(_memory(plant, _ANSWER)), offers=offers)


@kept
def close_loop(plant: System, law: Law | None, line_length: int, is_limited: bool) -> System:
    """Return a system with its controller in it.

    Args:
        plant: A system that has inputs.
        law: The control law, or None to add only the arrow keys' `hand` to the first input.
        line_length: How many delayed commands to keep, from `delay_line_length`. 0 is no delay.
        is_limited: Whether the commands are held within ±force_limit.
    """
    system = plant
    total_inputs: dict[Node, Node] = {}
    # A plant such as the cart-pole has the held command in its forces already.
    if not _holds_own_command(plant):
        total_inputs = _total_inputs(plant, is_controlled=law is not None)
        system = _with_inputs(plant, total_inputs)
    if law is None:
        return system

    replacements = total_inputs | _pending_sums(plant, line_length)
    commands = [substituted(command, replacements) for command in law.commands]
    if is_limited:
        commands = [clip(command, _FORCE_LIMIT) for command in commands]
    clocks = _clocks(plant, commands, dict(law.memory), line_length)

    memory = dict(system.memory)
    for clock in clocks:
        memory |= dict.fromkeys(clock.update, 0)
    external = None
    # The commands come from Python, which the run must stop and ask at each sample.
    if law.offers is not None:
        external = External(_memory(plant, _ANSWER), _SAMPLE_TIME, law.offers)
    parts = dict(system.parts)
    if law.distance is not None:
        parts[OFF_TARGET] = law.distance
    return replace(
        system,
        memory=memory,
        sampled=[*system.sampled, *clocks],
        external=external,
        barriers={},  # a controller can add energy, so a low start no longer rules out a flip
        parts=parts,
    )


def _total_inputs(plant: System, is_controlled: bool) -> dict[Node, Node]:
    """For each input, make its own value plus the command that the controller is holding.

    Without `is_controlled` there is no command. The first input also gets `hand`, which is what the
    arrow keys add.
    """
    totals = {}
    for name, held in zip(plant.inputs, _memory(plant, _HELD), strict=True):
        added = held if is_controlled else ZERO
        if name == plant.inputs[0]:
            added += _HAND
        totals[variable(name)] = variable(name) + added
    return totals


def _with_inputs(plant: System, inputs: Mapping[Node, Node]) -> System:
    """Replace the plant's inputs by these formulas, wherever they may appear."""

    def replaced(formula: Expression) -> Node:
        return substituted(translate(formula), inputs)

    def all_replaced(formulas: Mapping[Key, Expression]) -> dict[Key, Node]:
        return {key: replaced(formula) for key, formula in formulas.items()}

    # A barrier is the least energy that takes an angle over the top. Any input may drive the
    # system over one, so they hold only while all inputs are 0.
    is_idle = apply("equal", total(map(abs, inputs.values())), 0)
    barriers = {
        angle: where(is_idle, translate(energy), _NO_BARRIER)
        for angle, energy in plant.barriers.items()
    }
    return replace(
        plant,
        forces=all_replaced(plant.forces),
        derivatives=[replaced(derivative) for derivative in plant.derivatives],
        dissipation=replaced(plant.dissipation),
        columns=all_replaced(plant.columns),
        parts=all_replaced(plant.parts),
        triggers=[trigger.with_replaced(inputs) for trigger in plant.triggers],
        joint_forces=[joint.rewritten(replaced) for joint in plant.joint_forces],
        barriers=barriers,
    )


def _pending_sums(plant: System, line_length: int) -> dict[Node, Node]:
    """Write out, for each input's placeholder `pending`, the sum of gain · delayed command.

    It runs over all the inputs' commands, and over the `line_length` latest samples.
    """
    line = _delay_line(plant, line_length)
    sums = {}
    for row in range(len(plant.inputs)):
        terms = []
        for age, commands in enumerate(line):
            for column, command in enumerate(commands):
                terms.append(waiting_gain(row, age, column) * command)
        sums[pending(row)] = total(terms)
    return sums


def _clocks(
    plant: System, commands: list[Node], law_memory: dict[Node, Node], line_length: int
) -> list[Sampled]:
    """Make the sampled updates that take the commands to the plant.

    With no delay, one clock holds each new command at once. Otherwise that clock shifts it into
    the delay line. A second, later by the delay's fraction of a sample, holds the one that is due.

    Args:
        plant: The system without its controller.
        commands: The formula for each input's new command.
        law_memory: The law's own variables, such as an integral, each with its value after a
            sample.
        line_length: How many commands the delay line, a shift register, keeps. 0 is no delay.
    """
    held = _memory(plant, _HELD)
    if line_length == 0:
        return [Sampled(_SAMPLE_TIME, dict(zip(held, commands, strict=True)) | law_memory)]

    whole_samples = apply("floor", _DELAY / _SAMPLE_TIME + SAMPLE_ROUNDING)
    line = _delay_line(plant, line_length)
    shifted: dict[Node, Node] = {}
    due: dict[Node, Node] = {}
    for index, command in enumerate(commands):
        waiting = [slot[index] for slot in line]
        shifted |= zip(waiting, [command, *waiting[:-1]], strict=True)
        due[held[index]] = _entry_at(waiting, whole_samples)
    phase = largest([ZERO, _DELAY - whole_samples * _SAMPLE_TIME])
    return [Sampled(_SAMPLE_TIME, shifted | law_memory), Sampled(_SAMPLE_TIME, due, phase)]


def _entry_at(entries: list[Node], index: Node) -> Node:
    """Make entries[index], for an index that is known only at run time, as nested choices."""
    chosen = entries[-1]
    for i in reversed(range(len(entries) - 1)):
        chosen = where(index < i + 0.5, entries[i], chosen)
    return chosen
