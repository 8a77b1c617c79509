"""The named parts of `define`, which may use each other in any order."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import sympy as sp

from pendula.errors import InputError, quoted, within
from pendula.model.system import Expression, partial

MOST_DEPTH = 10  # of parts that are used before they are defined
JUMPING = {"If", "Heaviside", "sign", "floor", "Mod"}


class Parts(Mapping[str, Expression]):
    """By name. NAME_dot is there too, for a part in the coordinates and time."""

    def __init__(
        self,
        texts: Mapping[str, Any],
        read: Callable[[str, object], Expression],
        rates: Mapping[str, str],
        speeds: Collection[str],
        taken: Collection[str],
    ) -> None:
        """`rates` gives, for each name that moves, that of its rate."""
        self._texts, self._read, self._rates, self._speeds = (
            texts,
            read,
            rates,
            {*speeds, *rates.values()},
        )
        self._derived = [
            rate for name in texts if rates and (rate := f"{name}_dot") not in (*texts, *taken)
        ]
        self._found: dict[str, Expression] = {}
        self._open: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return iter([*self._texts, *self._derived])

    def __len__(self) -> int:
        return len(self._texts) + len(self._derived)

    def __getitem__(self, name: str) -> Expression:
        if name not in self._found:
            self._found[name] = (
                self._rate(name) if name in self._derived else self._part(name, self._texts[name])
            )
        return self._found[name]

    def read_all(self) -> None:
        with within("define"):
            self.written = {name: self[name] for name in self._texts}

    def _part(self, name: str, text: object) -> Expression:
        if name in self._open:
            raise InputError(f"{quoted(name)} is defined by itself.", name=name)
        if len(self._open) == MOST_DEPTH:
            raise InputError(
                f"more than {MOST_DEPTH} parts wait on each other. Define each before it is used."
            )
        self._open.append(name)
        formula = self._read(name, text)
        self._open.pop()
        return formula

    def _rate(self, name: str) -> Expression:
        part = self[name.removesuffix("_dot")]
        used = {each.name for each in _pieces([part]) if each.is_Symbol}
        if not used.isdisjoint(self._speeds):
            raise InputError(
                f"{quoted(name)} would need accelerations, since its part holds a rate.", name=name
            )
        if JUMPING.intersection(type(each).__name__ for each in _pieces([part])):
            raise InputError(
                f"{quoted(name)} could be infinite, since its part may jump. Write the rate out.",
                name=name,
            )
        moving = [(sp.Symbol(q), sp.Symbol(v)) for q, v in self._rates.items() if q in used]
        terms = [sp.Mul(partial(part, q), v, evaluate=False) for q, v in moving]
        return sp.Add(partial(part, sp.Symbol("t")), *terms, evaluate=False)


def is_creased(formula: Expression) -> bool:
    return any(type(each).__name__ in ("Abs", "Min", "Max") for each in _pieces([formula]))


def _pieces(formulas: Iterable[Expression]) -> Iterable[Expression]:
    """Each shared part is visited once. SymPy's own search would visit it at every use."""
    pending, seen = list(formulas), dict[int, Expression]()
    while pending:
        if id(each := pending.pop()) not in seen:
            seen[id(each)] = each
            pending += each.args
    return seen.values()
