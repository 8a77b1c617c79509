"""SymPy expressions as formulas, so that a system built in Python can be saved and opened like a typed one."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter

from pendula.errors import InputError, quoted

_LISTS_OF_NAMES = ("coordinates", "angles", "momenta", "inputs", "dependent")
_FONT = re.compile(r"\\(?:text\w*|math\w+|boldsymbol|operatorname|rm|bm)(?![a-zA-Z])")
_ACCENT = re.compile(r"\\(d?dot|hat|bar|tilde|vec)(?![a-zA-Z])")
# A value named `floor` would make floor(x) a product. The reader takes functions in any case, but values in their own.
_CAPITALISED = {sp.floor: "Floor", sp.erf: "Erf"}


def plain_name(name: str) -> str:
    r"""A name in LaTeX as a formula has it: \dot{\theta}_{1} is theta_1_dot. Any other stays as it is."""
    if not re.search(r"[\\{$]", name):
        return name
    accents = sorted(
        _ACCENT.findall(name), key=lambda accent: accent.endswith("dot")
    )  # a rate ends in _dot
    words = re.findall(r"[^\s\\{}()$_^,]+", _ACCENT.sub(" ", _FONT.sub(" ", name)))
    plain = "_".join([*words, *accents])
    if not words or not plain.isidentifier():
        raise InputError(f"{quoted(name)} cannot be a name: use letters, then digits or _.")
    return plain


def _check_distinct(names: Iterable[str]) -> None:
    first: dict[str, str] = {}
    for name in sorted(names):
        if (other := first.setdefault(plain_name(name), name)) != name:
            raise InputError(
                f"{quoted(other)} and {quoted(name)} would both be {plain_name(name)}. Rename one."
            )


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Exp1(self, _: Any) -> str:
        return "exp(1)"  # E is an ordinary name

    def _print_Symbol(self, symbol: Any) -> str:
        return plain_name(symbol.name)

    def _print_Derivative(self, derivative: Any) -> str:
        if not isinstance(derivative.expr, AppliedUndef) or derivative.derivative_count != 1:
            raise InputError(
                f"Pendula cannot compute {derivative}: only a coordinate's first derivative is known."
            )
        return f"{self._print(derivative.expr)}_dot"

    def _print_Function(self, function: Any) -> str:
        if isinstance(function, AppliedUndef) and [str(each) for each in function.args] == ["t"]:
            return plain_name(function.name)
        return f"{_CAPITALISED.get(function.func, function.func.__name__)}({self.stringify(function.args, ', ')})"

    def _print_Piecewise(self, choice: Any) -> str:
        *pieces, (last, condition) = choice.args
        text: str = self._print(last)
        if sp.Or(*(piece.cond for piece in choice.args)) is not sp.true:
            # Where no piece applies there is no value, as in SymPy. As a factor, that reaches the derivatives too.
            inside = f"if({self._print(condition)}, 1, -1)"
            text = f"log({inside})" if last.is_zero else f"({text})*sqrt({inside})"
        for value, condition in reversed(pieces):
            text = f"if({self._print(condition)}, {self._print(value)}, {text})"
        return text

    def _print_Relational(self, relation: Any) -> str:
        left, right = map(self._print, relation.args)
        if relation.rel_op == "==":
            return f"({left} <= {right} and {left} >= {right})"
        if relation.rel_op == "!=":
            return f"({left} < {right} or {left} > {right})"
        return f"{left} {relation.rel_op} {right}"

    def _print_And(self, both: Any) -> str:
        return " and ".join(map(self._print, both.args))

    def _print_Or(self, either: Any) -> str:
        return f"({' or '.join(map(self._print, either.args))})"

    def _print_Not(self, condition: Any) -> str:
        """By `and` and `or` alone."""
        plain = condition.to_nnf(simplify=False)
        if isinstance(plain, sp.Not):
            raise InputError(
                f"Pendula cannot compute {condition}: a condition must be made of comparisons."
            )
        return str(self._print(plain))

    _print_Xor = _print_Implies = _print_Equivalent = _print_ITE = _print_Not


def _as_names(given: Any) -> Any:
    found = as_formulas(given)
    if isinstance(found, list):
        return [_as_names(each) for each in found]
    return plain_name(found) if isinstance(found, str) else found


def as_formulas(given: Any) -> Any:
    """The same lists and tables, with text for each expression. theta(t) is theta, and its derivative theta_dot."""
    if isinstance(given, Mapping):
        _check_distinct(str(getattr(key, "name", key)) for key in given)
        return {
            _as_names(key): _as_names(value) if key in _LISTS_OF_NAMES else as_formulas(value)
            for key, value in given.items()
        }
    if isinstance(given, sp.MatrixBase | sp.MatrixExpr):
        rows = sp.Matrix(given).tolist()
        entries = [each for row in rows for each in row]
        return as_formulas(
            entries[0] if given.shape == (1, 1) else entries if 1 in given.shape else rows
        )
    if isinstance(given, list | tuple | np.ndarray):
        return [as_formulas(each) for each in given]
    if isinstance(given, sp.Basic):
        _check_distinct(each.name for each in given.atoms(sp.Symbol, AppliedUndef))
        return _Printer().doprint(given.doit() if given.has(sp.Derivative) else given)
    return given if isinstance(given, str) else str(given)
