"""Equations as plain text, and as LaTeX for a notebook or a document."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp
from sympy.printing.str import StrPrinter

from pendula.algebra.latex import term_lines, width_of
from pendula.algebra.translate import Expression

WIDTH = 76  # symbols on a typeset line
_SIGNS = {"=": "=", ">=": r"\geq"}


class Line(NamedTuple):
    left: Expression
    right: Expression
    sign: str = "="


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Expression) -> str:
        """0.000648, not 0.00064799999999999988."""
        return f"{float(number):.15g}"


def as_text(lines: Sequence[Line]) -> str:
    text = _Printer().doprint
    return "\n".join(f"{text(left)} {sign} {text(right)}" for left, right, sign in lines)


def as_latex(lines: Sequence[Line], names: Mapping[Expression, str]) -> str:
    """`names` has the LaTeX of any symbols that their own names do not give."""
    symbols = {
        symbol for left, right, _ in lines for symbol in left.free_symbols | right.free_symbols
    }
    names, blocks = {each: latex_name(each.name) for each in symbols} | dict(names), []
    for left, right, sign in lines:
        *rows, last = term_lines("", left, names, WIDTH)
        if right != 0 and width_of(last) > WIDTH / 2:
            rows, last = [*rows, last], r"\quad"
        rows += term_lines(f"{last} {_SIGNS[sign]}", right, names, WIDTH)
        blocks.append(" \\\\\n".join(f"& {' '.join(row.split())}" for row in rows))
    return "\\begin{aligned}\n" + " \\\\[1ex]\n".join(blocks) + "\n\\end{aligned}"


def latex_name(name: str) -> str:
    """The first word, with any others and any numbers below it."""
    stem, *indices = map(_word, re.findall(r"[^\W\d_]+|\d+", name) or [r"\_"])
    indices += [r"\ast"] * name.endswith("_")
    return stem + (f"_{{{','.join(indices)}}}" if indices else "")


def _word(word: str) -> str:
    """Upright, so that it is not read as a product. SymPy would take the end of `crossbar` for an accent."""
    if len(word) == 1 or word.isdigit():
        return word
    return f"\\{word}" if sp.latex(sp.Symbol(word)) == f"\\{word}" else rf"\mathrm{{{word}}}"
