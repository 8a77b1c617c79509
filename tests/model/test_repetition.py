"""`each`, indices, ranges and sums, against the same systems written out in full."""

import math
import tomllib
from pathlib import Path

import numpy as np
import pytest

import pendula
from pendula.algebra.graph import evaluate
from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.document import parse
from pendula.model.repetition import written_out

CHAIN = """
[system]
coordinates = ["x[1..N]"]
define = { x0 = 0, "x[N+1]" = 0 }
lagrangian = "sum(x[i]_dot^2/2, i = 1..N) - k*sum((x[i+1] - x[i])^2/2, i = 0..N)"
[values]
N = 3
k = 2
"x[i]" = "sin(pi*i/(N + 1))"
"""


def plain(system, **values):
    with written_out(tomllib.loads(system), values) as tables:
        return tables.table


def value_of(formula, **values):
    """Work out a formula as a column of a system, at its start."""
    lab = pendula.build(["q[1..1]"], values, derivatives={"q[i]": 0}, columns={"f": formula})
    experiment = lab._experiment
    return float(evaluate([experiment.scene.spec.columns["f"]], experiment.values)[0])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum(i, i = 1..N)", 15),
        ("sum(2i^2, i=1..N)/2", 55),
        ("1/sum(i - 1, i = 2..N)", 0.1),
        ("-sum(i, i = 1..2)^2", -9),
        ("sum((-1)^i*i, i = -2..N)", -4),
        ("sum(sum(i*j, j = i+1..N), i = 1..N)", 85),
        ("sum(i*j, i = 1..N, j = i+1..N)", 85),
        ("sum(1, i = 1..N, j = i+3..N)", 3),
        ("sum(i, i = N+1..N)", 0),
        ("sum(if(i == 3, 0, max(i, 2)), i = 1..N)", 13),
        ("sum(1e1*e, e = 1..2)", 30),
        ("sum(m[mod(i, 2) + 1], i = 1..N)", 80),
        ("sum(i, i = 1..floor(N/2)) + sqrt[4]", 5),
        ("sum(i*j, i = 1..60, j = 1..60)", 1830**2),
    ],
)
def test_a_sum_has_its_terms(formula, expected):
    assert value_of(formula, N=5, m1=10, m2=20) == pytest.approx(expected)


def test_a_value_called_sum_and_square_brackets_keep_their_meaning():
    text = """
    [system]
    coordinates = ["x"]
    derivatives = { x = "sum(x + 1) + k[2]" }
    about = "Wait..."
    [values]
    sum = 3
    k = 5
    """
    spec = parse(text).scene.spec
    assert evaluate([spec.derivatives["x"]], {"x": 1, "sum": 3, "k": 5})[0] == 16
    assert value_of("sum(2) + sum(sum*i, i = 1..2)", sum=3) == 15


def test_names_and_keys_are_written_out():
    table = plain(
        """
        coordinates = ["a", "x[1..N]"]
        angles = "x[2..N]"
        forces = { x2 = 0, "x[i]" = "-x[i]_dot", "x[N]" = "F" }
        units = { "x[i]" = "[m]" }
        define = { "d[i]" = "x[i]", "g[i = 1..2, j = i..2]" = "z[i, j] + z[j][i]" }
        constraints = { "c[i]" = { each = "i = 2..N", formula = "x[i] - x[i-1]" } }
        contacts = { "w[i]" = { each = "i = 1..1", gap = "x[i]" }, "v[i = 3..N]" = "x[i]" }
        """,
        N=3,
    )
    assert table == {
        "coordinates": ["a", "x1", "x2", "x3"],
        "angles": ["x2", "x3"],
        "forces": {"x1": "-x1_dot", "x2": 0, "x3": "F"},
        "units": {"x1": "[m]", "x2": "[m]", "x3": "[m]"},
        "define": {
            **{"d1": "x1", "d2": "x2", "d3": "x3"},
            **{"g1_1": "z1_1 + z1_1", "g1_2": "z1_2 + z2_1", "g2_2": "z2_2 + z2_2"},
        },
        "constraints": {"c2": "x2 - x1", "c3": "x3 - x2"},
        "contacts": {"w1": {"gap": "x1"}, "v3": "x3"},
    }


def test_parts_are_repeated_and_a_chain_hangs_from_the_world():
    table = plain(
        """
        [[bodies]]
        each = "i = 1..2"
        name = "link[i]"
        parent = "link[i-1]"
        label = "m[i] [kg]"
        points = { "tip[i]" = [0, 0, 1] }
        [[springs]]
        each = "i = 1..3, j = i+1..3"
        from = "p[i]"
        to = "p[j]"
        [[events]]
        set = { "link[i]_x" = 0 }
        """
    )
    assert table["bodies"] == [
        {"name": "link1", "label": "m1 [kg]", "points": {"tip1": [0, 0, 1]}},
        {"name": "link2", "parent": "link1", "label": "m2 [kg]", "points": {"tip2": [0, 0, 1]}},
    ]
    pairs = [(spring["from"], spring["to"]) for spring in table["springs"]]
    assert pairs == [("p1", "p2"), ("p1", "p3"), ("p2", "p3")]
    assert table["events"] == [{"set": {"link1_x": 0, "link2_x": 0}}]


def test_a_chain_hangs_from_a_body_numbered_zero():
    link = '{ each = "i = 1..1", name = "b[i]", parent = "b[i-1]" }'
    assert plain(f'bodies = [{{ name = "b0" }}, {link}]')["bodies"][1]["parent"] == "b0"


@pytest.mark.parametrize(
    "system",
    [
        """equations = ["x[i]'' = x[mod(i, N) + 1] - x[i], i = 1..N"]""",
        """coordinates = ["x[1..N]"]\nequations = "x[i]'' = x[mod(i, N) + 1] - x[i]" """,
    ],
)
def test_equations_of_a_ring(system):
    experiment = parse(f'[system]\n{system}\n[values]\nN = 3\n"x[i]" = "i^2"')
    derivatives = experiment.scene.spec.derivatives
    found = evaluate([derivatives[name] for name in ("x1", "x2", "x3")], experiment.values)
    assert found == [3, 5, -8]


def test_a_chain_is_the_one_that_is_written_in_full():
    in_full = """
    [system]
    coordinates = ["x1", "x2", "x3"]
    lagrangian = '''(x1_dot^2 + x2_dot^2 + x3_dot^2)/2
        - k*(x1^2 + (x2 - x1)^2 + (x3 - x2)^2 + x3^2)/2'''
    [values]
    k = 2
    """
    state = {"x1": 0.3, "x2": -0.5, "x3": 0.7, "x1_dot": 1, "x2_dot": 2, "x3_dot": 3, "k": 2}
    repeated, expected = (
        evaluate([parse(text).scene.spec.lagrangian], state) for text in (CHAIN, in_full)
    )
    assert repeated == pytest.approx(expected)


def test_a_single_start_wins_wherever_it_stands():
    for text in (CHAIN + "x2 = 7", CHAIN.replace("N = 3", "x2 = 7\nN = 3")):
        values = parse(text).values
        assert [values["x1"], values["x2"]] == pytest.approx([math.sqrt(0.5), 7])


def test_a_measure_may_have_sums_and_indices():
    experiment = parse(CHAIN)
    formula = derive(experiment.system).read("x[N] + sum(x[i]^2, i = 1..N)", experiment.values)
    assert evaluate([formula], experiment.values)[0] == pytest.approx(2 + math.sqrt(0.5))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("N = 3", "N = 1e9", "makes too many: the limit is 10,000"),
        ("N = 3", "N = 1e300", "makes too many"),
        ("N = 3", "N = 65", "there are 65, and the limit is 64"),
        ("x[1..N]", "x[1..1e9]", "makes too many"),
        ("k*sum", "sum(sum(1, j = 1..1000), i = 1..1000)*sum", "makes too many"),
        ("k*sum", f"sum({'k*' * 500}k, i = 1..1000)*sum", "limit of 200,000 characters"),
        ("N = 3", "N = 2.5", "N: it is a count, so it must be a whole number"),
        ("N = 3", 'N = "2*k"', "N: it is a count"),
        ("N = 3", "N = -2", "runs backwards, from 1 to -2"),
        ("i = 0..N", "i = N..0", "runs backwards"),
        ("i = 0..N", "i = 1..0", "runs backwards"),
        ("i = 0..N", "i = 0..N/2", "'N/2' is 1.5, and must be a whole number"),
        ("i = 0..N", "i = 0..1/(N - 3)", "must be a whole number"),
        ("i = 0..N", "i = 0..M", "'M' is neither an index here, nor a value"),
        ("i = 0..N", "0..N", "a range is written as in i = 1..N"),
        ("i = 0..N", "i = 0:N", "a range is written as in i = 1..N"),
        ("i = 0..N", "k = 0..N", "'k' is a value, so it cannot be an index"),
        ("x[i+1]", "x[i-1]", "the index 'i-1' is -1 at i = 0"),
        ("x[i+1]", "x[i/2]", "is 0.5 at i = 1"),
        ("x[i+1]", "sum(1, i = 1..2)", "in use already"),
        ("x[i+1]", "sum(1, x1 = 1..2)", "'x1' is a name already"),
        ("x[i+1]", "x[1..N]", "only in a list"),
        (', "x[N+1]" = 0', "", r"'x4', which is x\[i\+1\] at i = 3. If that is a fixed end"),
        ("k = 2", 'k = 2\n"x[j]" = 0', "'x1' is given twice"),
        ('["x[1..N]"]', '["x[1..N]", "y[1..2]"]\ncolumns = { "c[i]" = 1 }', "say how far i runs"),
    ],
)
def test_mistakes_and_large_counts_are_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        parse(CHAIN.replace(old, new))


def test_an_event_cannot_set_a_count():
    with pytest.raises(InputError, match="'N' is a count"):
        parse(CHAIN + '[[system.events]]\nwhen = "x1 < 0"\nset = { N = 4 }')


def test_the_manuals_chain_has_64_masses_in_15_lines():
    page = (Path(__file__).parents[2] / "docs" / "repetition.md").read_text("utf-8")
    text = page.split("```toml")[1].split("```")[0]
    assert len([line for line in text.splitlines() if line]) <= 15
    experiment = parse(text)
    x = np.pad([experiment.values[f"x{i}"] for i in range(1, 65)], 1)
    stretch = np.diff(x)
    potential = experiment.scene.spec.potential
    bent = evaluate([potential], {**experiment.values, "x1": 0.5})[0]
    x[1] = 0.5
    energies = [1000 * np.sum(d**2 / 2 + 0.25 * d**3 / 3) for d in (stretch, np.diff(x))]
    change = bent - evaluate([potential], experiment.values)[0]
    assert change == pytest.approx(energies[1] - energies[0])
