"""The window's colours and text size."""

from functools import cache
from importlib.resources import files
from string import Template

from PyQt6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette, QPixmap
from PyQt6.QtWidgets import QApplication, QWidget

from pendula.views.theme import Colour, to_bytes

FONT_PIXELS = 12
LARGE_FONT_PIXELS = 18

# By theme, and then by the names that assets/style.qss uses.
COLOURS = {
    "dark": {
        "panel": "#181d28",
        "field": "#10141c",
        "button": "#232a39",
        "line": "#323b4f",
        "text": "#d9dfea",
        "muted": "#8b96ab",
        "accent": "#2fc9d9",
        "on_accent": "#071417",
        "error": "#ff8178",
        "warning": "#4d3a16",
    },
    "light": {
        "panel": "#f1f3f7",
        "field": "#ffffff",
        "button": "#ffffff",
        "line": "#ccd3de",
        "text": "#1e2633",
        "muted": "#667185",
        "accent": "#0a8493",
        "on_accent": "#ffffff",
        "error": "#c4271d",
        "warning": "#ffe9bd",
    },
}

# The roles in Qt's palette that each of those colours takes.
_PALETTE_ROLES = {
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


def apply_style(window: QWidget, theme: str, is_presenting: bool) -> None:
    """Set the application's colours and font, and a window's style sheet.

    Args:
        window: The main window.
        theme: "dark" or "light".
        is_presenting: Whether an audience looks on. Text is then large, and notices are discreet.
    """
    colours = COLOURS[theme]
    size = LARGE_FONT_PIXELS if is_presenting else FONT_PIXELS
    font = QFont(_font_family())
    font.setPixelSize(size)
    QApplication.setPalette(_palette(colours))
    QApplication.setFont(font)

    notice_colour = colours["panel"] if is_presenting else colours["warning"]
    template = Template(_ASSETS.joinpath("style.qss").read_text("utf-8"))
    sheet = template.substitute(
        colours, size=size, family=_font_family(), large=size + 4, notice=notice_colour
    )
    window.setStyleSheet(sheet)


@cache
def _font_family() -> str:
    """Load the font that comes with Pendula, and give its name, or "" if Qt cannot read it."""
    data = _ASSETS.joinpath("DejaVuSans.ttf").read_bytes()
    font_id = QFontDatabase.addApplicationFontFromData(data)
    families = QFontDatabase.applicationFontFamilies(font_id)
    return families[0] if families else ""


def _palette(colours: dict[str, str]) -> QPalette:
    palette = QPalette()
    for name, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(colours[name]))
    muted = QColor(colours["muted"])
    for role in _PALETTE_ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], muted)
    return palette


def icon() -> QIcon:
    """Load the application's icon."""
    picture = QPixmap()
    picture.loadFromData(_ASSETS.joinpath("icon.svg").read_bytes())
    return QIcon(picture)


def line_colour(colour: Colour, theme: str) -> QColor:
    """Adapt a scene's `colour` to thin lines, which must be darker on the light `theme`."""
    percent = 135 if theme == "light" else 100
    return QColor(*to_bytes(colour)).darker(percent)


def em(count: float = 1) -> int:
    """Give the pixels in `count` times the font size."""
    return round(count * QApplication.font().pixelSize())
