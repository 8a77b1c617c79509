"""A second process gives what the first did, and neither derives nor loads a slow library."""

import json
import uuid

from pendula.experiment import catalogue
from support.processes import python

# A salt in the source's digest makes every derivation cold. Machine code has keys of its own, so
# the tests' cache still saves compiling.
SCRIPT = """
import contextlib, io, json, sys
from pendula.cache import entries, versions

salt, commands = json.loads(sys.argv[1])
if salt:
    entries.source_digest = versions.source_digest = lambda: salt
from pendula.cache import kept
from pendula.cli import main

misses = []
def read_entry(name):
    content = entries.read_entry(name)
    if content is None:
        misses.append(command)
    return content
kept.read_entry = read_entry

outcomes = []
for command in commands:
    table = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    notices = io.StringIO()
    with contextlib.redirect_stdout(table), contextlib.redirect_stderr(notices):
        try:
            main(command.split())
        except SystemExit as stop:
            outcomes.append([stop.code, table.buffer.getvalue().decode(), notices.getvalue()])
libraries = sorted({"mpmath", "numba", "scipy", "sympy"} & sys.modules.keys())
print(json.dumps({"outcomes": outcomes, "misses": misses, "libraries": libraries}))
"""

WITH_NOTICES = [
    "run tennis-racket --time 0.1 --set racket_qw=2",
    "run acrobot --time 0.1 --set lqr_target=theta1=2,theta2=2",
    "run pendulum --time 1 --until theta>10",
    "run cart-pole --time 0.1 --set controller=swing-up --set kp=1",
]
REFUSED = "run cart-pole --time 1 --set x=100"

# Each way in which a system is derived: from SymPy, a Lagrangian, joints, constraints and so on.
KINDS = [
    "double-pendulum",
    "spherical-pendulum",
    "landscape",
    "henon-heiles",
    "lorenz",
    "fput",
    "four-bar",
    "rolling-disc",
    "yo-yo",
    "bouncing-ball",
    "rocket",
    "belt",
]


def twice(commands, salt=""):
    """Run commands in two processes. Give the first's misses, and the outcomes that both share."""
    argument = json.dumps([salt, commands])
    first = json.loads(python("-c", SCRIPT, argument, PYTHONHASHSEED=1))
    second = json.loads(python("-c", SCRIPT, argument, PYTHONHASHSEED=2))
    assert second["misses"] == []
    assert second["libraries"] == []
    assert second["outcomes"] == first["outcomes"]
    return first["misses"], dict(zip(commands, second["outcomes"], strict=True))


def test_every_scene_runs_from_the_cache_alone():
    _, outcomes = twice([f"run {name} --time 0.2" for name in catalogue.scene_names()])
    assert {(code, table.count("\n")) for code, table, _ in outcomes.values()} == {(0, 22)}


def test_the_cache_gives_the_same_bits_and_notices_as_deriving():
    runs = [f"run {name} --time 0.2" for name in KINDS]
    misses, outcomes = twice(["list", *runs, *WITH_NOTICES, REFUSED], salt=uuid.uuid4().hex)
    assert set(runs) <= set(misses)
    assert all(outcomes[run][0] == 0 for run in runs)
    assert all(outcomes[command][0] == 0 and outcomes[command][2] for command in WITH_NOTICES)
    assert outcomes[REFUSED][0] == 2
