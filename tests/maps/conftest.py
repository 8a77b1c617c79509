"""Runs the map tests a second time as on a graphics card."""

from copy import copy

import pytest

from pendula.codegen.gpu import find_gpu
from pendula.maps.backend_choice import _steps_per_second


def pytest_generate_tests(metafunc):
    """Run each test again with a software adapter marked as a card, which has paths of its own."""
    is_software = find_gpu() is not None and find_gpu().is_software
    if is_software and not metafunc.definition.get_closest_marker("own_adapter"):
        metafunc.parametrize("as_card", [False, True], ids=["as it is", "as a card"], indirect=True)


def timed_on_a_small_tile(backend, spans, values):
    """A software adapter would take seconds over a tile that is meant for a card."""
    small = copy(backend)
    small.max_tile_pixels = min(backend.max_tile_pixels, 1024)
    return _steps_per_second(small, spans, values)


@pytest.fixture(autouse=True)
def as_card(request, monkeypatch):
    is_marked = getattr(request, "param", False)
    if is_marked:
        monkeypatch.setattr("pendula.maps.backend_choice.may_have_card", lambda: True)
        monkeypatch.setattr(
            "pendula.maps.backend_choice.find_gpu", lambda: find_gpu()._replace(is_software=False)
        )
        monkeypatch.setattr("pendula.maps.backend_choice._steps_per_second", timed_on_a_small_tile)
    return is_marked
