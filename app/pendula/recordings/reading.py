"""Opening a recording's file, of whatever kind."""

import csv
import hashlib
from pathlib import Path

import numpy as np

from pendula.errors import InputError
from pendula.progress import Progress
from pendula.recordings.headings import name_and_unit
from pendula.recordings.recording import Column, Recording

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xls", ".ods", ".zip", ".trk", ".trz")


def read_recording(path: Path, progress: Progress = lambda share: None) -> Recording:
    try:
        data = path.read_bytes()
        header, *rows = csv.reader(data.decode("utf-8-sig").splitlines())
        values = np.array(rows, float).T
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    columns = tuple(Column(*name_and_unit(name), each) for name, each in zip(header, values, strict=True))
    return Recording(columns, path, hashlib.sha256(data).hexdigest())
