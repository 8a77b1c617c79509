"""The graph as SymPy expressions to compute with: exact, and in functions that `subs` and `lambdify` know."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

import sympy as sp
from sympy.core.function import AppliedUndef

from pendula.algebra.graph import ZERO, Node, is_sum_of_squares, substitute, walk
from pendula.algebra.latex import gathered, to_sympy, written_size
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import Expression

MOST_WRITTEN = 30_000  # parts of the expressions. Past that, those which they share get names.
MOST_GATHERED = 4000
MOST_NESTED = 4  # choices within a condition, where SymPy multiplies out all their cases

Parts = dict[Expression, Expression]


def written_out(
    formulas: Sequence[Node], rates: Sequence[Node], others: Sequence[Node], names: Iterator[str]
) -> tuple[list[Expression], Parts]:
    """As short as they can quickly be made, with any parts that need `names`. Raises TooLong."""
    formulas = _unguarded(formulas)
    with suppress(TooLong):
        pairs = zip(tidy(formulas, rates, others), formulas, strict=True)
        formulas = [min(pair, key=lambda each: written_size([each])) for pair in pairs]
    written, parts = to_sympy(formulas, MOST_WRITTEN, names, digits=None)
    size = size_of(written, parts)
    if size > MOST_WRITTEN and parts:
        return written, parts
    for name, part in reversed(
        parts.items()
    ):  # SymPy has cancelled so much that no names are needed
        written = [each.xreplace({name: part}) for each in written]
    symbols = [sp.Symbol(each.name) for each in rates]
    return [gathered(each, symbols) for each in written] if size <= MOST_GATHERED else written, {}


def _unguarded(formulas: Sequence[Node]) -> list[Node]:
    """The slope of a distance as in a book, without the case in which that distance is zero."""
    tests = [
        each.args[0] for each in walk(formulas) if each.op == "where" and each.args[0].op == "equal"
    ]
    never = {
        each: ZERO for each in tests if each.args[1] is ZERO and _is_squared_distance(each.args[0])
    }
    return [*substitute(dict(enumerate(formulas)), never).values()]


def _is_squared_distance(formula: Node) -> bool:
    """A rounded crease adds its width to the squares."""
    terms = formula.args if formula.op == "add" else [formula]
    return all(
        is_sum_of_squares(each) or (each.op == "number" and each.value > 0) for each in terms
    )


def size_of(
    expressions: Sequence[Expression], parts: Mapping[Expression, Expression] | None = None
) -> int:
    """How many parts they have, with the named ones spelled out."""
    named: dict[Expression, int] = {}

    @cache
    def size(part: Expression) -> int:
        return named.get(part) or 1 + sum(map(size, part.args))

    for name, part in (parts or {}).items():
        named[name] = size(part)
    return sum(map(size, expressions))


def _cases(condition: Expression, yes: Expression = 1, no: Expression = 0) -> Expression:
    if len(condition.atoms(sp.Piecewise)) > MOST_NESTED:
        raise TooLong
    return sp.Piecewise((yes, condition), (no, True))


_FUNCTIONS: dict[str, Callable[..., Expression]] = {
    "less": sp.Lt, "at_most": sp.Le, "equal": sp.Eq, "and": sp.And, "or": sp.Or, "not": sp.Not,
    "holds": _cases, "cases": _cases, "H": sp.Heaviside, "sgn": sp.sign, "round": lambda x: sp.floor(x + sp.S.Half),
    "max": partial(sp.Max, evaluate=False), "min": partial(sp.Min, evaluate=False),
}  # fmt: skip


def computable(expressions: Sequence[Expression]) -> list[Expression]:
    """With SymPy's own choices and conditions. Raises TooLong."""

    @cache
    def converted(part: Expression) -> Expression:
        args = tuple(map(converted, part.args))
        if isinstance(part, AppliedUndef):
            return _FUNCTIONS[part.name](*args)
        return part if args == part.args else part.func(*args)

    return [*map(converted, expressions)]
