"""One document: a file's path, its text, what was last read from disk, and its history.

They are one object so that they cannot disagree. Whatever the window is compiling or playing, a
document's file is only ever given that document's own text.
"""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import tomlkit

from pendula.errors import InputError, within
from pendula.experiment import catalogue
from pendula.experiment.document import parse
from pendula.experiment.editing import rewritten, with_edits, written_out
from pendula.experiment.experiment import Experiment
from pendula.experiment.file_contents import plain_text
from pendula.experiment.keyframes import Keyframe
from pendula.files.linked_files import with_portable_path
from pendula.files.output import EXPERIMENT, writing
from pendula.files.sources import experiment_in, stored_text
from pendula.model.values import Text

MAX_UNDOS = 200
TEXT_SUFFIXES = (".toml", ".txt")  # Save must not write over the picture that a document came from

# The directions of a step through a history.
UNDO = -1
REDO = 1

State = TypeVar("State")


class UndoStack(Generic[State]):
    """The states before and after the present one, which its owner holds.

    Args:
        limit: How many earlier states are kept.

    Attributes:
        undos: The earlier states, with the latest last.
        redos: The states that were undone, with the next last.
    """

    def __init__(self, limit: int) -> None:
        self.undos: list[State] = []
        self.redos: list[State] = []
        self._limit = limit

    def remember(self, state: State) -> None:
        """Keep a `state` that is about to be left for a new one. Nothing can then be redone."""
        self.undos.append(state)
        del self.undos[: -self._limit]
        self.redos.clear()

    def can_step(self, direction: int) -> bool:
        """Say whether there is a state in that `direction`, `UNDO` or `REDO`."""
        if direction == UNDO:
            return bool(self.undos)
        return bool(self.redos)

    def step(self, direction: int, present: State) -> State:
        """Leave the `present` state, and return its neighbour in that `direction`."""
        if direction == UNDO:
            self.redos.append(present)
            return self.undos.pop()
        self.undos.append(present)
        return self.redos.pop()

    def forget(self, state: State) -> None:
        """Remove that very `state`, wherever it is."""
        for states in (self.undos, self.redos):
            states[:] = [other for other in states if other is not state]


class Draft(NamedTuple):
    """Text in the editor that has not been applied.

    Attributes:
        text: It may not even be TOML.
        base: The experiment when the text was last on show. Edits since then are merged in.
    """

    text: str
    base: Experiment

    @property
    def has_mistake(self) -> bool:
        """Whether the text is no experiment, so that nothing can be merged into it."""
        try:
            parse(self.text)
        except InputError:
            return True
        return False


class Document:
    """A scene, preset or file that is open in the window.

    Attributes:
        experiment: With all the edits so far. The session keeps this up to date.
        draft: What has been typed but not applied, if anything.
        history: The experiments before and after this one.
        path: The file that it came from or was saved to, if any. It may be a picture.
        disk_text: That file's text, as it was last read or written.
        saved: The experiment that its file or the catalogue gives, if that is known to run.
        restated_keyframes: That experiment's keyframes, once the window has written out what they
            left unsaid. They make the same film.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.draft: Draft | None = None
        self.history = UndoStack[Experiment](MAX_UNDOS)
        self.path = experiment.origin.path
        self.disk_text = experiment.origin.text if self.path else None
        self.saved: Experiment | None = experiment
        self.restated_keyframes: tuple[Keyframe, ...] = ()
        self._last_written: tuple[Experiment, Path | None, str] | None = None

    @property
    def file(self) -> Path | None:
        """The file that Save writes without asking for a name, if there is one."""
        if self.path and self.path.suffix.lower() in TEXT_SUFFIXES:
            return self.path
        return None

    @property
    def text(self) -> str:
        """The editor's text: the draft or the applied text, with the panel's edits merged in.

        The draft is text that has been typed but not applied. Its `base` is the experiment when it
        was last on show, so the panel's edits are the differences from that.
        """
        if not self.draft:
            return self._applied_text()
        if self.draft.base.origin is not self.experiment.origin:
            return self.draft.text  # what differs came from other text, and not from the panel
        before = self._as_stored(self.draft.base)
        after = self._as_stored(self.experiment)
        return with_edits(self.draft.text, before, after)

    def merged_draft(self, text: str) -> Draft:
        """Give the draft of a `text` into which the edits so far have been merged.

        A text with a mistake has taken none, so they wait until it is mended.
        """
        merged = Draft(text, self.experiment)
        base = self.draft.base if self.draft else self.experiment
        is_same_origin = base.origin is self.experiment.origin
        if is_same_origin and base != self.experiment and merged.has_mistake:
            return Draft(text, base)
        return merged

    def note_typing(self, old_text: str, draft: Draft) -> Draft:
        """Keep a `draft` that was just typed over an `old_text`, and return it as it is kept.

        A value whose line was typed in is newer than any move of its slider that is still waiting.
        """
        base = draft.base
        if base.origin is self.experiment.origin:
            overruled = {
                name: value
                for name, value in self.experiment.values.items()
                if value != base.values.get(name)
                and _line_of(name, old_text) not in ("", _line_of(name, draft.text))
            }
            if overruled:
                with suppress(InputError):
                    base = base.changed(overruled)
        self.draft = Draft(draft.text, base)
        return self.draft

    def _applied_text(self) -> str:
        """Write the experiment into the text that it came from, with a gallery system in full."""
        # It is asked for after every change of the session, and is slow for a long file.
        match self._last_written:
            case (experiment, path, text) if experiment is self.experiment and path == self.path:
                return text
        text = self.experiment.origin.text
        gallery_file = catalogue.gallery().get(self.experiment.name)
        if gallery_file:
            text = written_out(text, gallery_file.read_text("utf-8"))
        text = rewritten(self._as_stored(self.experiment), text)
        self._last_written = (self.experiment, self.path, text)
        return text

    def _as_stored(self, experiment: Experiment) -> Experiment:
        """Drop the state in flight, and give any recording's path as this file would store it."""
        return with_portable_path(replace(experiment, snapshot=None), self.path)

    def note_started(self, asked_for: Experiment, running: Experiment) -> None:
        """Note that a player has started, so that a draft which it runs is a draft no longer.

        A draft is text that was typed but not applied. `saved` is the experiment that edits are
        measured against. Experiments that were read from the same text share one `origin`.

        Args:
            asked_for: The experiment that was loaded.
            running: The player's, whose settings may have been adapted to the system's pace. Those
                changes are not edits.
        """
        draft = self.draft
        if draft and (draft.text == running.origin.text or self.text == self._applied_text()):
            if self.saved is None and draft.text == self.disk_text:
                self.saved = asked_for  # it was saved while it compiled
            self.draft = None
        saved = self.saved
        if saved and saved.origin is asked_for.origin and is_same_model(saved, asked_for):
            self.saved = replace(running, view=saved.view)

    def parse(self, text: str) -> Experiment:
        """Read a new `text` of this document, or raise InputError. The file's own is `saved`."""
        experiment = experiment_in(text, self.path)
        if text == self.disk_text:
            self.saved = experiment
        return experiment

    @property
    def has_edits(self) -> bool:
        """Whether it differs from its file in more than how it is looked at."""
        # A draft is text that was typed but not applied.
        if self.draft:
            return self.text != self.disk_text
        if self.saved is None or self.has_unsaved_text:
            return True
        return not is_same_model(self.saved, self.experiment)

    @property
    def has_unsaved_text(self) -> bool:
        """Whether typed text would be lost with it. Unlike a slider, that is worth a question."""
        if self.draft:
            return self.draft.text != self.disk_text
        return self.saved is None or typed_parts(self.saved) != typed_parts(self.experiment)

    @property
    def has_unsaved_keyframes(self) -> bool:
        """Whether keyframes would be lost with it. They are worth a question, as typed text is."""
        keyframes = self.experiment.keyframes
        if keyframes in ((), self.restated_keyframes):
            return False
        return self.saved is None or keyframes != self.saved.keyframes

    def changed_on_disk(self) -> bool:
        """Say whether another program has changed the file. A deleted one has nothing to lose."""
        if not self.file:
            return False
        # Path.is_file would raise if the folder is locked.
        if not os.path.isfile(self.file):  # noqa: PTH113
            return False
        try:
            return stored_text(self.file) != self.disk_text
        except InputError:
            return True

    def read_again(self) -> Experiment:
        """Read what the file now describes, from its start, in the view that was chosen here.

        Its text becomes the draft, so that it is the document's even if it cannot be run.

        Raises:
            InputError: The file cannot be read, or has a mistake.
        """
        assert self.file
        saved_before = self.saved
        self.disk_text = stored_text(self.file)
        self.draft = Draft(self.disk_text, self.experiment)
        with within(self.file.name):
            experiment = replace(self.parse(self.disk_text), snapshot=None)
        if saved_before is None:
            return experiment
        return _with_view_edits(experiment, saved_before, self.experiment)

    def save(self, path: Path, as_shown: Experiment) -> None:
        """Write the document to a file, which becomes its own.

        Args:
            path: The file.
            as_shown: The experiment with the camera and the present state. A draft is saved as it
                is, without those.
        """
        text = self._draft_text_for(path) if self.draft else _text_to_save(as_shown, path)
        with writing(path, EXPERIMENT, self.experiment) as file:
            file.write(text.encode())
        self.path = path.resolve()
        self.disk_text = plain_text(text)
        self.restated_keyframes = ()
        if self.draft:
            self.saved = None
            self.draft = self.merged_draft(self.disk_text)
        else:
            self.saved = self.experiment

    def _draft_text_for(self, path: Path) -> str:
        """Give the editor's text, with any recording's path as seen from the file at `path`.

        Text that has a mistake is given as it is.
        """
        with suppress(InputError):
            experiment = experiment_in(self.text, self.path)
            if experiment.fit.data:
                return rewritten(with_portable_path(experiment, path), self.text)
        return self.text


def _line_of(name: str, text: str) -> str:
    """Find where a `text` gives the value with this `name`, up to any comment, or give ""."""
    assignment = re.search(rf'(?m)^[ \t]*"?{re.escape(name)}"?[ \t]*=[^#\n]*', text)
    return assignment[0].strip() if assignment else ""


def typed_parts(experiment: Experiment) -> object:
    """Give what was typed of `experiment`, for comparing: its text, and the panel's formulas."""
    formulas = [
        experiment.values[name]
        for name, declared in experiment.declared.items()
        if isinstance(declared, Text)
    ]
    return experiment.origin.text, formulas


def is_same_model(first: Experiment, second: Experiment) -> bool:
    """Say whether `first` and `second` differ only in view, playback speed and saved moment.

    Both must come from the same file's text, though they may have been edited since. Their scenes,
    which define the system, compare by identity, and so are left out of the comparison.
    """
    run = replace(first.run, speed=second.run.speed)
    first_as_second = replace(
        first, scene=second.scene, run=run, view=second.view, snapshot=second.snapshot
    )
    return second == first_as_second


def _with_view_edits(new_file: Experiment, old_file: Experiment, edited: Experiment) -> Experiment:
    """Carry over the view settings that the user changed. Where the file changed too, it wins.

    Args:
        new_file: What the file describes now. The result is this, with those settings.
        old_file: What it described before.
        edited: `old_file` as the user has since changed it.
    """
    old_view = old_file.table("view")
    new_view = new_file.table("view")
    kept = {}
    for name, value in edited.table("view").items():
        if value != old_view[name] and new_view[name] == old_view[name]:
            kept[name] = value
    return replace(new_file, view=replace(new_file.view, **kept))


def _text_to_save(experiment: Experiment, path: Path) -> str:
    """Write an experiment into its own text, for the file at `path`."""
    # A snapshot is the state in flight. At t = 0 it is only the start.
    if not (experiment.snapshot and experiment.snapshot.time):
        experiment = replace(experiment, snapshot=None)
    tables = tomlkit.parse(rewritten(with_portable_path(experiment, path), experiment.origin.text))
    # Name the instrument even if it is none, so that the file opens as it was saved.
    view = tables.setdefault("view", tomlkit.table())
    view.setdefault("instrument", "none")
    return tomlkit.dumps(tables)
