"""The player of one trajectory in its scene, with whatever runs beside it."""

import copy
import math
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pendula.analysis.energy import least_potential
from pendula.dynamics.rows import ERROR, KINETIC, PLACE, POTENTIAL, places
from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.model.values import Values
from pendula.players.base import Drag, Player, Pointer, ignore_progress, view_of
from pendula.players.dragging import ImpulseDrag, PoseDrag
from pendula.players.trajectory.explainer import AnnotatedScene, Explainer
from pendula.players.trajectory.ghosts import Ghost, ghosts_of
from pendula.players.trajectory.overlay_key import overlay_key
from pendula.players.trajectory.trails import FanTrails, TrailPainter
from pendula.progress import Progress
from pendula.simulation.checks import MAX_ADAPTIVE_STEPS, check_step_count
from pendula.simulation.horizon import Agreement, shadow_of
from pendula.simulation.playback import Playback
from pendula.simulation.run import Array, Columns, Run, Shove, changed_memory, check_steps
from pendula.views.camera import Framing
from pendula.views.drawing.drawables import Drawable, arrow_solids
from pendula.views.lookahead import Lookahead
from pendula.views.overlays import extras
from pendula.views.overlays.trails import ColourKey
from pendula.views.theme import CORAL, WHITE
from pendula.views.view import Row

if TYPE_CHECKING:
    from pendula.players.trajectory.fan import Fan
    from pendula.players.trajectory.overlay import Overlay

MAX_STEPS_PER_FRAME = 2500  # so that a stiff system slows down, and does not freeze the window
MAX_GHOST_STEPS_PER_FRAME = 4 * MAX_STEPS_PER_FRAME  # so that a ghost can keep up
GHOST_TRAIL_ROWS = 90
LONG_SEEK = 2  # everyday seconds. A longer seek goes in stages, to report its progress.
SEEK_STAGES = 100
MAX_REPLAY_STEPS = 1_000_000
MAX_FAN_REPLAY = 600_000  # everyday seconds, of all copies together
IMPULSE_ARROW_RADIUS = 0.007  # of the size of what is in view


class Grip(NamedTuple):
    """What the pointer is doing to a body, as it is drawn.

    Attributes:
        body: The index of the body that is lit up, if any.
        pose: The state in which the system is held, if it is being posed.
        arrow: The impulse that is being aimed at that body, if any, in m.
    """

    body: int | None = None
    pose: Row | None = None
    arrow: Array | None = None


class MotionPlayer(Player):
    """Plays a run, with its ghosts, its fan and its recording, and lets the pointer move it.

    Args:
        experiment: What to play, from its snapshot if it has one.
        may_have_past: Whether a snapshot may have come from the experiment's own start. If it has,
            the run is played up to it, which brings back the trail, the ghosts and the timeline.
        progress: Is told how far the reading of a recording is.

    Attributes:
        view: Draws the mechanism.
        playback: The main run, with its past.
        ghosts: The other runs that are drawn.
        fan: The fan, if there is one.
        overlay: The recording, if there is one and it can be shown.
        horizon: The time after which the run cannot be trusted, once it has been passed, in s.
        replayed_grip: Is drawn in place of the pointer's own, as in a film of what a user did.
        marks_changes: Whether its plots mark the times at which a value was changed.
        least_potential: Gives the lowest potential energy in the first swings, in J. That is found
            only when it is first asked for.
    """

    def __init__(
        self,
        experiment: Experiment,
        may_have_past: bool = True,
        progress: Progress = ignore_progress,
    ) -> None:
        self.experiment = experiment
        self._trail_painter = TrailPainter(experiment)
        self._lookahead: Lookahead | None = None
        self.marks_changes = True
        self._build_view(experiment)
        self.view.check_mount(experiment.view.ride)

        run = Run(experiment)
        saved_time = run.time
        if may_have_past and _follows_from_start(run):
            run = Run(replace(run.experiment, snapshot=None))
        self.playback = Playback(run)
        self.ghosts = list(ghosts_of(self.playback.run))
        self.fan = _fan_of(self.playback.run)
        self._fan_trails = FanTrails(self.fan, experiment, self.time) if self.fan else None
        self.overlay, self._overlay_remarks = _overlay_of(experiment, progress)
        # The shadow is a ghost that is not drawn. The horizon is where it parts from the main run.
        self._shadow = Ghost("shadow", WHITE, shadow_of, self.playback.run)
        self.horizon: float | None = None

        self._pose_drag: PoseDrag | None = None
        self._impulse_drag: ImpulseDrag | None = None
        self._hovered_body: int | None = None
        self.replayed_grip: Grip | None = None
        self._doubts: list[str] = []
        self._doubts_key: object = None
        self._pace_remark = ""
        self._has_checked_reach = False
        if self.time < saved_time:
            self.seek(saved_time, ignore_progress)

    def _build_view(self, experiment: Experiment) -> None:
        """Make the view, and all else that depends on the values."""
        self.view = view_of(experiment, self._lookahead)
        self.least_potential = cache(partial(least_potential, experiment))
        self._explainer = Explainer(experiment, self.view)

    def copy(self) -> "MotionPlayer":
        """Make a player that can replay all that this one has played, whatever this does next."""
        other = copy.copy(self)
        other._build_view(self.experiment)  # a view's framing follows what it has drawn
        other._trail_painter = TrailPainter(self.experiment)
        other.playback = self.playback.copy()
        other.ghosts = [ghost.copy() for ghost in self.ghosts]
        other._shadow = self._shadow.copy()
        if self.fan and self._fan_trails:
            other.fan = self.fan.copy()
            other._fan_trails = self._fan_trails.copy_for(other.fan)
        other.end_drag()
        other.hover(None)
        return other

    def make_room_for(self, lookahead: Lookahead) -> None:
        """Frame one `lookahead` from now on, whatever the values become."""
        self._lookahead = lookahead
        self._build_view(self.experiment)

    def _other_runs(self) -> list[Ghost]:
        return [*self.ghosts, self._shadow]

    # Time

    @property
    def time(self) -> float:
        """The main run's time, in s."""
        return self.playback.run.time

    @property
    def is_at_end(self) -> bool:
        """Whether the main run has come to its condition `until`."""
        return self.playback.run.has_ended and not self.fault

    @property
    def fault(self) -> PendulaError | None:
        """Why the main run cannot go on, if it cannot."""
        return self.playback.run.fault

    def advance(self, seconds: float, stop: float = math.inf) -> None:
        """Play on by up to `seconds`, but not past `stop`. Time stands while a body is held."""
        system = self.experiment.system
        # A step of the contact solver costs in proportion to its points, and a pile that comes to
        # rest takes hundreds in an instant.
        cost = len(system.contacts) if system.needs_contact_solver else 1
        self._play_on(seconds, stop, cost)

    def play_to(self, time: float) -> None:
        """Play on to a `time` that is just ahead, with more patience than a frame has."""
        self._play_on(self.experiment.tempo, time, cost=1)

    def _play_on(self, seconds: float, stop: float, cost: int) -> None:
        """Do as `advance` does for `seconds` and `stop`, with each step counted `cost` times."""
        if self._pose_drag and self._pose_drag.is_held:
            return
        if self.fan:
            seconds = min(seconds, self.fan.time_per_frame)
        self.playback.go_to(min(self.time + seconds, stop), MAX_STEPS_PER_FRAME // cost)
        self._catch_up(MAX_GHOST_STEPS_PER_FRAME // cost)
        # The speed is the simulated time that should pass in the next second.
        self._pace_remark = self.playback.run.pace.remark(self.experiment.run.speed)

    def prepare_for(self, time: float) -> None:
        """Raise InputError if the run, a ghost or the fan needs too many steps to reach `time`."""
        duration = time - self.time
        if self.is_at_end:
            return
        # A film checks its whole length first, and need not be told again at each frame.
        check_steps(self.playback.run.experiment, duration, warns=not self._has_checked_reach)
        self._has_checked_reach = True
        for ghost in self.ghosts:
            check_steps(ghost.playback.run.experiment, duration, warns=False)
        if self.fan:
            # Each copy takes at least one step in every `stop_interval`.
            copies = self.experiment.view.fan
            check_step_count(copies * duration / self.fan.stop_interval, MAX_ADAPTIVE_STEPS)
            check_steps(self.experiment, duration, copies, warns=False)

    def seek(self, time: float, progress: Progress) -> None:
        """Go forward to `time`, telling `progress` how far it is. Raise any fault on the way."""
        self.prepare_for(time)
        stages = [float(time)]
        # The tempo is the simulated seconds that stand for one second on the screen.
        if time > self.time + LONG_SEEK * self.experiment.tempo:
            stages = np.linspace(self.time, time, SEEK_STAGES + 1)[1:].tolist()
        for stage in stages:
            self.playback.go_to(stage)
            self._catch_up(max_steps=None, is_shown=stage == time or self.is_at_end)
            if self.fault:
                raise self.fault
            if self.is_at_end:
                break
            progress(stage / time if time else 0.0)

    def keep_rows(self, count: int, every: float) -> None:
        """Have the run and its ghosts keep at least `count` rows, one `every` so many seconds."""
        self.playback.keep_rows(count, every)
        for ghost in self.ghosts:
            ghost.playback.keep_rows(count, every)
        self._shadow.playback.keep_rows(self.experiment.view.trail, every)  # it is never plotted

    def jump_to(self, time: float) -> None:
        """Go to a `time` that has been played before."""
        self.playback.jump_to(time)
        for ghost in self._other_runs():
            ghost.playback.jump_to(self.time)
        self._catch_up(MAX_GHOST_STEPS_PER_FRAME)

    def _catch_up(self, max_steps: int | None, is_shown: bool = True) -> None:
        """Bring all else to the main run's time, with at most so many steps for each ghost.

        Ghosts are the other runs beside it, and a `max_steps` of None sets no limit. `is_shown` is
        False for a time that is only passed through, where the fan's trails need no samples. This
        also looks for the horizon, after which the run cannot be trusted.
        """
        self._catch_up_ghosts(max_steps)
        if self._fan_trails:
            self._fan_trails.go_to(self.time, self.playback.changes, self.view, is_shown)
        self._take_values_of_run()
        if self.horizon is None:
            self.horizon = self._find_horizon()

    def _catch_up_ghosts(self, max_steps: int | None) -> None:
        for ghost in self._other_runs():
            if not ghost.playback.run.fault:
                ghost.playback.go_to(self.time, max_steps)

    def _take_values_of_run(self) -> None:
        """Show the values that hold at this time, which differ if the run has crossed a change.

        A change is a moment at which the user set other values, method or controller in play.
        """
        current = self.playback.run.experiment
        if current.has_path_of(self.experiment):
            return
        self.experiment = replace(
            self.experiment,
            values=current.values,
            followers=current.followers,
            run=replace(self.experiment.run, **current.run.stepping),
            snapshot=None,
            controller=current.controller,
        )
        self._build_view(self.experiment)

    def _find_horizon(self) -> float | None:
        """Give the last time at which the shadow agreed with the main run, if they have parted.

        The shadow is an undrawn run of the same motion at another accuracy. So once they part, the
        main run cannot be trusted.
        """
        main_rows, shadow_rows = self._shared_rows(self._shadow)
        rows_apart = Agreement(self.playback.run).differing_rows(main_rows, shadow_rows)
        if not len(rows_apart):
            return None
        last_together = max(0, rows_apart[0] - 1)
        return float(main_rows["t"][last_together])

    def _shared_rows(self, ghost: Ghost) -> tuple[Columns, Columns]:
        """Give the times and positions of the main run and of a ghost, at the times they share.

        A ghost is another run beside the main one. The positions are the coordinates or, for a
        system that changes charts, the bodies' places.
        """
        main_rows = self.playback.past()
        ghost_rows = ghost.playback.past()
        _, main_indices, ghost_indices = np.intersect1d(
            main_rows["t"], ghost_rows["t"], return_indices=True
        )
        names = [name for name in main_rows if name == "t" or name.startswith(PLACE)]
        return (
            {name: main_rows[name][main_indices] for name in names},
            {name: ghost_rows[name][ghost_indices] for name in names},
        )

    def separation(self, ghost: Ghost) -> tuple[Array, Array]:
        """Give times, and the largest difference in any coordinate between `ghost` and the run.

        For a system that changes charts, the bodies' positions are compared instead.
        """
        main_rows, ghost_rows = self._shared_rows(ghost)
        differences = np.abs(places(main_rows) - places(ghost_rows))
        return main_rows["t"], differences.max(axis=0)

    # Changes of the experiment

    def adopt(self, experiment: Experiment) -> bool:
        """Go on from the present under `experiment`. Return False if that needs a new player."""
        old = self.experiment
        if self._needs_new_player(experiment) or self._starts_again_for(experiment):
            return False
        self.view.check_mount(experiment.view.ride)
        self._trail_painter = TrailPainter(experiment)
        # The values, the method or the controller differ, so the future does.
        if not experiment.has_path_of(old):
            self._carry_on(experiment)
        # `staging` is the settings that a view is built for.
        if experiment.values != old.values or experiment.view.staging != old.view.staging:
            self._build_view(experiment)
        if self._fan_trails:
            self._fan_trails.restyle(experiment)
            if experiment.view.fan_style != old.view.fan_style:
                self._fan_trails.go_to(self.time, self.playback.changes, self.view)
        self.experiment = experiment
        self.keep_rows(experiment.view.trail, experiment.view.trail_every)
        return True

    def change_at(self, time: float, experiment: Experiment) -> bool:
        """Run on to a `time`, and take on the values of `experiment` there.

        This is quicker than `adopt`, since the view and the fan wait for the next `seek`. It does
        nothing, and returns False, if the values need a new player.
        """
        if self._needs_new_player(experiment):
            return False
        self.playback.go_to(time)
        if self.fault:
            raise self.fault
        if self.is_at_end:
            return True
        self._catch_up_ghosts(max_steps=None)
        self._carry_on(experiment)
        return True

    def forget_before(self, time: float) -> None:
        """Give up the past before a `time`, which cannot then be jumped to. The trail stays."""
        self.playback.forget_before(time)
        for ghost in self._other_runs():
            ghost.playback.forget_before(time)

    def _needs_new_player(self, new: Experiment) -> bool:
        """Say whether the system, the start, or what runs beside the main run would change."""
        old = self.experiment
        if new.view.show != "motion" or new.name != old.name or new.system is not old.system:
            return True
        if not new.has_start_of(old) or new.view.comparisons != old.view.comparisons:
            return True
        if new.run.until != old.run.until:
            return True
        if new.view.methods and new.run.integrator != old.run.integrator:
            return True  # there is a ghost for every method but the main run's
        # The key holds all that a recording's comparison with the model depends on.
        return overlay_key(new) != overlay_key(old)

    def _starts_again_for(self, new: Experiment) -> bool:
        """Say whether it is too late for a change to act, so that it can show only from the start.

        That is so at the run's end, and for a parameter that an event has replaced by now. If
        such a parameter is a formula, as a rocket's first mass is, that holds only at the start.
        """
        old = self.experiment
        if self.is_at_end and not new.has_path_of(old):
            return True
        now = self.playback.now
        return any(
            name in new.followers or now[name] != old.values[name]
            for name in changed_memory(old, new)
        )

    def _carry_on(self, experiment: Experiment, impulse: Shove | None = None) -> None:
        """Make every run go on from the present, and forget what was to come.

        They go on under `experiment`, after any `impulse`: a body's index and its change of
        velocity.
        """
        self.playback.carry_on(experiment, impulse)
        self._pace_remark = ""
        for ghost in self._other_runs():
            ghost.carry_on(experiment, impulse)
        if self.fan:
            self.fan.forget_from(self.time)
        # The horizon, after which the run could not be trusted, was part of that future.
        if self.horizon is not None and self.horizon > self.time:
            self.horizon = None

    def state_to_continue_from(self, experiment: Experiment) -> Values | None:
        """Give the time "t" and the state from which a new player of `experiment` should go on.

        That is so where only the equations have changed, as under another controller. Otherwise
        this gives None, and the new player begins at its start.
        """
        old = self.experiment
        if experiment.scene is not old.scene or experiment.system is old.system:
            return None
        if not experiment.has_start_of(old):
            return None
        # A model that is compared with a recording must run from its own start.
        if self.time == 0 or self.fault or overlay_key(experiment):
            return None
        return None if self.is_at_end else self.playback.now

    def time_to_replay_to(self, experiment: Experiment) -> float:
        """Give the time up to which a new player of `experiment` should be played at once.

        A model that is compared with a recording runs again from its start after any change, up
        to the present. For any other this is 0.
        """
        old = self.experiment
        if experiment.scene is not old.scene or not experiment.has_start_of(old):
            return 0.0
        if overlay_key(experiment) and self.overlay and self.time < self.overlay.end:
            return self.time
        return 0.0

    def snapshot(self) -> Snapshot:
        """Give the main run's time and state."""
        return self.playback.run.snapshot()

    # The picture

    @property
    def world(self) -> Array:
        """The 4 × 4 matrix from the system's own coordinates to where the view draws them."""
        return self.view.world

    @property
    def framing(self) -> Framing:
        """The mechanism, and whatever stands beside it."""
        return self._explainer.framing(self._mechanism_framing())

    def _mechanism_framing(self) -> Framing:
        settings = self.experiment.view
        now = self.playback.now
        if settings.ride:
            return self.view.framing_on_mount(settings.ride, now)
        if settings.follow:
            return self.view.following_framing(now)
        return self.view.default_framing(now)

    def drawables(self) -> list[Drawable]:
        """List the mechanism, all that goes with it, the pointer's marks and the lettering."""
        grip = self.replayed_grip or self.grip
        if grip.pose:  # a body that is being posed has no past, and nothing beside it
            now = dict(grip.pose)
            only_row = {name: np.array([value]) for name, value in now.items()}
            scene = self._annotated_scene(now, only_row)
            colour_keys = [self.view.colour_key]
        else:
            now = self.playback.now
            past = self.playback.past()
            scene = self._annotated_scene(now, past)
            trails = self.view.trails(self.playback.past(self.experiment.view.trail))
            strokes, trail_key = self._trail_painter.draw(trails, past)
            scene.drawables += strokes
            colour_keys = [self.view.colour_key, trail_key]
            self._add_ghosts(scene)
            if self._fan_trails:
                scene.drawables += self._fan_trails.drawables(self.view)
                colour_keys.append(extras.fan_colour_key(self.experiment.view))
            self._add_recording(scene)

        remarks = [*self.experiment.notices, *self._advice_on(scene)]
        return [
            *scene.drawables,
            *self._pointer_marks(grip, now),
            *extras.draw_legend(scene.legend, self.theme),
            *extras.draw_notices(remarks, self.theme, len(scene.legend)),
            *extras.draw_colour_keys([colour_key for colour_key in colour_keys if colour_key]),
        ]

    def trail_key(self) -> ColourKey | None:
        """Give the key to the trails' colours at present, if they show a quantity."""
        trails = self.view.trails(self.playback.past(self.experiment.view.trail))
        _, key = self._trail_painter.colours(trails, self.playback.past())
        return key

    def hold_trail_key(self, key: ColourKey | None) -> None:
        """Colour the trails by one `key`, whatever they pass through. None fits it to them."""
        self._trail_painter.held_key = key

    def _annotated_scene(self, now: Row, past: Columns) -> AnnotatedScene:
        mechanism = self.view.drawables(now)
        framing = self._mechanism_framing()
        return self._explainer.explain(mechanism, self.experiment.view, framing, now, past)

    def _add_ghosts(self, scene: AnnotatedScene) -> None:
        """Add each ghost with a short trail, and its line of the legend."""
        settings = self.experiment.view
        for ghost in self.ghosts:
            if ghost.playback.run.fault:
                scene.legend.append((f"{ghost.label} (diverged)", ghost.colour))
                continue
            past = ghost.playback.past(min(GHOST_TRAIL_ROWS, settings.trail))
            scene.drawables += extras.draw_ghost(
                self.view, past, ghost.colour, settings.trail_width
            )
            scene.legend.append((ghost.label, ghost.colour))

    def _add_recording(self, scene: AnnotatedScene) -> None:
        """Add the recording as a ghost, if what was measured is enough to fix a pose."""
        if not self.overlay or not self.overlay.poses.is_determined:
            return
        settings = self.experiment.view
        past = self.playback.past(min(GHOST_TRAIL_ROWS, settings.trail))
        drawables, label = self.overlay.ghost(self.view, past, settings.trail_width)
        scene.drawables += drawables
        scene.legend.append((label, self.overlay.colour))

    def _pointer_marks(self, grip: Grip, now: Row) -> list[Drawable]:
        """Draw the arrow of an impulse that is being aimed, and the halo of a hovered body."""
        if grip.body is None:
            return []
        marks: list[Drawable] = []
        if grip.arrow is not None:
            foot = self.view.bodies(now)[grip.body]
            radius = IMPULSE_ARROW_RADIUS * self.framing.size
            marks += arrow_solids(foot, grip.arrow, radius, CORAL)
        return marks + extras.draw_halo(self.view, now, grip.body)

    def picture_key(self) -> object:
        """Give a value that changes with the time, the hovered body and each change of values."""
        return self.time, self._hovered_body, len(self.playback.changes)

    # Words for the window

    def advice(self) -> list[str]:
        """List the remarks on the run, on the recording and on the Explain switches."""
        return self._advice_on(self._annotated_scene(self.playback.now, self.playback.past()))

    def _advice_on(self, scene: AnnotatedScene) -> list[str]:
        on_progress = [self._pace_remark] if self._pace_remark else []
        if self.is_at_end:
            on_progress = [
                f"The run ends at t = {self.time:.6g} s, where {self.experiment.run.until}."
            ]
        return [*on_progress, *self._overlay_remarks, *self._doubts_about_run(), *scene.remarks]

    def _doubts_about_run(self) -> list[str]:
        """List the reasons not to trust the run. They are found again twice a second."""
        if self.experiment.view.methods:  # which are compared in order to see them go wrong
            return []
        run = self.playback.run
        # These are seconds of watching. The speed is the simulated seconds in each.
        half_seconds = math.floor(2 * self.time / self.experiment.run.speed)
        if self._doubts_key != (run, half_seconds):
            self._doubts = run.doubts()
            self._doubts_key = (run, half_seconds)
        return self._doubts

    def readout(self) -> str:
        """Give the energy and its error, if the system has an energy."""
        now = self._pose_drag.row if self._pose_drag else self.playback.now
        if "energy" not in now:
            return ""
        if abs(now["energy"]) < 1e7 and not 0 < self.experiment.scales.energy < 1e-9:
            energy = f"{now['energy']:z.6f}"
        else:  # too large or too small for six decimals
            energy = f"{now['energy']:.6e}"
        return f"Energy {energy} J     error {abs(now[ERROR]):.1e} J".replace(" -", " −")

    def energy_fractions(self) -> list[float]:
        """Give the present potential and kinetic energy, each from 0 to 1.

        They are fractions of the range from the lowest potential, in the first swings or the recent
        past, to the highest total energy in the recent past.
        """
        rows = self.playback.past()
        lowest = min(rows[POTENTIAL].min(), self.least_potential())
        with np.errstate(all="ignore"):  # at rest there is no range
            highest = (rows[POTENTIAL] + rows[KINETIC]).max()
            energies = np.array([rows[POTENTIAL][-1] - lowest, rows[KINETIC][-1]])
            fractions = energies / (highest - lowest)
        return [float(fraction) for fraction in np.clip(np.nan_to_num(fractions), 0, 1)]

    # The pointer

    @property
    def grip(self) -> Grip:
        """What the pointer is doing to a body at present."""
        if self._pose_drag:
            return Grip(self._hovered_body, pose=self._pose_drag.row)
        if self._impulse_drag:
            return Grip(self._impulse_drag.body, arrow=self._impulse_drag.arrow)
        return Grip(self._hovered_body)

    def hover(self, pointer: Pointer | None) -> str:
        """Highlight any body that is under `pointer`, and say what can be done with it."""
        self._hovered_body = None
        if pointer and not self._pose_drag:
            ray = pointer.lens.ray(pointer.place)
            self._hovered_body = self.view.pick(self.playback.now, pointer.lens.eye, ray)
        if self._hovered_body is None:
            return ""
        return "Drag to pose, flick to throw, right-drag to shove"

    def grab(self, pointer: Pointer, how: str) -> Drag | None:
        """Begin to pose the body under `pointer` if `how` is "left", or else to aim an impulse."""
        self.end_drag()
        self.hover(pointer)
        body = self._hovered_body
        if body is None:
            return None
        if how == "left":
            self._pose_drag = PoseDrag(self.experiment, self.view, self.playback.now, body, pointer)
            return self._pose_drag
        takes_impulses = self.view.equations.has_energy and self.view.has_masses and not self.fan
        if not takes_impulses:
            return None
        position = self.view.bodies(self.playback.now)[body]
        self._impulse_drag = ImpulseDrag(body, position, pointer, self._apply_impulse)
        return self._impulse_drag

    def _apply_impulse(self, body: int, everyday_change: list[float]) -> None:
        """Push a body, by a change of velocity that is in metres per everyday second.

        An everyday second is one on the screen at the system's own pace: `tempo` simulated seconds.
        """
        velocity_change = [part / self.experiment.tempo for part in everyday_change]
        self._carry_on(self.experiment, (body, velocity_change))

    def end_drag(self) -> None:
        """Forget any drag, so that the run is shown again."""
        self._pose_drag = None
        self._impulse_drag = None


def _fan_of(run: Run) -> "Fan | None":
    """Make the fan around a run, if it has one. Only then are the maps' kernels imported."""
    if not run.experiment.view.fan:
        return None
    from pendula.players.trajectory.fan import Fan

    return Fan(run)


def _overlay_of(experiment: Experiment, progress: Progress) -> tuple["Overlay | None", list[str]]:
    """Make a recording's overlay and remarks, if there is one. Only then is fitting imported."""
    if not overlay_key(experiment):
        return None, []
    from pendula.players.trajectory.overlay import overlay_of

    return overlay_of(experiment, progress)


def _follows_from_start(run: Run) -> bool:
    """Say whether its own start leads to a run's very state, within the limits on replaying.

    The run was restored from a snapshot, and is replayed to see. Its start does not lead there if,
    say, a value was changed on the way.
    """
    if run.time == 0:
        return False
    experiment = replace(run.experiment, snapshot=None)
    if run.time / experiment.tempo * experiment.view.fan > MAX_FAN_REPLAY:
        return False
    try:
        replay = Run(experiment)
    except InputError:
        return False
    replay.sample(np.array([run.time]), MAX_REPLAY_STEPS)
    return replay.snapshot() == run.snapshot()
