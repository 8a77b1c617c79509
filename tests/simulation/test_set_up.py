"""Setting up a run for new values does only the work that they call for."""

import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import pendula
from pendula.algebra import graph
from pendula.model import caching, validation
from pendula.threads import one_blas_thread
from support.paths import MECHANISMS


def calls_of(monkeypatch, owner, name):
    calls = []
    function = getattr(owner, name)

    def noted(*arguments, **options):
        if threading.current_thread() is threading.main_thread():  # not an earlier test's work
            calls.append(arguments)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, noted)
    return calls


def test_new_values_build_no_formula_and_check_no_body_that_lacks_them(monkeypatch):
    lab = pendula.load(MECHANISMS / "andrews.toml")
    for beta in range(1, 8):  # more sets than the disk keeps
        lab.set(beta=0.01 * beta).run(1e-9)
    formulas = calls_of(monkeypatch, graph, "_make")
    inertias = calls_of(monkeypatch, validation, "_check_inertia")
    lab.set(beta=0.1234).run(1e-9)
    assert (formulas, inertias) == ([], [])


def test_a_body_is_checked_again_for_each_value_that_it_has():
    body = {"mass": 1, "position": ["x", 0, 0], "shape": "sphere", "size": ["r"]}
    lab = pendula.build(["x"], {"r": 1, "x_dot": 1}, bodies=[body])
    for _ in range(2):
        with pytest.raises(pendula.InputError, match="r is -1"):
            lab.set(r=-1)


def test_a_slider_under_lqr_soon_stops_writing_to_the_disk(monkeypatch):
    lab = pendula.load("cart-pole")
    # No other test has these masses. A set that is still in memory would not be counted.
    for index in range(caching.SETS_ON_DISK):
        lab.set(m2=0.20417 + 0.01 * index).run(1e-9)
    calls = calls_of(monkeypatch, caching, "call_by_disk")
    lab.set(m2=0.4321).run(1e-9)
    assert calls == []


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blas_gets_its_threads_back_after_designs_that_overlap():
    has_entered = threading.Event()
    may_leave = threading.Event()

    def design():
        with one_blas_thread():
            has_entered.set()
            may_leave.wait(60)

    other = threading.Thread(target=design)
    with one_blas_thread():  # which loads SciPy's library
        pass
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with one_blas_thread():
            other.start()
            has_entered.wait(60)
            during = blas_threads()
        may_leave.set()
        other.join()
        assert during <= {1}
        assert blas_threads() == before
