"""Writes a routine as LLVM instructions, on single numbers or on vectors of lanes.

The lines go to LLVM directly. As Python statements they would take numba about a millisecond each
to type, and whether they were vectorised would be up to a heuristic.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pendula.algebra.graph import ARRAY_OPERATIONS
from pendula.codegen.array_instructions import ArrayValue, emit_array, emit_call, emit_entry
from pendula.codegen.assembly import Function, Module, Value, integer
from pendula.codegen.emitter import ALIGNMENT, Emitter, UnoptimisedEmitter
from pendula.codegen.program import Routine

Lines = Sequence[tuple[Any, ...]]

# The time to schedule a routine's instructions goes as its lines times its outputs. Past this, as
# for a row of 50 bodies, it takes seconds, and the code is less than twice as slow without it.
MAX_SCHEDULED = 3_000_000
# The time to allocate its registers goes as its lines times its choices. Past this, as for eight
# dominoes, that takes seconds. Unoptimised, it compiles in a thirtieth of the time and is about a
# quarter slower.
MAX_OPTIMISED = 10_000_000
_LINES_IN_A_BLOCK = (
    200  # of such a routine. The time to compile a block goes as its length squared.
)


class WideSlots(NamedTuple):
    """Says that a routine's last inputs and outputs are wide: each holds many numbers.

    What depends on no wide input is computed once. The rest is computed in a loop over vectors.

    Attributes:
        single_inputs: How many inputs come before the wide ones.
        single_outputs: How many outputs come before the wide ones.
        width: How many numbers a wide slot holds.
        lanes: How many of those go in a vector.
    """

    single_inputs: int
    single_outputs: int
    width: int
    lanes: int


def is_worth_optimising(routine: Routine) -> bool:
    """Say whether to optimise a `routine`.

    Only one that calls the contact solver's loops is ever too long, since those take much of its
    time however it is compiled.
    """
    counts = Counter(op for op, *_ in routine.lines)
    is_short = len(routine.lines) * counts["where"] <= MAX_OPTIMISED and _can_be_scheduled(routine)
    return is_short or not counts["array"]


def _can_be_scheduled(routine: Routine) -> bool:
    return len(routine.lines) * len(routine.outputs) <= MAX_SCHEDULED


def add_routine(
    module: Module,
    name: str,
    routine: Routine,
    precision: str,
    lanes: int,
    wide: WideSlots | None = None,
    own_constants: bool = False,
) -> None:
    """Write a routine as the C function name(inputs, constants, outputs).

    Args:
        module: That to which it is added.
        name: The function's name.
        routine: What it computes. Its outputs may overwrite its inputs.
        precision: "f32" or "f64".
        lanes: How many cases it computes at once. Each input and output is a row of so many.
        wide: Given if the last inputs and outputs each hold many numbers, or so many rows.
        own_constants: Whether each constant is a row of `lanes` numbers too.
    """
    lines, outputs = routine
    wide_lines = _wide_lines(lines, wide.single_inputs) if wide else set()
    single_outputs = outputs[: wide.single_outputs] if wide else outputs

    attributes = "" if _can_be_scheduled(routine) else "noinline optnone"
    function = Function(module, name, ["inputs", "constants", "outputs"], attributes)
    inputs, constants, results = function.args
    is_optimised = is_worth_optimising(routine)
    emitter = Emitter if is_optimised or lanes > 1 else UnoptimisedEmitter
    emit = emitter(function, precision, lanes)
    values: dict[int, Any] = {}
    for line, (op, *args) in enumerate(lines):
        if not is_optimised and line % _LINES_IN_A_BLOCK == 0:
            function.begin_block()
        if line in wide_lines:
            continue
        if op == "input":
            values[line] = emit.load(inputs, args[0])
        elif op == "constant" and own_constants:
            values[line] = emit.load(constants, args[0])
        elif op == "constant":
            values[line] = emit.load_shared(constants, args[0])
        elif op == "number":
            values[line] = emit.number(args[0])
        else:
            values[line] = _emit_line(emit, lines, line, [values[arg] for arg in args])
    # Every load comes before any store, so the outputs may be the inputs.
    for slot, line in enumerate(single_outputs):
        emit.store(values[line], results, slot)
    if wide:
        _emit_wide_loop(emit, precision, lines, outputs, wide, values, inputs, results)


def _emit_line(emit: Emitter, lines: Lines, line: int, values: Sequence[Any]) -> Any:
    """Emit, by `emit`, the operation at this `line` of the `lines`, on its operands' `values`."""
    op, *args = lines[line]
    if op not in ARRAY_OPERATIONS:
        return emit.operation(op, values)
    numbers = [lines[arg][1] if lines[arg][0] == "number" else None for arg in args]
    if op == "array":
        return emit_array(emit, values, numbers)
    if op == "entry":
        return emit_entry(emit, values[0], int(lines[args[1]][1]))
    return emit_call(emit, op, int(lines[args[0]][1]), values[1:])


def _wide_lines(lines: Lines, single_inputs: int) -> set[int]:
    """Find the lines that read a wide input, or depend on one that does.

    A wide input holds many numbers, and not one. Those are all after the first `single_inputs`.
    Each line is an operation followed by its operands' line numbers, or by an input's index.
    """
    found: set[int] = set()
    for line, (op, *args) in enumerate(lines):
        if op == "input":
            if args[0] >= single_inputs:
                found.add(line)
        elif op not in ("constant", "number") and not found.isdisjoint(args):
            found.add(line)
    return found


def _emit_wide_loop(
    single: Emitter,
    precision: str,
    lines: Lines,
    outputs: Sequence[int],
    wide: WideSlots,
    single_values: dict[int, Any],
    inputs: Value,
    results: Value,
) -> None:
    """Emit the loop that computes a routine's wide lines and outputs, a vector at a time.

    A wide value holds many numbers, and a single one holds just one.

    Args:
        single: What emitted the single values. If it has lanes, the loop goes a row at a time.
        precision: "f32" or "f64".
        lines: All the routine's lines.
        outputs: The line of each output, with the single ones first.
        wide: Says which inputs and outputs are wide, and how wide.
        single_values: LLVM's value for each line that was computed before the loop, by its
            number.
        inputs: LLVM's pointer to the inputs.
        results: LLVM's pointer to the outputs.
    """
    function = single.function
    has_lanes = single.lanes > 1
    emit = single if has_lanes else Emitter(function, precision, wide.lanes)
    wide_values: dict[int, Any] = {}

    def value_of(line: int) -> Any:
        if line not in single_values:
            return wide_values[line]
        value = single_values[line]
        return value if has_lanes or isinstance(value, ArrayValue) else emit.broadcast(value)

    with function.loop(wide.width * single.lanes // emit.lanes) as iteration:

        def vector_in(memory: Value, single_slots: int, slot: int) -> Value:
            """Point at the part of a wide slot that this iteration works on."""
            rows_before = single_slots + (slot - single_slots) * wide.width
            start = function.address(memory, emit.real, integer(rows_before * single.lanes))
            return function.address(start, emit.type, iteration)

        for line, (op, *args) in enumerate(lines):
            if line in single_values:
                continue
            if op == "input":
                source = vector_in(inputs, wide.single_inputs, args[0])
                wide_values[line] = function.load(emit.type, source, ALIGNMENT)
            else:
                wide_values[line] = _emit_line(emit, lines, line, list(map(value_of, args)))
        for slot in range(wide.single_outputs, len(outputs)):
            value = value_of(outputs[slot])
            function.store(value, vector_in(results, wide.single_outputs, slot), ALIGNMENT)
