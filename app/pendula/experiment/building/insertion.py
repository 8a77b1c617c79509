"""Adding to TOML where a person would, with every other character left as it was.

tomlkit would put a new key below the comment that introduces the next table, and cannot add to a
list of tables that others interrupt. So the text is cut into its statements here, and new ones go
between them. A *path* is the keys that lead to a table or a value, such as ("system", "bodies").
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

Path = tuple[str, ...]

BODIES = ("system", "bodies")

_STRING = r"""\"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'"""
_TOKEN = re.compile(rf"""(?s){_STRING}|#[^\n]*|[^\s\[\]{{}}=,#"']+|\S|\n""")
_DEPTH_CHANGES = {"[": 1, "{": 1, "]": -1, "}": -1}
_INDENT = "    "


class _Token(NamedTuple):
    """A word, string or sign, with its indices in the text and the `depth` of brackets after it."""

    text: str
    start: int
    end: int
    depth: int


class _Statement(NamedTuple):
    """A table's header, or a key with its value, on however many lines.

    Attributes:
        path: That of the table or the value.
        tokens: All but its comments.
        end: The index of the newline that ends it.
    """

    path: Path
    tokens: list[_Token]
    end: int

    @property
    def is_header(self) -> bool:
        return self.tokens[0].text == "["


def with_table(text: str, path: Path, table: Mapping[str, Any]) -> str:
    """Add a table to a list of tables, in the form that the list has.

    Args:
        text: Valid TOML, which ends in a newline.
        path: The list's. If there is none, it takes the form of the bodies.
        table: The new table.
    """
    statements = _statements(text)
    inline_list = _assignment(statements, path)
    if inline_list and _inline_tables(inline_list):
        return _with_item(text, inline_list, _spelled(table))
    if inline_list:  # an empty one makes way for headers
        text = text[: inline_list.tokens[0].start] + text[inline_list.end + 1 :]
        statements = _statements(text)

    bodies = _assignment(statements, BODIES)
    if bodies and not _within(statements, path):
        return _inserted(text, bodies.end, f"\n{path[-1]} = [\n{_INDENT}{_spelled(table)},\n]")
    last = (_within(statements, path) or _within(statements, path[:1]))[-1]
    lines = "\n".join(_assignments(table))
    return _inserted(text, last.end, f"\n\n[[{'.'.join(path)}]]\n{lines}")


def with_keys(text: str, path: Path, keys: Mapping[str, Any]) -> str:
    """Add keys at the end of a table.

    Args:
        text: Valid TOML, which ends in a newline.
        path: The table's. If there is none, one is begun.
        keys: The new keys, with their values.
    """
    if not keys:
        return text
    statements = _statements(text)
    inline_table = _assignment(statements, path)
    if inline_table:
        return _with_item(text, inline_table, ", ".join(_assignments(keys)))

    lines = "\n".join(_assignments(keys))
    headers = [found for found in statements if found.is_header and found.path == path]
    if headers:
        return _inserted(text, _end_of_table(statements, headers[0]), f"\n{lines}")
    before = _within(statements, path[:1]) or _within(statements, ("values",))
    last = (before or _within(statements, ("system",)))[-1]
    return _inserted(text, last.end, f"\n\n[{'.'.join(path)}]\n{lines}")


def with_key_in_body(text: str, index: int, key: str, value: object) -> str:
    """Add a key to a body's table. A name goes first, and any other key last.

    Args:
        text: Valid TOML, which ends in a newline.
        index: That of the table, among those of the bodies as they are written.
        key: The new key.
        value: Its value.
    """
    statements = _statements(text)
    (assignment,) = _assignments({key: value})
    inline_list = _assignment(statements, BODIES)
    if inline_list is None:
        header = [found for found in statements if found.is_header and found.path == BODIES][index]
        end = header.end if key == "name" else _end_of_table(statements, header)
        return _inserted(text, end, f"\n{assignment}")

    opening = _inline_tables(inline_list)[index]
    onwards = inline_list.tokens[inline_list.tokens.index(opening) :]
    *_, last = takewhile(lambda token: token.depth > 1, onwards)
    if last is opening:
        return _inserted(text, opening.end, f" {assignment} ")
    if key == "name":
        return _inserted(text, opening.end, f" {assignment},")
    return _inserted(text, last.end, f", {assignment}")


# Finding the place


def _statements(text: str) -> list[_Statement]:
    statements = []
    table: Path = ()
    for tokens, end in _tokens_by_statement(text):
        if tokens[0].text == "[":
            table = _path_of([token for token in tokens if token.text not in _DEPTH_CHANGES])
            statements.append(_Statement(table, tokens, end))
        else:
            equals_sign = [token.text for token in tokens].index("=")
            statements.append(_Statement(table + _path_of(tokens[:equals_sign]), tokens, end))
    return statements


def _tokens_by_statement(text: str) -> Iterator[tuple[list[_Token], int]]:
    """Yield each statement's tokens, and the index of the newline that ends it."""
    tokens: list[_Token] = []
    depth = 0
    for found in _TOKEN.finditer(text):
        depth += _DEPTH_CHANGES.get(found[0], 0)
        if found[0][0] not in "#\n":
            tokens.append(_Token(found[0], *found.span(), depth))
        elif found[0] == "\n" and depth == 0 and tokens:
            yield tokens, found.start()
            tokens = []


def _path_of(key: list[_Token]) -> Path:
    """Read a key, which may have dots and quotes."""
    nested = tomllib.loads("".join(token.text for token in key) + " = 0")
    path = []
    while nested:
        ((name, nested),) = nested.items()
        path.append(name)
    return tuple(path)


def _assignment(statements: list[_Statement], path: Path) -> _Statement | None:
    """Find the statement that gives the whole list or table at a `path`, if one does."""
    return next((found for found in statements if found.path == path and not found.is_header), None)


def _within(statements: list[_Statement], path: Path) -> list[_Statement]:
    return [found for found in statements if found.path[: len(path)] == path]


def _inline_tables(inline_list: _Statement) -> list[_Token]:
    """Give the opening brace of each table in a list."""
    return [token for token in inline_list.tokens if token.text == "{" and token.depth == 2]


def _end_of_table(statements: list[_Statement], header: _Statement) -> int:
    """Give the end of the last statement before the next header."""
    end = header.end
    for statement in statements[statements.index(header) + 1 :]:
        if statement.is_header:
            break
        end = statement.end
    return end


# Writing


def _with_item(text: str, statement: _Statement, item: str) -> str:
    """Add an `item` to the list or inline table that a `statement` of the `text` assigns."""
    *_, last, closing = statement.tokens
    comma = "" if last.text in ("[", "{", ",") else ","
    if closing.text == "}":
        return f"{text[: last.end]}{comma} {item} {text[closing.start :]}"

    line_start = text.rfind("\n", 0, closing.start) + 1
    first_table = _inline_tables(statement)[0]
    indent = text[text.rfind("\n", 0, first_table.start) + 1 : first_table.start]
    if not indent.strip() and line_start > last.end:  # each item has its own line
        text = _inserted(text, line_start, f"{indent}{item},\n")
        return _inserted(text, last.end, comma)
    if not indent.strip():
        return _inserted(text, last.end, f"{comma}\n{indent}{item}")
    # Two tables on one line would be hard to read, so the list is opened out.
    items = text[first_table.start : last.end]
    rest = text[last.end : closing.start].rstrip()
    opened = f"\n{_INDENT}{items}{comma}{rest}\n{_INDENT}{item},\n"
    return text[: first_table.start].rstrip() + opened + text[closing.start :]


def _inserted(text: str, index: int, new: str) -> str:
    return text[:index] + new + text[index:]


def _assignments(table: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {_spelled(value)}" for key, value in table.items()]


def _spelled(value: Any) -> str:
    """Write a value on one line. A whole number has no decimal point."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_assignments(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False)
