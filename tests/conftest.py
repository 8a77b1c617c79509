import logging
import os
import shutil
import sys
import tempfile
from typing import NamedTuple

import pytest


def pytest_configure(config):
    """One cold cache for the whole run, never the user's. Workers and subprocesses inherit it."""
    if not hasattr(config, "workerinput"):
        folder = os.environ["PENDULA_CACHE"] = tempfile.mkdtemp(prefix="pendula-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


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
        warnings, code = logging.StreamHandler(sys.stderr), 0  # pytest's handlers keep `main` from adding its own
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
