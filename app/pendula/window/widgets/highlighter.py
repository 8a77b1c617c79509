"""Colours for an experiment's text."""

import re

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtGui import QColor, QSyntaxHighlighter
from PyQt6.QtWidgets import QPlainTextEdit

LONGEST = 30_000  # characters. Colouring more would slow the typing.
INKS = {  # by Pygments' names. The formulas are strings, so those stand out most.
    "dark": {"Comment": "#8b96ab", "Keyword": "#2fc9d9", "String": "#ffcf7d", "Number": "#c3a6ff"},
    "light": {"Comment": "#667185", "Keyword": "#08717e", "String": "#8f3f00", "Number": "#6535c4"},
}

Span = tuple[int, int, str]  # a start within its line, a length, and an ink


def spans_by_line(text: str) -> list[list[Span]]:
    """The whole text is read at once, since arrays and strings may run over several lines."""
    from pygments.lexers.configs import TOMLLexer

    lines, column = [list[Span]()], 0
    text = re.sub("[\U00010000-\U0010ffff]", "__", text)  # Qt counts each of these as two
    for _, kinds, token in TOMLLexer().get_tokens_unprocessed(text + "\n"):
        ink = next((kind for kind in kinds if kind in INKS["dark"]), "")
        for number, part in enumerate(token.split("\n")):
            if number:
                lines.append([])
                column = 0
            lines[-1] += [(column, len(part), ink)] if ink and part else []
            column += len(part)
    return lines


class Highlighter(QSyntaxHighlighter):
    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor.document())
        self._editor, self._theme = editor, "dark"
        self._text, self._lines = "", list[list[Span]]()

    def set_theme(self, theme: str) -> None:
        if theme != self._theme:
            self._theme = theme
            with QSignalBlocker(self._editor):  # or it would count as typing
                self.rehighlight()

    def highlightBlock(self, line: str | None) -> None:
        document, number = self.document(), self.currentBlock().blockNumber()
        if document is None or document.characterCount() > LONGEST:
            return
        if (text := document.toPlainText()) != self._text:
            self._text, self._lines = text, spans_by_line(text)
        for start, length, ink in self._lines[number] if text else ():
            self.setFormat(start, length, QColor(INKS[self._theme][ink]))
        # Qt goes on to the next line for as long as this changes, as it does when a quote is opened.
        self.setCurrentBlockState(hash(tuple(map(tuple, self._lines[number + 1 :]))) % 2**31)
