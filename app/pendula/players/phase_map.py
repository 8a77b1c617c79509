"""A phase map in the 3D view: it fills in, and can be zoomed, panned and asked about its pixels."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.codegen.gpu import find_gpu, no_adapter
from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.live import Frame, LiveMap
from pendula.maps.plan import GPU_FOR_F32, MOST_STEPS, MapPlan
from pendula.players.base import Drag, Player, Pointer
from pendula.players.pixel_preview import PixelPreview
from pendula.progress import Progress
from pendula.threads import low_priority_pool
from pendula.views import extras
from pendula.views.camera import Framing
from pendula.views.drawables import Drawable, Sprite
from pendula.views.map_colours import Colouring, reading, value_ruler
from pendula.views.map_plane import MapPlane, relief
from pendula.views.map_sheet import Levels
from pendula.views.meshes import Array, Mesh
from pendula.views.theme import TEAL

LARGEST_SIDE = 4096  # a texture that any driver holds
LONGEST_LEAD = 0.5  # s that the clock may run ahead of the picture
NARROWEST = 1e-14  # of a region, as a share of its distance from zero

_painter = low_priority_pool(1)


class Painted(NamedTuple):
    frame: Frame
    colouring: Colouring
    levels: Levels
    heights: Array


class MapPlayer(Player):
    def __init__(
        self, experiment: Experiment, backend: str = "gpu", known: Frame | None = None
    ) -> None:
        """`backend` "gpu" means wgpu for f32, even on a software adapter. `known` is shown if it is of this map."""
        self.backend, self.has_gpu = backend, backend != "cpu" and find_gpu() is not None
        self.preview: PixelPreview | None = None
        self.painted: Painted | None = None
        self._painting: Future[Painted] | None = None
        self._painted_for: object = None
        self._mesh: tuple[object, Mesh] | None = None
        self._box: tuple[Array, Array] | None = None
        self._slide = np.zeros(2)
        self.experiment, self._clock = (
            experiment,
            experiment.snapshot.time if experiment.snapshot else 0.0,
        )
        self.plane, plan = (
            MapPlane(experiment.map.size, experiment.view.flat),
            self._plan(experiment),
        )
        if known and known.sharp and known.plan.is_same_map(plan):
            self._clock = known.steps * plan.dt
        else:
            known = None
        self.live = LiveMap(plan, self._steps(plan, self._clock), experiment.map.verify, known)

    def _plan(self, experiment: Experiment) -> MapPlan:
        size = experiment.map.size
        shrink = min(1, LARGEST_SIDE / max(size))
        shown = experiment.changed(map={"size": [max(1, int(side * shrink)) for side in size]})
        backend = (
            (GPU_FOR_F32 if self.backend == "gpu" else self.backend) if self.has_gpu else "cpu"
        )
        plan = MapPlan(shown, backend, "f64" if shown.map.precision == "f64" else "auto")
        if self.backend != "cpu" and not self.has_gpu:
            plan.notices.append(f"{no_adapter()}, so numba computes the map.")
        if shrink < 1:
            plan.notices.append(f"Shown at {shown.map.size}; `pendula map` computes the full size.")
        return plan

    @staticmethod
    def _steps(plan: MapPlan, at: float) -> int:
        return min(math.floor(at / plan.dt + 1e-6), max(plan.steps, MOST_STEPS["f32"]))

    @property
    def time(self) -> float:
        frame = self.live.frame
        return frame.steps * self.live.plan.dt if frame else self._clock

    @property
    def grain(self) -> float:
        return self.live.plan.dt

    @property
    def framing(self) -> Framing:
        return self.plane.framing

    @property
    def fault(self) -> PendulaError | None:
        return self.live.fault

    def advance(self, seconds: float, stop: float = math.inf) -> None:
        if seconds:
            self._resume()
        plan, verify = self.live.plan, self.experiment.map.verify
        # An angle flows on for ever, unless the map is being verified, which needs it to hold still.
        end = math.inf if plan.measure.is_angle and not verify else plan.steps * plan.dt
        if (
            plan.is_adaptive
        ):  # each time would be computed from the start, so it goes straight to the end
            self._clock = max(self._clock, min(plan.steps * plan.dt, stop) if seconds else 0)
        elif self.live.frame and self.live.frame.sharp:
            self._clock = max(
                self._clock,
                min(
                    self._clock + seconds,
                    self.time + max(LONGEST_LEAD * self.experiment.tempo, plan.dt),
                    end,
                    stop,
                ),
            )
        self.live.want(self._steps(plan, self._clock), verify)
        if self.preview:
            self.preview.advance(seconds)

    def check_reach(self, time: float) -> None:
        self.live.plan.check_steps(time)

    def seek(self, time: float, progress: Progress) -> None:
        self.check_reach(time)
        self._resume()
        if (
            time > self.live.plan.experiment.map.time
        ):  # the trial holds only up to the map's own time
            reach = max(time, 2 * self.live.plan.experiment.map.time)
            self.live.follow(self._plan(self.experiment.changed(map={"time": reach})), 0)
        self._clock = max(time, self._clock)
        self.live.want(self._steps(self.live.plan, self._clock), self.experiment.map.verify)
        _wait(
            lambda: self.live.caught_up or bool(self.fault),
            lambda: progress((self.activity() or ("", 0))[1]),
        )
        if self.fault:
            raise self.fault
        _wait(self._repaint, lambda: None)

    def _resume(self) -> None:
        """After Cancel."""
        if (live := self.live).is_stopped:
            frame = live.frame if live.frame and live.frame.sharp else None
            self.live = LiveMap(live.plan, self._steps(live.plan, self._clock), live.verify, frame)

    def skip_to_end(self) -> None:
        """To the map's full Time, where new settings then find it too."""
        self._clock = max(self._clock, self.live.plan.steps * self.live.plan.dt)

    def adopt(self, experiment: Experiment) -> bool:
        old = self.experiment
        if (
            experiment.view.show != "map"
            or experiment.name != old.name
            or experiment.system is not old.system
        ):
            return False
        if experiment.values != old.values or experiment.map.computed != old.map.computed:
            self._follow(self._plan(experiment))
        if experiment.map.verify > old.map.verify:
            self._resume()
        if (experiment.view.flat, experiment.map.size) != (old.view.flat, old.map.size):
            self.plane = MapPlane(experiment.map.size, experiment.view.flat)
        self.experiment, self._slide = experiment, np.zeros(2)
        self.advance(0)
        return True

    def _follow(self, plan: MapPlan) -> None:
        old, settings = self.live.plan, plan.experiment.map
        if plan.is_same_map(old) and not self.live.is_stopped:
            return
        if settings.measure != old.experiment.map.measure:
            self._clock = 0.0
        elif self._clock >= old.steps * old.dt or self._clock > settings.time:
            self._clock = max(settings.time, plan.steps * plan.dt)
        if self.live.is_stopped:
            self.live = LiveMap(plan, self._steps(plan, self._clock))
        else:
            self.live.follow(plan, self._steps(plan, self._clock))
        self._drop_preview()

    def snapshot(self) -> Snapshot:
        return Snapshot(self.time, {})  # a map is computed again up to that time

    def close(self) -> None:
        self.live.stop()
        self._drop_preview()

    def _drop_preview(self) -> None:
        if self.preview:
            self.preview.stop()
        self.preview = None

    def _repaint(self) -> bool:
        """Get the latest frame ready for the shader, in a thread. True once what is on show is up to date."""
        if self._painting and self._painting.done():
            self.painted, self._painting = self._painting.result(), None
        experiment, frame, theme, before = (
            self.experiment,
            self.live.latest,
            self.theme,
            self.painted,
        )
        wanted = (frame, experiment.map, theme, experiment.view.relief)
        if frame and not self._painting and wanted != self._painted_for:
            plan, trusted = frame.plan, frame.trusted if experiment.map.verify else None

            def paint() -> Painted:
                latest = (
                    plan.steps * plan.dt
                    if plan.measure.is_time and frame.steps < plan.steps
                    else None
                )
                colouring = Colouring.of(
                    frame.values, plan.measure, experiment.map, experiment.declared, theme, latest
                )
                levels = before and before.levels
                if not (levels and levels.values is frame.values and levels.trusted is trusted):
                    levels = Levels.of(frame.values, trusted)
                heights = (
                    relief(colouring.shares(frame.values))
                    if experiment.view.relief
                    else np.zeros((2, 2))
                )
                return Painted(frame, colouring, levels, heights)

            self._painting, self._painted_for = _painter.submit(paint), wanted
        return bool(frame) and not self._painting

    def _region(self) -> tuple[Array, Array]:
        """The lower left corner and the size of the region on show, which a drag may be sliding."""
        low, high = np.array([span[1:] for span in self.live.plan.spans]).T
        return low - self._slide * (high - low), high - low

    def drawables(self) -> list[Drawable]:
        self._repaint()
        plan, painted, theme, (low, size) = self.live.plan, self.painted, self.theme, self._region()
        drawables: list[Drawable] = []
        if painted:
            # Until a new region's first frame arrives, the last one is stretched to where it belongs.
            was_low, was_high = np.array([span[1:] for span in painted.frame.plan.spans]).T
            corners = np.clip(
                (np.array([low, low + size]) - was_low) / (was_high - was_low), -1e3, 1e3
            )
            self.plane.heights = painted.heights
            key = (self.plane, painted.heights.tobytes(), corners.tobytes())
            if not self._mesh or self._mesh[0] != key:
                self._mesh = key, self.plane.mesh(*corners)
            drawables.append(painted.levels.sheet(self._mesh[1], painted.colouring))
            drawables.append(Sprite(painted.colouring, (0.995, 0.5), (1, 0.5), grows=False))
        declared = self.experiment.declared
        x, y = (
            value_ruler(declared[span.name], a, a + b)
            for span, a, b in zip(plan.spans, low, size, strict=True)
        )
        drawables += self.plane.axes(x, y, theme)
        if self._box:
            drawables.append(self.plane.outline(*self._box, (*TEAL, 1), 2))
        if self.preview:
            place = self.preview.place + self._slide
            drawables.append(self.plane.outline(place - 0.008, place + 0.008, (*TEAL, 1), 2))
            drawables += self.preview.drawables(self.plane.point(place))
        return drawables + extras.notices([*self.experiment.notices, *self.advice()], theme)

    def advice(self) -> list[str]:
        return self.live.plan.notices

    def readout(self) -> str:
        frame, words = self.live.frame, self.live.engine
        if frame and frame.trusted is not None and self.experiment.map.verify:
            return f"{frame.trusted.mean():.1%} trusted     {words}"
        return words

    def stamp(self) -> object:
        self._repaint()
        preview = self.preview
        return (
            self.painted and self.painted.frame,
            id(self.painted),
            preview and (preview.time, bool(preview.rows)),
        )

    def activity(self) -> tuple[str, float] | None:
        return self.live.activity

    def _place(self, pointer: Pointer) -> Array | None:
        place = self.plane.pick(*pointer)
        return place if place is not None and ((place >= 0) & (place < 1)).all() else None

    def _pixel(self, place: Array) -> tuple[int, int]:
        return int(place[1] * len(self.live.plan.y)), int(place[0] * len(self.live.plan.x))

    def hover(self, pointer: Pointer | None) -> str:
        place, plan, frame = pointer and self._place(pointer), self.live.plan, self.live.frame
        if place is None or frame is None:
            return ""
        row, column = self._pixel(place)
        parts = [
            reading(
                self.experiment.declared[span.name],
                places[index],
                (span.high - span.low) / len(places),
            )
            for span, places, index in zip(plan.spans, (plan.x, plan.y), (column, row), strict=True)
        ]
        height, width = frame.values.shape
        result = float(frame.values[row * height // len(plan.y), column * width // len(plan.x)])
        barred = "cannot flip" if plan.measure.barrier else "cannot start"
        words = {math.inf: barred, -math.inf: "diverged"}.get(
            result, f"{result:.5g} {plan.measure.unit}"
        )
        if plan.measure.is_angle and math.isfinite(result):
            words = f"{math.degrees(math.remainder(result, math.tau)):.1f}°"
        doubt = (
            " (not trusted)" if frame.trusted is not None and not frame.trusted[row, column] else ""
        )
        return f"{', '.join(parts)}  →  {'not yet' if math.isnan(result) else words}{doubt}"

    def click(self, pointer: Pointer) -> Experiment | None:
        place, preview = self._place(pointer), self.preview
        if preview and place is not None and np.abs(place - preview.place).max() < 0.015:
            return preview.in_its_own_scene()
        self._drop_preview()
        if place is not None and self.live.frame:
            with suppress(InputError):  # it has no start, as hovering says
                self.preview = PixelPreview(self.live.plan, *self._pixel(place))
        return None

    def scroll(self, pointer: Pointer, factor: float) -> Experiment | None:
        place = self._place(pointer)
        return (
            None
            if place is None
            else self.reframed(place - place / factor, place + (1 - place) / factor)
        )

    def reframed(self, low: Array, high: Array) -> Experiment:
        """The experiment for the region between two places on this map."""
        axes = {}
        for key, span, a, b in zip(
            "xy", self.live.plan.spans, low.tolist(), high.tolist(), strict=True
        ):
            width = span.high - span.low
            if (b - a) * width < NARROWEST * max(-span.low, span.high, 1e-100):
                raise InputError("This is the end of f64: the map cannot be magnified further.")
            axes[key] = NamedRange(span.name, span.low + a * width, span.low + b * width)
        return self.experiment.changed(map=axes)

    def grab(self, pointer: Pointer, how: str) -> Drag | None:
        place = self._place(pointer)
        if place is None or (how == "left" and not self.experiment.view.flat):
            return None
        return _RegionDrag(self, place, sliding=how == "right")


class _RegionDrag:
    """Slides the region, or draws a box to zoom to."""

    def __init__(self, player: MapPlayer, start: Array, sliding: bool) -> None:
        self._player, self._start, self._end, self._sliding = player, start, start, sliding

    def move(self, pointer: Pointer) -> None:
        place = self._player.plane.pick(*pointer)
        self._end = self._end if place is None else place
        if self._sliding:
            self._player._slide = self._end - self._start
        else:
            self._player._box = self._corners()

    def _corners(self) -> tuple[Array, Array]:
        both = np.clip([self._start, self._end], 0, 1)
        return both.min(axis=0), both.max(axis=0)

    def release(self) -> Experiment | None:
        player, (low, high) = self._player, self._corners()
        slide, player._slide, player._box = player._slide, np.zeros(2), None
        if self._sliding:
            return player.reframed(-slide, 1 - slide)
        return player.reframed(low, high) if (high - low).min() > 0.005 else None


def _wait(done: Callable[[], bool], meanwhile: Callable[[], None]) -> None:
    while not done():
        meanwhile()
        time.sleep(0.005)
