"""PNG files that carry the experiment which made them."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from PIL import Image, PngImagePlugin

from pendula.errors import ForeignFile, InputError
from pendula.experiment.experiment import Experiment
from pendula.files.linked_files import exported_text
from pendula.files.output import PICTURE, writing

KEY = "pendula"
SIGNATURE = b"\x89PNG"


def save_picture(
    path: Path, image: Image.Image, experiment: Experiment, overwrite: bool = True
) -> None:
    with writing(path, PICTURE, experiment, overwrite) as file:
        notes = PngImagePlugin.PngInfo()
        notes.add_itxt(KEY, exported_text(experiment))
        image.save(
            file, "PNG", pnginfo=notes, compress_level=6 if image.width * image.height < 2e7 else 2
        )


def save_numbered(path: Path, image: Image.Image, experiment: Experiment) -> Path:
    """As name-0001.png, or with the number after the highest that is there."""
    pattern = re.compile(rf"{re.escape(path.stem)}-([0-9]{{4,}})\.png", re.IGNORECASE)
    taken = [
        int(found[1]) for each in path.parent.iterdir() if (found := pattern.fullmatch(each.name))
    ]
    for number in count(max(taken, default=0) + 1):
        with suppress(FileExistsError):  # another process was first
            save_picture(
                numbered := path.with_stem(f"{path.stem}-{number:04}"),
                image,
                experiment,
                overwrite=False,
            )
            break
    return numbered


def embedded_text(path: Path) -> str:
    try:
        with PngImagePlugin.PngImageFile(
            path
        ) as picture:  # reads no pixels, however many there are
            text = picture.info.get(KEY)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"The picture is damaged: {error}.") from None
    if not isinstance(text, str):
        raise ForeignFile("picture")
    return text
