"""The graph as LaTeX, by way of SymPy, in lines of a given width."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.simplify.fu import TR10i

from pendula.algebra.domains import is_strict
from pendula.algebra.graph import CONDITIONS, ONE, ZERO, Node, walk
from pendula.algebra.tidy import TooLong
from pendula.algebra.translate import Expression

MOST_PARTS = 6000  # of the expressions, written out
MOST_TERMS = 150  # that are multiplied out, to find compound angles
LINE = 42  # symbols

# Conditions and choices are undefined functions, since SymPy would rearrange its own, slowly.
_LESS, _AT_MOST, _EQUAL, _AND, _OR, _NOT = map(
    sp.Function, ("less", "at_most", "equal", "and", "or", "not")
)
_HOLDS, _CASES, _STEP, _MAX, _MIN = map(sp.Function, ("holds", "cases", "H", "max", "min"))
_SIGNS = {
    _LESS: ("<", ">"),
    _AT_MOST: (r"\leq", r"\geq"),
    _EQUAL: ("=", "="),
}  # and from right to left
_WRITTEN: dict[str, Callable[..., Expression]] = {
    "add": sp.Add, "mul": sp.Mul, "pow": sp.Pow, "abs": sp.Abs, "neg": lambda a: -a, "div": lambda a, b: a / b,
    "within": lambda value, bound: _LESS(sp.Abs(value), bound), "sign": sp.Function("sgn"),
}  # fmt: skip


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Any) -> str:
        return str(super()._print_Float(sp.Float(f"{float(number):.12g}")))

    def _print_Function(self, part: Any, exp: str | None = None) -> str:
        if not isinstance(part, AppliedUndef) or not (text := self._logic(part)):
            return str(super()._print_Function(part, exp))
        return f"{text}^{{{exp}}}" if exp else text

    def _logic(self, part: Any) -> str:
        kind, args = part.func, part.args
        if kind in _SIGNS:
            is_turned = bool(args[0].is_number)  # t > 1 reads better than 1 < t
            return f" {_SIGNS[kind][is_turned]} ".join(
                map(self._print, args[::-1] if is_turned else args)
            )
        if kind == _AND and all(arg.func in (_LESS, _AT_MOST) for arg in args):
            for low, high in (args, args[::-1]):
                if low.args[1] == high.args[0] and not low.args[1].is_number:
                    a, x, b = map(self._print, (*low.args, high.args[1]))
                    return f"{a} {_SIGNS[low.func][0]} {x} {_SIGNS[high.func][0]} {b}"
        if kind in (_AND, _OR):
            sides = (
                self._bracketed(arg) if kind == _AND and arg.func == _OR else self._print(arg)
                for arg in args
            )
            return rf" \;\text{{{part.name}}}\; ".join(sides)
        if kind == _NOT:
            return rf"\neg {self._bracketed(args[0])}"
        if kind == _HOLDS:  # Iverson's bracket
            return rf"\left[{self._print(args[0])}\right]"
        if kind == _CASES:
            rows = []
            while part.func == _CASES:
                condition, value, part = part.args
                rows.append(rf"{self._print(value)} & \;\text{{if}}\; {self._print(condition)} \\ ")
            rows.append(rf"{self._print(part)} & \;\text{{otherwise}}")
            return rf"\left\{{\begin{{array}}{{ll}} {''.join(rows)} \end{{array}}\right\}}"
        return ""

    def _bracketed(self, part: Any) -> str:
        return rf"\left({self._print(part)}\right)"


def _choice(choice: Node, written: Mapping[Node, Expression]) -> Expression:
    """By its name, if it is one of the functions that the graph spells out as a choice."""
    condition, yes, no = choice.args
    if is_strict(choice):
        return written[yes]
    if condition.op == "less":
        low, high = condition.args
        if {yes, no} == {low, high}:
            if all(
                written[each].could_extract_minus_sign() for each in (yes, no)
            ):  # min is spelled by max
                return -(_MIN if yes is high else _MAX)(-written[yes], -written[no])
            return (_MAX if yes is high else _MIN)(written[yes], written[no])
        if no.op == "where" and no.args[0].op == "less" and no.args[0].args == (high, low):
            values = [each.value if each.op == "number" else None for each in (yes, *no.args[1:])]
            if values == [-1, 1, 0]:
                return _WRITTEN["sign"](written[low] - written[high])
            if values == [1, 0, 0.5]:
                return _STEP(written[high] - written[low])
    if yes is ONE and no is ZERO:
        return _HOLDS(written[condition])
    return _CASES(written[condition], written[yes], written[no])


def _operation(each: Node, written: Mapping[Node, Expression]) -> Expression:
    if each.op == "where":
        return _choice(each, written)
    if each.op == "or":
        less, equal = each.args
        if (less.op, equal.op) == ("less", "equal") and set(less.args) == set(equal.args):
            return _AT_MOST(*(written[arg] for arg in less.args))
    function = _WRITTEN.get(each.op) or getattr(sp, each.op, None) or sp.Function(each.op)
    return function(*(written[arg] for arg in each.args))


def written_size(outputs: Sequence[Node]) -> int:
    """How many parts they have when written out, with nothing shared."""
    parts: dict[Node, int] = {}
    for each in walk(outputs):
        parts[each] = 1 + sum(parts[arg] for arg in each.args)
    return sum(parts[output] for output in outputs)


def to_sympy(
    outputs: Sequence[Node],
    most: int = MOST_PARTS,
    names: Iterator[str] | None = None,
    digits: int | None = 12,
) -> tuple[list[Expression], dict[Expression, Expression]]:
    """The outputs, and the `names` that long ones need for the parts which they share. Raises TooLong.

    With `digits` of None, numbers keep all of theirs.
    """
    nodes, names = walk(outputs), names or (rf"\mathcal{{S}}_{{{number}}}" for number in count(1))
    if len(nodes) > most:
        raise TooLong
    is_long, uses = (
        written_size(outputs) > most,
        Counter(arg for each in nodes for arg in each.args),
    )
    written: dict[Node, Any] = {}
    named: dict[Expression, Expression] = {}
    for each in nodes:
        if each.op == "number":
            written[each] = _number(each.value, digits)
        elif each.op == "input":
            written[each] = sp.Symbol(each.name)
        else:
            written[each] = _operation(each, written)
            if (
                is_long
                and uses[each] > 1
                and each.op not in CONDITIONS
                and sp.count_ops(written[each]) > 3
            ):
                name = sp.Symbol(next(names))
                named[name], written[each] = written[each], name
    return [written[output] for output in outputs], named


def _number(value: float, digits: int | None) -> Expression:
    """As a fraction, a root or a multiple of π, if it is one."""
    if not math.isfinite(value):
        return sp.Float(value)
    size = min(abs(value), 1e6)
    ratio, square, turns = (
        sp.Rational(each).limit_denominator(100) for each in (size, size * size, size / math.pi)
    )
    for simple in (ratio, sp.sqrt(square), turns * sp.pi):
        if math.isclose(simple, abs(value), rel_tol=1e-15):
            return simple if value > 0 else -simple
    return sp.Float(value, digits) if digits else sp.Float(repr(value))


def _terms_if_expanded(expression: Expression) -> float:
    counts = (
        [_terms_if_expanded(arg) for arg in expression.args]
        if expression.is_Add or expression.is_Mul
        else []
    )
    return float(sum(counts) if expression.is_Add else sp.prod(counts))


def gathered(expression: Expression, rates: Collection[Expression]) -> Expression:
    """By products of the rates, and with compound angles, unless multiplying it out would take too long."""
    if any(
        _terms_if_expanded(part) > MOST_TERMS for part in (expression, *expression.atoms(sp.Mul))
    ):
        return expression
    parts = _by_rates(expression, rates)
    return sp.Add(
        *(sp.factor_terms(TR10i(_without_unit_sums(part))) * moving for moving, part in parts)
    )


def dotted(latex: str, dots: str = "dot") -> str:
    stem, _, index = latex.partition("_")
    return rf"\{dots}{{{stem}}}" + (f"_{index}" if index else "")


def sum_lines(
    start: str, expression: Expression, coordinates: Sequence[Node], width: int = LINE
) -> list[str]:
    """Gathered, with dots on the coordinates for their rates."""
    names = {
        sp.Symbol(f"{q.name}_{dots}"): dotted(sp.latex(sp.Symbol(q.name)), dots)
        for q in coordinates
        for dots in ("dot", "ddot")
    }
    return term_lines(start, gathered(expression, names), names, width)


def term_lines(
    start: str, expression: Expression, names: Mapping[Expression, str], width: int
) -> list[str]:
    """Terms in the accelerations first, then in the rates, broken into lines."""
    terms = sorted(
        sp.Add.make_args(expression),
        key=lambda term: -max(map(_dots, term.free_symbols), default=0),
    )
    lines = [start]
    for term in terms:
        sign = "-" if term.could_extract_minus_sign() else "+"
        size = -term if sign == "-" else term
        text = _Printer({"symbol_names": names}).doprint(size)
        text = f"{sign if sign == '-' or lines != [start] else ''} {f'({text})' if size.is_Add else text}"
        if lines != [start] and width_of(lines[-1] + text) > width:
            lines.append(r"\quad")
        lines[-1] += f" {text}"
    return lines


def _without_unit_sums(part: Expression) -> Expression:
    """With sin² + cos² as 1, wherever that makes it shorter."""
    for angle in sorted({each.args[0] for each in part.atoms(sp.cos)}, key=str):
        if part.has(square := sp.cos(angle) ** 2) and part.has(sp.sin(angle) ** 2):
            shorter = sp.expand_mul(part.xreplace({square: 1 - sp.sin(angle) ** 2}))
            part = shorter if len(sp.Add.make_args(shorter)) < len(sp.Add.make_args(part)) else part
    return part


def width_of(latex: str) -> int:
    return len(
        re.sub(r"\\(left|right|frac|d+ot)|[\s{}^_]|\\(?=sin|cos)|(?<=\\)[a-zA-Z]+", "", latex)
    )


def _by_rates(expression: Expression, rates: Any) -> list[tuple[Expression, Expression]]:
    groups: dict[Expression, Expression] = {}
    for term in sp.Add.make_args(sp.expand_mul(expression, deep=True)):
        rest, moving = term.as_independent(*rates, as_Add=False)
        groups[moving] = groups.get(moving, 0) + rest
    return list(groups.items())


def _dots(symbol: Any) -> int:
    return 2 if symbol.name.endswith("_ddot") else int(symbol.name.endswith("_dot"))


def aligned(lines: Sequence[str]) -> str:
    """For pasting into a document."""
    rows = [
        f"&{line}" if line.startswith(r"\quad") or "=" not in line else line.replace("=", "&=", 1)
        for line in lines
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
