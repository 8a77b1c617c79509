"""The experiment's own condition `until`, in all that plays a run."""

from dataclasses import replace

import numpy as np
import pytest

from pendula.errors import InputError, PendulaWarning
from pendula.experiment.document import dump, parse
from pendula.players.trajectory.player import MotionPlayer
from pendula.simulation.run import Run
from pendula.views.lookahead import look_ahead
from support.motion import read_csv
from support.triggered import ball

APEX = "z_dot < 0 and n > 0"  # of the first bounce, at t = 1 + e and z = e²


def to_apex(**view):
    lab = ball()
    lab = lab.set(run={"until": APEX}, view=view)
    return lab


def played(experiment, time=5):
    player = MotionPlayer(experiment)
    player.seek(time, lambda _: None)
    return player


def test_it_is_stored_and_a_command_can_replace_or_drop_it(cli, tmp_path):
    path = tmp_path / "ball.toml"
    path.write_text(dump(to_apex()._experiment), "utf-8")
    for flags, end in [([], 1.5), (["--until", "z < 0.75"], 0.5), (["--until", ""], 2.5)]:
        cli("run", path, "--time", 2.5, *flags, "-o", tmp_path / f"{end}.csv")
        assert read_csv((tmp_path / f"{end}.csv").read_text("utf-8"))["t"][-1] == pytest.approx(end)


def test_the_last_row_has_what_an_event_sets_there():
    table = ball().run(5, until="n == 2")
    assert table["t"][-2:] == pytest.approx([1.99, 2])
    assert table["n"][-1] == 2


def test_a_bad_condition_names_its_key():
    with pytest.raises(InputError, match="until: "):
        MotionPlayer(ball()._experiment.changed(run={"until": "height < 0"}))


def test_an_ensemble_holds_each_runs_last_row():
    e = np.array([0.5, 0.6, 0.7, 1.4])
    with pytest.warns(PendulaWarning, match="1 of 4 runs did not meet"):
        runs = to_apex().ensemble(2, 0.25, e=e)
    assert runs["t"][:, -1] == pytest.approx([1.5, 1.6, 1.7, 2])
    assert runs["z"][:3, -1] == pytest.approx(e[:3] ** 2)
    assert runs["z"][:, 2] == pytest.approx(0.75)
    assert np.isnan(runs.diverged).all()
    assert to_apex().ensemble(2, 0.25, e=[0.6])["z"][0, -2:] == pytest.approx(0.36)


def test_a_player_stops_there_says_so_and_can_be_rewound():
    player = played(to_apex()._experiment)
    assert player.is_at_end
    assert player.advice() == [f"The run ends at t = 1.5 s, where {APEX}."]
    player.advance(1)
    assert player.time == pytest.approx(1.5)
    player.jump_to(0.5)
    assert not player.is_at_end
    player.advance(3)
    assert player.playback.now["z"] == pytest.approx(0.25)
    # A change could show nothing now, so the run starts again.
    assert not player.adopt(player.experiment.changed({"e": 0.6}))


def test_a_moment_that_was_saved_there_goes_no_further():
    saved = parse(dump(played(to_apex()._experiment).saved()))
    run = Run(saved)
    assert len(run.play([2.0])["t"]) == 0
    assert run.time == pytest.approx(1.5)
    assert len(Run(replace(saved, run=ball()._experiment.run)).play([2.0])["t"]) == 1


def test_each_copy_in_a_fan_ends_by_itself():
    experiment = to_apex(fan=9, offset=0.5)._experiment
    heights = played(experiment).fan.rows()["z"]
    assert heights[:4] == pytest.approx(0.25 * np.linspace(0.75, 1.25, 9)[:4])


def test_the_framing_looks_no_further():
    ahead = look_ahead(to_apex()._experiment, lambda rows: np.zeros((1, len(rows["t"]), 3)))
    assert ahead.rows["t"][-1] == pytest.approx(1.5)
