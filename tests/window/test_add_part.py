"""Add Part, with real clicks in the view and on its buttons."""

import pytest

from pendula.files.sources import experiment_in
from pendula.views.drawing.drawables import Sprite
from pendula.window.panes.editor import EquationsPage


@pytest.fixture(autouse=True)
def without_typesetting(monkeypatch):
    monkeypatch.setattr(EquationsPage, "refresh", lambda _: None)  # it is slow


@pytest.fixture
def bar(user):
    user.choose("File", "New Mechanism")
    user.settle()
    return user.window.part_bar


def click_at(user, point):
    user.click(user.view, user.place_of(point))


def text_of(user):
    return user.window.editor.text.toPlainText()


def parts_in(user):
    """The bodies that play, once all that was begun has ended."""
    user.settle()
    return [piece.name for piece in user.session.player.experiment.scene.spec.pieces]


def marked(user):
    return [mark.art.text for mark in user.window.viewport.marks() if isinstance(mark, Sprite)]


def test_two_pendulums_on_a_cart_take_six_clicks_and_are_undone_one_by_one(user, bar):
    empty = text_of(user)
    click_at(user, (0, 0, 2))
    assert marked(user) == ["the world at (0, 0, 2)"]
    user.push("Slider", bar)
    assert parts_in(user) == ["cart1"]
    for end in (-0.57, 0.57):
        user.push("Pendulum", bar)
        assert not user.session.clock.playing
        click_at(user, (user.session.motion.playback.now["x1"] + end, -0.15, 2))
        user.settle()
        assert user.session.clock.playing

    assert parts_in(user) == ["cart1", "bob1", "bob2"]
    built = text_of(user)
    assert 'position = ["-w1/2", 0, 0]' in built
    assert 'position = ["w1/2", 0, 0]' in built
    assert user.window.panel.fields.keys() >= {"values.l1", "values.l2", "values.w1"}
    assert (user.window.width(), user.window.height()) == (1280, 720)

    user.press("ctrl+z")
    assert "bob1" in text_of(user)
    assert "bob2" not in text_of(user)
    user.press("ctrl+z", "ctrl+z")
    assert text_of(user) == empty
    user.press(*["ctrl+shift+z"] * 3)
    assert text_of(user) == built


def test_a_drag_orbits_and_escape_cancels_and_typed_text_is_kept(user, bar):
    camera = user.window.viewport.camera
    user.drag(user.view, (0.5, 0.5), (0.55, 0.5))
    assert user.window.viewport.camera != camera
    assert bar.site is None

    click_at(user, (1, 0, 1))
    user.push("Spring", bar)
    assert "other end" in bar.hint.text()
    user.press("Escape")
    assert (bar.site, bar.kind) == (None, "")
    assert user.session.clock.playing
    assert "spring" not in text_of(user)

    box = user.window.editor.text
    box.appendPlainText("half a thought")
    click_at(user, (0, 0, 2))
    assert "has a mistake" in bar.message.text()

    box.setPlainText(text_of(user).replace("half a thought", "# A whole thought."))
    click_at(user, (0, 0, 2))
    user.push("Slider", bar)
    assert parts_in(user) == ["cart1"]
    assert "# A whole thought." in text_of(user)
    user.press("ctrl+z")
    user.settle()
    assert "cart1" not in text_of(user)
    assert "# A whole thought." in text_of(user)


def test_a_gallery_entry_takes_a_part_and_other_systems_say_why_not(new_user):
    user = new_user("kepler")
    user.press("ctrl+shift+a")
    bar = user.window.part_bar
    assert "'hamiltonian' gives the whole motion" in bar.message.text()

    user.window.documents.begin(experiment_in('scene = "pendulum"\n[values]\nl = 0.8', None))
    user.settle()
    user.push("Pendulum", bar)
    user.click(user.view, user.body())
    assert len(parts_in(user)) == 2
    assert user.session.experiment.values["l"] == 0.8
    assert "Drop a recording of your own pendulum" in text_of(user)
