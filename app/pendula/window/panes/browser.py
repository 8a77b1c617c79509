"""The scene browser: a picture and a line for every scene and preset, and a search."""

from collections.abc import Callable

from PyQt6.QtCore import QEvent, QModelIndex, QObject, QRect, QSize, Qt
from PyQt6.QtGui import QBrush, QFont, QKeyEvent, QPainter, QPen, QPixmap, QTransform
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

# Where an item of the list keeps its catalogue entry and its thumbnail.
ENTRY_ROLE = Qt.ItemDataRole.UserRole
PICTURE_ROLE = Qt.ItemDataRole.DecorationRole

THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT = THUMBNAIL_SIZE
MARGIN = 8  # pixels, inside a card
KEYS_HINT = "Arrow keys choose, Enter opens, Esc closes."
NO_MATCH = "No scene matches. Scene > New System lets you write your own."

# Keys in the search box, and the keys that the list is sent for them.
# The list's own Page Up would stop at a heading.
_FORWARDED_KEYS: dict[int, list[Qt.Key]] = {
    Qt.Key.Key_Up: [Qt.Key.Key_Up],
    Qt.Key.Key_Down: [Qt.Key.Key_Down],
    Qt.Key.Key_Left: [Qt.Key.Key_Left],
    Qt.Key.Key_Right: [Qt.Key.Key_Right],
    Qt.Key.Key_PageUp: [Qt.Key.Key_Up, Qt.Key.Key_Up],
    Qt.Key.Key_PageDown: [Qt.Key.Key_Down, Qt.Key.Key_Down],
}


class SceneBrowser(QDialog):
    """The dialog in which a scene is searched for and chosen.

    Args:
        parent: The main window.
        open_source: Gets the chosen scene's name, or "scene:preset".

    Attributes:
        search: The search box, which always has the focus.
        cards: The list of the scenes that match, under their subjects.
        hint: The line below the list.
    """

    def __init__(self, parent: QWidget, open_source: Callable[[str], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Scenes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._open_source = open_source
        self._thumbnails = {entry.source: _thumbnail(entry) for entry in catalogue_entries()}

        self.search = QLineEdit()
        self.search.setPlaceholderText("Search, as in: chaos, friction, orbit")
        self.search.setClearButtonEnabled(True)
        self.search.installEventFilter(self)
        self.search.textChanged.connect(self._list_matches)
        self.search.returnPressed.connect(lambda: self._open(self.cards.currentItem()))
        self.cards = _card_list()
        self.cards.itemClicked.connect(self._open)
        self.hint = plain_label("", "muted")

        column = QVBoxLayout(self)
        for widget in (self.search, self.cards, self.hint):
            column.addWidget(widget)
        self.resize(min(em(98), parent.width() - em(6)), parent.height() - em(5))
        self._list_matches("")

    def _list_matches(self, words: str) -> None:
        """List the scenes that match, and select the first with the words in its title, if any."""
        self.cards.clear()
        matches = [entry for entry in catalogue_entries() if entry.matches(words)]
        if not matches:
            self.hint.setText(NO_MATCH)
            return
        self.hint.setText(KEYS_HINT)
        best = next((entry for entry in matches if entry.is_titled(words)), matches[0])
        subject = ""
        for entry in matches:
            if entry.subject != subject:
                subject = entry.subject
                heading = QListWidgetItem(subject, self.cards)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
            card = QListWidgetItem(entry.title, self.cards)
            card.setData(ENTRY_ROLE, entry)
            card.setData(PICTURE_ROLE, self._thumbnails[entry.source])
            if entry is best:
                self.cards.setCurrentItem(card)

    def _open(self, card: QListWidgetItem | None) -> None:
        """Close the dialog and open the card's scene, unless the item is a heading."""
        entry = card.data(ENTRY_ROLE) if card else None
        if entry:
            self.accept()
            self._open_source(entry.source)

    def eventFilter(self, _watched: QObject | None, event: QEvent | None) -> bool:
        """Send the list an `event` of the search box, if it is an arrow key or a page key."""
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        if event.key() not in _FORWARDED_KEYS:
            return False
        for key in _FORWARDED_KEYS[event.key()]:
            press = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier)
            QApplication.sendEvent(self.cards, press)
        return True


def _card_list() -> QListWidget:
    """Make an empty list whose items flow in rows of cards."""
    cards = QListWidget()
    cards.setObjectName("cards")
    cards.setItemDelegate(CardDelegate(cards))
    cards.setFlow(QListWidget.Flow.LeftToRight)
    cards.setWrapping(True)
    cards.setResizeMode(QListWidget.ResizeMode.Adjust)
    cards.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
    cards.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # so that typing always searches
    cards.setMouseTracking(True)
    return cards


def _thumbnail(entry: CatalogueEntry) -> QPixmap:
    picture = QPixmap()
    if entry.thumbnail.is_file():  # a scene that was just added has none yet
        picture.loadFromData(entry.thumbnail.read_bytes())
    return picture


class CardDelegate(QStyledItemDelegate):
    """Paints the list's items. One without an entry is a subject's heading, and takes a row."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, _option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        """Give the size of the item at `index`, such that a whole number of cards fills a row."""
        row_width = self._view.width() - em(2)
        if index.data(ENTRY_ROLE) is None:
            return QSize(row_width, em(2.6))
        cards_per_row = max(1, row_width // em(21))
        width = row_width // cards_per_row
        return QSize(width, _thumbnail_height(width) + em(6))

    def paint(
        self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        """Have `painter` draw the item at `index`, in the place and state that `option` gives."""
        assert painter
        inside = option.rect.adjusted(MARGIN, MARGIN, -MARGIN, 0)
        entry = index.data(ENTRY_ROLE)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if entry is None:
            self._paint_heading(painter, option, inside, index.data())
        else:
            _paint_outline(painter, option)
            frame = QRect(inside)
            frame.setHeight(_thumbnail_height(inside.width()))
            _paint_thumbnail(painter, frame, index.data(PICTURE_ROLE))
            below = inside.adjusted(0, frame.height() + em(0.4), 0, 0)
            self._paint_words(painter, option, below, entry)
        painter.restore()

    def _bold_font(self) -> QFont:
        font = self._view.font()
        font.setBold(True)
        return font

    def _paint_heading(
        self, painter: QPainter, option: QStyleOptionViewItem, room: QRect, subject: str
    ) -> None:
        font = self._bold_font()
        font.setPixelSize(em(1.25))
        painter.setFont(font)
        painter.setPen(option.palette.highlight().color())
        painter.drawText(room, Qt.AlignmentFlag.AlignBottom, subject)

    def _paint_words(
        self, painter: QPainter, option: QStyleOptionViewItem, room: QRect, entry: CatalogueEntry
    ) -> None:
        """Write a card's title in bold, and its description below that."""
        painter.setPen(option.palette.placeholderText().color())
        painter.drawText(room.adjusted(0, em(1.4), 0, 0), Qt.TextFlag.TextWordWrap, entry.line)
        painter.setFont(self._bold_font())
        painter.setPen(option.palette.text().color())
        painter.drawText(room, 0, entry.title)


def _thumbnail_height(width: int) -> int:
    return width * THUMBNAIL_HEIGHT // THUMBNAIL_WIDTH


def _paint_outline(painter: QPainter, option: QStyleOptionViewItem) -> None:
    """Outline a card that is selected or under the pointer."""
    if option.state & QStyle.StateFlag.State_Selected:
        outline = option.palette.highlight()
    elif option.state & QStyle.StateFlag.State_MouseOver:
        outline = option.palette.mid()
    else:
        return
    painter.setPen(QPen(outline, 2))
    painter.setBrush(option.palette.button())
    painter.drawRoundedRect(option.rect.adjusted(2, 2, -2, -2), 8, 8)


def _paint_thumbnail(painter: QPainter, frame: QRect, picture: QPixmap) -> None:
    """Fill the frame with the picture. It is drawn as a brush, so that its corners are round."""
    scale = frame.width() / THUMBNAIL_WIDTH
    brush = QBrush(picture)
    brush.setTransform(QTransform(scale, 0, 0, scale, frame.x(), frame.y()))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)
    painter.drawRoundedRect(frame, 5, 5)
