"""SVG and PDF files that carry the experiment which made them."""

from __future__ import annotations

import io
import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError, iterparse

from pendula.errors import ForeignFile, InputError
from pendula.experiment.experiment import Experiment
from pendula.files.linked_files import exported_text
from pendula.files.output import FIGURE, writing
from pendula.files.video import MARK

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ATTACHMENT = "experiment.toml"  # in a PDF
DESCRIPTION = "{http://purl.org/dc/elements/1.1/}description"  # in an SVG
SVG_HEAD = 8_000_000  # bytes that are read: enough for the largest experiment, escaped
LARGEST_PDF = 500_000_000
RASTER_DPI = 400  # of clouds of dots


def is_svg(start: bytes) -> bool:
    return (
        start.removeprefix(b"\xef\xbb\xbf")
        .lstrip()
        .startswith((b"<?xml", b"<svg", b"<!DOCTYPE svg", b"<!--"))
    )


def is_pdf(start: bytes) -> bool:
    return start.startswith(b"%PDF-")


def save_vector(path: Path, figure: Figure, experiment: Experiment) -> None:
    """As SVG or PDF, by the suffix. Neither holds a date, so the same figure gives the same bytes."""
    text = exported_text(experiment)
    with writing(path, FIGURE, experiment) as file:
        if path.suffix.lower() == ".svg":
            text = re.sub(
                r"[\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):x}", text
            )  # not allowed in XML
            notes = {"Creator": "Pendula", "Date": None, "Description": MARK + text}
            figure.savefig(file, format="svg", dpi=RASTER_DPI, metadata=notes)
        else:
            from pypdf import PdfWriter

            notes = {"Creator": "Pendula", "CreationDate": None}
            figure.savefig(page := io.BytesIO(), format="pdf", dpi=RASTER_DPI, metadata=notes)
            document = PdfWriter(clone_from=page)
            document.add_attachment(ATTACHMENT, text.encode())
            document.write(
                drawn := io.BytesIO()
            )  # it asks for its place in the file, which a pipe cannot tell
            file.write(drawn.getbuffer())


def svg_text(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(SVG_HEAD)
    if b"<!ENTITY" in head:  # ours have none, and they can name other files or swell without end
        raise ForeignFile("figure")
    try:
        for _, element in iterparse(io.BytesIO(head)):
            if element.tag == DESCRIPTION and (element.text or "").startswith(MARK):
                return str(element.text)
    except (ParseError, LookupError, ValueError) as error:  # the last two for an unknown encoding
        if len(head) < SVG_HEAD:
            raise InputError(f"The figure is damaged: {error}.") from None
    raise ForeignFile("figure")


def pdf_text(path: Path) -> bytes:
    from pypdf import PdfReader

    if path.stat().st_size > LARGEST_PDF:
        raise InputError("The PDF is larger than the limit of 500 MB.")
    logging.getLogger("pypdf").setLevel(
        logging.CRITICAL
    )  # it remarks on each flaw that it gets past
    with path.open("rb") as file:
        try:
            found = PdfReader(file).attachments.get(ATTACHMENT)
        except Exception:  # a damaged file can fail anywhere in pypdf, in any way
            raise InputError("The PDF is damaged, or locked with a password.") from None
    if not found:
        raise ForeignFile("figure")
    return found[0]
