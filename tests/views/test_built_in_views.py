"""The built-in scenes draw their bodies where their systems say that they are."""

import pytest

from pendula.files.sources import open_source
from pendula.players.start import player_at

X_AND_Z = [0, 2]  # a view may shift a body in y, so that it can pass the others


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("chain", {"l1": 0.5, "l3": 1.5}),
        ("double-pendulum", {"l1": 0.5}),
        ("double-pendulum", {"l1": 0.5, "com1": 0.3, "com2": 0.7}),
        ("cart-pole", {}),
    ],
)
def test_bodies_are_drawn_at_the_systems_positions(source, values):
    player = player_at(open_source(source).changed(values), 1)
    view = player.view
    for rows in (player.playback.now, player.playback.past()):
        expected = view.system_positions(rows)[..., X_AND_Z]
        assert view.bodies(rows)[..., X_AND_Z] == pytest.approx(expected, abs=1e-12)
