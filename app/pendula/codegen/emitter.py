"""Writes single operations of the graph as LLVM instructions, on numbers or vectors of lanes."""

from collections.abc import Sequence

from pendula.algebra.noise import BITS, MIXER
from pendula.codegen.assembly import Function, Value, integer, real

# The graph's operations as LLVM's instructions, or as its own functions.
_BINARY = {
    "add": "fadd contract",
    "mul": "fmul contract",
    "div": "fdiv contract",
    "and": "and",
    "or": "or",
}
_COMPARISONS = {"less": "olt", "equal": "oeq"}
_LLVM_FUNCTIONS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "round": "rint"}

ALIGNMENT = 4  # bytes: all that is promised of an address


class Emitter:
    """Adds the graph's operations to a `function`, for one `precision` and one count of `lanes`.

    Attributes:
        real: LLVM's type for one number.
        type: LLVM's type for a line's value: a vector of those, unless there is one lane.
    """

    def __init__(self, function: Function, precision: str, lanes: int) -> None:
        self.function = function
        self.lanes = lanes
        self.real = "float" if precision == "f32" else "double"
        self.type = self.vector_of(self.real)
        self._suffix = f"v{lanes}{precision}" if lanes > 1 else precision

    def vector_of(self, element: str) -> str:
        """Give the type that has one such element for each lane."""
        return f"<{self.lanes} x {element}>" if self.lanes > 1 else element

    def number(self, value: float) -> Value:
        """Give a number with this `value` in every lane."""
        return self.broadcast(real(self.real, value))

    def broadcast(self, value: Value) -> Value:
        """Copy a single value into every lane."""
        if self.lanes == 1:
            return value
        vector = self.vector_of(value.type)
        first = self.function.value(vector, f"insertelement {vector} undef, {value}, i32 0")
        all_from_lane_0 = f"{self.vector_of('i32')} zeroinitializer"
        return self.function.value(vector, f"shufflevector {first}, {first}, {all_from_lane_0}")

    def load(self, memory: Value, slot: int) -> Value:
        """Read a `slot` of some `memory`. It has a number for each lane."""
        address = self.function.address(memory, self.type, integer(slot))
        return self.function.load(self.type, address, ALIGNMENT)

    def load_shared(self, memory: Value, index: int) -> Value:
        """Read the one number at this `index` of some `memory` into every lane."""
        address = self.function.address(memory, self.real, integer(index))
        return self.broadcast(self.function.load(self.real, address, ALIGNMENT))

    def store(self, value: Value, memory: Value, slot: int) -> None:
        """Write a `value`, which has a number for each lane, to a `slot` of some `memory`."""
        address = self.function.address(memory, self.type, integer(slot))
        self.function.store(value, address, ALIGNMENT)

    def operation(self, op: str, args: Sequence[Value]) -> Value:
        """Apply `op`, which is one of the graph's operations, to the values `args`."""
        function = self.function
        first = args[0]
        if op in _BINARY:
            return function.binary(_BINARY[op], *args)
        if op == "neg":
            return function.value(first.type, f"fneg contract {first}")
        if op == "where":
            return function.value(args[1].type, f"select {first}, {args[1]}, {args[2]}")
        if op in _COMPARISONS:
            comparison = f"fcmp {_COMPARISONS[op]} {first}, {args[1].name}"
            return function.value(self.vector_of("i1"), comparison)
        if op in _LLVM_FUNCTIONS:
            return function.call(f"llvm.{_LLVM_FUNCTIONS[op]}.{self._suffix}", self.type, args)
        if op == "not":
            return function.binary("xor", first, self.broadcast(Value("i1", "true")))
        if op == "within":
            return self.operation("less", [self.operation("abs", [first]), args[1]])
        if op == "is_number":
            return self.operation("equal", [first, first])
        if op == "frozen":
            return first
        if op == "uniform":
            return self._uniform_noise(args)
        return self._call_c_library(op, args)

    def _call_c_library(self, name: str, args: Sequence[Value]) -> Value:
        """Call the C library's function of that name in f64, a lane at a time.

        A lane is one of the cases that a vector holds. In a vector, f32 is widened for the call.
        """
        function = self.function
        if self.lanes == 1:
            return function.call(name, "double", args)
        results = function.on_stack(self.type)
        with function.loop(self.lanes) as lane:
            numbers = [function.value(self.real, f"extractelement {arg}, {lane}") for arg in args]
            doubles = [function.converted("fpext", number, "double") for number in numbers]
            value = function.converted("fptrunc", function.call(name, "double", doubles), self.real)
            function.store(value, function.address(results, self.real, lane), ALIGNMENT)
        return function.load(self.type, results, ALIGNMENT)

    def _uniform_noise(self, words: Sequence[Value]) -> Value:
        """Hash whole numbers into one between 0 and 1, to the bit as algebra/noise.py does."""
        function = self.function

        def by_number(op: str, value: Value, number: int) -> Value:
            return function.binary(op, value, self.broadcast(integer(number)))

        state = self.broadcast(integer(1))
        for word in words:
            state = function.binary("xor", state, function.converted("fptosi", word, state.type))
            for shift, factor in MIXER:
                state = function.binary("xor", state, by_number("lshr", state, shift))
                state = by_number("mul", state, factor)
        top_bits = function.converted("sitofp", by_number("lshr", state, 32 - BITS), self.type)
        centred = function.binary("fadd", top_bits, self.number(0.5))
        return function.binary("fmul", centred, self.number(2**-BITS))


class UnoptimisedEmitter(Emitter):
    """Emits single numbers for LLVM to compile as they stand, and so does two things for it."""

    def __init__(self, function: Function, precision: str, lanes: int) -> None:
        super().__init__(function, precision, lanes)
        self._bits = "i32" if precision == "f32" else "i64"
        self._negated: dict[Value, Value] = {}  # the operand of each negation

    def operation(self, op: str, args: Sequence[Value]) -> Value:
        """Apply `op`, which is one of the graph's operations, to the values `args`."""
        function = self.function
        # A choice of floats would become a branch. One of integers is a conditional move.
        if op == "where" and args[1].type == self.real:
            options = [function.converted("bitcast", arg, self._bits) for arg in args[1:]]
            chosen = super().operation(op, [args[0], *options])
            return function.converted("bitcast", chosen, self.real)
        # A negation takes four instructions, and most are only added to something.
        if op == "add" and args[1] in self._negated:
            return function.binary("fsub", args[0], self._negated[args[1]])
        result = super().operation(op, args)
        if op == "neg":
            self._negated[result] = args[0]
        return result
