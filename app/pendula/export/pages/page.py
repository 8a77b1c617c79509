"""A page of one experiment, or of a lecture: its checks, and its writing."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from pendula.errors import InputError, notice, within
from pendula.experiment.experiment import Experiment
from pendula.export.pages.document import page_html
from pendula.export.pages.packing import Item
from pendula.export.pages.slide import Slide
from pendula.files.output import PAGE, check_output, writing
from pendula.files.pages import as_script_json
from pendula.files.sources import read_folder
from pendula.progress import Progress, progress_bar

MAX_PAGE_BYTES = 100_000_000


class Page:
    """A page that is ready to be made. Making this only checks it, and raises InputError.

    Args:
        experiments: One for each slide. Each plays for as long as its film would, or for 20 s.
        path: Ends in .html.

    Attributes:
        notices: Where the page differs from what was asked for. `save` may add to them.
    """

    def __init__(self, experiments: Sequence[Experiment], path: Path) -> None:
        self._path = path
        self._is_lecture = len(experiments) > 1
        self._slides = []
        for experiment in experiments:
            check_output(path, [PAGE], experiment)
            with self._naming(experiment):
                self._slides.append(Slide(experiment))

    @property
    def notices(self) -> list[str]:
        """The slides' notices, each with its file's name in a lecture."""
        notices = []
        for slide in self._slides:
            name = self._name_of(slide.experiment)
            notices += [f"{name}: {text}" if name else text for text in slide.notices]
        return notices

    def _name_of(self, experiment: Experiment) -> str:
        source = experiment.origin.path
        return source.name if source and self._is_lecture else ""

    def _naming(self, experiment: Experiment) -> AbstractContextManager[None]:
        """Say which of a lecture's slides any error is about."""
        name = self._name_of(experiment)
        return within(name) if name else nullcontext()

    def save(self, progress: Progress) -> None:
        """Play the slides and write the file, telling `progress` how far it is."""
        scripts = []
        first: Item = {}
        for number, slide in enumerate(self._slides):
            with self._naming(slide.experiment):
                sampled = slide.sample(_share_of(progress, number, len(self._slides)))
            first = first or sampled
            scripts.append(as_script_json(sampled))
            if sum(map(len, scripts)) > MAX_PAGE_BYTES:
                raise InputError(
                    f"The page would be over the limit of {MAX_PAGE_BYTES / 1e6:g} MB. "
                    "Make it shorter, or take fewer frames a second."
                )
        experiments = [slide.experiment for slide in self._slides]
        with writing(self._path, PAGE, experiments[0]) as file:
            file.write(page_html(experiments, scripts, first).encode())

    def save_offscreen(self) -> None:
        """Make the page in a program that has no window, with a progress bar and its notices."""
        with progress_bar("Making the page") as progress:
            self.save(progress)
        notice(*self.notices)


def _share_of(progress: Progress, number: int, count: int) -> Progress:
    """Make a callback for one of `count` equal stages, counted from 0."""
    return lambda fraction: progress((number + fraction) / count)


def save_lecture(folder: Path, path: Path, open_slide: Callable[[Path], Experiment]) -> None:
    """Make the page of a lecture, in a program that has no window.

    Args:
        folder: The lecture's folder, or a page that was made from one.
        path: Ends in .html.
        open_slide: Opens one of its files, with any changes.
    """
    check_output(path, [PAGE], None)
    lecture = read_folder(folder)
    if path.resolve() in lecture.paths:
        raise InputError(f"Cannot write {path}: it is one of the slides. Choose another name.")
    notice(*(f"Left out {fault}" for fault in lecture.faults))
    experiments = []
    for source in lecture.paths:
        with within(source.name):
            experiments.append(open_slide(source))
    Page(experiments, path).save_offscreen()
