"""One document: a file's path, its text, what was last read from disk, and its history.

They are one object so that they cannot disagree. Whatever the window is compiling or playing, a document's file is only
ever given that document's own text.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import tomlkit

from pendula.errors import InputError, within
from pendula.experiment import catalogue
from pendula.experiment.editing import rewritten, with_edits, written_out
from pendula.experiment.experiment import Experiment
from pendula.experiment.file_contents import plain_text
from pendula.files.linked_files import with_portable_path
from pendula.files.output import EXPERIMENT, writing
from pendula.files.sources import experiment_in, stored_text
from pendula.model.values import Text
from pendula.window.state.history import History

MOST_UNDOS = 200
TEXT_FILES = (".toml", ".txt")  # Save must not write over the picture that a document came from


class Draft(NamedTuple):
    """Text that has not been applied. It may not even be TOML."""

    text: str
    base: (
        Experiment  # as it was when the text was last on show. Edits made since then are merged in.
    )


class Document:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment  # the session keeps this up
        self.draft: Draft | None = None
        self.history = History[Experiment](MOST_UNDOS)
        self.path = experiment.origin.path
        self.disk_text = experiment.origin.text if self.path else None  # as last read or written
        self.saved: Experiment | None = (
            experiment  # what its file or the catalogue gives, if that is known to run
        )

    @property
    def file(self) -> Path | None:
        """What Save writes without asking for a name."""
        return self.path if self.path and self.path.suffix.lower() in TEXT_FILES else None

    @property
    def text(self) -> str:
        """For the editor: the draft, or else the text that was applied, with what has since been set in the panel."""
        if not self.draft:
            return self._applied_text()
        if (
            self.draft.base.origin is not self.experiment.origin
        ):  # what differs came from other text, not the panel
            return self.draft.text
        return with_edits(
            self.draft.text, self._as_stored(self.draft.base), self._as_stored(self.experiment)
        )

    def _applied_text(self) -> str:
        text = self.experiment.origin.text
        if entry := catalogue.gallery().get(self.experiment.name):
            text = written_out(text, entry.read_text("utf-8"))
        return rewritten(self._as_stored(self.experiment), text)

    def _as_stored(self, experiment: Experiment) -> Experiment:
        return with_portable_path(replace(experiment, snapshot=None), self.path)

    def started(self, requested: Experiment, running: Experiment) -> None:
        """A player has started, perhaps with settings that suit the system's pace. Those are no edits."""
        if self.draft and (
            self.draft.text == running.origin.text or self.text == self._applied_text()
        ):
            if (
                self.saved is None and self.draft.text == self.disk_text
            ):  # it was saved while it compiled
                self.saved = requested
            self.draft = None
        if (
            self.saved
            and self.saved.origin is requested.origin
            and is_same_model(self.saved, requested)
        ):
            self.saved = replace(running, view=self.saved.view)

    def parsed(self, text: str) -> Experiment:
        """Raises InputError."""
        experiment = experiment_in(text, self.path)
        if text == self.disk_text:
            self.saved = experiment
        return experiment

    @property
    def has_edits(self) -> bool:
        """Whether it differs from its file in more than how it is looked at."""
        if self.draft:
            return self.text != self.disk_text
        return self.has_unsaved_text or not (
            self.saved and is_same_model(self.saved, self.experiment)
        )

    @property
    def has_unsaved_text(self) -> bool:
        """Whether something that was typed would be lost with it. That is worth a question, as a slider is not."""
        if self.draft:
            return self.draft.text != self.disk_text
        return self.saved is None or typed_in(self.saved) != typed_in(self.experiment)

    def changed_on_disk(self) -> bool:
        """By another program. A file that has gone has nothing to lose."""
        if not (self.file and os.path.isfile(self.file)):  # noqa: PTH113, as Path's raises if the folder is locked
            return False
        try:
            return stored_text(self.file) != self.disk_text
        except InputError:
            return True

    def read_again(self) -> Experiment:
        """What the file now describes, from its start, in the view that was chosen here.

        Its text becomes the draft, so that it is the document's even if it cannot be run. Raises InputError.
        """
        assert self.file
        before = self.saved
        self.disk_text = stored_text(self.file)
        self.draft = Draft(self.disk_text, self.experiment)
        with within(self.file.name):
            experiment = replace(self.parsed(self.disk_text), snapshot=None)
        if before is None:
            return experiment
        old, new, here = (
            before.table("view"),
            experiment.table("view"),
            self.experiment.table("view"),
        )
        set_here = [name for name in here if here[name] != old[name]]
        chosen = {
            name: here[name] for name in set_here if new[name] == old[name]
        }  # else the file's change wins
        return replace(experiment, view=replace(experiment.view, **chosen))

    def save(self, path: Path, moment: Experiment) -> None:
        """`moment` is its experiment with the camera and the present state. A draft is saved as it is, without them."""
        text = self._draft_for(path) if self.draft else _text_for(moment, path)
        with writing(path, EXPERIMENT, self.experiment) as file:
            file.write(text.encode())
        self.path = path.resolve()
        self.disk_text = plain_text(text)
        self.saved = None if self.draft else self.experiment
        if self.draft:
            self.draft = Draft(self.disk_text, self.experiment)

    def _draft_for(self, path: Path) -> str:
        """With its recording's path as that file needs it."""
        with suppress(InputError):
            experiment = experiment_in(self.text, self.path)
            if experiment.fit.data:
                return rewritten(with_portable_path(experiment, path), self.text)
        return self.text


def typed_in(experiment: Experiment) -> object:
    """The text that was applied, and any formulas in the panel."""
    formulas = [
        experiment.values[name]
        for name, value in experiment.declared.items()
        if isinstance(value, Text)
    ]
    return experiment.origin.text, formulas


def is_same_model(first: Experiment, second: Experiment) -> bool:
    """But for the view, the speed and the moment. Their texts are the same, and so are their scenes."""
    run = replace(first.run, speed=second.run.speed)
    return second == replace(
        first, scene=second.scene, run=run, view=second.view, snapshot=second.snapshot
    )


def _text_for(moment: Experiment, path: Path) -> str:
    """It names its instrument even if that is none, so that it opens as it was saved."""
    if not (moment.snapshot and moment.snapshot.time):
        moment = replace(moment, snapshot=None)
    document = tomlkit.parse(rewritten(with_portable_path(moment, path), moment.origin.text))
    document.setdefault("view", tomlkit.table()).setdefault("instrument", "none")
    return tomlkit.dumps(document)
