"""The Screenshot dialog: one picture, a burst of them, or a map's figure."""

from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from PyQt6.QtWidgets import QCheckBox, QWidget

from pendula.errors import Cancelled, InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent
from pendula.export.map_figure import save_live_map
from pendula.export.shots import (
    COUNT,
    SPACING,
    Photographer,
    ShotSubject,
    SlideContents,
    burst,
    held_at,
    present_plots,
    scene_size,
)
from pendula.files.output import FIGURE, PICTURE
from pendula.files.pictures import save_picture
from pendula.players.base import cleaned
from pendula.players.maps.picture_player import map_picture
from pendula.players.maps.player import MapPlayer
from pendula.players.start import offscreen_player
from pendula.progress import Progress
from pendula.window.export.commands import copy_image
from pendula.window.export.form import ExportDialog, drawing
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.basic import button
from pendula.window.widgets.fields import DialogField

LAST_STAGE = 0.99  # of the progress bar, while a map that has been computed is drawn


class _PictureRequest(NamedTuple):
    """What the fields ask for: an `experiment` with its caption, a `size`, and any `notices`."""

    experiment: Experiment
    size: Extent
    notices: list[str]


class ScreenshotDialog(ExportDialog):
    """Saves or copies the view as it was when the dialog was opened.

    Attributes:
        count: How many pictures to take.
        every: The simulated time between them.
        transparent: Whether to leave out the background.
    """

    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent, viewport, "Screenshot")
        session = viewport.session
        player = session.player
        assert player
        picture = player.labelled_picture(session.loader.camera)
        self._moment = ShotSubject(picture, present_plots(player), player.time)
        self._map_frame = player.live.picture if isinstance(player, MapPlayer) else None
        self._preview = copy(player.preview) if isinstance(player, MapPlayer) else None

        self.count = DialogField(COUNT)
        self.every = DialogField(replace(SPACING, default=SPACING.default * session.loader.tempo))
        self.transparent = QCheckBox("Transparent background")
        other_buttons = [button("Copy", self._copy, "To the clipboard")]
        if self._is_map:
            tip = "The flat map with its axes, as PNG, SVG or PDF"
            other_buttons.append(button("Figure…", self._save_figure, tip))
        entries = [self.pixels, self.count, self.every, self.caption]
        boxes = [self.plots, self.clean, self.transparent]
        self._lay_out([*entries, *boxes], "Save…", self._save, other_buttons)
        self.pixels.entry.selectAll()

    def _read_request(self) -> _PictureRequest | None:
        """Read the caption, the plots and the size. If they are refused, say why and give None."""
        try:
            experiment = self._with_frame_settings(self._experiment)
            size = self.pixels.answer()
            if size is None:
                return None
            return _PictureRequest(experiment, size, SlideContents.of(experiment, size).notices)
        except InputError as error:
            self._complain(error)
            return None

    def _draw_picture(self, request: _PictureRequest, path: Path | None = None) -> Image.Image:
        """Draw the dialog's moment, for the file at `path` if there is one."""
        is_transparent = self.transparent.isChecked()
        with drawing(self._viewport, output=path) as progress:
            photographer = Photographer(
                request.experiment, self._moment.plots, request.size, is_transparent
            )
            moment = self._moment
            if self._is_map:
                size = photographer.scene_size
                picture = map_picture(request.experiment, size, self._preview, progress)
                moment = moment._replace(picture=picture)
                progress = held_at(progress, LAST_STAGE)
            elif request.experiment.view.clean:
                moment = moment._replace(picture=cleaned(moment.picture))
            return photographer.take(moment, self._viewport.renderer, progress)

    def _copy(self) -> None:
        request = self._read_request()
        if not request:
            return
        with suppress(Cancelled):
            copy_image(self._draw_picture(request))
            self._session.tell("Copied the view", *request.notices)
            self.accept()

    def _save(self) -> None:
        """Read the fields, ask for a file, and save one picture or a burst."""
        request = self._read_request()
        count = self.count.answer()
        interval = self.every.answer()
        if not (request and count and interval):
            return
        path = self._ask_for_path(PICTURE)
        if not path:
            return
        with suppress(Cancelled):
            if count == 1:
                self._save_one(request, path)
            else:
                self._save_burst(request, path, count, interval)
            self.accept()

    def _save_one(self, request: _PictureRequest, path: Path) -> None:
        """Draw one picture now, and write it to `path` in the background."""
        image = self._draw_picture(request, path)
        self._session.export(
            path, lambda _: save_picture(path, image, request.experiment), request.notices
        )

    def _save_burst(
        self, request: _PictureRequest, path: Path, count: int, interval: float
    ) -> None:
        """Play a copy of the run, and save `count` numbered pictures, `interval` seconds apart."""
        is_transparent = self.transparent.isChecked()
        renderer = self._viewport.renderer
        size = scene_size(request.experiment, request.size)
        with (
            drawing(self._viewport, output=path) as progress,
            closing(offscreen_player(request.experiment, size)) as player,
        ):
            paths = burst(
                player, path, count, interval, request.size, is_transparent, renderer, progress
            )
        self._session.tell(f"Saved {paths[0]} to {paths[-1].name}", *request.notices)

    def _save_figure(self) -> None:
        """Ask for a file, and save the map flat, with its axes."""
        request = self._read_request()
        if not request:
            return
        path = self._ask_for_path(FIGURE)
        if not path:
            return
        # What the window had computed of the map when the dialog opened.
        frame = self._map_frame

        def write(progress: Progress) -> None:
            save_live_map(path, request.experiment, frame, progress)

        self._session.export(path, write)
        self.accept()
