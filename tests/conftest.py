import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    """Give the tests their own folders, never the user's. Workers and subprocesses inherit them.

    Derivations and compiled code are kept between runs in pytest's cache, which `--cache-clear` empties.
    """
    # A shell's background job inherits an ignored SIGINT, and the tests of interrupts would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(20_000)  # as any command does, but in time for the imports
    if not hasattr(config, "workerinput"):
        folder = tempfile.mkdtemp(prefix="pendula-tests-")
        cache = config.cache.mkdir("pendula")
        # Only those are kept: not a map's tiles, nor which back end was measured to be faster.
        shutil.rmtree(cache / "tiles", ignore_errors=True)
        for file in cache.glob("*.npz"):
            file.unlink()
        os.environ["PENDULA_CACHE"] = str(cache)
        os.environ["PENDULA_STATE"] = str(Path(folder, "state"))
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def pytest_collection_finish():
    """Spare every later collection of garbage the modules and the tests, which never die."""
    gc.collect()
    gc.freeze()


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """cli("run", "chain", "--time", 1) runs the command in this process."""
    from pendula.cli import main

    def run(*arguments):
        capsys.readouterr()
        warnings, code = (
            logging.StreamHandler(sys.stderr),
            0,
        )  # pytest's handlers keep `main` from adding its own
        logging.root.addHandler(warnings)
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code or 0
        finally:
            logging.root.removeHandler(warnings)
        if isinstance(code, str):  # as Python does at exit
            print(code, file=sys.stderr)
            code = 1
        return Outcome(code, *capsys.readouterr())

    return run
