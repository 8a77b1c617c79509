"""Writes the graph's arrays, and its calls of compiled routines, as LLVM instructions.

An array is memory on the stack, or a constant if all its entries are numbers. It holds f64 whatever
the precision. A routine takes one case at a time, so in vectors it is called for each lane.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from pendula.codegen.emitter import Emitter, loop

_BYTE = ir.IntType(8)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_DOUBLE = ir.DoubleType()
_ROUTINE_TYPE = ir.FunctionType(
    ir.VoidType(), [_DOUBLE.as_pointer().as_pointer(), _DOUBLE.as_pointer()]
)
_ALIGNMENT = 8  # bytes


class ArrayValue(NamedTuple):
    """An array in memory. Each of its `size` entries is a row of so many `lanes`."""

    memory: Any
    size: int
    lanes: int


def emit_array(
    emit: Emitter, entries: Sequence[Any], numbers: Sequence[float | None]
) -> ArrayValue:
    """Put an array in memory.

    Args:
        emit: What emitted its entries.
        entries: LLVM's value for each.
        numbers: The number that each is, or None if it is no plain number.
    """
    builder = emit.builder
    if None not in numbers:
        table_type = ir.ArrayType(_DOUBLE, len(numbers))
        table = ir.GlobalVariable(
            builder.module, table_type, builder.module.get_unique_name("table")
        )
        table.linkage = "private"
        table.global_constant = True
        table.initializer = table_type(list(numbers))
        return ArrayValue(builder.bitcast(table, _DOUBLE.as_pointer()), len(numbers), 1)

    result = _zeros(builder, len(entries), emit.lanes)
    row_type = emit.vector_of(_DOUBLE)
    rows = builder.bitcast(result.memory, row_type.as_pointer())
    for index, (value, number) in enumerate(zip(entries, numbers, strict=True)):
        if number != 0:
            widened = builder.fpext(value, row_type)
            builder.store(widened, builder.gep(rows, [_INT32(index)]), align=_ALIGNMENT)
    return result


def emit_entry(emit: Emitter, values: ArrayValue, index: int) -> Any:
    """Read the entry with this `index` of an array of `values`, by `emit`, which has its lanes."""
    address = emit.address(values.memory, emit.vector_of(_DOUBLE), index)
    return emit.builder.fptrunc(emit.builder.load(address, align=_ALIGNMENT), emit.type)


def emit_call(emit: Emitter, name: str, size: int, arrays: Sequence[ArrayValue]) -> ArrayValue:
    """Call a routine.

    Args:
        emit: Has as many lanes as the result is to have.
        name: The routine's, which is found when the code is loaded.
        size: That of its output.
        arrays: Its operands. Each has as many lanes, or just one.
    """
    builder = emit.builder
    if emit.lanes == 1:
        return _call_once(builder, name, size, arrays)
    result = _on_stack(builder, size, emit.lanes)
    with loop(builder, emit.lanes) as lane:
        output = _call_once(builder, name, size, [_lane_of(builder, each, lane) for each in arrays])
        with loop(builder, size) as index:
            value = builder.load(builder.gep(output.memory, [index]))
            builder.store(value, _place_in(builder, result, index, lane))
    return result


def _call_once(builder: Any, name: str, size: int, arrays: Sequence[ArrayValue]) -> ArrayValue:
    """Do as `emit_call` does, for arrays of one lane."""
    if name not in builder.module.globals:
        ir.Function(builder.module, _ROUTINE_TYPE, name)
    with builder.goto_entry_block():
        addresses = builder.alloca(_DOUBLE.as_pointer(), len(arrays))
    for index, values in enumerate(arrays):
        builder.store(values.memory, builder.gep(addresses, [_INT32(index)]))
    output = _zeros(builder, size, 1)
    builder.call(builder.module.globals[name], [addresses, output.memory])
    return output


def _lane_of(builder: Any, values: ArrayValue, lane: Any) -> ArrayValue:
    """Copy one `lane` of an array of `values`, unless it has only one."""
    if values.lanes == 1:
        return values
    copy = _on_stack(builder, values.size, 1)
    with loop(builder, values.size) as index:
        value = builder.load(_place_in(builder, values, index, lane))
        builder.store(value, builder.gep(copy.memory, [index]))
    return copy


def _place_in(builder: Any, values: ArrayValue, index: Any, lane: Any) -> Any:
    """Point at one `lane` of the entry with this `index`, in an array of `values`."""
    offset = builder.add(builder.mul(index, _INT32(values.lanes)), lane)
    return builder.gep(values.memory, [offset])


def _on_stack(builder: Any, size: int, lanes: int) -> ArrayValue:
    """Make room for an array of this `size`, with so many `lanes`."""
    with builder.goto_entry_block():
        memory = builder.alloca(_DOUBLE, size * lanes)
    return ArrayValue(memory, size, lanes)


def _zeros(builder: Any, size: int, lanes: int) -> ArrayValue:
    """Make an array of zeros of this `size`, with so many `lanes`."""
    result = _on_stack(builder, size, lanes)
    memset = builder.module.declare_intrinsic("llvm.memset", [_BYTE.as_pointer(), _INT64])
    start = builder.bitcast(result.memory, _BYTE.as_pointer())
    length = _INT64(size * lanes * _ALIGNMENT)
    builder.call(memset, [start, _BYTE(0), length, ir.IntType(1)(0)])
    return result
