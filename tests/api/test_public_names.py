import pickle

import numpy as np
import pytest

import pendula
from support.motion import assert_same_bits
from support.paths import ROOT
from support.processes import python

FOR_SHOW = "matplotlib", "pandas", "vispy", "PyQt6", "IPython"


def modules_after(script):
    return {
        name.partition(".")[0]
        for name in python("-c", f"import sys; {script}; print(*sys.modules)").split()
    }


def test_importing_is_light():
    assert not modules_after("import pendula, pendula.cli") & {
        "numpy",
        "numba",
        "sympy",
        "scipy",
        *FOR_SHOW,
    }


def test_the_window_opens_before_the_compilers_are_imported():
    script = "import pendula.window.main_window; pendula.load('double-pendulum')"
    assert not modules_after(script) & {"numba", "scipy", "wgpu"}


def test_the_physics_needs_no_graphics():
    assert not modules_after("import pendula; pendula.load('cart-pole').run(1)") & {
        "wgpu",
        "trimesh",
        *FOR_SHOW,
    }


def test_every_public_name_is_documented():
    assert all(getattr(pendula, name).__doc__ for name in pendula.__all__)
    assert not hasattr(pendula, "Run")


def test_a_run_gives_named_columns():
    path = pendula.load("double-pendulum", theta1=2.0, theta2="90deg").run(time=10)
    assert list(path)[:6] == ["t", "theta1", "theta2", "theta1_dot", "theta2_dot", "energy"]
    assert {(column.shape, column.dtype.name) for column in path.values()} == {((1001,), "float64")}
    assert (path["theta1"][0], path["theta2"][0]) == (2, np.pi / 2)


def test_numpy_numbers_are_numbers():
    found = pendula.load("chain", links=np.int64(3), g=np.float32(2)).run(
        np.float64(1), np.float64(0.1)
    )
    assert_same_bits(found, pendula.load("chain", g=2).run(1, 0.1))


def test_a_lab_never_changes():
    lab = pendula.load("chain")
    assert (lab.set(g=1).values["g"], lab.values["g"]) == (1, 9.81)
    with pytest.raises(TypeError):
        lab.values["g"] = 1


def test_the_end_of_a_run_goes_on_but_not_back():
    lab = pendula.load("double-pendulum")
    assert_same_bits(lab.run(20), lab.run(5).end.run(20))
    with pytest.raises(pendula.InputError, match="before"):
        lab.run(5).end.run(4)


def test_a_map_is_an_array_with_its_axes():
    lab = pendula.load("double-pendulum")
    result = lab.map(
        size=(4, 2), time=0, x=("theta1", 0, 4), measure="value:theta1+theta2", backend="cpu"
    )
    assert (result.x_name, result.y_name, result.x.tolist()) == (
        "theta1",
        "theta2",
        [0.5, 1.5, 2.5, 3.5],
    )
    np.testing.assert_allclose(result, np.add.outer([-np.pi / 2, np.pi / 2], result.x), atol=1e-6)


def test_bad_input_is_a_value_error():
    with pytest.raises(ValueError, match="m1"):
        pendula.load("chain", m1=0)


def test_labs_and_their_results_can_be_sent_to_other_processes():
    path = pendula.load("kapitza").run(1)
    assert_same_bits(pickle.loads(pickle.dumps(path)).end.run(2), path.end.run(2))
    assert pickle.loads(pickle.dumps(pendula.Diverged(2, "why"))).time == 2


def test_showing_a_recording_loads_no_engine():
    script = "from pendula.cli.recordings import data; import pathlib"
    loaded = modules_after(
        f"{script}; data(pathlib.Path({str(ROOT / 'examples' / 'phone.csv')!r}))"
    )
    assert "numpy" in loaded
    assert not loaded & {"sympy", "numba"}
