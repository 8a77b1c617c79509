"""Add Part: the editor's row of parts, and the clicks in the view that say where one goes.

The place and the part may be chosen in either order. The new text is then applied, as if typed.
"""

from copy import copy
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from pendula.experiment.building.adding import (
    CONNECTIONS,
    KINDS,
    AddedPart,
    refusal_of_parts,
    with_part,
)
from pendula.experiment.building.sites import Site
from pendula.experiment.empty_stage import is_empty
from pendula.experiment.experiment import Experiment
from pendula.players.base import Pointer
from pendula.views.camera import Camera
from pendula.views.drawing.drawables import Drawable
from pendula.window.panes.editor import SystemEditor
from pendula.window.panes.part_sites import SiteFinder
from pendula.window.panes.view_input import ViewInput
from pendula.window.panes.viewport import Viewport
from pendula.window.state.document import Document
from pendula.window.widgets.basic import ErrorLabel, button, column_in, paragraph, row_of
from pendula.window.widgets.style import em

TIPS = {
    "pendulum": "A bob on a rod, which swings from a hinge",
    "slider": "A cart on a rail, between two stops",
    "wheel": "It spins on an axle, or rolls if you click the floor",
    "spring": "To a second point, or with a new mass on its end",
    "string": "To a second point, or with a new mass on its end. It can go slack",
    "mass": "Fixed to a body, or a loose ball in the world",
}
HAS_MISTAKE = "The text has a mistake. Mend it first, and then add the part."
NO_SITE = "Parts go in the upright plane, near the mechanism. Press F to face it."
IS_MAP = "Parts are added to the motion, and not to its map. Press M to go back."


class PartBar(QWidget):
    """A button for each kind of part, below a line that says what to do next.

    While it is in sight, a click in the view chooses a site.

    Args:
        editor: The editor, which holds this.
        viewport: The view, in which sites are marked.
        view_input: Tells where the pointer is, and when it clicks.

    Attributes:
        hint: Says what to do next.
        message: Says why a part cannot be added.
        kind: The part that has been chosen, or "".
        site: The site that has been clicked, if any.
    """

    def __init__(self, editor: SystemEditor, viewport: Viewport, view_input: ViewInput) -> None:
        super().__init__()
        self._editor = editor
        self._viewport = viewport
        self._session = editor.session
        self.kind = ""
        self.site: Site | None = None
        self._end: Site | None = None  # the other one, of a spring or a string
        self._hovered: Site | None = None
        self._finder: SiteFinder | None = None
        self._document = self._session.document
        self._is_adding = False
        self._waits_for_text = False  # which was typed, and must run before the part is added
        self._has_paused = False
        self._own_camera: Camera | None = None
        self._news = ""
        self._is_editor_in_sight = True
        # As they were at the last refresh.
        self._origin = self._session.experiment.origin
        self._was_active = False
        self._last_refusal = ""

        self.hint = paragraph("")
        self.hint.setAlignment(Qt.AlignmentFlag.AlignBottom)
        self.hint.setMinimumHeight(em(2.5))  # two lines, so that the buttons stay where they are
        self.message = ErrorLabel()
        self._buttons = {
            kind: button(kind.title(), partial(self.choose, kind), TIPS[kind], "small")
            for kind in KINDS
        }
        for widget in self._buttons.values():
            widget.setCheckable(True)
        column = column_in(self)
        column.addWidget(self.hint)
        column.addWidget(row_of(*self._buttons.values()))
        column.addWidget(self.message)

        view_input.pointed.connect(self._hover)
        view_input.clicked.connect(self._click)
        viewport.marks = self._marks
        self._session.changed.connect(self.refresh)
        editor.visibilityChanged.connect(self._note_editor)

    # Choosing

    def choose(self, kind: str) -> None:
        """Choose a `kind` of part. It is added at once, if its place is known."""
        self._viewport.widget.setFocus()  # so that Ctrl+Z undoes the part, and not typing
        if self._is_adding or not self._may_add():
            self._show_state()
        elif kind == self.kind:
            self.cancel()
        elif kind == "mass" and self.kind in CONNECTIONS and self.site:
            self._add()
        else:
            self.kind = kind
            self._go_on()

    def _hover(self, pointer: Pointer | None) -> None:
        """Note the site under the `pointer`, which is None when that is not over the view."""
        hovered = None
        if pointer and self._finder:
            hovered = self._finder.site_at(pointer, self._viewport.floor_height)
        if hovered != self._hovered:
            self._hovered = hovered
            self._viewport.surface.update()

    def _click(self) -> None:
        """Take the site that was under the pointer when its button went down."""
        if not self._is_in_use or self._is_adding or not self._may_add():
            return
        if self._hovered is None:
            self.message.complain(NO_SITE)
        elif self.kind in CONNECTIONS and self.site:
            self._end = self._hovered
            self._add()
        else:
            self.site = self._hovered
            self._go_on()

    def _go_on(self) -> None:
        """Add the part if enough has been chosen. Otherwise wait for the rest."""
        if self.kind and self.site and self.kind not in CONNECTIONS:
            self._add()
            return
        if self.kind and self._session.clock.playing:  # a body is easier to hit at rest
            self._has_paused = True
            self._session.clock.set_playing(False)
        self._show_state()

    def cancel(self) -> None:
        """Forget what was chosen, and play on if that had paused the motion."""
        self.kind = ""
        self.site = None
        self._end = None
        self._is_adding = False
        self._waits_for_text = False
        self._news = ""
        self.message.complain(self._refusal())
        if self._has_paused:
            self._has_paused = False
            self._session.clock.set_playing(True)
        self._show_state()

    def _refusal(self) -> str:
        """Say why the open system takes no parts, or give "" if it does."""
        experiment = self._session.experiment
        if experiment.view.show == "map":
            return IS_MAP
        return refusal_of_parts(experiment)

    def _may_add(self) -> bool:
        """Say whether a part could be added now, and show the reason if not."""
        refusal = self._refusal()
        if not refusal and self._session.document.draft and not self._editor.check():
            refusal = HAS_MISTAKE
        self.message.complain(refusal)
        return not refusal

    # Adding

    def _add(self) -> None:
        """Write the part in the background. Typed text is applied first, as an edit of its own."""
        assert self.site
        session = self._session
        self._is_adding = True
        self._show_state()
        if session.document.draft:
            self._editor.apply()
            self._waits_for_text = True
            self.refresh()
            return
        document = session.document
        before = document.experiment
        choice = (self.kind, self.site, self._end)
        # A copy, since the window may change the document meanwhile.
        unchanging = copy(document)
        session.tasks.start(
            "Adding",
            lambda _: with_part(unchanging.text, *choice),
            on_done=partial(self._apply, document, before, choice),
            on_error=self._give_up,
            on_cancel=self.cancel,
        )

    def _apply(
        self, document: Document, before: Experiment, choice: object, part: AddedPart
    ) -> None:
        """Run the text with a new part, unless the user has gone on to something else.

        Args:
            document: The document that the part was written for.
            before: Its experiment at that time.
            choice: The kind and the sites that were chosen then.
            part: The text with the part.
        """
        is_wanted = self._is_adding and choice == (self.kind, self.site, self._end)
        if not is_wanted or document is not self._session.document:
            return
        if document.draft or document.experiment is not before:
            self._add()  # again, with what was typed or slid meanwhile
            return
        self._editor.run_text(part.text, keep_camera=True)
        self._editor.scroll_to(f'name = "{part.name}"')
        self.cancel()
        self._news = f"Added {part.name}, with sliders on the left."
        self.message.complain(part.remark)
        self._show_state()

    def _give_up(self, reason: str) -> None:
        self.cancel()
        self.message.complain(reason)

    # Showing

    def refresh(self) -> None:
        """Keep up with the session. Choices last only while they can be seen."""
        session = self._session
        if self._waits_for_text and not session.is_loading:
            self._waits_for_text = False
            if session.document.draft:
                self._give_up(HAS_MISTAKE)
            elif session.document is self._document:
                self._add()

        self._update_finder()

        is_other_document = session.document is not self._document
        is_other_text = session.experiment.origin is not self._origin and not self._is_adding
        is_active = self._finder is not None
        has_turned = is_active != self._was_active or self._refusal() != self._last_refusal
        self._document = session.document
        self._origin = session.experiment.origin
        self._was_active = is_active
        self._last_refusal = self._refusal()
        if is_other_document:
            self._has_paused = False  # it plays, or not, as its file says
        if is_other_document or is_other_text or has_turned:
            self.cancel()

    def _update_finder(self) -> None:
        """Have a finder for the motion on show, if parts can be added to that."""
        session = self._session
        motion = session.motion
        is_ready = self._is_in_use and not self._refusal() and not session.loader.is_opening
        # The player may still be that of the text before.
        if not (is_ready and motion) or refusal_of_parts(motion.experiment):
            self._finder = None
            self._set_own_camera(None)
            return
        finder = self._finder
        is_new_motion = finder is None or finder.motion is not motion
        if finder is None or is_new_motion or finder.experiment is not motion.experiment:
            self._finder = finder = SiteFinder(motion)
        if is_new_motion:
            self._set_own_camera(finder.roomy_camera())

    def _set_own_camera(self, camera: Camera | None) -> None:
        """Look through a `camera`, or the scene's own for None, unless the user has moved it."""
        loader = self._session.loader
        if loader.camera is None or loader.camera is self._own_camera:
            loader.camera = self._own_camera = camera

    @property
    def _is_in_use(self) -> bool:
        return self._is_editor_in_sight and not self.isHidden()

    def _note_editor(self, is_in_sight: bool) -> None:
        self._is_editor_in_sight = is_in_sight
        self.refresh()

    def _show_state(self) -> None:
        for kind, widget in self._buttons.items():
            widget.setChecked(kind == self.kind)
        self.hint.setText(self._next_step())
        self._viewport.surface.update()

    def _next_step(self) -> str:
        """Say what to do next."""
        if self._finder is None:
            return ""
        place = self._finder.words(self.site) if self.site and self._finder.has(self.site) else ""
        if self._is_adding:
            return f"Adding a {self.kind}…"
        if self.kind and place:
            return f"Click the {self.kind}'s other end, or choose Mass to hang a new one from it."
        if self.kind:
            return f"Click a body or the world, where the {self.kind} goes. Esc cancels."
        if place:
            return f"Choose a part for {place}. Esc cancels."
        if is_empty(self._session.experiment):
            return "Click the empty stage, and choose a part. Try a slider, for a cart."
        return f"{self._news} Click a body or the world, and choose a part.".strip()

    def _marks(self) -> list[Drawable]:
        if self._finder is None or self._finder.motion is not self._session.motion:
            return []
        return self._finder.marks(self.site, self._end or self._hovered, self.kind in CONNECTIONS)
