"""Reading and comparing trajectories."""

import io

import numpy as np
from scipy.interpolate import CubicSpline


def read_csv(text):
    names = text.partition("\n")[0].split(",")
    return dict(
        zip(names, np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2).T, strict=True)
    )


def wrapped(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def period(path, name):
    """The mean time between a column's rises through zero."""
    curve = CubicSpline(path["t"], path[name])
    zeros = curve.roots(extrapolate=False)
    return np.diff(zeros[curve(zeros, 1) > 0]).mean()


def assert_same_bits(one, other):
    """At every time that `other` has."""
    shared = np.isin(one["t"], other["t"])
    assert list(one) == list(other)
    for name in one:
        np.testing.assert_array_equal(one[name][shared], other[name], err_msg=name, strict=True)
