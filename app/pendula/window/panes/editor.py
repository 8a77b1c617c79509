"""The editor for a system of one's own, with the equations that are derived from it."""

from copy import copy
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from itertools import chain

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import (
    QColor,
    QFontDatabase,
    QKeySequence,
    QResizeEvent,
    QShortcut,
    QTextCharFormat,
    QTextCursor,
)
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

from pendula.errors import InputError
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.empty_stage import EMPTY_MECHANISM, is_empty
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS
from pendula.model.spec import SystemSpec
from pendula.progress import Progress
from pendula.window.panes.degrees_question import (
    BareAngle,
    DegreesQuestion,
    bare_angles,
    with_degrees,
)
from pendula.window.state.document import Draft
from pendula.window.state.documents import Documents
from pendula.window.state.session import Session
from pendula.window.state.tasks import ProgressTask
from pendula.window.widgets.basic import (
    ErrorLabel,
    Scroller,
    button,
    copy_text,
    focus_view,
    paragraph,
    row_of,
)
from pendula.window.widgets.highlighter import Highlighter
from pendula.window.widgets.style import COLOURS, em
from pendula.window.widgets.typeset import TypesetLines, typesetter
from pendula.window.widgets.wording import in_window_words

EDITOR_FIELD = "system.text"  # what the session calls the editor, when it refuses a system
PAUSE_MS = 250  # in typing or sliding, before the editor acts on it
MAX_QUICK_COORDINATES = 12  # of a system that is read within about a tenth of a second

LatexEquations = list[list[str]]  # the lines of LaTeX of each equation


@cache
def templates() -> dict[str, str]:
    """Give the text of each template, by its title. A template begins "# Title: ..."."""
    folder = files("pendula.assets") / "templates"
    texts = {}
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        text = file.read_text("utf-8")
        title = text.removeprefix("# ").partition(":")[0]
        texts[title] = text
    return texts


class _TextBox(QPlainTextEdit):
    """Keeps the line that is being typed in sight when a message or a question takes its room."""

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Follow the cursor, if this `event` has put it out of sight."""
        super().resizeEvent(event)
        if event and event.size().height() <= self.cursorRect().bottom() < event.oldSize().height():
            self.ensureCursorVisible()


class SystemEditor(QDockWidget):
    """The dock in which the open document's TOML is typed, checked and applied.

    What is typed goes into the document's draft at once. In the other direction, the text keeps up
    with the panel, with undo, and with whatever is opened.

    Attributes:
        text: The text box.
        message: Says what is wrong with the text.
        question: Asks whether an angle was meant to be in degrees.
        templates: The button with a menu of templates.
        parts_button: Add Part, which is down while the bar of parts is shown.
    """

    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__("System")
        self.setObjectName("editor")
        self.session = session
        self.documents = documents
        self._document = session.document  # the one whose text is on show
        self._untyped = Draft("", session.experiment)  # that text before anything was typed
        self._was_draft = False  # whether that was a draft already
        self._latest_text = ""  # as it was last set or typed

        self.text = _TextBox()
        fixed_font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        self.text.setStyleSheet(f'font-family: "{fixed_font.family()}"')
        self._highlighter = Highlighter(self.text)
        self.message = ErrorLabel()
        self.question = DegreesQuestion()
        self.question.agreed.connect(self._write_in_degrees)
        self.templates = self._templates_button()
        self.parts_button = button("Add Part", self._focus_view, "Build by clicking (Ctrl+Shift+A)")
        self.parts_button.setCheckable(True)
        self._equations = EquationsPage(session)
        self._lay_out()

        self._check_timer = QTimer(self)
        self._check_timer.setSingleShot(True)
        self._check_timer.timeout.connect(self.check)
        self._update_timer = QTimer(self)
        self._update_timer.setSingleShot(True)
        self._update_timer.timeout.connect(self._follow_panel)
        self._rewriting: ProgressTask | None = None
        self.text.textChanged.connect(self._store_draft)
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), self).activated.connect(self.apply)
        session.changed.connect(self._refresh)

    def _templates_button(self) -> QPushButton:
        menu = QMenu(self)
        for title in templates():
            menu.addAction(title, partial(self.new, title))
        widget = QPushButton("Templates")
        widget.setToolTip("Begin again from another kind of system")
        widget.setMenu(menu)
        return widget

    def _lay_out(self) -> None:
        apply_button = button("Apply", self.apply, "Ctrl+Enter", "primary")
        upper = QWidget()
        column = self._column = QVBoxLayout(upper)
        column.addWidget(self.text, 1)
        column.addWidget(self.message)
        column.addWidget(self.question)
        copy_button = self._equations.copy_button
        column.addWidget(row_of(self.parts_button, self.templates, copy_button, apply_button))
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(upper)
        splitter.addWidget(self._equations)
        splitter.setSizes([750, 250])
        self.setWidget(splitter)

    def hold(self, bar: QWidget) -> None:
        """Put the `bar` of parts above the text."""
        self._column.insertWidget(0, bar)

    def _focus_view(self) -> None:
        focus_view(self)

    def new(self, template: str = "Bodies") -> None:
        """Begin a new system from the `template` with that title."""
        if self._begin(templates()[template]):
            self.parts_button.setChecked(False)

    def new_mechanism(self) -> None:
        """Begin an empty mechanism, with the parts at hand."""
        if self._begin(EMPTY_MECHANISM):
            self.offer_parts()

    def _begin(self, text: str) -> bool:
        """Open a new document with this `text`. Return False if the user keeps the old one."""
        if not (self._is_untouched_template() or self.documents.may_discard()):
            return False
        self.documents.begin_typed(text, EDITOR_FIELD)
        self.reveal()
        return True

    def offer_parts(self) -> None:
        """Show the open system's text below the parts, or raise InputError if it is built in."""
        from pendula.experiment.building.adding import BUILT_IN

        if not self.session.experiment.is_typed:
            raise InputError(BUILT_IN)
        self.reveal()
        self.parts_button.setChecked(True)
        self._focus_view()

    def _is_untouched_template(self) -> bool:
        document = self.session.document
        text = document.draft.text if document.draft else document.experiment.origin.text
        return text in (*templates().values(), EMPTY_MECHANISM)

    def edit(self) -> None:
        """Show the open system's text, or raise InputError if it is built in."""
        if not self.session.experiment.is_typed:
            raise InputError(
                "This scene is built in. Edit one from the gallery, or choose New System."
            )
        self.reveal()

    def reveal(self) -> None:
        """Bring the editor to the front, up to date and with the focus."""
        self.show()
        self.raise_()
        self.text.setFocus()
        self._equations.refresh()
        self._update_text()

    def _refresh(self) -> None:
        """Keep up with the session.

        A slider's edits can wait for a pause. Another text cannot, or typing would go into the
        wrong one.
        """
        if not self.isHidden():
            self._equations.refresh()
        self._highlighter.set_theme(self.session.experiment.view.theme)
        if self._shows_present_text():
            self._update_timer.start(PAUSE_MS)
        else:
            self._update_text()

    def _shows_present_text(self) -> bool:
        """Say whether the box holds the open document's text, but for any edits in the panel.

        `_document` and `_untyped.base` are the document and the experiment from which the box was
        last filled. A draft is text that was typed but not applied, and `_was_draft` says whether
        the box was filled from one.
        """
        document = self.session.document
        if document is not self._document:
            return False
        # Another `origin` means that another text has been applied or loaded since.
        if document.experiment.origin is not self._untyped.base.origin:
            return False
        if document.draft:
            return document.draft.text == self.text.toPlainText()
        return not self._was_draft

    def _follow_panel(self) -> None:
        """Bring the panel's edits into the text.

        The new text is read back, which is slow for a large system. So that is first done in a
        thread, and the window's own reading then comes from the cache.
        """
        tasks = self.session.tasks
        document = self.session.document
        spec = document.experiment.scene.spec
        is_large = spec is not None and len(spec.coordinates) > MAX_QUICK_COORDINATES
        if self.isHidden() or not is_large:
            self._update_text()
        elif self._rewriting in tasks.running:
            self._update_timer.start(PAUSE_MS)
        else:
            unchanging = copy(document)

            def update_if_unchanged(_: object) -> None:
                if self.session.document.experiment is unchanging.experiment:
                    self._update_text()

            self._rewriting = tasks.start("Writing", lambda _: unchanging.text, update_if_unchanged)

    def _update_text(self) -> None:
        """Show the open document's text, or hide the editor if that is a built-in scene.

        A draft is text that was typed but not applied. The text as it is shown here is kept in
        `_untyped`, so that `_store_draft` can tell what is typed from now on.
        """
        if self.isHidden():
            return
        document = self.session.document
        if not (document.draft or document.experiment.is_typed):
            self.hide()
            return
        text = document.text
        is_another_document = document is not self._document
        self._document = document
        self._untyped = document.merged_draft(text)
        self._was_draft = document.draft is not None
        if document.draft:
            # The text now has the panel's edits, so only later ones remain to be merged in.
            document.draft = self._untyped
        # For another document, set even the same text: that clears the box's own undo.
        if is_another_document or text != self.text.toPlainText():
            self._set_text(text)

    def _set_text(self, text: str) -> None:
        """Replace the box's text, without scrolling or counting it as typed."""
        scroll_bar = self.text.verticalScrollBar()
        assert scroll_bar
        position = scroll_bar.value()
        self._latest_text = text
        self.text.setPlainText(text)
        scroll_bar.setValue(position)

    def _store_draft(self) -> None:
        """Put what was typed into the document's draft, and check it after a pause.

        The draft is text that has not been applied. `_untyped` holds the text and the experiment
        from which the box was last filled, and `_was_draft` says whether that was a draft too.
        """
        self._check_timer.start(PAUSE_MS)
        text = self.text.toPlainText()
        # Qt also calls this when the program sets the text.
        if text == self._latest_text:
            return
        old_text = self._latest_text
        self._latest_text = text
        if text == self._untyped.text and not self._was_draft:
            self._document.draft = None  # it is the applied text again
        else:
            draft = self._document.note_typing(old_text, Draft(text, self._untyped.base))
            self._untyped = self._untyped._replace(base=draft.base)

    def check(self) -> bool:
        """Say whether the text is a valid experiment, and mark its mistake if it is not."""
        self._check_timer.stop()
        text = self.text.toPlainText()
        try:
            experiment = parse(text)
        except InputError as error:
            self.complain(error, error_span(text, error))
            self.question.ask_about([])
            return False
        self.complain("")
        self.question.ask_about(bare_angles(text, experiment))
        return True

    def _write_in_degrees(self, angle: BareAngle) -> None:
        """Mend an angle as typing would, and apply that if the text before it was applied."""
        self._update_text()
        # The question may be about text that has changed in the last moment.
        if not self.check() or angle not in self.question.angles:
            return
        was_applied = self.session.document.draft is None or self.session.is_loading
        cursor = self.text.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(with_degrees(self.text.toPlainText(), angle))
        if was_applied:
            self.apply()
        else:
            self.check()

    def complain(self, message: Exception | str, span: range = range(0)) -> None:
        """Say what is wrong with the text.

        Args:
            message: The error. An empty one clears the last.
            span: The characters to underline, if they are known.
        """
        if not span:
            self.message.complain(message)
            self.text.setExtraSelections([])
            return
        line = self.text.toPlainText().count("\n", 0, span.start) + 1
        self.message.complain(f"Line {line}: {in_window_words(message)}")
        self.text.setExtraSelections([self._error_mark(span)])

    def complain_of_start(self, message: str) -> None:
        """Say in a `message` why the text that was applied cannot start, and mark the place."""
        error = self.session.loader.last_error
        span = range(0)
        if isinstance(error, InputError):
            span = error_span(self.text.toPlainText(), error)
        self.complain(message, span)

    def _error_mark(self, span: range) -> QTextEdit.ExtraSelection:
        """Make a wavy underline for those characters of the text."""
        text = self.text.toPlainText()
        cursor = self.text.textCursor()
        cursor.setPosition(_qt_length(text[: span.start]))
        cursor.setPosition(_qt_length(text[: span.stop]), QTextCursor.MoveMode.KeepAnchor)
        colours = COLOURS[self.session.experiment.view.theme]
        style = QTextCharFormat()
        style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        style.setForeground(QColor(colours["error"]))
        style.setBackground(QColor(colours["warning"]))
        mark = QTextEdit.ExtraSelection()
        mark.cursor = cursor
        mark.format = style
        return mark

    def apply(self) -> None:
        """Run the text from its start, if it is valid."""
        self._update_text()
        if self.check():
            self.run_text(self.text.toPlainText())

    def run_text(self, text: str, keep_camera: bool = False) -> None:
        """Run a valid `text` as an edit of the open document. It may `keep_camera` as it is."""
        document = self.session.document
        experiment = document.parse(text)
        if _fit_inputs(experiment) != _fit_inputs(document.experiment):
            # The text still has the results of a fit to the old model.
            experiment = experiment.changed(fit=NO_FIT_RESULTS)
        experiment = experiment.changed(view={"theme": self.session.experiment.view.theme})
        self.session.clock.playing = True
        self.session.revise(experiment, EDITOR_FIELD, keep_camera)

    def scroll_to(self, words: str) -> None:
        """Put the cursor at the last line that has these `words`, in the middle of the box."""
        text = self.text.toPlainText()
        cursor = self.text.textCursor()
        cursor.setPosition(_qt_length(text[: max(0, text.rfind(words))]))
        self.text.setTextCursor(cursor)
        self.text.centerCursor()


def _qt_length(text: str) -> int:
    """Count characters as Qt does, in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def _fit_inputs(experiment: Experiment) -> object:
    """Gather, for comparing, all that the results of a fit depend on."""
    spec = experiment.scene.spec
    system_table = spec.table if spec else None
    fit = replace(experiment.fit, data="")
    return system_table, experiment.values, experiment.run.small_angle, fit


class EquationsPage(Scroller):
    """The typeset equations of motion of the exact system, without any controller.

    Attributes:
        copy_button: Copies all of them as LaTeX. The editor places it.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.copy_button = button("Copy LaTeX", self._copy)
        self._equations: LatexEquations = []
        self._spec: SystemSpec | None = None  # of the system whose equations may be on show
        self._typeset_for: object = None
        self._task: ProgressTask | None = None
        self._clear()

    def _clear(self) -> None:
        if self._task:  # it would slow down the system that comes next
            self._task.abandon()
        self._equations = []
        self._typeset_for = None
        self.copy_button.setEnabled(False)
        self.replace_page(QWidget())

    def _copy(self) -> None:
        from pendula.algebra.latex import aligned

        copy_text("\n\n".join(aligned(lines) for lines in self._equations))

    def refresh(self) -> None:
        """Derive and typeset in the background, if the system, the theme or the font is new.

        Only a system that was typed as a [system] table is shown, and not a built-in scene. Those
        of another system go at once, and do not wait for the new ones.
        """
        experiment = self.session.experiment
        # After a failed start the last document plays on, but the editor has the new one's text.
        is_editors_own = experiment.is_typed and self.session.loader.is_document_requested
        spec = experiment.scene.spec if is_editors_own and not is_empty(experiment) else None
        if spec != self._spec:
            self._spec = spec
            self._clear()
        if self.session.is_loading or spec is None:
            return
        system = experiment.plant  # with no controller, and no small-angle approximation
        wanted = (system, experiment.view.theme, em())
        if wanted == self._typeset_for:
            return
        self._typeset_for = wanted
        self.copy_button.setEnabled(False)
        typeset = typesetter(experiment.view.theme)

        def derive_and_typeset(progress: Progress) -> tuple[LatexEquations, list[bytes]]:
            from pendula.dynamics.latex import equation_lines, quick_to_typeset

            equations = equation_lines(system)
            lines = quick_to_typeset(list(chain.from_iterable(equations)))
            pictures = []
            for number, line in enumerate(lines):
                progress(number / len(lines))
                pictures += typeset([line])
            return equations, pictures

        def show_if_wanted(result: tuple[LatexEquations, list[bytes]]) -> None:
            if wanted == self._typeset_for:
                self._show_equations(*result)

        self._task = self.session.tasks.start("Typesetting", derive_and_typeset, show_if_wanted)

    def _show_equations(self, equations: LatexEquations, pictures: list[bytes]) -> None:
        """Show the SVG `pictures` of the first lines, and keep all the `equations` for copying."""
        self._equations = equations
        self.copy_button.setEnabled(bool(equations))
        page = QWidget()
        column = QVBoxLayout(page)
        column.addWidget(paragraph("Equations of motion", "heading"))
        if pictures:
            column.addWidget(TypesetLines(pictures))
        else:
            column.addWidget(paragraph("They are too long to show.", "muted"))
        if sum(len(lines) for lines in equations) > len(pictures):
            column.addWidget(paragraph("Copy LaTeX has the rest.", "muted"))
        column.addStretch()
        self.setWidget(page)
