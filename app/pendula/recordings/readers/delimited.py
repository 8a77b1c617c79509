"""From text to rows of cells: which separator it has, and whether its commas are decimal marks too.

A sample of the lines decides how all are split. They may have a separator such as a tab or a comma,
spaces between cells whose names hold spaces too, or a label before each number.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pendula.errors import InputError, quoted
from pendula.progress import Progress
from pendula.recordings.headings import COMMENT, RUN_LABEL, printable
from pendula.recordings.limits import check_shape
from pendula.recordings.readers.cells import is_gap, is_number
from pendula.recordings.readers.grid import Grid, grid_of

SEPARATORS = "\t;|, "  # in the order of preference
MAX_LINE = 100_000  # characters
SAMPLED_CHARACTERS = 20_000  # at each end of the text, and in its middle
JUDGED_LINES = 50  # at each end of that sample, and in its middle

_CHARACTERS_AT_ONCE = 500_000  # between reports of progress
_NUMBER_STARTS = frozenset("0123456789-+.−")
# The time that Arduino's serial monitor puts in front of each line.
_STAMP = re.compile(r"(?m)^(?P<time>\d\d:\d\d:\d\d\.\d{3}) -> (?=(?P<number>-?\d)?)")
_STAMP_COLUMN = "clock"


def read_delimited(text: str, progress: Progress) -> Grid:
    """Split a text into cells, in whichever way its lines are written.

    Args:
        text: With plain line ends.
        progress: Told the fraction that has been read. It may raise to cancel.
    """
    check_shape(text.count("\n"), 1)
    sample = _sample_of(text)
    # Lines such as `time:0.14 angle:0.43` have no header, so one is added from their labels.
    labels = _labels_in(sample)
    if labels:
        grid = grid_of(_split_at_labels(_lines_of(text, progress), labels), "\t")
        return replace(grid, added_rows=1)

    separator = _best_separator([_STAMP.sub("", line) for line in sample])
    # Arduino's serial monitor puts the time of day in front of each line.
    if any(map(_STAMP.match, sample)):
        text = _with_stamps_as_cells(text, separator)
        sample = _sample_of(text)
    if separator in ", " and _has_spaced_commas(sample):
        text = text.replace(", ", ";")
        separator = ";"

    lines = _lines_of(text, progress)
    if separator == " ":
        return grid_of(_split_at_spaces(lines, sample), " ")
    if separator == ",":
        width = _width_with_decimal_commas(sample)
        if width:
            return _grid_with_decimal_commas(lines, width)
    return _grid_of_csv(lines, separator)


def _grid_of_csv(lines: Iterable[str], separator: str) -> Grid:
    """Read `lines` as CSV with this `separator`, or raise InputError for an unclosed quote."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return grid_of(reader, separator)
    except csv.Error:
        raise InputError(
            f"A quote above line {reader.line_num:,} is never closed. Remove it."
        ) from None


def _lines_of(text: str, progress: Progress) -> Iterator[str]:
    """Yield a text's lines, splitting a piece at a time so that not all are in memory at once."""
    start = 0
    while start < len(text):
        progress(start / len(text))
        line_feed = text.find("\n", start + _CHARACTERS_AT_ONCE)
        end = line_feed + 1 if line_feed >= 0 else len(text)
        piece = text[start:end]
        lines = piece.removesuffix("\n").split("\n")
        if max(map(len, lines)) > MAX_LINE:
            raise InputError(
                f"It has a line of over {MAX_LINE:,} characters. "
                "A table has a line for each moment."
            )
        if '"' in piece:  # a quoted cell may span lines, and the csv module then needs their ends
            lines = [line + "\n" for line in lines]
        yield from lines
        start = end


def _sample_of(text: str) -> list[str]:
    """Take whole lines from a text's beginning, middle and end."""
    size = SAMPLED_CHARACTERS
    if len(text) <= 3 * size:
        return text.split("\n")
    half = len(text) // 2
    beginning = text[:size].split("\n")[:-1]
    middle = text[half : half + size].split("\n")[1:-1]
    end = text[-size:].split("\n")[1:]
    lines = [*beginning, *middle, *end]
    return lines if lines else [text[:size]]


def _is_data(line: str) -> bool:
    """Say whether a line begins as a number does."""
    return line.lstrip(' \t"')[:1] in _NUMBER_STARTS


def _with_stamps_as_cells(text: str, separator: str) -> str:
    """Make each line's time stamp its first cell. On a line of words it becomes a column's name."""

    def as_cell(stamp: re.Match[str]) -> str:
        cell = stamp["time"] if stamp["number"] else _STAMP_COLUMN
        return cell + separator

    return _STAMP.sub(as_cell, text)


# Choosing the separator


def _best_separator(sample: list[str]) -> str:
    """Choose the separator that sets the most digits apart as numbers.

    csv.Sniffer is misled by decimal commas and by titles.
    """
    lines = _judged_lines(sample)
    return max(SEPARATORS, key=lambda separator: _digits_set_apart(lines, separator))


def _judged_lines(sample: list[str]) -> list[str]:
    """Take three runs of the lines that have digits, and are not comments.

    A stride could fall in step with blank lines or comments, and see nothing else.
    """
    lines = [line for line in sample if re.search(r"\d", line) and not COMMENT.match(line)]
    if len(lines) <= 3 * JUDGED_LINES:
        return lines
    middle = len(lines) // 2
    return [*lines[:JUDGED_LINES], *lines[middle : middle + JUDGED_LINES], *lines[-JUDGED_LINES:]]


def _digits_set_apart(lines: list[str], separator: str) -> int:
    """Count the digits in the cells that are numbers, in lines that this separator splits."""
    digits = 0
    for line in lines:
        if separator == ",":  # 5 100,5 is two numbers, so do not let 5 100 pass for one
            line = re.sub(r"(?<=\d) (?=\d{3},)", "_", line)
        cells = _split_line(line, separator)
        if len(cells) > 1:
            numbers = "".join(filter(is_number, cells))
            digits += sum(map(str.isdecimal, numbers))
    return digits


def _split_line(line: str, separator: str) -> list[str]:
    """Split one line as CSV. A malformed one has no cells."""
    if separator == " ":
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


# Commas that are both separators and decimal marks

_DECIMAL_COMMA_CELL = re.compile(r"(-?\d+,\d+(?:[eE][-+]?\d+)?|NaN|),")
_ONLY_NUMBERS_AND_COMMAS = re.compile(r"[-\d,eENa]*\d[-\d,eENa]*")
_HALF_A_NUMBER = re.compile(r",0\d|(?:^|,)-0,|,\d+[eE]")  # as in 1,05 or -0,5 or 1,5E-3


def _has_spaced_commas(sample: list[str]) -> bool:
    """Say whether lines are like `0,5, 1,25`, where only a comma with a space is a separator."""
    rows = [line.strip().split(", ") for line in sample if _is_data(line)]
    widths = {len(row) for row in rows}
    if len(widths) != 1 or widths == {1}:
        return False
    if not any("," in "".join(row) for row in rows):
        return False
    # Any header must agree: it has as many separators, and a space after every comma.
    headers = [line for line in sample[:JUDGED_LINES] if "," in line and not _is_data(line)]
    if headers:
        separators = len(rows[0]) - 1
        if not headers[-1].count(",") == headers[-1].count(", ") == separators:
            return False
    return all(_are_numbers_or_gaps(row) for row in rows[: 3 * JUDGED_LINES])


def _are_numbers_or_gaps(cells: list[str]) -> bool:
    return all(is_number(cell) or is_gap(cell) for cell in cells)


def _width_with_decimal_commas(sample: list[str]) -> int:
    """Count the columns if lines are like `0,5,1,25`, as Tracker can write them. Otherwise give 0.

    Raises InputError if the lines have more parts than the header, but not two for each name.
    """
    data = [
        line for line in sample if _ONLY_NUMBERS_AND_COMMAS.fullmatch(line.strip()) and "," in line
    ]
    if 2 * len(data) <= sum(map(_is_data, sample)):
        return 0
    header = _likely_header(sample[: sample.index(data[0])])
    names = len(_split_line(header.rstrip(", "), ","))
    widest = max(data, key=_count_parts)
    # A part such as 05 or -0 is no number by itself, and so shows a decimal comma.
    telltale = next((line for line in data if _HALF_A_NUMBER.search(line)), "")
    if _count_parts(widest) <= names or (names < 2 and not telltale):
        return 0
    if all(len(_decimal_comma_cells(line)) == names for line in data):
        return names
    raise _ambiguous_commas(telltale or widest)


def _count_parts(line: str) -> int:
    """Count what lies between a line's commas, without any empty parts at its end."""
    return line.rstrip(", ").count(",") + 1


def _likely_header(lines_above: list[str]) -> str:
    """Give the last line of words that has a comma, else the last line of words, else ""."""
    worded = [line for line in lines_above if line.strip(", ") and not _is_data(line)]
    for line in reversed(worded):
        if "," in line:
            return line
    return worded[-1] if worded else ""


def _decimal_comma_cells(line: str) -> list[str]:
    """Split `0,5,1,25` into 0,5 and 1,25. A line that has anything but such cells gives none."""
    line = line.strip() + ","
    cells = _DECIMAL_COMMA_CELL.findall(line)
    is_whole_line = ",".join(cells) + "," == line
    return cells if is_whole_line else []


def _grid_with_decimal_commas(lines: Iterable[str], width: int) -> Grid:
    grid = grid_of((_decimal_comma_row(line, width) for line in lines), ",")
    grid.notices.append(
        "Commas are both its separators and its decimal marks: each two parts are one number."
    )
    return grid


def _decimal_comma_row(line: str, width: int) -> list[str]:
    """Split a line of data into exactly so many cells, and a line of words at every comma."""
    if not _is_data(line):
        return _split_line(line, ",")
    cells = _decimal_comma_cells(line)
    if len(cells) != width:
        raise _ambiguous_commas(line)
    return cells


def _ambiguous_commas(line: str) -> InputError:
    return InputError(
        f"The line {quoted(printable(line))} does not fit the header: "
        "a comma could be a separator or a decimal mark. "
        "Correct it, export the file with semicolons or tabs, "
        "or name each column in the first line."
    )


# Spaces between cells, where a name may hold spaces too

_BRACKETED_UNIT = r"\([^()]*\)|\[[^][]*\]"
# Ways to find the headings in a line: each is a word with its unit; each runs up to a wider space;
# each runs up to a unit.
_HEADING_PATTERNS = [
    re.compile(rf'"[^"]*"|{RUN_LABEL}|[^\s(\[]*(?: *(?:{_BRACKETED_UNIT}))+\S*|\S+(?: / \S+)?'),
    re.compile(r"\S+(?: \S+)*"),
    re.compile(rf"\S.*?(?:{_BRACKETED_UNIT}| / \S+|$)"),
]
_MAX_HEADER = 2_000  # characters


def _split_at_spaces(lines: Iterable[str], sample: list[str]) -> Iterator[list[str]]:
    """Split lines of data at their spaces, and lines of words into as many headings as fit.

    `sample` has some of the lines, from which the number of columns is found. Where exactly one
    space parts the cells, as Tracker writes them, two spaces have an empty cell between them.
    """
    exact_width = _single_spaced_width(sample)
    width = exact_width if exact_width else _widest_numeric_row(sample)
    for line in lines:
        line = line.removesuffix("\n")
        if _is_data(line):
            line = line.replace('"', "")
            if exact_width and len(cells := line.split(" ")) == exact_width:
                yield cells
            else:
                yield line.split()
            continue
        cells = line.split()
        is_label_and_numbers = len(cells) == width > 2 and all(map(_is_data, cells[1:]))
        if is_label_and_numbers:
            yield cells
        elif tracker_header := _tracker_header(line, exact_width):
            yield tracker_header
        else:
            yield _split_headings(line, width)


def _widest_numeric_row(sample: list[str]) -> int:
    """Count the cells in the widest line of which at least half are numbers."""
    rows = [line.replace('"', "").split() for line in sample]
    widths = [len(cells) for cells in rows if 2 * sum(map(is_number, cells)) >= len(cells)]
    return max(widths, default=0)


def _single_spaced_width(sample: list[str]) -> int:
    """Count the columns if there is exactly one space between cells, even empty ones.

    Tracker writes so. Where several spaces line the columns up, this gives 0.
    """
    rows = [line.split(" ") for line in sample if _is_data(line)]
    if len({len(row) for row in rows}) != 1:
        return 0
    if not all(row[0] for row in rows) or any("\t" in line for line in sample):
        return 0
    width = len(rows[0])
    if all(any(column) for column in zip(*rows, strict=True)):
        return width
    # A column that is always empty may be only padding, unless a header names every column.
    headers = [_tracker_header(line, width) for line in sample[:10] if not _is_data(line)]
    if any(header and all(header) for header in headers):
        return width
    return 0


def _tracker_header(line: str, width: int) -> list[str]:
    """Split a header of Tracker's into so many cells, or give none if the line is not one.

    It has a space after each cell. A track's name, as in `mass A`, stands between empty ones.
    """
    if not width or not line.endswith(" ") or any(sign in line for sign in '(["#%'):
        return []
    at_every_space = line.split(" ")
    not_between_words = re.split(r"(?<!\S) | (?!\S)", line)
    for cells in (at_every_space, not_between_words):
        if len(cells) == width + 1:
            return cells[:-1]
    return []


def _split_headings(line: str, width: int) -> list[str]:
    """Split a line of words into the most headings that fit. One that has too many is a title.

    `width` is the number of columns. A heading may hold spaces, as "Angle (deg)" does, so several
    ways to split are tried. A title stays one cell, and a comment's mark stays on the first.
    """
    line = line.strip()
    comment = COMMENT.match(line)
    mark = comment[0] if comment else ""
    text = line[len(mark) : _MAX_HEADER].strip()
    ways = []
    for pattern in _HEADING_PATTERNS:
        ways.append([heading.strip('",') for heading in pattern.findall(text)])
    ways.append(text.split(","))
    fitting = [cells for cells in ways if 0 < len(cells) <= width]
    first, *others = max(fitting, key=len, default=[text])
    return [mark + first, *others]


# A label before each number, as Arduino's serial plotter takes them: `time:0.14 angle:0.4268`

_LABEL = r"[^\W\d][^:=,;|\t]{0,60}+(?<![ T]\d\d(?=:[0-5]\d:))"  # not a date, up to its hour
_NUMBER = r"(?=[-+.\d]|(?i:nan|inf))[^\s,;|]+(?:,\d[^\s,;|]*)?"
_UNIT = r" [^\s\d,;|:=]{1,8}(?=[,;|\t]|$)"
_LABELLED_NUMBER = re.compile(rf">?({_LABEL})[:=]\s*({_NUMBER}(?:{_UNIT})?)[\s,;|]*")


def _labels_and_numbers(line: str) -> tuple[list[str], list[str]]:
    """Split a line into its labels and its numbers. There are none unless it has nothing else.

    Such a line is `time:0.14 angle:0.43`. Arduino's time stamp in front becomes one more pair.
    """
    stamp = _STAMP.match(line)
    if stamp:
        line = f"{_STAMP_COLUMN}:{stamp['time']} {line[stamp.end() :]}"
    # The parts are what is left over, a label, a number, and so on.
    parts = _LABELLED_NUMBER.split(line.strip())
    if any(parts[::3]):
        return [], []
    return parts[1::3], parts[2::3]


def _labels_in(sample: list[str]) -> list[str]:
    """List the labels that name columns. There are none unless most lines share one.

    `sample` has some lines, which may be like `time:0.14 angle:0.43`.
    """
    lines = [line for line in map(str.strip, sample) if line]
    rows = []
    for line in lines:
        if _LABELLED_NUMBER.match(line) or _STAMP.match(line):
            labels, _ = _labels_and_numbers(line)
            if len(set(labels)) == len(labels):
                rows.append(labels)
    counts: Counter[str] = Counter()
    for labels in sorted(rows, key=len, reverse=True):  # so that whole lines set the order
        counts.update(labels)
    if 2 * max(counts.values(), default=0) <= len(lines):
        return []
    # A label on a single line is a note's, or was cut short.
    return [label for label, count in counts.items() if count > 1]


def _split_at_labels(lines: Iterable[str], labels: list[str]) -> Iterator[list[str]]:
    """Yield each line's numbers under their labels, with a header above the first such row.

    Any other line is one cell.
    """
    has_header = False
    for line in lines:
        own_labels, cells = _labels_and_numbers(line)
        if own_labels != labels:
            known = set(own_labels) & set(labels)
            if not own_labels or len(known) < len(own_labels):  # one is unknown, or is repeated
                yield [line.strip()]
                continue
            by_label = dict(zip(own_labels, cells, strict=True))
            cells = [by_label.get(label, "") for label in labels]
        if not has_header:
            has_header = True
            yield labels
        yield cells
