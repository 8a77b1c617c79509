"""Expressions from symbolic.py as LaTeX, broken into lines, and as plain text.

Widths are counted in printed symbols.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from pendula.algebra.graph import Node
from pendula.algebra.symbolic import (
    AND,
    AT_MOST,
    CASES,
    EQUAL,
    INDICATOR,
    LESS,
    NOT,
    OR,
    collected_by_rates,
)
from pendula.algebra.translate import Expression

PANEL_WIDTH = 42  # of a line in the window
PAGE_WIDTH = 76  # of a line in a notebook or a document

_INDENT = r"\quad"  # begins each line of an equation after its first
_RELATIONS = {"=": "=", ">=": r"\geq"}
_COMPARISONS = {LESS: "<", AT_MOST: r"\leq", EQUAL: "="}
_TYPED_COMPARISONS = {LESS: "<", AT_MOST: "<=", EQUAL: "=="}
_REVERSED_COMPARISONS = {LESS: ">", AT_MOST: r"\geq", EQUAL: "="}
# What takes no room when it is typeset. A command such as \theta leaves its backslash, so it counts
# as one symbol, but \sin and \cos count as three.
_INVISIBLE = re.compile(r"\\(left|right|frac|d+ot)|[\s{}^_]|\\(?=sin|cos)|(?<=\\)[a-zA-Z]+")


class PrintedEquation(NamedTuple):
    """Two expressions, `left` and `right`, with the `sign` between them: "=" or ">="."""

    left: Expression
    right: Expression
    sign: str = "="


class PrintedEvent(NamedTuple):
    """An event, with its `title`: when the `condition` becomes true, symbols get new `values`."""

    title: str
    condition: Expression
    values: Mapping[Expression, Expression]
    is_once: bool

    @property
    def opening(self) -> str:
        """The words before its condition."""
        return "once, when" if self.is_once else "when"


def as_text(lines: Sequence[PrintedEquation], events: Sequence[PrintedEvent] = ()) -> str:
    """Write the equations in `lines`, and then any `events`, as plain text, one to a line."""
    text = _TextPrinter().doprint
    rows = [f"{text(left)} {sign} {text(right)}" for left, right, sign in lines]
    for event in events:
        changes = ", ".join(f"{name} -> {text(new)}" for name, new in event.values.items())
        rows.append(f"{event.title}: {event.opening} {text(event.condition)}, {changes}")
    return "\n".join(rows)


def event_lines(event: PrintedEvent, names: Mapping[Expression, str], width: int) -> list[str]:
    """Write an event as lines of LaTeX: its condition, and then each thing that it sets.

    Args:
        event: With expressions from `to_sympy`.
        names: The LaTeX of its symbols.
        width: The most symbols on a line.
    """
    latex = _LatexPrinter({"symbol_names": names}).doprint
    lines = [rf"\text{{{event.opening}}}\; {latex(event.condition)}:"]
    for name, new in event.values.items():
        lines += _term_lines(rf"{_INDENT} {latex(name)} \to", new, names, width)
    return lines


def as_latex(
    lines: Sequence[PrintedEquation],
    names: Mapping[Expression, str],
    events: Sequence[PrintedEvent] = (),
) -> str:
    """Write equations as one `aligned` block, for a notebook or a document.

    Args:
        lines: The equations.
        names: The LaTeX of any symbols for which `latex_name` will not do.
        events: Any events, which follow the equations.
    """
    symbols = set()
    for event in events:
        symbols |= sp.Tuple(event.condition, *event.values, *event.values.values()).free_symbols
    for left, right, _ in lines:
        symbols |= left.free_symbols | right.free_symbols
    all_names = {symbol: latex_name(symbol.name) for symbol in symbols} | dict(names)
    groups = [_equation_rows(equation, all_names) for equation in lines]
    groups += [event_lines(event, all_names, PAGE_WIDTH) for event in events]
    blocks = []
    for group in groups:
        rows = [" ".join(row.split()) for row in group]
        blocks.append(" \\\\\n".join(f"& {row}" for row in rows))
    return _aligned_block(" \\\\[1ex]\n".join(blocks))


def _equation_rows(equation: PrintedEquation, names: Mapping[Expression, str]) -> list[str]:
    """Break an equation into lines. The right side starts a new one if the left ends far along.

    `names` has the LaTeX of each symbol.
    """
    rows = _term_lines("", equation.left, names, PAGE_WIDTH)
    if equation.right != 0 and _width_of(rows[-1]) > PAGE_WIDTH / 2:
        rows.append(_INDENT)
    start = f"{rows.pop()} {_RELATIONS[equation.sign]}"
    return rows + _term_lines(start, equation.right, names, PAGE_WIDTH)


def aligned(lines: Sequence[str]) -> str:
    """Put `lines` from `sum_lines` in an `aligned` block, lined up at their equals signs.

    A line that continues a sum, or has no equals sign, begins under those signs.
    """
    rows = []
    for line in lines:
        if line.startswith(_INDENT) or "=" not in line:
            rows.append(f"&{line}")
        else:
            rows.append(line.replace("=", "&=", 1))
    return _aligned_block(" \\\\\n".join(rows))


def _aligned_block(body: str) -> str:
    return "\\begin{aligned}\n" + body + "\n\\end{aligned}"


def sum_lines(
    start: str, expression: Expression, coordinates: Sequence[Node], width: int = PANEL_WIDTH
) -> list[str]:
    """Write an expression as lines of LaTeX, with its terms collected by the rates.

    Args:
        start: LaTeX to begin the first line with, such as "L =".
        expression: From `to_sympy`.
        coordinates: The q whose q_dot and q_ddot are written with dots.
        width: The most symbols on a line.
    """
    names = dotted_names(coordinates)
    return _term_lines(start, collected_by_rates(expression, names), names, width)


def dotted_names(coordinates: Sequence[Node]) -> dict[Expression, str]:
    """Give the LaTeX of q_dot and q_ddot, by symbol, for each q of the `coordinates`."""
    names = {}
    for q in coordinates:
        latex = sp.latex(sp.Symbol(q.name))
        for dots in ("dot", "ddot"):
            names[sp.Symbol(f"{q.name}_{dots}")] = dotted(latex, dots)
    return names


def _term_lines(
    start: str, expression: Expression, names: Mapping[Expression, str], width: int
) -> list[str]:
    """Break a sum into lines between its terms: accelerations first, then rates, then the rest.

    Args:
        start: LaTeX to begin the first line with, such as "L =".
        expression: The sum.
        names: The LaTeX of its symbols.
        width: The most printed symbols on a line. A single term is never broken, however long.
    """
    terms = sorted(sp.Add.make_args(expression), key=_derivative_order, reverse=True)
    lines = [start]
    for index, term in enumerate(terms):
        is_first = index == 0
        if term.could_extract_minus_sign():
            sign = "-"
            term = -term
        else:
            sign = "" if is_first else "+"
        latex = _LatexPrinter({"symbol_names": names}).doprint(term)
        if term.is_Add:
            latex = f"({latex})"
        signed_latex = f"{sign} {latex}"
        if not is_first and _width_of(lines[-1] + signed_latex) > width:
            lines.append(_INDENT)
        lines[-1] += f" {signed_latex}"
    return lines


def _derivative_order(term: Expression) -> int:
    """Return 2 if the term has an acceleration, else 1 if it has a rate, and else 0."""
    names = [symbol.name for symbol in term.free_symbols]
    if any(name.endswith("_ddot") for name in names):
        return 2
    if any(name.endswith("_dot") for name in names):
        return 1
    return 0


def _width_of(latex: str) -> int:
    """Estimate how many symbols wide this is when typeset."""
    return len(_INVISIBLE.sub("", latex))


def dotted(latex: str, dots: str = "dot") -> str:
    """Put the accent `dots`, "dot" or "ddot", over the symbol `latex`, but not its subscript."""
    stem, _, subscript = latex.partition("_")
    accented = rf"\{dots}{{{stem}}}"
    if subscript:
        return f"{accented}_{subscript}"
    return accented


def latex_name(name: str) -> str:
    """Write `name` as its first word, with any other words and numbers as a subscript.

    A final underscore, as in lambda_, becomes a star in that subscript.
    """
    words = re.findall(r"[^\W\d_]+|\d+", name)
    if not words:
        words = [r"\_"]
    stem, *subscripts = map(_latex_word, words)
    if name.endswith("_"):
        subscripts.append(r"\ast")
    if not subscripts:
        return stem
    return f"{stem}_{{{','.join(subscripts)}}}"


def _latex_word(word: str) -> str:
    """Write a letter, a number, a Greek letter's name, or a word, upright so it is no product.

    SymPy's own printer would take the end of `crossbar` for an accent.
    """
    if len(word) == 1 or word.isdigit():
        return word
    command = f"\\{word}"
    # SymPy knows which words are symbols in LaTeX, as theta is.
    if sp.latex(sp.Symbol(word)) == command:
        return command
    return rf"\mathrm{{{word}}}"


class _TextPrinter(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Expression) -> str:
        """Print 0.000648, and not 0.00064799999999999988."""
        return f"{float(number):.15g}"

    def _print_Function(self, part: Any) -> str:
        """Print the conditions of symbolic.py as they are typed."""
        kind = part.func
        if kind in _TYPED_COMPARISONS:
            left, right = map(self._print, part.args)
            sign = _TYPED_COMPARISONS[kind]
            if part.args[0].is_number:  # t > 1 reads better than 1 < t
                return f"{right} {sign.replace('<', '>')} {left}"
            return f"{left} {sign} {right}"
        if kind == NOT:
            return f"not ({self._print(part.args[0])})"
        if kind in (AND, OR):
            sides = [
                f"({self._print(side)})" if side.func == OR and kind == AND else self._print(side)
                for side in part.args
            ]
            return f" {part.name} ".join(sides)
        if kind == INDICATOR:
            return f"({self._print(part.args[0])})"
        name = "if" if kind == CASES else kind.__name__
        return f"{name}({self.stringify(part.args, ', ')})"


class _LatexPrinter(LatexPrinter):  # type: ignore[misc]
    """SymPy's printer, with the conditions and choices of symbolic.py as mathematics."""

    def _print_Float(self, number: Any) -> str:
        return str(super()._print_Float(sp.Float(f"{float(number):.12g}")))

    def _print_Function(self, part: Any, exp: str | None = None) -> str:
        """Print a call, raised to the power `exp` if there is one."""
        latex = self._logic(part) if isinstance(part, AppliedUndef) else ""
        if not latex:
            return str(super()._print_Function(part, exp))
        if exp:
            return f"{latex}^{{{exp}}}"
        return latex

    def _logic(self, part: Any) -> str:
        """Print a condition or a choice. Return "" for any other function."""
        kind = part.func
        if kind in _COMPARISONS:
            return self._comparison(part)
        if kind == AND:
            return self._conjunction(part)
        if kind == OR:
            return r" \;\text{or}\; ".join(map(self._print, part.args))
        if kind == NOT:
            return rf"\neg {self._bracketed(part.args[0])}"
        if kind == INDICATOR:  # Iverson's bracket
            return rf"\left[{self._print(part.args[0])}\right]"
        if kind == CASES:
            return self._cases(part)
        return ""

    def _comparison(self, part: Any) -> str:
        """Print a <, a ≤ or an =, with the sides swapped if a number would come first."""
        left, right = map(self._print, part.args)
        if part.args[0].is_number:  # t > 1 reads better than 1 < t
            return f"{right} {_REVERSED_COMPARISONS[part.func]} {left}"
        return f"{left} {_COMPARISONS[part.func]} {right}"

    def _conjunction(self, part: Any) -> str:
        """Print an `and`, as a < x < b if it bounds one thing from both sides."""
        if all(side.func in (LESS, AT_MOST) for side in part.args):
            # Either comparison may be the lower bound, so try both orders.
            for below, above in (part.args, part.args[::-1]):
                low, middle = below.args
                if middle == above.args[0] and not middle.is_number:
                    a, x, b = map(self._print, (low, middle, above.args[1]))
                    return f"{a} {_COMPARISONS[below.func]} {x} {_COMPARISONS[above.func]} {b}"
        sides = []
        for side in part.args:
            if side.func == OR:
                sides.append(self._bracketed(side))
            else:
                sides.append(self._print(side))
        return r" \;\text{and}\; ".join(sides)

    def _cases(self, part: Any) -> str:
        """Print a choice, and any choices in its last branch, as one table in braces."""
        rows = []
        while part.func == CASES:
            condition, value, part = part.args
            rows.append(rf"{self._print(value)} & \;\text{{if}}\; {self._print(condition)} \\ ")
        rows.append(rf"{self._print(part)} & \;\text{{otherwise}}")
        return rf"\left\{{\begin{{array}}{{ll}} {''.join(rows)} \end{{array}}\right\}}"

    def _bracketed(self, part: Any) -> str:
        return rf"\left({self._print(part)}\right)"
