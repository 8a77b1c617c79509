"""The hint that the very first launch shows over the view."""

from PyQt6.QtCore import QEvent, QObject, QSettings, Qt, QTimer
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.window.state.session import Session
from pendula.window.widgets.basic import plain_label

HINT = "Drag a bob to pose it, or flick it to throw it.\nDrag elsewhere to look around."
SHOWN_MS = 20_000


class FirstHint(QObject):
    """Lies over the view from the first scene with bodies until a click there, and never again."""

    def __init__(self, view: QWidget, session: Session) -> None:
        super().__init__(view)
        self._view = view
        self._session = session
        self._has_appeared = False
        self.label = plain_label(HINT, "hint")
        self.label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        if not QSettings().contains("hinted"):
            session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        """Show the hint the first time that there are bodies to drag, and hide it when they go."""
        motion = self._session.motion
        has_bodies = motion is not None and motion.view.has_masses
        applies = has_bodies and not self._session.is_presenting
        if applies and not self._has_appeared:
            self._appear()
        elif self._has_appeared and not applies:
            self.label.hide()

    def _appear(self) -> None:
        self._has_appeared = True
        QSettings().setValue("hinted", True)
        # The colour keys have the right corner.
        corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft
        QVBoxLayout(self._view).addWidget(self.label, 0, corner)
        self._view.installEventFilter(self)
        QTimer.singleShot(SHOWN_MS, self.label.hide)

    def eventFilter(self, _watched: QObject | None, event: QEvent | None) -> bool:
        """Hide the hint if the view's `event` is a click, which the view still gets."""
        if event and event.type() == QEvent.Type.MouseButtonPress:
            self.label.hide()
        return False
