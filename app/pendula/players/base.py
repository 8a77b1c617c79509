"""What the window, pictures and films need of an experiment in play."""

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
from pendula.views.camera import Camera, Framing, Lens
from pendula.views.drawing.drawables import DotCloud, Drawable, Floor, Solid, Sprite, Stroke
from pendula.views.drawing.geometry import Array
from pendula.views.lookahead import Lookahead, look_ahead
from pendula.views.overlays.arrows import make_room_for_arrows
from pendula.views.theme import THEMES, Theme
from pendula.views.typed.mechanism_view import MechanismView
from pendula.views.typed.poses import shown_bodies
from pendula.views.typed.state_view import StateView
from pendula.views.view import View


class Pointer(NamedTuple):
    """Where the mouse is.

    Attributes:
        lens: The projection of the picture that it is over.
        place: Its x and y, as fractions of the picture from the lower left.
    """

    lens: Lens
    place: Array


class Drag(Protocol):
    """A drag that a player has taken over, from the press of a button to its release."""

    def move(self, pointer: Pointer) -> None:
        """Follow the `pointer`."""

    def release(self) -> Experiment | None:
        """End the drag, and return the experiment that it asks for, if any."""


def ignore_progress(_fraction: float) -> None:
    """Stand in for a progress callback, where nobody is watching."""


class Player:
    """An experiment in play. `MotionPlayer` and `MapPlayer` are the two kinds.

    Making one may compile code, so the window does that in a thread. All its methods are quick
    enough for a frame, except `seek`. Times are in simulated seconds.

    Attributes:
        experiment: What it is playing now.
    """

    experiment: Experiment

    # Time

    @property
    def time(self) -> float:
        """The time that is on show."""
        raise NotImplementedError

    @property
    def time_step(self) -> float:
        """The step of which its time is always a multiple, or 0 if any time is possible."""
        return 0.0

    @property
    def is_at_end(self) -> bool:
        """Whether time can go no further, as when a map is finished, or a run has ended."""
        return False

    @property
    def fault(self) -> PendulaError | None:
        """Why it cannot go on, if it cannot."""
        raise NotImplementedError

    def advance(self, seconds: float, stop: float = math.inf) -> None:
        """Play on by `seconds`, or by as much as a frame has room for, but not past `stop`."""
        raise NotImplementedError

    def seek(self, time: float, progress: Progress) -> None:
        """Go forward to `time`, however long that takes, telling `progress` how far it is."""
        raise NotImplementedError

    def jump_to(self, time: float) -> None:
        """Go to a `time` that the timeline offers."""
        raise NotImplementedError

    def prepare_for(self, time: float) -> None:
        """Get ready for seeks up to `time`. Raise InputError if that passes the limit on steps."""
        raise NotImplementedError

    # Settings and state

    def adopt(self, experiment: Experiment) -> bool:
        """Take on the settings of `experiment` in play. Return False if they need a new player."""
        raise NotImplementedError

    def snapshot(self) -> Snapshot:
        """Give what an experiment must store to come back to this time."""
        raise NotImplementedError

    def saved(self, camera: Camera | None = None) -> Experiment:
        """Give the experiment that brings back this very moment, from `camera` or its own."""
        if camera is None:
            camera = self.camera
        view = {"camera": (camera.azimuth, camera.elevation, camera.zoom), "pan": camera.pan}
        return replace(self.experiment.changed(view=view), snapshot=self.snapshot())

    def close(self) -> None:
        """Stop any work in the background."""

    # The picture

    @property
    def framing(self) -> Framing:
        """What the camera should keep in view."""
        raise NotImplementedError

    @property
    def world(self) -> Array:
        """The 4 × 4 matrix from the system's own coordinates to where things are drawn."""
        return np.eye(4)

    @property
    def theme(self) -> Theme:
        """The experiment's colours."""
        return THEMES[self.experiment.view.theme]

    @property
    def camera(self) -> Camera:
        """The experiment's camera, or the scene's home view if it has none."""
        view = self.experiment.view
        if view.camera:
            azimuth, elevation, zoom = view.camera
            return Camera(azimuth, elevation, zoom, view.pan)
        home = self.framing.home
        return Camera(home.azimuth, home.elevation, home.zoom, view.pan)

    def drawables(self) -> list[Drawable]:
        """List all that there is to draw at this moment."""
        raise NotImplementedError

    def picture(self, camera: Camera | None = None, with_advice: bool = False) -> Picture:
        """Give this moment as a renderer takes it.

        Args:
            camera: By default its own.
            with_advice: Whether to include the notices that the window writes over the scene.
        """
        picture = self.labelled_picture(camera, with_advice)
        return cleaned(picture) if self.experiment.view.clean else picture

    # A run that blows up has huge values before its fault is reported.
    @np.errstate(over="ignore", invalid="ignore")
    def labelled_picture(self, camera: Camera | None = None, with_advice: bool = False) -> Picture:
        """Give this moment with its keys, axes and labels, even if the frame is to be clean.

        Args:
            camera: By default its own.
            with_advice: Whether to include the notices that the window writes over the scene.
        """
        # The drawables come first, since a view may move its framing as it places them.
        drawables = [item for item in self.drawables() if self._is_shown(item, with_advice)]
        if camera is None:
            camera = self.camera
        return Picture(drawables, self.framing, camera, self.theme, world=self.world)

    def _is_shown(self, drawable: Drawable, with_advice: bool) -> bool:
        """Say whether a drawable stays in the picture, as the floor, stand and advice may not."""
        if isinstance(drawable, Floor):
            return self.experiment.view.floor
        if isinstance(drawable, Solid) and drawable.is_stand:
            return self.experiment.view.stand
        if isinstance(drawable, Sprite) and drawable.is_advice:
            return with_advice
        return True

    def picture_key(self) -> object:
        """Give a value that changes whenever the picture does, so that an idle one is not drawn."""
        raise NotImplementedError

    # Words for the window

    def readout(self) -> str:
        """Give the text for the status line."""
        raise NotImplementedError

    def advice(self) -> list[str]:
        """List what the window writes over the scene, besides the experiment's own notices."""
        return []

    def activity(self) -> tuple[str, float] | None:
        """Say what it is busy with in the background, if anything, and the fraction done."""
        return None

    # The pointer

    def hover(self, pointer: Pointer | None) -> str:
        """Highlight what is under the `pointer`, which is None once it has left, and name it."""
        return ""

    def grab(self, pointer: Pointer, how: str) -> Drag | None:
        """Begin a drag, or return None to leave the drag to the camera.

        Args:
            pointer: Where the button was pressed.
            how: "left", "right", or "shift" for the left button with Shift.
        """
        return None

    def end_drag(self) -> None:
        """Forget a drag that has ended without bringing a new player."""

    def click(self, pointer: Pointer) -> Experiment | None:
        """Handle a click at `pointer`, and return the experiment that it asks for, if any."""
        return None

    def scroll(self, pointer: Pointer, factor: float) -> Experiment | None:
        """Ask for an experiment magnified by `factor` at `pointer`, or None to zoom the camera."""
        return None


def cleaned(picture: Picture) -> Picture:
    """Give a `picture` without its keys, axes and labels. The window's advice stays."""

    def stays(drawable: Drawable) -> bool:
        if isinstance(drawable, Sprite):
            return drawable.is_advice
        if isinstance(drawable, DotCloud):
            return not drawable.is_label
        return not (isinstance(drawable, Stroke) and drawable.is_axis)

    return replace(picture, drawables=list(filter(stays, picture.drawables)))


def view_of(experiment: Experiment, lookahead: Lookahead | None = None) -> View:
    """Make the view that draws an experiment: a typed system's, or a built-in scene's own.

    Args:
        experiment: What to draw.
        lookahead: The motion to make room for. By default, a quick run of the experiment.
    """
    spec = experiment.scene.spec
    if spec and shown_bodies(spec):
        return MechanismView(experiment, lookahead)
    if spec:
        return StateView(experiment, lookahead)

    view_type: type[View] = catalogue.scene_module(experiment.name, "view").SceneView
    settings = experiment.view
    values = {**experiment.parameters, **experiment.values}
    film_rows = lookahead.all_rows if lookahead else None
    view = view_type(values, derive(experiment.system), settings, film_rows)
    if settings.free_body or settings.velocity_arrows or settings.force_arrows:
        make_room_for_arrows(view, lookahead or look_ahead(experiment, view.bodies), settings)
    return view
