"""Closing the loop: commands are limited, sampled, delayed and held. All of it is formulas, so maps get it too."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from sympy import Symbol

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
from pendula.algebra.translate import Expression, translate
from pendula.errors import InputError
from pendula.model.system import OFF_TARGET, External, Sampled, System

LONGEST_DELAY = 64  # samples
SAMPLE_TIME, DELAY, LIMIT, HAND = map(variable, ("sample_time", "delay", "force_limit", "hand"))

_WAITING_GAIN = "#waiting gain "

Key = TypeVar("Key")


class Law(NamedTuple):
    commands: tuple[Node, ...]  # one for each input
    memory: tuple[tuple[Node, Node], ...] = ()  # what else it updates at each sample, from 0
    distance: Node | None = None  # from the state that it holds, as a share of a large change
    offers: tuple[str, ...] | None = (
        None  # if Python gives the commands, the system's parts that it may ask for
    )


def pending(row: int) -> Node:
    """In a law: the commands that are still on their way, each times its `waiting_gain`, for one input."""
    return variable(f"#pending {row}")


def waiting_gain(row: int, age: int, column: int) -> Node:
    return variable(f"{_WAITING_GAIN}{row} {age} {column}")


@lru_cache(maxsize=32)
def idle_gains(system: System) -> Mapping[str, float]:
    """0 for each of those. A design gives only as many as its own delay needs."""
    updates = [translate(new) for clock in system.sampled for new in clock.update.values()]
    return {each.name: 0.0 for each in walk(updates) if each.name.startswith(_WAITING_GAIN)}


def delay_line(delay: float, sample_time: float) -> int:
    """How many commands are kept waiting. There are few lengths, since each is compiled anew."""
    samples = delay / sample_time + 1e-9
    if samples >= LONGEST_DELAY + 1:
        raise InputError(f"the limit is {LONGEST_DELAY} times sample_time.", key="delay")
    return 0 if delay == 0 else 9 if samples < 9 else LONGEST_DELAY + 1


def _is_wired(plant: System) -> bool:
    """Whether it keeps its input in its own memory, as the cart-pole does."""
    return Symbol(plant.inputs[0]) in plant.memory


def memory_for(plant: System, what: str) -> list[Node]:
    """One for each input. Stored snapshots hold these names."""
    return [variable(what if _is_wired(plant) else f"#{name} {what}") for name in plant.inputs]


def python_law(plant: System, offers: tuple[str, ...]) -> Law:
    return Law(tuple(memory_for(plant, "command")), offers=offers)


@lru_cache(maxsize=32)
def closed(plant: System, law: Law | None, line: int, is_limited: bool) -> System:
    """Each input becomes its value plus the controller's part, and the first also gets the arrow keys'."""
    held = memory_for(plant, "control")
    added = {
        variable(name): each if law else ZERO for name, each in zip(plant.inputs, held, strict=True)
    }
    added[variable(plant.inputs[0])] += HAND
    whole = {} if _is_wired(plant) else {name: name + each for name, each in added.items()}
    system = _driven(plant, whole) if whole else plant
    if law is None:
        return system
    commands = [substituted(each, whole | _pending(plant, line)) for each in law.commands]
    if is_limited:
        commands = [
            where(each > LIMIT, LIMIT, where(each < -LIMIT, -LIMIT, each)) for each in commands
        ]  # NaN stays
    sampled = _delayed(plant, commands, dict(law.memory), line)
    asked = (
        External(memory_for(plant, "command"), SAMPLE_TIME, law.offers)
        if law.offers is not None
        else None
    )
    return replace(
        system,
        memory={**system.memory, **{name: 0 for each in sampled for name in each.update}},
        sampled=[*system.sampled, *sampled],
        external=asked,
        barriers={},
        parts={**system.parts, **({OFF_TARGET: law.distance} if law.distance else {})},
    )


def _pending(plant: System, line: int) -> dict[Node, Node]:
    waiting = [memory_for(plant, f"waiting{age}") for age in range(line)]
    return {
        pending(row): total(
            waiting_gain(row, age, column) * command
            for age, commands in enumerate(waiting)
            for column, command in enumerate(commands)
        )
        for row in range(len(plant.inputs))
    }


def _driven(plant: System, inputs: Mapping[Node, Node]) -> System:
    def put(formula: Expression) -> Node:
        return substituted(translate(formula), inputs)

    def put_in(named: Mapping[Key, Expression]) -> dict[Key, Node]:
        return {name: put(each) for name, each in named.items()}

    is_idle = apply(
        "equal", total(map(abs, inputs.values())), 0
    )  # or it may be driven over any barrier
    return replace(
        plant,
        forces=put_in(plant.forces),
        derivatives=[*map(put, plant.derivatives)],
        dissipation=put(plant.dissipation),
        columns=put_in(plant.columns),
        parts=put_in(plant.parts),
        barriers={
            angle: where(is_idle, translate(each), -1e20) for angle, each in plant.barriers.items()
        },
    )


def _delayed(
    plant: System, commands: list[Node], memory: dict[Node, Node], line: int
) -> list[Sampled]:
    held = memory_for(plant, "control")
    if not line:
        return [Sampled(SAMPLE_TIME, dict(zip(held, commands, strict=True)) | memory)]
    samples, moved, due = (
        apply("floor", DELAY / SAMPLE_TIME + 1e-9),
        dict[Node, Node](),
        dict[Node, Node](),
    )
    lines = zip(*(memory_for(plant, f"waiting{age}") for age in range(line)), strict=True)
    for name, command, waiting in zip(held, commands, lines, strict=True):
        moved |= zip(waiting, [command, *waiting], strict=False)
        due[name] = waiting[-1]
        for age in reversed(range(line - 1)):
            due[name] = where(samples < age + 0.5, waiting[age], due[name])
    phase = largest([ZERO, DELAY - samples * SAMPLE_TIME])
    return [Sampled(SAMPLE_TIME, moved | memory), Sampled(SAMPLE_TIME, due, phase)]
