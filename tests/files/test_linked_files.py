"""A saved experiment finds its recording again."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

import pendula
from pendula.export.figures import save_fit
from pendula.files.linked_files import with_portable_path, with_recording_at
from pendula.files.sources import is_recording, open_source, save_experiment, stored_text
from pendula.players.start import player_at
from pendula.players.trajectory.overlay import Overlay, overlay_of
from pendula.recordings.latest import RecordingMissing, recording_at
from support.swings import angle_file, with_recording


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "lab" / "data").mkdir(parents=True)
    found = with_recording(
        "pendulum", angle_file(tmp_path / "lab" / "data" / "a.csv", "$\\bad$ <b> (deg)")
    )
    return found.changed(fit={"uncertainty": {"l": 0.01}, "rms": {"a": 0.1}, "checksum": "old"})


def test_a_folder_can_be_moved(experiment, tmp_path):
    pendula.Lab(experiment).save(tmp_path / "lab" / "e.toml")
    shutil.move(tmp_path / "lab", tmp_path / "mailed")
    opened = open_source(tmp_path / "mailed" / "e.toml")
    assert 'data = "data/a.csv"' in opened.origin.text
    assert opened.fit == with_recording_at(experiment, tmp_path / "mailed" / "data" / "a.csv").fit


EXPORTS = {
    "shot.png": lambda lab, path: lab.shot(size=32, path=path),
    "film.mp4": lambda lab, path: lab.record(path, 0.1, size=32),
    "film.gif": lambda lab, path: lab.record(path, 0.1, size=32),
    **{
        f"map.{kind}": lambda lab, path: lab.map(size=2, time=0.1).save(path)
        for kind in ("png", "svg", "pdf")
    },
    **{
        f"fit.{kind}": lambda lab, path: save_fit(
            path, lab._experiment, Overlay(lab._experiment).traces
        )
        for kind in ("png", "svg", "pdf")
    },
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_holds_only_its_recordings_name_and_finds_it_beside_it(
    experiment, tmp_path, name
):
    (mailed := tmp_path / "mailed").mkdir()
    EXPORTS[name](pendula.Lab(experiment), mailed / name)
    stored = stored_text(mailed / name)
    assert tomllib.loads(stored)["fit"].items() >= {"data": "a.csv", "checksum": "old"}.items()
    for private in ("lab/", tmp_path.name):
        assert private not in stored
        assert private.encode() not in (mailed / name).read_bytes()
    shutil.move(experiment.fit.data, mailed)
    assert Overlay(open_source(mailed / name)).recording.path == mailed / "a.csv"


def test_what_a_picture_says_of_a_broken_recording_names_no_folder(experiment):
    Path(experiment.fit.data).write_text("no numbers", "utf-8")
    assert overlay_of(experiment, lambda fraction: None)[1][0].startswith(
        "The recording is not shown. a.csv: "
    )


def test_it_is_sought_beside_the_file(experiment, tmp_path):
    save_experiment(tmp_path / "e.toml", experiment)
    shutil.move(experiment.fit.data, tmp_path)
    assert open_source(tmp_path / "e.toml").fit.data == str(tmp_path / "a.csv")


def test_a_file_elsewhere_does_not_name_the_home_folder(experiment, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "lab"))
    assert with_portable_path(experiment, tmp_path / "e.toml").fit.data == "~/data/a.csv"
    save_experiment(tmp_path / "e.toml", experiment)
    assert open_source(tmp_path / "e.toml").fit == experiment.fit


def test_a_picture_tells_of_a_recording_that_has_changed_or_gone(experiment):
    with pytest.warns(pendula.PendulaWarning, match="has changed"):
        assert player_at(experiment, 0).overlay
    Path(experiment.fit.data).unlink()
    with pytest.warns(pendula.PendulaWarning, match="a.csv has gone"):
        assert not player_at(experiment, 0).overlay


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here.")
def test_a_pipe_is_not_waited_for(experiment, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    save_experiment(tmp_path / "e.toml", with_recording_at(experiment, pipe))
    assert open_source(tmp_path / "e.toml").fit.data == str(pipe)
    assert is_recording(pipe)
    with pytest.raises(RecordingMissing, match="not a plain file"):
        recording_at(pipe)


def test_an_experiment_in_a_text_file_is_no_recording(tmp_path):
    save_experiment(tmp_path / "e.txt", open_source("pendulum"))
    assert not is_recording(tmp_path / "e.txt")
    assert is_recording(angle_file(tmp_path / "a.txt"))
