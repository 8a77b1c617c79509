"""Text as rows of cells: which separator it has, and whether its commas are decimal marks too."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from pendula.errors import InputError, quoted
from pendula.progress import Progress
from pendula.recordings.headings import COMMENT, printable
from pendula.recordings.limits import check_shape
from pendula.recordings.readers.cells import is_gap, is_number
from pendula.recordings.readers.grid import Grid, grid_of
from pendula.recordings.readers.labelled import STAMP, labels_in, split_at_labels
from pendula.recordings.readers.spaces import is_data, split_at_spaces

SEPARATORS = "\t;|, "  # in the order of preference
LONGEST_LINE = 100_000
SAMPLED = 20_000  # characters at each end of the text, and in its middle
JUDGED = 50  # lines at each end of that sample, and in its middle

_PAIR = re.compile(r"(-?\d+,\d+(?:[eE][-+]?\d+)?|NaN|),")
_STAMP = re.compile(rf"(?m)^{STAMP.pattern}(?=(-?\d)?)")


def read_delimited(text: str, progress: Progress) -> Grid:
    check_shape(text.count("\n"), 1)
    sample = _sample(text)
    if labels := labels_in(sample):
        return replace(grid_of(split_at_labels(_lines(text, progress), labels), "\t"), added=1)
    separator = max(SEPARATORS, key=lambda each: _fitness(sample, each))
    if any(map(_STAMP.match, sample)):
        separator = max(
            SEPARATORS, key=lambda each: _fitness([_STAMP.sub("", line) for line in sample], each)
        )
        text = _STAMP.sub(lambda found: (found[1] if found[2] else "clock") + separator, text)
        sample = _sample(text)
    if separator in ", " and _has_wide_commas(sample):
        text, separator = text.replace(", ", ";"), ";"
    lines = _lines(text, progress)
    if separator == " ":
        return grid_of(split_at_spaces(lines, sample), " ")
    if separator == "," and (width := _paired_width(sample)):
        grid = grid_of(_paired(lines, width), ",")
        grid.notices.append(
            "Commas are both its separators and its decimal marks: each two parts are one number."
        )
        return grid
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return grid_of(reader, separator)
    except csv.Error:
        raise InputError(
            f"A quote above line {reader.line_num:,} is never closed. Remove it."
        ) from None


def _lines(text: str, progress: Progress) -> Iterator[str]:
    start = 0
    while start < len(text):
        progress(start / len(text))
        end = text.find("\n", start + 500_000) + 1 or len(text)
        lines = text[start:end].removesuffix("\n").split("\n")
        if max(map(len, lines)) > LONGEST_LINE:
            raise InputError(
                f"It has a line of over {LONGEST_LINE:,} characters. A table has a line for each moment."
            )
        yield from (line + "\n" for line in lines) if '"' in text[start:end] else lines
        start = end


def _sample(text: str) -> list[str]:
    if len(text) <= 3 * SAMPLED:
        return text.split("\n")
    pieces = [
        text[start : start + SAMPLED].split("\n")
        for start in (0, len(text) // 2, len(text) - SAMPLED)
    ]
    return [*pieces[0][:-1], *pieces[1][1:-1], *pieces[2][1:]] or [text[:SAMPLED]]


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        spaced = " ".join(line.split()) if separator == " " else line
        return next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
    return []


def _judged(sample: list[str]) -> list[str]:
    """Runs of lines with digits. A stride could fall in step with blank lines or comments, and see nothing else."""
    lines = [line for line in sample if re.search(r"\d", line) and not COMMENT.match(line)]
    if len(lines) <= 3 * JUDGED:
        return lines
    middle = len(lines) // 2
    return [*lines[:JUDGED], *lines[middle : middle + JUDGED], *lines[-JUDGED:]]


def _fitness(sample: list[str], separator: str) -> int:
    """The digits that it sets apart as numbers. csv.Sniffer is misled by decimal commas and by titles."""
    some = _judged(sample)
    if separator == ",":  # 5 100,5 is two numbers
        some = [re.sub(r"(?<=\d) (?=\d{3},)", "_", line) for line in some]
    rows = [row for line in some if len(row := _split(line, separator)) > 1]
    return sum(
        character.isdecimal()
        for row in rows
        for cell in filter(is_number, row)
        for character in cell
    )


def _has_wide_commas(sample: list[str]) -> bool:
    """As in `0,5, 1,25`, where a comma with a space is a separator, and one without is inside a number."""
    rows = [line.strip().split(", ") for line in sample if is_data(line)]
    if (
        len(widths := {*map(len, rows)}) != 1
        or widths == {1}
        or not any("," in "".join(row) for row in rows)
    ):
        return False
    header = [line for line in sample[:50] if "," in line and not is_data(line)][-1:]
    fits = all(line.count(",") == line.count(", ") == len(rows[0]) - 1 for line in header)
    return fits and all(is_number(cell) or is_gap(cell) for row in rows[:150] for cell in row)


def _paired_width(sample: list[str]) -> int:
    """The number of columns if commas are the decimal marks too, as Tracker can write them, and otherwise 0."""
    data = [
        line
        for line in sample
        if re.fullmatch(r"[-\d,eENa]*\d[-\d,eENa]*", line.strip()) and "," in line
    ]
    if 2 * len(data) <= sum(map(is_data, sample)):
        return 0
    above = [
        line for line in sample[: sample.index(data[0])] if line.strip(", ") and not is_data(line)
    ]
    header = next((line for line in reversed(above) if "," in line), above[-1] if above else "")
    names = len(_split(header.rstrip(", "), ","))
    longest = max(data, key=lambda line: line.rstrip(", ").count(","))
    looks_split = next((line for line in data if re.search(r",0\d|(?:^|,)-0,|,\d+[eE]", line)), "")
    if longest.rstrip(", ").count(",") < names or (names < 2 and not looks_split):
        return 0
    if all(len(_pairs(line)) == names for line in data):
        return names
    raise _both_commas(looks_split or longest)


def _pairs(line: str) -> list[str]:
    cells = _PAIR.findall(line := line.strip() + ",")
    return cells if ",".join(cells) + "," == line else []


def _paired(lines: Iterable[str], width: int) -> Iterator[list[str]]:
    for line in lines:
        cells = _pairs(line) if is_data(line) else _split(line, ",")
        if is_data(line) and len(cells) != width:
            raise _both_commas(line)
        yield cells


def _both_commas(line: str) -> InputError:
    return InputError(
        f"The line {quoted(printable(line))} does not fit the header: a comma could be a separator or a decimal mark. "
        "Correct it, export the file with semicolons or tabs, or name each column in the first line."
    )
