"""A routine as a numba intrinsic, on single numbers or on vectors of lanes.

The lines go to LLVM directly. As Python statements they would take numba about a millisecond each to
type, and whether they were then vectorised would be up to a heuristic.
"""

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pendula.algebra.noise import BITS, MIXER

SIGNATURE = types.void(types.voidptr, types.voidptr, types.voidptr)  # inputs, constants, outputs

# step(slopes, constants, first, count, tolerance, x, time, y, work) puts in y the state at that time, and in work[0]
# its error as a share of what is allowed. interpolate then gives, in its y, the state at a time within that step.
_WHOLE, _REAL, _NUMBERS = types.int64, types.float64, types.CPointer(types.float64)
METHOD = types.void(_WHOLE, _NUMBERS, _WHOLE, _WHOLE, _REAL, _NUMBERS, _REAL, _NUMBERS, _NUMBERS)

_LEAVES = ("input", "constant", "number")
_ARITHMETIC = {"add": "fadd", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "where": "select"}
_INSTRUCTIONS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "round": "rint"}
_WORD, _DOUBLE = ir.IntType(32), ir.DoubleType()


class _Emitter:
    def __init__(self, builder: Any, precision: str, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes
        self.real = ir.FloatType() if precision == "f32" else _DOUBLE
        self.type = self.wide(self.real)
        self.suffix = f"v{lanes}{precision}" if lanes > 1 else precision

    def wide(self, element: Any) -> Any:
        return ir.VectorType(element, self.lanes) if self.lanes > 1 else element

    def literal(self, element: Any, value: float) -> Any:
        return self.spread(element(value))

    def spread(self, value: Any) -> Any:
        if self.lanes == 1:
            return value
        first = self.builder.insert_element(self.wide(value.type)(ir.Undefined), value, _WORD(0))
        return self.builder.shuffle_vector(first, first, self.wide(_WORD)(None))

    def address(self, memory: Any, kind: Any, index: int) -> Any:
        return self.builder.gep(self.builder.bitcast(memory, kind.as_pointer()), [_WORD(index)])

    def call(self, name: str, kind: Any, args: Sequence[Any]) -> Any:
        signature = ir.FunctionType(kind, [kind] * len(args))
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, signature, name), args
        )

    def operation(self, op: str, args: Sequence[Any]) -> Any:
        builder = self.builder
        if op in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[op])(*args, flags=["contract"])
        if op in _LOGIC:
            return getattr(builder, _LOGIC[op])(*args)
        if op in _INSTRUCTIONS:
            return self.call(f"llvm.{_INSTRUCTIONS[op]}.{self.suffix}", self.type, args)
        if op == "within":
            return builder.fcmp_ordered("<", self.operation("abs", args[:1]), args[1])
        if op == "is_number":
            return builder.fcmp_ordered("==", args[0], args[0])
        if op in ("less", "equal"):
            return builder.fcmp_ordered("<" if op == "less" else "==", *args)
        return self.uniform(args) if op == "uniform" else self.library(op, args)

    def library(self, name: str, args: Sequence[Any]) -> Any:
        """The C library's function, a lane at a time."""
        builder = self.builder
        if self.lanes == 1:
            return self.call(name, _DOUBLE, args)
        result = self.type(ir.Undefined)
        slot = cgutils.alloca_once_value(builder, result)
        with cgutils.for_range(builder, _WORD(self.lanes)) as loop:
            numbers = [
                builder.fpext(builder.extract_element(arg, loop.index), _DOUBLE) for arg in args
            ]
            value = builder.fptrunc(self.call(name, _DOUBLE, numbers), self.real)
            builder.store(
                value, builder.gep(builder.bitcast(slot, self.real.as_pointer()), [loop.index])
            )
        return builder.load(slot)

    def uniform(self, words: Sequence[Any]) -> Any:
        builder, state = self.builder, self.literal(_WORD, 1)
        for word in words:
            state = builder.xor(state, builder.fptosi(word, self.wide(_WORD)))
            for shift, factor in MIXER:
                state = builder.xor(state, builder.lshr(state, self.literal(_WORD, shift)))
                state = builder.mul(state, self.literal(_WORD, factor))
        whole = builder.sitofp(builder.lshr(state, self.literal(_WORD, 32 - BITS)), self.type)
        return builder.fmul(
            builder.fadd(whole, self.literal(self.real, 0.5)), self.literal(self.real, 2**-BITS)
        )


def straight_line(
    lines: Sequence[tuple[Any, ...]],
    outputs: Sequence[int],
    precision: str,
    lanes: int,
    wide: tuple[int, int, int, int] | None = None,
    own_constants: bool = False,
) -> Any:
    """routine(inputs, constants, outputs), for numba code. A slot is a row of `lanes` numbers.

    So is a constant, if the lanes have their `own_constants`.

    `wide` says how many inputs and outputs are single numbers, how many numbers each of the later ones holds,
    and how many of those go in a vector.
    """
    single_inputs, single_outputs, width, at_once = wide or (math.inf, len(outputs), 0, 1)
    is_wide: list[bool] = []
    for op, *args in lines:
        is_wide.append(
            args[0] >= single_inputs
            if op == "input"
            else op not in _LEAVES and any(is_wide[i] for i in args)
        )

    def generate(context: Any, builder: Any, signature: Any, pointers: Any) -> Any:
        inputs, constants, results = pointers
        emit, values = _Emitter(builder, precision, lanes), dict[int, Any]()
        for line, (op, *args) in enumerate(lines):
            if is_wide[line]:
                continue
            if op == "input":
                values[line] = builder.load(emit.address(inputs, emit.type, args[0]), align=4)
            elif op == "constant" and own_constants:
                values[line] = builder.load(emit.address(constants, emit.type, args[0]), align=4)
            elif op == "constant":
                values[line] = emit.spread(
                    builder.load(emit.address(constants, emit.real, args[0]))
                )
            elif op == "number":
                values[line] = emit.literal(emit.real, args[0])
            else:
                values[line] = emit.operation(op, [values[arg] for arg in args])
        for slot, line in enumerate(
            outputs[:single_outputs]
        ):  # after every load, so the outputs may be the inputs
            builder.store(values[line], emit.address(results, emit.type, slot), align=4)
        if wide:
            many = _Emitter(builder, precision, at_once)
            with cgutils.for_range(builder, _WORD(width // at_once)) as loop:

                def place(memory: Any, singles: Any, slot: int) -> Any:
                    start = emit.address(memory, emit.real, singles + (slot - singles) * width)
                    return builder.gep(builder.bitcast(start, many.type.as_pointer()), [loop.index])

                def value(line: int) -> Any:
                    return values[line] if is_wide[line] else many.spread(values[line])

                for line, (op, *args) in enumerate(lines):
                    if is_wide[line] and op == "input":
                        values[line] = builder.load(place(inputs, single_inputs, args[0]), align=4)
                    elif is_wide[line]:
                        values[line] = many.operation(op, [*map(value, args)])
                for slot in range(single_outputs, len(outputs)):
                    builder.store(
                        value(outputs[slot]), place(results, single_outputs, slot), align=4
                    )
        return context.get_dummy_value()

    return intrinsic(lambda typing, inputs, constants, outputs: (SIGNATURE, generate))


def call_address(builder: Any, address: Any, args: Sequence[Any]) -> None:
    kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
    builder.call(builder.inttoptr(address, kind.as_pointer()), args)


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the compiled routine at an address. An array is passed as a pointer to its numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(arguments, cgutils.unpack_tuple(builder, args[1]), strict=True)
        plain = [
            context.make_array(kind)(context, builder, each).data
            if isinstance(kind, types.Array)
            else each
            for kind, each in pairs
        ]
        call_address(builder, args[0], plain)
        return context.get_dummy_value()

    return types.void(address, types.StarArgTuple.from_types(arguments)), generate


@intrinsic
def offset(typing: Any, pointer: Any, count: Any) -> Any:
    """A pointer so many numbers further on."""
    return pointer(pointer, types.int64), lambda context, builder, signature, args: builder.gep(
        args[0], args[1:]
    )


@intrinsic
def data(typing: Any, array: Any) -> Any:
    """A pointer to an array's numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), generate
