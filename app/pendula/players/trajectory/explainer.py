"""What the Explain switches add to a scene: the potential, arrows, angles and names.

A new switch is a setting of the view, and one more stage in `Explainer.explain`.
"""

from dataclasses import dataclass, replace

import numpy as np

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import ViewSettings
from pendula.views.camera import Framing
from pendula.views.drawing.drawables import Drawable, Sprite
from pendula.views.drawing.geometry import Array
from pendula.views.overlays import annotations
from pendula.views.overlays.arrows import arrows_of
from pendula.views.overlays.contacts import draw_marks, mark_legend
from pendula.views.overlays.potential import PotentialGraph
from pendula.views.theme import CORAL, Colour
from pendula.views.view import Row, Rows, View


@dataclass
class AnnotatedScene:
    """A scene, with what has been added to it so far.

    Attributes:
        drawables: The mechanism, and all that is drawn with it.
        legend: The text and colour of each line of the legend.
        remarks: On what cannot be shown, or might mislead.
    """

    drawables: list[Drawable]
    legend: list[tuple[str, Colour]]
    remarks: list[str]

    def keep_labels_off(self, points: Array) -> None:
        """Have the labels that may move avoid some `points` of the world, of (count, 3)."""
        self.drawables = [
            replace(drawable, avoids=points) if isinstance(drawable, Sprite) else drawable
            for drawable in self.drawables
        ]


class Explainer:
    """Adds to the `view` of an `experiment` what its Explain switches ask for."""

    def __init__(self, experiment: Experiment, view: View) -> None:
        self._view = view
        self._angles_wrap = experiment.scene.is_periodic
        self._potential: PotentialGraph | None = None  # which stands beside the mechanism
        self._potential_remarks: list[str] = []
        if experiment.view.potential and not view.is_own_potential:
            try:
                self._potential = PotentialGraph(experiment)
                self._potential_remarks = self._potential.remarks
            except InputError as error:
                self._potential_remarks = [str(error)]

    def framing(self, mechanism_framing: Framing) -> Framing:
        """Widen `mechanism_framing` to make room for what stands beside the mechanism."""
        if self._potential:
            return self._potential.framing(mechanism_framing)
        return mechanism_framing

    def explain(
        self,
        mechanism: list[Drawable],
        settings: ViewSettings,
        framing: Framing,
        now: Row,
        past: Rows,
    ) -> AnnotatedScene:
        """Annotate one moment.

        Args:
            mechanism: What the view draws of that moment.
            settings: Has the switches.
            framing: That of the mechanism alone.
            now: The run's present row.
            past: Its latest rows, ending with the present.
        """
        view = self._view
        scene = AnnotatedScene([*mechanism], [], [*self._potential_remarks])
        if self._potential:
            scene.drawables += self._potential.drawables(framing, now, past)
        elif settings.potential and view.is_own_potential:
            scene.drawables = view.with_energy_boundary(mechanism, now)
            scene.legend.append(("the height that the energy allows", CORAL))
        all_arrows = list(arrows_of(view, now, past, settings, framing.size))
        for arrows in all_arrows:
            scene.drawables += arrows.drawables
            scene.legend.append((arrows.name, arrows.colour))
        if settings.free_body and view.weights(now) is None:
            scene.remarks.append("A free-body diagram needs bodies whose masses give the motion.")
        self._add_friction(scene, settings, now)
        if settings.angles:
            self._add_angles(scene, framing, now)
        if settings.names:
            self._add_names(scene, framing, now)
        if all_arrows:
            scene.keep_labels_off(np.vstack([arrows.points for arrows in all_arrows]))
        return scene

    def _add_friction(self, scene: AnnotatedScene, settings: ViewSettings, now: Row) -> None:
        """Mark the contacts as stuck or sliding, and say so if there can be no cones."""
        view = self._view
        contacts = view.equations.system.contacts.values()
        rough = [contact for contact in contacts if contact.friction]
        has_places = any(contact.site for contact in rough)
        if settings.friction_cones and not has_places:
            scene.remarks.append("A friction cone needs a contact with friction, at a known point.")
        if settings.contact_marks and rough:
            touches = view.touches(now)
            scene.drawables += draw_marks(touches, view.theme)
            scene.legend += mark_legend(touches, has_places, view.theme)

    def _add_angles(self, scene: AnnotatedScene, framing: Framing, now: Row) -> None:
        arcs = self._view.arcs(now)
        scene.drawables += annotations.draw_arcs(arcs, framing, self._view.theme, self._angles_wrap)
        if not arcs:
            scene.remarks.append("Nothing that is drawn here turns through an angle.")

    def _add_names(self, scene: AnnotatedScene, framing: Framing, now: Row) -> None:
        names = self._view.names(now)
        scene.drawables += annotations.draw_names(names, framing, self._view.theme)
        if not names:
            scene.remarks.append("No length or mass that is drawn here has a name.")
