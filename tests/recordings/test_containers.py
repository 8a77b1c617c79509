"""Workbooks, zips and Tracker's files; and those that must be refused before they do harm."""

import csv
import datetime
import hashlib
import io
import math
import os
import struct
import zipfile

import numpy as np
import pytest

from pendula import InputError
from pendula.cli.options import as_flag
from pendula.errors import spelled
from pendula.recordings.reading import read_recording
from support.paths import MEASURED
from support.samples import NAN, assert_holds, mat, ods, trk, xls, xlsx, zipped

ROWS = [["Time (s)", "x"], [0, 1.5], [0.1, None], [0.2, -3]]
HELD = {"Time (s)": [0, 0.1, 0.2], "x": [1.5, NAN, -3]}
CSV = '"Time (s)","x"\n0,1.5\n0.1,NaN\n0.2,-3\n'
PLAIN_AXES = {0: (0, 0, 0, 100)}
SHEET = "xl/worksheets/sheet1.xml"

workbooks = pytest.mark.parametrize("book", [xlsx, xls])
real = pytest.mark.skipif(not MEASURED.is_dir(), reason="the real recordings are not here")


def edited(book, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert old in files[SHEET]
    return zipped(files | {SHEET: files[SHEET].replace(old, new)})


@workbooks
def test_the_table_among_other_sheets(read, book):
    notes = [["property", "value"], ["a", 1], ["b", 2], ["c", 3]]
    offset = [[], ["A title"], *([None, *row] for row in ROWS), [None, "Total", -1.5]]
    sheets = {
        "Notes": [["Made by hand"]],
        "Empty": [],
        "Raw Data": offset,
        "Metadata Device": notes,
    }
    recording = read(book(sheets))
    assert [column.heading for column in recording.columns] == list(HELD)
    assert_holds(recording, HELD)
    assert recording.runs == []


@workbooks
def test_each_sheet_is_a_run(read, book):
    recording = read(
        book({"Short": ROWS, "Long": [["Time (s)", "y"], [0, 1], [1, 2], [2, 3], [3, 4]]})
    )
    assert recording.runs == ["Short", "Long"]
    assert [column.name for column in recording.columns] == ["Short: Time", "x", "Long: Time", "y"]


@workbooks
def test_text_and_clocks_in_cells(read, book):
    noon = datetime.datetime(2024, 5, 2, 12)
    rows = [["t", "x"], [noon, "1,5"], [noon + datetime.timedelta(seconds=2), 2.125]]
    assert_holds(read(book({"a": rows})), {"t (s)": [43200, 43202], "x": [1.5, 2.125]})


@workbooks
def test_a_word_among_numbers_is_named_by_its_row(read, book):
    with pytest.raises(InputError, match="sheet 'a': Row 4: 'oops'"):
        read(book({"a": [[], ["t", "x"], [0, 1], [1, "oops"], [2, 3]]}))


def test_a_sheet_of_calculations_is_left_out(read):
    sums = [[1, 2], [3, "mean"], [4, 5]]
    recording = read(xlsx({"Sums": sums, "Data": [["t", "x"], *([n, n] for n in range(6))]}))
    assert_holds(recording, {"t": range(6), "x": range(6)})
    assert "'Sums'" in recording.notices[0]


def test_sums_beside_the_table(read):
    recording = read(
        xlsx({"a": [[*ROWS[0], None, "length", 0.5], [*ROWS[1], None, "mass", 2], *ROWS[2:]]})
    )
    np.testing.assert_array_equal(recording.column("x").values, HELD["x"])


def test_a_formula_gives_its_saved_value(read):
    book = edited(xlsx({"a": ROWS}), b"<v>1.5</v>", b"<f>[1]other!A1+WEBSERVICE(A1)</f><v>1.5</v>")
    assert_holds(read(book), HELD)


def test_a_sheets_span(read):
    book = xlsx({"a": ROWS})
    assert_holds(
        read(edited(book, b"<sheetData>", b'<dimension ref="A1:XFD1048576"/><sheetData>')), HELD
    )
    for far in (b'r="XFD1048576"', b'r="CA1000000"', b"r='XFD1048576'"):
        with pytest.raises(InputError, match="than the limit"):
            read(edited(book, b'r="B4"', far))


def test_phyphoxs_zip(read, tmp_path):
    notes = {
        "meta/time.csv": "event,time\nSTART,0\nPAUSE,1\nSTART,1\n",
        "__MACOSX/._Raw Data.csv": "\0",
    }
    assert_holds(read(zipped({"../Raw Data.csv": CSV, **notes})), HELD)
    assert not (tmp_path.parent / "Raw Data.csv").exists()
    recording = read(zipped({"Gyroscope.csv": CSV, "Light.csv": CSV.replace('"x"', "E"), **notes}))
    assert recording.runs == ["Gyroscope", "Light"]
    assert [column.name for column in recording.columns] == [
        "Gyroscope: Time",
        "x",
        "Light: Time",
        "E",
    ]


def test_trackers_axes_and_clock(read):
    """The pixels come from the formula in the other direction."""

    def pixels(x, y, xorigin, yorigin, degrees, scale):
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return xorigin + scale * (x * cos - y * sin), yorigin - scale * (x * sin + y * cos)

    first, later = (300, 20, 30, 200), (310, 25, -90, 250)
    tracks = {
        "mass A": {10: pixels(1, -2, *first), 12: pixels(3, 4, *first), 16: pixels(-5, 6, *later)},
        "mass B": {14: pixels(7, 8, *later)},
        "unmarked": {},
    }
    text = trk(
        tracks,
        {0: first, 14: later},
        unit="cm",
        startframe=10,
        stepsize=2,
        stepcount=4,
        starttime=500,
    )
    expected = {
        "t (s)": [0.5, 0.58, 0.66, 0.74],
        "mass A: x (cm)": [1, 3, NAN, -5],
        "mass A: y (cm)": [-2, 4, NAN, 6],
        "mass B: x (cm)": [NAN, NAN, 7, NAN],
        "mass B: y (cm)": [NAN, NAN, 8, NAN],
    }
    for content in (text, zipped({"swing.trk": text, "videos/swing.mp4": "", "notes.txt": "1 2"})):
        assert_holds(recording := read(content), expected)
        assert (recording.runs, recording.notices) == (["mass A", "mass B"], ())


@pytest.mark.parametrize(
    ("delta_t", "stretch"), [(50, 1), (12.5, 0.25)], ids=["as filmed", "slow motion"]
)
def test_trackers_frames_have_their_own_times(read, delta_t, stretch):
    """One is dropped within the clip, so its four steps take 200 ms."""
    marks, frame_times = (
        {frame: (frame, 0) for frame in range(1, 6)},
        [0, 40, 80, 160, 200, 240, 400],
    )
    text = trk(
        {"bob": marks},
        PLAIN_AXES,
        delta_t=delta_t,
        frame_times=frame_times,
        startframe=1,
        stepcount=5,
    )
    assert read(text).column("t").values == pytest.approx(
        stretch * np.array([0, 0.04, 0.12, 0.16, 0.2])
    )


def test_an_ods(read):
    assert_holds(read(ods([["A title"], *ROWS])), HELD)


def test_a_mat_files_vectors_matrices_and_structures(read):
    t, x = HELD.values()
    assert_holds(
        read(mat({"t": t, "angle_deg": np.c_[x], "g": 9.81, "by": "me"})),
        {"t": t, "angle_deg (deg)": x},
    )
    for matrix in (np.c_[t, x], np.array([t, x])):
        assert_holds(read(mat({"log": matrix})), {"log 1": t, "log 2": x})
    assert_holds(read(mat({"run": {"t": t, "x": x}})), {"run.t": t, "run.x": x})


def test_a_scale_of_one_means_pixels(read):
    recording = read(trk({"bob": {0: (30, 50), 1: (40, 60)}}, {0: (10, 10, 0, 1)}))
    assert_holds(recording, {"t (s)": [0, 0.04], "x (px)": [20, 30], "y (px)": [-40, -50]})
    assert "in pixels" in recording.notices[0]


def test_frames_outside_the_clip_are_said(read):
    recording = read(
        trk({"bob": dict.fromkeys(range(5), (1, 1))}, PLAIN_AXES, startframe=1, stepcount=3)
    )
    assert "--from 0 --to 0.08" in spelled(recording.notices[0], as_flag)


def lying_zip():
    data = bytearray(zipped({"a.csv": "0,0\n" * 10_000}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 8)
    return bytes(data)


def swollen_zip():
    data = bytearray(zipped({"a.csv": CSV}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 200_000_001)
    return bytes(data)


def looping_xls():
    """The workbook is moved to the list of short streams, in which its first sector follows itself."""
    data = bytearray(xls({"a": ROWS}))
    directory, added = len(data) - 512, len(data) // 512 - 1
    struct.pack_into("<ii", data, directory + 116, 0, 4096)
    struct.pack_into("<ii", data, directory + 128 + 116, 0, 1000)
    struct.pack_into("<ii", data, 60, added, 1)
    struct.pack_into("<i", data, directory - 512 + 4 * added, -2)
    return bytes(data + bytes(512))


BOB = {"bob": {0: (1, 1)}}
REPEATED = (
    '<table:table-row table:number-rows-repeated="{}"><table:table-cell table:number-columns-repeated="{}" '
    'office:value-type="float" office:value="1"/></table:table-row>'
)
REFUSED = {
    "more rows than the limit": lambda: ods(ROWS, REPEATED.format(10**9, 1)),
    "more cells than the limit": lambda: ods(ROWS, REPEATED.format(10**6, 900)),
    "version 7.3": lambda: b"MATLAB 7.3 MAT-file" + bytes(600),
    "MATLAB file, but is damaged": lambda: mat({"t": np.arange(100.0)})[:200],
    "no arrays of real numbers": lambda: mat({"name": "swing"}),
    "It is a video.*Tracker": lambda: b"\0\0\0\x18ftypisom" + bytes(100),
    "It is a 3D model": lambda: bytes(80) + struct.pack("<i", 2) + bytes(100),
    "3D model, not a table": lambda: (
        "solid bob\n facet normal 0 0 1\n vertex 0 0 0\n vertex 1 0 0\n vertex 0 1 0\n"
    ),
    "no kind of recording": lambda: np.random.default_rng(0).bytes(5000),
    "Unpacked, the file is larger than the limit": swollen_zip,
    "It is damaged": lying_zip,
    "cut short": lambda: zipped({"a.csv": CSV})[:40],
    "unusual way": lambda: zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2),
    "holds no CSV": lambda: zipped({"inner.zip": zipped({"a.csv": CSV})}),
    "not a workbook": lambda: xls({"a": ROWS})[:700],
    "damaged, has a password": lambda: edited(xlsx({"a": ROWS}), b"</sheetData>", b"<c r="),
    "Save the table as CSV": looping_xls,
    "DOCTYPE": lambda: '<!DOCTYPE a [<!ENTITY b SYSTEM "other.txt">]><object>&b;</object>',
    "not from Tracker": lambda: "<?xml version='1.0'?><Document/>",
    "XML is damaged": lambda: trk(BOB, PLAIN_AXES)[:-5],
    "no point mass": lambda: trk({}, PLAIN_AXES),
    "scale of 0": lambda: trk(BOB, {0: (0, 0, 0, 0)}),
    "no duration": lambda: trk(BOB, PLAIN_AXES, delta_t=0),
    "Its delta_t is 'soon'": lambda: trk(BOB, PLAIN_AXES, delta_t="soon"),
}


@pytest.mark.parametrize("said", REFUSED)
def test_refusals(read, said):
    with pytest.raises(InputError, match=said):
        read(REFUSED[said]())


def test_files_that_are_not_opened(tmp_path):
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(200_000_001)
    cases = {large: "limit of 200 MB", tmp_path: "a folder", tmp_path / "gone.csv": "Cannot read"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        cases[tmp_path / "pipe"] = "not an ordinary file"
    for path, said in cases.items():
        with pytest.raises(InputError, match=said):
            read_recording(path)


@pytest.mark.parametrize(
    "content", [CSV, zipped({"a.csv": CSV}), xlsx({"a": ROWS}), xls({"a": ROWS})], ids=range(4)
)
def test_progress_can_cancel_and_the_checksum_is_the_files(saved, content):
    def cancel(share):
        raise LookupError

    with pytest.raises(LookupError):
        read_recording(path := saved(content), cancel)
    assert read_recording(path).checksum == hashlib.sha256(path.read_bytes()).hexdigest()


@real
def test_real_text_and_workbooks():
    for name in ("swing_67deg.csv", "sheet_decay.csv", "phyphox_gyroscope.csv"):
        header, *rows = csv.reader((MEASURED / name).read_text("utf-8").splitlines())
        expected = dict(zip(header, np.array(rows, float).T, strict=True))
        assert_holds(read_recording(MEASURED / name), expected)
    for column in read_recording(MEASURED / "phyphox_gyroscope.xls").columns:
        assert column.values == pytest.approx(expected[column.heading], rel=1e-9)
    spring = read_recording(MEASURED / "tracker_gas_spring.xlsx")
    assert (spring.rows, [column.name for column in spring.columns]) == (582, ["t", "x", "y"])


@real
def test_a_real_track_has_its_pendulums_radius_and_frames():
    t, x, y = (
        column.values for column in read_recording(MEASURED / "tracker_pendulum.trk").columns
    )
    assert np.hypot(x, y).mean() == pytest.approx(1.131, abs=0.002)
    assert t == pytest.approx(np.arange(1300, 1700, 5) * 0.016668018)
