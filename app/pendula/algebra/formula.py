"""The formula reader: text as people type or paste it, into a SymPy tree. Nothing is executed.

It is a recursive-descent parser, with a method for each line of this grammar:

    logic       negation (("and" | "or") negation)*
    negation    "not"* comparison
    comparison  sum (("<" | "<=" | ">" | ">=" | "==" | "!=") sum)*
    sum         term (("+" | "-") term)*
    term        signed (("*" | "/" | nothing) signed)*
    signed      ("+" | "-")* power
    power       atom ("^" signed | superscript | "deg")?
    atom        number | name | call | "(" logic ")"

What could be read in two ways, such as 1/2x, is refused with both readings.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

import sympy as sp

from pendula.algebra.derivative_marks import equation_tokens
from pendula.algebra.functions import ALL_FUNCTIONS, FUNCTIONS, IF, UNRESERVED_FUNCTIONS, arity_of
from pendula.algebra.tokens import Token, tokens_of
from pendula.algebra.translate import Expression, translate
from pendula.errors import FormulaError, InputError, quoted, unknown

MAX_CHARACTERS = 4000
MAX_LEVELS = 50  # of brackets and exponents
MAX_EXPONENT = 1000
# Arithmetic alone can make a tree this tall within MAX_LEVELS, and recursion can still follow it.
_MAX_TREE_HEIGHT = 7 * MAX_LEVELS + 10
_MAX_INTEGER = 1e9  # a larger whole number stays a float

_AND = sp.Function("And")
_OR = sp.Function("Or")
_NOT = sp.Function("Not")
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_DERIVATIVE_NAMES = ("diff", "derivative")
_UNRESERVED_NAMES = (*UNRESERVED_FUNCTIONS, *_DERIVATIVE_NAMES)
_PRIMES = ("'", "′", "’")
_COMBINING_DOT = "\u0307"  # as in ẋ
_DECIMAL_COMMA = re.compile(r"([-+−]?)([0-9]+),([0-9]+)(\s*(?:[eE][-+−]?[0-9]+|deg|°)?)")
_ONLY_IN_COLUMNS = (
    "Only `columns` can use that, in a system that has rates. A plot, a measure or `until` can "
    "then use the column"
)
_NO_JOINT_FORCE = (
    "The force in a joint follows from the motion, so the equations cannot use it. For friction "
    "that depends on a normal force, use a contact"
)
_TOO_DEEP = f"The formula is nested too deeply: the limit is {MAX_LEVELS} levels"


def read_formula(
    text: str,
    names: Collection[str] = (),
    *,
    free: bool = False,
    meanings: Mapping[str, Expression] | None = None,
    coordinates: Collection[str] = (),
    limit: int = MAX_CHARACTERS,
) -> Expression:
    """Read a formula into an unsimplified SymPy tree. A condition in it counts as 1 or 0.

    Args:
        text: The formula.
        names: The names that it may use.
        free: Whether other names are accepted too, as new symbols.
        meanings: The expressions that some of the names stand for.
        coordinates: Names for which x(t) means x, and not a product. That also holds for any x
            whose rate x_dot is among the names, and for that rate.
        limit: The most characters that it may have.

    Raises:
        InputError: If it cannot be read. A FormulaError also says which characters are at fault.
    """
    _check_length(text, limit)
    parser = _Parser(text, tokens_of(text), names, coordinates, free, meanings or {})
    return _as_number(parser.parse())


def read_condition(
    text: str,
    names: Collection[str],
    *,
    meanings: Mapping[str, Expression] | None = None,
    coordinates: Collection[str] = (),
    limit: int = MAX_CHARACTERS,
) -> Expression:
    """Read comparisons of formulas, joined by `and`, `or` and `not`.

    Args:
        text: The condition.
        names: The names that it may use.
        meanings: As for `read_formula`. A name that stands for a condition can be used as one.
        coordinates: As for `read_formula`.
        limit: The most characters that it may have.
    """
    _check_length(text, limit)
    parser = _Parser(text, tokens_of(text), names, coordinates, free=False, meanings=meanings or {})
    return parser.require_condition(parser.parse())


def read_equation(
    text: str,
    names: Collection[str],
    *,
    meanings: Mapping[str, Expression] | None = None,
    coordinates: Collection[str] = (),
    limit: int = MAX_CHARACTERS,
) -> Expression:
    """Read a differential equation as its left side less its right. Without "=", it equals 0.

    Args:
        text: The equation, with its derivatives in any notation of derivative_marks.py.
        names: The names that it may use, with x_dot and x_ddot for those.
        meanings: As for `read_formula`.
        coordinates: As for `read_formula`.
        limit: The most characters that it may have.
    """
    _check_length(text, limit)
    tokens = equation_tokens(text, names)
    parser = _Parser(text, tokens, names, coordinates, free=False, meanings=meanings or {})
    return parser.parse_equation()


@lru_cache(maxsize=256)
def read_number(text: str) -> float:
    """Read `text` as a formula without names, such as 1e-3, -pi/2, 120deg or 0,5."""
    text = _with_decimal_point(text.strip())
    if text.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        raise InputError(f"{quoted(text)} is not a finite number.")
    if "=" in text:  # a formula's left side is dropped, but m1=m2=3 must not set m1 alone
        raise InputError(f"{quoted(text)} is not a number: it has an '='.")
    if any(sign in text for sign in "<>≤≥≠"):  # 1>5 is a slip, not a way to write 0
        raise InputError(f"{quoted(text)} is not a number: it has a comparison.")
    return translate(read_formula(text)).value


def _check_length(text: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(f"The formula has {len(text):,} characters; the limit is {limit:,}.")


def _with_decimal_point(text: str) -> str:
    """Turn a decimal comma into a point. Refuse one that could separate thousands, as in 1,000."""
    found = _DECIMAL_COMMA.fullmatch(text)
    if not found:
        return text
    sign, whole, decimals, suffix = found.groups()
    with_point = f"{sign}{whole}.{decimals}{suffix}"
    if len(decimals) == 3 and len(whole) <= 3 and not whole.startswith("0"):
        as_thousands = f"{sign}{whole}{decimals}{suffix}"
        raise InputError(
            f"'{whole},{decimals}' can be read two ways: write {with_point} or {as_thousands}."
        )
    return with_point


def _is_condition(part: Expression) -> bool:
    return isinstance(part, sp.Rel | _AND | _OR | _NOT) or part is sp.true or part is sp.false


def _stands_for_condition(part: Expression) -> bool:
    """Say whether `part` is a condition that was made a number, as a named condition is."""
    return isinstance(part, IF) and part.args[1:] == (1, 0)


def _is_constant(part: Expression) -> bool:
    return bool(part.is_Number) or part is sp.E or part is sp.true or part is sp.false


def _as_number(part: Expression) -> Expression:
    """Turn a condition into 1 where it holds and 0 elsewhere. A number stays as it is."""
    if not _is_condition(part):
        return part
    if _is_constant(part):
        return sp.Integer(int(part is sp.true))
    return IF(part, 1, 0)


def _make_condition(kind: Callable[..., Expression], *parts: Expression) -> Expression:
    """Make a comparison, an And or an Or, and decide it now if its parts are constant.

    `kind` is its SymPy class. A single part is returned as it is, since an And or an Or of one
    condition is that condition.
    """
    if len(parts) == 1:
        return parts[0]
    condition = kind(*parts, evaluate=False)
    if all(map(_is_constant, parts)):
        return sp.sympify(bool(translate(condition).value))
    return condition


def _height(tree: Expression) -> int:
    """Count the levels below a tree's root. A shared part is visited only once in each level."""
    height = 0
    level = list(tree.args)
    while level:
        height += 1
        below = {id(arg): arg for part in level for arg in part.args}
        level = list(below.values())
    return height


class _Parser:
    """Reads one formula, with the arguments of `read_formula`. SymPy simplifies nothing.

    Brackets may hold a number or a condition. A condition is passed up as it is until arithmetic
    is done on it, so the parser never has to go back.
    """

    def __init__(
        self,
        text: str,
        tokens: list[Token],
        names: Collection[str],
        coordinates: Collection[str],
        free: bool,
        meanings: Mapping[str, Expression],
    ) -> None:
        self.text = text
        self.names = names
        self.coordinates = coordinates
        self.free = free
        self.meanings = meanings
        self.unread = tokens[::-1]  # a stack, with the next token last
        self.depth = 0  # of the brackets and exponents that are open
        self.chains_read = 0  # how many chains such as a < x < b
        self.comma_hints: dict[Token, str] = {}  # what to say of a comma, by its opening bracket
        # Whether an undeclared name that could be a function or a parameter was first called.
        self.was_called: dict[str, bool] = {}

    def parse(self) -> Expression:
        """Read the whole text, as a number or a condition."""
        return self.finished(self.logic())

    def parse_equation(self) -> Expression:
        """Read the whole text as an equation, and return its left side less its right."""
        for token in reversed(self.unread):
            if token.text.startswith(_PRIMES):
                raise self.fault(
                    "A prime must follow a name. Work out the derivative of anything else", token
                )
        residual = _as_number(self.sum())
        if self.take_sign("=", "=="):
            residual = self.operation(sp.Add, residual, self.negated(self.sum()))
        if self.next.text in ("=", "==", ";", ","):
            raise self.fault(
                f"Unexpected {quoted(self.next.text)}. Give each equation its own quotes, in a "
                "list, and write decimals with a point"
            )
        return self.finished(residual)

    def finished(self, result: Expression) -> Expression:
        """Return the `result` of reading, unless some text is left or it is too deep."""
        if self.next.text == ",":
            raise self.fault("Unexpected ','. In a formula, write decimals with a point, as in 0.5")
        if self.next.text.startswith(_PRIMES):
            raise self.fault("Write a rate as its coordinate's name with _dot, as in x_dot")
        if self.next.text == "=":
            raise self.fault("Unexpected '='. To compare two things, write ==")
        if self.next.kind != "end":
            raise self.fault(f"Unexpected {quoted(self.next.text)}")
        if _height(result) > _MAX_TREE_HEIGHT:
            raise InputError(f"{_TOO_DEEP}, or fewer if each holds several conditions.")
        return result

    # Tokens and errors

    @property
    def next(self) -> Token:
        return self.unread[-1]

    def take_sign(self, *signs: str) -> str:
        """Consume and return the next token if it is one of these signs. Otherwise return ""."""
        if self.next.kind == "sign" and self.next.text in signs:
            return self.unread.pop().text
        return ""

    def skip(self, *words: str) -> bool:
        """Consume these words if they all come next, and say whether they did."""
        coming = tuple(token.text for token in reversed(self.unread[-len(words) :]))
        if coming != words:
            return False
        del self.unread[-len(words) :]
        return True

    def fault(self, message: str, token: Token | None = None) -> InputError:
        """Make an error whose message says where it is: at `token`, or else at the next one."""
        if token is None:
            token = self.next
        location = f"at character {token.place + 1} of {quoted(self.text)}"
        return self.marking(f"{message} ({location})", token)

    def marking(self, message: str, token: Token) -> InputError:
        """Make an error by which the editor marks `token`."""
        return FormulaError(message, self.text, range(token.place, token.place + len(token.text)))

    def require_condition(self, part: Expression, token: Token | None = None) -> Expression:
        """Return the condition that `part` is or stands for, or else raise an error at `token`."""
        if _stands_for_condition(part):
            return part.args[0]
        if not _is_condition(part):
            raise self.fault("A condition needs one of <, <=, >, >= or ==", token)
        return part

    # The grammar, from the loosest binding to the tightest

    def logic(self) -> Expression:
        """Read conditions joined by `and` and `or`, of which `and` binds tighter."""
        first = self.negation()
        # After a number, '|' is more likely the bar of |x| than an `or`.
        is_bar_an_or = _is_condition(first) or _stands_for_condition(first)
        if self.next.text not in ("and", "or") and not (self.next.text == "|" and is_bar_an_or):
            return first
        # `and` joins the members of a group, and `or` joins the groups.
        groups = [[self.require_condition(first)]]
        while sign := self.take_sign("and", "or", "|"):
            if sign != "and":
                groups.append([])
            groups[-1].append(self.require_condition(self.negation()))
        return _make_condition(_OR, *(_make_condition(_AND, *group) for group in groups))

    def negation(self) -> Expression:
        """Read a comparison with any `not` in front, so that not x > 1 is not (x > 1)."""
        words = []
        while self.is_not():
            words.append(self.unread.pop())
        part = self.comparison()
        if not words:
            return part
        condition = self.require_condition(part, words[-1])
        if len(words) % 2 == 0:
            return condition
        if _is_constant(condition):
            return sp.Not(condition)
        return _NOT(condition)

    def is_not(self) -> bool:
        """Say whether the word `not` comes next, and is not the name of a value."""
        if self.next.text != "not" or "not" in self.names:
            return False
        after = self.unread[-2]
        return not self.free or after.kind in ("name", "number") or after.text == "("

    def comparison(self) -> Expression:
        """Read a sum, a comparison, or a chain a < x < b, which means a < x and x < b."""
        left = self.sum()
        comparisons: list[Expression] = []
        chains_before_left = self.chains_read
        while sign := self.take_sign(*_COMPARISONS):
            # A chain's middle is in the tree twice, so nested chains would double at each level.
            if comparisons and self.chains_read > chains_before_left:
                raise self.fault(
                    "The middle of a chain like a < x < b cannot hold another. "
                    "Join its parts with 'and'"
                )
            chains_before_left = self.chains_read
            right = self.sum()
            kind = _COMPARISONS[sign]
            comparisons.append(_make_condition(kind, _as_number(left), _as_number(right)))
            left = right
        if not comparisons:
            return left
        if len(comparisons) > 1:
            self.chains_read += 1
        return _make_condition(_AND, *comparisons)

    def sum(self) -> Expression:
        """Read terms joined by + and -."""
        terms = [self.term()]
        while sign := self.take_sign("+", "-"):
            term = self.term()
            if sign == "-":
                term = self.negated(term)
            terms.append(term)
        if len(terms) == 1:
            return terms[0]
        return self.operation(sp.Add, *terms)

    def term(self) -> Expression:
        """Read factors joined by * and /, or side by side as in 2x."""
        factors = [self.signed()]
        sign = "*"
        while sign := self.product_sign(previous=sign):
            factor = _as_number(self.signed())
            if sign == "*":
                factors.append(factor)
            elif factor.is_Number and factors[-1].is_Number and float(factor) != 0:
                # A true division is rounded once, as in Python.
                factors[-1] = self.number(float(factors[-1]) / float(factor))
            else:
                factors.append(self.operation(sp.Pow, factor, sp.S.NegativeOne))
        if len(factors) == 1:
            return factors[0]
        return self.operation(sp.Mul, *factors)

    def product_sign(self, previous: str) -> str:
        """Read the "*" or "/" before a term's next factor, written or implied. "" ends the term.

        `previous` is the sign before the factor that was just read.
        """
        if self.next.kind == "fraction":
            raise self.fault(
                f"{self.next.text} after a value can be read two ways: put +, * or ^ before it"
            )
        is_implied = self.next.kind == "name" or self.next.text == "("
        if not is_implied:
            return self.take_sign("*", "/")
        if previous == "/":
            raise self.fault("A product after '/' can be read two ways: write 1/(2*x) or (1/2)*x")
        return "*"

    def signed(self) -> Expression:
        """Read a power with any signs in front, so that -x^2 is -(x^2)."""
        is_negative = False
        while sign := self.take_sign("+", "-"):
            if sign == "-":
                is_negative = not is_negative
        if is_negative:
            return self.negated(self.power())
        return self.power()

    def power(self) -> Expression:
        """Read an atom, with any exponent or degree sign after it."""
        base = self.atom()
        token = self.next
        if token.text in ("deg", "°") and token.text not in self.names:
            self.unread.pop()
            if base.is_Number:
                return self.number(math.radians(base))
            return _as_number(base) * (math.pi / 180)

        if token.kind == "superscript":
            exponent = self.number(float(self.unread.pop().text))
        elif self.take_sign("^"):
            exponent = _as_number(self.nested(self.signed))
            character_before_next = self.text[self.next.place - 1 : self.next.place]
            if self.next.kind == "name" and character_before_next.isalnum():
                raise self.fault("A product after '^' can be read two ways: write x^(2*y) or x^2*y")
        else:
            return base

        if exponent.is_Number and abs(exponent) > MAX_EXPONENT:
            raise self.fault(f"The exponent is too large: the limit is {MAX_EXPONENT:,}", token)
        if base is sp.E and not exponent.is_Number:
            return sp.exp(exponent, evaluate=False)
        return self.operation(sp.Pow, base, exponent)

    def atom(self) -> Expression:
        """Read a number, a name, a call, or anything in brackets."""
        token = self.next
        if token.text == "(":
            return self.bracketed(self.logic)
        if token.kind not in ("number", "fraction", "name"):
            found = "the formula ends" if token.kind == "end" else f"found {quoted(token.text)}"
            raise self.fault(f"Expected a number, a name or '(', but {found}")
        self.unread.pop()
        if token.kind == "number":
            return self.number(float(token.text))
        if token.kind == "fraction":
            return self.number(unicodedata.numeric(token.text))
        if self.is_function(token):
            if token.text.lower() in _DERIVATIVE_NAMES:
                return self.derivative(token)
            return self.call(token)
        if token.text in self.names:
            return self.declared_name(token.text)
        return self.undeclared_name(token)

    # Names. Each method is called just after its name was consumed.

    def is_function(self, token: Token) -> bool:
        """Say whether a name stands for a function here, and not for a value.

        One such as sin is a function, unless it is declared and no bracket follows. An unreserved
        one, such as mod or diff, is a function only if it is not declared. If the formula may make
        up new parameters (`free`), it must also be followed by a bracket.
        """
        name = token.text
        is_called = self.next.text == "("
        if name.lower() in FUNCTIONS:
            return is_called or name not in self.names
        if name in self.names or name.lower() not in _UNRESERVED_NAMES:
            return False
        if not self.free:
            return True
        # Refuse a name that is used in both ways. Once the new parameter had a value, the call
        # would be read as a product.
        if self.was_called.setdefault(name, is_called) != is_called:
            raise self.fault(
                f"{quoted(name)} is both a function and a parameter here. Rename the parameter",
                token,
            )
        return is_called

    def declared_name(self, name: str) -> Expression:
        """Read one of the given names, with the (t) that may follow one that moves."""
        if name in self.coordinates or f"{name}_dot" in self.names or self.is_rate(name):
            self.skip("(", "t", ")")
        # If the user has a value called mod, mod(a, b) fails at its comma. Leave the reason for
        # `bracketed` to give.
        if name.lower() in _UNRESERVED_NAMES:
            hint = f"{quoted(name)} is one of your names, so it is not the function here"
            self.comma_hints[self.next] = hint
        return self.meaning(name)

    def meaning(self, name: str) -> Expression:
        """Return the expression that a name stands for, or else its symbol."""
        return self.meanings.get(name, sp.Symbol(name))

    def is_rate(self, name: str) -> bool:
        """Say whether `name` is x_dot or x_ddot, for an x that is among the given names."""
        stem, _, dots = name.rpartition("_")
        return dots in ("dot", "ddot") and stem in self.names

    def undeclared_name(self, token: Token) -> Expression:
        """Read pi, e, or a new parameter if those are allowed (`free`). Any other is an error."""
        name = token.text
        if name.lower() in ("pi", "π"):
            return self.number(math.pi)
        if name == "e":
            if self.next.text == "^":
                return sp.E  # which `power` turns into exp
            return self.number(math.e)
        if self.next.text == "(" and name != "not":
            raise self.unknown_function(token)
        if self.free:
            return sp.Symbol(name)
        raise self.unknown_name(token)

    def unknown_function(self, token: Token) -> InputError:
        """Make the error for calling what is no function. A short name likely meant a product."""
        name = token.text
        # Keep the start of the usual message, without its list of choices.
        complaint, _, _ = str(unknown("function", name, ALL_FUNCTIONS)).partition(" Choose")
        if self.free or len(name) < 3:
            advice = f"For a product, write {name}*(...)"
        else:
            advice = f"Choose from: {', '.join(ALL_FUNCTIONS)}"
        return self.fault(f"{complaint} {advice}", token)

    def unknown_name(self, token: Token) -> InputError:
        """Make the error for a name that is not known, with a guess at what was meant."""
        name = token.text
        if not self.names:
            return InputError(
                f"{quoted(self.text)} is not a number. Write, say, 0.5, 1e-3, -pi/2 or 120deg."
            )
        # This turns ẋ into x_dot.
        rate = unicodedata.normalize("NFD", name).replace(_COMBINING_DOT, "_dot")
        if rate in self.names:
            return self.fault(f"Write {name} as {rate}", token)
        if name.endswith("_ddot") and self.is_rate(name):
            return self.fault(f"{quoted(name)} is an acceleration. {_ONLY_IN_COLUMNS}", token)
        if name.startswith("lambda_") and not any(n.startswith("lambda_") for n in self.names):
            advice = "Only `columns` can use the force of a constraint, a contact or a string"
            return self.fault(f"Unknown name {quoted(name)}. {advice}", token)
        if name.endswith("_force") and f"{name.removesuffix('_force')}_dot" in self.names:
            return self.fault(f"Unknown name {quoted(name)}. {_NO_JOINT_FORCE}", token)
        if name == "not":
            return self.fault("'not' needs brackets here, as in 2*(not x > 1)", token)
        if all(letter in self.names for letter in name):
            advice = f"For a product, write {'*'.join(name)}"
            return self.fault(f"Unknown name {quoted(name)}. {advice}", token)
        return self.marking(str(unknown("name", name, self.names)), token)

    def derivative(self, token: Token) -> Expression:
        """Read the brackets of diff(x(t), t) and its like, and return x_dot.

        `token` is the word diff or Derivative. A second derivative is refused.
        """
        wrong_form = f"{token.text} takes a coordinate and t, as in {token.text}(x(t), t)"
        second_derivative = (
            "A formula cannot hold a second derivative: Pendula finds the accelerations itself"
        )
        if not self.take_sign("(") or self.next.kind != "name":
            raise self.fault(wrong_form, token)
        coordinate = self.unread.pop()
        rate = f"{coordinate.text}_dot"
        is_derivative = coordinate.text.lower() in _DERIVATIVE_NAMES or self.is_rate(
            coordinate.text
        )
        if is_derivative and rate not in self.names:
            raise self.fault(second_derivative, token)
        self.skip("(", "t", ")")
        is_closed = self.skip(",", "t", ")") or self.skip(",", "t", ",", "1", ")") or self.skip(")")
        if not is_closed:
            if self.skip(",", "t", ",") or self.skip(",", "(", "t", ","):
                raise self.fault(second_derivative, token)
            raise self.fault(wrong_form, token)
        if rate not in self.names:
            raise self.fault(
                f"{quoted(coordinate.text)} has no rate here: {rate} is not a known name",
                coordinate,
            )
        return self.meaning(rate)

    def call(self, token: Token) -> Expression:
        """Read the arguments of the function that `token` names, and apply it to them."""
        name = token.text.lower()
        if self.next.text != "(":
            raise self.fault(f"{name} needs brackets: write {_example_call(name)}", token)
        arguments = self.bracketed(self.arguments)
        arity = arity_of(name)
        if not arity.minimum <= len(arguments) <= arity.maximum:
            message = f"{name} takes {arity.words}, not {len(arguments)}"
            if len(arguments) > arity.maximum:
                message += ". Write decimals with a point"
            raise self.fault(message, token)

        function = ALL_FUNCTIONS[name]
        if function is not IF:
            return self.operation(function, *arguments)
        condition = self.require_condition(arguments[0], token)
        yes = _as_number(arguments[1])
        no = _as_number(arguments[2])
        if _is_constant(condition):
            return yes if condition else no
        return IF(condition, yes, no)

    def arguments(self) -> list[Expression]:
        """Read formulas with commas between them."""
        found = [self.logic()]
        while self.take_sign(","):
            found.append(self.logic())
        return found

    # Brackets, and building the tree

    def bracketed(self, read: Callable[[], Expression]) -> Expression:
        """Consume an opening bracket, whatever `read` reads, and the closing bracket."""
        opening = self.unread.pop()
        inside = self.nested(read)
        if self.next.kind == "end":
            raise self.fault("This '(' is never closed", opening)
        if not self.take_sign(")"):
            message = f"Expected ')', but found {quoted(self.next.text)}"
            if self.next.text == ",":
                message += ". " + self.comma_hints.get(opening, "Write decimals with a point")
            raise self.fault(message)
        return inside

    def nested(self, read: Callable[[], Expression]) -> Expression:
        """Call `read` one level deeper, within the limit on levels."""
        self.depth += 1
        if self.depth > MAX_LEVELS:
            raise self.fault(_TOO_DEEP)
        result = read()
        self.depth -= 1
        return result

    def negated(self, part: Expression) -> Expression:
        return self.operation(sp.Mul, sp.S.NegativeOne, part)

    def operation(self, kind: Callable[..., Expression], *parts: Expression) -> Expression:
        """Make the SymPy operation `kind` on `parts`, unevaluated. A condition counts as 1 or 0.

        If all the parts are constant it is computed now, in floats, so no power can take long.
        """
        parts = tuple(map(_as_number, parts))
        result = kind(*parts, evaluate=False)
        if all(map(_is_constant, parts)):
            return self.number(translate(result).value)
        return result

    def number(self, value: float) -> Expression:
        """Make SymPy's number for a finite value: an Integer if it is a modest whole number."""
        if not math.isfinite(value):
            raise self.fault("A constant is undefined, or past the limit of 1.8e308")
        if value.is_integer() and abs(value) < _MAX_INTEGER:
            return sp.Integer(int(value))
        return sp.Float(value)


def _example_call(name: str) -> str:
    """Show how to call the function, for a message."""
    if name == "mod":
        return "mod(a, b)"
    if ALL_FUNCTIONS[name] is IF:
        return f"{name}(x > 1, a, b)"
    return f"{name}(x), or {name}(x)^2 for its square"
