"""Derivatives in time as books print them, such as x″, ẍ and d²x/dt², each read as one name."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from pendula.algebra.tokens import NAME, NUMBER, Token, tokens_from
from pendula.errors import FormulaError, quoted

# How many derivatives each mark stands for.
_PRIMES = {"'": 1, "’": 1, "′": 1, '"': 2, "”": 2, "″": 2, "‴": 3, "⁗": 4}
_DOTS = {"\u0307": 1, "\u0308": 2, "\u20db": 3, "\u20dc": 4}  # combining, as in ẋ and ẍ

_OF_TIME = r"(?:\s*\(\s*t\s*\))?"
_POWER = r"(?:(?:\^|\*\*)?[1-9]|[²³⁴])"
_DOTTED_NAME = rf"{NAME}(?:[{''.join(_DOTS)}]+(?:[_₀-₉0-9]\w*)?)?"
# Numbers and plain names are matched too, so that no derivative is found inside one.
_WORD = re.compile(
    rf"""{NUMBER}
    |d(?P<above>{_POWER})?\s*(?P<leibniz>{NAME}){_OF_TIME}\s*/\s*dt(?P<below>{_POWER})?(?!\w)
    |(?i:diff|derivative)\(\s*(?P<called>{NAME}){_OF_TIME}\s*
        (?:,\s*\(\s*t\s*,\s*(?P<paired>[1-9])\s*\)|(?P<times>(?:,\s*t\s*)*)(?:,\s*(?P<count>[1-9]))?)
        \s*\)
    |(?P<name>{_DOTTED_NAME})(?:{_OF_TIME}\s*(?P<primes>[{"".join(_PRIMES)}]+))?""",
    re.VERBOSE,
)


class Derivative(NamedTuple):
    """One derivative in time, as it was found in a text.

    Attributes:
        name: What it is the derivative of.
        order: 1 for a rate, 2 for an acceleration, and so on.
        span: The indices of its characters.
    """

    name: str
    order: int
    span: range


def derivative_name(name: str, order: int) -> str:
    """Name the derivative of this `order` of `name`: x_dot, x_ddot and so on."""
    return f"{name}_{'d' * order}ot"


def derivatives_in(text: str, taken: Collection[str]) -> list[Derivative]:
    """Find the derivatives in a text, in any notation.

    Args:
        text: An equation.
        taken: The user's own names. Such a one as Länge has no derivative in it.

    Raises:
        FormulaError: If something such as dx/dt can be read in two ways.
    """
    found = []
    for word in _WORD.finditer(text):
        if word["leibniz"]:
            written = word["leibniz"]
            order = _leibniz_order(word, taken)
        elif word["called"]:
            written = word["called"]
            order = int(word["paired"] or word["count"] or word["times"].count("t") or 1)
        elif word["name"]:
            written = word["name"]
            order = sum(_PRIMES[prime] for prime in word["primes"] or "")
        else:
            continue
        name, own_order = _without_marks(written, taken)
        if order + own_order:
            found.append(Derivative(name, order + own_order, range(*word.span())))
    return found


def _without_marks(written: str, taken: Collection[str]) -> tuple[str, int]:
    """Take the dots off a name, or its ending _dot or _ddot, and count what they stand for."""
    name = unicodedata.normalize("NFKC", written)
    order = 0
    if name not in taken:
        letters = unicodedata.normalize("NFD", name)
        order = sum(_DOTS.get(letter, 0) for letter in letters)
        name = unicodedata.normalize("NFC", "".join(c for c in letters if c not in _DOTS))
    words = name.split("_")
    while len(words) > 1 and re.fullmatch("d+ot", words[-1]):
        order += words.pop().count("d")
    return "_".join(words), order


def _leibniz_order(word: re.Match[str], taken: Collection[str]) -> int:
    """Give the order of a `word` such as d²x/dt², or refuse one that has another reading."""
    text = word.string
    name = word["leibniz"]
    above = int(unicodedata.digit((word["above"] or "1")[-1]))
    below = int(unicodedata.digit((word["below"] or "1")[-1]))
    is_divisor = text[: word.start()].rstrip().endswith(("/", "^", "**"))
    is_raised = text[word.end() :].lstrip().startswith(("^", "**", "²", "³"))
    values = [part for part in ("dt", f"d{name}") if part in taken]
    if values:
        advice = (
            f"since {quoted(values[0])} is one of your names. Write {name}' for the derivative, "
            f"or d{name}/(dt) for the quotient"
        )
    elif above != below or is_divisor or is_raised:
        advice = f"here. Write {name}'^2 for a rate's square, {name}'' for an acceleration, "
        advice += f"or (d{name}/dt) in brackets"
    else:
        return above
    message = f"{quoted(word[0])} can be read two ways, {advice}."
    raise FormulaError(message, text, range(*word.span()))


def equation_tokens(text: str, taken: Collection[str]) -> list[Token]:
    """Split an equation into tokens, with each derivative as a name such as x_ddot.

    Args:
        text: The equation.
        taken: As for `derivatives_in`.
    """
    tokens = []
    start = 0
    for name, order, span in derivatives_in(text, taken):
        tokens += tokens_from(text[: span.start], start)[:-1]
        tokens.append(Token("name", derivative_name(name, order), span.start))
        start = span.stop
    return tokens + tokens_from(text, start)
