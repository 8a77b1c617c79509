"""The Fit tab, from a dropped file to a table of values."""

import shutil

import numpy as np
import pytest
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QApplication, QLabel

from pendula.cli import main
from pendula.experiment.document import parse
from pendula.window import application
from pendula.window.instruments.fit.pane import FitPage
from pendula.window.widgets.style import em
from support.swings import DAMPING, LENGTH, angle_file, swing, written

T, ANGLE, RATE = swing()


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    button = Qt.MouseButton.LeftButton
    keys = Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, button, keys))
    return caught_up(user)


def caught_up(user):
    user.settle()
    pane = user.window.dock.tabs.panes["Fit"]
    session = user.session
    session.clock.playing = False
    user.until(lambda: pane.studies.is_current and not session.tasks.running)
    pane.follow()
    user.frames()
    return pane


def said(pane):
    return " ".join(label.text() for label in pane.findChildren(QLabel) if label.isVisible())


def labels_that_obey_markup(pane):
    with_markup = [label for label in pane.findChildren(QLabel) if "<b>" in label.text()]
    return [label for label in with_markup if label.textFormat() != Qt.TextFormat.PlainText]


def test_drop_fit_save_and_find_again(new_user, tmp_path, pick):
    lab = tmp_path / "lab"
    lab.mkdir()
    user = new_user("pendulum")
    pane = drop(user, angle_file(lab / "a.csv", "<b>Winkel</b> (deg)"))
    session = user.session
    page = pane.fitting
    page.choices.boxes["m"].click()
    before = caught_up(user).session.experiment
    assert before.name == "pendulum"
    assert session.motion.overlay.poses.is_determined

    user.click(page.fit_button)
    caught_up(user)
    fitted = session.experiment
    assert [fitted.values["l"], fitted.values["b"]] == pytest.approx([LENGTH, DAMPING], abs=0.01)
    user.push("Copy", page)
    copied = QApplication.clipboard().text()
    assert "\nNote: The recording cannot fix m.\n" in copied
    name, value, uncertainty, unit = copied.splitlines()[1].split("\t")
    assert name == "l"
    assert unit == "m"
    assert abs(float(value) - LENGTH) < 4 * float(uncertainty) < 0.002
    assert not labels_that_obey_markup(pane)
    user.window.documents.undo()
    assert session.experiment.values == before.values
    assert session.experiment.fit == before.fit
    user.window.documents.redo()
    assert caught_up(user).fitting.results.rows

    session.motion.seek(2, print)
    session.edit("values", "l", 0.7)
    page.follow()
    assert not page.results.rows
    caught_up(user)
    assert session.motion.time == 2
    assert session.motion.playback.changes == []  # it was run again, and not carried on
    assert np.abs(page.residuals.plot.curves[0].y[:40]).max() > 3
    user.window.documents.undo()
    caught_up(user)

    recovery = user.window.documents.recovery
    # The fit is kept for after a crash.
    user.until(lambda: recovery.kept and parse(recovery.kept.text).fit == fitted.fit)
    pick("lab/e.toml")
    user.window.documents.save()
    text = (lab / "e.toml").read_text("utf-8")
    assert 'data = "a.csv"' in text
    (lab / "e.toml").write_text(text.replace("cannot fix m.", "cannot fix <b>m.\\n=1"), "utf-8")
    moved = pick("b.csv")
    shutil.move(lab / "a.csv", moved)
    user.window.documents.open(lab / "e.toml")
    user.until(lambda: "There is no recording a.csv" in said(pane))
    assert value in said(caught_up(user))
    assert not labels_that_obey_markup(pane)
    user.push("Copy", pane)
    assert QApplication.clipboard().text() == copied.replace("fix m.", "fix <b>m. =1")
    user.push("Locate", pane)
    assert caught_up(user).fitting.results.rows[0].value == value
    assert said(pane).count("cannot fix <b>m") == 1

    moved.write_text(moved.read_text("utf-8") + "9.0,1.0\n", "utf-8")
    user.until(lambda: "has changed" in said(pane))
    assert not page.results.rows


def test_a_question_is_answered_in_one_click(new_user, tmp_path):
    user = new_user("pendulum")
    pane = drop(user, written(tmp_path / "a.csv", "time,angle (rad)", 1000.0001 * T, ANGLE))
    user.push("Fit", pane)
    assert "may be in milliseconds." in said(caught_up(user))
    assert "--time-column" not in said(pane)
    assert not user.session.experiment.fit.rms
    user.push("Milliseconds", pane)
    assert "may be in" not in said(caught_up(user))
    assert user.session.experiment.values["l"] == pytest.approx(LENGTH, rel=0.01)


def test_units_the_stretch_and_sliders(new_user, tmp_path):
    user = new_user("pendulum")
    pane = drop(user, written(tmp_path / "a.csv", "t,volts", T, np.degrees(ANGLE) + 7))
    session = user.session
    assert "Choose what a column measures" in said(pane)
    row = pane.columns.rows["volts"]
    row.formula.edited.emit("thetta")
    assert "Did you mean 'theta'" in said(caught_up(user))
    row.formula.edited.emit("zero + theta")
    assert "taken as radians" in said(caught_up(user))
    user.push("Degrees", pane)
    assert "radians." not in said(caught_up(user))
    assert session.experiment.fit.match == ("volts (deg)=zero + theta",)
    assert np.degrees(session.experiment.fit.values["zero"]) == pytest.approx(7, abs=2)

    graph = pane.columns.graph
    undos = len(session.document.history.undos)
    ends = [
        graph.widget.mapFromScene(graph.view_box.mapViewToScene(QPointF(time, 7)))
        for time in (0, 2)
    ]
    user.drag(graph.widget, *[(end.x() / graph.widget.width(), 0.5) for end in ends])
    caught_up(user)
    begin = session.experiment.fit.begin
    assert begin == pytest.approx(2, abs=0.1)
    assert session.experiment.start["theta"] == pytest.approx(np.interp(begin, T, ANGLE), abs=0.08)
    assert len(session.document.history.undos) == undos + 1

    user.push("Model", pane)
    curve = caught_up(user).fitting.graph.plot.curves[1].y
    user.drag(pane.fitting.choices.fields["zero"].slider, (0.5, 0.5), (0.9, 0.5))
    assert np.min(caught_up(user).fitting.graph.plot.curves[1].y - curve) > 5
    assert pane.fitting.residuals.plot.x.title == "Time in the recording (s)"

    pane.fitting.graph.item.setYRange(-160_000, 0)
    user.frames()
    upper, lower = (
        graph.item.getAxis("left") for graph in (pane.fitting.graph, pane.fitting.residuals)
    )
    assert upper.width() == lower.width() > pane.fontMetrics().horizontalAdvance("−150000") + em(2)


def test_a_poor_or_cancelled_fit_changes_nothing(new_user, tmp_path):
    user = new_user("pendulum")
    pane = drop(user, angle_file(tmp_path / "a.csv"))
    session = user.session
    for name in "lbc":
        pane.fitting.choices.boxes[name].click()
    before = caught_up(user).session.experiment
    pane.fitting.fit_button.click()
    pane.fitting.fit_button.click()
    assert not session.tasks.running
    pane.fitting.fit_button.click()
    assert "The fit is poor" in said(caught_up(user))
    assert session.experiment == before
    assert not pane.fitting.results.rows


def test_a_run_and_a_rate_are_asked_for_and_the_recording_follows_the_scene(user, tmp_path):
    frames = np.tile(np.arange(len(T)), 2)
    pane = drop(
        user, written(tmp_path / "a.csv", "frame,angle (rad)", frames, np.append(ANGLE, -ANGLE))
    )
    user.push("Use the simple pendulum", pane)
    user.until(
        lambda: user.session.experiment.name == "pendulum" and user.session.experiment.fit.data
    )
    assert "Choose one with Run" in said(caught_up(user))
    pane.columns.run.setCurrentIndex(2)
    pane.columns.run.activated.emit(2)
    assert "counts frames" in said(caught_up(user))
    pane.columns.entries["rate"].entered.emit("40")
    assert "--" not in said(caught_up(user))
    assert user.session.experiment.start["theta"] == pytest.approx(-0.5, abs=0.01)
    user.window.documents.open_source("elastic-pendulum")
    user.until(
        lambda: (
            user.session.experiment.name == "elastic-pendulum" and user.session.experiment.fit.data
        )
    )
    assert user.session.experiment.fit.rate == 40
    assert user.session.experiment.fit.run == "2"


def test_an_end_of_the_interval_that_is_refused_is_named_by_its_label(new_user, tmp_path):
    user = new_user("pendulum")
    pane = drop(user, angle_file(tmp_path / "a.csv"))
    pane.turn_to(FitPage.COLUMNS)
    pane.columns.entries["begin"].entered.emit("soon")
    assert "From:" in said(caught_up(user))


def test_the_command_opens_a_recording(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(
        application, "run_window", lambda experiment, slides: opened.append(experiment)
    )
    for path in (
        angle_file(tmp_path / "a.csv"),
        written(tmp_path / "b.csv", "t,theta1,theta2", T, ANGLE, RATE),
    ):
        with pytest.raises(SystemExit, match="0"):
            main([str(path)])
    assert [
        (experiment.name, experiment.view.instrument, len(experiment.fit.match))
        for experiment in opened
    ] == [
        ("pendulum", "fit", 1),
        ("double-pendulum", "fit", 2),
    ]


def test_a_code_page_is_offered_only_for_a_file_that_needs_one(new_user, tmp_path):
    user = new_user("pendulum")
    pane = user.window.dock.tabs.panes["Fit"]
    for encoding, is_offered in (("utf-8", False), ("cp1251", True)):
        path = angle_file(tmp_path / f"{encoding}.csv", "Угол (град)")
        path.write_bytes(path.read_text("utf-8").encode(encoding))
        user.window.documents.open(path)
        user.until(lambda path=path: user.session.experiment.fit.data == str(path))
        caught_up(user).turn_to(FitPage.COLUMNS)
        user.until(pane.columns.isVisible)
        assert pane.columns.code_page.isVisible() == is_offered
    combo = pane.columns.code_page
    combo.setCurrentIndex(combo.findData("cp1251"))
    combo.activated.emit(combo.currentIndex())
    user.until(lambda: "Угол" in pane.columns.rows)
