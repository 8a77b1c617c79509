"""The window's commands for keyframes, their preview, and Record What I Do.

Whatever plans or plays a film is imported when it is first used, since the first frame needs none.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QMessageBox

from pendula.experiment.experiment import Experiment
from pendula.experiment.keyframes import Keyframe
from pendula.players.start import start_player
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.signals import signal

if TYPE_CHECKING:
    from pendula.players.films.keying import Keying
    from pendula.players.films.take import Take
    from pendula.window.films.preview import FilmPreview
    from pendula.window.films.recorder import TakeRecorder

SAME_CLOCK = 1e-9  # the relative difference within which two simulated times are one
OF_OTHER_VIEW = (
    "The keyframes are of the {}. Press M to go back to it, or choose Film > Delete All Keyframes."
)
UNFILMED_TAKE = "You have made no film of what you recorded. Save one first?"


class Director(QObject):
    """Edits the keyframes of the session in a `viewport`. Every edit can be undone.

    Attributes:
        selected: The index of the keyframe that was last gone to, while time stays there.
        preview: The preview that is playing, if any.
        recorder: Notes what the user does, while that is on.
        take: What was last noted, if anything.
        has_unfilmed_take: Whether no film has been made of that, or of what is being noted.
        changed: Emitted when one of those has changed.
        previewed: Emitted at each frame of a preview.
        recorded: Emitted when the film of the take is to be offered.
    """

    changed = signal()
    previewed = signal()
    recorded = signal()

    def __init__(self, viewport: Viewport) -> None:
        super().__init__(viewport)
        self.viewport = viewport
        self.session = viewport.session
        self.selected: int | None = None
        self.preview: FilmPreview | None = None
        self.recorder: TakeRecorder | None = None
        self.take: Take | None = None
        self.has_unfilmed_take = False
        self._selected_among: tuple[Keyframe, ...] = ()
        self._selected_clock = 0.0
        self.session.changed.connect(self._check_selection)
        self.session.clock.ticked.connect(self._check_selection)

    @property
    def keyframes(self) -> tuple[Keyframe, ...]:
        """Those of the experiment on show."""
        return self.session.loader.on_show.keyframes

    @property
    def has_keyframes_of_other_view(self) -> bool:
        """Whether they are a map's while its motion is on show, or the other way round."""
        show = self.session.loader.on_show.view.show
        if any(keyframe.x or keyframe.y for keyframe in self.keyframes):
            return show == "motion"
        if not self.keyframes or show == "motion":
            return False
        return self._at_last_keyframe().view.show == "motion"

    @property
    def is_busy(self) -> bool:
        """Whether a preview is playing or a take is being made, so that no keyframe is added."""
        return bool(self.preview or self.recorder)

    @property
    def _is_ready(self) -> bool:
        """Whether the player shows the session's experiment, and no take is being made of it."""
        return self.session.player is not None and not (self.session.is_loading or self.recorder)

    def keyframed_experiment(self) -> Experiment:
        """Give the experiment on show, but from the moment at which its keyframes begin."""
        return replace(self.session.as_shown(), snapshot=self.session.experiment.snapshot)

    # Keyframes

    def add_keyframe(self) -> None:
        """Add a keyframe of what is on show."""
        if self.has_keyframes_of_other_view:
            self._point_to_other_view()
        elif self._is_ready and not self.preview:
            experiment, index = self._keying().added(self.selected)
            was_selected = self.selected is not None
            self._apply(experiment, index if was_selected else None)
            self._announce(index)

    def update_keyframe(self) -> None:
        """Give the selected keyframe what is on show."""
        index = self.selected
        if self._is_ready and index is not None:
            self._apply(self._keying().updated(index), index)
            self._announce(index)

    def move_keyframe(self, index: int, time: float) -> None:
        """Move the keyframe at `index` towards a `time` in the film, in s."""
        from pendula.players.films.keying import with_keyframe_moved

        if self._is_ready:
            self._apply(with_keyframe_moved(self.session.experiment, index, time), self.selected)

    def delete_keyframe(self) -> None:
        """Delete the selected keyframe."""
        from pendula.players.films.keying import without_keyframe

        if self._is_ready and self.selected is not None:
            self._apply(without_keyframe(self.session.experiment, self.selected), None)

    def delete_all_keyframes(self) -> None:
        """Delete every keyframe."""
        if self._is_ready:
            self._apply(self.session.experiment.with_keyframes([]), None)

    def _point_to_other_view(self) -> None:
        other = "motion" if self.session.loader.on_show.view.show == "map" else "map"
        self.session.refuse(OF_OTHER_VIEW.format(other))

    def _keying(self) -> "Keying":
        from pendula.players.films.keying import Keying

        assert self.session.player
        return Keying(self.session.player, self.viewport.camera, self._at_last_keyframe())

    def _at_last_keyframe(self) -> Experiment:
        """Find the experiment as it was when a keyframe was last added, or else the earliest."""
        states = [*self.session.document.history.undos, self.session.experiment]
        found = states[0]
        for before, after in pairwise(states):
            if len(after.keyframes) > len(before.keyframes) or after.origin is not before.origin:
                found = after
        return found

    def _apply(self, experiment: Experiment, selected: int | None) -> None:
        """Change to an `experiment` with other keyframes, of which that at `selected` is chosen."""
        self.selected = selected
        self._selected_among = experiment.keyframes
        self.session.apply(experiment)
        self.changed.emit()

    def _announce(self, index: int) -> None:
        """Say what the keyframe at `index` has become."""
        keyframes = self.keyframes
        if len(keyframes) == 1:
            self.session.tell("The film begins here. Change the view, and add another keyframe.")
            return
        sentences = [f"Keyframe {index + 1} is {keyframes[index].time:g} s into the film"]
        if keyframes[index].values:
            sentences.append(f"It sets {', '.join(keyframes[index].values)}")
        self.session.tell(*sentences)

    def go_to_keyframe(self, index: int) -> None:
        """Pause at what the keyframe at `index` shows, and select it."""
        from pendula.players.films.keying import anchored, storyboard_of

        self.stop_preview()
        player = self.session.player
        if player is None or not self._is_ready:
            return
        keyframe = self.keyframes[index]
        # It is selected first, so that one which cannot be shown can still be deleted.
        self._select(index)
        storyboard = storyboard_of(self.session.experiment)
        # The values and the region are about to change, which must not change the film.
        keyframes = anchored(self.keyframes, self.session.experiment, player.camera)
        index += len(keyframes) - len(self.keyframes)
        camera = storyboard.camera_at(keyframe.time, player.camera)
        self.viewport.look(replace(camera, azimuth=math.remainder(camera.azimuth, 360)))
        region = storyboard.region_at(keyframe.time)
        values = storyboard.values_at(keyframe.time)
        speed = {"speed": keyframe.speed} if keyframe.speed else {}
        clock = storyboard.clock_at(keyframe.time)

        if not player.is_at_end or clock < player.time:
            self.session.clock.playing = False
        has_jumped = self._jump_to(clock)
        experiment = self.session.experiment.changed(values, run=speed, map=region)
        experiment = experiment.with_keyframes(keyframes)
        if not self.session.document.has_unsaved_keyframes:
            self.session.document.restated_keyframes = experiment.keyframes
        if has_jumped:
            self.session.apply(experiment)
        else:
            self._run_again(experiment, clock)
        self._select(index)
        self._selected_clock = clock
        self.session.changed.emit()

    def _jump_to(self, clock: float) -> bool:
        """Go to the simulated time `clock` at once. Return False if the timeline lacks it."""
        motion = self.session.motion
        if motion and not motion.playback.earliest <= clock <= motion.playback.furthest:
            return False
        assert self.session.player
        self.session.player.jump_to(clock)
        return True

    def _run_again(self, experiment: Experiment, clock: float) -> None:
        """Play an `experiment` from its start up to the simulated time `clock`, in a thread."""
        session = self.session
        if experiment != session.experiment:
            session.history.remember(session.experiment)
        experiment = replace(experiment, snapshot=None)
        start = partial(start_player, experiment, session.loader.map_backend, time=clock)
        session.loader.load(experiment, keep_camera=True, start=start)

    def _select(self, index: int) -> None:
        assert self.session.player
        self.selected = index
        self._selected_among = self.keyframes
        self._selected_clock = self.session.player.time
        self.changed.emit()

    def _check_selection(self) -> None:
        """Let go of the selected keyframe if time has left it, or the keyframes are others."""
        player = self.session.player
        if self.selected is None or player is None:
            return
        # A map of values shows the time that it has computed, which may lag.
        map_player = self.session.loader.map
        is_lagging = map_player is not None and not map_player.live.caught_up
        is_waiting = self.session.is_loading or (is_lagging and not self.session.clock.is_running)
        is_there = math.isclose(
            player.time, self._selected_clock, rel_tol=SAME_CLOCK, abs_tol=player.time_step
        )
        are_others = self.keyframes != self._selected_among or self.has_keyframes_of_other_view
        if are_others or not (is_there or is_waiting):
            self.selected = None
            self.changed.emit()

    # The preview

    def toggle_preview(self) -> None:
        """Play the keyframes in the view from the film's beginning, or stop that."""
        if self.preview:
            self.stop_preview()
        else:
            self.preview_from(0.0)

    def preview_from(self, time: float) -> None:
        """Play the keyframes in the view, from a `time` in the film, in s."""
        from pendula.window.films.preview import FilmPreview

        if self.preview:
            self.preview.jump_to(time)
        elif self.has_keyframes_of_other_view:
            self._point_to_other_view()
        elif not (self.keyframes and self.keyframes[-1].time):
            self.session.tell("Add two keyframes, and the film moves from one to the other.")
        elif self._is_ready:
            self.preview = FilmPreview(self.viewport, self.keyframed_experiment(), time)
            self.preview.moved.connect(self.previewed)
            self.preview.ended.connect(self._forget_preview)
            self.changed.emit()

    def stop_preview(self) -> None:
        """End any preview, so that the view is the session's again."""
        if self.preview:
            self.preview.stop()

    def _forget_preview(self) -> None:
        self.preview = None
        self.changed.emit()

    # Record What I Do

    def toggle_recorder(self) -> None:
        """Begin to note what the user does, or stop and offer the film of it."""
        from pendula.window.films.recorder import TakeRecorder

        self.stop_preview()
        if self.recorder:
            self.take = self.recorder.finish()
            self.recorder = None
            self.changed.emit()
            self.recorded.emit()
        elif self.session.player and self.may_drop_take():
            self.selected = None
            self.has_unfilmed_take = True
            self.recorder = TakeRecorder(self.viewport)
            self.recorder.filled.connect(self.toggle_recorder)
            self.changed.emit()

    def may_drop_take(self) -> bool:
        """Say whether the take may be lost, after offering to film it. Save opens that dialog."""
        if not self.has_unfilmed_take:
            return True
        buttons = QMessageBox.StandardButton
        choices = buttons.Save | buttons.Discard | buttons.Cancel
        answer = QMessageBox.question(self.viewport.widget, "Pendula", UNFILMED_TAKE, choices)
        if answer == buttons.Save and self.recorder:
            self.toggle_recorder()
        elif answer == buttons.Save:
            self.recorded.emit()
        return answer == buttons.Discard
