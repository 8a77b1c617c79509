"""A SOURCE: a scene's name, scene:preset, an experiment file, or a picture, figure or film that Pendula saved."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pendula.errors import InputError, within
from pendula.experiment import catalogue
from pendula.experiment.document import parse
from pendula.experiment.editing import rewritten
from pendula.experiment.experiment import Experiment, Origin
from pendula.experiment.file_contents import MAX_TEXT_BYTES, decode, kind_of, read_text
from pendula.files import pictures, vectors, video
from pendula.files.linked_files import located, portable
from pendula.files.output import EXPERIMENT, writing
from pendula.recordings.latest import is_plain_file


def open_source(source: str | os.PathLike[str]) -> Experiment:
    text = os.fspath(source)
    name, _, preset = text.partition(":")
    if isinstance(source, str) and catalogue.is_scene(name):
        return (
            parse(catalogue.preset(catalogue.scene_name(name), preset).read_text("utf-8"))
            if preset
            else Experiment.of(name)
        )
    if isinstance(source, str) and not set(text) & set("./\\") and not os.path.lexists(text):
        catalogue.scene_name(name)  # fails with the nearest name
    return open_file(Path(text))


def is_recording(path: Path) -> bool:
    """By its suffix. But an experiment may be kept in a .txt too."""
    from pendula.recordings.reading import SUFFIXES

    if path.suffix.lower() not in SUFFIXES:
        return False
    with suppress(OSError, InputError):
        if path.is_file() and path.stat().st_size <= MAX_TEXT_BYTES:
            return not re.search(
                r"(?m)^[ \t]*(scene[ \t]*=[ \t]*['\"]|\[system[].])", decode(path.read_bytes())
            )
    return True


def open_file(path: Path) -> Experiment:
    text = stored_text(path)
    with within(path):
        return experiment_in(text, path.resolve())


def experiment_in(text: str, path: Path | None) -> Experiment:
    """Of a text that is in that file, or is meant for it."""
    experiment = replace(parse(text), origin=Origin(text, path))
    return located(experiment, path)


def stored_text(path: Path) -> str:
    """That of an experiment file, or the one inside a picture, figure or film."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        with within(path):
            if data.startswith(pictures.SIGNATURE):
                data = pictures.embedded_text(path).encode()
            elif video.is_film(data):
                data = video.embedded_text(path).encode()
            elif vectors.is_svg(data):
                data = vectors.svg_text(path).encode()
            elif vectors.is_pdf(data):
                data = vectors.pdf_text(path)
            elif kind := kind_of(data, path.stat().st_size):
                raise InputError(f"It is {kind}, not an experiment.")
            return decode(data)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def save_experiment(path: Path, experiment: Experiment) -> None:
    """Only the lines that must change do: in the file that is there if it has this system, or else in the source."""
    texts = [experiment.origin.text]
    with suppress(InputError):
        if is_plain_file(path):
            texts.insert(0, read_text(path))
    text = rewritten(portable(experiment, path), *texts)
    with writing(path, EXPERIMENT, experiment) as file:
        file.write(text.encode())
