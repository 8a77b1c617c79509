"""Text in every dialect gives the clean file's numbers, or a message. Never other numbers."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pendula import InputError
from pendula.recordings.reading import read_recording
from support.samples import NAN, assert_holds

T, X = [0, 0.5, 1, 1.5], [12.5, -0.125, 3, 1234.5]
CLEAN = "t,x\n0,12.5\n0.5,-0.125\n1,3\n1.5,1234.5\n"
BODY = CLEAN.removeprefix("t,x\n")
TABS = BODY.replace(",", "\t")
GERMAN = BODY.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ",\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "    "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1,3\n", ",\n  \n1,3\n") + ",\n,\n",
        CLEAN.replace("-", "−"),
        CLEAN.replace("-0.125", "(0.125)"),
        CLEAN.replace("-0.125", "0.125-"),
        CLEAN.replace("-0.125", "-1.25E-1").replace("12.5", "１２.５"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("1234.5", "1'234.5"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        "t;x\n" + GERMAN.replace("1234", "1.234"),
        "t;x\n" + GERMAN.replace("1234", "1\xa0234"),
        't,x\n0,"12,5"\n"0,5","-0,125"\n1,3\n"1,5","1234,5"\n',
        "t\t\tx\n" + TABS,
        "t\tx\n" + TABS.replace("\t", "\t\t"),
        "t, x\n" + GERMAN.replace(";", ", "),
        CLEAN.replace(",", ", ").replace("1234", "1,234"),
        "sep=;\nt;x\n" + GERMAN,
        f"```csv\n{CLEAN}```\n",
        "My pendulum, 2 May\n\n" + CLEAN,
        "Operator,Ann\nRate,100\nDate,2024-05-02\nLength,0.5\n\n" + CLEAN,
        "Gain,2\n" * 10 + CLEAN,
        "2024-05-02 12:00:00\n" + CLEAN,
        "length,mass\n0.5,0.2\n\n" + CLEAN,
        "# a note\n# t,x\n" + BODY,
        "A long title of many words\n%  t    x\n" + BODY.replace(",", "   "),
        "t,x\n---,---\n" + BODY,
        "| t | x |\n|---|---|\n" + "".join(f"| {t} | {x} |\n" for t, x in zip(T, X, strict=True)),
        "Clock,Sensor\n" + CLEAN,
        "t x\nData starts\n" + BODY.replace(",", " "),
        '"t" "x"\n' + "".join(f'"{t}" "{x}"\n' for t, x in zip(T, X, strict=True)),
        CLEAN.replace("1,3\n", "buffer,full\n1,3\n"),
        CLEAN + "\nMean,312.5\nExported by a logger\n",
        CLEAN.replace("1,3\n", "# pushed, 2\n1,3\n"),
        CLEAN.replace("1,3\n", "t,x\n1,3\n"),
        "mass_A\nt\tx\n" + TABS,
    ],
)
def test_the_same_as_a_clean_file(read, text):
    assert_holds(read(text), {"t": T, "x": X})


@pytest.mark.parametrize(
    "header",
    [
        '"Time (s)"\t"Angle (°)"',
        "Time(s)\tAngle[°]",
        "Time（s）\tAngle（°）",
        "Time / s\tAngle/°",
        "Time in s\tAngle, °",
        "Time\tAngle\ns\t°",
        "Time\tAngle\n\ns\t°",
        "Time\tAngle\n(s)\t[°]",
        "Data Set 1:Time(s)\tData Set 1:Angle(°)",
        '"Latest: Time (s)"\t"Latest: Angle (°)"',
        "\ufeffTime (s) Run #1\tAngle (°) Run #1",
        "Vernier Format 2\nswing.cmbl 5/2/2024 10:15:00 .\nRun 1\nTime\tAngle\nt\tA\ns\t°\n",
    ],
)
def test_units_in_headers(read, header):
    recording = read(f"{header}\n{TABS.replace('.', ',')}")
    assert_holds(recording, {"Time (s)": T, "Angle (°)": X})
    assert (recording.runs, recording.notices) == ([], ())


@pytest.mark.parametrize(
    "header", ["Time (s)  Angle (deg)", '"Time (s)" "Angle (deg)"', "# Time / s Angle [deg]"]
)
def test_names_with_spaces_between_spaces(read, header):
    assert_holds(read(f"{header}\n{BODY.replace(',', ' ')}"), {"Time (s)": T, "Angle (deg)": X})


@pytest.mark.parametrize(("separator", "mark"), [*itertools.product("\t ,;", ".,")])
def test_trackers_text(read, separator, mark):
    rows = "0.000_3.333E-2_0.133__\n0.033___1.000_2.000\n0.067_-1.5_2.5_3.5_4.5\n"
    lines = f"#multi:\n_mass~A__mass~B__\nt_x_y_x_y_\n{rows}"
    recording = read(lines.replace(".", mark).replace("_", separator).replace("~", "_"))
    assert_holds(
        recording,
        {
            "t": [0, 0.033, 0.067],
            "mass_A: x": [0.03333, NAN, -1.5],
            "mass_A: y": [0.133, NAN, 2.5],
            "mass_B: x": [NAN, 1, 3.5],
            "mass_B: y": [NAN, 2, 4.5],
        },
    )
    assert recording.runs == ["mass_A", "mass_B"]
    single = "mass~A__\nt_θ~{r}_\n0.000_0.133\n0.033_\n0.067_-1.5E-1\n".replace(".", mark).replace(
        "_", separator
    )
    assert_holds(
        read(single.replace("~", "_")), {"t": [0, 0.033, 0.067], "θ_{r}": [0.133, NAN, -0.15]}
    )


def test_names_of_several_words_between_spaces(read):
    assert_holds(
        read("Zeit t / s Winkel a / °\n0,0 1,5\n"), {"Zeit t (s)": [0], "Winkel a (°)": [1.5]}
    )
    assert read("#multi:\n mass A  mass B  \nt x y x y \n0.0 1 2 3 4\n").runs == [
        "mass A",
        "mass B",
    ]
    assert_holds(read("t x v y \n0.0 1  4\n"), {"t": [0], "x": [1], "v": [NAN], "y": [4]})


def test_a_title_does_not_choose_the_separator(read):
    assert_holds(read("Swing 2024\nx,y\n512,300\n498,310\n"), {"x": [512, 498], "y": [300, 310]})


def test_arduinos_time_stamps(read):
    recording = read("00:00:04.100 -> millis,x\n00:00:04.120 -> 5,0.3\n00:00:04.220 -> 105,0.4\n")
    assert_holds(
        recording, {"clock (s)": [4.12, 4.22], "millis (millis)": [5, 105], "x": [0.3, 0.4]}
    )


@pytest.mark.parametrize(
    "line", ["t:{} x:{}", "t:{},x:{}", "t={}\tx={}\r", "t: {}, x: {} ", "t = {}; x = {}"]
)
def test_arduinos_labels(read, line):
    text = "\n".join(map(line.format, T, X))
    assert_holds(read(text), {"t": T, "x": X})
    assert_holds(read(f"Ready\nrate: 50\n{text}\n"), {"t": T, "x": X})


def test_labels_with_units_stamps_and_missing_numbers(read):
    recording = read("Time (ms):5 sensor 1:0,5\nTime (ms):10 sensor 1:nan\n")
    assert_holds(recording, {"Time (ms)": [5, 10], "sensor 1": [0.5, NAN]})
    assert_holds(
        read("00:00:04.120 -> x:3\n00:00:04.220 -> x:4\n"), {"clock (s)": [4.12, 4.22], "x": [3, 4]}
    )
    assert_holds(
        read("MPU ready\n>t: 0 ms, x: 2 rad\n>t: 5 ms, x: 3 rad\n"),
        {"t (ms)": [0, 5], "x (rad)": [2, 3]},
    )
    assert_holds(read("x:1\nt:0 x:2\nx:3 t:1\nt:2\n"), {"t": [NAN, 0, 1, 2], "x": [1, 2, 3, NAN]})
    with pytest.raises(InputError, match=r"Line 3: '1\.2\.3'"):
        read("t:0 x:1\nt:1 x:2\nt:2 x:1.2.3\nt:3 x:4\nt:4 x:5\n")


def test_dates_and_notes_are_no_labels(read):
    assert read("Jan 5 2024 00:01:02.5\nJan 5 2024 00:01:03.5\n").columns[-1].values.tolist() == [
        62.5,
        63.5,
    ]
    assert_holds(read("m: 1\nl: 2\ng: 3\nk: 4\nt,x\n0,1\n1,2\n"), {"t": [0, 1], "x": [1, 2]})


def test_phyphoxs_gaps(read):
    text = '"Time (s)";"Rate (rad/s)"\n0,0E0;NaN\n1,0E-2;""\n2,0E-2;-7,2E-2\n'
    assert_holds(read(text), {"Time (s)": [0, 0.01, 0.02], "Rate (rad/s)": [NAN, NAN, -0.072]})


def test_pascos_runs_of_different_lengths(read):
    header = '"Time (s) Run #1","Angle (rad) Run #1","Rate (rad/s) Run #1","Time (s) Run #2","Angle (rad) Run #2"'
    recording = read(f"\ufeff{header}\n0,1,,0,5\n0.1,2,7,0.2,6\n,,,0.4,7\n")
    assert_holds(
        recording,
        {
            "Run #1: Time (s)": [0, 0.1, NAN],
            "Run #1: Angle (rad)": [1, 2, NAN],
            "Rate (rad/s)": [NAN, 7, NAN],
            "Run #2: Time (s)": [0, 0.2, 0.4],
            "Run #2: Angle (rad)": [5, 6, 7],
        },
    )
    assert recording.runs == ["Run #1", "Run #2"]


def test_cassys_shorter_columns(read):
    recording = read(
        "Zeit t / s;Winkel α / °;Frequenz f / 1/s\n0,00;1,5;0,7\n0,01;2,5\n0,02;3,5\n".encode()
    )
    expected = {
        "Zeit t (s)": [0, 0.01, 0.02],
        "Winkel α (°)": [1.5, 2.5, 3.5],
        "Frequenz f (1/s)": [0.7, NAN, NAN],
    }
    assert_holds(recording, expected)
    assert recording.notices == ()


def test_a_header_that_names_too_few(read):
    recording = read("% time angle\n 0.0  1 -7\n 0.5 12  8\n")
    assert_holds(recording, {"time": [0, 0.5], "angle": [1, 12], "column 3": [-7, 8]})
    assert "2 of 3" in recording.notices[0]


@pytest.mark.parametrize("separator", ",; \t")
def test_pixels_with_no_header(read, separator):
    recording = read("512,300\n498,310\n505,99\n".replace(",", separator))
    assert_holds(recording, {"column 1": [512, 498, 505], "column 2": [300, 310, 99]})


def test_without_a_clock_an_empty_row_is_a_missed_moment(read):
    assert_holds(
        read("x,y\n5,1\n4,2\n,\n3,1\n6,0\n"), {"x": [5, 4, NAN, 3, 6], "y": [1, 2, NAN, 1, 0]}
    )
    assert "Line 4 is blank" in read("x\n5\n4\n\n3\n6\n").notices[0]


def test_one_column_with_a_decimal_comma(read):
    assert_holds(read("angle\n0,05\n-0,5\n1,25\n"), {"angle": [0.05, -0.5, 1.25]})


@pytest.mark.parametrize("gap", ["", "nan", "N/A", "#DIV/0!", "#N/A", "-", "inf", "null"])
def test_gaps(read, gap):
    assert_holds(read(CLEAN.replace("12.5", gap)), {"t": T, "x": [NAN, *X[1:]]})


def test_words_keep_their_column_so_that_numbers_count_as_in_the_file(read):
    recording = read("who,t,note,x\nAnn,0,,1\nAnn,1,hit 2,2\nAnn,2,,3\n")
    assert_holds(recording, {"who": [NAN] * 3, "t": [0, 1, 2], "note": [NAN] * 3, "x": [1, 2, 3]})


def test_units_beside_numbers(read):
    assert_holds(read("t,x\n0 ms,5°\n10 ms,-2.5°\n"), {"t (ms)": [0, 10], "x (°)": [5, -2.5]})


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["12:03:04.120", "12:03:05"], [43384.12, 43385]),
        (["2024-05-02T23:59:59.5Z", "2024-05-03T00:00:00.5Z"], [86399.5, 86400.5]),
        (["5/2/2024 12:59:59.9 PM", "5/2/2024 1:00:00.1 PM"], [46799.9, 46800.1]),
        (["2 May 2024 00:00:01", "2 May 2024 00:00:02"], [1, 2]),
        (["59:59.5", "00:00.5"], [3599.5, 3600.5]),
    ],
)
def test_clocks(read, cells, seconds):
    assert_holds(read("when,x\n{},1\n{},2\n".format(*cells)), {"when (s)": seconds, "x": [1, 2]})


def test_other_numbers_settle_what_a_mark_means(read):
    assert_holds(read("t\tx\n0.5\t1,200\n1.5\t7\n"), {"t": [0.5, 1.5], "x": [1200, 7]})
    assert_holds(read("t\tx\n0,5\t1,200\n1,5\t7\n"), {"t": [0.5, 1.5], "x": [1.2, 7]})
    assert_holds(read("t\tx\n0,5\t1.200\n1,5\t7\n"), {"t": [0.5, 1.5], "x": [1200, 7]})
    assert_holds(read("t;x\n1,000;1,200\n1,500;7,250\n"), {"t": [1, 1.5], "x": [1.2, 7.25]})
    late = read("t;x\n" + "".join(f"{n};0\n" for n in range(3000)) + "3000;1,200\n3001;0,5\n")
    assert late.column("x").values[-2:].tolist() == [1.2, 0.5]


def test_a_repeated_header_begins_a_run(read):
    recording = read(f"Trial 1\n{CLEAN}\nTrial 2\nLength,0.5\nt,x\n0,1\n0.5,2\n")
    assert_holds(
        recording,
        {
            "Trial 1: t": T,
            "Trial 1: x": X,
            "Trial 2: t": [0, 0.5, NAN, NAN],
            "Trial 2: x": [1, 2, NAN, NAN],
        },
    )
    assert read(CLEAN + "t,x\n60,1\n60.5,2\n").runs == ["run 1", "run 2"]
    assert read("Trial 1\n5 1\n3 2\nTrial 2\n4 1\n6 2\n").runs == ["Trial 1", "Trial 2"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN.replace("-0.125", "oops"), "Line 3: 'oops' is not a number"),
        (CLEAN.replace("0,12.5", "about 0,12.5"), "Line 2: 'about 0' is not a number"),
        (CLEAN.replace("-0.125", "1_000"), "'1_000' is not a number"),
        (CLEAN.replace("-0.125", "1.2.3"), "'1.2.3' is not a number"),
        (CLEAN.replace("-0.125", "1,234.5"), "Line 3 has 3 cells"),
        (CLEAN.replace("-0.125", '"-0.125'), "Line 3 opens a quote"),
        ("t\tx\n0\t900\n1\t1,200\n2\t950\n", "could be 1.2 or 1200"),
        ("t,x\n0,12,5\n0,5,-0,125\n1,3\n", "a separator or a decimal mark"),
        ("0,000,1,234\n0,033,1,301\n", "a separator or a decimal mark"),
        ("t x y\n0.0  1 2\n0.1  3\n0.2  5 6\n", "Line 3 has only 2 of 3 cells"),
        ("t,x (m)\n0,5 cm\n1,6 cm\n", "not in the unit"),
        ("t,x\n0,5 cm\n1,6 mm\n", "Line 3: '6 mm' is not in the unit"),
        ("t;x\n0;900\n10;1.200\n20;950\n", "could be 1.2 or 1200"),
        ("t,x\n0,1,25\n10,3,45\n", "a separator or a decimal mark"),
        ("t,x\n0.1,1,234.5\n0.2,999.5\n0.3,1,100.0\n", "Line 2 has 3 cells"),
        ("about 5,1\n4,2\n3,1\n", "Line 1: 'about 5'"),
        ("x\n1.5\noops\n2.5\n", "Line 3: 'oops'"),
        (CLEAN + "2,high\n2.5,high\n", "Line 6: 'high'"),
        ("t,x\n", "no table of numbers"),
        ("", "no table of numbers"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "It is a picture"),
        ("1," * 1001 + "\n", "more columns than the limit"),
        ("1," * 60_000, "a line of over"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(read, text, said):
    with pytest.raises(InputError, match=said):
        read(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN + "Mean,5\n", "Line 6, 'Mean 5', is left out"),
        (CLEAN.replace("1,3", "1"), "Line 4 has only 1 of 2"),
        (CLEAN + "2", "Line 6 has only 1 of 2"),
        ("t;x\n5.000;1\n5.050;2\n", "is read as 5.05"),
        ("A title\n" + BODY, "the columns go by their numbers"),
        ("t,x,y\n0,1,low\n1,2,low\n2,3,5\n", "'y' is left empty"),
    ],
)
def test_what_is_left_out_is_said(read, text, said):
    assert said in " ".join(read(text).notices)


NUMBERS = st.floats(-1e6, 1e6) | st.integers(-2000, 2000).map(float) | st.just(NAN)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(NUMBERS, NUMBERS), min_size=2, max_size=8),
    st.sampled_from("\t ;|"),
    st.sampled_from(".,"),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, rows, separator, mark):
    table = np.array([(0.25 * number, *row) for number, row in enumerate(rows)])
    lines = ["t x y", *(" ".join(map(repr, row)) for row in table.tolist())]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(lines).replace(" ", separator).replace(".", mark), "utf-8")
    np.testing.assert_array_equal(
        [column.values for column in read_recording(path).columns], table.T
    )
