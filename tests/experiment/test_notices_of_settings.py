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
