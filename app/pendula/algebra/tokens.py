"""A formula's text as numbers, names and signs, with one spelling for each."""

import re
import unicodedata
from typing import NamedTuple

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
}
_SIGNS |= {"**": "^", "[": "(", "]": ")", "{": "(", "}": ")", "&": "and", "&&": "and", "||": "or"}
_SIGNS |= {
    ".^": "^",
    ".*": "*",
    "./": "/",
}  # in 2.^x the number takes the point, which comes to the same
_RAISED, _FRACTIONS = "⁰¹²³⁴⁵⁶⁷⁸⁹", "¼-¾⅐-⅞"
_MODULE = r"(?:np|numpy|math|Math|sp|sympy|(?:scipy\.)?special)\."
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<fraction>[{_FRACTIONS}])
    |(?P<raised>⁻?[{_RAISED}]+)
    |(?:{_MODULE})?(?P<name>π|[^\W\d{_RAISED}π{_FRACTIONS}][^\W{_RAISED}π{_FRACTIONS}]*)
    |(?P<sign>\*\*|<=|>=|&&|\|\||\.[*/^]|\S)""",
    re.VERBOSE,
)
_LEFT_SIDE = re.compile(r"\s*[^\W\d]\w*\s*(\([\w\s,]*\))?\s*=(?!=)")


class Token(NamedTuple):
    kind: str  # number, fraction, raised, name, sign or end
    text: str
    place: int


def tokens_of(text: str) -> list[Token]:
    """A left side, as in `z = x^2`, is dropped."""
    left_side = _LEFT_SIDE.match(text)
    tokens = []
    for found in _TOKEN.finditer(text, left_side.end() if left_side else 0):
        kind = str(found.lastgroup)
        word = found[kind]
        if kind != "fraction":
            word = _SIGNS.get(word) or unicodedata.normalize("NFKC", word).replace("−", "-")
        tokens.append(Token("sign" if word in ("and", "or") else kind, word, found.start()))
    return [*tokens, Token("end", "", len(text))]
