"""PNG files that carry the experiment which made them."""

from pathlib import Path

from PIL import Image, PngImagePlugin

from pendula.errors import InputError
from pendula.files.output import replacing
from pendula.simulation.document import dump
from pendula.simulation.experiment import Experiment

KEY = "pendula"
SIGNATURE = b"\x89PNG"


def save_picture(path: Path, image: Image.Image, experiment: Experiment) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt(KEY, dump(experiment))
    with replacing(path) as file:
        image.save(file, "PNG", pnginfo=notes, compress_level=6 if image.width * image.height < 2e7 else 2)


def embedded_text(path: Path) -> str:
    try:
        with PngImagePlugin.PngImageFile(path) as picture:  # reads no pixels, however many there are
            text = picture.info.get(KEY)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"The picture is damaged: {error}.") from None
    if not isinstance(text, str):
        raise InputError(
            "This picture holds no experiment. Only those that Pendula saved do, and editors may strip it."
        )
    return text
