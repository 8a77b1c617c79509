"""Lines in which each number has its name, as Arduino's serial plotter takes them: `time:0.14 angle:0.4268`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) -> ")  # of Arduino's serial monitor

_NAME = r"[^\W\d][^:=,;|\t]{0,60}+(?<![ T]\d\d(?=:[0-5]\d:))"  # not a date, up to its hour
_NUMBER = r"(?=[-+.\d]|(?i:nan|inf))[^\s,;|]+(?:,\d[^\s,;|]*)?"
_UNIT = r" [^\s\d,;|:=]{1,8}(?=[,;|\t]|$)"
_PAIR = re.compile(rf">?({_NAME})[:=]\s*({_NUMBER}(?:{_UNIT})?)[\s,;|]*")


def _pairs(line: str) -> tuple[list[str], list[str]]:
    """Its labels and its numbers. There are none unless the whole line is such pairs."""
    parts = _PAIR.split(
        f"clock:{found[1]} {line[found.end() :]}" if (found := STAMP.match(line)) else line.strip()
    )
    return ([], []) if any(parts[::3]) else (parts[1::3], parts[2::3])


def labels_in(sample: list[str]) -> list[str]:
    """None unless most lines share one. A label on a single line is a note's, or was cut short."""
    lines = [*filter(None, map(str.strip, sample))]
    rows = [_pairs(line)[0] for line in lines if _PAIR.match(line) or STAMP.match(line)]
    rows = sorted(
        (row for row in rows if len({*row}) == len(row)), key=len, reverse=True
    )  # whole ones set the order
    counts = Counter(label for row in rows for label in row)
    is_usual = 2 * max(counts.values(), default=0) > len(lines)
    return [label for label, count in counts.items() if is_usual and count > 1]


def split_at_labels(lines: Iterable[str], labels: list[str]) -> Iterator[list[str]]:
    """With a header above the first row. Any other line is one cell."""
    has_begun = False
    for line in lines:
        names, cells = _pairs(line)
        if names != labels:
            if not 0 < len(names) == len({*names} & {*labels}):
                yield [line.strip()]
                continue
            cells = [cells[names.index(label)] if label in names else "" for label in labels]
        if not has_begun:
            has_begun = True
            yield labels
        yield cells
