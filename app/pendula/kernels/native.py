"""A routine as a numba intrinsic, on single numbers or on vectors of lanes.

The lines go to LLVM directly. As Python statements they would take numba about a millisecond each to
type, and whether they were then vectorised would be up to a heuristic.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pendula.algebra.noise import BITS, MIXER

SIGNATURE = types.void(types.voidptr, types.voidptr, types.voidptr)  # inputs, constants, outputs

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
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), args)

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
        if op in ("less", "equal"):
            return builder.fcmp_ordered("<" if op == "less" else "==", *args)
        return self.uniform(args) if op == "uniform" else self.library(op, args)

    def library(self, name: str, args: Sequence[Any]) -> Any:
        """The C library's function, a lane at a time."""
        builder = self.builder
        if self.lanes == 1:  # as LLVM's own, a sine and a cosine become one call
            return self.call(f"llvm.{name}.f64" if name in ("sin", "cos") else name, _DOUBLE, args)
        result = self.type(ir.Undefined)
        slot = cgutils.alloca_once_value(builder, result)
        with cgutils.for_range(builder, _WORD(self.lanes)) as loop:
            numbers = [builder.fpext(builder.extract_element(arg, loop.index), _DOUBLE) for arg in args]
            value = builder.fptrunc(self.call(name, _DOUBLE, numbers), self.real)
            builder.store(value, builder.gep(builder.bitcast(slot, self.real.as_pointer()), [loop.index]))
        return builder.load(slot)

    def uniform(self, words: Sequence[Any]) -> Any:
        builder, state = self.builder, self.literal(_WORD, 1)
        for word in words:
            state = builder.xor(state, builder.fptosi(word, self.wide(_WORD)))
            for shift, factor in MIXER:
                state = builder.xor(state, builder.lshr(state, self.literal(_WORD, shift)))
                state = builder.mul(state, self.literal(_WORD, factor))
        whole = builder.sitofp(builder.lshr(state, self.literal(_WORD, 32 - BITS)), self.type)
        return builder.fmul(builder.fadd(whole, self.literal(self.real, 0.5)), self.literal(self.real, 2**-BITS))


def straight_line(lines: Sequence[tuple[Any, ...]], outputs: Sequence[int], precision: str, lanes: int) -> Any:
    """routine(inputs, constants, outputs), for numba code. A slot is a row of `lanes` numbers."""

    def generate(context: Any, builder: Any, signature: Any, pointers: Any) -> Any:
        emit, values = _Emitter(builder, precision, lanes), list[Any]()
        for op, *args in lines:
            if op == "input":
                values.append(builder.load(emit.address(pointers[0], emit.type, args[0]), align=4))
            elif op == "constant":
                values.append(emit.spread(builder.load(emit.address(pointers[1], emit.real, args[0]))))
            elif op == "number":
                values.append(emit.literal(emit.real, args[0]))
            else:
                values.append(emit.operation(op, [values[line] for line in args]))
        for slot, line in enumerate(outputs):  # after every load, so the outputs may be the inputs
            builder.store(values[line], emit.address(pointers[2], emit.type, slot), align=4)
        return context.get_dummy_value()

    return intrinsic(lambda typing, inputs, constants, outputs: (SIGNATURE, generate))


@intrinsic
def call(typing: Any, address: Any, inputs: Any, constants: Any, outputs: Any) -> Any:
    """Call the compiled routine at an address on three arrays."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = zip(signature.args[1:], args[1:], strict=True)
        data = [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
        kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in data])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), data)
        return context.get_dummy_value()

    return types.void(address, inputs, constants, outputs), generate
