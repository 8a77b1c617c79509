"""A Python controller in a run that is played and rewound."""

import pytest

from pendula.files.sources import open_source
from pendula.simulation.playback import Playback
from pendula.simulation.run import Run

CART = open_source("cart-pole").changed({"noise": 0})


def test_a_rewind_asks_nothing_again_and_play_goes_on_as_if_unbroken():
    asked = []

    def counting(t, memory):
        asked.append(t)
        memory["calls"] = len(asked)
        return len(asked) / 100

    playback = Playback(Run(CART.controlled_by(counting)))
    playback.go_to(0.305)
    before = playback.now
    calls = len(asked)
    playback.jump_to(0.1)
    playback.go_to(0.305)
    assert (playback.now, len(asked)) == (before, calls)
    playback.jump_to(0.2)
    playback.go_to(0.325)
    assert asked[calls:] == pytest.approx([0.31, 0.32])
    assert [*playback.table(0.1)][-1]["control"][-1] == playback.now["control"] == len(asked) / 100


@pytest.mark.parametrize("moment", [0.2, 0.205])
def test_a_change_after_a_rewind_drops_the_later_answers(moment):
    experiment = CART.controlled_by(lambda force: 1 - force)
    playback = Playback(Run(experiment))
    playback.go_to(0.5)
    playback.jump_to(moment)
    playback.carry_on(experiment.changed({"force": 3}))
    playback.go_to(0.4)
    playback.jump_to(0.3)
    rows = playback.past()
    assert set(rows["control"][rows["t"] < 0.209]) == {1}
    assert set(rows["control"][rows["t"] > 0.211]) == {-2}


def test_another_controller_takes_over_from_one_that_failed():
    playback = Playback(Run(CART.controlled_by(lambda t: 1 / (t < 0.1))))
    playback.go_to(1)
    assert playback.run.fault.time == 0.1
    playback.carry_on(CART.controlled_by(lambda: -2))
    playback.go_to(0.2)
    assert (playback.run.fault, playback.now["control"]) == (None, -2)
