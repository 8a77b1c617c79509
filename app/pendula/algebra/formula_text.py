"""A user's SymPy expressions as formula text.

A system that is built in Python is stored as text, so it is saved and opened like a typed one.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter

from pendula.algebra.derivative_marks import derivative_name
from pendula.errors import InputError, quoted

_KEYS_THAT_LIST_NAMES = ("coordinates", "angles", "momenta", "inputs", "dependent")
_FONT = re.compile(r"\\(?:text\w*|math\w+|boldsymbol|operatorname|rm|bm)(?![a-zA-Z])")
_ACCENT = re.compile(r"\\(d?dot|hat|bar|tilde|vec)(?![a-zA-Z])")
_WORD = re.compile(r"[^\s\\{}()$_^,]+")
# A value named `floor` would make floor(x) a product. The reader takes a function in any case of
# letters, but a value only in its own, so Floor(x) stays a call.
_CAPITALISED = {sp.floor: "Floor", sp.erf: "Erf", sp.acot: "Acot"}


def as_formulas(given: Any) -> Any:
    """Return `given` with formula text in place of each expression, in lists and tables too.

    theta(t) becomes theta, and its derivative becomes theta_dot. Names in LaTeX become plain.
    """
    if isinstance(given, Mapping):
        return _table_as_formulas(given)
    if isinstance(given, sp.MatrixBase | sp.MatrixExpr):
        return as_formulas(_matrix_entries(given))
    if isinstance(given, list | tuple | np.ndarray):
        return [as_formulas(entry) for entry in given]
    if isinstance(given, sp.Basic):
        _check_distinct(atom.name for atom in given.atoms(sp.Symbol, AppliedUndef))
        if given.has(sp.Derivative):
            given = given.doit()
        return _FormulaPrinter().doprint(given)
    if isinstance(given, str):
        return given
    return str(given)


def _table_as_formulas(table: Mapping[Any, Any]) -> dict[str, Any]:
    """Convert a table's keys to plain names, and its values to formulas or lists of names."""
    _check_distinct(str(getattr(key, "name", key)) for key in table)
    converted = {}
    for key, value in table.items():
        name = _as_names(key)
        if key in _KEYS_THAT_LIST_NAMES:
            converted[name] = _as_names(value)
        else:
            converted[name] = as_formulas(value)
    return converted


def _matrix_entries(matrix: Any) -> Any:
    """Return the entry of a 1 by 1 matrix, the list of a row or a column, or else the rows."""
    rows = sp.Matrix(matrix).tolist()
    if matrix.shape == (1, 1):
        return rows[0][0]
    if 1 in matrix.shape:
        return [entry for row in rows for entry in row]
    return rows


def _as_names(given: Any) -> Any:
    """Convert a name or a list of names. Here text in LaTeX is made plain too, as prose is not."""
    found = as_formulas(given)
    if isinstance(found, list):
        return [_as_names(entry) for entry in found]
    if isinstance(found, str):
        return _plain_name(found)
    return found


def _plain_name(name: str) -> str:
    r"""Write a name in LaTeX, as \dot{\theta}_{1}, as theta_1_dot. Any other stays as it is."""
    if not re.search(r"[\\{$]", name):
        return name
    accents = _ACCENT.findall(name)
    accents.sort(key=lambda accent: accent.endswith("dot"))  # a rate's name must end in _dot
    without_commands = _ACCENT.sub(" ", _FONT.sub(" ", name))
    words = _WORD.findall(without_commands)
    plain = "_".join([*words, *accents])
    if not words or not plain.isidentifier():
        raise InputError(f"{quoted(name)} cannot be a name: use letters, then digits or _.")
    return plain


def _check_distinct(names: Iterable[str]) -> None:
    """Refuse two names that have the same plain form."""
    by_plain_name: dict[str, str] = {}
    for name in sorted(names):
        plain = _plain_name(name)
        first = by_plain_name.setdefault(plain, name)
        if first != name:
            raise InputError(
                f"{quoted(first)} and {quoted(name)} would both be {plain}. Rename one."
            )


class _FormulaPrinter(StrPrinter):  # type: ignore[misc]
    """Prints what the formula reader reads. SymPy calls `_print_X` for an object of class X."""

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Exp1(self, _: Any) -> str:
        return "exp(1)"  # E is an ordinary name

    def _print_Symbol(self, symbol: Any) -> str:
        return _plain_name(symbol.name)

    def _print_Derivative(self, derivative: Any) -> str:
        if not isinstance(derivative.expr, AppliedUndef):
            raise InputError(
                f"Pendula cannot compute {derivative}: only a coordinate's derivatives are known."
            )
        return derivative_name(self._print(derivative.expr), derivative.derivative_count)

    def _print_Function(self, function: Any) -> str:
        if isinstance(function, AppliedUndef) and [str(arg) for arg in function.args] == ["t"]:
            return _plain_name(function.name)
        name = _CAPITALISED.get(function.func, function.func.__name__)
        return f"{name}({self.stringify(function.args, ', ')})"

    def _print_Piecewise(self, choice: Any) -> str:
        """Print nested if(...). Where no case applies the value is NaN, as in SymPy."""
        *earlier_cases, (last_value, last_condition) = choice.args
        text: str = self._print(last_value)
        covers_everything = sp.Or(*(case.cond for case in choice.args)) is sp.true
        if not covers_everything:
            # The NaN comes from the root or log of -1. As a factor, it reaches the derivatives too.
            plus_or_minus_one = f"if({self._print(last_condition)}, 1, -1)"
            if last_value.is_zero:
                text = f"log({plus_or_minus_one})"
            else:
                text = f"({text})*sqrt({plus_or_minus_one})"
        for value, condition in reversed(earlier_cases):
            text = f"if({self._print(condition)}, {self._print(value)}, {text})"
        return text

    def _print_Relational(self, relation: Any) -> str:
        left, right = map(self._print, relation.args)
        return f"{left} {relation.rel_op} {right}"

    def _print_And(self, both: Any) -> str:
        return " and ".join(map(self._print, both.args))

    def _print_Or(self, either: Any) -> str:
        return f"({' or '.join(map(self._print, either.args))})"

    def _print_Not(self, condition: Any) -> str:
        """Print any other logic in negation normal form, which needs only `and` and `or`."""
        normal_form = condition.to_nnf(simplify=False)
        if isinstance(normal_form, sp.Not):
            raise InputError(
                f"Pendula cannot compute {condition}: a condition must be made of comparisons."
            )
        return str(self._print(normal_form))

    _print_Xor = _print_Implies = _print_Equivalent = _print_ITE = _print_Not
