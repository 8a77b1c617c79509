"""Work that could never end is refused at once, and extreme values get a result or a message."""

import pytest

import pendula
from support.swings import angle_file


@pytest.mark.parametrize(
    "command",
    [
        "run pendulum --time 10 --dt 1e-15",
        "run pendulum --time 1e15 --every 1e14",
        "run pendulum --time 10 --integrator rk4 --dt 1e-15",
        "lyapunov pendulum --time 1e15",
        "section pendulum --time 1e15",
        "bifurcation driven-pendulum --over b=0.1:1 --of theta --time 1e9 -o a.csv",
        "orbit pendulum --period 2 --set run.longest_step=1e-15",
        "shot pendulum --time 1e12 -o a.png",
        "shot pendulum --time 1e7 --set view.fan=1000 -o a.png",
        "shot pendulum --burst 3 --every 1e14 -o a.png",
        "shot phase-map --time 1e12 --set map.size=4 -o a.png",
        "record pendulum --time 1 --set run.speed=1e15 -o a.mp4",
        "map pendulum --time 1e9 -o a.png",
        "map pendulum --time 1e15 --tolerance 1e-6 --size 2 -o a.png",
    ],
)
def test_the_limit_on_steps_holds_for_every_command(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*command.split())
    assert (outcome.code, "past the limit of" in outcome.stderr, list(tmp_path.iterdir())) == (
        2,
        True,
        [],
    )


@pytest.mark.parametrize(
    "work",
    [
        lambda lab: lab.run(times=[1e15]),
        lambda lab: lab.ensemble(1e9, 1e9, l=range(1, 100)),
        lambda lab: lab.stepper().step(1e15),
        lambda lab: lab.set(theta=0).horizon(1e18),
    ],
)
def test_and_in_python(work):
    with pytest.raises(pendula.InputError, match="past the limit of"):
        work(pendula.load("pendulum", theta_dot=1e-3))


def test_a_long_time_that_takes_few_steps_is_not_refused():
    """A charge that is repelled from rest at 1 leaves at √2. A swing passes 0 after a quarter of its period."""
    repelled = pendula.build(["r"], {"r": 1}, lagrangian="r_dot^2/2 - 1/r").run(1e15, 1e15)
    assert repelled["r_dot"][-1] == pytest.approx(2**0.5)
    swing = pendula.load("pendulum", theta=1e-4, l=1, g=1, b=0).run(1e15, 1e15, until="theta < 0")
    assert swing["t"][-1] == pytest.approx(3.14159265 / 2)
    assert pendula.load("double-pendulum").horizon(1e18) < 100


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("run pendulum --time 0.01 --set b=1e300", 2),
        ("run lorenz --time 0.01 --set x=1e300", 2),
        ("lyapunov double-pendulum --time 0.01 --set m2=1e300", 1),
        ("map double-pendulum --size 2 --dt 1e300 -o a.npy", 0),
        ("shot pendulum --time 1 --set view.trail_every=1e-10 -o a.glb", 0),
        ("shot pendulum --time 1 --set view.trail_every=1e-300 -o a.glb", 0),
        ("fit pendulum a.csv --match 2=1e300*theta --free l", 1),
    ],
)
def test_an_extreme_value_gives_no_traceback(cli, tmp_path, monkeypatch, command, code):
    monkeypatch.chdir(tmp_path)
    angle_file(tmp_path / "a.csv")
    assert cli(*command.split()).code == code


def test_a_fit_to_a_recording_of_ages_is_refused(cli, tmp_path):
    outcome = cli(
        "fit",
        "pendulum",
        angle_file(tmp_path / "a.csv"),
        "--match",
        "2=theta",
        "--free",
        "l",
        "--rate",
        1e-12,
    )
    assert (outcome.code, "past the limit of" in outcome.stderr) == (2, True)
