"""LQR's weights, as users give them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pendula.dynamics.statics.linear import Array
from pendula.errors import InputError
from pendula.model.values import Number, Numbers, Value, entries_in

MOST_WEIGHTS = 100  # along a side


@dataclass(frozen=True, kw_only=True)
class Weights(Value):
    """A symmetric matrix: whole, by its diagonal, or by one number for all of that."""

    count: int | None = None  # its side, where that is known before the system is linearised
    is_definite: bool = False  # whether nothing may be free of cost

    def _read(self, given: Any) -> Any:
        rows = _rows(given)
        if not isinstance(rows, list | tuple):
            return self._weight(rows)
        if not 0 < len(rows) <= MOST_WEIGHTS:
            raise InputError(f"it needs at least one number, and the limit is {MOST_WEIGHTS}.")
        is_whole = all(
            isinstance(_rows(row), list | tuple) and not isinstance(row, str) for row in rows
        )
        if self.count not in (None, len(rows)):
            raise InputError(self._misfit(is_whole, self.count or 0))
        found = self._whole(rows) if is_whole else tuple(map(self._weight, rows))
        return found if len(found) > 1 else float(np.squeeze(found))

    def _weight(self, given: object) -> float:
        weight: float = (
            Number("", 0, "", above=0) if self.is_definite else Number("", 0, "", least=0)
        )._read(given)
        return weight

    def _whole(self, rows: Any) -> tuple[tuple[float, ...], ...]:
        if any(len(row) != len(rows) for row in rows):
            raise InputError(self._misfit(True, len(rows)))
        matrix = np.array(
            [Numbers("", None, "", count=len(rows))._read(_rows(row)) for row in rows]
        )
        if not np.allclose(matrix, matrix.T, atol=1e-14 * np.abs(matrix).max()):
            raise InputError(self._misfit(True, len(rows)))
        least = np.linalg.eigvalsh(matrix).min()
        if self.is_definite and least <= 0:
            raise InputError(
                "every input needs a weight greater than 0, so each eigenvalue must be."
            )
        if least < -1e-12 * np.abs(matrix).max():
            raise InputError("it must have no negative eigenvalue.")
        return tuple(map(tuple, (matrix / 2 + matrix.T / 2).tolist()))

    @staticmethod
    def _misfit(is_whole: bool, size: int) -> str:
        whole = f"as a matrix it must be symmetric, and {size} by {size}."
        return (
            whole
            if is_whole
            else f"it must be a list of {size} numbers."
            if size > 1
            else "it must be one number."
        )

    def matrix(self, given: object, names: list[str]) -> Array:
        """With a row for each of the names."""
        weights = np.array(self.read(given))
        if weights.ndim and len(weights) != len(names):
            misfit = self._misfit(weights.ndim == 2, len(names)).removesuffix(".")
            raise InputError(f"{misfit}, for {', '.join(names)}.", key=self.name)
        return weights if weights.ndim == 2 else weights * np.eye(len(names))


def _rows(given: Any) -> Any:
    """Text may be a list, diag(list), or a matrix as Python or MATLAB writes it."""
    if not isinstance(given, str):
        if not hasattr(given, "shape"):
            return given
        return np.squeeze(np.array(given, object)).tolist()  # a row or a column is a diagonal
    given = re.sub(r"^\s*(?:np\.)?diag\((.*)\)\s*$", r"\1", given)
    if re.fullmatch(r"\s*\[\s*\[.*\]\s*\]\s*", given, re.DOTALL):
        return [entries_in(row) for row in re.findall(r"\[[^][]*\]", given)]
    entries = entries_in(given)
    rows = [re.split(r"[,\s]+", row.strip()) for row in entries]
    if ";" in given and all(len(row) == len(rows) for row in rows):
        has_decimal_commas = len(rows) == 2 and all(
            re.fullmatch(r"\s*\d+,\d+\s*", row) for row in entries
        )
        if not has_decimal_commas or ("[" in given and rows[0][1] == rows[1][0]):
            return rows
    return entries[0] if len(entries) == 1 else entries
