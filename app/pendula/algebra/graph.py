"""The expression graph, in which equal subexpressions are one node and so are computed once.

Systems are written in SymPy, but are derived and compiled in this form. Nodes are hash-consed:
making one that exists already returns the same object, so `a is b` tests equality. Arithmetic on
nodes builds new ones, folding constants and dropping zeros and ones as it goes:

    x = variable("x")
    y = 2 * apply("sin", x) + 0
    evaluate([y], {"x": 0.5})

This module is hot while a system is derived, so its functions avoid needless calls.
"""

from __future__ import annotations

import math
import threading
import zlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.noise import uniform
from pendula.algebra.tape import MAX_LANES, Tape

# Every operation of the graph, with the NumPy function that defines it.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "pow": np.float_power,  # np.power's last bit depends on whether the exponent is an array
    "sin": np.sin,
    "cos": np.cos,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "atan2": np.arctan2,
    "erf": np.vectorize(math.erf, [float]),
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "round": np.rint,
    "frozen": np.positive,  # its operand, but with no derivative
    "uniform": uniform,
    "where": np.where,
    "less": np.less,
    "equal": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "sign": lambda value: 1.0 * (value > 0) - (value < 0),
    "within": lambda value, bound: np.abs(value) < bound,  # false for NaN, even in WGSL
    "is_number": lambda value: ~np.isnan(value),
    # The parts of a float, from which WGSL's exp and log are built.
    "fraction": lambda value: np.frexp(value)[0],
    "exponent": lambda value: 1.0 * np.frexp(value)[1],
    "two_to": np.exp2,
}


def _stacked_values(values: Sequence[Any], shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Broadcast some `values` to this `shape`, and lay them along a last axis."""
    result = np.empty((*shape, len(values)))
    for index, value in enumerate(values):
        result[..., index] = value
    return result


def _array_of(*entries: Any) -> NDArray[np.float64]:
    return _stacked_values(entries, np.broadcast_shapes(*set(map(np.shape, entries))))


def _entry_of(values: NDArray[np.float64], index: Any) -> NDArray[np.float64]:
    return values[..., int(index)]


# The operations on arrays, which lie along NumPy's last axis. arrays.py adds compiled routines.
ARRAY_OPERATIONS: dict[str, Callable[..., Any]] = {
    "array": _array_of,
    "entry": _entry_of,
}
# The operations whose result is true or false.
CONDITIONS = frozenset({"less", "equal", "and", "or", "not", "within", "is_number"})

Key = TypeVar("Key")


def _checksum(op: str, name: str = "", value: float = 0.0) -> int:
    """Hash a node's own fields, alike in every process."""
    return zlib.crc32(f"{op} {name} {value!r}".encode())


_CHECKSUMS = {op: _checksum(op) for op in OPERATIONS}


class Node:
    """A number, a named input, or an operation on other nodes.

    Make nodes with `node`, `variable`, `apply` and the operators, so that equal ones are shared.
    `<`, `>`, `&`, `|` and `~` build conditions, in which ZERO is false and ONE is true.

    Attributes:
        op: "number", "input", "rounding" (see ROUNDING), or one of OPERATIONS or ARRAY_OPERATIONS.
        args: The operands.
        name: An input's name, and otherwise empty.
        value: A number's value, and 0 for an input or an operation.
        rank: A hash of the whole expression, by which operands are sorted. It is the same in every
            process, so the generated code and its results are too.
    """

    __slots__ = ("__weakref__", "args", "name", "op", "rank", "value")

    def __init__(self, op: str, args: tuple[Node, ...], name: str, value: float) -> None:
        self.op = op
        self.args = args
        self.name = name
        self.value = value
        checksum = _CHECKSUMS[op] if op in _CHECKSUMS else _checksum(op, name, value)
        self.rank: int = hash((checksum, *[arg.rank for arg in args]))

    def __add__(self, other: Operand) -> Node:
        return _add(self, node(other))

    def __mul__(self, other: Operand) -> Node:
        return _multiply(self, node(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Operand) -> Node:
        return self + -node(other)

    def __rsub__(self, other: Operand) -> Node:
        return -self + other

    def __neg__(self) -> Node:
        if self.op == "neg":
            return self.args[0]
        return _make("neg", self)

    def __truediv__(self, other: Operand) -> Node:
        if self is ZERO:
            return ZERO
        divisor = node(other)
        if divisor is ONE:
            return self
        return _make("div", self, divisor)

    def __rtruediv__(self, other: Operand) -> Node:
        return node(other) / self

    def __pow__(self, exponent: Operand) -> Node:
        return _power(self, node(exponent))

    def __lt__(self, other: Operand) -> Node:
        return _make("less", self, node(other))

    def __gt__(self, other: Operand) -> Node:
        return node(other) < self

    def __and__(self, other: Node) -> Node:
        if self is ZERO or other is ZERO:
            return ZERO
        if self is ONE:
            return other
        if other is ONE:
            return self
        return _make("and", self, other)

    def __or__(self, other: Node) -> Node:
        if self is ONE or other is ONE:
            return ONE
        if self is ZERO:
            return other
        if other is ZERO:
            return self
        return _make("or", self, other)

    def __invert__(self) -> Node:
        return _make("not", self)

    def __abs__(self) -> Node:
        return _make("abs", self)


Operand = Node | float

_nodes: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_lock = threading.RLock()


def _intern(op: str, args: tuple[Node, ...] = (), name: str = "", value: float = 0.0) -> Node:
    """Return the one node with these fields, making it if there is none yet."""
    key = (op, *map(id, args)) if args else (op, name, repr(value))
    with _lock:
        found = _nodes.get(key)
        if found is None:
            found = Node(op, args, name, value)
            _nodes[key] = found
        return found


def node(value: Operand) -> Node:
    """Return the node for a number, or `value` itself if it is a node already."""
    if isinstance(value, Node):
        return value
    return _intern("number", value=float(value) + 0.0)  # adding 0.0 turns -0.0 into 0.0


def variable(name: str) -> Node:
    """Return the input called `name`. Internal names begin with "#", which no user's name can."""
    return _intern("input", name=name)


ZERO = node(0)
ONE = node(1)
_HALF = node(0.5)
_TWO = node(2)
# These two depend on the precision. They are never folded into other numbers, so that an f32
# program can replace them by the values in IN_F32.
ROUNDING = _intern("rounding", value=2.0**-52)  # machine epsilon
TINY = _intern("rounding", value=1e-290)  # keeps a divisor from zero
IN_F32 = {ROUNDING: node(2.0**-23), TINY: node(1e-30)}


def _make(op: str, *args: Node) -> Node:
    """Make an operation's node, or compute it now if its operands are all numbers."""
    if args[-1].op == args[0].op == "number" and all(arg.op == "number" for arg in args):
        with np.errstate(all="ignore"):
            return node(float(OPERATIONS[op](*(arg.value for arg in args))))
    return _intern(op, args)


def split_sign(a: Node) -> tuple[bool, Node]:
    """Return whether `a` has a minus sign in front, and `a` without that sign."""
    if a.op == "neg" or a.value < 0:
        return True, -a
    return False, a


def _add(a: Node, b: Node) -> Node:
    """Make a + b in a canonical form, so that it shares a node with b + a and with -a - b.

    A node's rank is a hash of its expression, which gives any two terms a fixed order.
    """
    if a is ZERO:
        return b
    if b is ZERO:
        return a
    a_is_negative, bare_a = split_sign(a)
    b_is_negative, bare_b = split_sign(b)
    if bare_a is bare_b and a_is_negative != b_is_negative:
        return ZERO
    # The term of lower rank goes first, and its sign goes outside the sum.
    if bare_a.rank > bare_b.rank:
        if b_is_negative:
            return -_make("add", -b, -a)
        return _make("add", b, a)
    if a_is_negative:
        return -_make("add", -a, -b)
    return _make("add", a, b)


def _multiply(a: Node, b: Node) -> Node:
    """Make a · b in a canonical form: the factors in order of rank, and any sign outside.

    A node's rank is a hash of its expression, so a · b and b · a come out as one node.
    """
    if a is ZERO or b is ZERO:
        return ZERO
    a_is_negative, a = split_sign(a)
    b_is_negative, b = split_sign(b)
    if a is ONE:
        result = b
    elif b is ONE:
        result = a
    elif b is _HALF:
        result = _halved(a)
    elif a is _HALF:
        result = _halved(b)
    elif a.rank > b.rank:
        result = _make("mul", b, a)
    else:
        result = _make("mul", a, b)
    if a_is_negative != b_is_negative:
        return -result
    return result


def _halved(a: Node) -> Node:
    """Make a / 2, which undoes a doubling.

    So the derivative of p²/2 is p itself, and collocation sees that p is a coordinate's speed.
    """
    if a.op == "mul" and a.args[0] is _TWO:
        return a.args[1]
    if a.op == "mul" and a.args[1] is _TWO:
        return a.args[0]
    return _make("mul", *sorted([a, _HALF], key=rank))


def _power(base: Node, exponent: Node) -> Node:
    """Make a power. Whole and half powers become products and roots, which are much quicker."""
    n = exponent.value
    if exponent.op != "number" or not math.isfinite(n) or (2 * n) % 1 != 0:
        return _make("pow", base, exponent)
    has_half = n % 1 != 0
    # (x·x)^n is |x|^(2n), which needs no root.
    if has_half and _is_square(base):
        return abs(base.args[0]) ** (2 * n)
    if n == -0.5:
        return 1 / base**0.5
    if n < 0:
        return (1 / base) ** -n
    if has_half:
        return base ** (n - 0.5) * _make("sqrt", base)
    if n == 0:
        return ONE
    half_power = base ** (n // 2)  # exponentiation by squaring
    if n % 2 == 1:
        return half_power * half_power * base
    return half_power * half_power


def _is_square(a: Node) -> bool:
    return a.op == "mul" and a.args[0] is a.args[1]


def where(condition: Node, yes: Operand, no: Operand) -> Node:
    """Make the choice that is `yes` where `condition` holds, and `no` elsewhere."""
    yes = node(yes)
    no = node(no)
    if yes is no:
        return yes
    if condition.op == "number":
        return yes if condition.value else no
    return _make("where", condition, yes, no)


# The operations that do more than fold constants when they are made.
_SIMPLIFYING: dict[str, Callable[..., Node]] = {
    "add": _add,
    "mul": _multiply,
    "neg": Node.__neg__,
    "div": Node.__truediv__,
    "pow": _power,
    "and": Node.__and__,
    "or": Node.__or__,
    "where": where,
    "array": lambda *entries: _intern("array", entries),  # which is no number, even of numbers
}


def apply(op: str, *operands: Operand) -> Node:
    """Apply `op`, a key of OPERATIONS, to `operands`, simplifying as the operators do."""
    args = map(node, operands)
    if op in _SIMPLIFYING:
        return _SIMPLIFYING[op](*args)
    return _make(op, *args)


def rank(a: Node) -> int:
    """Return the rank of `a`, as a key that sorts nodes alike in every process."""
    return a.rank


def total(terms: Iterable[Node]) -> Node:
    """Add up `terms`, from left to right."""
    return reduce(_add, terms, ZERO)


def product(factors: Iterable[Node]) -> Node:
    """Multiply `factors`, from left to right."""
    return reduce(_multiply, factors, ONE)


def dot(left: Iterable[Node], right: Iterable[Node]) -> Node:
    """Make the dot product of the vectors `left` and `right`, which are of one length."""
    return total(a * b for a, b in zip(left, right, strict=True))


def any_of(conditions: Iterable[Node]) -> Node:
    """Make the condition that at least one of some `conditions` holds."""
    return reduce(Node.__or__, conditions, ZERO)


def largest(values: Iterable[Node]) -> Node:
    """Make the maximum of one or more `values`."""
    return reduce(lambda a, b: where(a > b, a, b), values)


def is_sum_of_squares(a: Node) -> bool:
    """Say whether `a` is written as x·x + y·y + ..., and so cannot be negative."""
    non_sums = {part for part in walk([a]) if part.op != "add"}
    # Go down through the additions alone, and check each term that they reach.
    return all(part.op == "add" or _is_square(part) for part in walk([a], stop=non_sums))


def walk(outputs: Iterable[Node], stop: Container[Node] = ()) -> list[Node]:
    """List every node that the outputs need, each after its operands (a topological order).

    Args:
        outputs: The nodes to start from. They are listed too.
        stop: Nodes that are listed if they are reached, but whose operands are not followed.
    """
    ordered: dict[Node, None] = {}
    # These are stacks, since recursion would overflow on a deep graph.
    path: list[Node] = []
    pending = [iter(outputs)]  # what is left of those, and of the operands of each on the path
    while pending:
        for part in pending[-1]:
            if part in ordered:
                continue
            if part.args and part not in stop:
                path.append(part)
                pending.append(iter(part.args))
                break
            ordered[part] = None
        else:
            pending.pop()
            if path:
                ordered[path.pop()] = None
    return list(ordered)


class NodeTable(NamedTuple):
    """Some formulas as plain data.

    Attributes:
        rows: Each node's op, operands, name and value. An operand is the index of an earlier row.
        outputs: The row of each formula.
    """

    rows: list[tuple[str, list[int], str, float]]
    outputs: list[int]


def to_table(outputs: Iterable[Node]) -> NodeTable:
    """Write the formulas `outputs` as plain data."""
    outputs = list(outputs)
    row_of = {part: index for index, part in enumerate(walk(outputs))}
    rows = [(part.op, [row_of[arg] for arg in part.args], part.name, part.value) for part in row_of]
    return NodeTable(rows, [row_of[output] for output in outputs])


def from_table(table: NodeTable) -> list[Node]:
    """Give the very formulas that `to_table` wrote as this `table`."""
    parts: list[Node] = []
    for op, operands, name, value in table.rows:
        parts.append(_intern(op, tuple(map(parts.__getitem__, operands)), name, value))
    return [parts[row] for row in table.outputs]


def dependents(outputs: Iterable[Node], inputs: Iterable[Node]) -> set[Node]:
    """Return the `inputs`, and every node behind the `outputs` that depends on one of them."""
    found = set(inputs)
    for part in walk(outputs):
        if not found.isdisjoint(part.args):
            found.add(part)
    return found


def substitute(outputs: Mapping[Key, Node], replacements: Mapping[Node, Node]) -> dict[Key, Node]:
    """Replace nodes in several formulas, all at once: a replacement is not itself searched.

    Args:
        outputs: The formulas, under any keys.
        replacements: The new node for each old one, which need not be an input.

    Returns:
        The new formulas, under the same keys.
    """
    new = dict(replacements)
    replaced = new.keys()
    for part in walk(outputs.values(), stop=replacements):
        if not replaced.isdisjoint(part.args) and part not in replacements:
            new[part] = apply(part.op, *map(new.get, part.args, part.args))
    return {key: new.get(output, output) for key, output in outputs.items()}


def substituted(output: Node, replacements: Mapping[Node, Node]) -> Node:
    """Return the one formula `output` with the `replacements` made, as `substitute` makes them."""
    return substitute({0: output}, replacements)[0]


def rewritten(
    outputs: Iterable[Node], inputs: Iterable[Node], rules: Mapping[str, Callable[..., Node]]
) -> list[Node]:
    """Replace some operations by formulas, such as a sine by its polynomial.

    Args:
        outputs: The formulas to rewrite.
        inputs: Only the operations that depend on one of these are replaced.
        rules: By operation, a function that takes its operands and gives its replacement.
    """
    outputs = list(outputs)
    varying = set(inputs)
    new: dict[Node, Node] = {}
    for part in walk(outputs):
        if not varying.isdisjoint(part.args):
            varying.add(part)
            args = map(new.get, part.args, part.args)
            if part.op in rules:
                new[part] = rules[part.op](*args)
            else:
                new[part] = apply(part.op, *args)
    return [new.get(output, output) for output in outputs]


class _Evaluation:
    """What is prepared to compute some `outputs`, and kept in case they are wanted again."""

    def __init__(self, outputs: tuple[Node, ...]) -> None:
        self._outputs = outputs
        self._order = walk(outputs)
        self.is_repeated = False

    @cached_property
    def fits_a_tape(self) -> bool:
        """Whether every node is a single number, as a tape's registers are."""
        return not any(part.op in ARRAY_OPERATIONS for part in self._order)

    @cached_property
    def schedule(self) -> list[tuple[Node, list[Node]]]:
        """The nodes in order of evaluation, each with the operands that it is the last to use."""
        last_user = {arg: part for part in self._order for arg in part.args}
        for output in self._outputs:
            last_user.pop(output, None)  # an output is needed to the end
        finished: dict[Node, list[Node]] = {part: [] for part in self._order}
        for arg, part in last_user.items():
            finished[part].append(arg)
        return list(finished.items())

    @cached_property
    def tape(self) -> Tape:
        """The same as a tape, which takes longer to make than NumPy takes to compute them once."""
        return Tape(self._order, self._outputs, OPERATIONS)


_evaluation_of = lru_cache(maxsize=256)(_Evaluation)


def evaluate(outputs: Iterable[Node], inputs: Mapping[str, Any]) -> list[Any]:
    """Compute formulas with NumPy, in f64. Outside a function's domain they are NaN, unwarned.

    Args:
        outputs: The formulas.
        inputs: Each input's value, by name: numbers, or arrays that broadcast together.

    Returns:
        A value for each output. It has the broadcast shape of just the inputs that it uses.
    """
    outputs = tuple(outputs)
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for part, finished in _evaluation_of(outputs).schedule:
            if part.args:
                function = OPERATIONS.get(part.op) or ARRAY_OPERATIONS[part.op]
                values[part] = function(*[values[arg] for arg in part.args])
            elif part.op == "input":
                values[part] = np.asarray(inputs[part.name], np.float64)
            else:
                values[part] = np.asarray(part.value, np.float64)
            for arg in finished:  # they may be large arrays
                del values[arg]
    return [values[output] for output in outputs]


def stacked(
    outputs: Iterable[Node], inputs: Mapping[str, Any], shape: tuple[int, ...] = ()
) -> NDArray[np.float64]:
    """Compute formulas as `evaluate` does, but into one array.

    Formulas that are asked for again, at a few points, go by a tape: see tape.py.

    Args:
        outputs: The formulas.
        inputs: Each input's value, by name.
        shape: The shape that each output is broadcast to.

    Returns:
        An array of shape (*shape, number of outputs).
    """
    outputs = tuple(outputs)
    if not outputs:
        return np.empty((*shape, 0))
    evaluation = _evaluation_of(outputs)
    is_few = math.prod(shape) <= MAX_LANES
    if evaluation.is_repeated and Tape.loop and is_few and evaluation.fits_a_tape:
        return evaluation.tape.stacked(inputs, shape)
    evaluation.is_repeated = True
    return _stacked_values(evaluate(outputs, inputs), shape)
