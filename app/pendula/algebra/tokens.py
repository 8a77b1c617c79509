"""The tokenizer: a formula's text as numbers, names and signs, with one spelling for each."""

import re
import unicodedata
from typing import NamedTuple

# Signs as they are pasted from books and other languages, each with the one that the parser knows.
_SIGNS = {
    "−": "-",
    "–": "-",
    "·": "*",
    "⋅": "*",
    "×": "*",
    "∗": "*",
    "÷": "/",
    "⁄": "/",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "**": "^",
    "[": "(",
    "]": ")",
    "{": "(",
    "}": ")",
    "&": "and",
    "&&": "and",
    "||": "or",
    # MATLAB's. In 2.^x the number takes the point, which comes to the same.
    ".^": "^",
    ".*": "*",
    "./": "/",
}
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FRACTIONS = "¼-¾⅐-⅞"  # two ranges of characters
_MODULE = r"(?:np|numpy|math|Math|sp|sympy|(?:scipy\.)?special)\."  # dropped, as from np.sin
_NOT_IN_NAMES = f"{_SUPERSCRIPTS}π{_FRACTIONS}"  # though \w matches them
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?"
NAME = rf"[^\W\d{_NOT_IN_NAMES}][^\W{_NOT_IN_NAMES}]*"
_TOKEN = re.compile(
    rf"""(?P<number>{NUMBER})
    |(?P<fraction>[{_FRACTIONS}])
    |(?P<superscript>⁻?[{_SUPERSCRIPTS}]+)
    |(?:{_MODULE})?(?P<name>π|{NAME})
    |(?P<sign>\*\*|[<>=!]=|&&|\|\||\.[*/^]|\S)""",
    re.VERBOSE,
)
_LEFT_SIDE = re.compile(r"\s*[^\W\d]\w*\s*(\([\w\s,]*\))?\s*=(?!=)")  # z = or f(x, y) =


class Token(NamedTuple):
    """One word of a formula.

    Attributes:
        kind: "number", "fraction" (as ½), "superscript" (as ²), "name", "sign" or "end".
        text: Its standard spelling.
        place: The index of its first character in the formula.
    """

    kind: str
    text: str
    place: int


def tokens_of(text: str) -> list[Token]:
    """Split `text` into tokens, the last of kind "end". A left side, as in z = x^2, is dropped."""
    left_side = _LEFT_SIDE.match(text)
    return tokens_from(text, left_side.end() if left_side else 0)


def tokens_from(text: str, start: int) -> list[Token]:
    """Split `text` into tokens from the index `start`, the last of kind "end"."""
    tokens = []
    for found in _TOKEN.finditer(text, start):
        kind = str(found.lastgroup)
        word = found[kind]
        if word in _SIGNS:
            word = _SIGNS[word]
        elif kind != "fraction":  # normalising would turn ½ into three characters
            word = unicodedata.normalize("NFKC", word).replace("−", "-")
        if word in ("and", "or"):
            kind = "sign"
        tokens.append(Token(kind, word, found.start()))
    tokens.append(Token("end", "", len(text)))
    return tokens
