"""Cancel what a derivation leaves behind, as one would by hand.

Expressions are multiplied out over the rates and the sines and cosines, sin² + cos² is cancelled, and
terms are gathered again with their parameters in front, where they are computed once for a whole run.
"""

from collections import defaultdict
from collections.abc import Sequence

from pendula.algebra.graph import ONE, Node, apply, dependents, node, product, rank, total, walk

Monomial = tuple[Node, ...]  # factors in order of rank, with repeats
Polynomial = dict[Monomial, float]

MOST_TERMS = 20_000


class TooLong(Exception):
    """Multiplying out would give more terms than it could save."""


def tidy(outputs: Sequence[Node], rates: Sequence[Node], others: Sequence[Node]) -> list[Node]:
    """Equal expressions, gathered. `others` are the inputs that vary besides the rates."""
    nodes = walk(outputs)
    varying = dependents(outputs, [*rates, *others])
    waves = [each for each in nodes if each.op in ("sin", "cos") and each in varying]
    # Other sums, such as r - l0, stay whole: opening them would only lose digits.
    opened = dependents(outputs, [*rates, *waves])
    expanded: dict[Node, Polynomial] = {}
    whole = {each for each in nodes if each.op not in ("add", "mul", "neg")}
    whole |= {each for each in nodes if each.op == "add" and each not in opened}
    budget = _Budget()
    for each in walk(outputs, stop=whole):
        if each.op == "number":
            expanded[each] = {(): each.value}
        elif each.op in ("sin", "cos"):
            expanded[each] = _wave(each.op, each.args[0], others, budget)
        elif each in whole:
            expanded[each] = {(each,): 1.0}
        else:
            first, *rest = (expanded[arg] for arg in each.args)
            combine = budget.plus if each.op == "add" else budget.times
            expanded[each] = combine(first, rest[0] if rest else {(): -1.0})
    results = [_cancel_squares(expanded[output]) for output in outputs]
    factors = {factor for result in results for monomial in result for factor in monomial}
    varying = dependents(factors, [*rates, *others])
    return [_gather(result, set(rates), varying) for result in results]


class _Budget:
    """Polynomial arithmetic that gives up when it has done too much."""

    def __init__(self) -> None:
        self._left = 20 * MOST_TERMS

    def _spend(self, terms: int) -> None:
        self._left -= terms
        if terms > MOST_TERMS or self._left < 0:
            raise TooLong

    def plus(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self._spend(len(a) + len(b))
        return {key: value for key in a | b if (value := a.get(key, 0) + b.get(key, 0))}

    def times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self._spend(len(a) * len(b) * (1 + max(map(len, a), default=0) // 16))
        result: Polynomial = defaultdict(float)
        for left, x in a.items():
            for right, y in b.items():
                result[_sorted(*left, *right)] += x * y
        return {key: value for key, value in result.items() if value}


def _sorted(*factors: Node) -> Monomial:
    return tuple(sorted(factors, key=rank))


def _wave(op: str, angle: Node, coordinates: Sequence[Node], budget: _Budget) -> Polynomial:
    """A sine or cosine of a sum of coordinates in terms of theirs, so that each angle costs one sincos."""

    def is_simple(part: Node) -> bool:
        return part in coordinates or (part.op in ("add", "neg") and all(map(is_simple, part.args)))

    if angle.op == "input" or len(walk([angle])) > 8 or not is_simple(angle):
        return {(apply(op, angle),): 1.0}
    (sin_a, cos_a), *rest = (
        [_wave(f, arg, coordinates, budget) for f in ("sin", "cos")] for arg in angle.args
    )
    minus_sin_a = budget.times(sin_a, {(): -1.0})
    if angle.op == "neg":
        return minus_sin_a if op == "sin" else cos_a
    sin_b, cos_b = rest[0]
    with_cos, with_sin = (sin_a, cos_a) if op == "sin" else (cos_a, minus_sin_a)
    return budget.plus(budget.times(with_cos, cos_b), budget.times(with_sin, sin_b))


def _cancel_squares(polynomial: Polynomial) -> Polynomial:
    result = dict(polynomial)
    pending = list(result)
    while pending:
        monomial = pending.pop()
        for i, sine in enumerate(monomial[:-1]):
            if monomial in result and sine.op == "sin" and monomial[i + 1] is sine:
                rest, cosine = monomial[:i] + monomial[i + 2 :], apply("cos", sine.args[0])
                partner = _sorted(*rest, cosine, cosine)
                if result.get(partner) == result[monomial]:
                    del result[partner]
                    result[rest] = result.get(rest, 0) + result.pop(monomial)
                    pending += [rest, *(other for other in result if len(other) == len(rest))]
    return {key: value for key, value in result.items() if value}


def _factored(terms: Polynomial) -> tuple[float, Node]:
    """A number and a sum whose first term has the coefficient 1, so that multiples share the sum."""
    ordered = sorted(terms.items(), key=lambda term: [factor.rank for factor in term[0]])
    lead = ordered[0][1]
    return lead, total(product(monomial) * (value / lead) for monomial, value in ordered)


def _gather(polynomial: Polynomial, rates: set[Node], varying: set[Node]) -> Node:
    coefficients: dict[tuple[Monomial, Monomial], Polynomial] = defaultdict(dict)
    for monomial, value in polynomial.items():
        speed = tuple(factor for factor in monomial if factor in rates)
        shape = tuple(factor for factor in monomial if factor in varying and factor not in rates)
        coefficients[speed, shape][
            tuple(factor for factor in monomial if factor not in varying)
        ] = value
    shapes: dict[tuple[Monomial, Node], Polynomial] = defaultdict(dict)
    for (speed, shape), coefficient in coefficients.items():
        lead, parameters = _factored(coefficient)
        shapes[speed, parameters][shape] = lead
    terms = []
    for (speed, parameters), group in shapes.items():
        lead, shape_sum = _factored(group)
        terms.append(node(lead) * parameters * shape_sum * (product(speed) if speed else ONE))
    return total(sorted(terms, key=rank))
