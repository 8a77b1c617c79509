"""A bifurcation diagram shows attractors, or marks the columns that do not."""

import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure

import pendula
from pendula import PendulaWarning
from support.paths import CASES


def test_a_light_damping_is_waited_out():
    found = pendula.load(CASES / "forced.toml", b=0.005).bifurcation("k=4:6", "x", count=5)
    assert list(found) == ["k", "x"]
    assert found["x"] == pytest.approx(
        (found["k"] - 4) / ((found["k"] - 4) ** 2 + 0.01**2), abs=2e-3
    )


@pytest.mark.parametrize(("b", "time"), [(0.005, 600), (1e-4, None)])
def test_what_has_not_settled_is_marked(b, time):
    with pytest.warns(PendulaWarning, match="2 of 2 runs have not settled"):
        found = pendula.load(CASES / "forced.toml", b=b).bifurcation(
            "k=5:6", "x", count=2, time=time
        )
    assert not found["settled"].any()
    key = found.plot(ax=Figure().add_subplot()).get_legend()
    assert "not settled" in [text.get_text() for text in key.get_texts()]


def test_chaos_and_a_torus_count_as_settled():
    with warnings.catch_warnings(action="error"):
        chaos = pendula.load("lorenz").bifurcation("rho=27:29", "z", count=3)
        torus = pendula.load(CASES / "forced.toml", b=0).bifurcation("k=5:6", "x", count=2)
    for found in (chaos, torus):
        assert len(np.unique(found[list(found)[1]].round(4))) > 30
