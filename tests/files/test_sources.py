"""Every source opens as the experiment that was saved, in each released format."""

import tomllib

import numpy as np
import pytest
from PIL import Image

import pendula
from pendula.experiment import catalogue
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import Experiment
from pendula.files.pictures import save_picture
from pendula.files.sources import open_source, save_experiment
from support.paths import DATA

CLEAN = 'format = 1\nscene = "double-pendulum"\n\n[values]\ntheta1 = "100°"\nm2 = 2.5\n'
SAVED_AS = {
    "clean": CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "upper case": CLEAN.replace("double-pendulum", "Double-Pendulum").encode(),
    "quoted number": CLEAN.replace("2.5", '"2.5"').encode(),
    "decimal comma": CLEAN.replace("2.5", '"2,5"').encode(),
    "no format": CLEAN.replace("format = 1", "").encode(),
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    },
}
SOURCES = [
    source
    for name in catalogue.scene_names()
    for source in (name, *(f"{name}:{p}" for p in catalogue.presets(name)))
]
SAMPLE = DATA / "formats" / "1.toml"


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_means_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "a.toml").write_bytes(SAVED_AS[form])
    assert open_source(tmp_path / "a.toml") == Experiment.of(
        "double-pendulum", {"theta1": np.radians(100), "m2": 2.5}
    )


@pytest.mark.parametrize("source", SOURCES)
def test_every_scene_and_preset_survives_a_file_and_a_picture(source, tmp_path):
    experiment = open_source(source)
    save_experiment(tmp_path / "a.toml", experiment)
    save_picture(tmp_path / "a.png", Image.new("RGB", (2, 2)), experiment)
    assert open_source(tmp_path / "a.toml") == open_source(tmp_path / "a.png") == experiment


def test_a_stored_format_1_file_opens_whole():
    """Never rewrite the sample: users have files like it."""
    stored = tomllib.loads(SAMPLE.read_text("utf-8"))
    opened = tomllib.loads(dump(open_source(SAMPLE)))
    assert (stored.pop("format"), opened["format"]) == (1, 2)
    del stored["snapshot"]["state"]["#contact"]  # which contacts are closed follows from the rest
    for key, content in stored.items():
        assert (
            content.items() <= opened[key].items()
            if isinstance(content, dict)
            else content == opened[key]
        )


@pytest.mark.parametrize(
    ("scene", "lines", "steps"),
    [
        ("double-pendulum", "dt = 0.01", (0.01, None)),
        ("double-pendulum", "dt = 0.005\ntolerance = 1e-6", (None, 1e-6)),
        ("kepler", 'dt = 0.002\ntolerance = "none"', (0.002, None)),
        ("double-pendulum", "time = 3", (None, None)),
        ("phase-map", "time = 3", (0.005, None)),
    ],
)
def test_a_map_of_format_1_keeps_the_steps_that_it_names(scene, lines, steps):
    opened = parse(f'format = 1\nscene = "{scene}"\n[map]\n{lines}')
    assert (opened.map.dt, opened.map.tolerance) == steps
    assert parse(dump(opened)) == opened


def test_a_stored_format_2_file_opens_whole():
    """Never rewrite this one either."""
    file = DATA / "formats" / "2.toml"
    stored = tomllib.loads(file.read_text("utf-8"))
    opened = tomllib.loads(dump(open_source(file)))
    for key, content in stored.items():
        assert (
            content.items() <= opened[key].items()
            if isinstance(content, dict)
            else content == opened[key]
        )
    speed = 20 * np.log(2 / (2 - 0.3 * 3)) - 1.62 * 3  # by Tsiolkovsky's equation
    assert pendula.load(file).run(3)["z_dot"][-1] == pytest.approx(speed, abs=1e-9)


@pytest.mark.parametrize("suffix", [".toml", ".glb"])
def test_a_stored_film_of_format_2_opens_whole(suffix):
    """Never rewrite these either."""
    file = DATA / "formats" / "2-film.toml"
    stored = tomllib.loads(file.read_text("utf-8"))
    opened = tomllib.loads(dump(open_source(file.with_suffix(suffix))))
    assert opened["keyframes"] == stored["keyframes"]
    for table in ("values", "map", "view", "figure", "film"):
        assert stored[table].items() <= opened[table].items()


def test_its_snapshot_goes_on_as_the_unbroken_run():
    lab = pendula.load(SAMPLE)
    rest = lab.run(3)
    whole = pendula.load("cart-pole", **lab.values).run(3, integrator="rk4", dt=0.002)
    assert rest["t"][0] == 1.234
    for name in whole:  # not to the bit, since another processor wrote it
        assert rest[name][1:] == pytest.approx(whole[name][124:], abs=1e-9), name


def test_a_change_that_alters_the_path_drops_the_snapshot(cli):
    assert open_source(SAMPLE).changed(view={"trail": 5}).snapshot.time == 1.234
    outcome = cli("run", SAMPLE, "--time", 0.1, "--set", "m2=0.3")
    assert outcome.stdout.splitlines()[1].startswith("0.0,")
    assert "starts from t = 0" in outcome.stderr


@pytest.mark.parametrize("name", ["1.png", "1.mp4", "1.gif"])
def test_a_stored_format_1_picture_or_film_opens_whole(name):
    rest, whole = (pendula.load(SAMPLE.with_name(file)).run(2) for file in (name, "1-system.toml"))
    assert rest["t"][0] == 1
    assert rest["theta"] == pytest.approx(whole["theta"][100:], abs=1e-9)
