"""What the panel and the editor show, at 1280x720."""

import math

import pytest
from PyQt6.QtCore import QPoint
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QMenu, QPushButton

from pendula.dynamics.latex import equation_lines
from pendula.experiment.document import dump, parse
from pendula.window.panes.control import DesignView
from pendula.window.panes.degrees_question import bare_angles, with_degrees
from pendula.window.state.document import UNDO, Document
from pendula.window.widgets.wording import number_text

WEDGE = """[system]
coordinates = ["X", "s"]
bodies = [
    { mass = "M", position = ["X", 0, 0] },
    { mass = "m", position = ["X + s*cos(alpha)", 0, "h - s*sin(alpha)"] },
]
[values]
g = 9.81
M = 3
m = 1
h = 1
alpha = "30deg"
"""


def test_an_angle_is_shown_in_degrees_even_after_it_was_stored_in_radians(new_user, tmp_path):
    (tmp_path / "wedge.toml").write_text(dump(parse(WEDGE)), "utf-8")
    user = new_user(tmp_path / "wedge.toml")
    assert [user.window.panel.fields[f"values.{name}"].entry.text() for name in ("alpha", "h")] == [
        "30",
        "1",
    ]
    user.set("values.alpha", "45")
    assert user.session.experiment.values["alpha"] == pytest.approx(math.pi / 4)


def test_a_number_gives_up_digits_to_fit_its_field():
    texts = {
        -0.000765: "-7.65e-4",
        0.00057534: "0.000575",
        -0.0123456: "-0.01235",
        -69.4961: "-69.496",
        1e7: "1e7",
        -1.46e-15: "-1.5e-15",
        -1.46e-150: "-1e-150",
        0.0: "0",
    }
    assert {value: number_text(value, "m") for value in texts} == texts


def test_any_value_written_in_degrees_is_an_angle_unless_it_has_another_unit():
    text = '[system]\ncoordinates = ["x"]\nlagrangian = "x_dot^2 - (x - a)^2 - b*x"\nunits = { b = "N" }\n'
    declared = parse(text + '[values]\na = "10°"\nb = "1deg"').declared
    assert [declared[name].unit for name in "abx"] == ["rad", "N", ""]


def test_the_wedges_equations_have_no_sum_of_squares():
    (_, (along_the_slope,)) = equation_lines(parse(WEDGE).system)
    assert r"m \ddot{s} " in along_the_slope
    assert "^{2}" not in along_the_slope


def test_a_formula_and_a_controllers_figures_are_whole(new_user):
    user = new_user("landscape")
    panel = user.window.panel

    def is_inside(widget):
        return (
            widget.mapTo(panel.viewport(), QPoint(widget.width(), 0)).x()
            <= panel.viewport().width()
        )

    entry = panel.fields["values.surface"].entry
    assert entry.text().endswith("cos(b*y)")
    assert is_inside(entry)
    assert entry.document().idealWidth() <= entry.viewport().width()
    assert entry.document().size().height() <= entry.viewport().height()
    user.open("cart-pole")
    user.set("values.lqr_r", "0.000123")
    figures = panel.findChild(DesignView).figures
    assert is_inside(figures)
    assert figures.heightForWidth(figures.width()) <= figures.height()


def test_a_new_surface_offers_a_restart_only_to_a_ball_that_brings_the_speed_of_a_fall(new_user):
    user = new_user("landscape")
    session = user.session
    notice = user.window.notice

    def fall_into(surface, seconds):
        session.open(Document(session.experiment.changed({"surface": surface})), playing=False)
        user.settle()
        session.player.seek(seconds, lambda _: None)
        user.set("values.surface", "(x^2 + y^2)/10")

    fall_into("x^2 + y^2/2", 0.1)
    assert not notice.isVisible()
    fall_into("-x", 4)  # to 28 m/s
    assert "Its start has 4.9" in notice.text.text()  # m g z, with z = 0.5
    user.push("Restart", notice)
    user.settle()
    assert session.motion.playback.now["energy"] == pytest.approx(9.81 / 2)


def test_the_shortcuts_fit_the_window(user):
    user.choose("Help", "Shortcuts")
    box = user.dialog()
    assert box.width() < 1200
    assert box.height() < 660
    assert "Next Slide" in box.text()
    user.press("Return")


def test_look_is_open_above_compare_which_opens_for_a_document_that_compares(user):
    def headings():
        buttons = user.window.panel.widget().findChildren(QPushButton, "heading")
        return [button.text() for button in buttons if button.text()[2:] in ("Look", "Compare")]

    assert headings() == ["▾ Look", "▸ Compare"]
    assert not user.window.panel.fields["view.clean"].visibleRegion().isEmpty()
    user.open("double-pendulum:twins")
    assert headings() == ["▾ Look", "▾ Compare"]


def test_a_count_is_dragged_and_undone_and_its_many_starts_are_folded(new_user, tmp_path):
    path = tmp_path / "decay.toml"
    system = """[system]\nequations = ["x[i]' = -x[i], i = 1..N"]\n"""
    path.write_text(system + '[values]\nN = 2\n"x[i]" = "i"\n[sliders]\nN = [2, 8]\n', "utf-8")
    user = new_user(path)
    assert "values.x2" in user.window.panel.fields
    user.drag(user.window.panel.fields["values.N"].slider, (0.05, 0.5), (1, 0.5))
    user.settle()
    assert user.session.player.experiment.start["x8"] == 8
    assert "N = 8\n" in user.session.document.text
    assert "values.x2" not in user.window.panel.fields
    user.push("Start: each xᵢ")
    assert user.window.panel.fields["values.x8"].entry.text() == "8"

    user.set("values.N", "1e9")
    assert "too many" in user.window.panel.fields["values.N"].error.text()
    user.session.history.step_edits(UNDO)
    user.settle()
    assert user.session.player.experiment.start == {"x1": 1, "x2": 2}


def test_an_angle_for_many_names_is_asked_about():
    text = """[system]\nequations = ["a[i]' = 1, i = 1..2"]\nangles = ["a[1..2]"]\n[values]\n"""
    text += '"a[i]" = 30\n'
    (angle,) = bare_angles(text, parse(text))
    assert parse(with_degrees(text, angle)).values["a2"] == pytest.approx(math.pi / 6)


def test_only_a_system_with_friction_is_offered_its_cones_and_marks(user):
    def offers():
        items = user.window.findChildren(QAction)
        cones = next(item for item in items if item.text() == "&Friction Cones")
        (menu,) = [owner for owner in cones.associatedObjects() if isinstance(owner, QMenu)]
        menu.aboutToShow.emit()
        in_menu = {item.text() for item in menu.actions() if item.isVisible()}
        in_panel = user.window.panel.fields
        return [
            *(text in in_menu for text in ("&Friction Cones", "&Stuck or Sliding")),
            *(key in in_panel for key in ("view.friction_cones", "view.contact_marks")),
        ]

    user.push("Explain")
    assert "view.free_body" in user.window.panel.fields
    assert not any(offers())
    user.open("belt", playing=False)
    assert all(offers())
