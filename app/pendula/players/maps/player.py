"""A phase map in the 3D view: it can be scrubbed, zoomed, panned and asked about its pixels.

A map opens at its end. A map of times is computed only for that, and its clock is a *threshold*,
after which the shader shows a time as not yet come. A map of values is computed for the clock.

A *place* on the map is an x and a y from 0 to 1, as fractions of the region that is on show.
"""

from __future__ import annotations

import math
import time
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.angle_pairs import unpacked_angles
from pendula.maps.backend_choice import GPU_FOR_F32
from pendula.maps.live import LiveMap, LivePicture, max_lead
from pendula.maps.measures import Measure, times_until
from pendula.maps.plan import MapPlan
from pendula.maps.timing import STEP_SLACK
from pendula.players.base import Drag, Player, Pointer
from pendula.players.maps.painting import PaintedFrame, paint
from pendula.players.maps.pixel_preview import PixelPreview
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.threads import low_priority_pool
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Drawable, Sheet, Sprite
from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import Mesh
from pendula.views.maps.plane import MapPlane
from pendula.views.overlays import extras
from pendula.views.text import format_named_value, value_ruler
from pendula.views.theme import TEAL

MAX_SIDE = 4096  # pixels, of a texture that any driver holds
MIN_RELATIVE_WIDTH = 1e-14  # of a region, to its distance from zero
MAX_STRETCH = 1e3  # of an old frame's place, while a new region's is awaited
POLL_INTERVAL = 0.005  # s, while `seek` waits

# As fractions of the map's sides.
MARKER_RADIUS = 0.008  # of the square round a previewed pixel
CLICK_RADIUS = 0.015  # a click so near to that pixel opens its motion
MIN_BOX_SIDE = 0.005  # a smaller box is a slip, and does not zoom

PREVIEW_SIZES = ((0.7, 1.0), (1.0, 0.35))  # two places up the map, and the model's size at each
OUTLINE_COLOUR = (*TEAL, 1)
OUTLINE_WIDTH = 2  # points

_painting_pool = low_priority_pool(1)


def prepare_map(experiment: Experiment, backend: str) -> None:
    """Compile all that a `MapPlayer` of an `experiment` and a `backend` needs, and open any device.

    It computes only the trial.
    """
    plan = _shown_plan(experiment, backend)
    _ = plan.draft(plan.experiment.map.size, None).backend
    _ = plan.backend
    _ = plan.mirror


class MapPlayer(Player):
    """Plays a map, which is computed in the background.

    Args:
        experiment: What to map. It opens at its snapshot's time, or without one at its end.
        backend: "auto", "cpu", or "gpu", which means wgpu for f32 even on a software adapter.
        known: A frame that is shown at once, if it is of this very map.
        has_drafts: False if it will be looked at only after `seek`.

    Attributes:
        live: Computes the frames.
        plane: Where the map lies in the scene.
        painted: The frame that is on show, once there is one, before any threshold is applied.
        preview: The motion of the pixel that was clicked, if any.
        zoom_box: The places of two corners of a box that is being drawn, if any.
        pan: How far a drag has slid the map, as fractions of its sides.
    """

    def __init__(
        self,
        experiment: Experiment,
        backend: str = "auto",
        known: LivePicture | None = None,
        has_drafts: bool = True,
    ) -> None:
        self.experiment = experiment
        self.plane = self._plane_for(experiment)
        self.painted: PaintedFrame | None = None
        self.preview: PixelPreview | None = None
        self._backend = backend
        self._has_drafts = has_drafts
        self._painting: Future[PaintedFrame] | None = None
        self._painting_key: object = None  # what the last painting was begun for
        self._shown: PaintedFrame | None = None
        self._shown_key: object = None
        self._mesh: Mesh | None = None
        self._mesh_key: object = None
        self._azimuth = 0.0  # of the camera that it was last drawn for, which the labels must suit
        self.zoom_box: tuple[Array, Array] | None = None
        self.pan = np.zeros(2)

        plan = self._plan_for(experiment)
        # The clock is the time that is wanted. A map of values follows it as fast as it can.
        self._clock = plan.end_time
        if experiment.snapshot:
            self._clock = experiment.snapshot.time
            plan = self._plan_reaching(self._clock, plan)
        if known and not known.plan.is_same_map(plan):
            known = None
        self.live = self._start_computing(plan, known)

    def _computed(self, experiment: Experiment) -> Experiment:
        """Give the experiment whose map is computed, to show an `experiment`."""
        return experiment

    def _plan_for(self, experiment: Experiment) -> MapPlan:
        return _shown_plan(self._computed(experiment), self._backend)

    def _plane_for(self, experiment: Experiment) -> MapPlane:
        return MapPlane.of(experiment)

    def _start_computing(self, plan: MapPlan, known: LivePicture | None) -> LiveMap:
        """Begin a plan's map, from a picture of it that is `known` if that is sharp."""
        if known and not known.sharp:
            known = None
        verify = self.experiment.map.verify
        return LiveMap(plan, self._wanted_steps(plan), verify, known, self._has_drafts)

    def _plan_reaching(self, time: float, plan: MapPlan) -> MapPlan:
        """Give a `plan`, or a longer one if a `time` is past its end.

        That has its own trial, since a plan's accuracy is measured only up to its end.
        """
        if time / plan.dt + STEP_SLACK < plan.steps + 1:
            return plan
        plan.check_steps(time)
        end = math.floor(time / plan.dt + STEP_SLACK) * plan.dt
        return self._plan_for(self.experiment.changed(map={"time": end}))

    def _clock_steps(self, plan: MapPlan) -> int:
        """Count the steps of a plan up to the clock's time."""
        return min(math.floor(self._clock / plan.dt + STEP_SLACK), plan.steps)

    def _wanted_steps(self, plan: MapPlan) -> int:
        """Count the steps of the picture that is needed, to show a plan at the clock's time."""
        return plan.steps if plan.measure.is_time else self._clock_steps(plan)

    # Time

    @property
    def time(self) -> float:
        """The clock's time, in whole steps. For a map of values, that of the latest frame."""
        plan = self.live.plan
        frame = self.live.picture
        if frame and not plan.measure.is_time:
            return frame.steps * plan.dt
        return self._clock_steps(plan) * plan.dt

    @property
    def threshold(self) -> float:
        """The time after which a map's times have not yet come, or infinity if none is hidden."""
        plan = self.live.plan
        if not plan.measure.is_time or self._clock_steps(plan) == plan.steps:
            return math.inf
        return self.time

    @property
    def time_step(self) -> float:
        """The map's time step, in s."""
        return self.live.plan.dt

    @property
    def end_time(self) -> float:
        """The time at which the map is finished, in s."""
        return self.live.plan.end_time

    @property
    def is_at_end(self) -> bool:
        """Whether the clock is at the map's end. One that was cancelled has yet to get there."""
        plan = self.live.plan
        return self._clock_steps(plan) == plan.steps and not self.live.is_stopped

    @property
    def fault(self) -> PendulaError | None:
        """Why the map cannot be computed, if it cannot."""
        return self.live.fault

    def advance(self, seconds: float, stop: float = math.inf) -> None:
        """Play on by `seconds`, but not past `stop` or the end. It waits for a first picture."""
        plan = self.live.plan
        frame = self.live.picture
        if not frame:
            furthest = self._clock
        elif plan.measure.is_time or plan.is_adaptive:
            furthest = stop
        elif frame.sharp:
            # Fixed steps go on from the sharp picture, so the clock stays within reach of that.
            furthest = min(stop, (frame.steps + max_lead(plan)) * plan.dt)
        else:
            furthest = self._clock
        later = min(self._clock + seconds, furthest)
        self.jump_to(max(self._clock, later))
        if self.preview:
            self.preview.advance(seconds)

    def jump_to(self, time: float) -> None:
        """Go to any `time` up to the end, without waiting for its picture."""
        self._clock = min(time, self.end_time)
        self._resume()
        self._ask_for_picture()

    def _ask_for_picture(self) -> None:
        self.live.want(self._wanted_steps(self.live.plan), self.experiment.map.verify)

    def prepare_for(self, time: float) -> None:
        """Lengthen the map if `time` is past its end, so that it is computed only once."""
        plan = self.live.plan
        longer = self._plan_reaching(time, plan)
        if longer is not plan:
            self.live.follow(longer, self._wanted_steps(longer))

    def seek(self, time: float, progress: Progress) -> None:
        """Compute and paint the map at `time`, telling `progress` how far it is."""
        self.prepare_for(time)
        self.jump_to(time)
        self._wait_for_picture(progress)

    def _wait_for_picture(self, progress: Progress) -> None:
        """Wait until the wanted frame is computed and painted. Raise any fault on the way."""
        while not (self.live.caught_up or self.fault):
            activity = self.activity()
            progress(activity[1] if activity else 0)
            time.sleep(POLL_INTERVAL)
        if self.fault:
            raise self.fault
        while not self._repaint():
            time.sleep(POLL_INTERVAL)

    def _resume(self) -> None:
        """Start computing again if that was cancelled, from the last frame if it is complete."""
        if self.live.is_stopped:
            self.live = self._start_computing(self.live.plan, self.live.picture)

    # Changes of the experiment

    def adopt(self, experiment: Experiment) -> bool:
        """Show the map of `experiment` instead. Return False if that needs a new player."""
        old = self.experiment
        if experiment.view.show != "map":
            return False
        if experiment.name != old.name or experiment.system is not old.system:
            return False
        is_new_grid = self._computed(experiment).map.computed != self._computed(old).map.computed
        if experiment.values != old.values or is_new_grid:
            self._switch_to(self._plan_for(experiment))
        if experiment.map.verify and not old.map.verify:
            self._resume()
        plane = self._plane_for(experiment)
        if not plane.is_like(self.plane):
            self.plane = plane
        self.experiment = experiment
        self.pan = np.zeros(2)
        self._ask_for_picture()
        return True

    def _switch_to(self, plan: MapPlan) -> None:
        """Compute another plan. A finished map stays finished, and so is a new measure's."""
        old = self.live.plan
        if plan.is_same_map(old) and not self.live.is_stopped:
            return
        is_new_measure = plan.experiment.map.measure != old.experiment.map.measure
        if is_new_measure or self._clock_steps(old) == old.steps or self._clock > plan.end_time:
            self._clock = plan.end_time
        if self.live.is_stopped:
            self.live = self._start_computing(plan, None)
        else:
            self.live.follow(plan, self._wanted_steps(plan))
        self._drop_preview()

    def snapshot(self) -> Snapshot:
        """Give only the time, since the map is computed again when it is opened."""
        return Snapshot(self.time, {})

    def close(self) -> None:
        """Stop computing the map and any preview."""
        self.live.stop()
        self._drop_preview()

    def _drop_preview(self) -> None:
        if self.preview:
            self.preview.stop()
        self.preview = None

    # The picture

    @property
    def framing(self) -> Framing:
        """The map's plane, with its axes."""
        return self.plane.framing

    def _repaint(self) -> bool:
        """Have the latest frame painted in a thread. Say whether what is on show is up to date.

        Painting chooses the frame's colours and makes its texture. This never waits: it collects a
        painting that is done, and begins another if the frame or the settings have changed.
        """
        if self._painting and self._painting.done():
            self.painted = self._painting.result()
            self._painting = None
        frame = self.live.latest
        if not frame or self._painting:
            return False
        experiment = self.experiment
        painting_key = (frame, experiment.map, self.theme)
        if painting_key == self._painting_key:
            return True
        self._painting = _painting_pool.submit(paint, frame, experiment, self.theme, self.painted)
        self._painting_key = painting_key
        return False

    def _as_shown(self) -> PaintedFrame | None:
        """Give the painted frame at the present threshold, with its veil and its relief."""
        painted = self.painted
        if painted is None:
            return None
        experiment = self.experiment
        # It may be of an earlier measure, whose pixels are not times.
        threshold = self.threshold if painted.frame.plan.measure.is_time else math.inf
        looks = (painted.colouring, experiment.map.verify, experiment.view.relief)
        shown_key = (painted.frame, threshold, looks)
        if shown_key != self._shown_key:
            self._shown = painted.at(threshold, experiment)
            self._shown_key = shown_key
        return self._shown

    def picture(self, camera: Camera | None = None, with_advice: bool = False) -> Picture:
        """Give this moment as a renderer takes it.

        Args:
            camera: By default its own.
            with_advice: Whether to include the notices that the window writes over the scene.
        """
        self._azimuth = (camera or self.camera).azimuth
        return super().picture(camera, with_advice)

    def drawables(self) -> list[Drawable]:
        """List the map with its colour bar and axes, any zoom box or preview, and the notices."""
        self._repaint()
        spans = self.live.plan.spans
        low, high = _corners(spans)
        size = high - low
        low = low - self.pan * size
        high = low + size

        drawables: list[Drawable] = []
        shown = self._as_shown()
        if shown:
            drawables += self._sheet_and_colour_bar(shown, low, high)
        declared = self.experiment.declared
        x_ruler = value_ruler(declared[spans[0].name], low[0], high[0])
        y_ruler = value_ruler(declared[spans[1].name], low[1], high[1])
        if not self.experiment.view.clean:
            drawables += self.plane.axes(x_ruler, y_ruler, self.theme, self._azimuth)
        if self.zoom_box:
            first, last = map(self._on_plane, self.zoom_box)
            drawables.append(self.plane.outline(first, last, OUTLINE_COLOUR, OUTLINE_WIDTH))
        if self.preview:
            place = self._on_plane(self.preview.place) + self.pan
            radius = MARKER_RADIUS * self.plane.half_size.min() / self.plane.half_size
            marker = (place - radius, place + radius)
            drawables.append(self.plane.outline(*marker, OUTLINE_COLOUR, OUTLINE_WIDTH))
            # The map reaches the top of the frame, so a model at its back has less room to stand.
            model_size = float(np.interp(place[1], *PREVIEW_SIZES))
            drawables += self.preview.drawables(self.plane.point(place), model_size)
        return drawables + extras.draw_notices(
            [*self.experiment.notices, *self.advice()], self.theme
        )

    def _on_plane(self, place: Array) -> Array:
        """Give where a `place` of the experiment's own region is, in the region that is on show."""
        own_low, own_high = _corners(self.experiment.map.axes.values())
        low, high = _corners(self.live.plan.spans)
        return (own_low - low + place * (own_high - own_low)) / (high - low)

    def _sheet_and_colour_bar(
        self, painted: PaintedFrame, low: Array, high: Array
    ) -> list[Drawable]:
        """Draw a frame over the region between two corners, which may not be the frame's own.

        So until a new region's first frame arrives, the last is stretched to where it belongs.

        `low` and `high` are the lower left and upper right corners, in the axes' own units.
        """
        frame_low, frame_high = _corners(painted.frame.plan.spans)
        places_in_frame = (np.array([low, high]) - frame_low) / (frame_high - frame_low)
        places_in_frame = np.clip(places_in_frame, -MAX_STRETCH, MAX_STRETCH)
        self.plane.heights = painted.heights
        mesh_key = (self.plane, painted.heights.tobytes(), places_in_frame.tobytes())
        if self._mesh is None or mesh_key != self._mesh_key:
            self._mesh = self.plane.mesh(*places_in_frame)
            self._mesh_key = mesh_key
        colour_bar = Sprite(painted.colouring, (0.995, 0.5), (1, 0.5), grows=False)
        return [self._sheet(painted, self._mesh), colour_bar]

    def _sheet(self, painted: PaintedFrame, mesh: Mesh) -> Sheet:
        return painted.levels.sheet(mesh, painted.colouring)

    def picture_key(self) -> object:
        """Give a value that changes with the painted frame, the threshold and the preview."""
        self._repaint()
        frame = self.painted.frame if self.painted else None
        preview_state = (self.preview.time, bool(self.preview.rows)) if self.preview else None
        return frame, id(self.painted), self.threshold, preview_state

    # Words for the window

    def advice(self) -> list[str]:
        """List the plan's notices."""
        return self.live.plan.notices

    def readout(self) -> str:
        """Name the back end and, if the map is verified, say how much of it is trusted."""
        shown = self._as_shown()
        if shown and shown.frame is self.live.picture and shown.levels.trusted is not None:
            trusted = shown.levels.trusted
            return f"{np.count_nonzero(trusted) / trusted.size:.1%} trusted     {self.live.engine}"
        return self.live.engine

    def activity(self) -> tuple[str, float] | None:
        """Say what is being computed, if anything, and the fraction that is done."""
        return self.live.activity

    # The pointer

    def _place_under(self, pointer: Pointer) -> Array | None:
        """Give the place under the pointer, or None if that is off the map."""
        place = self.plane.pick(pointer.lens, pointer.place)
        if place is None or not ((place >= 0) & (place < 1)).all():
            return None
        return place

    def _pixel_at(self, place: Array) -> tuple[int, int]:
        """Give the row and the column of the pixel at a place."""
        plan = self.live.plan
        return int(place[1] * len(plan.y)), int(place[0] * len(plan.x))

    def hover(self, pointer: Pointer | None) -> str:
        """Give the start of the pixel under `pointer`, and its value."""
        place = self._place_under(pointer) if pointer else None
        plan = self.live.plan
        frame = self.live.picture
        if place is None or frame is None:
            return ""
        row, column = self._pixel_at(place)
        x_text = self._axis_reading(plan.spans[0], plan.x, column)
        y_text = self._axis_reading(plan.spans[1], plan.y, row)
        height, width = frame.values.shape  # a draft has fewer pixels than its plan
        pixel = (row * height // len(plan.y), column * width // len(plan.x))
        value = times_until(frame.values[pixel], self.threshold)
        text = f"{x_text}, {y_text}  →  {_value_text(float(value), plan.measure)}"
        if frame.doubted_from is not None and frame.doubted_from[pixel] <= self.threshold:
            text += " (not trusted)"
        return text

    def _axis_reading(self, span: NamedRange, starts: Array, index: int) -> str:
        """Write one of the starts along an axis, with enough digits to tell it from the next.

        `starts` has each pixel's value along the axis, whose name and limits are the `span`.
        """
        pixel_width = (span.high - span.low) / len(starts)
        return format_named_value(self.experiment.declared[span.name], starts[index], pixel_width)

    def click(self, pointer: Pointer) -> Experiment | None:
        """Preview the pixel under `pointer`. A second click on it asks for its motion."""
        place = self._place_under(pointer)
        if place is None:
            self._drop_preview()
            return None
        if self.preview:
            is_near = np.abs(place - self.preview.place).max() < CLICK_RADIUS
            if is_near or self._pixel_at(place) == self.preview.pixel:
                return self.preview.in_its_own_scene(self.experiment)
        self._drop_preview()
        if self.live.picture:
            with suppress(InputError):  # the pixel has no start, as hovering over it says
                self.preview = PixelPreview(self.live.plan, *self._pixel_at(place))
        return None

    def scroll(self, pointer: Pointer, factor: float) -> Experiment | None:
        """Ask for the map magnified by `factor`, with the place under `pointer` staying put."""
        place = self._place_under(pointer)
        if place is None:
            return None
        return self.reframed(place - place / factor, place + (1 - place) / factor)

    def reframed(self, low: Array, high: Array) -> Experiment:
        """Give the experiment for the region between the places `low` and `high` of this map."""
        x_span, y_span = self.live.plan.spans
        axes = {
            "x": _part_of_span(x_span, float(low[0]), float(high[0])),
            "y": _part_of_span(y_span, float(low[1]), float(high[1])),
        }
        return self.experiment.changed(map=axes)

    def grab(self, pointer: Pointer, how: str) -> Drag | None:
        """Begin to pan at `pointer` if `how` is "right", or else to draw a box to zoom to."""
        place = self._place_under(pointer)
        if place is None:
            return None
        if how == "left" and not self.experiment.view.is_from_above:  # that drag orbits the camera
            return None
        return _RegionDrag(self, place, is_panning=how == "right")


class _RegionDrag:
    """Pans a player's map, or draws a box on it to zoom to, from the place where it starts."""

    def __init__(self, player: MapPlayer, start: Array, is_panning: bool) -> None:
        self._player = player
        self._start = start
        self._end = start
        self._is_panning = is_panning

    def move(self, pointer: Pointer) -> None:
        """Show the pan or the box as far as the pointer has come."""
        place = self._player.plane.pick(pointer.lens, pointer.place)
        if place is not None:
            self._end = place
        if self._is_panning:
            self._player.pan = self._end - self._start
        else:
            self._player.zoom_box = self._box()

    def _box(self) -> tuple[Array, Array]:
        """Give the lower left and the upper right corner of the box, kept within the map."""
        ends = np.clip([self._start, self._end], 0, 1)
        return ends.min(axis=0), ends.max(axis=0)

    def release(self) -> Experiment | None:
        """Ask for the map of the new region."""
        player = self._player
        pan = player.pan
        player.pan = np.zeros(2)
        player.zoom_box = None
        if self._is_panning:
            return player.reframed(-pan, 1 - pan)
        low, high = self._box()
        if (high - low).min() > MIN_BOX_SIDE:
            return player.reframed(low, high)
        return None


def _shown_plan(experiment: Experiment, backend: str) -> MapPlan:
    """Plan an `experiment`'s map at a size that can be shown, for a `MapPlayer`'s `backend`."""
    size = experiment.map.size
    shrink = min(1, MAX_SIDE / max(size))
    shown = experiment.changed(map={"size": [max(1, int(side * shrink)) for side in size]})
    precision = "f64" if shown.map.precision == "f64" else "auto"
    plan = MapPlan(shown, GPU_FOR_F32 if backend == "gpu" else backend, precision)
    if shrink < 1:
        plan.notices.append(f"Shown at {shown.map.size}; `pendula map` computes the full size.")
    return plan


def _corners(spans: Collection[NamedRange]) -> tuple[Array, Array]:
    """Give the lower left and the upper right corner of a region, in the axes' units."""
    low = np.array([span.low for span in spans])
    high = np.array([span.high for span in spans])
    return low, high


def _part_of_span(span: NamedRange, first: float, last: float) -> NamedRange:
    """Give the part of a span between two fractions of it, which may reach beyond it."""
    width = span.high - span.low
    distance_from_zero = max(-span.low, span.high, 1e-100)
    if (last - first) * width < MIN_RELATIVE_WIDTH * distance_from_zero:
        raise InputError("This is the end of f64: the map cannot be magnified further.")
    return NamedRange(span.name, span.low + first * width, span.low + last * width)


def _value_text(value: float, measure: Measure) -> str:
    """Put a pixel's value in words. NaN and the infinities stand for outcomes with no number."""
    if math.isnan(value):
        return "not yet"
    if value == -math.inf:
        return "diverged"
    if value == math.inf:
        return "cannot flip" if measure.barrier else "cannot start"
    if measure.pair:
        first, second = np.degrees(unpacked_angles(np.array(value)))
        return f"{first:.1f}°, {second:.1f}°"
    if measure.is_angle:
        return f"{math.degrees(math.remainder(value, math.tau)):.1f}°"
    return f"{value:.5g} {measure.unit}"
