"""PNG, SVG and PDF files that carry the experiment which made them.

A PNG has it in a text chunk, an SVG in its description, and a PDF as an attachment.
"""

from __future__ import annotations

import io
import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from xml.etree.ElementTree import ParseError, iterparse

from PIL import Image, PngImagePlugin

from pendula.errors import ForeignFile, InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.paper import Paper
from pendula.files.linked_files import exported_text
from pendula.files.output import FIGURE, PICTURE, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Begins an SVG's description or a film's comment, to tell ours from those of other programs.
EXPERIMENT_MARK = "# Pendula experiment\n"
PNG_KEYWORD = "pendula"
PDF_ATTACHMENT = "experiment.toml"
SVG_DESCRIPTION_TAG = "{http://purl.org/dc/elements/1.1/}description"

LARGE_PICTURE = 2e7  # pixels, from which a PNG is compressed less, to save time
RASTER_DPI = 400  # of clouds of dots, in an SVG or PDF
SVG_HEAD_BYTES = 8_000_000  # that are read: enough for the largest experiment, escaped
MAX_PDF_BYTES = 500_000_000

_SVG_SIZE = re.compile(rb'width="[0-9.]+pt" height="[0-9.]+pt"')


# PNG


def is_png(start: bytes) -> bool:
    """Say whether a file that begins with the bytes `start` is a PNG."""
    return start.startswith(b"\x89PNG")


def save_picture(
    path: Path,
    image: Image.Image,
    experiment: Experiment,
    overwrite: bool = True,
    paper: Paper | None = None,
) -> None:
    """Save a PNG.

    Args:
        path: The file.
        image: Its pixels.
        experiment: Is stored in it.
        overwrite: If False, a name that is taken raises FileExistsError.
        paper: Gives the width at which it is to be printed, if it has one.
    """
    dpi = (image.width / paper.width,) * 2 if paper else None
    compression = 6 if image.width * image.height < LARGE_PICTURE else 2
    with writing(path, PICTURE, experiment, overwrite) as file:
        chunks = PngImagePlugin.PngInfo()
        chunks.add_itxt(PNG_KEYWORD, exported_text(experiment))
        image.save(file, "PNG", pnginfo=chunks, compress_level=compression, dpi=dpi)


def save_numbered(path: Path, image: Image.Image, experiment: Experiment) -> Path:
    """Save a PNG as name-0001.png, or with the number after the highest that is there.

    Args:
        path: The name without a number, such as name.png.
        image: Its pixels.
        experiment: Is stored in it.

    Returns:
        The file that was written.
    """
    number = _highest_number(path)
    while True:
        number += 1
        numbered = path.with_stem(f"{path.stem}-{number:04}")
        try:
            save_picture(numbered, image, experiment, overwrite=False)
        except FileExistsError:  # another process was first
            continue
        return numbered


def _highest_number(path: Path) -> int:
    """Find the highest number among the pictures of this name in its folder, or 0."""
    pattern = re.compile(rf"{re.escape(path.stem)}-([0-9]{{4,}})\.png", re.IGNORECASE)
    matches = [pattern.fullmatch(file.name) for file in path.parent.iterdir()]
    return max((int(match[1]) for match in matches if match), default=0)


def png_text(path: Path) -> str:
    """Read the experiment's text from the PNG at `path`. No pixels are read, however many."""
    try:
        with PngImagePlugin.PngImageFile(path) as picture:
            text = picture.info.get(PNG_KEYWORD)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"The picture is damaged: {error}.") from None
    if not isinstance(text, str):
        raise ForeignFile("picture")
    return text


# SVG and PDF


def is_svg(start: bytes) -> bool:
    """Say whether a file that begins with the bytes `start` may be an SVG."""
    byte_order_mark = b"\xef\xbb\xbf"
    text = start.removeprefix(byte_order_mark).lstrip()
    return text.startswith((b"<?xml", b"<svg", b"<!DOCTYPE svg", b"<!--"))


def is_pdf(start: bytes) -> bool:
    """Say whether a file that begins with the bytes `start` is a PDF."""
    return start.startswith(b"%PDF-")


def save_vector(
    path: Path, figure: Figure, experiment: Experiment, paper: Paper | None = None
) -> None:
    """Save an SVG or a PDF. Neither holds a date, so the same figure gives the same bytes.

    Args:
        path: The file, whose suffix chooses the format.
        figure: What to draw.
        experiment: Is stored in it.
        paper: Gives a width to which the whole figure is scaled, with its lettering and lines.
    """
    text = exported_text(experiment)
    scale = paper.width / figure.get_figwidth() if paper else 1
    with writing(path, FIGURE, experiment) as file:
        if path.suffix.lower() == ".svg":
            _write_svg(file, figure, scale, text)
        else:
            _write_pdf(file, figure, scale, text)


def _write_svg(file: BinaryIO, figure: Figure, scale: float, experiment_text: str) -> None:
    # XML forbids these two characters, so they go in as TOML's escapes.
    text = experiment_text.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
    metadata = {"Creator": "Pendula", "Date": None, "Description": EXPERIMENT_MARK + text}
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", dpi=RASTER_DPI * scale, metadata=metadata)
    # The drawing keeps its own units, in the viewBox, and is scaled to this size.
    width, height = 72 * scale * figure.get_size_inches()
    size = f'width="{width:.3f}pt" height="{height:.3f}pt"'
    file.write(_SVG_SIZE.sub(size.encode(), drawing.getvalue(), count=1))


def _write_pdf(file: BinaryIO, figure: Figure, scale: float, experiment_text: str) -> None:
    from pypdf import PdfWriter

    page = io.BytesIO()
    metadata = {"Creator": "Pendula", "CreationDate": None}
    figure.savefig(page, format="pdf", dpi=RASTER_DPI * scale, metadata=metadata)
    document = PdfWriter(clone_from=page)
    if scale != 1:  # pypdf reads the whole drawing to scale it
        document.pages[0].scale_by(scale)
        document.pages[0].compress_content_streams()
    document.add_attachment(PDF_ATTACHMENT, experiment_text.encode())
    whole = io.BytesIO()  # pypdf asks for its position in the file, which a pipe cannot tell
    document.write(whole)
    file.write(whole.getbuffer())


def svg_text(path: Path) -> str:
    """Read the experiment's text from the SVG at `path`."""
    with path.open("rb") as file:
        head = file.read(SVG_HEAD_BYTES)
    if b"<!ENTITY" in head:  # ours have none, and they can name other files or swell without end
        raise ForeignFile("figure")
    try:
        for _, element in iterparse(io.BytesIO(head)):
            text = element.text
            if element.tag == SVG_DESCRIPTION_TAG and text and text.startswith(EXPERIMENT_MARK):
                return str(text)
    except (ParseError, LookupError, ValueError) as error:  # the last two for an unknown encoding
        was_read_whole = len(head) < SVG_HEAD_BYTES
        if was_read_whole:
            raise InputError(f"The figure is damaged: {error}.") from None
    raise ForeignFile("figure")


def pdf_text(path: Path) -> bytes:
    """Read the experiment's text, still encoded, from the PDF at `path`."""
    from pypdf import PdfReader

    if path.stat().st_size > MAX_PDF_BYTES:
        raise InputError("The PDF is larger than the limit of 500 MB.")
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each flaw that it gets past
    with path.open("rb") as file:
        try:
            attachments = PdfReader(file).attachments.get(PDF_ATTACHMENT)
        except Exception:  # a damaged file can fail anywhere in pypdf, in any way
            raise InputError("The PDF is damaged, or locked with a password.") from None
    if not attachments:
        raise ForeignFile("figure")
    return attachments[0]
