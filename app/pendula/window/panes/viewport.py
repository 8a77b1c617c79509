"""The 3D view: a vispy canvas that draws the player's picture."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, QPointF, Qt
from PyQt6.QtGui import QOffscreenSurface, QOpenGLContext
from vispy import gloo

from pendula.errors import PendulaError
from pendula.players.base import Player, Pointer
from pendula.players.trajectory.player import MotionPlayer
from pendula.render.canvas import SystemCanvas
from pendula.render.offscreen import OffscreenRenderer
from pendula.render.painter import Picture
from pendula.render.quality import SOFTWARE, window_quality
from pendula.render.vispy_private import HostedApplication
from pendula.views.camera import Camera, Framing, Lens
from pendula.views.camera_moves import camera_between
from pendula.views.drawing.drawables import Drawable, Floor, Sprite
from pendula.views.drawing.geometry import smoothstep
from pendula.views.text import Label
from pendula.views.theme import THEMES
from pendula.window.panes.home_button import home_button_sprite
from pendula.window.state.session import Session
from pendula.window.widgets.opengl_view import OpenGLSurface, widget_around
from pendula.window.widgets.signals import signal

CARD_SAMPLES = 4  # in a pixel
GLIDE_SECONDS = 0.45  # to a set view, or to a new framing
PROJECTOR_LETTERING = 1.5  # how much larger labels, lines and dots are while presenting


class _CameraGlide(NamedTuple):
    """A move that the camera makes by itself.

    Attributes:
        path: Gives the camera at a fraction of the glide's time, from 0 to 1.
        seconds: How long it takes.
        begun: The real time at which it began.
        latest: The camera that it set last. Any other means that something else has taken over.
    """

    path: Callable[[float], Camera]
    seconds: float
    begun: float
    latest: Camera


class _FramingGlide(NamedTuple):
    """A smooth change of framing: the `origin` that it leaves, and the real time it was `begun`."""

    origin: Framing
    begun: float


class Viewport(QObject):
    """Draws the session's player whenever its picture has changed.

    Attributes:
        canvas: vispy's canvas.
        surface: What the canvas draws in. Its `update` asks for a frame.
        widget: The surface's place in the window, which takes the mouse and the keys.
        overlays: What the window itself draws over the picture.
        marks: Gives more of that for each frame, such as a mark that follows a body.
        renderer: Draws screenshots and films with the canvas's OpenGL context.
        frames: How many frames have been drawn.
        stand_in: Gives a picture to draw in place of the player's, such as a film's preview.
        last_picture: The player's, as it was last drawn, without what the window lays over it.
        is_home_lit: Whether the pointer is over the Home button.
        camera_moved: Emitted when the user has moved the camera, and at each frame of a glide.
    """

    camera_moved = signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        quality = window_quality(_renderer_name())
        # Multisampling is free on a graphics card, but would halve the frame rate in software.
        samples = 0 if quality is SOFTWARE else CARD_SAMPLES
        self.surface = OpenGLSurface(samples, self._draw)
        self.widget = widget_around(self.surface)
        self.canvas = SystemCanvas(quality, app=HostedApplication(self.surface))
        self.overlays: list[Drawable] = []
        self.marks: Callable[[], list[Drawable]] = list
        self.renderer = OffscreenRenderer(self.canvas)
        self.frames = 0
        self.stand_in: Callable[[], Picture] | None = None
        self.last_picture: Picture | None = None
        self.is_home_lit = False
        self._drawn_stamp = object()
        self._drawn_sizes: object = None
        self._camera_glide: _CameraGlide | None = None
        self._framing_glide: _FramingGlide | None = None
        # What the last frame had.
        self._last_scene: object = None
        self._last_view: object = None
        self._last_framing: Framing | None = None

        self.widget.setMinimumSize(320, 200)
        self.widget.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        session.changed.connect(self.surface.update)

    @property
    def camera(self) -> Camera:
        """The camera that the user has moved, or else the experiment's. There must be a player."""
        assert self.session.player
        return self.session.loader.camera or self.session.player.camera

    @property
    def floor_height(self) -> float:
        """The height of the floor in the last frame, or -inf if that had none."""
        drawables = self.last_picture.drawables if self.last_picture else []
        floors = [drawable for drawable in drawables if isinstance(drawable, Floor)]
        return floors[0].centre[2] if floors else -math.inf

    @property
    def is_gliding(self) -> bool:
        """Whether the camera or the framing is moving by itself."""
        return bool(self._camera_glide or self._framing_glide)

    @property
    def has_home_button(self) -> bool:
        """Whether the Home button shows. An audience sees it only after the camera was moved."""
        player = self.session.player
        if player is None or self.stand_in:
            return False
        is_moved = self.session.loader.camera not in (None, player.framing.home)
        return is_moved or not self.session.is_presenting

    def look(self, camera: Camera | None) -> None:
        """Look through `camera` at once, or with None through the scene's own."""
        self.stop_gliding()
        player = self.session.player
        if player:
            self.session.loader.camera = camera or player.framing.home
            self.surface.update()
            self.camera_moved.emit()

    def glide_home(self) -> None:
        """Glide to the scene's own view."""
        if self.session.player:
            self.glide_to(self.session.player.framing.home)

    def glide_to(self, goal: Camera) -> None:
        """Glide from the present camera to a `goal`, starting and stopping gently."""
        if self.session.player is None:
            return
        start = self.camera

        def camera_at(fraction: float) -> Camera:
            return camera_between(start, goal, smoothstep(fraction)) if fraction < 1 else goal

        self.glide_along(camera_at, GLIDE_SECONDS)

    def glide_along(self, path: Callable[[float], Camera], seconds: float) -> None:
        """Move the camera for some real `seconds`. `path` gives it at each fraction of those."""
        camera = self.camera
        self.session.loader.camera = camera
        self._camera_glide = _CameraGlide(path, seconds, time.perf_counter(), camera)
        self.session.clock.wake()

    def stop_gliding(self) -> bool:
        """Leave the camera where it is now, and say whether it was gliding."""
        was_gliding = self._camera_glide is not None
        self._camera_glide = None
        return was_gliding

    def _advance_camera_glide(self) -> None:
        """Put the camera where its glide has it by now, however many frames that has taken."""
        glide = self._camera_glide
        if glide is None:
            return
        if self.session.loader.camera is not glide.latest:  # as when another scene has opened
            self.stop_gliding()
            return
        fraction = min(1, (time.perf_counter() - glide.begun) / glide.seconds)
        camera = glide.path(fraction)
        self.look(camera)
        if fraction < 1:
            self._camera_glide = glide._replace(latest=camera)

    def size_in_pixels(self) -> tuple[int, int]:
        """Give the view's width and height in the screen's own pixels."""
        return self.surface.size_in_pixels()

    def pointer(self, position: QPointF) -> Pointer:
        """Describe a `position` in the widget as players take it. There must be a player."""
        assert self.session.player
        width = self.widget.width()
        height = self.widget.height()
        lens = Lens(self.camera, self.session.player.framing, width / height)
        return Pointer(lens, np.array([position.x() / width, 1 - position.y() / height]))

    def redraw_if_moved(self) -> None:
        """Ask for a new frame if the picture has changed by itself."""
        player = self.session.player
        if player is None:
            return
        self._advance_camera_glide()
        stamp = player.picture_key()
        if stamp != self._drawn_stamp or self.is_gliding:
            self._drawn_stamp = stamp
            self.session.clock.wake()
            self.surface.update()

    def _draw(self) -> None:
        """Draw one frame, which counts if it has a scene in it."""
        self.canvas.set_current()
        self._fit_canvas()
        player = self.session.player
        if player:
            picture = self.stand_in() if self.stand_in else self._picture_of(player)
            self.canvas.draw_now(picture)
            self.frames += 1
        else:
            self.canvas.draw_now(_placeholder(self.session))
        self.canvas.context.flush_commands()

    def _picture_of(self, player: Player) -> Picture:
        """Give a player's picture, with what the window adds to it."""
        session = self.session
        picture = player.picture(session.loader.camera, with_advice=True)
        self._update_framing_glide(session.motion, picture.framing)
        picture = self._with_framing_glide(picture)
        self.last_picture = picture
        if session.is_presenting:
            picture = replace(picture, lettering=PROJECTOR_LETTERING)
        drawables = [*picture.drawables, *self.overlays, *self.marks()]
        if self.has_home_button:
            theme = player.experiment.view.theme
            drawables.append(home_button_sprite(self.widget.size(), theme, self.is_home_lit))
        return replace(picture, drawables=drawables)

    def _fit_canvas(self) -> None:
        """Tell the canvas of a new size, or of a move to a screen with another scale."""
        points = self.surface.size_in_points()
        pixels = self.surface.size_in_pixels()
        if (points, pixels) != self._drawn_sizes:
            self._drawn_sizes = (points, pixels)
            self.canvas.events.resize(size=points, physical_size=pixels)

    def _update_framing_glide(self, motion: MotionPlayer | None, framing: Framing) -> None:
        """Begin a glide if a new start or value has reframed the scene, which would else jump.

        A glide is a brief blend from the old framing to the new. Every frame calls this.

        Args:
            motion: The player, or None for a map, which never glides.
            framing: What this frame must show, and from where.
        """
        scene = motion.experiment.scene if motion else None
        view = motion.view if motion else None
        last_framing = self._last_framing
        is_same_scene = scene is not None and scene is self._last_scene
        if not is_same_scene or last_framing is None or not _can_blend(last_framing, framing):
            self._framing_glide = None
        # The player builds a new view when a value or the start changes.
        elif self._framing_glide is None and view is not self._last_view:
            self._framing_glide = _FramingGlide(last_framing, time.perf_counter())
        self._last_scene = scene
        self._last_view = view
        self._last_framing = framing

    def _with_framing_glide(self, picture: Picture) -> Picture:
        """Blend the old framing into a picture, or end the glide if its time is up."""
        if self._framing_glide is None:
            return picture
        remaining = 1 - (time.perf_counter() - self._framing_glide.begun) / GLIDE_SECONDS
        if remaining <= 0:
            self._framing_glide = None
            return picture
        old_weight = smoothstep(remaining)
        framing = replace(picture.framing, gliding_from=(self._framing_glide.origin, old_weight))
        return replace(picture, framing=framing)


def _placeholder(session: Session) -> Picture:
    """Give the picture for before there is a player: the sky, and the name of what is coming."""
    experiment = session.experiment
    theme = THEMES[experiment.view.theme]
    drawables = []
    if session.is_loading:
        label = Label(f"Opening {experiment.scene.title}…", theme.text, points=18)
        drawables.append(Sprite(label, at=(0.5, 0.5)))
    camera = Camera(0, 0)
    return Picture(drawables, Framing(np.eye(3), camera), camera, theme)


def _can_blend(first: Framing, second: Framing) -> bool:
    """Say whether both framings are at rest. Bounds in a moving frame cannot be blended.

    A framing's `carrier` is the transform of its moving frame, if it has one.
    """
    return first.carrier is None and second.carrier is None


@cache
def _renderer_name() -> str:
    """Ask OpenGL what draws: a graphics card, or which software."""
    surface = QOffscreenSurface()
    surface.create()
    context = QOpenGLContext()
    if not (context.create() and context.makeCurrent(surface)):
        raise PendulaError("OpenGL could not start. See `pendula doctor`.")
    renderer = str(gloo.gl.glGetParameter(gloo.gl.GL_RENDERER))
    context.doneCurrent()
    return renderer
