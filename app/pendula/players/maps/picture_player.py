"""The player of a map in a picture or a film, which computes it for that picture's pixels.

As a `MapPlayer` it plays only a *guide*: a small map of the same region, which gives the colours'
range, the key, the relief and the veil. Each `seek` then colours the picture's own samples.
"""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import replace

from pendula.experiment.experiment import Experiment
from pendula.maps.accuracy import Accuracy
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers
from pendula.players.maps.painting import PaintedFrame
from pendula.players.maps.pixel_preview import PixelPreview
from pendula.players.maps.player import MAX_SIDE, MapPlayer
from pendula.players.maps.samples import FillingMap, plan_until, sample_plan, smooth_pixels
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.threads import polled
from pendula.views.camera import Camera
from pendula.views.drawing.drawables import Sheet
from pendula.views.drawing.meshes import Mesh
from pendula.views.maps.layout import CameraPath, MapLayout, map_layout
from pendula.views.maps.plane import MapPlane
from pendula.views.maps.smoothing import Colours, veiled

MIN_SAMPLES = 2  # along a pixel's side
GUIDE_SIDE = 320  # pixels, where it gives only the range and the key
MAX_KEPT_SAMPLES = 2**27  # of 7 bytes each. A film with more computes them for every frame.


class MapPicturePlayer(MapPlayer):
    """Plays a map for pictures of one size. It is looked at only after `seek`.

    Args:
        experiment: What to map. It stays as it is, though the picture may show a wider region.
        size: The picture's width and height, in pixels.
        camera_path: How the camera will move.
    """

    def __init__(
        self, experiment: Experiment, size: tuple[int, int], camera_path: CameraPath = "fixed"
    ) -> None:
        self._size = size
        self._camera_path = camera_path
        self._layout = map_layout(experiment, size, camera_path)
        self._layout_experiment = experiment
        self._last_time = 0.0  # of all that it has been told to prepare for
        self._pixels: Colours | None = None
        self._pixels_key: object = None
        self._filling: FillingMap | None = None
        self._filling_key: object = None
        self._sample_notices: list[str] = []
        super().__init__(experiment, has_drafts=False)

    @property
    def layout(self) -> MapLayout:
        """How the map lies in the picture."""
        return self._layout_of(self.experiment)

    def _layout_of(self, experiment: Experiment) -> MapLayout:
        if experiment is not self._layout_experiment:
            self._layout = map_layout(experiment, self._size, self._camera_path)
            self._layout_experiment = experiment
        return self._layout

    def _computed(self, experiment: Experiment) -> Experiment:
        """Give the guide's experiment. A relief or a veil needs as many pixels as can be had."""
        layout = self._layout_of(experiment)
        needs_detail = experiment.view.relief or experiment.map.verify
        shrink = min(1, (MAX_SIDE if needs_detail else GUIDE_SIDE) / max(layout.size))
        size = [max(1, int(shrink * side)) for side in layout.size]
        return experiment.changed(map={**layout.region, "size": size})

    def _plane_for(self, experiment: Experiment) -> MapPlane:
        return self._layout_of(experiment).plane

    def prepare_for(self, time: float) -> None:
        """Get ready for seeks up to `time`. A map of times is then computed only once for all."""
        super().prepare_for(time)
        self._last_time = max(self._last_time, time)

    def seek(self, time: float, progress: Progress) -> None:
        """Compute the picture's pixels at `time`, telling `progress` how far it is."""
        self.seek_guide(time, progress)
        shown = self._as_shown()
        assert shown
        size = self.layout.size
        factor = self._factor
        key = (shown.frame, shown.colouring, size, factor, self.experiment.map.verify)
        if key == self._pixels_key:
            return
        self._pixels = None  # so that two pictures' pixels are never held at once
        self._pixels_key = None
        pixels = polled(lambda report: self._paint(shown, factor, time, report), progress)
        if shown.levels.trusted is not None:
            pixels = veiled(pixels, shown.levels.trusted)
        self._pixels = pixels
        self._pixels_key = key

    def seek_guide(self, time: float, progress: Progress) -> None:
        """Compute only the guide at `time`, for the colours in `painted`. `progress` may cancel."""
        super().seek(time, lambda _: progress(0))

    def _paint(self, guide: PaintedFrame, factor: int, time: float, progress: Progress) -> Colours:
        """Colour the picture's samples as the `guide` is coloured, in a thread."""
        size = self.layout.size
        colouring = guide.colouring
        key = (guide.frame, colouring._replace(threshold=math.inf, keys=()), size, factor)
        if key != self._filling_key:
            self._filling = None
            self._filling_key = None
            samples = self._sample_plan(factor)
            will_fill = colouring.threshold < math.inf and time < self._last_time
            if not will_fill or math.prod(size) * factor**2 > MAX_KEPT_SAMPLES:
                return smooth_pixels(samples, factor, colouring, Workers.of(), progress)
            self._filling = FillingMap(samples, factor, colouring, Workers.of(), progress)
            self._filling_key = key
        assert self._filling
        return self._filling.at(colouring.threshold)

    def sample_accuracy(self, progress: Progress) -> Accuracy:
        """Find the accuracy that the samples would have now. `progress` may cancel its trial."""
        return self._sample_plan(self._factor).accuracy(lambda _: progress(0))

    @property
    def _factor(self) -> int:
        """The samples along each side of a pixel."""
        return max(MIN_SAMPLES, self.experiment.map.supersample)

    def _sample_plan(self, factor: int) -> MapPlan:
        """Plan the samples. A map of values is computed only as far as the time on show."""
        plan = self.live.plan
        if not plan.measure.is_time:
            plan = plan_until(plan, self.time)
        samples = sample_plan(plan, self.layout.size, factor)
        self._sample_notices = samples.notices
        return samples

    def advice(self) -> list[str]:
        """List the notices of the guide and of the samples."""
        return list(dict.fromkeys(super().advice() + self._sample_notices))

    def _sheet(self, painted: PaintedFrame, mesh: Mesh) -> Sheet:
        sheet = super()._sheet(painted, mesh)
        pixels = self._pixels
        if pixels is None:
            return sheet
        is_aligned = self.layout.is_aligned
        return replace(sheet, colours=pixels, image=lambda: pixels, is_aligned=is_aligned)

    def picture(self, camera: Camera | None = None, with_advice: bool = False) -> Picture:
        """Give this moment as a renderer takes it. A map that is aligned fixes the camera.

        Args:
            camera: By default its own.
            with_advice: Whether to include the notices that the window writes over the scene.
        """
        layout = self.layout
        if layout.is_aligned:
            camera = layout.plane.camera_that_fills(self._size)
        return super().picture(camera, with_advice)

    def saved(self, camera: Camera | None = None) -> Experiment:
        """Give the experiment that brings back this very moment, from `camera` or its own."""
        saved = super().saved(camera)
        if self.layout.is_aligned:
            return saved.changed(view={"camera": None, "pan": (0, 0, 0)})
        return saved


def map_picture(
    experiment: Experiment, size: tuple[int, int], preview: PixelPreview | None, progress: Progress
) -> Picture:
    """Compute a map that the window shows, for a picture.

    Args:
        experiment: The map, with its time and its camera.
        size: The picture's width and height, in pixels.
        preview: The motion of a pixel that stands on the map, if any.
        progress: Is told the fraction that is done, and may raise to cancel.
    """
    with closing(MapPicturePlayer(experiment, size)) as player:
        player.seek(player.time, progress)
        player.preview = preview
        picture = player.picture()
        player.preview = None  # it is the window's, so closing must not stop it
    return picture
