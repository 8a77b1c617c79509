"""How long recordings take to read, and to refuse. Usage: python benchmarks/recordings.py [SECTION ...]"""

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import report, run_sections
from support.samples import xlsx, zipped

ROWS = 1_000_000


def measure(what, content, code=0, target="5 s"):
    """The whole command, with its start."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "recording")).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        begun = time.perf_counter()
        command = [sys.executable, "-m", "pendula", "data", path, "--json"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) == code
        figure = f"{time.perf_counter() - begun:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of processor)"
        report(f"{what}, {path.stat().st_size / 1e6:.0f} MB", figure, target)


def lines(form, header):
    t = np.arange(ROWS) / 200
    table = np.column_stack([t, *(np.sin(number * t) for number in range(1, 5))]).tolist()
    return header + "".join(form(number, *row) for number, row in enumerate(table))


def text():
    """A million rows"""
    plain = lines(lambda n, t, a, b, *_: f"{t:.3f},{a:.6f},{b:.6f}\n", "t,a,b\n")
    measure("3 columns", plain)
    measure("between spaces", plain.replace(",", "  "))
    measure("with commas for both", plain.replace(".", ","))
    measure(
        "with gaps and words",
        lines(lambda n, t, a, b, *_: f"{t:.3f},{f'{a:.6f}' * (n % 2)},ok\n", "t,a,b\n"),
    )
    timed = lines(
        lambda n, t, a, *_: f"{t // 3600:02.0f}:{t // 60 % 60:02.0f}:{t % 60:06.3f},{a:.6f}\n",
        "t,a\n",
    )
    measure("with times of day", timed)
    phyphox = lines(
        lambda n, *row: ";".join(f"{each:.9E}" for each in row) + "\n", "t;a;b;c;d\n"
    ).replace(".", ",")
    measure("5 columns with decimal commas", phyphox)
    measure("the same in a zip", zipped({"Raw Data.csv": phyphox}))


def workbook():
    """A million rows of .xlsx"""
    cells = "".join(
        f'<c r="{letter}{{0}}"><v>{{{place}:.6f}}</v></c>' for place, letter in enumerate("ABC", 1)
    )
    rows = lines(lambda n, *row: f'<row r="{n + 2}">{cells.format(n + 2, *row)}</row>', "")
    with tempfile.TemporaryFile() as file:
        file.write(xlsx({"a": [["t", "a", "b"]]}))
        files = {
            name: archive.read(name)
            for archive in [zipfile.ZipFile(file)]
            for name in archive.namelist()
        }
    sheet = "xl/worksheets/sheet1.xml"
    files[sheet] = files[sheet].replace(b"</sheetData>", f"{rows}</sheetData>".encode())
    measure("3 columns", zipped(files))


def refusals():
    """Past the limits"""
    measure("too large", b"0,0\n" * 50_000_001, 2, "")
    measure("too large once unpacked", zipped({"a.csv": b"0,0\n" * 50_000_001}), 2, "")
    measure("too many rows", b"0,0\n" * 40_000_000, 2, "")


if __name__ == "__main__":
    run_sections(text, workbook, refusals)
