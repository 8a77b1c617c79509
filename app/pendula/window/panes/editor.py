"""The editor for a system of one's own, with the equations derived from it."""

from bisect import bisect
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from itertools import accumulate

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QColor, QFontDatabase, QKeySequence, QShortcut, QTextCharFormat, QTextCursor
from PyQt6.QtWidgets import (
    QDockWidget,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QSplitter,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from pendula.algebra.latex import aligned
from pendula.dynamics.latex import MAX_TYPESET, equation_lines
from pendula.errors import InputError
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS
from pendula.model.system import System
from pendula.window.state.document import Draft
from pendula.window.state.documents import Documents
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, button, copy_text, paragraph, row_of
from pendula.window.widgets.highlighter import Highlighter
from pendula.window.widgets.style import COLOURS, em
from pendula.window.widgets.typeset import Formulas, typesetter

FIELD = "system.text"  # what the session calls this, when it refuses a system
PAUSE_MS = 250  # in typing, before the text is checked


@cache
def templates() -> dict[str, str]:
    """Their texts, by the words before the colon in their first comment."""
    found = sorted((files("pendula.assets") / "templates").iterdir(), key=lambda file: file.name)
    return {(text := file.read_text("utf-8"))[2 : text.index(":")]: text for file in found}


def _model(experiment: Experiment) -> object:
    """All that the results of a fit depend on."""
    spec, fit = experiment.scene.spec, replace(experiment.fit, data="")
    return spec and spec.table, experiment.values, experiment.run.small_angle, fit


class Editor(QDockWidget):
    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__("System")
        self.setObjectName("editor")
        self.session, self.documents = session, documents
        self.lines: list[list[str]] = []  # of LaTeX, for each equation
        self._typeset_for = object()
        self._document = session.document  # the one whose text is on show
        self._shown = Draft(
            "", session.experiment
        )  # that text before anything was typed, and what it described
        self._was_draft = False  # whether that was a draft already
        self._latest = ""  # the text as it was last set or typed
        self.text, self.message, self.equations = (
            QPlainTextEdit(),
            paragraph("", "error"),
            Scroller(),
        )
        self.text.setStyleSheet(
            f'font-family: "{QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()}"'
        )
        self.message.hide()
        self.apply_button = button("Apply", self.apply, "Ctrl+Enter")
        self.apply_button.setObjectName("primary")
        self.copy_button = button(
            "Copy LaTeX", lambda: copy_text("\n\n".join(map(aligned, self.lines)))
        )
        self._colours, self.templates = Highlighter(self.text), QPushButton("Templates")
        self.templates.setToolTip("Begin again from another kind of system")
        self.templates.setMenu(menu := QMenu(self))
        for title in templates():
            menu.addAction(title, partial(self.new, title))

        upper, halves = QWidget(), QSplitter(Qt.Orientation.Vertical)
        column = QVBoxLayout(upper)
        for widget in (
            self.text,
            self.message,
            row_of(self.templates, self.copy_button, self.apply_button),
        ):
            column.addWidget(widget)
        halves.addWidget(upper)
        halves.addWidget(self.equations)
        halves.setSizes([750, 250])
        self.setWidget(halves)

        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self.check)
        self.text.textChanged.connect(self._typed)
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), self).activated.connect(self.apply)
        session.changed.connect(self._typeset)
        session.changed.connect(lambda: self._colours.set_theme(session.experiment.view.theme))
        self._lag = QTimer(self)
        self._lag.setSingleShot(True)
        self._lag.timeout.connect(self._follow)
        session.changed.connect(self._follow_soon)

    def new(self, template: str = "Bodies") -> None:
        if self._is_untouched_template() or self.documents.may_discard():
            self.documents.begin_typed(templates()[template], FIELD)
            self.reveal()

    def _is_untouched_template(self) -> bool:
        document = self.session.document
        text = document.draft.text if document.draft else document.experiment.origin.text
        return text in templates().values()

    def edit(self) -> None:
        if not self.session.experiment.scene.spec:
            raise InputError(
                "This scene is built in. Edit one from the gallery, or choose New System."
            )
        self.reveal()

    def reveal(self) -> None:
        self.show()
        self.raise_()
        self.text.setFocus()
        self._typeset()
        self._follow()

    def _follow_soon(self) -> None:
        """A slider's edits can wait for a pause. Another text cannot, or typing would go into the wrong one."""
        document = self.session.document
        is_same_text = (
            document is self._document and document.experiment.origin is self._shown.base.origin
        )
        is_same_draft = (
            document.draft.text == self.text.toPlainText()
            if document.draft
            else not self._was_draft
        )
        if is_same_text and is_same_draft:
            self._lag.start(PAUSE_MS)
        else:
            self._follow()

    def _follow(self) -> None:
        """The text keeps up with the panel, with undo, and with whatever is opened."""
        document = self.session.document
        if self.isHidden():
            return
        if not (document.draft or document.experiment.scene.spec):
            return self.hide()
        text = document.text
        is_another = document is not self._document
        self._document, self._shown = document, Draft(text, document.experiment)
        self._was_draft = document.draft is not None
        if document.draft:
            document.draft = self._shown
        if (
            is_another or text != self.text.toPlainText()
        ):  # this also clears the text box's own undo
            self._display(text)

    def _display(self, text: str) -> None:
        bar = self.text.verticalScrollBar()
        assert bar
        scrolled = bar.value()
        self._latest = text
        self.text.setPlainText(text)
        bar.setValue(scrolled)

    def _typed(self) -> None:
        self._pause.start(PAUSE_MS)
        text = self.text.toPlainText()
        if text == self._latest:
            return
        self._latest = text
        is_applied = text == self._shown.text and not self._was_draft
        self._document.draft = None if is_applied else Draft(text, self._shown.base)

    def check(self) -> Experiment | None:
        self._pause.stop()
        text = self.text.toPlainText()
        try:
            experiment = parse(text)
        except InputError as error:
            self.complain(str(error), error_span(text, error))
            return None
        self.complain("")
        return experiment

    def complain(self, message: str, span: range = range(0)) -> None:
        text, cursor, mark = (
            self.text.toPlainText(),
            self.text.textCursor(),
            QTextEdit.ExtraSelection(),
        )
        line = text.count("\n", 0, span.start) + 1
        self.message.setText(f"Line {line}: {message}" if span else message)
        self.message.setVisible(bool(message))
        first, last = (
            len(text[:place].encode("utf-16-le")) // 2 for place in (span.start, span.stop)
        )  # as Qt counts
        cursor.setPosition(first)
        cursor.setPosition(last, QTextCursor.MoveMode.KeepAnchor)
        colours, look = COLOURS[self.session.experiment.view.theme], QTextCharFormat()
        look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        look.setForeground(QColor(colours["error"]))
        look.setBackground(QColor(colours["warning"]))
        mark.cursor, mark.format = cursor, look
        self.text.setExtraSelections([mark] if span else [])

    def apply(self) -> None:
        self._follow()
        if not self.check():
            return
        document = self.session.document
        text = self.text.toPlainText()
        experiment = document.parsed(text)
        if _model(experiment) != _model(
            document.experiment
        ):  # the text still has the results of a fit to the old one
            experiment = experiment.changed(fit=NO_FIT_RESULTS)
        self.session.playing = True
        self.session.revise(
            experiment.changed(view={"theme": self.session.experiment.view.theme}), FIELD
        )

    def _typeset(self) -> None:
        experiment = self.session.experiment
        if self.isHidden() or self.session.is_loading or not experiment.scene.spec:
            return
        wanted = experiment.plant, experiment.view.theme, em()
        if wanted == self._typeset_for:
            return
        self._typeset_for, typeset = wanted, typesetter(wanted[1])
        self.copy_button.setEnabled(False)

        def work(system: System) -> tuple[list[list[str]], list[bytes]]:
            lines = equation_lines(system)
            flat = [line for equation in lines for line in equation]
            return lines, typeset(flat[: bisect(list(accumulate(map(len, flat))), MAX_TYPESET)])

        def done(result: tuple[list[list[str]], list[bytes]]) -> None:
            if wanted == self._typeset_for:
                self._show_equations(*result)

        self.session.tasks.start("Typesetting", lambda _: work(wanted[0]), done)

    def _show_equations(self, lines: list[list[str]], pictures: list[bytes]) -> None:
        self.lines, page = lines, QWidget()
        self.copy_button.setEnabled(bool(lines))
        column = QVBoxLayout(page)
        column.addWidget(paragraph("Equations of motion", "heading"))
        column.addWidget(
            Formulas(pictures) if pictures else paragraph("They are too long to show.", "muted")
        )
        if sum(map(len, lines)) > len(pictures):
            column.addWidget(paragraph("Copy LaTeX has the rest.", "muted"))
        column.addStretch()
        self.equations.setWidget(page)
