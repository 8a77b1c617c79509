"""What the Explain switches add to a scene: arcs, names, arrows and the potential."""

from typing import NamedTuple

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import ViewSettings
from pendula.views import annotations
from pendula.views.arrows import arrows_of
from pendula.views.camera import Framing
from pendula.views.drawables import Drawable
from pendula.views.potential import PotentialModel
from pendula.views.theme import CORAL, Colour
from pendula.views.view import Row, Rows, View


class Explained(NamedTuple):
    drawables: list[Drawable]
    legend: list[tuple[str, Colour]]
    remarks: list[str]  # on what cannot be shown, or might mislead


class Explainer:
    def __init__(self, experiment: Experiment, view: View) -> None:
        self._view, self._wraps = view, experiment.scene.is_periodic
        self._model: PotentialModel | None = None
        self._remarks: list[str] = []
        if experiment.view.potential and not view.is_own_potential:
            try:
                self._model = PotentialModel(experiment)
                self._remarks = self._model.remarks
            except InputError as error:
                self._remarks = [str(error)]

    def framing(self, own: Framing) -> Framing:
        """With room for what stands beside the mechanism."""
        return self._model.framing(own) if self._model else own

    def explained(
        self, scene: list[Drawable], settings: ViewSettings, own: Framing, now: Row, past: Rows
    ) -> Explained:
        view, drawables, legend, remarks = (
            self._view,
            [*scene],
            list[tuple[str, Colour]](),
            [*self._remarks],
        )
        if self._model:
            drawables += self._model.drawables(own, now, past)
        elif settings.potential and view.is_own_potential:
            drawables = view.bounded(scene, now)
            legend.append(("the height that the energy allows", CORAL))
        for arrows in arrows_of(view, now, past, settings, own.size):
            drawables += arrows.drawables
            legend.append((arrows.name, arrows.colour))
        if settings.free_body and view.weights(now) is None:
            remarks.append("A free-body diagram needs bodies whose masses give the motion.")
        if settings.angles:
            drawables += annotations.arcs(arcs := view.arcs(now), own, view.theme, self._wraps)
            remarks += [] if arcs else ["Nothing that is drawn here turns through an angle."]
        if settings.names:
            drawables += annotations.names(names := view.names(now), own, view.theme)
            remarks += [] if names else ["No length or mass that is drawn here has a name."]
        return Explained(drawables, legend, remarks)
