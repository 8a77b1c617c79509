"""No output replaces a file that the work reads, or poses as another kind, and saving keeps what a user wrote."""

import math
import os
import sys
import tomllib
from pathlib import Path

import pytest

import pendula
from support.swings import angle_file

FITTED = """\
scene = "pendulum"
[fit]
data = "swing.csv"
"""
BY_HAND = """\
# Trial 3, with the brass bob
scene = "pendulum"

[values]
theta = "30deg"  # by the protractor
l = "0,8"
b = 0  # in air

# Repeat on Monday
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    angle_file(tmp_path / "swing.csv")
    Path("fit.toml").write_text(FITTED, "utf-8")
    Path("control.txt").write_text("def control(): return 0", "utf-8")
    return tmp_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run fit.toml --time 1 -o swing.csv", "it is the recording"),
        ("section fit.toml --time 1 -o ./swing.csv", "it is the recording"),
        ("bifurcation fit.toml --over l=1:2 --of theta -o swing.csv", "it is the recording"),
        ("data swing.csv -o swing.csv", "it is the recording"),
        ("run cart-pole --time 1 --controller control.txt -o control.txt", "it is the controller"),
        *(
            (f"run pendulum --time 1 -o a{end}", "must end in .csv")
            for end in (".xlsx", ".tsv", ".json", ".py", ".trk")
        ),
        ("data swing.csv -o a.ods", "must end in .csv"),
        ("orbit pendulum --period 2 -o swing.csv", "must end in .toml"),
        (
            "fit pendulum swing.csv --match 2=theta --free l -o swing.csv",
            "must end in .toml or .png",
        ),
    ],
)
def test_a_command_refuses(cli, folder, command, words):
    before = contents(folder)
    outcome = cli(*command.split())
    assert (outcome.code, words in outcome.stderr) == (2, True), outcome.stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    "result",
    [
        lambda lab: lab.run(0.1),
        lambda lab: lab.set(l=2).run(0.1).end.run(0.2),
        lambda lab: lab.section(5),
        lambda lab: lab.ensemble(0.1, l=[1, 2]),
        lambda lab: lab.bifurcation("l=1:2", "theta_dot", time=5, count=2),
        lambda lab: pendula.read_data("swing.csv"),
    ],
)
def test_python_refuses_too(folder, result):
    before = contents(folder)
    made = result(pendula.load("fit.toml"))
    for name, words in (("swing.csv", "it is the recording"), ("a.xlsx", "must end in")):
        with pytest.raises(pendula.InputError, match=words):
            made.save(name)
    assert contents(folder) == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_another_name_for_the_same_file_is_no_way_round(cli, folder, link):
    link("swing.csv", "other.csv")
    link("fit.toml", "fit.png")
    before = contents(folder)
    assert cli("run", "fit.toml", "--time", 1, "-o", "other.csv").code == 2
    assert cli("shot", "fit.toml", "-o", "fit.png").code == 2
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["a.CSV", "a.txt", "a.dat", "a", "length-0.5", os.devnull])
def test_a_name_that_promises_nothing_else_takes_a_table(cli, name):
    assert cli("run", "pendulum", "--time", 0.01, "-o", name).code == 0
    assert name == os.devnull or Path(name).read_text("utf-8").startswith("t,theta,")


def test_a_picture_may_be_drawn_again_from_itself(cli):
    assert cli("shot", "pendulum", "--size", 32, "-o", "a.png").code == 0
    assert cli("shot", "a.png", "--size", 32, "--set", "l=2", "-o", "a.png").code == 0
    assert pendula.load("a.png").values["l"] == 2


@pytest.mark.parametrize(
    "command",
    [
        "fit mine.toml swing.csv --match 2=theta --free l -o mine.toml",
        "fit pendulum swing.csv --match 2=theta --free l -o mine.toml",
        "orbit mine.toml --period 1.8 -o mine.toml",
    ],
)
def test_a_command_keeps_what_was_written_by_hand(cli, command):
    Path("mine.toml").write_text(BY_HAND, "utf-8")
    assert cli(*command.split()).code == 0
    assert cli(*command.split()[:-1], "whole.toml").code == 0
    text = Path("mine.toml").read_text("utf-8")
    assert [line.partition("#")[2] for line in text.splitlines() if "#" in line] == [
        line.partition("#")[2] for line in BY_HAND.splitlines() if "#" in line
    ]
    assert not tomllib.loads(text).keys() & {"run", "map"}
    assert pendula.load("mine.toml").values == pytest.approx(
        pendula.load("whole.toml").values, abs=1e-4
    )


@pytest.mark.parametrize(
    "text",
    [
        BY_HAND,
        'scene = "pendulum"  # inline\nvalues = { theta = "30deg", l = "0,8" }\n',
        'scene = "pendulum"  # dotted\nvalues.theta = "30deg"\nvalues.l = "0,8"\n',
    ],
)
def test_python_keeps_it_too_and_an_angle_stays_in_degrees(text):
    Path("mine.toml").write_text(text, "utf-8")
    pendula.load("mine.toml").save("copy.toml")
    assert Path("copy.toml").read_text("utf-8") == text
    pendula.load("mine.toml", theta=math.pi / 4).save("mine.toml")
    assert Path("mine.toml").read_text("utf-8") == text.replace("30deg", "45deg")


def test_a_note_below_a_snapshot_outlives_it():
    pendula.load("pendulum").run(1).end.save("mine.toml")
    with Path("mine.toml").open("a", encoding="utf-8") as file:
        file.write("# Repeat on Monday\n")
    for lab in (pendula.load("mine.toml").run(2).end, pendula.load("mine.toml", l=2)):
        lab.save("mine.toml")
        assert Path("mine.toml").read_text("utf-8").count("# Repeat on Monday") == 1
        assert pendula.load("mine.toml").run(3)["t"][0] == lab.run(3)["t"][0]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such name.")
@pytest.mark.parametrize("output", ["a.toml", "a.svg"])
def test_a_name_that_is_not_unicode_gets_a_message(cli, output):
    name = os.fsdecode(b"caf\xe9.csv")
    Path("swing.csv").rename(name)
    fit = "fit", "pendulum", name, "--match", "2=theta", "--free", "l"
    assert cli(*fit).code == 0
    for outcome in (
        cli(*fit, "-o", output),
        cli("shot", "pendulum", "--caption", name, "-o", "a.png"),
    ):
        assert (outcome.code, "not valid Unicode" in outcome.stderr) == (2, True)


def test_comments_inside_a_list_outlive_a_change_of_it():
    text = 'scene = "pendulum"\n[view]\ncamera = [\n  10,  # azimuth\n  # 30, was too high\n  20, 1,\n]\n'
    Path("mine.toml").write_text(text, "utf-8")
    pendula.load("mine.toml", view={"camera": [5, 20, 1]}).save("mine.toml")
    assert all(
        remark in Path("mine.toml").read_text("utf-8")
        for remark in ("# azimuth", "# 30, was too high")
    )
    assert pendula.load("mine.toml").settings["view"]["camera"] == (5, 20, 1)
