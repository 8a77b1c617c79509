"""Writes a routine as LLVM instructions, on single numbers or on vectors of lanes.

The lines go to LLVM directly. As Python statements they would take numba about a millisecond each
to type, and whether they were vectorised would be up to a heuristic.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

from pendula.algebra.noise import BITS, MIXER

Lines = Sequence[tuple[Any, ...]]

# The graph's operations as methods of LLVM's builder, or as LLVM's own functions.
_ARITHMETIC = {"add": "fadd", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "where": "select"}
_COMPARISONS = {"less": "<", "equal": "=="}
_LLVM_FUNCTIONS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "round": "rint"}

# The time to schedule a routine's instructions goes as its lines times its outputs. Past this, as
# for a row of 50 bodies, it takes seconds, and the code is less than twice as slow without it.
MAX_SCHEDULED = 3_000_000

_INT32 = ir.IntType(32)
_DOUBLE = ir.DoubleType()
_POINTER = ir.IntType(8).as_pointer()
_ROUTINE_TYPE = ir.FunctionType(ir.VoidType(), [_POINTER] * 3)  # inputs, constants, outputs
_ALIGNMENT = 4  # bytes: all that is promised of an address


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


class _Emitter:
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
        return self.builder.load(self.address(memory, self.type, slot), align=_ALIGNMENT)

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
        with _loop(builder, self.lanes) as lane:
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
def _loop(builder: Any, count: int) -> Iterator[Any]:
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
    emit = _Emitter(builder, precision, lanes)
    values: dict[int, Any] = {}
    for line, (op, *args) in enumerate(lines):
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
            values[line] = emit.operation(op, [values[arg] for arg in args])
    # Every load comes before any store, so the outputs may be the inputs.
    for slot, line in enumerate(single_outputs):
        builder.store(values[line], emit.address(results, emit.type, slot), align=_ALIGNMENT)
    if wide:
        _emit_wide_loop(emit, precision, lines, outputs, wide, values, inputs, results)
    builder.ret_void()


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
    single: _Emitter,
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
    emit = single if has_lanes else _Emitter(builder, precision, wide.lanes)
    wide_values: dict[int, Any] = {}

    def value_of(line: int) -> Any:
        if line not in single_values:
            return wide_values[line]
        return single_values[line] if has_lanes else emit.broadcast(single_values[line])

    with _loop(builder, wide.width * single.lanes // emit.lanes) as iteration:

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
                wide_values[line] = builder.load(source, align=_ALIGNMENT)
            else:
                wide_values[line] = emit.operation(op, [value_of(arg) for arg in args])
        for slot in range(wide.single_outputs, len(outputs)):
            value = value_of(outputs[slot])
            builder.store(value, vector_in(results, wide.single_outputs, slot), align=_ALIGNMENT)
