"""The colours and the accuracy of a map that changes in the course of a film.

Left to itself, each frame would fit the palette to its own values and hold its own trial, so the
colours would flicker, and the detail would jump where the precision does. Instead, small maps are
computed beforehand at a few moments. The colours' range glides through theirs. Another tolerance
would shift the pattern, so all frames take the best accuracy that any of them needs. With fixed
steps, f64 only clears a grain, so it is taken from the survey before the first that needs it.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from pendula.experiment.keyframes import JUMP, SMOOTH
from pendula.experiment.setting_kinds import Extent
from pendula.maps.accuracy import Accuracy
from pendula.maps.plan import MapPlan
from pendula.model.values import Values
from pendula.players.films.storyboard import Storyboard
from pendula.players.films.tracks import Key, Track
from pendula.players.maps.picture_player import MapPicturePlayer
from pendula.progress import Progress
from pendula.views.maps.colours import MapColouring

SURVEY_SPACING = 1.0  # s of film
SPACING_IN_PLAY = 0.25  # while time runs, since a map's values then change quickly
MAX_SURVEYS = 60  # at even times, besides those at cuts


class SteadyMap:
    """Surveys the map of a film, and then gives each frame its settings.

    Args:
        storyboard: The film's plan.
        size: The pixels that the map gets in a frame.
        progress: Is called during the survey, and may raise to cancel it.
    """

    def __init__(self, storyboard: Storyboard, size: tuple[int, int], progress: Progress) -> None:
        self._settings: dict[str, object] = {}
        self._range: Track | None = None
        self._is_logarithmic = False
        moments = _survey_moments(storyboard)
        surveys = [_survey(storyboard, key.time, Extent(*size), progress) for key in moments]
        colourings, accuracies = zip(*surveys, strict=True)

        self._times = [key.time for key in moments]
        self._needs_f64 = [accuracy.precision == "f64" for accuracy in accuracies]
        if accuracies[0].tolerance:
            self._needs_f64 = [any(self._needs_f64)] * len(moments)
            self._settings["tolerance"] = min(accuracy.tolerance for accuracy in accuracies)
        if storyboard.experiment.map.range == "auto" and not colourings[0].cyclic:
            self._is_logarithmic = colourings[0].logarithmic
            self._range = _range_track(storyboard, moments, colourings)

    def settings_at(self, time: float) -> Values:
        """Give the changes to [map] for the frame at a `time` in the film, in s."""
        settings = dict(self._settings)
        passed = bisect_right(self._times, time)
        if any(self._needs_f64[passed - 1 : passed + 1]):
            settings["precision"] = "f64"
        if not self._range:
            return settings
        ends = self._range.at(time)
        low, high = (np.exp(ends) if self._is_logarithmic else ends).tolist()
        if low < high:  # two ends that move fast may cross
            settings["range"] = f"{low!r}:{high!r}"
        return settings


def _range_track(
    storyboard: Storyboard, moments: Sequence[Key], colourings: Sequence[MapColouring]
) -> Track:
    """Make the track through the colours' range at each moment, in logarithms on a log scale."""
    ranges = np.array([(colouring.low, colouring.high) for colouring in colourings])
    if colourings[0].logarithmic:
        ranges = np.log(ranges)
    if storyboard.loops and storyboard.holds_time:
        ranges[-1] = ranges[0]
    keys = [key._replace(value=ends) for key, ends in zip(moments, ranges, strict=True)]
    return Track(keys, storyboard.loops)


def needs_survey(storyboard: Storyboard) -> bool:
    """Say whether the frames of a `storyboard` are different maps. One map of times fills in."""
    if any(key.changes_map for key in storyboard.keyframes):
        return True
    return not MapPlan(storyboard.experiment.changed(map={"size": 1})).measure.is_time


def _survey_moments(storyboard: Storyboard) -> list[Key]:
    """Choose even times, and both sides of each cut. The keys have no values yet."""
    moves = [key for key in storyboard.keyframes if key.changes_map]
    end = storyboard.length
    if storyboard.holds_time and not storyboard.loops:
        end = min(end, moves[-1].time)
    spacing = SURVEY_SPACING if storyboard.holds_time else SPACING_IN_PLAY
    count = min(math.ceil(end / spacing), MAX_SURVEYS)
    eases = dict.fromkeys(np.linspace(0, end, count + 1).tolist(), SMOOTH)
    for keyframe in moves:
        if keyframe.ease == JUMP and 0 < keyframe.time <= end:
            eases[math.nextafter(keyframe.time, 0)] = SMOOTH
            eases[keyframe.time] = JUMP
    return [Key(time, (), eases[time]) for time in sorted(eases)]


def _survey(
    storyboard: Storyboard, time: float, size: Extent, progress: Progress
) -> tuple[MapColouring, Accuracy]:
    """Find the colours and the accuracy that the frame at a `time` would choose for itself."""
    experiment = replace(storyboard.experiment_at(time), snapshot=storyboard.experiment.snapshot)
    with closing(MapPicturePlayer(experiment, size, storyboard.camera_path)) as player:
        player.seek_guide(storyboard.clock_at(time), progress)
        assert player.painted
        return player.painted.colouring, player.sample_accuracy(progress)
