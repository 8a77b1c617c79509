"""SymPy expressions as formulas, so that a system built in Python can be saved and opened like a typed one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter

from pendula.errors import InputError


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Exp1(self, _: Any) -> str:
        return "exp(1)"  # E is an ordinary name

    def _print_Derivative(self, derivative: Any) -> str:
        if not isinstance(derivative.expr, AppliedUndef) or derivative.derivative_count != 1:
            raise InputError(f"Pendula cannot compute {derivative}: only a coordinate's first derivative is known.")
        return f"{self._print(derivative.expr)}_dot"

    def _print_Function(self, function: Any) -> str:
        is_coordinate = isinstance(function, AppliedUndef) and [str(each) for each in function.args] == ["t"]
        return str(function.name if is_coordinate else super()._print_Function(function))


def as_formulas(given: Any) -> Any:
    """The same lists and tables, with text for each expression. theta(t) is theta, and its derivative theta_dot."""
    if isinstance(given, Mapping):
        return {as_formulas(key): as_formulas(value) for key, value in given.items()}
    if isinstance(given, list | tuple | np.ndarray | sp.MatrixBase):
        return [as_formulas(each) for each in given]
    if isinstance(given, sp.Basic):
        return _Printer().doprint(given.doit() if given.has(sp.Derivative) else given)
    return given if isinstance(given, str) else str(given)
