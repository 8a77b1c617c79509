"""What the window and `pendula shot` need of an experiment in play."""

import math
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from pendula.dynamics.derivation import derive
from pendula.errors import PendulaError
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.views.arrows import make_room
from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawables import Drawable, Floor, Solid, Sprite
from pendula.views.mechanism_view import MechanismView, shown_bodies
from pendula.views.meshes import Array
from pendula.views.pieces.survey import surveyed
from pendula.views.state_view import StateView
from pendula.views.theme import THEMES, Theme
from pendula.views.view import View


class Pointer(NamedTuple):
    lens: Lens
    place: Array  # shares of the picture, from its lower left


class Drag(Protocol):
    def move(self, pointer: Pointer) -> None: ...
    def release(self) -> Experiment | None: ...


class Player:
    """Making one may compile, so the window does it in a thread. Everything else is quick, but for `seek`."""

    experiment: Experiment

    @property
    def time(self) -> float:
        raise NotImplementedError

    @property
    def grain(self) -> float:
        """Its time is a multiple of this, if it is not 0."""
        return 0.0

    @property
    def framing(self) -> Framing:
        raise NotImplementedError

    @property
    def fault(self) -> PendulaError | None:
        """Why it cannot go on, if it cannot."""
        raise NotImplementedError

    def advance(self, seconds: float, stop: float = math.inf) -> None:
        """Let simulated time pass, but not beyond `stop`, as far as there is time for within a frame."""
        raise NotImplementedError

    def seek(self, time: float, progress: Progress) -> None:
        """Go forward to a time, however long that takes."""
        raise NotImplementedError

    def check_reach(self, time: float) -> None:
        """Refuse a time that is past the limit on steps."""
        raise NotImplementedError

    def adopt(self, experiment: Experiment) -> bool:
        """Take on changed settings in flight. False if they need a new player."""
        raise NotImplementedError

    def snapshot(self) -> Snapshot:
        raise NotImplementedError

    def drawables(self) -> list[Drawable]:
        raise NotImplementedError

    def readout(self) -> str:
        raise NotImplementedError

    def advice(self) -> list[str]:
        """What the window shows over the scene, besides the experiment's own notices."""
        return []

    def stamp(self) -> object:
        """Changes whenever the picture does by itself, so that an idle one is not drawn again and again."""
        raise NotImplementedError

    def activity(self) -> tuple[str, float] | None:
        """What it is busy with in the background, and the share that is done."""
        return None

    def hover(self, pointer: Pointer | None) -> str:
        """Light up what is under the pointer, and say what it is."""
        return ""

    def grab(self, pointer: Pointer, how: str) -> Drag | None:
        """A drag that starts here, or None to move the camera. `how` is "left", "shift" or "right"."""
        return None

    def let_go(self) -> None:
        """A drag has ended without bringing a new player."""

    def click(self, pointer: Pointer) -> Experiment | None:
        """Like a drag, this and `scroll` may ask for another experiment."""
        return None

    def scroll(self, pointer: Pointer, factor: float) -> Experiment | None:
        return None

    def close(self) -> None:
        """Stop any work in the background."""

    @property
    def world(self) -> Array:
        """The matrix from the system's own places to where they are drawn."""
        return np.eye(4)

    @property
    def theme(self) -> Theme:
        return THEMES[self.experiment.view.theme]

    @property
    def camera(self) -> Camera:
        view, home = self.experiment.view, self.framing.home
        azimuth, elevation, zoom = view.camera or (home.azimuth, home.elevation, home.zoom)
        return Camera(azimuth, elevation, zoom, view.pan)

    def saved(self, camera: Camera | None = None) -> Experiment:
        """The experiment that brings back this very moment."""
        camera = camera or self.camera
        view = {"camera": (camera.azimuth, camera.elevation, camera.zoom), "pan": camera.pan}
        return replace(self.experiment.changed(view=view), snapshot=self.snapshot())

    @np.errstate(
        over="ignore", invalid="ignore"
    )  # a run that blows up is huge before it is reported
    def picture(self, camera: Camera | None = None, with_advice: bool = False) -> Picture:
        view = self.experiment.view
        drawables = [  # first, since a view may move its framing with them
            each for each in self.drawables()
            if (view.floor or not isinstance(each, Floor))
            and (view.stand or not (isinstance(each, Solid) and each.is_stand))
            and (with_advice or not (isinstance(each, Sprite) and each.is_advice))
        ]  # fmt: skip
        return Picture(drawables, self.framing, camera or self.camera, self.theme, world=self.world)


def view_of(experiment: Experiment) -> View:
    if experiment.scene.spec:
        return (MechanismView if shown_bodies(experiment.scene.spec) else StateView)(experiment)
    kind: type[View] = catalogue.scene_module(experiment.name, "view").SceneView
    settings = experiment.view
    view = kind({**experiment.parameters, **experiment.values}, derive(experiment.system), settings)
    if settings.free_body or settings.velocity_arrows or settings.force_arrows:
        make_room(view, surveyed(experiment, view.bodies), settings)
    return view
