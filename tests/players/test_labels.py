"""What a picture says is true, and it gives no advice."""

import pytest

import pendula
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.players.trajectory.player import MotionPlayer
from pendula.views.drawing.drawables import Sprite
from pendula.views.overlays.arrows import forces_on
from support.paths import CASES


@pytest.mark.parametrize("theta", ["45deg", "90deg"])
def test_a_winds_part_along_a_rod_is_not_called_tension(theta):
    def names(**values):
        player = MotionPlayer(
            open_source(CASES / "wind.toml").changed({"theta": theta, "theta_dot": 1, **values})
        )
        return {force.name for force in forces_on(player.view, player.playback.past())}

    assert "tension" not in names()
    assert "tension" in names(b=0)


def test_a_presets_title_goes_when_its_values_do_but_a_users_own_stays(tmp_path):
    regular = open_source("double-pendulum:regular")
    assert regular.changed(view={"twin": True}).title == regular.title != ""
    pendula.load("double-pendulum:regular", theta1="170deg").save(tmp_path / "a.toml")
    assert open_source(tmp_path / "a.toml").title == ""
    (tmp_path / "b.toml").write_text('scene = "double-pendulum"\ntitle = "Lecture 3"', "utf-8")
    assert open_source(tmp_path / "b.toml").changed({"m2": 3}).title == "Lecture 3"


def test_advice_is_in_the_window_and_on_standard_error_but_in_no_picture():
    experiment = open_source("double-pendulum").changed(run={"integrator": "euler", "dt": 0.02})
    player = MotionPlayer(experiment)
    player.seek(3, lambda fraction: None)
    shown, kept = (
        player.picture(with_advice=shown_in_window).drawables for shown_in_window in (True, False)
    )
    assert any(
        "trusted" in getattr(item.art, "text", "") for item in shown if isinstance(item, Sprite)
    )
    assert not any(
        "trusted" in getattr(item.art, "text", "") for item in kept if isinstance(item, Sprite)
    )
    with pytest.warns(pendula.PendulaWarning, match="cannot be trusted"):
        player_at(experiment, 3).close()
