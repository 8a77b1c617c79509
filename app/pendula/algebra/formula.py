"""The formula reader: text as people type or paste it, into a SymPy tree. Nothing is ever executed."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

import sympy as sp

from pendula.algebra.tokens import Token, tokens_of
from pendula.algebra.translate import Expression, translate
from pendula.errors import FormulaError, InputError, quoted, unknown

MOST_CHARACTERS = 4000
MOST_LEVELS = 50
LARGEST_POWER = 1000
_TALLEST_TREE = (
    7 * MOST_LEVELS + 10
)  # as tall as arithmetic alone can make it, which recursion can still follow

_ONE_ARGUMENT = "sin cos tan sec csc cot sech csch coth asin acos atan sinh cosh tanh asinh acosh atanh exp log sqrt"
FUNCTIONS: dict[str, Callable[..., Expression]] = {
    name: getattr(sp, name) for name in _ONE_ARGUMENT.split()
}
FUNCTIONS |= {
    f"arc{name}": FUNCTIONS[f"a{name}"] for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}
FUNCTIONS |= {"ln": sp.log, "abs": sp.Abs, "sign": sp.sign, "atan2": sp.atan2, "arctan2": sp.atan2}
# Undefined functions with SymPy's names: its own Min and Max compare every pair of arguments, slowly.
FUNCTIONS |= {"min": sp.Function("Min"), "max": sp.Function("Max"), "hypot": sp.Function("hypot")}
_IF, _AND, _OR = (sp.Function(name) for name in ("If", "And", "Or"))
# Files may use these names for their own values, and then `mod(x + 1)` is a product.
UNRESERVED_FUNCTIONS: dict[str, Callable[..., Expression]] = {
    name.lower(): sp.Function(name) for name in ("erf", "floor", "Mod", "Heaviside")
} | {"if": _IF, "where": _IF}
_EVERY_FUNCTION = FUNCTIONS | UNRESERVED_FUNCTIONS
_DERIVATIVES = ("diff", "derivative")

_ARGUMENTS = {"atan2": (2, 2), "arctan2": (2, 2), "hypot": (2, 99), "min": (2, 99), "max": (2, 99)}
_ARGUMENTS |= {"mod": (2, 2), "heaviside": (1, 2), "if": (3, 3), "where": (3, 3)}
_COUNTS = {
    (1, 1): "one argument",
    (1, 2): "one or two arguments",
    (2, 2): "two arguments",
    (2, 99): "2 to 99 arguments",
    (3, 3): "three arguments (a condition, the value if it holds, and the value if not)",
}
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_TOO_DEEP = f"The formula is nested too deeply: the limit is {MOST_LEVELS} levels"


def read_formula(
    text: str,
    names: Collection[str] = (),
    *,
    free: bool = False,
    meanings: Mapping[str, Expression] | None = None,
    coordinates: Collection[str] = (),
) -> Expression:
    """A formula in `names`, some of which may stand for `meanings`. With `free`, other names are accepted too.

    `x(t)` is x, not a product, if x is among `coordinates`, has its rate among the names, or is such a rate.
    """
    return _Reader(text, names, coordinates, free, meanings or {}).read(condition=False)


def read_condition(
    text: str, names: Collection[str], *, coordinates: Collection[str] = ()
) -> Expression:
    """Comparisons of formulas, joined by `and` or `or`."""
    return _Reader(text, names, coordinates, free=False, meanings={}).read(condition=True)


@lru_cache(maxsize=256)
def read_number(text: str) -> float:
    """A formula without names, such as 1e-3, -pi/2 or 120deg. A decimal comma is read too."""
    text = text.strip()
    if comma := re.fullmatch(r"([-+−]?)([0-9]+),([0-9]+)(\s*(?:[eE][-+−]?[0-9]+|deg|°)?)", text):
        sign, whole, part, rest = comma.groups()
        text = f"{sign}{whole}.{part}{rest}"
        if len(part) == 3 and len(whole) <= 3 and not whole.startswith("0"):
            raise InputError(
                f"'{whole},{part}' can be read two ways: write {text} or {sign}{whole}{part}{rest}."
            )
    if text.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        raise InputError(f"{quoted(text)} is not a finite number.")
    if "=" in text:  # a formula's left side is dropped, but m1=m2=3 must not set m1 alone
        raise InputError(f"{quoted(text)} is not a number: it has an '='.")
    if "<" in text or ">" in text:  # 1>5 is a slip, not a way to write 0
        raise InputError(f"{quoted(text)} is not a number: it has a comparison.")
    return translate(read_formula(text)).value


def _is_condition(part: Expression) -> bool:
    return isinstance(part, sp.Rel | _AND | _OR) or part is sp.true or part is sp.false


def _is_constant(part: Expression) -> bool:
    return bool(part.is_Number) or part is sp.E or part is sp.true or part is sp.false


def _as_number(part: Expression) -> Expression:
    """A condition is 1 where it holds, and 0 elsewhere."""
    if not _is_condition(part):
        return part
    return sp.Integer(int(part is sp.true)) if _is_constant(part) else _IF(part, 1, 0)


def _logic(kind: Callable[..., Expression], *parts: Expression) -> Expression:
    """A comparison or a join of conditions, decided now if it is constant."""
    if len(parts) == 1:
        return parts[0]
    result = kind(*parts, evaluate=False)
    return sp.sympify(bool(translate(result).value)) if all(map(_is_constant, parts)) else result


def _height(tree: Expression) -> int:
    height, level = 0, [tree]
    while level := [
        *{id(arg): arg for part in level for arg in part.args}.values()
    ]:  # named parts are shared
        height += 1
    return height


class _Reader:
    """Recursive descent, one method for each level of precedence. SymPy is told to simplify nothing.

    Brackets may hold a number or a condition. A condition is passed up as it is until arithmetic is done on it,
    so nothing is read twice.
    """

    def __init__(
        self,
        text: str,
        names: Collection[str],
        coordinates: Collection[str],
        free: bool,
        meanings: Mapping[str, Expression],
    ) -> None:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"The formula has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}."
            )
        self.text, self.names, self.coordinates, self.free, self.meanings = (
            text,
            names,
            coordinates,
            free,
            meanings,
        )
        self.tokens = tokens_of(text)[::-1]
        self.depth = self.chains = 0
        self.comma_hints: dict[Token, str] = {}  # by the opening bracket
        self.is_called: dict[
            str, bool
        ] = {}  # for each undeclared name that could be a function or a parameter

    @property
    def next(self) -> Token:
        return self.tokens[-1]

    def take(self, *signs: str) -> str:
        return (
            self.tokens.pop().text if self.next.kind == "sign" and self.next.text in signs else ""
        )

    def skip(self, *words: str) -> bool:
        """Pass over these words, if they all come next."""
        found = tuple(token.text for token in self.tokens[: -len(words) - 1 : -1]) == words
        if found:
            del self.tokens[-len(words) :]
        return found

    def fail(self, message: str, token: Token | None = None) -> InputError:
        token = token or self.next
        return self.error(
            f"{message} (at character {token.place + 1} of {quoted(self.text)})", token
        )

    def error(self, message: str, token: Token) -> InputError:
        return FormulaError(message, self.text, range(token.place, token.place + len(token.text)))

    def read(self, condition: bool) -> Expression:
        result = self.either()
        if self.next.text == ",":
            raise self.fail("Unexpected ','. In a formula, write decimals with a point, as in 0.5")
        if self.next.text in ("'", "′", "’"):
            raise self.fail("Write a rate as its coordinate's name with _dot, as in x_dot")
        if self.next.kind != "end":
            raise self.fail(f"Unexpected {quoted(self.next.text)}")
        if _height(result) > _TALLEST_TREE:
            raise InputError(f"{_TOO_DEEP}, or fewer if each holds several conditions.")
        return self.as_condition(result) if condition else _as_number(result)

    def as_condition(self, part: Expression, token: Token | None = None) -> Expression:
        if not _is_condition(part):
            raise self.fail("A condition needs one of <, <=, > or >=", token)
        return part

    def either(self) -> Expression:
        options = [[last := self.comparison()]]
        # After a number, '|' is more likely the bar of |x|.
        while self.next.text in ("and", "or") or (self.next.text == "|" and _is_condition(last)):
            self.as_condition(last)
            options += [] if self.tokens.pop().text == "and" else [[]]
            options[-1].append(last := self.as_condition(self.comparison()))
        return _logic(_OR, *(_logic(_AND, *option) for option in options))

    def comparison(self) -> Expression:
        left, links, chains = self.sum(), list[Expression](), self.chains
        while sign := self.take(*_COMPARISONS):
            if (
                links and self.chains > chains
            ):  # a middle is in the tree twice, so each level would double it
                raise self.fail(
                    "The middle of a chain like a < x < b cannot hold another. Join its parts with 'and'"
                )
            chains, right = self.chains, self.sum()
            links.append(_logic(_COMPARISONS[sign], _as_number(left), _as_number(right)))
            left = right
        self.chains += len(links) > 1
        return _logic(_AND, *links) if links else left

    def sum(self) -> Expression:
        terms = [self.term()]
        while sign := self.take("+", "-"):
            terms.append(
                self.term() if sign == "+" else self.build(sp.Mul, sp.S.NegativeOne, self.term())
            )
        return self.build(sp.Add, *terms) if len(terms) > 1 else terms[0]

    def term(self) -> Expression:
        factors, last = [self.signed()], "*"
        while True:
            if self.next.kind == "fraction":
                part = self.next.text
                raise self.fail(
                    f"{part} after a value can be read two ways: put +, * or ^ before it"
                )
            implied = self.next.kind == "name" or self.next.text == "("
            if implied and last == "/":
                raise self.fail(
                    "A product after '/' can be read two ways: write 1/(2*x) or (1/2)*x"
                )
            last = "*" if implied else self.take("*", "/")
            if not last:
                return self.build(sp.Mul, *factors) if len(factors) > 1 else factors[0]
            factor = _as_number(self.signed())
            if last == "*":
                factors.append(factor)
            elif factor.is_Number and factors[-1].is_Number and float(factor):
                factors.append(
                    self.number(float(factors.pop()) / float(factor))
                )  # rounded once, as in Python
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
            return (
                self.number(math.radians(base))
                if base.is_Number
                else _as_number(base) * (math.pi / 180)
            )
        if token.kind == "raised":
            exponent = self.number(float(self.tokens.pop().text))
        elif self.take("^"):
            exponent = _as_number(self.nested(self.signed))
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
            return self.bracketed(self.either)
        if token.kind not in ("number", "fraction", "name"):
            found = "the formula ends" if token.kind == "end" else f"found {quoted(token.text)}"
            raise self.fail(f"Expected a number, a name or '(', but {found}")
        self.tokens.pop()
        if token.kind != "name":
            return self.number(
                float(token.text) if token.kind == "number" else unicodedata.numeric(token.text)
            )
        if self.is_function(token):
            return self.rate(token) if token.text.lower() in _DERIVATIVES else self.call(token)
        if token.text not in self.names:
            return self.undeclared(token)
        if self.is_moving(token.text):
            self.skip("(", "t", ")")
        if token.text.lower() in (*UNRESERVED_FUNCTIONS, *_DERIVATIVES):
            self.comma_hints[self.next] = (
                f"{quoted(token.text)} is one of your names, so it is not the function here"
            )
        return self.meaning(token.text)

    def meaning(self, name: str) -> Expression:
        return self.meanings.get(name, sp.Symbol(name))

    def is_moving(self, name: str) -> bool:
        return name in self.coordinates or f"{name}_dot" in self.names or self.is_rate(name)

    def is_rate(self, name: str) -> bool:
        return name.endswith("_dot") and name.removesuffix("_dot") in self.names

    def is_function(self, token: Token) -> bool:
        name, called = token.text, self.next.text == "("
        if name.lower() in FUNCTIONS:
            return called or name not in self.names
        if name in self.names or name.lower() not in (*UNRESERVED_FUNCTIONS, *_DERIVATIVES):
            return False
        # Once the parameter had a value, the call would turn into a product.
        if self.is_called.setdefault(name, called) != called and self.free:
            raise self.fail(
                f"{quoted(name)} is both a function and a parameter here. Rename the parameter",
                token,
            )
        return called or not self.free

    def undeclared(self, token: Token) -> Expression:
        name, called = token.text, self.next.text == "("
        if name.lower() in ("pi", "π"):
            return self.number(math.pi)
        if name == "e":
            return self.number(math.e) if self.next.text != "^" else sp.E
        if called:
            hint = unknown("function", name, _EVERY_FUNCTION).args[0].partition(" Choose")[0]
            advice = (
                f"For a product, write {name}*(...)"
                if self.free or len(name) < 3
                else f"Choose from: {', '.join(_EVERY_FUNCTION)}"
            )
            raise self.fail(f"{hint} {advice}", token)
        if self.free:
            return sp.Symbol(name)
        if not self.names:
            raise InputError(
                f"{quoted(self.text)} is not a number. Write, say, 0.5, 1e-3, -pi/2 or 120deg."
            )
        if (rate := unicodedata.normalize("NFD", name).replace("\u0307", "_dot")) in self.names:
            raise self.fail(f"Write {name} as {rate}", token)
        if all(letter in self.names for letter in name):
            raise self.fail(
                f"Unknown name {quoted(name)}. For a product, write {'*'.join(name)}", token
            )
        raise self.error(str(unknown("name", name, self.names)), token)

    def rate(self, token: Token) -> Expression:
        """diff(x(t), t) and its like, as x_dot."""
        form = f"{token.text} takes a coordinate and t, as in {token.text}(x(t), t)"
        second = "A formula cannot hold a second derivative: Pendula finds the accelerations itself"
        if not self.take("(") or self.next.kind != "name":
            raise self.fail(form, token)
        inner = self.tokens.pop()
        rate = f"{inner.text}_dot"
        if rate not in self.names and (
            inner.text.lower() in _DERIVATIVES or self.is_rate(inner.text)
        ):
            raise self.fail(second, token)
        self.skip("(", "t", ")")
        if self.skip(",", "t", ")") or self.skip(",", "t", ",", "1", ")") or self.skip(")"):
            if rate not in self.names:
                raise self.fail(
                    f"{quoted(inner.text)} has no rate here: {rate} is not a known name", inner
                )
            return self.meaning(rate)
        raise self.fail(
            second if self.skip(",", "t", ",") or self.skip(",", "(", "t", ",") else form, token
        )

    def call(self, token: Token) -> Expression:
        name = token.text.lower()
        function, (least, most) = _EVERY_FUNCTION[name], _ARGUMENTS.get(name, (1, 1))
        if self.next.text != "(":
            example = (
                f"{name}(x > 1, a, b)"
                if function is _IF
                else f"{name}(x), or {name}(x)^2 for its square"
            )
            raise self.fail(
                f"{name} needs brackets: write {'mod(a, b)' if name == 'mod' else example}", token
            )
        arguments = self.bracketed(self.arguments)
        if not least <= len(arguments) <= most:
            hint = ". Write decimals with a point" if len(arguments) > most else ""
            raise self.fail(
                f"{name} takes {_COUNTS[least, most]}, not {len(arguments)}{hint}", token
            )
        if function is not _IF:
            return self.build(function, *arguments)
        condition, yes, no = self.as_condition(arguments[0], token), *map(_as_number, arguments[1:])
        return (yes if condition else no) if _is_constant(condition) else _IF(condition, yes, no)

    def arguments(self) -> list[Expression]:
        found = [self.either()]
        while self.take(","):
            found.append(self.either())
        return found

    def bracketed(self, read: Callable[[], Expression]) -> Expression:
        opening = self.tokens.pop()
        inside = self.nested(read)
        if self.next.kind == "end":
            raise self.fail("This '(' is never closed", opening)
        if not self.take(")"):
            hint = (
                f". {self.comma_hints.get(opening, 'Write decimals with a point')}"
                if self.next.text == ","
                else ""
            )
            raise self.fail(f"Expected ')', but found {quoted(self.next.text)}{hint}")
        return inside

    def nested(self, read: Callable[[], Expression]) -> Expression:
        self.depth += 1
        if self.depth > MOST_LEVELS:
            raise self.fail(_TOO_DEEP)
        result = read()
        self.depth -= 1
        return result

    def build(self, kind: Callable[..., Expression], *parts: Expression) -> Expression:
        """Constants are folded in floating point, where no power can take long."""
        parts = tuple(map(_as_number, parts))
        result = kind(*parts, evaluate=False)
        return self.number(translate(result).value) if all(map(_is_constant, parts)) else result

    def number(self, value: float) -> Expression:
        if not math.isfinite(value):
            raise self.fail("A constant is undefined, or past the limit of 1.8e308")
        return (
            sp.Integer(int(value)) if value.is_integer() and abs(value) < 1e9 else sp.Float(value)
        )
