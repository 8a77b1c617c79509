"""A file is replaced whole or not at all, and a stream is written to."""

import errno
import io
import os
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pendula import InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.files.replacing import check_writable, replacing
from pendula.files.tables import write_table
from pendula.files.video import save_film
from support.motion import read_csv
from support.processes import start_python

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links and modes")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    return path


def test_the_new_file_takes_the_name_only_when_whole(old):
    check_writable(old)
    with replacing(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert [file.read_bytes() for file in old.parent.iterdir()] == [b"new"]


@pytest.mark.parametrize("name", ["out.csv", "fresh.csv"])
@pytest.mark.parametrize(
    ("fault", "seen"),
    [(OSError(errno.ENOSPC, "No space"), PendulaError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_fault_leaves_the_folder_as_it_was(old, name, fault, seen):
    with pytest.raises(seen), replacing(old.with_name(name)) as file:
        file.write(b"half")
        raise fault
    assert [file.read_bytes() for file in old.parent.iterdir()] == [b"old"]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_run_that_is_stopped_leaves_the_old_file(old, name):
    process = start_python("-m", "pendula", "run", "double-pendulum", "--time", 1e5, "-o", old)
    while process.poll() is None and not any(
        draft.stat().st_size for draft in old.parent.glob("*.part")
    ):
        time.sleep(0.05)
    process.send_signal(getattr(signal, name))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (130 if name == "SIGINT" else -9)
    assert old.read_bytes() == b"old"
    assert name == "SIGKILL" or list(old.parent.iterdir()) == [old]


@posix
def test_a_link_and_a_mode_are_kept(old):
    link = old.with_name("link.csv")
    link.symlink_to(old)
    old.chmod(0o640)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o640,
    )


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new"


@posix
def test_a_link_to_itself_is_refused(tmp_path):
    (loop := tmp_path / "loop.csv").symlink_to(loop)
    with pytest.raises(InputError, match="Cannot write"):
        check_writable(loop)


@pytest.mark.parametrize(
    "name", [".", "missing/a.csv", "out.csv/a.csv", "n" * 300], ids=lambda name: name[:20]
)
def test_what_cannot_be_written_is_refused(old, name):
    with pytest.raises(InputError, match="Cannot write"):
        check_writable(old.parent / name)


def test_a_tables_numbers_read_back_as_the_same_floats():
    random = np.random.default_rng(0)
    file = io.BytesIO()
    numbers = np.append(
        random.normal(size=200) * 10.0 ** random.integers(-300, 300, 200), [5e-324, 0.1 + 0.2]
    )
    write_table(
        file, ["a", "b"], [{"b": -block, "a": block} for block in np.split(numbers, [0, 50])]
    )
    assert file.getvalue().startswith(b"a,b\n")
    assert read_csv(file.getvalue().decode())["b"].tolist() == (-numbers).tolist()


@pytest.mark.parametrize(
    ("source", "output"), [("a.toml", "a.toml"), ("a.txt", "a.txt"), ("a.toml", "b.jpg")]
)
@pytest.mark.parametrize("command", ["run", "section"])
def test_a_table_never_replaces_its_source_or_poses_as_a_picture(
    cli, tmp_path, command, source, output
):
    (tmp_path / source).write_text('scene = "chain"', "utf-8")
    assert cli(command, tmp_path / source, "--time", 1, "-o", tmp_path / output).code == 2
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ['scene = "chain"']


@posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/dev/stderr", "link.csv"])
def test_a_redirected_stream_is_appended_to(old, name):
    (old.parent / "link.csv").symlink_to("/dev/stdout")
    script = """
import pathlib, sys
from pendula.files.replacing import check_writable, replacing
path = pathlib.Path(sys.argv[1])
check_writable(path)
with replacing(path) as file:
    file.write(b" new")
"""
    with old.open("ab") as log:
        subprocess.run(
            [sys.executable, "-c", script, old.parent / name], stdout=log, stderr=log, check=True
        )
    assert old.read_bytes() == b"old new"


@posix
def test_a_descriptor_that_is_not_open_for_writing_is_refused(old):
    with old.open("rb") as file, pytest.raises(InputError, match="Cannot write"):
        check_writable(Path(f"/dev/fd/{file.fileno()}"))


def save_noise(path):
    frames = (
        Image.fromarray(pixels)
        for pixels in np.random.default_rng(0).integers(0, 256, (60, 120, 160, 3), np.uint8)
    )
    save_film(path, frames, Fraction(30), Experiment.of("chain"))
    return path.read_bytes()


def test_an_mp4_has_its_index_first(tmp_path):
    film = save_noise(tmp_path / ("a 100%d.mp4" if os.name == "nt" else "a: 100%d.mp4"))
    assert film.index(b"moov") < film.index(b"mdat")


@posix
@pytest.mark.parametrize("fraction", [0, 0.5, 0.99, 0.9995])
def test_an_mp4_that_fills_the_disk_gives_only_a_message(tmp_path, capsys, fraction):
    import resource

    path = tmp_path / "a.mp4"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    whole = save_noise(path)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(fraction * len(whole)), limits[1]))
    try:
        with pytest.raises(PendulaError, match=r"Could not write .*a\.mp4: File too large\.$"):
            save_noise(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert capsys.readouterr() == ("", "")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [whole]
