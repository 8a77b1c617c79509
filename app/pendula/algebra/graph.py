"""Expressions as a graph in which equal parts are one node, so nothing is ever computed twice.

SymPy is the language that systems are written in; this is the form they are derived and compiled in.
"""

from __future__ import annotations

import math
import threading
import zlib
from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.noise import uniform

OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add, "mul": np.multiply, "div": np.divide, "neg": np.negative, "pow": np.power,
    "sin": np.sin, "cos": np.cos, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "atan2": np.arctan2, "erf": np.vectorize(math.erf, [float]), "exp": np.exp, "log": np.log, "sqrt": np.sqrt,
    "abs": np.abs, "floor": np.floor, "round": np.rint, "uniform": uniform, "where": np.where,
    "less": np.less, "equal": np.equal, "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
    "sign": lambda value: 1.0 * (value > 0) - (value < 0),
    "within": lambda value, bound: np.abs(value) < bound,  # false for NaN, even in WGSL
    "is_number": lambda value: ~np.isnan(value),
    # The parts of a float, from which WGSL's exp and log are built.
    "fraction": lambda value: np.frexp(value)[0], "exponent": lambda value: 1.0 * np.frexp(value)[1], "two_to": np.exp2,
}  # fmt: skip
CONDITIONS = frozenset({"less", "equal", "and", "or", "not", "within", "is_number"})

Key = TypeVar("Key")


class Node:
    """A number, a named input, or one of OPERATIONS on other nodes. Equal nodes are the same object."""

    __slots__ = ("__weakref__", "args", "name", "op", "rank", "value")

    def __init__(self, op: str, args: tuple[Node, ...], name: str, value: float) -> None:
        self.op, self.args, self.name, self.value = op, args, name, value
        # An order that is the same in every process, so that the generated code and its bits are too.
        self.rank: int = hash(
            (zlib.crc32(f"{op} {name} {value!r}".encode()), *(arg.rank for arg in args))
        )

    def __add__(self, other: Operand) -> Node:
        return _add(self, node(other))

    def __mul__(self, other: Operand) -> Node:
        return _multiply(self, node(other))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Operand) -> Node:
        return self + -node(other)

    def __rsub__(self, other: Operand) -> Node:
        return -self + other

    def __neg__(self) -> Node:
        return self.args[0] if self.op == "neg" else _make("neg", self)

    def __truediv__(self, other: Operand) -> Node:
        return self if self is ZERO or node(other) is ONE else _make("div", self, node(other))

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
        return other if self is ONE else self if other is ONE else _make("and", self, other)

    def __or__(self, other: Node) -> Node:
        if self is ONE or other is ONE:
            return ONE
        return other if self is ZERO else self if other is ZERO else _make("or", self, other)

    def __invert__(self) -> Node:
        return _make("not", self)

    def __abs__(self) -> Node:
        return _make("abs", self)


Operand = Node | float

_nodes: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_lock = threading.RLock()


def _intern(op: str, args: tuple[Node, ...] = (), name: str = "", value: float = 0.0) -> Node:
    key = (op, name, repr(value), *map(id, args))
    with _lock:
        found = _nodes.get(key)
        if found is None:
            found = _nodes[key] = Node(op, args, name, value)
        return found


def node(value: Operand) -> Node:
    return value if isinstance(value, Node) else _intern("number", value=float(value) + 0.0)


def variable(name: str) -> Node:
    return _intern("input", name=name)


ZERO, ONE = node(0), node(1)
# These two are never folded into other numbers, so that f32 can put its own for them.
ROUNDING = _intern("rounding", value=2.0**-52)
TINY = _intern("rounding", value=1e-290)  # keeps a divisor from zero
IN_F32 = {ROUNDING: node(2.0**-23), TINY: node(1e-30)}


def _make(op: str, *args: Node) -> Node:
    if all(arg.op == "number" for arg in args):
        with np.errstate(all="ignore"):
            return node(float(OPERATIONS[op](*(arg.value for arg in args))))
    return _intern(op, args)


def unsigned(a: Node) -> tuple[bool, Node]:
    """Whether it has a minus sign in front, and what is left without that."""
    return (True, -a) if a.op == "neg" or a.value < 0 else (False, a)


def _add(a: Node, b: Node) -> Node:
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    (minus_a, size_a), (minus_b, size_b) = unsigned(a), unsigned(b)
    if size_a is size_b and minus_a != minus_b:
        return ZERO
    if size_a.rank > size_b.rank:
        a, b, minus_a = b, a, minus_b
    return -_make("add", -a, -b) if minus_a else _make("add", a, b)  # a - b and b - a share a node


def _multiply(a: Node, b: Node) -> Node:
    if a is ZERO or b is ZERO:
        return ZERO
    (minus_a, a), (minus_b, b) = unsigned(a), unsigned(b)
    size = b if a is ONE else a if b is ONE else _make("mul", *sorted((a, b), key=rank))
    return -size if minus_a != minus_b else size


def _power(base: Node, exponent: Node) -> Node:
    """Whole and half powers become products, which are much quicker."""
    n = exponent.value
    if exponent.op != "number" or not math.isfinite(n) or (2 * n) % 1:
        return _make("pow", base, exponent)
    if n % 1 and base.op == "mul" and base.args[0] is base.args[1]:
        return abs(base.args[0]) ** (2 * n)
    if n < 0:
        return 1 / base**-n if n == -0.5 else (1 / base) ** -n
    if n % 1:
        return base ** (n - 0.5) * _make("sqrt", base)
    if n == 0:
        return ONE
    half = base ** (n // 2)
    return half * half * base if n % 2 else half * half


def where(condition: Node, yes: Operand, no: Operand) -> Node:
    yes, no = node(yes), node(no)
    if condition.op == "number" or yes is no:
        return yes if condition.value else no
    return _make("where", condition, yes, no)


_SIMPLIFIED: dict[str, Callable[..., Node]] = {
    "add": _add, "mul": _multiply, "neg": Node.__neg__, "div": Node.__truediv__, "pow": _power,
    "and": Node.__and__, "or": Node.__or__, "where": where,
}  # fmt: skip


def apply(op: str, *operands: Operand) -> Node:
    args = map(node, operands)
    return _SIMPLIFIED[op](*args) if op in _SIMPLIFIED else _make(op, *args)


def rank(a: Node) -> int:
    return a.rank


def total(terms: Iterable[Node]) -> Node:
    return reduce(_add, terms, ZERO)


def product(factors: Iterable[Node]) -> Node:
    return reduce(_multiply, factors, ONE)


def dot(left: Iterable[Node], right: Iterable[Node]) -> Node:
    return total(a * b for a, b in zip(left, right, strict=True))


def largest(values: Iterable[Node]) -> Node:
    return reduce(lambda a, b: where(a > b, a, b), values)


def is_sum_of_squares(a: Node) -> bool:
    terms = walk([a], stop={each for each in walk([a]) if each.op != "add"})
    return all(
        each.op == "add" or (each.op == "mul" and each.args[0] is each.args[1]) for each in terms
    )


def walk(outputs: Iterable[Node], stop: Container[Node] = ()) -> list[Node]:
    """Every node that the outputs need, each after its arguments. What lies behind `stop` is left out."""
    ordered: dict[Node, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        top = pending[-1]
        missing = [] if top in stop else [arg for arg in top.args if arg not in ordered]
        if missing:
            pending += missing[::-1]
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def dependents(outputs: Iterable[Node], inputs: Iterable[Node]) -> set[Node]:
    """The inputs, and those nodes behind the outputs that change with them."""
    found = set(inputs)
    for each in walk(outputs):
        if not found.isdisjoint(each.args):
            found.add(each)
    return found


def substitute(outputs: Mapping[Key, Node], replacements: Mapping[Node, Node]) -> dict[Key, Node]:
    """The outputs with all the replacements made at once."""
    new = dict(replacements)
    for each in walk(outputs.values(), stop=replacements):
        if each not in replacements and any(arg in new for arg in each.args):
            new[each] = apply(each.op, *(new.get(arg, arg) for arg in each.args))
    return {key: new.get(output, output) for key, output in outputs.items()}


def substituted(output: Node, replacements: Mapping[Node, Node]) -> Node:
    return substitute({0: output}, replacements)[0]


def rewritten(
    outputs: Iterable[Node], inputs: Iterable[Node], rules: Mapping[str, Callable[..., Node]]
) -> list[Node]:
    """The outputs with each operation that has a rule spelled out by it, wherever it changes with the inputs."""
    outputs = list(outputs)
    varying, new = dependents(outputs, inputs), dict[Node, Node]()
    for each in walk(outputs):
        if each.args and each in varying:
            args = [new.get(arg, arg) for arg in each.args]
            new[each] = rules[each.op](*args) if each.op in rules else apply(each.op, *args)
    return [new.get(output, output) for output in outputs]


@lru_cache(maxsize=64)
def _schedule(outputs: tuple[Node, ...]) -> list[tuple[Node, list[Node]]]:
    """The nodes in order, each with those that are not needed after it."""
    order, kept = walk(outputs), set(outputs)
    last_user = {arg: each for each in order for arg in each.args if arg not in kept}
    return [(each, [arg for arg in set(each.args) if last_user.get(arg) is each]) for each in order]


def evaluate(
    outputs: Iterable[Node], inputs: Mapping[str, Any], **own: Callable[..., Any]
) -> list[Any]:
    """The outputs' values by NumPy, in f64, for inputs that are numbers or arrays. `own` replace operations."""
    outputs, operations = tuple(outputs), OPERATIONS | own
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for each, spent in _schedule(outputs):
            if each.args:
                values[each] = operations[each.op](*[values[arg] for arg in each.args])
            else:
                values[each] = np.asarray(
                    inputs[each.name] if each.op == "input" else each.value, np.float64
                )
            for arg in spent:
                del values[arg]
    return [values[output] for output in outputs]


def stacked(
    outputs: Iterable[Node], inputs: Mapping[str, Any], shape: tuple[int, ...] = ()
) -> NDArray[np.float64]:
    """The same as one array, of that shape and then an axis for the outputs."""
    values = evaluate(outputs, inputs)
    result = np.empty((*shape, len(values)))
    for index, value in enumerate(values):
        result[..., index] = value
    return result
