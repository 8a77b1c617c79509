"""A saved experiment finds its recording again."""

import os
import shutil

import pytest
from PIL import Image

import pendula
from pendula.files.pictures import save_picture
from pendula.files.sources import is_recording, open_source, save_experiment
from pendula.files.whereabouts import portable, with_recording_at
from pendula.players.figures import save_fit
from pendula.players.overlay import Overlay
from pendula.players.start import player_at
from pendula.recordings.latest import Gone, recording_at
from support.swings import angle_file, with_recording


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "lab" / "data").mkdir(parents=True)
    found = with_recording("pendulum", angle_file(tmp_path / "lab" / "data" / "a.csv", "$\\bad$ <b> (deg)"))
    return found.changed(fit={"uncertainty": {"l": 0.01}, "rms": {"a": 0.1}, "checksum": "old"})


@pytest.mark.parametrize("name", ["e.toml", "e.png", "fit.svg", "fit.pdf", "fit.png"])
def test_a_folder_can_be_moved(experiment, tmp_path, name):
    path = tmp_path / "lab" / name
    if name.startswith("fit"):
        save_fit(path, experiment, Overlay(experiment).traces)
    elif name == "e.png":
        save_picture(path, Image.new("RGB", (2, 2)), experiment)
    else:
        pendula.Lab(experiment).save(path)
    shutil.move(tmp_path / "lab", tmp_path / "mailed")
    opened = open_source(tmp_path / "mailed" / name)
    assert 'data = "data/a.csv"' in opened.origin.text
    assert opened.fit == with_recording_at(experiment, tmp_path / "mailed" / "data" / "a.csv").fit


def test_it_is_sought_beside_the_file(experiment, tmp_path):
    save_experiment(tmp_path / "e.toml", experiment)
    shutil.move(experiment.fit.data, tmp_path)
    assert open_source(tmp_path / "e.toml").fit.data == str(tmp_path / "a.csv")


def test_a_file_elsewhere_does_not_name_the_home_folder(experiment, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "lab"))
    assert portable(experiment, tmp_path / "e.toml").fit.data == "~/data/a.csv"
    save_experiment(tmp_path / "e.toml", experiment)
    assert open_source(tmp_path / "e.toml").fit == experiment.fit


def test_a_picture_tells_of_a_recording_that_has_changed_or_gone(experiment):
    with pytest.warns(pendula.PendulaWarning, match="has changed"):
        assert player_at(experiment, 0).overlay
    os.remove(experiment.fit.data)  # noqa: PTH107
    with pytest.warns(pendula.PendulaWarning, match="a.csv has gone"):
        assert not player_at(experiment, 0).overlay


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here.")
def test_a_pipe_is_not_waited_for(experiment, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    save_experiment(tmp_path / "e.toml", with_recording_at(experiment, pipe))
    assert open_source(tmp_path / "e.toml").fit.data == str(pipe)
    assert is_recording(pipe)
    with pytest.raises(Gone, match="not a plain file"):
        recording_at(pipe)


def test_an_experiment_in_a_text_file_is_no_recording(tmp_path):
    save_experiment(tmp_path / "e.txt", open_source("pendulum"))
    assert not is_recording(tmp_path / "e.txt")
    assert is_recording(angle_file(tmp_path / "a.txt"))
