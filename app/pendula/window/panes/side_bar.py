"""The bar left of the view: the scene's title, above the panel of values and the About page."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QHBoxLayout, QTabWidget, QVBoxLayout, QWidget

from pendula.progress import Progress
from pendula.views.text import one_line
from pendula.window.panes.panel import ValuePanel
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, button, paragraph
from pendula.window.widgets.style import em
from pendula.window.widgets.typeset import TypesetLines, typesetter

SYMBOLS_PER_LINE = 26  # that fit the bar


class SideBar(QWidget):
    """The titles, the Scenes button, and the tabs "Set up" and "About".

    Args:
        session: The window's session.
        browse: What the Scenes button calls.

    Attributes:
        panel: The page with the values and settings.
    """

    def __init__(self, session: Session, browse: Callable[[], None]) -> None:
        super().__init__()
        self.session = session
        self.panel = ValuePanel(session)
        self._about = AboutPage(session)
        self._tabs = QTabWidget()
        self._tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._tabs.addTab(self.panel, "Set up")
        self._tabs.addTab(self._about, "About")

        self._heading = paragraph("", "title")
        self._subheading = paragraph("", "muted")
        self._subheading.setContentsMargins(12, 0, 8, 0)
        scenes = button("Scenes", browse, "Browse every scene and preset (Ctrl+B)", "small")
        top_row = QHBoxLayout()
        top_row.setContentsMargins(12, 0, 8, 0)
        top_row.addWidget(self._heading, 1)
        top_row.addWidget(scenes, 0, Qt.AlignmentFlag.AlignTop)

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 6, 0, 0)
        column.setSpacing(2)
        column.addLayout(top_row)
        column.addWidget(self._subheading)
        column.addWidget(self._tabs, 1)

    def refresh(self) -> None:
        """Show the titles of the scene and of the experiment, and suit the width to the font."""
        experiment = self.session.loader.on_show
        self.setFixedWidth(em(24))
        self._heading.setText(one_line(experiment.scene.title))
        self._subheading.setText(one_line(experiment.title))
        self._subheading.setVisible(experiment.title not in ("", experiment.scene.title))

    def show_about(self) -> None:
        """Show the bar, on its About page."""
        self.show()
        self._tabs.setCurrentWidget(self._about)


class AboutPage(Scroller):
    """What the scene is, its Lagrangian, and things to try. It is built only while visible."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._built_for: object = None
        session.changed.connect(self.refresh)

    def showEvent(self, _event: QShowEvent | None) -> None:
        """Catch up with what changed while the page was hidden."""
        self.refresh()

    def refresh(self) -> None:
        """Typeset the page in the background, if the scene, the theme or the font is new."""
        experiment = self.session.experiment
        wanted = (experiment.scene, experiment.view.theme, em())
        if not self.isVisible() or self.session.is_loading or wanted == self._built_for:
            return
        self._built_for = wanted
        about = experiment.about
        # Typesetting takes a moment, in which the last scene's page must not stay under this title.
        self.setWidget(_about_page(about["summary"], None, about["try"]))
        typeset = typesetter(experiment.view.theme)

        def typeset_lagrangian(_: Progress) -> list[bytes]:
            from pendula.dynamics.latex import lagrangian_lines

            lines = about.get("lagrangian") or lagrangian_lines(experiment.plant, SYMBOLS_PER_LINE)
            return typeset(lines)

        def show_page(lagrangian: list[bytes]) -> None:
            if wanted == self._built_for:
                self.setWidget(_about_page(about["summary"], lagrangian, about["try"]))

        self.session.tasks.start("Typesetting", typeset_lagrangian, show_page)


def _about_page(summary: str, lagrangian: list[bytes] | None, ideas: Sequence[str]) -> QWidget:
    """Lay out a scene's summary, its Lagrangian's SVG lines if they are ready, and its ideas."""
    page = QWidget()
    column = QVBoxLayout(page)
    column.setSpacing(10)
    column.addWidget(paragraph(summary))
    if lagrangian:
        column.addWidget(TypesetLines(lagrangian))
    elif lagrangian is not None:
        column.addWidget(paragraph("L is too long to show.", "muted"))
    if ideas:
        column.addWidget(paragraph("Things to try", "heading"))
    for number, idea in enumerate(ideas, 1):
        column.addWidget(paragraph(f"{number}. {idea}"))
    column.addStretch()
    return page
