"""The formula reader: text as people type or paste it, into a SymPy tree. Nothing is ever executed."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import sympy as sp

from pendula.algebra.translate import Expression, translate
from pendula.errors import FormulaError, InputError, quoted, unknown

MOST_CHARACTERS = 4000
MOST_LEVELS = 50
LARGEST_POWER = 1000

_ONE_ARGUMENT = "sin cos tan sec csc cot sech csch coth asin acos atan sinh cosh tanh asinh acosh atanh exp log sqrt"
FUNCTIONS: dict[str, Callable[..., Expression]] = {name: getattr(sp, name) for name in _ONE_ARGUMENT.split()}
FUNCTIONS |= {f"arc{name}": FUNCTIONS[f"a{name}"] for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
FUNCTIONS |= {"ln": sp.log, "abs": sp.Abs, "sign": sp.sign, "atan2": sp.atan2, "arctan2": sp.atan2}
# Undefined functions with SymPy's names: its own Min and Max compare every pair of arguments, slowly.
FUNCTIONS |= {"min": sp.Function("Min"), "max": sp.Function("Max"), "hypot": sp.Function("hypot")}
_ARGUMENTS = {"atan2": (2, 2), "arctan2": (2, 2), "hypot": (2, 99), "min": (2, 99), "max": (2, 99)}
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}

_SIGNS = {"−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "∗": "*", "÷": "/", "⁄": "/", "≤": "<=", "≥": ">="}
_SIGNS |= {"**": "^", "[": "(", "]": ")", "{": "(", "}": ")", "&": "and", "&&": "and", "||": "or"}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<raised>⁻?[{_RAISED}]+)
    |(?:(?:np|numpy|math|Math|sp|sympy)\.)?(?P<name>π|[^\W\d{_RAISED}π¼-¾⅐-⅞][^\W{_RAISED}π]*)
    |(?P<sign>\*\*|<=|>=|&&|\|\||\S)""",
    re.VERBOSE,
)
_LEFT_SIDE = re.compile(r"\s*[^\W\d]\w*\s*(\([\w\s,]*\))?\s*=(?!=)")


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


def read_formula(
    text: str, names: Collection[str] = (), *, free: bool = False, meanings: Mapping[str, Expression] | None = None
) -> Expression:
    """A formula in `names`, some of which may stand for `meanings`. With `free`, other names are accepted too."""
    return _Reader(text, names, free, meanings).read(condition=False)


def read_condition(text: str, names: Collection[str]) -> Expression:
    """Comparisons of formulas, joined by `and` or `or`."""
    return _Reader(text, names, free=False).read(condition=True)


def read_number(text: str) -> float:
    """A formula without names, such as 1e-3, -pi/2 or 120deg. A decimal comma is read too."""
    text = text.strip()
    if comma := re.fullmatch(r"([-+−]?)([0-9]+),([0-9]+)(\s*(?:[eE][-+−]?[0-9]+|deg|°)?)", text):
        sign, whole, part, rest = comma.groups()
        text = f"{sign}{whole}.{part}{rest}"
        if len(part) == 3 and len(whole) <= 3 and not whole.startswith("0"):
            raise InputError(f"'{whole},{part}' can be read two ways: write {text} or {sign}{whole}{part}{rest}.")
    if text.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        raise InputError(f"{quoted(text)} is not a finite number.")
    if "=" in text:  # a formula's left side is dropped, but m1=m2=3 must not set m1 alone
        raise InputError(f"{quoted(text)} is not a number: it has an '='.")
    return translate(read_formula(text)).value


def _tokens(text: str) -> list[_Token]:
    left_side = _LEFT_SIDE.match(text)
    tokens = []
    for found in _TOKEN.finditer(text, left_side.end() if left_side else 0):
        kind = str(found.lastgroup)
        word = _SIGNS.get(found[kind]) or unicodedata.normalize("NFKC", found[kind]).replace("−", "-")
        tokens.append(_Token("sign" if word in ("and", "or") else kind, word, found.start()))
    return [*tokens, _Token("end", "", len(text))]


class _Reader:
    """Recursive descent, one method for each level of precedence. SymPy is told to simplify nothing."""

    def __init__(
        self, text: str, names: Collection[str], free: bool, meanings: Mapping[str, Expression] | None = None
    ) -> None:
        if len(text) > MOST_CHARACTERS:
            raise InputError(f"The formula has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}.")
        self.text, self.names, self.free, self.meanings = text, names, free, meanings or {}
        self.tokens = _tokens(text)[::-1]
        self.depth = 0

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def take(self, *signs: str) -> str:
        return self.tokens.pop().text if self.next.kind == "sign" and self.next.text in signs else ""

    def fail(self, message: str, token: _Token | None = None) -> InputError:
        token = token or self.next
        return self.error(f"{message} (at character {token.place + 1} of {quoted(self.text)})", token)

    def error(self, message: str, token: _Token) -> InputError:
        return FormulaError(message, self.text, range(token.place, token.place + len(token.text)))

    def read(self, condition: bool) -> Expression:
        result = self.either() if condition else self.sum()
        if self.next.text == ",":
            raise self.fail("Unexpected ','. In a formula, write decimals with a point, as in 0.5")
        if self.next.text in ("'", "′", "’"):
            raise self.fail("Write a rate as its coordinate's name with _dot, as in x_dot")
        if self.next.kind != "end":
            raise self.fail(f"Unexpected {quoted(self.next.text)}")
        return result

    def either(self) -> Expression:
        options = [[self.comparison()]]
        while word := self.take("and", "or"):
            options += [[]] if word == "or" else []
            options[-1].append(self.comparison())
        return sp.Function("Or")(*(sp.Function("And")(*option) for option in options))

    def comparison(self) -> Expression:
        if self.next.text == "(" and self.brackets_hold_a_comparison():
            return self.bracketed(self.either)
        left, links = self.sum(), []
        while sign := self.take(*_COMPARISONS):
            right = self.sum()
            links.append(_COMPARISONS[sign](left, right, evaluate=False))
            left = right
        if not links:
            raise self.fail("A condition needs one of <, <=, > or >=")
        return sp.Function("And")(*links)

    def brackets_hold_a_comparison(self) -> bool:
        depth = 0
        for token in reversed(self.tokens):
            depth += (token.text == "(") - (token.text == ")")
            if depth == 0 or token.text in _COMPARISONS:
                return depth > 0
        return False

    def sum(self) -> Expression:
        terms = [self.term()]
        while sign := self.take("+", "-"):
            terms.append(self.term() if sign == "+" else self.build(sp.Mul, sp.S.NegativeOne, self.term()))
        return self.build(sp.Add, *terms) if len(terms) > 1 else terms[0]

    def term(self) -> Expression:
        factors, last = [self.signed()], "*"
        while True:
            implied = self.next.kind == "name" or self.next.text == "("
            if implied and last == "/":
                raise self.fail("A product after '/' can be read two ways: write 1/(2*x) or (1/2)*x")
            last = "*" if implied else self.take("*", "/")
            if not last:
                return self.build(sp.Mul, *factors) if len(factors) > 1 else factors[0]
            factor = self.signed()
            if last == "*":
                factors.append(factor)
            elif factor.is_Number and factors[-1].is_Number and float(factor):
                factors.append(self.number(float(factors.pop()) / float(factor)))  # rounded once, as in Python
            else:
                factors.append(self.build(sp.Pow, factor, sp.S.NegativeOne))

    def signed(self) -> Expression:
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign == "-"
        return self.build(sp.Mul, sp.S.NegativeOne, self.power()) if negative else self.power()

    def power(self) -> Expression:
        base, token = self.atom(), self.next
        if token.text in ("deg", "°") and token.text not in self.names:
            self.tokens.pop()
            return self.number(math.radians(base)) if base.is_Number else base * (math.pi / 180)
        if token.kind == "raised":
            exponent = self.number(float(self.tokens.pop().text))
        elif self.take("^"):
            exponent = self.nested(self.signed)
            touching = self.text[self.next.place - 1 : self.next.place].isalnum()
            if self.next.kind == "name" and touching:
                raise self.fail("A product after '^' can be read two ways: write x^(2*y) or x^2*y")
        else:
            return base
        if exponent.is_Number and abs(exponent) > LARGEST_POWER:
            raise self.fail(f"The exponent is too large: the limit is {LARGEST_POWER:,}", token)
        return sp.exp(exponent, evaluate=False) if base is sp.E and not exponent.is_Number else (
            self.build(sp.Pow, base, exponent)
        )  # fmt: skip

    def atom(self) -> Expression:
        token = self.next
        if token.text == "(":
            return self.bracketed(self.sum)
        if token.kind not in ("number", "name"):
            found = "the formula ends" if token.kind == "end" else f"found {quoted(token.text)}"
            raise self.fail(f"Expected a number, a name or '(', but {found}")
        self.tokens.pop()
        if token.kind == "number":
            return self.number(float(token.text))
        name, called = token.text, self.next.text == "("
        if name.lower() in FUNCTIONS and (called or name not in self.names):
            return self.call(token)
        if name in self.names:
            return self.meanings.get(name, sp.Symbol(name))
        if name.lower() in ("pi", "π"):
            return self.number(math.pi)
        if name == "e":
            return self.number(math.e) if self.next.text != "^" else sp.E
        if called:
            hint = unknown("function", name, FUNCTIONS).args[0].partition(" Choose")[0]
            advice = (
                f"For a product, write {name}*(...)"
                if self.free or len(name) < 3
                else f"Choose from: {', '.join(FUNCTIONS)}"
            )
            raise self.fail(f"{hint} {advice}", token)
        if self.free:
            return sp.Symbol(name)
        if not self.names:
            raise InputError(f"{quoted(self.text)} is not a number. Write, say, 0.5, 1e-3, -pi/2 or 120deg.")
        if (rate := unicodedata.normalize("NFD", name).replace("\u0307", "_dot")) in self.names:
            raise self.fail(f"Write {name} as {rate}", token)
        if all(letter in self.names for letter in name):
            raise self.fail(f"Unknown name {quoted(name)}. For a product, write {'*'.join(name)}", token)
        raise self.error(str(unknown("name", name, self.names)), token)

    def call(self, token: _Token) -> Expression:
        name = token.text.lower()
        if self.next.text != "(":
            raise self.fail(f"{name} needs brackets: write {name}(x), or {name}(x)^2 for its square", token)
        arguments = self.bracketed(self.arguments)
        least, most = _ARGUMENTS.get(name, (1, 1))
        if not least <= len(arguments) <= most:
            wanted = "one argument" if most == 1 else "two arguments" if most == 2 else "2 to 99 arguments"
            raise self.fail(f"{name} takes {wanted}, not {len(arguments)}. Write decimals with a point", token)
        return self.build(FUNCTIONS[name], *arguments)

    def arguments(self) -> list[Expression]:
        found = [self.sum()]
        while self.take(","):
            found.append(self.sum())
        return found

    def bracketed(self, read: Callable[[], Expression]) -> Expression:
        opening = self.tokens.pop()
        inside = self.nested(read)
        if self.next.kind == "end":
            raise self.fail("This '(' is never closed", opening)
        if not self.take(")"):
            hint = ". Write decimals with a point" if self.next.text == "," else ""
            raise self.fail(f"Expected ')', but found {quoted(self.next.text)}{hint}")
        return inside

    def nested(self, read: Callable[[], Expression]) -> Expression:
        self.depth += 1
        if self.depth > MOST_LEVELS:
            raise self.fail(f"The formula is nested too deeply: the limit is {MOST_LEVELS} levels")
        result = read()
        self.depth -= 1
        return result

    def build(self, kind: Callable[..., Expression], *parts: Expression) -> Expression:
        """Constants are folded in floating point, where no power can take long."""
        result = kind(*parts, evaluate=False)
        constant = all(part.is_Number or part is sp.E for part in parts)
        return self.number(translate(result).value) if constant else result

    def number(self, value: float) -> Expression:
        if not math.isfinite(value):
            raise self.fail("A constant is undefined, or past the limit of 1.8e308")
        return sp.Integer(int(value)) if value.is_integer() and abs(value) < 1e9 else sp.Float(value)
