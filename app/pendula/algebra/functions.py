"""The functions that a formula may call, by their names in lower case."""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from pendula.algebra.translate import Expression

IF = sp.Function("If")  # If(condition, yes, no)

# A name from this table is a call whenever a bracket follows it.
FUNCTIONS: dict[str, Callable[..., Expression]] = {
    "sin": sp.sin,
    "cos": sp.cos,
    "tan": sp.tan,
    "sec": sp.sec,
    "csc": sp.csc,
    "cot": sp.cot,
    "sech": sp.sech,
    "csch": sp.csch,
    "coth": sp.coth,
    "asin": sp.asin,
    "acos": sp.acos,
    "atan": sp.atan,
    "sinh": sp.sinh,
    "cosh": sp.cosh,
    "tanh": sp.tanh,
    "asinh": sp.asinh,
    "acosh": sp.acosh,
    "atanh": sp.atanh,
    "exp": sp.exp,
    "log": sp.log,
    "sqrt": sp.sqrt,
    "arcsin": sp.asin,
    "arccos": sp.acos,
    "arctan": sp.atan,
    "arcsinh": sp.asinh,
    "arccosh": sp.acosh,
    "arctanh": sp.atanh,
    "ln": sp.log,
    "abs": sp.Abs,
    "sign": sp.sign,
    "atan2": sp.atan2,
    "arctan2": sp.atan2,
    # These only borrow SymPy's names. Its own Min and Max compare every pair of arguments, slowly.
    "min": sp.Function("Min"),
    "max": sp.Function("Max"),
    "hypot": sp.Function("hypot"),
}

# A file may use these names for its own values, and then mod(x + 1) is a product. Put a new
# function here, so that files which already have a value of that name keep their meaning.
UNRESERVED_FUNCTIONS: dict[str, Callable[..., Expression]] = {
    "acot": sp.Function("acot"),
    "arccot": sp.Function("acot"),
    "log10": sp.Function("log10"),
    "erf": sp.Function("erf"),
    "floor": sp.Function("floor"),
    "mod": sp.Function("Mod"),
    "heaviside": sp.Function("Heaviside"),
    "if": IF,
    "where": IF,
}

ALL_FUNCTIONS = FUNCTIONS | UNRESERVED_FUNCTIONS


class Arity(NamedTuple):
    """How many arguments a function takes, and how a message says so."""

    minimum: int
    maximum: int
    words: str


_ONE = Arity(1, 1, "one argument")
_TWO = Arity(2, 2, "two arguments")
_MANY = Arity(2, 99, "2 to 99 arguments")
_CHOICE = Arity(3, 3, "three arguments (a condition, the value if it holds, and the value if not)")
_ARITIES = {
    "atan2": _TWO,
    "arctan2": _TWO,
    "mod": _TWO,
    "hypot": _MANY,
    "min": _MANY,
    "max": _MANY,
    "heaviside": Arity(1, 2, "one or two arguments"),
    "if": _CHOICE,
    "where": _CHOICE,
}


def arity_of(name: str) -> Arity:
    """Return how many arguments the function called `name` takes."""
    return _ARITIES.get(name, _ONE)
