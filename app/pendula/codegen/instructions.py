"""Writes a routine as LLVM instructions, on single numbers or on vectors of lanes.

The lines go to LLVM directly. As Python statements they would take numba about a millisecond each
to type, and whether they were vectorised would be up to a heuristic.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from pendula.algebra.graph import ARRAY_OPERATIONS
from pendula.codegen.array_instructions import ArrayValue, emit_array, emit_call, emit_entry
from pendula.codegen.emitter import ALIGNMENT, Emitter, loop

Lines = Sequence[tuple[Any, ...]]

# The time to schedule a routine's instructions goes as its lines times its outputs. Past this, as
# for a row of 50 bodies, it takes seconds, and the code is less than twice as slow without it.
MAX_SCHEDULED = 3_000_000
# The time to allocate its registers goes as its lines times its choices. Past this, as for the
# events of eight dominoes, that takes over ten times as long as compiling it without optimisation.
MAX_OPTIMISED = 100_000_000
_LINES_IN_A_BLOCK = (
    200  # of such a routine. Each choice splits a block, and moves all that follows.
)

_POINTER = ir.IntType(8).as_pointer()
_ROUTINE_TYPE = ir.FunctionType(ir.VoidType(), [_POINTER] * 3)  # inputs, constants, outputs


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


def is_worth_optimising(lines: Lines) -> bool:
    """Say whether to optimise a routine with these `lines`.

    Only one that calls the contact solver's loops is ever too long, since those take much of its
    time however it is compiled.
    """
    counts = Counter(op for op, *_ in lines)
    return not counts["array"] or len(lines) * counts["where"] <= MAX_OPTIMISED


def add_routine(
    module: Any,
    name: str,
    lines: Lines,
    outputs: Sequence[int],
    precision: str,
    lanes: int,
    wide: WideSlots | None = None,
    own_constants: bool = False,
) -> None:
    """Write a routine as the C function name(inputs, constants, outputs).

    Args:
        module: LLVM's module, to which it is added.
        name: The function's name.
        lines: Those of a `Routine`: each is an input, a constant, a number, or an operation on
            earlier lines.
        outputs: The lines whose values are stored. They may overwrite the inputs.
        precision: "f32" or "f64".
        lanes: How many cases it computes at once. Each input and output is a row of so many.
        wide: Given if the last inputs and outputs each hold many numbers, or so many rows.
        own_constants: Whether each constant is a row of `lanes` numbers too.
    """
    wide_lines = _wide_lines(lines, wide.single_inputs) if wide else set()
    single_outputs = outputs[: wide.single_outputs] if wide else outputs

    function = ir.Function(module, _ROUTINE_TYPE, name)
    if len(lines) * len(outputs) > MAX_SCHEDULED:
        function.attributes.add("noinline")
        function.attributes.add("optnone")
    inputs, constants, results = function.args
    builder = ir.IRBuilder(function.append_basic_block())
    emit = Emitter(builder, precision, lanes)
    values: dict[int, Any] = {}
    is_split = not is_worth_optimising(lines)
    for line, (op, *args) in enumerate(lines):
        if is_split and line % _LINES_IN_A_BLOCK == 0:
            block = function.append_basic_block()
            builder.branch(block)
            builder.position_at_end(block)
        if line in wide_lines:
            continue
        if op == "input":
            values[line] = emit.load(inputs, args[0])
        elif op == "constant" and own_constants:
            values[line] = emit.load(constants, args[0])
        elif op == "constant":
            constant = builder.load(emit.address(constants, emit.real, args[0]))
            values[line] = emit.broadcast(constant)
        elif op == "number":
            values[line] = emit.literal(emit.real, args[0])
        else:
            values[line] = _emit_line(emit, lines, line, [values[arg] for arg in args])
    # Every load comes before any store, so the outputs may be the inputs.
    for slot, line in enumerate(single_outputs):
        builder.store(values[line], emit.address(results, emit.type, slot), align=ALIGNMENT)
    if wide:
        _emit_wide_loop(emit, precision, lines, outputs, wide, values, inputs, results)
    builder.ret_void()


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
    inputs: Any,
    results: Any,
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
    builder = single.builder
    has_lanes = single.lanes > 1
    emit = single if has_lanes else Emitter(builder, precision, wide.lanes)
    wide_values: dict[int, Any] = {}

    def value_of(line: int) -> Any:
        if line not in single_values:
            return wide_values[line]
        value = single_values[line]
        return value if has_lanes or isinstance(value, ArrayValue) else emit.broadcast(value)

    with loop(builder, wide.width * single.lanes // emit.lanes) as iteration:

        def vector_in(memory: Any, single_slots: int, slot: int) -> Any:
            """Point at the part of a wide slot that this iteration works on."""
            rows_before = single_slots + (slot - single_slots) * wide.width
            start = emit.address(memory, emit.real, rows_before * single.lanes)
            return builder.gep(builder.bitcast(start, emit.type.as_pointer()), [iteration])

        for line, (op, *args) in enumerate(lines):
            if line in single_values:
                continue
            if op == "input":
                source = vector_in(inputs, wide.single_inputs, args[0])
                wide_values[line] = builder.load(source, align=ALIGNMENT)
            else:
                wide_values[line] = _emit_line(emit, lines, line, list(map(value_of, args)))
        for slot in range(wide.single_outputs, len(outputs)):
            value = value_of(outputs[slot])
            builder.store(value, vector_in(results, wide.single_outputs, slot), align=ALIGNMENT)
