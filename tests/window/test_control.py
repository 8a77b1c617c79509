"""Controllers in the window, for any system with inputs."""

import math

import pytest

from pendula.control import process
from support.paths import DATA

TYPED = str(DATA / "systems" / "cart-pole.toml")


def test_the_arrow_keys_push_on_a_typed_systems_input(new_user):
    user = new_user(TYPED)
    user.session.edit("values", "controller", "none")
    user.settle()
    for key, force in (("Left", -4), ("Right", 4)):  # 0.4 of its limit
        user.xdotool("keydown", key)
        user.until(lambda force=force: user.session.player.playback.now["u"] == force)
        user.xdotool("keyup", key)
        assert user.session.player.playback.now["u"] == 0


def test_the_double_pendulum_is_balanced_from_the_panel(new_user):
    user = new_user("double-pendulum:balanced")
    user.set("values.lqr_r", "2 1; 1 3")
    assert user.session.experiment.values["lqr_r"] == ((2, 1), (1, 3))
    user.set("values.force_limit", "none")
    user.session.player.seek(30, lambda fraction: None)
    assert user.session.player.playback.now["z2"] == pytest.approx(2)


@pytest.mark.parametrize("stuck", ["while True: pass", "9 ** 9 ** 9"])
def test_a_controller_that_never_returns_leaves_the_window_working(
    new_user, pick, monkeypatch, stuck
):
    monkeypatch.setattr(process, "ANSWER_TIMEOUT", 2.0)
    user = new_user(TYPED)
    path = pick("mine.py")
    path.write_text(f"def control(t):\n    if t >= 0.1:\n        {stuck}\n    return 0\n", "utf-8")
    user.press("space", "r")
    user.settle()
    user.choose("Control", "Python")
    user.until(lambda: user.session.player.time == 0.1)
    user.frames(3)
    assert not user.window.notice.isVisible()  # it is still waiting, and drawing
    user.until(user.window.notice.isVisible)
    assert f"mine.py, line 3: {stuck}  gave no answer" in user.window.notice.text.text()
    path.write_text("def control():\n    return -2\n", "utf-8")
    user.push("Reload", user.window.notice)
    user.until(lambda: user.session.player.playback.now["u"] == -2)


def test_dragging_a_body_keeps_the_target(new_user):
    user = new_user(TYPED)
    user.press("space", "r")
    user.settle()
    user.drag(user.view, user.body(), user.body(0) + (0.15, -0.08))
    user.settle()
    experiment = user.session.experiment
    assert math.cos(experiment.start["phi"]) > 0  # nearer to hanging
    assert experiment.loop.design(experiment.values).target["phi"] == pytest.approx(math.pi)
