"""Users' text stays text."""

import csv

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QTextDocumentFragment
from PyQt6.QtWidgets import QLabel, QWidget

from pendula.files.output import PICTURE
from pendula.window.widgets.basic import button
from pendula.window.widgets.dialogs import ask_where_to_save

MARKUP = """title = "<h1>A</h1>\\n[*] &amp;"
[system]
coordinates = ["x"]
lagrangian = "x_dot^2/2 - k*x^2/2"
units = { k = "<h1>N/m</h1>", x = "<img src='a'>\\n&amp;, \\"b\\"" }
about = "<h1>About</h1>"
try = ["<h1>This</h1>"]
[values]
k = 1
x = 1
"""
X_TITLE = "x (<img src='a'> &amp;, \"b\")"


def as_seen(html):
    return QTextDocumentFragment.fromHtml(html).toPlainText()


def test_markup_in_a_file_is_shown_as_it_was_typed(new_user, tmp_path):
    (tmp_path / "a.toml").write_text(MARKUP, "utf-8")
    user = new_user(tmp_path / "a.toml")
    window = user.window
    window.side.show_about()
    window.dock.show_instrument("Modes")
    user.until(lambda: window.dock.tabs.panes["Modes"].buttons)
    window.dock.show_instrument("Plots")
    graph = window.dock.tabs.panes["Plots"].slots[0].graph
    user.until(lambda: graph.plot)
    user.settle()

    labels = [label for label in window.findChildren(QLabel) if label.text()]
    plain = [label.text() for label in labels if label.textFormat() == Qt.TextFormat.PlainText]
    assert {"<h1>N/m</h1>", "<h1>About</h1>", "1. <h1>This</h1>", "<h1>A</h1> [*] &amp;"} <= set(
        plain
    )
    assert not [label.text() for label in labels if label.textFormat() == Qt.TextFormat.AutoText]
    assert not [
        widget.toolTip() for widget in window.findChildren(QWidget) if "<" in widget.toolTip()
    ]
    assert window.windowHandle().title() == "<h1>A</h1> [*] &amp; – Pendula"
    assert graph.item.getAxis("bottom").label.toPlainText().strip() == X_TITLE
    (tmp_path / "a.csv").write_text(graph.as_csv(), "utf-8")
    assert next(csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines()))[1] == X_TITLE

    user.session.apply(user.session.experiment.changed(map={"size": 16}).showing("map"))
    user.settle()
    user.until(lambda: user.session.player.painted)
    user.seen()


def test_a_file_name_is_not_markup(app, pick, reply):
    pick("<img src=a> &amp;").with_suffix(".png").touch()
    asked = reply("No")
    assert ask_where_to_save(QWidget(), "a", [PICTURE], None) is None
    assert as_seen(asked[0]) == "Replace <img src=a> &amp;.png?"
    assert button("this&that.py", print).shortcut().isEmpty()
