"""Compiled drivers are kept on disk, under a key that follows all the source that they reach."""

import shutil
from pathlib import Path

import pendula
from pendula.codegen.cache import reachable_files
from support.processes import python

PACKAGE = Path(pendula.__file__).parent

# A driver that reaches a constant through two imports, the second of them inside a function.
DRIVER = """
from pendula.codegen.jit import driver_factory
from pendula.extra import middle

@driver_factory
def scaler(jit, factor):
    offset = middle.offset()

    def scale(x):
        return factor * x + offset

    return jit.for_python(scale, "float64(float64)")
"""
MIDDLE = """
def offset():
    from pendula.extra.far import (
        OFFSET,
    )

    return OFFSET
"""
EDIT_WHILE_RUNNING = """
import pathlib, time
import pendula.extra.driver, pendula.extra.far
time.sleep(0.1)
pathlib.Path(pendula.extra.far.__file__).write_text("OFFSET = 3", "utf-8")
"""
USE = """
import sys
from pendula.extra.driver import scaler
drivers = [scaler(float(factor)) for factor in sys.argv[1:]]
for driver in drivers:
    print(driver(10.0), "reused" if driver.stats.cache_hits else "compiled")
"""


def test_a_driver_is_compiled_again_just_when_what_it_reaches_changes(tmp_path):
    package = tmp_path / "source" / "pendula"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    extra = package / "extra"
    extra.mkdir()
    files = {"__init__": "", "driver": DRIVER, "middle": MIDDLE, "far": "OFFSET = 1"}
    for name, text in files.items():
        (extra / f"{name}.py").write_text(text, "utf-8")

    variables = {
        "PYTHONPATH": package.parent,
        "PYTHONDONTWRITEBYTECODE": 1,
        "PENDULA_CACHE": tmp_path / "cache",
    }

    def use(*factors):
        return python("-c", USE, *factors, **variables).splitlines()

    assert use(2)[0] == "21.0 compiled"
    assert use(3)[0] == "31.0 compiled"
    (extra / "unrelated.py").write_text("OFFSET = 5", "utf-8")
    # Two closures of one function, from two processes, must not be taken for each other.
    assert use(2, 3)[:2] == ["21.0 reused", "31.0 reused"]

    (extra / "far.py").write_text("OFFSET = 2", "utf-8")
    assert use(2)[0] == "22.0 compiled"

    for file in (tmp_path / "cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:-9] + b"\xff" * 9)
    assert use(2)[0] == "22.0 compiled"

    # A process that imported the old constant must not keep its code under the new one's key.
    python("-c", EDIT_WHILE_RUNNING + USE, 2, **variables)
    assert use(2)[0] == "23.0 compiled"
    assert not list(package.rglob("*.nb?"))  # nothing is kept outside the sealed folders


def test_a_driver_works_where_no_cache_can_be_made(tmp_path):
    (tmp_path / "cache").write_text("a file is in the way", "utf-8")
    script = (
        "from pendula.codegen.cpu import in_place_driver; print(len(in_place_driver().overloads))"
    )
    assert python("-c", script, PENDULA_CACHE=tmp_path / "cache") == "1\n"


def test_the_key_covers_every_module_that_the_real_drivers_import():
    drivers = [file.stem for file in (PACKAGE / "integrators" / "drivers").glob("[a-z]*.py")]
    modules = [f"pendula.integrators.drivers.{name}" for name in drivers]
    modules += ["pendula.maps.cpu_driver", "pendula.codegen.cpu"]
    script = f"""
import sys, pendula
before = set(sys.modules)
import {", ".join(modules)}
for name in set(sys.modules) - before:
    if name.startswith("pendula.") and not hasattr(sys.modules[name], "__path__"):
        print(sys.modules[name].__file__)
"""
    imported = {Path(line) for line in python("-c", script).splitlines()}
    assert PACKAGE / "algebra" / "noise.py" in imported
    assert imported <= reachable_files(" ".join(modules))
