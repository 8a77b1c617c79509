"""The cart-pole's controllers, built in and the student's own."""

import math
import sys

import numpy as np
import pytest

import pendula
from support.motion import assert_same_bits, read_csv, wrapped
from support.scalar_maps import both_backends

CART = pendula.load("cart-pole")
LAW = "-40*(phi - pi) - 8*phi_dot + x + 2*x_dot"


def lean(path):
    return np.abs(wrapped(path["phi"] - math.pi))


@pytest.mark.parametrize("l", [0.3, 0.4, 0.5, 0.75, 1])
@pytest.mark.parametrize("m2", [0.05, 0.1, 0.2, 0.3])
def test_swing_up_is_upright_within_10_s_and_stays_clear_of_the_stops(l, m2):
    for noise, seed in ((0, 0), (0.05, 0), (0.05, 1), (0.05, 2)):
        path = CART.set(controller="swing-up", phi=0, l=l, m2=m2, noise=noise, seed=seed).run(30)
        assert lean(path)[path["t"] >= 10].max() < 0.2
        assert np.abs(path["x"]).max() < 2
        assert np.abs(path["control"]).max() <= 10


@pytest.mark.parametrize("controller", ["lqr", "pid", "formula"])
def test_it_holds_for_a_minute_on_20_seeds_of_20(controller):
    for seed in range(20):
        path = CART.set(controller=controller, seed=seed).run(60, 0.05)
        assert lean(path).max() < 0.2
        assert np.abs(path["x"]).max() < 2


def test_pid_is_the_textbook_law_without_its_outer_loop():
    path = CART.set(controller="pid", kp=30, ki=5, kd=4, kx=0, kv=0, phi="177deg").run(2)
    error = path["phi"] - math.pi
    expected = -(30 * error + 5 * 0.01 * (np.cumsum(error) - error) + 4 * path["phi_dot"])
    assert path["control"] == pytest.approx(expected, abs=1e-10)


def test_a_formula_is_sampled_limited_and_delayed():
    path = CART.set(
        controller="formula", control_formula="20 sin(t)", sample_time=0.1, delay=0.25
    ).run(2)
    sampled = np.floor((path["t"] - 0.25) / 0.1 + 1e-9) * 0.1
    assert path["control"] == pytest.approx(
        np.where(sampled < 0, 0, np.minimum(20 * np.sin(sampled), 10))
    )


def test_a_formula_that_leaves_its_domain_stops_the_run():
    with pytest.raises(pendula.Diverged, match="t = 1 s"):
        CART.set(controller="formula", control_formula="sqrt(0.995 - t)").run(2)


@both_backends
@pytest.mark.parametrize("controller", ["pid", "swing-up", "formula"])
def test_maps_run_the_controller_too(engine, controller):
    lab = CART.set(controller=controller)
    found = lab.map(size=3, time=0.5, x="phi=2.6:3.4", y="x=-1:1", measure="value:x", **engine)
    expected = [[lab.set(phi=phi, x=x).run(0.5)["x"][-1] for phi in found.x] for x in found.y]
    assert found.values == pytest.approx(np.array(expected), abs=1e-3)


def test_the_basin_preset_recovers_from_36_degrees_and_not_from_60():
    found = pendula.load("cart-pole:basin").map(
        size=(2, 1), x="phi=108deg:156deg", y="phi_dot=-1:1"
    )
    assert np.degrees(found.x) == pytest.approx([120, 144])
    assert np.isnan(found.values).tolist() == [[False, True]]


def test_a_map_over_the_plant_keeps_the_gain():
    kept = pendula.load("cart-pole:robustness").map(size=1, x="phi=177deg:179deg", y="l=3.8:4")
    assert np.isfinite(kept.values).all()
    assert (
        lean(CART.set(l=3.9, phi="178deg", noise=0).run(15)).max() < 0.1
    )  # its own gain would have held it


@pytest.fixture
def controller(tmp_path):
    def write(source):
        (tmp_path / "mine.py").write_text(source, "utf-8")
        return tmp_path / "mine.py"

    return write


def test_python_gives_what_the_same_formula_does(cli, controller):
    path = controller(
        f"from math import pi\ndef control(phi_dot, phi, x, x_dot, spare=1):\n    return {LAW}\n"
    )
    found = read_csv(
        cli("run", "cart-pole", "--time", 3, "--controller", path, "--set", "delay=0.02").stdout
    )
    expected = CART.set(controller="formula", control_formula=LAW, delay=0.02).run(3)
    assert found["control"] == pytest.approx(expected["control"], abs=1e-9)


@pytest.mark.parametrize("integrator", ["dop853", "rk4", "gauss"])
def test_python_is_asked_once_a_sample_whatever_the_rows(controller, integrator):
    lab = CART.controlled_by(
        controller("n = 0\ndef control():\n    global n\n    n += 1\n    return n / 100")
    )
    assert lab.run(1, 0.5, integrator=integrator)["control"].tolist() == [0.01, 0.51, 1.01]
    assert_same_bits(
        lab.run(1, 0.003, integrator=integrator), lab.run(0.9, 0.3, integrator=integrator)
    )


def test_its_memory_is_saved_but_never_its_code(cli, controller, tmp_path):
    path = controller(
        "def control(x, memory):\n    memory['sum'] = memory.get('sum', 1) + x\n    return -memory['sum']"
    )
    CART.controlled_by(path).run(0.505).end.save(saved := tmp_path / "a.toml")
    assert "mine.py" not in saved.read_text("utf-8")
    resumed = pendula.load(saved).controlled_by(path).run(1)
    assert resumed["x"][-1] == CART.controlled_by(path).run(1)["x"][-1]
    outcome = cli("run", saved, "--time", 1)
    assert outcome.code == 2
    assert "--controller" in outcome.stderr


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        (
            "def control(t):\n    return [0][t > 0.095]",
            1,
            "t = 0.1 s: mine.py, line 2: return [0][t > 0.095]",
        ),
        ("def control(t):\n    return 0 if t < 0.095 else None", 1, "returned None"),
        ("def control(t):\n    return 0 if t < 0.095 else exit()", 1, "SystemExit"),
        ("def control(t)\n    return 0", 2, "line 1"),
        ("import nothing_like_this", 2, "line 1"),
        ("def contrl(t): ...", 2, "def control("),
        ("def control(phidot): ...", 2, "Did you mean 'phi_dot'"),
    ],
)
def test_a_faulty_controller_is_reported_with_the_rows_so_far(cli, controller, source, code, words):
    outcome = cli("run", "cart-pole", "--time", 1, "--controller", controller(source))
    assert (outcome.code, len(outcome.stdout.splitlines())) == (code, 12 if code == 1 else 0)
    assert words in outcome.stderr


def test_what_cannot_run_python_refuses_it_by_name(cli, controller, tmp_path):
    path = controller("def control(): return 0")
    for outcome in (
        cli("map", "cart-pole", "--controller", path, "-o", tmp_path / "a.npy"),
        cli("lyapunov", "cart-pole", "--time", 1, "--set", "controller=python"),
    ):
        assert outcome.code == 2
        assert "Python" in outcome.stderr
    assert "no input" in cli("run", "kepler", "--time", 1, "--controller", path).stderr


def test_a_controller_may_print_import_its_neighbour_and_be_saved_as_utf_16(
    cli, controller, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_gains.py").write_text("K = 3", "utf-8")
    path = controller("")
    path.write_text(
        "from my_gains import K\ndef control(lean):\n    print('hello')\n    return K * lean",
        "utf-16",
    )
    outcome = cli("run", "cart-pole", "--time", 0, "--controller", path)
    assert read_csv(outcome.stdout)["control"] == pytest.approx([3 * math.radians(-10)])
    assert "hello" in outcome.stderr


def test_a_value_that_the_controller_ignores_is_pointed_out(cli):
    assert (
        "unless controller is pid" in cli("run", "cart-pole", "--time", 0, "--set", "kp=1").stderr
    )
