"""The scene browser: a picture and a line for every scene and preset, and a search."""

from collections.abc import Callable

from PyQt6.QtCore import QEvent, QModelIndex, QObject, QRect, QSize, Qt
from PyQt6.QtGui import QBrush, QKeyEvent, QPainter, QPen, QPixmap, QTransform
from PyQt6.QtWidgets import (
    QApplication,
    QDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from pendula.experiment.catalogue import THUMBNAIL_SIZE, CatalogueEntry, catalogue_entries
from pendula.window.widgets.basic import plain_label
from pendula.window.widgets.style import em

ENTRY, PICTURE = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.DecorationRole
MARGIN = 8
HINT = "Arrow keys choose, Enter opens, Esc closes."
_MOVES: dict[int, list[Qt.Key]] = {  # Qt's own Page Up would stop at a heading
    **{key: [key] for key in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right)},
    Qt.Key.Key_PageUp: [Qt.Key.Key_Up] * 2,
    Qt.Key.Key_PageDown: [Qt.Key.Key_Down] * 2,
}


class Cards(QStyledItemDelegate):
    """An item without an entry is a subject's heading, which takes a whole row."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        row = self._view.width() - em(2)
        width = row // max(1, row // em(21))
        if index.data(ENTRY) is None:
            return QSize(row, em(2.6))
        return QSize(width, width * THUMBNAIL_SIZE[1] // THUMBNAIL_SIZE[0] + em(6))

    def paint(
        self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        assert painter
        entry, colours, bold = index.data(ENTRY), option.palette, self._view.font()
        inside = option.rect.adjusted(MARGIN, MARGIN, -MARGIN, 0)
        bold.setBold(True)
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if entry is None:
            bold.setPixelSize(em(1.25))
            painter.setFont(bold)
            painter.setPen(colours.highlight().color())
            painter.drawText(inside, Qt.AlignmentFlag.AlignBottom, index.data())
            return painter.restore()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            is_chosen = option.state & QStyle.StateFlag.State_Selected
            painter.setPen(QPen(colours.highlight() if is_chosen else colours.mid(), 2))
            painter.setBrush(colours.button())
            painter.drawRoundedRect(option.rect.adjusted(2, 2, -2, -2), 8, 8)
        frame = QRect(
            inside.topLeft(),
            QSize(inside.width(), inside.width() * THUMBNAIL_SIZE[1] // THUMBNAIL_SIZE[0]),
        )
        picture, scale = QBrush(index.data(PICTURE)), frame.width() / THUMBNAIL_SIZE[0]
        picture.setTransform(QTransform(scale, 0, 0, scale, frame.x(), frame.y()))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(picture)
        painter.drawRoundedRect(frame, 5, 5)
        words = inside.adjusted(0, frame.height() + em(0.4), 0, 0)
        painter.setPen(colours.placeholderText().color())
        painter.drawText(words.adjusted(0, em(1.4), 0, 0), Qt.TextFlag.TextWordWrap, entry.line)
        painter.setFont(bold)
        painter.setPen(colours.text().color())
        painter.drawText(words, 0, entry.title)
        painter.restore()


class Browser(QDialog):
    def __init__(self, parent: QWidget, open_source: Callable[[str], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Scenes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._open_source, self._pictures = (
            open_source,
            {each.source: _picture(each) for each in catalogue_entries()},
        )
        self.search, self.cards, self.hint = QLineEdit(), QListWidget(), plain_label("", "muted")
        self.search.setPlaceholderText("Search, as in: chaos, friction, orbit")
        self.search.setClearButtonEnabled(True)
        self.search.installEventFilter(self)
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(lambda: self._open(self.cards.currentItem()))
        self.cards.setObjectName("cards")
        self.cards.setItemDelegate(Cards(self.cards))
        self.cards.setFlow(QListWidget.Flow.LeftToRight)
        self.cards.setWrapping(True)
        self.cards.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.cards.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.cards.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # so that typing always searches
        self.cards.setMouseTracking(True)
        self.cards.itemClicked.connect(self._open)
        column = QVBoxLayout(self)
        for widget in (self.search, self.cards, self.hint):
            column.addWidget(widget)
        self.resize(min(em(98), parent.width() - em(6)), parent.height() - em(5))
        self._fill("")

    def _fill(self, words: str) -> None:
        self.cards.clear()
        found, subject = [each for each in catalogue_entries() if each.matches(words)], ""
        best = min(found, key=lambda each: not each.is_titled(words), default=None)
        for entry in found:
            if entry.subject != subject:
                QListWidgetItem(subject := entry.subject, self.cards).setFlags(
                    Qt.ItemFlag.NoItemFlags
                )
            card = QListWidgetItem(entry.title, self.cards)
            card.setData(ENTRY, entry)
            card.setData(PICTURE, self._pictures[entry.source])
            if entry is best:
                self.cards.setCurrentItem(card)
        self.hint.setText(
            HINT if found else "No scene matches. Scene > New System lets you write your own."
        )

    def _open(self, card: QListWidgetItem | None) -> None:
        if entry := card and card.data(ENTRY):
            self.accept()
            self._open_source(entry.source)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if not (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in _MOVES
        ):
            return False
        for key in _MOVES[event.key()]:
            QApplication.sendEvent(
                self.cards, QKeyEvent(event.type(), key, Qt.KeyboardModifier.NoModifier)
            )
        return True


def _picture(entry: CatalogueEntry) -> QPixmap:
    picture = QPixmap()
    if entry.thumbnail.is_file():  # a scene that was just added has none yet
        picture.loadFromData(entry.thumbnail.read_bytes())
    return picture
