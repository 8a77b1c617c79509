"""How declared values read what users give them."""

import numpy as np
import pytest

from pendula import InputError
from pendula.model.values import Choice, Flag, Number, Numbers, Text

MASS = Number("mass", 1.0, "", above=0)
COUNT = Number("count", 1, "", least=1, most=12, whole=True)
PAIR = Numbers("pair", (0, 0), "", count=2, least=0)
METHOD = Choice("method", "rk4", "", options=("rk4", "gauss"))
FLAG = Flag("flag", False, "")
TEXT = Text("text", "", "")


@pytest.mark.parametrize(
    ("declared", "given", "expected"),
    [
        (MASS, 2, 2.0),
        (MASS, np.float32(0.5), 0.5),
        (MASS, "2,5", 2.5),
        (COUNT, "3.0", 3),
        (COUNT, np.int64(12), 12),
        (PAIR, "[1, 2]", (1.0, 2.0)),
        (PAIR, "1,2", (1.0, 2.0)),
        (PAIR, "0,5; 2", (0.5, 2.0)),
        (PAIR, "(1 + 2)/3, 1/(2*2)", (1.0, 0.25)),
        (PAIR, "1 2", (1.0, 2.0)),
        (PAIR, np.array([1, 2]), (1.0, 2.0)),
        (METHOD, " Gauss ", "gauss"),
        (FLAG, "True", True),
        (TEXT, 0, "0"),
    ],
)
def test_values_are_cleaned(declared, given, expected):
    found = declared.read(given)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("declared", "given"),
    [
        *((MASS, given) for given in (0, -1, np.nan, np.inf, True, None, [1], 1j)),
        pytest.param(MASS, 10**5000, id="huge"),
        *((COUNT, given) for given in (0, 13, 2.5)),
        *((PAIR, given) for given in (1, "1", [1, 2, 3], [1, -2], "0,5, 2", np.array(1.0))),
        (METHOD, "rk5"),
        (FLAG, "perhaps"),
        (TEXT, ["x"]),
    ],
)
def test_a_refusal_names_the_value(declared, given):
    with pytest.raises(InputError, match=f"^{declared.name}: "):
        declared.read(given)
