"""The first stage of reading `equations`: which coordinates they have, and of what order."""

import re
from collections.abc import Collection

from pendula.algebra.derivative_marks import Derivative, derivative_name, derivatives_in
from pendula.errors import FormulaError, InputError, listed, quoted, within
from pendula.model.tables import TomlTable, as_name, as_text, check_count, list_at

MAX_EQUATIONS = 64
_EQUALS_SIGN = re.compile(r"[^<>=!]=[^=]")


def written_equations(table: TomlTable) -> list[str]:
    """List the texts of the `equations` of a [system] `table`."""
    given = list_at(table, "equations")
    texts = [line for text in given for line in _separate(as_text("equations", text))]
    check_count("equations", texts, MAX_EQUATIONS)
    return texts


def _separate(text: str) -> list[str]:
    """Split a `text` that has an equation on each line. Any other is one, however it is wrapped."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines and all(_EQUALS_SIGN.search(line) for line in lines):
        return lines
    return [text]


def orders_of(table: TomlTable, values: Collection[str], parts: Collection[str]) -> dict[str, int]:
    """Find the highest derivative of each coordinate, in the order of their equations.

    Args:
        table: The [system] table.
        values: The names of its values and inputs, and of any coordinates that it lists.
        parts: The names in `define`. Their derivatives follow from their formulas.
    """
    taken = {*values, *parts}
    found: list[tuple[str, Derivative]] = []
    for text in written_equations(table):
        with within("equations"):
            for derivative in derivatives_in(text, taken):
                written = text[derivative.span.start : derivative.span.stop]
                if written not in taken and derivative.name not in parts:
                    found.append((text, derivative))

    orders: dict[str, int] = {}
    known = taken | {derivative.name for _, derivative in found}
    for text, derivative in found:
        with within("equations"):
            _check_derivative(text, derivative, taken)
            if derivative.name not in taken:
                _check_is_no_product(text, derivative, taken, known)
        name = derivative.name
        if derivative.order > orders.get(name, 0):
            orders.pop(name, None)  # so that it takes the place of its highest derivative
            orders[name] = derivative.order
    return orders


def _check_derivative(text: str, derivative: Derivative, taken: Collection[str]) -> None:
    """Refuse a `derivative` in the equation `text` that is too high, or whose name is `taken`."""
    name, order, span = derivative
    as_name(name)
    if order > 2:
        raise FormulaError(
            f"{quoted(name)} has a derivative of order {order}, and the limit is 2. Give its "
            f"acceleration a name: add the equation {name}'' = a, and write a' for {name}'''.",
            text,
            span,
        )
    if order == 2 and derivative_name(name, order) in taken:
        acceleration = derivative_name(name, order)
        raise InputError(
            f"{quoted(acceleration)} cannot be given, since the equations decide it.",
            name=acceleration,
        )


def _check_is_no_product(
    text: str, derivative: Derivative, taken: Collection[str], known: Collection[str]
) -> None:
    """Refuse mx″ if m and x are names, since a book means a product by it.

    Args:
        text: The equation.
        derivative: One in it.
        taken: The user's own names.
        known: Those, and all the names that have a derivative.
    """
    name = derivative.name
    for cut in range(1, len(name)):
        factor = name[:cut]
        rest = name[cut:]
        is_product = factor in taken or all(letter in taken for letter in factor)
        if is_product and (rest in known or (len(rest) == 1 and rest.isalpha())):
            primes = "'" * derivative.order
            raise FormulaError(
                f"{name}{primes} can be read two ways. For a product, write "
                f"{factor}*{rest}{primes}. For one coordinate, list {name} in `coordinates`.",
                text,
                derivative.span,
            )


def check_equation_count(table: TomlTable, orders: Collection[str], named: Collection[str]) -> None:
    """Refuse a system that has not one equation for each coordinate.

    Args:
        table: The [system] table.
        orders: The coordinates that have a derivative in its equations.
        named: Those that it lists, or that its joints declare.
    """
    count = len(written_equations(table))
    for name in named:
        if name not in orders:
            raise InputError(
                f"none has a derivative of the coordinate {quoted(name)}, such as {name}'.",
                key="equations",
                name=name,
            )
    if not orders:
        message = """they need a derivative by the time t, as in "x'' = -x"."""
        raise InputError(message, key="equations")
    if count == len(orders):
        return
    if count < len(orders):
        advice = "Add an equation for each, or give one that is known a formula in `define`"
    else:
        advice = "Remove an equation. One that only names a formula belongs in `define`"
    counted = "there is 1" if count == 1 else f"there are {count}"
    raise InputError(
        f"{counted}, and there must be one for each name that has a derivative: "
        f"{listed(list(orders))}. {advice}.",
        key="equations",
    )
