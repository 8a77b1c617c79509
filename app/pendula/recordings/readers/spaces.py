"""Lines with spaces between their cells, where a name may hold spaces too."""

import re
from collections.abc import Iterable, Iterator

from pendula.recordings.headings import COMMENT, RUN_LABEL
from pendula.recordings.readers.cells import is_number

_STARTS = frozenset("0123456789-+.−")
_UNIT = r"\([^()]*\)|\[[^][]*\]"
_HEADINGS = [
    re.compile(each)
    for each in (
        rf'"[^"]*"|{RUN_LABEL}|[^\s(\[]*(?: *(?:{_UNIT}))+\S*|\S+(?: / \S+)?',  # a word, with its unit
        r"\S+(?: \S+)*",  # up to a wider space
        rf"\S.*?(?:{_UNIT}| / \S+|$)",  # up to a unit
    )
]


def is_data(line: str) -> bool:
    return line.lstrip(' \t"')[:1] in _STARTS


def split_at_spaces(lines: Iterable[str], sample: list[str]) -> Iterator[list[str]]:
    exact = _exact_width(sample)
    rows = [line.replace('"', "").split() for line in sample]
    counts = [len(cells) for cells in rows if 2 * sum(map(is_number, cells)) >= len(cells)]
    width = exact or max(counts, default=0)
    for line in lines:
        line = line.removesuffix("\n")
        if is_data(line):
            line = line.replace('"', "")
            yield cells if exact and len(cells := line.split(" ")) == exact else line.split()
        elif len(cells := line.split()) == width > 2 and all(map(is_data, cells[1:])):
            yield cells  # numbers after a label
        else:
            yield _trackers_header(line, exact) or _headings(line, width)


def _exact_width(sample: list[str]) -> int:
    """Tracker has one space between cells, even empty ones. For those who line columns up with several, it is 0."""
    rows = [line.split(" ") for line in sample if is_data(line)]
    if (
        len({*map(len, rows)}) != 1
        or not all(row[0] for row in rows)
        or any("\t" in line for line in sample)
    ):
        return 0
    width, are_all_used = len(rows[0]), all(map(any, zip(*rows, strict=True)))
    headers = (_trackers_header(line, width) for line in sample[:10] if not is_data(line))
    return width if are_all_used or any(each and all(each) for each in headers) else 0


def _trackers_header(line: str, width: int) -> list[str]:
    """It has a space after each cell. A track's name, as in `mass A`, stands between empty ones."""
    if width and line.endswith(" ") and not any(sign in line for sign in '(["#%'):
        for cells in (line.split(" "), re.split(r"(?<!\S) | (?!\S)", line)):
            if len(cells) == width + 1:
                return cells[:-1]
    return []


def _headings(line: str, width: int) -> list[str]:
    """A line that cannot be cut into so few is a title."""
    mark = found[0] if (found := COMMENT.match(line := line.strip())) else ""
    text = line[len(mark) : 2_000].strip()
    ways = [[each.strip('",') for each in pattern.findall(text)] for pattern in _HEADINGS]
    fitting = [cells for cells in (*ways, text.split(",")) if 0 < len(cells) <= width]
    first, *others = max(fitting, key=len, default=[text])
    return [mark + first, *others]
