"""Figures with axes, of odd shapes and with odd labels."""

import json

import pytest
from PIL import Image

SPRING = """[system]
coordinates = ["x"]
lagrangian = "x_dot^2/2 - k*x^2/2"
units = {{ x = {unit} }}
[values]
k = 1
x = 1
"""


@pytest.fixture
def figure(cli, tmp_path):
    def draw(command, *flags, unit="m"):
        (tmp_path / "a.toml").write_text(SPRING.format(unit=json.dumps(unit)))
        outcome = cli(command, tmp_path / "a.toml", *flags, "-o", tmp_path / "a.png")
        assert outcome.code == 0, outcome.stderr
        with Image.open(tmp_path / "a.png") as image:
            return image.copy()

    return draw


@pytest.mark.parametrize(
    "command", [("map", "--size", 8, "--backend", "cpu"), ("section", "--time", 20, "--at", "t=1")]
)
def test_a_unit_is_drawn_on_one_line(figure, command):
    assert figure(*command, unit="a\r\n\0b").tobytes() == figure(*command, unit="a b").tobytes()
    assert figure(*command, unit="long " * 100_000).size == figure(*command).size


@pytest.mark.parametrize(
    ("size", "expected"),
    [("16000x1", (16234, 472)), ("1x16000", (474, 16084)), ("800", (1102, 908)), ("1600x400", (1962, 730))],
)
def test_a_figure_is_in_proportion_to_its_map(figure, size, expected):
    assert figure("map", "--size", size, "--time", 0.01, "--backend", "cpu").size == expected
