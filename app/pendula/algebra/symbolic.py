"""From the graph back to SymPy expressions, for people to read or to compute with.

`to_sympy` converts node by node, and `short_expressions` also simplifies. Both write conditions and
choices as undefined functions, since SymPy would rearrange its own, slowly. latex.py prints those,
and `with_sympy_logic` turns them into the ones that `subs` and `lambdify` know.

An expression's size is the number of its operations and operands, with nothing shared.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.simplify.fu import TR10i

from pendula.algebra.conditions import is_at_most, is_nan_guard
from pendula.algebra.graph import CONDITIONS, ONE, ZERO, Node, is_sum_of_squares, substitute, walk
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import Expression, acot

# Past these sizes, the subexpressions that are used more than once get names.
MAX_TYPESET_SIZE = 6000
MAX_COMPUTABLE_SIZE = 30_000
MAX_UNNAMED_OPERATIONS = 3  # a subexpression with no more is not worth a name
MAX_COLLECTED_SIZE = 4000  # past this, terms are not collected
MAX_EXPANDED_TERMS = 150  # that are multiplied out, to find compound angles
MAX_NESTED_CHOICES = 4  # within a condition, where SymPy multiplies out all their cases
_MAX_DENOMINATOR = 100  # of a number that is written as a fraction

NamedParts = dict[Expression, Expression]  # the subexpression that each new symbol stands for

LESS = sp.Function("less")
AT_MOST = sp.Function("at_most")
EQUAL = sp.Function("equal")
AND = sp.Function("and")
OR = sp.Function("or")
NOT = sp.Function("not")
INDICATOR = sp.Function("holds")  # of a condition: 1 where it holds, and 0 elsewhere
CASES = sp.Function("cases")  # cases(condition, yes, no)
_STEP = sp.Function("H")
_SIGN = sp.Function("sgn")
_MAX = sp.Function("max")
_MIN = sp.Function("min")

# The graph's operations that SymPy does not have under the same name.
_OPERATIONS: dict[str, Callable[..., Expression]] = {
    "add": sp.Add,
    "mul": sp.Mul,
    "pow": sp.Pow,
    "abs": sp.Abs,
    "neg": lambda a: -a,
    "div": lambda a, b: a / b,
    "within": lambda value, bound: LESS(sp.Abs(value), bound),
    "sign": _SIGN,
}


def to_sympy(
    outputs: Sequence[Node],
    most: int = MAX_TYPESET_SIZE,
    names: Iterator[str] | None = None,
    digits: int | None = 12,
) -> tuple[list[Expression], NamedParts]:
    """Convert formulas to SymPy, naming their shared subexpressions if they are long.

    Conditions and choices become undefined functions, which can be printed. To compute with the
    result, pass it through `with_sympy_logic`.

    Args:
        outputs: The formulas.
        most: The largest size at which they are written out in full.
        names: Gives the names for shared subexpressions. By default they are S₁, S₂, ... in LaTeX.
        digits: The significant digits of numbers, or None to keep them all.

    Returns:
        An expression for each output, and the named subexpressions, each after those that it uses.

    Raises:
        TooLong: If the graph has more than `most` nodes, so that names would not help.
    """
    nodes = walk(outputs)
    if len(nodes) > most:
        raise TooLong
    if names is None:
        names = (rf"\mathcal{{S}}_{{{number}}}" for number in count(1))
    is_long = _unshared_size(outputs) > most
    uses = Counter(arg for part in nodes for arg in part.args)
    written: dict[Node, Expression] = {}
    named: NamedParts = {}
    for part in nodes:
        if part.op == "number":
            expression = _number(part.value, digits)
        elif part.op == "input":
            expression = sp.Symbol(part.name)
        else:
            expression = _operation(part, written)
            # A name stands for a number, so a condition gets none.
            may_be_named = is_long and uses[part] > 1 and part.op not in CONDITIONS
            if may_be_named and sp.count_ops(expression) > MAX_UNNAMED_OPERATIONS:
                name = sp.Symbol(next(names))
                named[name] = expression
                expression = name
        written[part] = expression
    return [written[output] for output in outputs], named


def with_roots_named(expressions: Sequence[Expression]) -> tuple[list[Expression], NamedParts]:
    """Give a name to each long square root that recurs in `expressions`, as a spring's length does.

    Returns:
        The expressions with the names in them, and the root that each name stands for.
    """
    roots = [
        part
        for expression in expressions
        for part in sp.preorder_traversal(expression)
        if part.is_Pow and (2 * part.exp).is_odd
    ]
    names: dict[Expression, Expression] = {}  # by what is under the root
    for base, uses in Counter(root.base for root in roots).items():
        if uses > 1 and sp.count_ops(base) > MAX_UNNAMED_OPERATIONS:
            names[base] = sp.Symbol(rf"\mathcal{{R}}_{{{len(names) + 1}}}")
    powers = {root: names[root.base] ** (2 * root.exp) for root in roots if root.base in names}
    named = {name: sp.sqrt(base.xreplace(powers)) for base, name in names.items()}
    return [expression.xreplace(powers) for expression in expressions], named


def _unshared_size(outputs: Sequence[Node]) -> int:
    """Count the nodes that these formulas would have as trees."""
    sizes: dict[Node, int] = {}
    for part in walk(outputs):
        sizes[part] = 1 + sum(sizes[arg] for arg in part.args)
    return sum(sizes[output] for output in outputs)


def _number(value: float, digits: int | None) -> Expression:
    """Write a number as a fraction, a fraction's root, or one with π or log 10, if it is one.

    Any other is a decimal with so many significant `digits`, or with all of them for None.
    """
    if not math.isfinite(value):
        return sp.Float(value)
    size = min(abs(value), 1e6)  # larger numbers stay decimal
    candidates = (
        _nearest_fraction(size),
        sp.sqrt(_nearest_fraction(size * size)),
        _nearest_fraction(size / math.pi) * sp.pi,
        _nearest_fraction(size / math.log(10)) * sp.log(10),
        _nearest_fraction(size * math.log(10)) / sp.log(10),
    )
    for candidate in candidates:
        if math.isclose(candidate, abs(value), rel_tol=1e-15):
            return candidate if value > 0 else -candidate
    if digits:
        return sp.Float(value, digits)
    return sp.Float(repr(value))


def _nearest_fraction(value: float) -> Expression:
    return sp.Rational(value).limit_denominator(_MAX_DENOMINATOR)


def _operation(part: Node, written: Mapping[Node, Expression]) -> Expression:
    """Convert one operation, given the expressions that are `written` for the nodes behind it."""
    if part.op == "where":
        return _choice(part, written)
    if is_at_most(part):
        return AT_MOST(*(written[arg] for arg in part.args[0].args))
    args = [written[arg] for arg in part.args]
    if part.op in _OPERATIONS:
        return _OPERATIONS[part.op](*args)
    if hasattr(sp, part.op):
        return getattr(sp, part.op)(*args)
    return sp.Function(part.op)(*args)


def _choice(choice: Node, written: Mapping[Node, Expression]) -> Expression:
    """Convert a `where`. One that came from max, min, sign, Heaviside or acot gets its name back.

    `written` has the expression for each node behind it. A choice that only passes on a NaN is left
    out, and its usual value is written.
    """
    condition, yes, no = choice.args
    if is_nan_guard(choice):
        return written[yes]
    if condition.op == "less":
        low, high = condition.args
        if no.op == "atan2" and choice is acot(low):
            return sp.acot(written[low])
        if {yes, no} == {low, high}:
            return _extreme(written[yes], written[no], is_max=yes is high)
        has_opposite_test = no.op == "where" and no.args[0].op == "less"
        if has_opposite_test and no.args[0].args == (high, low):
            outcomes = [yes, *no.args[1:]]  # if low < high, if high < low, and if they are equal
            numbers = [outcome.value for outcome in outcomes if outcome.op == "number"]
            if numbers == [-1, 1, 0]:
                return _SIGN(written[low] - written[high])
            if numbers == [1, 0, 0.5]:
                return _STEP(written[high] - written[low])
    if yes is ONE and no is ZERO:
        return INDICATOR(written[condition])
    return CASES(written[condition], written[yes], written[no])


def _extreme(a: Expression, b: Expression, is_max: bool) -> Expression:
    """Write max(a, b) or min(a, b). The graph has min(a, b) as -max(-a, -b), which is undone."""
    if a.could_extract_minus_sign() and b.could_extract_minus_sign():
        opposite = _MIN if is_max else _MAX
        return -opposite(-a, -b)
    function = _MAX if is_max else _MIN
    return function(a, b)


def collected_by_rates(expression: Expression, rates: Collection[Expression]) -> Expression:
    """Collect the terms of `expression` by products of the `rates`, and find compound angles.

    It is returned as it is if multiplying it out would take too long.
    """
    for part in (expression, *expression.atoms(sp.Mul)):
        if _terms_if_expanded(part) > MAX_EXPANDED_TERMS:
            return expression
    coefficients: dict[Expression, Expression] = {}
    for term in sp.Add.make_args(sp.expand_mul(expression, deep=True)):
        coefficient, in_rates = term.as_independent(*rates, as_Add=False)
        coefficients[in_rates] = coefficients.get(in_rates, 0) + coefficient
    terms = []
    for in_rates, coefficient in coefficients.items():
        # TR10i turns cos a cos b + sin a sin b into cos(a - b), and the like.
        compound = TR10i(_with_squares_cancelled(coefficient))
        terms.append(sp.factor_terms(compound) * in_rates)
    return sp.Add(*terms)


def _terms_if_expanded(expression: Expression) -> float:
    """Count the terms that multiplying out its sums and products would give."""
    if expression.is_Add:
        return sum(map(_terms_if_expanded, expression.args))
    if expression.is_Mul:
        return math.prod(map(_terms_if_expanded, expression.args))
    return 1.0


def _with_squares_cancelled(expression: Expression) -> Expression:
    """Put 1 - sin² for cos², for each angle where that leaves fewer terms."""
    angles = {cosine.args[0] for cosine in expression.atoms(sp.cos)}
    for angle in sorted(angles, key=str):
        cos_squared = sp.cos(angle) ** 2
        sin_squared = sp.sin(angle) ** 2
        if expression.has(cos_squared) and expression.has(sin_squared):
            replaced = sp.expand_mul(expression.xreplace({cos_squared: 1 - sin_squared}))
            if len(sp.Add.make_args(replaced)) < len(sp.Add.make_args(expression)):
                expression = replaced
    return expression


def short_expressions(
    formulas: Sequence[Node], rates: Sequence[Node], others: Sequence[Node], names: Iterator[str]
) -> tuple[list[Expression], NamedParts]:
    """Convert formulas to SymPy, with all their digits and as short as they can quickly be made.

    Args:
        formulas: The formulas.
        rates: The velocities, by whose products the terms are collected.
        others: The other inputs that vary, such as coordinates and time.
        names: Gives the names for shared subexpressions, if any are needed.

    Returns:
        An expression for each formula, and the named subexpressions.

    Raises:
        TooLong: If they are too long even with names.
    """
    formulas = without_zero_distance_cases(formulas)
    with suppress(TooLong):
        # Keep the shorter of each formula and its tidied form.
        pairs = zip(tidy(formulas, rates, others), formulas, strict=True)
        formulas = [min(pair, key=lambda form: _unshared_size([form])) for pair in pairs]
    expressions, named = to_sympy(formulas, MAX_COMPUTABLE_SIZE, names, digits=None)
    size = expression_size(expressions, named)
    if size > MAX_COMPUTABLE_SIZE and named:
        return expressions, named

    # If there are names, SymPy has cancelled so much that they are not needed after all.
    for name, part in reversed(named.items()):
        expressions = [expression.xreplace({name: part}) for expression in expressions]
    if size <= MAX_COLLECTED_SIZE:
        symbols = [sp.Symbol(rate.name) for rate in rates]
        expressions = [collected_by_rates(expression, symbols) for expression in expressions]
    return expressions, {}


def without_zero_distance_cases(formulas: Sequence[Node]) -> list[Node]:
    """Write the derivative of a distance as a book does, with no case for a distance of zero.

    The derivative of √s has a choice that gives 0 where s = 0. If s is a squared distance, that
    test is replaced by false in the `formulas`, which removes the choice.
    """
    never_true = {}
    for part in walk(formulas):
        if part.op == "where" and part.args[0].op == "equal":
            test = part.args[0]
            left, right = test.args
            if right is ZERO and _is_squared_distance(left):
                never_true[test] = ZERO
    return list(substitute(dict(enumerate(formulas)), never_true).values())


def _is_squared_distance(formula: Node) -> bool:
    """Say whether it is a sum of squares, or that plus a positive number.

    Such a number is added where the corner of an abs or a hypot is rounded off.
    """
    terms = formula.args if formula.op == "add" else [formula]
    return all(
        is_sum_of_squares(term) or (term.op == "number" and term.value > 0) for term in terms
    )


def expression_size(
    expressions: Sequence[Expression], parts: Mapping[Expression, Expression] | None = None
) -> int:
    """Return the total size of `expressions`, with any named `parts` counted in full.

    The size is the number of operations and operands, with nothing shared. `parts` has the
    subexpression that each symbol stands for, each after those that it uses.
    """
    named_sizes: dict[Expression, int] = {}

    @cache
    def size(expression: Expression) -> int:
        if expression in named_sizes:
            return named_sizes[expression]
        return 1 + sum(map(size, expression.args))

    if parts:
        for name, part in parts.items():
            named_sizes[name] = size(part)
    return sum(map(size, expressions))


def _piecewise(condition: Expression, yes: Expression = 1, no: Expression = 0) -> Expression:
    """Make SymPy's choice of `yes` or `no`. Raise TooLong if its condition has too many choices."""
    if len(condition.atoms(sp.Piecewise)) > MAX_NESTED_CHOICES:
        raise TooLong
    return sp.Piecewise((yes, condition), (no, True))


# SymPy's own form of each undefined function that `to_sympy` writes.
_SYMPY_FORMS: dict[str, Callable[..., Expression]] = {
    "less": sp.Lt,
    "at_most": sp.Le,
    "equal": sp.Eq,
    "and": sp.And,
    "or": sp.Or,
    "not": sp.Not,
    "holds": _piecewise,
    "cases": _piecewise,
    "H": sp.Heaviside,
    "sgn": sp.sign,
    "round": lambda x: sp.floor(x + sp.S.Half),
    "max": partial(sp.Max, evaluate=False),
    "min": partial(sp.Min, evaluate=False),
}


def with_sympy_logic(expressions: Sequence[Expression]) -> list[Expression]:
    """Return `expressions` with SymPy's own conditions and choices, so that it can compute them.

    Raises:
        TooLong: If a condition has too many choices in it.
    """

    @cache
    def converted(part: Expression) -> Expression:
        args = tuple(map(converted, part.args))
        if isinstance(part, AppliedUndef):
            return _SYMPY_FORMS[part.name](*args)
        if args == part.args:
            return part
        return part.func(*args)

    return [converted(expression) for expression in expressions]
