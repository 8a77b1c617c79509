"""Text as loggers, scripts and people really save it."""

import math
from random import Random

import numpy as np
import pytest

import pendula
from pendula import InputError
from pendula.recordings.reading import read_recording
from support.samples import assert_holds

TITLES = [
    "Pendulum run 1",
    "Versuch 1, 2 m",
    "Group 4; bench 2",
    "Measured on 2026-05-02",
    "My notes\tpage 3",
    "1st try",
]
COMMENTS = ["# started", "# gain 2, offset 0.5", "% 12;13", "// paused 3 s", "#"]
STYLES = [
    (",", "."),
    (", ", "."),
    (";", "."),
    (";", ","),
    ("\t", "."),
    ("\t", ","),
    (" ", "."),
    (" ", ","),
    ("|", "."),
]


def untidy(random, rows):
    """A table of so many rows, as text, and its columns."""
    separator, mark = random.choice(STYLES)
    columns = {"t (s)": [round(0.02 * row, 2) for row in range(rows)]}
    for name in ["angle (deg)", "x (cm)", "y (cm)"][: random.randint(1, 3)]:
        phase = random.uniform(0, 6)
        columns[name] = [round(20 * math.cos(0.06 * row + phase), 2) for row in range(rows)]
    above = random.sample([*TITLES, *COMMENTS, "", ""], random.randint(0, 4))
    lines = [*above, separator.join(columns)]
    between, period = (
        random.choice([[], [""], ["", ""], ["  "], [random.choice(COMMENTS)]]),
        random.choice([1, 1, 2, 7]),
    )
    for number, row in enumerate(zip(*columns.values(), strict=True)):
        lines += between if number % period == 0 else []
        lines.append(separator.join(f"{value:.2f}".replace(".", mark) for value in row))
    lines += random.sample([*COMMENTS, "", ""], random.randint(0, 2))
    end = random.choice(["\n", "\r\n", "\r", "\r\r\n", "\n\n"])
    return end.join(lines) + random.choice(["", end]), columns


@pytest.mark.parametrize("seed", range(4))
def test_any_length_and_any_untidiness_gives_the_clean_table(read, seed):
    random = Random(seed)
    for rows in [*range(3 + seed, 400, 4), *random.sample(range(400, 9000), 5)]:
        text, columns = untidy(random, rows)
        try:
            assert_holds(read(text), columns)
        except (AssertionError, InputError) as error:
            raise AssertionError(f"{rows} rows: {text[:200]!r}") from error


HEADER = "t (s),θ (°)\r\n".encode()
BODY = b"0.0,20.5\r\n0.1,19.5\r\n0.2,17.5\r\n"
HELD = {"t (s)": [0, 0.1, 0.2], "θ (°)": [20.5, 19.5, 17.5]}


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"\xf8\x8f\x81\r\n" + HEADER + BODY, 1),
        (b"\0\x03" + HEADER + BODY, 1),
        (HEADER + BODY + bytes(512), 5),
        (HEADER + BODY + b"0.3,1" + bytes(4096), 5),
        (HEADER + BODY.replace(b"0.2,", b"0.15,1\x028.5\r\n0.2,"), 4),
    ],
    ids=["at the start", "before the header", "a power cut", "within a row", "within a number"],
)
def test_noise_is_left_out_and_named(read, content, line):
    assert_holds(recording := read(content), HELD)
    assert recording.notices[0].startswith(f"Line {line} holds noise")


def test_any_burst_of_noise_between_lines_costs_no_row(read):
    random = Random(0)
    for _ in range(200):
        noise = (
            bytes([0, *random.choices([0, 0, 1, 128, 248, 254, 255], k=random.randint(0, 30))])
            + b"\r\n"
        )
        lines = (HEADER + BODY).splitlines(keepends=True)
        lines.insert(random.randint(0, len(lines)), noise)
        assert_holds(read(b"".join(lines)), HELD)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_in_either_order(read, encoding):
    assert_holds(read((HEADER + BODY).decode().encode(encoding)), HELD)


def test_a_status_line_does_not_replace_the_header(read):
    assert_holds(recording := read(HEADER + b"Calibrating, please wait\r\n" + BODY), HELD)
    assert "'Calibrating please wait', is left out" in recording.notices[0]


def test_a_terminals_colours_and_fortrans_exponents(read):
    assert_holds(
        read(b"".join(b"\x1b[0;32m%s\x1b[0m\n" % line for line in (HEADER + BODY).splitlines())),
        HELD,
    )
    assert_holds(read(HEADER + BODY.replace(b"20.5", b"2.05D+01")), HELD)


@pytest.mark.parametrize("title", ["#", "# "])
def test_a_long_file_of_utf_8_may_be_named_as_such(saved, title):
    """With one title or the other, the opening by which a file is judged ends inside a letter."""
    content = f"{title}\n# {'θ' * 40_000}\n".encode() + HEADER + BODY
    assert_holds(read_recording(saved(content), encoding="utf-8"), HELD)


def test_a_degree_sign_far_down_a_western_file(read):
    recording = read(b"t,x\n" + b"0.5,1.5\n" * 150_000 + "# at 20 °C\n".encode("cp1252"))
    assert (recording.rows, recording.notices) == (150_000, ())


@pytest.mark.parametrize(
    ("encoding", "time", "angle"),
    [("cp1251", "Время", "Угол"), ("cp1250", "Čas", "Úhel"), ("shift_jis", "時間", "角度")],
)
def test_a_code_page_is_named_and_can_be_chosen(cli, saved, encoding, time, angle):
    path = saved(f"{time} (s),{angle} (deg)\r\n".encode(encoding) + BODY)
    assert "cp1252" in cli("data", path).stderr
    chosen = cli("data", path, "--encoding", encoding)
    assert (angle in chosen.stdout, chosen.stderr) == (True, "")
    assert pendula.read_data(path, encoding=encoding).units == {time: "s", angle: "deg"}
    assert_holds(
        read_recording(saved(HEADER + BODY), encoding=encoding), HELD
    )  # Unicode stays Unicode


def test_a_fit_keeps_its_code_page(cli, saved, tmp_path):
    t = np.arange(200) / 50
    rows = "".join(
        f"{a:.2f};{b:.5f}\n" for a, b in zip(t, 2 * np.cos(math.sqrt(9.81 / 0.5) * t), strict=True)
    )
    path = saved(("Время (с);Угол (град)\n" + rows).encode("cp1251"))
    cli(
        "fit",
        "pendulum",
        path,
        "--encoding",
        "cp1251",
        "--match",
        "Угол=theta",
        "--free",
        "l",
        "-o",
        tmp_path / "a.toml",
    )
    again = cli("fit", tmp_path / "a.toml", "--json")
    assert again.code == 0
    found = pendula.load("pendulum").fit(
        pendula.read_data(path, encoding="cp1251"), {"Угол": "theta"}, "l"
    )
    assert (found["values"]["l"], found["lab"].settings["fit"]["encoding"]) == (
        pytest.approx(0.5, abs=1e-3),
        "cp1251",
    )


@pytest.mark.parametrize("name", ["klingon", "hex", "idna", "undefined", "a\0b"])
def test_an_unknown_code_page_is_refused(saved, name):
    with pytest.raises(InputError, match="is not a code page"):
        read_recording(saved(HEADER + BODY), encoding=name)


def test_a_label_with_an_underscore_is_no_number(read):
    assert np.isnan(
        read("t,x,trial\n0,1,2024_1\n1,2,2024_1\n2,3,2024_1\n").column("trial").values
    ).all()


@pytest.mark.parametrize("written", [r"C:\Users\me\swing.csv", r"C:\new\trial.csv"])
def test_a_windows_path_in_double_quotes_is_explained(cli, saved, written):
    outcome = cli(
        "run", saved(f'scene = "pendulum"\n[fit]\ndata = "{written}"\n', "a.toml"), "--time", 1
    )
    assert (outcome.code, "backslash" in outcome.stderr, "straight" in outcome.stderr) == (
        2,
        True,
        False,
    )
