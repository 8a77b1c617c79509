"""The Screenshot dialog."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QCheckBox, QWidget

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent
from pendula.export.map_figure import save_live_map
from pendula.export.model import save_model
from pendula.export.shots import (
    COUNT,
    SPACING,
    Photographer,
    ShotSubject,
    SlideContents,
    burst,
    present_plots,
)
from pendula.files.output import FIGURE, MODEL, PICTURE
from pendula.files.pictures import save_picture
from pendula.players.maps.player import MapPlayer
from pendula.players.start import start_player
from pendula.window.export.form import ExportDialog, drawing
from pendula.window.panes.viewport import Viewport
from pendula.window.state.session import Session
from pendula.window.state.tasks import Dropped
from pendula.window.widgets.basic import button
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import Question


def to_clipboard(image: Image.Image) -> None:
    data = image.convert("RGBA").tobytes()
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setImage(
        QImage(data, image.width, image.height, QImage.Format.Format_RGBA8888).copy()
    )


def copy_view(viewport: Viewport) -> None:
    if player := viewport.session.player:
        picture = player.picture(viewport.session.camera)
        with suppress(Dropped), drawing(viewport) as progress:
            to_clipboard(viewport.renderer.photograph(picture, viewport.pixels(), False, progress))
            viewport.session.told.emit("Copied the view")


def export_model(parent: QWidget, session: Session) -> None:
    if player := session.player:
        picture, experiment = player.picture(), player.experiment
        if path := ask_where_to_save(parent, experiment.name, [MODEL], experiment):
            session.write(path, lambda _: save_model(path, picture, experiment))


class ScreenshotDialog(ExportDialog):
    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent, viewport, "Screenshot")
        session = viewport.session
        player = session.player
        assert player
        self._moment = ShotSubject(
            player.picture(session.camera), present_plots(player), player.time
        )
        self._map = player.live.frame if isinstance(player, MapPlayer) else None
        self.transparent = QCheckBox("Transparent background")
        self.count, self.every = (
            Question(COUNT),
            Question(replace(SPACING, default=SPACING.default * session.tempo)),
        )
        others = [button("Copy", self._copy, "To the clipboard")]
        if self._is_map:
            others.append(
                button(
                    "Figure…", self._save_figure, "The flat map with its axes, as PNG, SVG or PDF"
                )
            )
        fields = [self.pixels, self.count, self.every, self.caption, self.plots, self.transparent]
        self._lay_out(fields, "Save…", self._save, *others)
        self.pixels.entry.selectAll()

    def _checked(self) -> tuple[Experiment, Extent, list[str]] | None:
        """What is asked for, with any notices. None if it is refused, with the reason on show."""
        try:
            experiment, size = self._with_slide(self._experiment), self.pixels.answer()
            return size and (experiment, size, SlideContents.of(experiment, size).notices)
        except InputError as error:
            self._complain(error)
            return None

    def _take(self, experiment: Experiment, size: Extent, path: Path | None = None) -> Image.Image:
        with drawing(self._viewport, output=path) as progress:
            photographer = Photographer(
                experiment, self._moment.plots, size, self.transparent.isChecked()
            )
            return photographer.take(self._moment, self._viewport.renderer, progress)

    def _copy(self) -> None:
        if asked := self._checked():
            experiment, size, notices = asked
            with suppress(Dropped):
                to_clipboard(self._take(experiment, size))
                self._viewport.session.told.emit(". ".join(["Copied the view", *notices]))
                self.accept()

    def _save(self) -> None:
        session, asked, count, every = (
            self._viewport.session,
            self._checked(),
            self.count.answer(),
            self.every.answer(),
        )
        if not (asked and count and every and (path := self._ask_where(PICTURE))):
            return
        experiment, size, notices = asked
        with suppress(Dropped):
            if count == 1:
                image = self._take(experiment, size, path)
                session.write(path, lambda _: save_picture(path, image, experiment), notices)
            else:
                with (
                    drawing(self._viewport, output=path) as progress,
                    closing(start_player(experiment, "auto")) as player,
                ):
                    transparent, renderer = self.transparent.isChecked(), self._viewport.renderer
                    written = burst(
                        player, path, count, every, size, transparent, renderer, progress
                    )
                session.told.emit(
                    ". ".join([f"Saved {written[0]} to {written[-1].name}", *notices])
                )
            self.accept()

    def _save_figure(self) -> None:
        if (asked := self._checked()) and (path := self._ask_where(FIGURE)):
            experiment, frame = asked[0], self._map
            self._viewport.session.write(
                path, lambda progress: save_live_map(path, experiment, frame, progress)
            )
            self.accept()
