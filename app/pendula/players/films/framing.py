"""The framing of a motion whose values change in the course of a film.

A view frames itself afresh for each set of values, from a short run ahead. From frame to frame that
would shake the picture. So a film takes the framing only at a few moments, and glides between them.
"""

from bisect import bisect_right
from contextlib import closing
from dataclasses import replace
from functools import lru_cache

from pendula.experiment.keyframes import SMOOTH
from pendula.players.films.storyboard import Storyboard
from pendula.players.films.tracks import Key, Track
from pendula.players.trajectory.player import MotionPlayer
from pendula.views.camera import Framing

MIN_GLIDE = 0.5  # s of film. A shorter one is joined to the next.


class SteadyFraming:
    """Glides between the framings of those keyframes in a `storyboard` that set values."""

    def __init__(self, storyboard: Storyboard) -> None:
        self._storyboard = storyboard
        self._framing_at = lru_cache(maxsize=2)(self._own_framing_at)
        times = [key.time for key in storyboard.keyframes if key.values and key.time > 0]
        if storyboard.loops:
            times.append(storyboard.length)
        self._ends = [0.0]  # of the glides, in the film
        for time in times:
            if len(self._ends) > 1 and self._ends[-1] - self._ends[-2] < MIN_GLIDE:
                self._ends.pop()
            if time > self._ends[-1]:
                self._ends.append(time)

    def at(self, time: float, own: Framing) -> Framing:
        """Give the framing at a `time` in the film. The player's `own` stays if it is moving."""
        if own.carrier is not None:
            return own
        glide = bisect_right(self._ends, time)
        earlier = self._framing_at(self._ends[glide - 1])
        if glide == len(self._ends):
            return earlier if earlier.carrier is None else own
        later = self._framing_at(self._ends[glide])
        if earlier.carrier is not None or later.carrier is not None:
            return own
        left = Track([Key(self._ends[glide - 1], 1, SMOOTH), Key(self._ends[glide], 0, SMOOTH)])
        return replace(later, gliding_from=(earlier, float(left.at(time)[0])))

    def _own_framing_at(self, time: float) -> Framing:
        experiment = self._storyboard.experiment_at(time).changed(view={"fan": 0})
        with closing(MotionPlayer(replace(experiment, snapshot=None))) as player:
            return player.picture().framing
