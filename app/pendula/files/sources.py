"""Opening and saving experiments: one from any source, or a folder of them as a lecture.

A *source* is a scene's name, scene:preset, an experiment file, or a picture, figure, film or page
that Pendula saved. One slide of a lecture's page is named as in lecture.html#3.
"""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pendula.errors import ForeignFile, InputError, notice, within
from pendula.experiment import catalogue
from pendula.experiment.document import parse
from pendula.experiment.experiment import Experiment, Origin
from pendula.experiment.file_contents import MAX_TEXT_BYTES, decode, kind_of, read_text
from pendula.experiment.revision import revised
from pendula.files.linked_files import with_absolute_path, with_portable_path
from pendula.files.output import EXPERIMENT, PAGE, file_and_slide, writing
from pendula.files.pages import is_page, page_text, page_texts, slide_path
from pendula.recordings.latest import is_plain_file

LECTURE_SUFFIXES = (".toml", ".png", ".svg", ".pdf", ".mp4", ".gif", ".glb", ".html")
MAX_LECTURE_FILES = 500  # with those suffixes
EXPERIMENT_KEYS = {"format", "scene", "system", "values"}  # other programs' TOML has none of these

# A line that names a scene, or opens the [system] table or one inside it.
_EXPERIMENT_LINE = re.compile(r"(?m)^[ \t]*(scene[ \t]*=[ \t]*['\"]|\[system[].])")


def open_experiment(
    source: str | os.PathLike[str],
    values: Mapping[str, Any],
    tables: Mapping[str, Mapping[str, Any]],
) -> Experiment:
    """Open a scene or a file, change it, and give its notices.

    Args:
        source: As for `open_source`.
        values: New parameters and start values.
        tables: New settings, by table.
    """
    experiment = revised(open_source(source), values, **tables)
    notice(*experiment.notices)
    return experiment


def open_source(source: str | os.PathLike[str]) -> Experiment:
    """Open any `source`. Text may name a scene or a file, but a path object is always a file."""
    if not isinstance(source, str):
        return open_file(Path(source))
    name, _, preset = source.partition(":")
    if catalogue.is_scene(name):
        if not preset:
            return Experiment.of(name)
        preset_file = catalogue.preset(catalogue.scene_name(name), preset)
        return parse(preset_file.read_text("utf-8"))
    looks_like_path = any(character in source for character in "./\\")
    if not looks_like_path and not os.path.lexists(source):
        catalogue.scene_name(name)  # raises, and suggests the nearest scene
    return open_file(Path(source))


def open_file(path: Path) -> Experiment:
    """Open the experiment file, picture, figure, film or page at `path`."""
    text = stored_text(path)
    with within(path):
        return experiment_in(text, path.resolve())


def experiment_in(text: str, path: Path | None) -> Experiment:
    """Parse an experiment's `text`, which is in the file `path` or is meant for it."""
    experiment = replace(parse(text), origin=Origin(text, path))
    return with_absolute_path(experiment, path)


def stored_text(path: Path) -> str:
    """Read the text of the experiment file at `path`, or that inside a picture or the like."""
    path, slide = file_and_slide(path)
    try:
        with path.open("rb") as file:
            start = file.read(MAX_TEXT_BYTES + 1)  # one more, so that too large a file is noticed
        with within(path):
            if is_page(start):
                return decode(page_text(path, slide).encode(errors="replace"))
            return decode(_experiment_bytes(path, start))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _experiment_bytes(path: Path, start: bytes) -> bytes:
    """Take the experiment out of a file. Its first bytes, and not its name, tell the format."""
    from pendula.files.glb import glb_text, is_glb
    from pendula.files.pictures import is_pdf, is_png, is_svg, pdf_text, png_text, svg_text
    from pendula.files.video import film_text, is_film

    if is_png(start):
        return png_text(path).encode()
    if is_film(start):
        return film_text(path).encode()
    if is_glb(start):
        return glb_text(path).encode()
    if is_svg(start):
        return svg_text(path).encode()
    if is_pdf(start):
        return pdf_text(path)
    other_format = kind_of(start, path.stat().st_size)
    if other_format:
        raise InputError(f"It is {other_format}, not an experiment.")
    return start


def is_recording(path: Path) -> bool:
    """Say whether `path` has a recording's suffix, and is no experiment, as a .txt might be."""
    from pendula.recordings.reading import SUFFIXES

    if path.suffix.lower() not in SUFFIXES:
        return False
    with suppress(OSError, InputError):
        if path.is_file() and path.stat().st_size <= MAX_TEXT_BYTES:
            return not _EXPERIMENT_LINE.search(decode(path.read_bytes()))
    return True


def save_experiment(path: Path, experiment: Experiment) -> None:
    """Save `experiment` at `path`, keeping what the user wrote.

    The text is that of the file that is there, if it has the same system, or else that of the
    experiment's source. Only the lines that must change do.
    """
    from pendula.experiment.editing import rewritten

    earlier_texts = [experiment.origin.text]
    with suppress(InputError):
        if is_plain_file(path):
            earlier_texts.insert(0, read_text(path))
    text = rewritten(with_portable_path(experiment, path), *earlier_texts)
    with writing(path, EXPERIMENT, experiment) as file:
        file.write(text.encode())


# A folder, or a page with slides, as a lecture


class LectureFolder(NamedTuple):
    """The experiments in a folder, which are the slides of a lecture.

    Attributes:
        folder: Its absolute path, or that of the lecture's page.
        paths: The files that open, in order of their names.
        faults: For each of our files that is broken, its name and what is wrong.
    """

    folder: Path
    paths: list[Path]
    faults: list[str]


def is_lecture(path: Path) -> bool:
    """Say whether `path` is a folder, or a page with several slides."""
    with suppress(OSError):  # as for a name that is too long
        return path.is_dir() or bool(_slides_of_page(path))
    return False


def _slides_of_page(path: Path) -> list[Path]:
    """Name the slides of a lecture's page, or none if the file is anything else."""
    with suppress(OSError, InputError):
        if PAGE.is_promised_by(path) and is_plain_file(path):
            count = len(page_texts(path))
            return [slide_path(path, number + 1) for number in range(count) if count > 1]
    return []


def read_folder(
    folder: Path, progress: Callable[[float], None] = lambda fraction: None
) -> LectureFolder:
    """Try each file in `folder` that may hold an experiment, telling `progress` how far it is.

    A lecture's page will do for the folder.

    Raises:
        InputError: If none opens.
    """
    lecture = LectureFolder(folder.resolve(), [], [])
    candidates = _lecture_files(folder)
    for number, path in enumerate(candidates):
        progress(number / len(candidates))
        try:
            open_file(path)
        except InputError as error:
            if not _is_foreign(path, error):
                lecture.faults.append(_short_fault(path, error))
        else:
            lecture.paths.append(path.parent.resolve() / path.name)
    if lecture.paths:
        return lecture
    if lecture.faults:
        raise InputError(f"The folder {folder} holds no experiment that opens. {lecture.faults[0]}")
    raise InputError(
        f"The folder {folder} holds no experiment. Save some there, or pictures or films of them."
    )


def _lecture_files(folder: Path) -> list[Path]:
    """List, in order, the files in a folder that are not hidden and have a suffix of ours.

    A lecture's page is no slide, so it can be kept in the folder that it was made from.
    """
    files = _slides_of_page(folder)
    try:
        for path in () if files else folder.iterdir():
            is_hidden = path.name.startswith(".")
            is_ours = path.suffix.lower() in LECTURE_SUFFIXES and not is_hidden
            if is_ours and path.is_file() and not is_lecture(path):
                files.append(path)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    if len(files) > MAX_LECTURE_FILES:
        raise InputError(
            f"The folder {folder} has {len(files):,} files to open, "
            f"and the limit is {MAX_LECTURE_FILES}."
        )
    return sorted(files, key=_natural_order) if folder.is_dir() else files


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """Make a key for sorting names, by which "slide 2" comes before "slide 10"."""
    parts = re.split(r"([0-9]+)", path.stem.casefold())  # text and digits by turns
    words_and_numbers = [int(part) if index % 2 else part for index, part in enumerate(parts)]
    return words_and_numbers, path.name


def _short_fault(path: Path, error: InputError) -> str:
    """Shorten an error's message, by leaving out the file's folder and any list of choices."""
    message = str(error).replace(str(path), path.name)
    return message.partition(" Choose from:")[0]


def _is_foreign(path: Path, error: InputError) -> bool:
    """Say whether a file that would not open is another program's, and not a broken one of ours."""
    if path.suffix.lower() != ".toml":
        return isinstance(error, ForeignFile)
    try:
        with path.open("rb") as file:
            content = tomllib.loads(file.read(MAX_TEXT_BYTES).decode())
    except (OSError, ValueError, RecursionError):
        return False
    return EXPERIMENT_KEYS.isdisjoint(content)
