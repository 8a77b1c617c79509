"""Add Part in the 3D view: the site that the pointer is over, and the mark that shows one."""

import numpy as np

from pendula.algebra.graph import node, stacked
from pendula.experiment.building.sites import Site, StartPose
from pendula.experiment.empty_stage import is_empty
from pendula.players.base import Pointer
from pendula.players.trajectory.player import MotionPlayer
from pendula.views.camera import Camera
from pendula.views.drawing.drawables import DotCloud, Drawable, Sprite, Stroke
from pendula.views.drawing.geometry import Array, rigid_inverse, transform_point
from pendula.views.text import Label
from pendula.views.theme import TEAL, WHITE
from pendula.views.typed.mechanism_view import MechanismView

_EDGE_ON = 0.2  # the sine of a ray's angle to the plane of the parts, below which it misses
_FURTHEST = 3  # times the size of what is framed, from its middle
_ROOM = 3  # typical lengths that the view takes in, at least
_DOT_POINTS = 13


class SiteFinder:
    """Finds and marks sites in what a `motion` shows. Its system must be one that takes parts.

    Attributes:
        motion: The player.
        experiment: The player's, when this was made.
    """

    def __init__(self, motion: MotionPlayer) -> None:
        self.motion = motion
        self.experiment = motion.experiment
        self._pose = StartPose(motion.experiment)

    @property
    def _view(self) -> MechanismView:
        assert isinstance(self.motion.view, MechanismView)
        return self.motion.view

    def site_at(self, pointer: Pointer, floor: float) -> Site | None:
        """Give the site under a `pointer`: on a body, or else in the plane y = 0 above a `floor`.

        There is none if that plane is seen edge on, or is met far from the mechanism.
        """
        view = self._view
        now = self.motion.playback.now
        eye = pointer.lens.eye
        ray = pointer.lens.ray(pointer.place)
        index = None if is_empty(self.experiment) else view.pick(now, eye, ray)
        if index is not None:
            body = view.poses.bodies[index]
            point = view.grip(now, index, eye, ray)(now)
            offset = transform_point(rigid_inverse(view.poses.pose_of(body, now)), point)
            radius = float(view.radii[index])
            return self._pose.body_site(view.spec.pieces.index(body), offset.tolist(), radius)

        if abs(ray[1]) < _EDGE_ON or eye[1] * ray[1] > 0:
            return None
        point = eye - eye[1] / ray[1] * ray
        framing = self.motion.framing
        if np.linalg.norm(point - framing.centre) > _FURTHEST * max(
            framing.size, self._pose.length
        ):
            return None
        if not np.isfinite(floor):  # it is switched off
            floor = float(framing.world_bounds[:, 2].min())
        return self._pose.world_site(float(point[0]), float(point[2]), floor)

    def roomy_camera(self) -> Camera | None:
        """Give a camera that leaves room to click beside a small mechanism. None if there is."""
        framing = self.motion.framing
        zoom = framing.size / (_ROOM * self._pose.length)
        if zoom >= 1 or self.experiment.view.camera:
            return None
        return framing.home.zoomed(zoom)

    def words(self, site: Site) -> str:
        """Say where a `site` is."""
        return site.words(self._pose.spec)

    def has(self, site: Site) -> bool:
        """Say whether a `site` is in what is on show."""
        return site.is_in(self._pose.spec)

    def marks(self, chosen: Site | None, hovered: Site | None, is_joined: bool) -> list[Drawable]:
        """Mark the `chosen` site and the `hovered` one, with a line if they are to be joined.

        Args:
            chosen: The site that was clicked, if any.
            hovered: The site under the pointer, if any.
            is_joined: Whether a spring or a string is about to go between them.
        """
        theme = self.motion.theme
        accent = theme.ink(TEAL)
        marks: list[Drawable] = []
        points: list[Array] = []
        for site, colour in ((chosen, accent), (hovered, theme.text)):
            if site is None or not self.has(site) or (points and site == chosen):
                continue
            point = self._position_now(site)
            points.append(point)
            rim = WHITE if site is chosen else theme.sky
            for ink, width in ((rim, _DOT_POINTS + 5), (colour, _DOT_POINTS)):
                marks.append(DotCloud(point[None], np.array([[*ink, 1]]), width, depth="front"))
            label = Label(self.words(site), colour, 18, outline=theme.sky)
            marks.append(Sprite(label, point, anchor=(0.5, -1.0), if_crowded="move"))
        if is_joined and len(points) == 2:
            marks.insert(0, Stroke(np.array(points), (*accent, 0.9), depth="front"))
        return marks

    def _position_now(self, site: Site) -> Array:
        if site.body is None:
            return np.array(site.place)
        frame = self._pose.spec.pieces[site.body].frame
        row = self.motion.grip.pose or self.motion.playback.now
        point = frame.to_world([node(number) for number in site.place])
        return np.asarray(stacked(point, self._view.poses.inputs(row)))
