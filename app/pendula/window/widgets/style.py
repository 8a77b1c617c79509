"""The window's colours and text size."""

from functools import cache
from importlib.resources import files
from string import Template

from PyQt6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette, QPixmap
from PyQt6.QtWidgets import QApplication, QWidget

from pendula.views.theme import Colour, to_bytes

_NAMES = (
    "panel",
    "field",
    "button",
    "line",
    "text",
    "muted",
    "accent",
    "on_accent",
    "error",
    "warning",
)
_CODES = {
    "dark": (
        "#181d28",
        "#10141c",
        "#232a39",
        "#323b4f",
        "#d9dfea",
        "#8b96ab",
        "#2fc9d9",
        "#071417",
        "#ff8178",
        "#4d3a16",
    ),
    "light": (
        "#f1f3f7",
        "#ffffff",
        "#ffffff",
        "#ccd3de",
        "#1e2633",
        "#667185",
        "#0a8493",
        "#ffffff",
        "#c4271d",
        "#ffe9bd",
    ),
}
COLOURS = {theme: dict(zip(_NAMES, codes, strict=True)) for theme, codes in _CODES.items()}
_ROLES = {
    "panel": ("Window",),
    "field": ("Base", "ToolTipBase"),
    "button": ("Button", "AlternateBase"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "muted": ("PlaceholderText",),
    "line": ("Mid",),
    "accent": ("Highlight", "Link"),
    "on_accent": ("HighlightedText",),
}

_ASSETS = files("pendula.assets")


@cache
def _family() -> str:
    loaded = QFontDatabase.addApplicationFontFromData(
        _ASSETS.joinpath("DejaVuSans.ttf").read_bytes()
    )
    return next(iter(QFontDatabase.applicationFontFamilies(loaded)), "")


def apply_style(window: QWidget, theme: str, large: bool) -> None:
    colours, palette, font = COLOURS[theme], QPalette(), QFont(_family())
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(colours[name]))
    for role in _ROLES["text"]:
        palette.setColor(
            QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], QColor(colours["muted"])
        )
    font.setPixelSize(18 if large else 12)
    QApplication.setPalette(palette)
    QApplication.setFont(font)
    sheet = Template(_ASSETS.joinpath("style.qss").read_text("utf-8"))
    size, notice = (
        font.pixelSize(),
        colours["panel" if large else "warning"],
    )  # discreet before an audience
    window.setStyleSheet(
        sheet.substitute(colours, size=size, family=_family(), large=size + 4, notice=notice)
    )


def icon() -> QIcon:
    picture = QPixmap()
    picture.loadFromData(_ASSETS.joinpath("icon.svg").read_bytes())
    return QIcon(picture)


def ink(colour: Colour, theme: str) -> QColor:
    """A scene colour for thin lines, which must be darker on white."""
    return QColor(*to_bytes(colour)).darker(135 if theme == "light" else 100)


def em(count: float = 1) -> int:
    """Pixels in `count` times the font size."""
    return round(count * QApplication.font().pixelSize())
