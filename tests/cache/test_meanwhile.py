"""A child process makes a kept result while this one does other work."""

import pytest

from pendula.cache import kept
from pendula.cache.kept import is_on_disk
from pendula.cache.meanwhile import awaited, made_meanwhile
from pendula.integrators.methods import METHODS


def test_the_result_is_on_the_disk_after_the_block(tmp_path, monkeypatch):
    monkeypatch.setenv("PENDULA_CACHE", str(tmp_path))
    tableau = METHODS["dop853"].tableau
    tableau.cache_clear()
    assert not is_on_disk(tableau)
    with made_meanwhile(tableau):
        pass
    assert is_on_disk(tableau)


def test_a_caller_within_the_block_waits_for_the_child(tmp_path, monkeypatch):
    monkeypatch.setenv("PENDULA_CACHE", str(tmp_path))
    tableau = METHODS["dop853"].tableau
    tableau.cache_clear()
    monkeypatch.setattr(kept, "write_entry", lambda *_: pytest.fail("It was made twice."))
    with made_meanwhile(tableau):
        awaited(tableau)
        assert is_on_disk(tableau)
