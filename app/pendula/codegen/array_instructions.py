"""Writes the graph's arrays, and its calls of compiled routines, as LLVM instructions.

An array is memory on the stack, or a constant if all its entries are numbers. It holds f64 whatever
the precision. A routine takes one case at a time, so in vectors it is called for each lane.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pendula.codegen.assembly import Function, Value, integer
from pendula.codegen.emitter import Emitter

_WORD = 8  # bytes, of a double or a pointer


class ArrayValue(NamedTuple):
    """An array in memory. Each of its `size` entries is a row of so many `lanes`."""

    memory: Value
    size: int
    lanes: int


def emit_array(
    emit: Emitter, entries: Sequence[Value], numbers: Sequence[float | None]
) -> ArrayValue:
    """Put an array in memory.

    Args:
        emit: What emitted its entries.
        entries: LLVM's value for each.
        numbers: The number that each is, or None if it is no plain number.
    """
    function = emit.function
    known = [number for number in numbers if number is not None]
    if len(known) == len(numbers):
        return ArrayValue(function.module.table(known), len(known), 1)

    result = _zeros(function, len(entries), emit.lanes)
    row_type = emit.vector_of("double")
    for index, (value, number) in enumerate(zip(entries, numbers, strict=True)):
        if number != 0:
            row = function.address(result.memory, row_type, integer(index))
            function.store(function.converted("fpext", value, row_type), row, _WORD)
    return result


def emit_entry(emit: Emitter, values: ArrayValue, index: int) -> Value:
    """Read the entry with this `index` of an array of `values`, by `emit`, which has its lanes."""
    function = emit.function
    row_type = emit.vector_of("double")
    row = function.address(values.memory, row_type, integer(index))
    return function.converted("fptrunc", function.load(row_type, row, _WORD), emit.type)


def emit_call(emit: Emitter, name: str, size: int, arrays: Sequence[ArrayValue]) -> ArrayValue:
    """Call a routine.

    Args:
        emit: Has as many lanes as the result is to have.
        name: The routine's, which is found when the code is loaded.
        size: That of its output.
        arrays: Its operands. Each has as many lanes, or just one.
    """
    function = emit.function
    if emit.lanes == 1:
        return _call_once(function, name, size, arrays)
    result = _on_stack(function, size, emit.lanes)
    with function.loop(emit.lanes) as lane:
        operands = [_lane_of(function, values, lane) for values in arrays]
        output = _call_once(function, name, size, operands)
        with function.loop(size) as index:
            value = function.load("double", function.address(output.memory, "double", index), _WORD)
            function.store(value, _place_in(function, result, index, lane), _WORD)
    return result


def _call_once(
    function: Function, name: str, size: int, arrays: Sequence[ArrayValue]
) -> ArrayValue:
    """Do as `emit_call` does, for arrays of one lane."""
    addresses = function.on_stack("ptr", len(arrays))
    for index, values in enumerate(arrays):
        function.store(values.memory, function.address(addresses, "ptr", integer(index)), _WORD)
    output = _zeros(function, size, 1)
    function.call(name, "void", [addresses, output.memory])
    return output


def _lane_of(function: Function, values: ArrayValue, lane: Value) -> ArrayValue:
    """Copy one `lane` of an array of `values`, unless it has only one."""
    if values.lanes == 1:
        return values
    copy = _on_stack(function, values.size, 1)
    with function.loop(values.size) as index:
        value = function.load("double", _place_in(function, values, index, lane), _WORD)
        function.store(value, function.address(copy.memory, "double", index), _WORD)
    return copy


def _place_in(function: Function, values: ArrayValue, index: Value, lane: Value) -> Value:
    """Point at one `lane` of the entry with this `index`, in an array of `values`."""
    offset = function.binary("add", function.binary("mul", index, integer(values.lanes)), lane)
    return function.address(values.memory, "double", offset)


def _on_stack(function: Function, size: int, lanes: int) -> ArrayValue:
    """Make room for an array of this `size`, with so many `lanes`."""
    return ArrayValue(function.on_stack("double", size * lanes), size, lanes)


def _zeros(function: Function, size: int, lanes: int) -> ArrayValue:
    """Make an array of zeros of this `size`, with so many `lanes`."""
    result = _on_stack(function, size, lanes)
    length = Value("i64", str(size * lanes * _WORD))
    args = [result.memory, Value("i8", "0"), length, Value("i1", "false")]
    function.call("llvm.memset.p0.i64", "void", args)
    return result
