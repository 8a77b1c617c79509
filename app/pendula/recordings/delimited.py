"""Text as rows of cells: which separator it has, and how lines with spaces between their cells are split."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pendula.errors import InputError, quoted
from pendula.progress import Progress
from pendula.recordings.cells import is_number
from pendula.recordings.grid import Grid, grid_of
from pendula.recordings.headings import COMMENT, RUN_LABEL, printable
from pendula.recordings.limits import check_shape

SEPARATORS = "\t;|, "  # in the order of preference
LONGEST_LINE = 100_000
SAMPLED = 20_000  # characters at each end of the text, and in its middle

_STARTS = frozenset("0123456789-+.−")
_HEADING = re.compile(rf'"([^"]*)"|({RUN_LABEL}|[^\s(\[]*(?: *(?:\([^()]*\)|\[[^][]*\]))+\S*|\S+(?: / \S+)?)')
_PAIR = re.compile(r"(-?\d+,\d+(?:[eE][-+]?\d+)?|NaN|),")


def read_delimited(text: str, progress: Progress) -> Grid:
    check_shape(text.count("\n"), 1)
    lines, sample = _lines(text, progress), _sample(text)
    separator = max(SEPARATORS, key=lambda each: _fitness(sample, each))
    if separator == " ":
        return grid_of(_spaced(lines, sample), " ")
    if separator == "," and (width := _paired_width(sample)):
        grid = grid_of(_paired(lines, width), ",")
        grid.notices.append("Commas are both its separators and its decimal marks: each two parts are one number.")
        return grid
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return grid_of(reader, separator)
    except csv.Error:
        raise InputError(f"A quote above line {reader.line_num:,} is never closed. Remove it.") from None


def _lines(text: str, progress: Progress) -> Iterator[str]:
    start = 0
    while start < len(text):
        progress(start / len(text))
        end = text.find("\n", start + 500_000) + 1 or len(text)
        lines = text[start:end].removesuffix("\n").split("\n")
        if max(map(len, lines)) > LONGEST_LINE:
            raise InputError(f"It has a line of over {LONGEST_LINE:,} characters. A table has a line for each moment.")
        yield from (line + "\n" for line in lines) if '"' in text[start:end] else lines
        start = end


def _sample(text: str) -> list[str]:
    if len(text) <= 3 * SAMPLED:
        return text.split("\n")
    pieces = [text[start : start + SAMPLED].split("\n") for start in (0, len(text) // 2, len(text) - SAMPLED)]
    return [*pieces[0][:-1], *pieces[1][1:-1], *pieces[2][1:]] or [text[:SAMPLED]]


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        spaced = " ".join(line.split()) if separator == " " else line
        return next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
    return []


def _fitness(sample: list[str], separator: str) -> tuple[int, bool]:
    """The digits that end up in numbers, and whether it parts any at all. csv.Sniffer is misled by decimal commas."""
    some = sample[:: len(sample) // 150 + 1]
    rows = [(len(row), "".join(filter(is_number, row))) for row in (_split(line, separator) for line in some)]
    return sum(sum(map(str.isdecimal, numbers)) for _, numbers in rows), any(n > 1 and each for n, each in rows)


def _is_data(line: str) -> bool:
    return line.lstrip()[:1] in _STARTS


def _spaced(lines: Iterable[str], sample: list[str]) -> Iterator[list[str]]:
    """Tracker puts one space after each cell, even an empty one. Others line their columns up with several."""
    data = [line.split(" ") for line in sample if _is_data(line)]
    is_exact = len({*map(len, data)}) == 1 and all(row[0] for row in data) and all(map(any, zip(*data, strict=True)))
    is_exact = is_exact and not any("\t" in line for line in sample)
    width = (
        len(data[0])
        if is_exact
        else max(
            (sum(map(is_number, line.split())) and len(line.split()) for line in sample if _is_data(line)), default=0
        )
    )
    for line in lines:
        line = line.removesuffix("\n")
        cells = line.split(" ") if is_exact else line.split()
        if is_exact and len(cells) == width + 1 and not cells[-1] and not _has_units(line):  # Tracker's header
            yield cells
        elif _is_data(line):
            yield cells if len(cells) == width else line.split()
        else:
            yield _headings(line, width)


def _has_units(line: str) -> bool:
    return any(sign in line for sign in '(["#%')


def _headings(line: str, width: int) -> list[str]:
    """A name may hold spaces, as in `Time (s)`. A line with more words than there are columns is a title."""
    mark = found[0] if (found := COMMENT.match(line := line.strip())) else ""
    text = line[len(mark) :].strip()
    for cells in (
        [in_quotes or plain for in_quotes, plain in _HEADING.findall(text[:2_000])],
        re.split(r"\s\s+|\t", text),
    ):
        if len(parts := text.split(",")) == width > 1:
            cells = parts
        if cells and (len(cells) <= width or not width):
            return [mark + cells[0], *cells[1:]]
    return [line]


def _paired_width(sample: list[str]) -> int:
    """The number of columns if commas are the decimal marks too, as Tracker can write them, and otherwise 0."""
    data = [line for line in sample if _is_data(line) and "," in line]
    if not data or any("." in line or '"' in line or ", " in line for line in data[-50:]):
        return 0
    headers = [line for line in sample[: sample.index(data[-1])] if line.strip(", ") and not _is_data(line)]
    names = max((len(_split(line.rstrip(", "), ",")) for line in headers), default=0)
    cells = max(line.rstrip(", ").count(",") + 1 for line in data)
    looks_split = next((line for line in data if re.search(r",0\d|(?:^|,)-0,|,\d+[eE]", line)), "")
    if cells <= names or (names < 2 and not looks_split):
        return 0
    if names and all(len(_pairs(line)) == names for line in data):
        return names
    if looks_split or len({line.count(",") for line in data}) > 1:
        raise _both_commas(looks_split or max(data, key=lambda line: line.count(",")))
    return 0


def _pairs(line: str) -> list[str]:
    cells = _PAIR.findall(line := line.strip() + ",")
    return cells if ",".join(cells) + "," == line else []


def _paired(lines: Iterable[str], width: int) -> Iterator[list[str]]:
    for line in lines:
        cells = _pairs(line) if _is_data(line) else _split(line, ",")
        if _is_data(line) and len(cells) != width:
            raise _both_commas(line)
        yield cells


def _both_commas(line: str) -> InputError:
    return InputError(
        f"In {quoted(printable(line))} a comma could be a separator or a decimal mark. "
        "Export it with semicolons or tabs, or give each column a name in the first line."
    )
