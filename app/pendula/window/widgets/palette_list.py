"""A drop-down list of palettes, each with its swatch, in which any other can be typed."""

import numpy as np
from PyQt6.QtCore import QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QIcon, QImage, QPixmap
from PyQt6.QtWidgets import QComboBox

from pendula.experiment.palettes import CYCLIC, SEQUENTIAL, Palette, palette_table
from pendula.window.widgets.inputs import DropDown, LineEntry
from pendula.window.widgets.style import em

# The sizes of swatches, in ems.
_HEIGHT = 1.0
_WIDTH_IN_BOX = 2.6
_WIDTH_IN_LIST = 8.0
_NAME_WIDTH = 8.0


class PaletteList(DropDown):
    """The palettes on offer: "auto", the sequential ones and then the cyclic ones.

    The list's swatches are made when it is first opened, since they may need cmap's slow import.

    Attributes:
        entry: The box in which a palette is typed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.entry = LineEntry()
        self.setLineEdit(self.entry)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCompleter(None)
        self.setIconSize(QSize(em(_WIDTH_IN_BOX), em(_HEIGHT)))
        self.addItems(["auto", *SEQUENTIAL])
        self.insertSeparator(self.count())
        self.addItems(CYCLIC)
        self._offered_count = self.count()  # the user's own palette comes after those
        self._on_show: Palette | None = None

    def display(self, palette: Palette, text: str) -> None:
        """Show a `palette` with its swatch. If it is not on offer, it is listed as this `text`."""
        if palette != self._on_show:
            self._on_show = palette
            if self.findText(text) < 0:
                self.removeItem(self._offered_count)
                self.addItem(text)
            index = self.findText(text)
            if palette != "auto":
                self.setItemIcon(index, _swatch(palette))
            with QSignalBlocker(self):
                self.setCurrentIndex(index)
            self.entry.setCursorPosition(0)
        self.entry.display(text)

    def showPopup(self) -> None:
        """Open the list, with a wide swatch beside each name."""
        for name in (*SEQUENTIAL, *CYCLIC):
            self.setItemIcon(self.findText(name), _swatch(name))
        view = self.view()
        assert view
        view.setIconSize(QSize(em(_WIDTH_IN_LIST), em(_HEIGHT)))
        view.setMinimumWidth(em(_WIDTH_IN_LIST + _NAME_WIDTH))
        super().showPopup()


def _swatch(palette: Palette) -> QIcon:
    """Draw a palette from left to right, in both sizes."""
    colours = np.round(255 * palette_table(palette)).astype(np.uint8)
    pixels = colours.tobytes()
    strip = QImage(pixels, len(colours), 1, len(pixels), QImage.Format.Format_RGB888)
    icon = QIcon()
    for width in (_WIDTH_IN_BOX, _WIDTH_IN_LIST):
        image = strip.scaled(
            em(width), em(_HEIGHT), transformMode=Qt.TransformationMode.SmoothTransformation
        )
        # A selected row would otherwise tint its swatch.
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
            icon.addPixmap(QPixmap.fromImage(image), mode)
    return icon
