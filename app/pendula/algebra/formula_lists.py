"""Arithmetic and substitution on vectors and matrices of formulas, which are plain lists."""

from collections.abc import Iterable, Mapping

from pendula.algebra.graph import Node, Operand, substitute, total


def added(*vectors: Iterable[Node]) -> list[Node]:
    """Add some `vectors` of formulas."""
    return [total(terms) for terms in zip(*vectors, strict=True)]


def subtracted(left: Iterable[Node], right: Iterable[Node]) -> list[Node]:
    """Subtract the vector of formulas `right` from `left`."""
    return [a - b for a, b in zip(left, right, strict=True)]


def scaled(vector: Iterable[Node], factor: Operand) -> list[Node]:
    """Multiply a `vector` of formulas by a `factor`."""
    return [component * factor for component in vector]


def flattened(matrix: Iterable[Iterable[Node]]) -> list[Node]:
    """List the entries of a `matrix`, row by row."""
    return [entry for row in matrix for entry in row]


def substituted_list(formulas: Iterable[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    """Give the `formulas` with all the `replacements` made at once."""
    return list(substitute(dict(enumerate(formulas)), replacements).values())
