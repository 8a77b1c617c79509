"""Fresh interpreters, on a machine with no display."""

import os
import subprocess
import sys


def start_python(*arguments, cwd=None, **variables):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY")
    }
    return subprocess.Popen(
        [sys.executable, "-P", *map(str, arguments)],
        cwd=cwd,
        env=inherited
        | {"PYTHONUTF8": "1"}
        | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def output_of(process):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return stdout


def python(*arguments, **options):
    """The standard output of a run that must succeed."""
    return output_of(start_python(*arguments, **options))
