"""How a web page carries the experiments that made it: as a list in JSON, near its top.

A page with several is a lecture. Its slides are then named as in a browser: lecture.html#3.
"""

import json
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from pendula.errors import ForeignFile, InputError
from pendula.experiment.experiment import Experiment
from pendula.files.linked_files import exported_text

MAX_LINES_BEFORE = 50  # that are searched for the list
MAX_LINE_BYTES = 200_000_000

_OPENING = '<script type="application/json" id="pendula-experiments">'
_ELEMENT = re.compile(rf"{re.escape(_OPENING)}([^<]*)".encode())


def is_page(start: bytes) -> bool:
    """Say whether a file that begins with the bytes `start` is HTML."""
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype )?html", start, re.IGNORECASE))


def as_script_json(value: object) -> str:
    """Write a `value` as one line of JSON, in which no text can end the script that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def experiments_element(experiments: Sequence[Experiment]) -> str:
    """Write the element that holds a page's `experiments`."""
    texts = [exported_text(experiment) for experiment in experiments]
    return f"{_OPENING}{as_script_json(texts)}</script>"


def page_texts(path: Path) -> list[str]:
    """Read the text of each experiment from the page at `path`."""
    with path.open("rb") as file:
        lines = islice(iter(lambda: file.readline(MAX_LINE_BYTES), b""), MAX_LINES_BEFORE)
        element = next(filter(None, map(_ELEMENT.search, lines)), None)
    if not element:
        raise ForeignFile("page")
    try:
        texts = json.loads(element[1])
    except (ValueError, RecursionError):
        texts = None
    if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
        raise InputError("The page is damaged: its experiments cannot be read.")
    return texts


def page_text(path: Path, slide: int | None) -> str:
    """Read one experiment's text from the page at `path`. A lecture needs a `slide`, from 1."""
    texts = page_texts(path)
    if slide is None and len(texts) == 1:
        return texts[0]
    if slide is None or not 1 <= slide <= len(texts):
        first = slide_path(path, 1).name
        raise InputError(f"It has slides 1 to {len(texts)}. Name one of them, as in {first}.")
    return texts[slide - 1]


def slide_path(page: Path, number: int) -> Path:
    """Name the slide with this `number`, from 1, in a lecture's `page`."""
    return page.with_name(f"{page.name}#{number}")
