"""Notices that name a setting."""

import pytest

import pendula
from pendula.cli.options import as_flag
from pendula.errors import Message, Setting, spelled
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import Experiment


def test_a_step_for_an_adaptive_method_is_named_as_the_user_gave_it(cli, tmp_path):
    with pytest.warns(pendula.PendulaWarning, match="so `dt` only limits them"):
        pendula.load("double-pendulum").run(0.1, dt=0.01)
    outcome = cli("run", "double-pendulum", "--time", 0.1, "--dt", 0.01, "-o", tmp_path / "a.csv")
    assert "so --dt only limits them" in outcome.stderr


def test_a_fits_notice_keeps_its_setting_until_it_is_written_to_a_file():
    message = Message("Cut it with ", Setting("begin"), ".")
    experiment = Experiment.of("pendulum", fit={"notices": [message]})
    assert spelled(experiment.fit.notices[0], as_flag) == "Cut it with --from."
    assert parse(dump(experiment)).fit.notices == ("Cut it with `begin`.",)


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("run double-pendulum --time 0.1 --width 86mm", "--width"),
        ("section double-pendulum --time 1 --font-size 9 -o a.csv", "--font-size"),
        ("map phase-map --size 4 --time 1 --width 86mm -o a.npy", "--width"),
        ("map phase-map --size 4 --time 1 --width 86mm --bare -o a.png", "--width"),
        ("map phase-map --size 4 --time 1 --width 86mm -o a.npy -o a.png", None),
        ("shot double-pendulum --every 1 -o a.glb", "--every"),
        ("record double-pendulum --time 0.1 --x theta1=0:1 -o a.glb", "--x"),
    ],
)
def test_a_flag_with_nothing_to_act_on_gets_a_notice(cli, tmp_path, monkeypatch, command, flag):
    monkeypatch.chdir(tmp_path)
    code, _, stderr = cli(*command.split())
    unused = [line.split()[0] for line in stderr.splitlines() if "has no effect" in line]
    assert (code, unused) == (0, [flag] if flag else [])


def test_an_argument_with_nothing_to_act_on_gets_a_notice(tmp_path):
    flips = pendula.load("phase-map").map(size=4, time=1)
    with pytest.warns(pendula.PendulaWarning, match="`width` has no effect"):
        flips.save(tmp_path / "a.png", bare=True, width="86mm")


@pytest.mark.parametrize(("plots", "is_cramped"), [("theta1:t", False), ("theta1:t; z2:x2", True)])
def test_a_height_that_squeezes_a_figures_plots_gets_a_notice(cli, tmp_path, plots, is_cramped):
    settings = "--set", f"view.plots={plots}", "--set", "figure.height=40mm"
    outcome = cli("run", "double-pendulum", "--time", 0.1, *settings, "-o", tmp_path / "a.svg")
    assert (outcome.code, "is cramped" in outcome.stderr) == (0, is_cramped)
