"""`pendula data` and `pendula.read_data`."""

import csv
import json
import pickle

import numpy as np
import pytest

import pendula
from pendula.recordings.reading import read_recording
from pendula.recordings.recording import recording_of
from support.samples import NAN, assert_holds, xlsx

TEXT = "A title\nZeit t / ms;Winkel / °\n0;1,5\n10;\n20;-0,1\n"


def test_the_command(cli, saved, tmp_path):
    outcome = cli("data", saved(TEXT), "--json", "-o", tmp_path / "plain.csv")
    columns = [{"name": "Zeit t", "unit": "ms"}, {"name": "Winkel", "unit": "°"}]
    assert json.loads(outcome.stdout) == {"rows": 3, "columns": columns, "runs": []}
    assert (tmp_path / "plain.csv").read_text(
        "utf-8"
    ) == "Zeit t (ms),Winkel (°)\n0.0,1.5\n10.0,nan\n20.0,-0.1\n"
    assert cli("data", saved(TEXT)).stdout.splitlines()[-1].split() == [
        "2",
        "Winkel",
        "°",
        "2",
        "-0.1",
        "1.5",
    ]
    assert "--run: 1, 2" in cli("data", saved("t,x\n0,1\n1,2\n2,3\n0,1\n1,2\n")).stdout


def test_faults(cli, saved):
    assert cli("data", saved("words")).code == 2
    assert "it is the recording" in cli("data", path := saved(TEXT), "-o", path).stderr


def test_runs_come_back_from_the_plain_csv(cli, saved, tmp_path):
    cli("data", saved("#multi:\n,A,B,\nt,x,x,\n0.0,1,\n0.5,2,7\n"), "-o", tmp_path / "plain.csv")
    again = read_recording(tmp_path / "plain.csv")
    assert_holds(again, {"t": [0, 0.5], "A: x": [1, 2], "B: x": [NAN, 7]})
    assert again.runs == ["A", "B"]


def test_names_stay_text(cli, saved, tmp_path):
    names = [
        "t",
        "=SUM(A1)",
        "+a",
        "-b",
        "@c",
        '"d",e',
        "f\ng",
        "\x1b[2Jh",
        "[red]i[/red]j",
        "k;=1+1",
    ]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    path = saved(f"{header}\n{'0.5,' * 9}1\n{'1.5,' * 9}1\n")
    shown = cli("data", path).stdout
    assert "\x1b" not in shown
    assert "[red]i[/red]j" in shown
    cli("data", path, "-o", tmp_path / "plain.csv")
    lines = (tmp_path / "plain.csv").read_text("utf-8").splitlines()
    written = [
        "t",
        "'=SUM(A1)",
        "'+a",
        "'-b",
        "'@c",
        '"d",e',
        "f g",
        "[2Jh",
        "[red]i[/red]j",
        "k;'=1+1",
    ]
    assert (len(lines), next(csv.reader(lines))) == (3, written)


def test_messages_hold_no_escapes(cli, saved):
    assert "\x1b" not in cli("data", saved("t,x\n0,1\n1,\x1b[2J\n2,3\n")).stderr


def test_read_data(saved, tmp_path):
    data = pickle.loads(pickle.dumps(pendula.read_data(saved(TEXT))))
    assert data.units == {"Zeit t": "ms", "Winkel": "°"}
    np.testing.assert_array_equal(data["winkel"], [1.5, NAN, -0.1])
    assert list(data.to_pandas()) == list(data) == ["Zeit t", "Winkel"]
    assert recording_of(data).column("Winkel").unit == "°"
    data.save(tmp_path / "plain.csv")
    assert pendula.read_data(tmp_path / "plain.csv").units == data.units
    with pytest.raises(TypeError):
        data["x"] = 1
    with pytest.raises(KeyError, match="Did you mean"):
        data["Winkle"]
    with pytest.raises(pendula.InputError):
        pendula.read_data(5)
    with pytest.warns(pendula.PendulaWarning, match="footer"):
        pendula.read_data(saved(xlsx({"a": [["t", "x"], [0, 1], [1, 2], ["Sum", 3]]})))


def test_our_own_table(cli, tmp_path):
    cli("run", "double-pendulum", "--time", 0.1, "-o", path := tmp_path / "run.csv")
    truth = np.genfromtxt(path, delimiter=",", names=True)
    assert_holds(read_recording(path), {name: truth[name] for name in truth.dtype.names})
