"""Python can do what the commands do, and its messages name its own arguments."""

import re

import numpy as np
import pytest
from PIL import Image

import pendula
from pendula.maps.tiles import TileStore
from support.paths import ROOT

LAB = pendula.load("driven-pendulum")


def test_a_burst_is_the_commands_and_replaces_nothing(cli, tmp_path):
    flags = "--burst", 2, "--every", 0.5, "--time", 1, "--size", "96x64"
    assert cli("shot", "driven-pendulum", *flags, "-o", tmp_path / "a.png").code == 0
    written = LAB.burst(tmp_path / "a.png", 2, 0.5, time=1, size=(96, 64))
    assert [path.name for path in written] == ["a-0003.png", "a-0004.png"]
    assert np.array_equal(Image.open(written[1]), Image.open(tmp_path / "a-0002.png"))
    assert [pendula.load(path).run(2)["t"][0] for path in written] == [1, 1.5]


def test_a_supersampled_map_is_the_commands(cli, tmp_path):
    flags = "--size", 24, "--time", 3, "--dt", 0.01, "--supersample", 3, "--bare"
    assert cli("map", "double-pendulum", *flags, "-o", tmp_path / "command.png").code == 0
    lab = pendula.load("double-pendulum")
    for samples in (1, 3):
        result = lab.map(size=24, time=3, dt=0.01, supersample=samples)
        result.save(tmp_path / f"{samples}.png", bare=True)
    assert np.array_equal(Image.open(tmp_path / "3.png"), Image.open(tmp_path / "command.png"))
    assert not np.array_equal(Image.open(tmp_path / "3.png"), Image.open(tmp_path / "1.png"))


def test_an_interrupted_map_goes_on_from_its_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr("pendula.maps.tiles.MIN_KEPT_WORK", 0)
    monkeypatch.setattr("pendula.maps.tiles.MIN_KEPT_SECONDS", 0)
    monkeypatch.setattr("pendula.maps.tiles.cache_folder", lambda: tmp_path)
    lab = pendula.load("double-pendulum")
    settings = {
        "size": 256,
        "time": 2,
        "dt": 0.01,
        "precision": "f32",
        "backend": "cpu",
        "threads": 1,
    }
    whole = lab.map(**settings)

    def keep_and_interrupt(*arguments, keep=TileStore.keep):
        keep(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TileStore, "keep", keep_and_interrupt)
        lab.map(**settings)
    with pytest.warns(pendula.PendulaWarning, match="Resumed"):
        resumed = lab.map(**settings)
    assert resumed.values.tobytes() == whole.values.tobytes()
    assert resumed.stats["steps"] < whole.stats["steps"]
    assert list(tmp_path.rglob("*.npz")) == []


def test_an_error_names_an_argument_in_python_and_a_flag_in_a_command(cli, tmp_path):
    with pytest.raises(pendula.InputError, match=r"\bover\b") as caught:
        LAB.bifurcation()
    assert "--" not in str(caught.value)
    assert "--over" in cli("bifurcation", "driven-pendulum", "-o", tmp_path / "a.csv").stderr


def test_only_the_commands_spell_flags():
    package = ROOT / "app" / "pendula"
    engine = [file for file in package.rglob("*.py") if file.parent.name != "cli"]
    flag = re.compile(r"""(?m)^[^#\n]*["'][^"'\n]*(?<![`\w-])--[a-z]+(?![^"\n]*`)""")
    assert flag.search('raise InputError("Choose one with --run.")')
    assert [file.name for file in engine if flag.search(file.read_text("utf-8"))] == []


def test_a_stored_section_is_computed_again_with_all_its_orbits(cli, tmp_path):
    figure, table = tmp_path / "a.svg", tmp_path / "a.csv"
    assert cli("section", "henon-heiles", "--time", 50, "--orbits", 3, "-o", figure).code == 0
    pendula.load(figure).section().save(table)
    assert table.read_text("utf-8") == cli("section", figure).stdout
    assert set(pendula.load(figure).section()["orbit"]) == {0, 1, 2}
    with pytest.raises(pendula.InputError, match="time"):
        LAB.section()
