"""Writes single operations of the graph as LLVM instructions, on numbers or vectors of lanes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from pendula.algebra.noise import BITS, MIXER

# The graph's operations as methods of LLVM's builder, or as LLVM's own functions.
_ARITHMETIC = {"add": "fadd", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "where": "select"}
_COMPARISONS = {"less": "<", "equal": "=="}
_LLVM_FUNCTIONS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "round": "rint"}

_INT32 = ir.IntType(32)
_DOUBLE = ir.DoubleType()
ALIGNMENT = 4  # bytes: all that is promised of an address


class Emitter:
    """Emits the graph's operations for one precision and one count of lanes.

    Attributes:
        real: LLVM's type for one number.
        type: LLVM's type for a line's value: a vector of those, unless there is one lane.
    """

    def __init__(self, builder: Any, precision: str, lanes: int) -> None:
        self.builder = builder
        self.lanes = lanes
        self.real = ir.FloatType() if precision == "f32" else _DOUBLE
        self.type = self.vector_of(self.real)
        self._suffix = f"v{lanes}{precision}" if lanes > 1 else precision

    def vector_of(self, element: Any) -> Any:
        """Give the type that has one such element for each lane."""
        return ir.VectorType(element, self.lanes) if self.lanes > 1 else element

    def literal(self, element: Any, value: float) -> Any:
        """Give a number of that element type in every lane."""
        return self.broadcast(element(value))

    def broadcast(self, value: Any) -> Any:
        """Copy a single value into every lane."""
        if self.lanes == 1:
            return value
        empty = self.vector_of(value.type)(ir.Undefined)
        first = self.builder.insert_element(empty, value, _INT32(0))
        all_from_lane_0 = self.vector_of(_INT32)(None)
        return self.builder.shuffle_vector(first, first, all_from_lane_0)

    def address(self, memory: Any, element: Any, index: int) -> Any:
        """Point at one element of memory, which is taken as an array of that type."""
        array = self.builder.bitcast(memory, element.as_pointer())
        return self.builder.gep(array, [_INT32(index)])

    def load(self, memory: Any, slot: int) -> Any:
        """Read a slot, which has a number for each lane."""
        return self.builder.load(self.address(memory, self.type, slot), align=ALIGNMENT)

    def operation(self, op: str, args: Sequence[Any]) -> Any:
        """Apply one of the graph's operations to values."""
        builder = self.builder
        if op in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[op])(*args, flags=["contract"])
        if op in _LOGIC:
            return getattr(builder, _LOGIC[op])(*args)
        if op in _COMPARISONS:
            return builder.fcmp_ordered(_COMPARISONS[op], *args)
        if op in _LLVM_FUNCTIONS:
            return self._call(f"llvm.{_LLVM_FUNCTIONS[op]}.{self._suffix}", self.type, args)
        if op == "within":
            return builder.fcmp_ordered("<", self.operation("abs", args[:1]), args[1])
        if op == "is_number":
            return builder.fcmp_ordered("==", args[0], args[0])
        if op == "frozen":
            return args[0]
        if op == "uniform":
            return self._uniform_noise(args)
        return self._call_c_library(op, args)

    def _call(self, name: str, value_type: Any, args: Sequence[Any]) -> Any:
        """Call a function whose arguments and result all have one type."""
        module = self.builder.module
        if name not in module.globals:
            ir.Function(module, ir.FunctionType(value_type, [value_type] * len(args)), name)
        return self.builder.call(module.globals[name], args)

    def _call_c_library(self, name: str, args: Sequence[Any]) -> Any:
        """Call the C library's function of that name in f64, a lane at a time.

        A lane is one of the cases that a vector holds. In a vector, f32 is widened for the call.
        """
        builder = self.builder
        if self.lanes == 1:
            return self._call(name, _DOUBLE, args)
        with builder.goto_entry_block():
            results = builder.alloca(self.type)
        with loop(builder, self.lanes) as lane:
            numbers = [builder.extract_element(arg, lane) for arg in args]
            doubles = [builder.fpext(number, _DOUBLE) for number in numbers]
            value = builder.fptrunc(self._call(name, _DOUBLE, doubles), self.real)
            first_lane = builder.bitcast(results, self.real.as_pointer())
            builder.store(value, builder.gep(first_lane, [lane]))
        return builder.load(results)

    def _uniform_noise(self, words: Sequence[Any]) -> Any:
        """Hash whole numbers into one between 0 and 1, to the bit as algebra/noise.py does."""
        builder = self.builder
        state = self.literal(_INT32, 1)
        for word in words:
            state = builder.xor(state, builder.fptosi(word, self.vector_of(_INT32)))
            for shift, factor in MIXER:
                state = builder.xor(state, builder.lshr(state, self.literal(_INT32, shift)))
                state = builder.mul(state, self.literal(_INT32, factor))
        top_bits = builder.lshr(state, self.literal(_INT32, 32 - BITS))
        centred = builder.fadd(builder.sitofp(top_bits, self.type), self.literal(self.real, 0.5))
        return builder.fmul(centred, self.literal(self.real, 2**-BITS))


@contextmanager
def loop(builder: Any, count: int) -> Iterator[Any]:
    """Repeat what LLVM's `builder` emits inside this `count` times, and yield the loop's index."""
    before = builder.block
    head = builder.append_basic_block()
    body = builder.append_basic_block()
    after = builder.append_basic_block()
    builder.branch(head)
    builder.position_at_end(head)
    index = builder.phi(_INT32)
    index.add_incoming(_INT32(0), before)
    builder.cbranch(builder.icmp_signed("<", index, _INT32(count)), body, after)
    builder.position_at_end(body)
    yield index
    index.add_incoming(builder.add(index, _INT32(1)), builder.block)
    builder.branch(head)
    builder.position_at_end(after)
