"""Syntax colouring for an experiment's TOML text."""

import re
from typing import NamedTuple

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtGui import QColor, QSyntaxHighlighter
from PyQt6.QtWidgets import QPlainTextEdit

from pendula.model.connection_names import CONNECTION_KEYS
from pendula.model.contacts.coefficients import FRICTION_KEYS
from pendula.model.contacts.reader import CONTACT_KEYS
from pendula.model.events import EVENT_KEYS
from pendula.model.names import PIECE_KEYS
from pendula.model.spec import SYSTEM_KEYS

MAX_CHARACTERS = 30_000  # colouring more would slow the typing

# By Pygments' names for kinds of token. The formulas are strings, so those stand out most. A Key is
# one that [system] or a part can have, and a Word is a formula's function, logic or repetition.
TOKEN_COLOURS = {
    "dark": {
        "Comment": "#8b96ab",
        "Keyword": "#2fc9d9",
        "String": "#ffcf7d",
        "Number": "#c3a6ff",
        "Key": "#8fc1ff",
        "Word": "#ff9e80",
    },
    "light": {
        "Comment": "#667185",
        "Keyword": "#08717e",
        "String": "#8f3f00",
        "Number": "#6535c4",
        "Key": "#1d56b0",
        "Word": "#b3226b",
    },
}

_KNOWN_KEYS = {"each", *SYSTEM_KEYS, *EVENT_KEYS, *CONTACT_KEYS, *FRICTION_KEYS}.union(
    *PIECE_KEYS.values(), *CONNECTION_KEYS.values()
)
_PROSE_KEYS = ("title", "about", "try", "subject", "label", "caption", "data")
_WORD = re.compile(r"\b[^\W\d]\w+(?=\()|\b(?:and|or|not)\b|\[[^][]*\]|\.\.")


class ColouredText(NamedTuple):
    """Part of a line that has one colour.

    Attributes:
        start: Its first column, in UTF-16 units as Qt counts.
        length: Its length, likewise.
        kind: Its key in a theme's `TOKEN_COLOURS`.
    """

    start: int
    length: int
    kind: str


def coloured_parts(text: str) -> list[list[ColouredText]]:
    """Find the parts to colour in each line of `text`.

    The whole text is read at once, since arrays and strings may run over several lines. Where
    two parts overlap, the later one shows.
    """
    from pygments.lexers.configs import TOMLLexer
    from pygments.token import Name

    text = re.sub("[\U00010000-\U0010ffff]", "__", text)  # Qt counts each of these as two
    lines: list[list[ColouredText]] = [[]]
    column = 0
    table = ""  # the first word of the last header
    key = ""
    for _, token_kinds, token in TOMLLexer().get_tokens_unprocessed(text + "\n"):
        # A token's type is a path, such as Literal, String, Double. Every theme has the same keys.
        kind = next((name for name in token_kinds if name in TOKEN_COLOURS["dark"]), "")
        if kind == "Keyword" and token.startswith("["):
            table = ""
        elif kind == "Keyword" and not table:
            table = token
        elif token_kinds is Name:
            key = token
            if table == "system" and key in _KNOWN_KEYS:
                kind = "Key"
        for index, part in enumerate(token.split("\n")):
            if index > 0:
                lines.append([])
                column = 0
            if kind and part:
                lines[-1].append(ColouredText(column, len(part), kind))
            if kind == "String" and key not in _PROSE_KEYS:
                for word in _WORD.finditer(part):
                    lines[-1].append(ColouredText(column + word.start(), len(word[0]), "Word"))
            column += len(part)
    return lines


class Highlighter(QSyntaxHighlighter):
    """Colours the TOML in a text box as it is typed."""

    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor.document())
        self._editor = editor
        self._theme = "dark"
        self._text = ""
        self._lines: list[list[ColouredText]] = []  # the coloured parts of that text

    def set_theme(self, theme: str) -> None:
        """Colour the text for `theme`, which is "dark" or "light"."""
        if theme != self._theme:
            self._theme = theme
            with QSignalBlocker(self._editor):  # or it would count as typing
                self.rehighlight()

    def highlightBlock(self, _line: str | None) -> None:
        """Colour the line that Qt is at."""
        document = self.document()
        if document is None or document.characterCount() > MAX_CHARACTERS:
            return
        text = document.toPlainText()
        if text != self._text:
            self._text = text
            self._lines = coloured_parts(text)
        number = self.currentBlock().blockNumber()
        if text:
            for part in self._lines[number]:
                colour = QColor(TOKEN_COLOURS[self._theme][part.kind])
                self.setFormat(part.start, part.length, colour)
        # Qt goes on to the next line for as long as a line's state changes. So let the state stand
        # for the colours of all later lines, which change when a quote is opened.
        later_lines = tuple(tuple(parts) for parts in self._lines[number + 1 :])
        self.setCurrentBlockState(hash(later_lines) % 2**31)
