"""The notices that a user's changes bring."""

import pytest

import pendula


def test_a_step_for_an_adaptive_method_is_named_as_the_user_gave_it(cli, tmp_path):
    with pytest.warns(pendula.PendulaWarning, match="so `dt` only limits them"):
        pendula.load("double-pendulum").run(0.1, dt=0.01)
    outcome = cli("run", "double-pendulum", "--time", 0.1, "--dt", 0.01, "-o", tmp_path / "a.csv")
    assert "so --dt only limits them" in outcome.stderr
