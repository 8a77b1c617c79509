import pytest

from pendula import InputError
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span

TEXT = """[system]
coordinates = ["x"]  # the mass and k
potential = "k*x^2"
[[system.bodies]]
mass = 1
position = ["x", 0, 0]
[[system.bodies]]
mass = 2
position = [0, "x", 0]
[values]
k = 3
[sliders]
k = [0, 5]
"""


@pytest.mark.parametrize(
    ("old", "new", "places", "line", "marked"),
    [
        ("mass = 2", "mass = -2", ("body 2", "mass"), 8, "mass"),
        ("mass = 2", "mas = 2", ("body 2",), 8, "mas"),
        ("mass = 2", 'mass = "kk"', ("body 2", "mass"), 8, "kk"),
        ("k = 3", "k = true", ("k",), 11, "k"),
        ("[0, 5]", "[5, 5]", ("slider k",), 13, "k"),
        ("k = 3", "k = 3kg", (), 11, "kg"),
        ("[0, 5]", "[0, 5", (), 13, "5"),
    ],
)
def test_a_mistake_is_found_without_its_message(old, new, places, line, marked):
    text = TEXT.replace(old, new)
    with pytest.raises(InputError) as raised:
        parse(text)
    raised.value.args = ("",)
    span = error_span(text, raised.value)
    assert raised.value.places == places
    assert (text.count("\n", 0, span.start) + 1, text[span.start : span.stop]) == (line, marked)
