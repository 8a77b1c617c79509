"""Junk in any argument is refused with an InputError, or else it means something."""

import inspect
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from random import Random

import numpy as np
import pytest
import sympy
from matplotlib import pyplot

import pendula
from pendula.control.values import CONTROL_VALUE_NAMES as CONTROL_VALUES
from support.paths import ROOT

X = sympy.Symbol("x")
JUNK = [
    None, True, 3, -1, 3.5, 1j, float("nan"), 10**400, "", "x y", "\0", b"x", [], [1], [None], ["a", 1], [[1, 2], [3]],
    (1, 2, 3), ("theta", None, []), {}, {1: 2}, {"a": object()}, {3}, object(), int, len, ..., range(2), iter([]),
    np.array([1.0, 2.0]), np.array([]), np.array([["a"]]), np.array(None), np.ones((2, 2, 2)), X, sympy.eye(2),
    Fraction(1, 3), Decimal("NaN"), Path(),
]  # fmt: skip
SPRING = {"coordinates": ["x"], "values": {"x": 1}, "lagrangian": "x_dot^2/2 - x^2/2"}
SAMPLE_LECTURE = ROOT / "tests" / "data" / "pages" / "lecture.html"
SWING = {"t (s)": np.arange(12) / 4, "y": 0.3 + (np.arange(12) / 8) ** 2}
SYSTEM_KEYS = """angles bodies scenery potential dissipation forces define columns hamiltonian momenta derivatives
    constraints contacts inputs dependent units""".split()  # noqa: SIM905

# Arguments with which each call works. Those that it takes as **keywords are among them.
GOOD = {
    "load": {"source": "driven-pendulum", "m": 1, "view": {}},
    "build": SPRING | dict.fromkeys(SYSTEM_KEYS),
    "list_scenes": {},
    "record_lecture": {"folder": SAMPLE_LECTURE, "path": "a.html", "time": 0.05, "m1": 1},
    "read_data": {"path": ROOT / "examples" / "phone.csv"},
    "Lab.set": {"m": 1, "theta": 1, "run": {}, "map": {}},
    "Lab.controlled_by": {"path": lambda t: 0},
    "Lab.save": {"path": "a.toml"},
    "Lab.run": {"time": 0.1},
    "Lab.ensemble": {"time": 0.1, "theta": [1, 2]},
    "Lab.horizon": {"time": 0.1},
    "Lab.map": {"size": 2, "time": 0.1, "backend": "cpu"},
    "Lab.lyapunov": {"time": 0.1},
    "Lab.section": {"time": 0.1},
    "Lab.bifurcation": {"over": "a=0:1", "of": "theta", "time": 0.1, "count": 2},
    "Lab.orbit": {"period": "2*pi/w"},
    "Lab.fit": {"data": SWING, "match": {"y (rad)": "theta"}, "free": ["a"]},
    "Lab.linearize": {"q": [1, 1]},
    "Lab.shot": {"size": 8},
    "Lab.burst": {"path": "a.png", "count": 1, "size": 8},
    "Lab.save_model": {"path": "a.glb"},
    "Lab.record": {"path": "a.gif", "time": 0.3, "fps": 3, "size": 8},
    "Lab.view": {},
    **{f"Lab.{name}": {} for name in ("equations", "stepper", "rhs")},
    "Stepper.step": {"dt": 0.1, "m": 1},
    "Equations.latex": {},
    "PhaseMap.save": {"path": "a.npy"},
    "PhaseMap.plot": {},
    "PhaseMap.angles": {},
    **{
        f"{kind}.{name}": {}
        for kind in ("Trajectory", "Ensemble", "Diagram")
        for name in ("plot", "to_pandas")
    },
    **{f"{kind}.save": {"path": "a.csv"} for kind in ("Trajectory", "Ensemble", "Diagram")},
}
SLOW = (
    "record_lecture",
    "Lab.fit",
    "Lab.map",
    "Lab.bifurcation",
    "Lab.shot",
    "Lab.burst",
    "Lab.record",
    "Lab.view",
    "Lab.linearize",
)
MAKERS = {
    "Trajectory": "run", "Ensemble": "ensemble", "Diagram": "bifurcation", "PhaseMap": "map", "Stepper": "stepper",
    "Equations": "equations",
}  # fmt: skip


def public_function(name):
    kind, _, method = name.rpartition(".")
    owner = (
        pendula.load("cart-pole" if method == "controlled_by" else "driven-pendulum")
        if kind
        else pendula
    )
    if method == "angles":
        owner = pendula.load("double-pendulum", map={"measure": "angles"})
    if kind in MAKERS:
        owner = getattr(owner, MAKERS[kind])(**GOOD[f"Lab.{MAKERS[kind]}"])
    return getattr(owner, method)


def call(function, arguments):
    parameters = inspect.signature(function).parameters
    positional = [name for name, each in parameters.items() if each.kind is each.POSITIONAL_ONLY]
    function(
        *map(arguments.get, positional),
        **{k: v for k, v in arguments.items() if k not in positional},
    )


def test_every_public_function_is_tried():
    things = {name: getattr(pendula, name) for name in pendula.__all__}
    functions = {name for name, each in things.items() if inspect.isfunction(each)}
    methods = {
        f"{name}.{method}"
        for name, kind in things.items()
        for method, _ in inspect.getmembers(kind, inspect.isfunction)
        if method[0] != "_" and not hasattr(dict, method)
    }
    assert functions | methods == set(GOOD)


def assert_only_input_errors(attempt, places, count=None):
    """`attempt(place, junk)` for all the junk, or for so much of it."""
    random, faults = Random(0), []
    for place in places:
        for junk in random.sample(JUNK, count or len(JUNK)):
            try:
                attempt(place, junk)
            except (pendula.InputError, pendula.PoorFit):
                pass
            except Exception as error:
                faults.append(f"{place}={junk!r:.30}: {error!r:.100}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", GOOD)
def test_junk_as_an_argument(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = public_function(name)
    named = [
        key
        for key, each in inspect.signature(function).parameters.items()
        if each.kind is not each.VAR_KEYWORD
    ]

    def attempt(argument, junk):
        is_meant = (
            junk is None
            if argument == "size"
            else argument == "scheduler" and isinstance(junk, str)
        )
        if not is_meant:  # the full size is slow, and text is an address
            call(
                function,
                GOOD[name] | ({"time": None} if argument == "times" else {}) | {argument: junk},
            )

    call(function, GOOD[name])
    assert_only_input_errors(
        attempt, dict.fromkeys([*named, *GOOD[name]]), 8 if name in SLOW else None
    )
    pyplot.close("all")


def test_junk_as_a_setting():
    lab = pendula.load("driven-pendulum")
    places = [(table, name) for table, settings in lab.settings.items() for name in settings]
    assert_only_input_errors(
        lambda place, junk: lab.set(**{place[0]: {place[1]: junk}}), places, 15
    )


@pytest.mark.parametrize("name", CONTROL_VALUES)
def test_junk_as_a_controllers_value(name):
    system = SPRING | {"inputs": ["u"], "forces": {"x": "u"}}
    chosen = {"controller": "formula" if name == "control_formula" else "lqr"}
    lab = pendula.build(**system | {"values": chosen})
    ways = {
        "build": lambda junk: pendula.build(**system | {"values": chosen | {name: junk}}),
        "set": lambda junk: lab.set(**{name: junk}),
    }
    assert_only_input_errors(lambda way, junk: ways[way](junk), ways)


def test_junk_within_a_system():
    systems = {
        "coordinate": lambda junk: {"coordinates": [junk]},
        "value": lambda junk: {"values": {"x": junk}},
        "force": lambda junk: {"forces": {"x": junk}},
        "contact": lambda junk: {"contacts": {"floor": junk}},
        "body": lambda junk: {"bodies": [junk]},
        **{
            key: lambda junk, key=key: {"bodies": [{"mass": 1, key: junk}]}
            for key in ("mass", "position", "rotation")
        },
    }
    assert_only_input_errors(
        lambda place, junk: pendula.build(**SPRING | systems[place](junk)), systems
    )


@pytest.mark.parametrize(
    "mistake, words",
    [
        (lambda lab: pendula.load(3), "source: it must be text or a path, not int"),
        (lambda lab: pendula.build(3, 4), "values: it must be a dictionary"),
        (lambda lab: lab.set(m=[1]), "m: .* is not a number"),
        (lambda lab: lab.set(view={"twins": True}), "Did you mean 'twin'"),
        (lambda lab: lab.run(1, until=3), "until: it must be text"),
        (lambda lab: lab.save(3), "path: it must be text or a path"),
        (lambda lab: lab.linearize(input=3), "input: it must be a name"),
        (lambda lab: lab.linearize(steady="no"), "steady: it must be True or False"),
        (lambda lab: lab.section(1, at=3), "section"),
        (lambda lab: lab.shot(size=3.5), "size"),
        (lambda lab: lab.record("a.gif", 1, fps=0), "fps"),
        (lambda lab: lab.run(1).plot("theta", ax=3), "ax: it must be Matplotlib's Axes"),
        (lambda lab: pendula.Lab("chain"), "pendula.load"),
    ],
)
def test_the_message_names_the_argument(mistake, words):
    with pytest.raises(pendula.InputError, match=words):
        mistake(pendula.load("driven-pendulum"))
