"""A mistake in any part is named, and marked where it was written, in either form of table."""

import pytest

from pendula.errors import InputError
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span

PARTS = {
    "bodies": [
        ['name = "cart"', 'slider = "s"', "mass = 3", 'label = "mass = { # k"'],
        [
            'each = "i = 1..N"',
            'name = "bob[i]"',
            'parent = "cart"',
            'hinge = "a[i]"',
            'axis = "y"',
            "limits = [-2, 2]",
            'centre = [0, 0, "-i"]',
            'points = { "tip[i]" = [0, 0, -1] }',
            'mass = "k*i"',
        ],
        ['name = "end"', 'moves = "xz"', "position = [1, 0, 1]", "mass = 4"],
    ],
    "springs": [
        ['from = "end"', 'to = "cart"', 'stiffness = "k"'],
        ['each = "i = 2..N"', 'from = "tip[i-1]"', 'to = "tip[i]"', 'stiffness = "k/i"'],
    ],
    "strings": [['each = "j = 1..2"', 'from = ["j", 0, 3]', "to = 'end'", 'length = "9*j"']],
    "events": [
        ['when = "s > 9"', "set = { s_dot = 0 }"],
        ['each = "i = 1..N"', 'when = "a[i] > 1"', 'set = { "a[i]_dot" = "-k*a[i]_dot" }'],
    ],
}
VALUES = '[values]\nN = 3\nk = 2\n"a[i]" = "0.1*i"\n[sliders]\nk = [0, 5]\n'


def with_headers():
    lines = ["# [[system.bodies]] with a mass", "[system]", 'forces = { "a[i]" = "-a[i]_dot" }']
    for key, tables in PARTS.items():
        for table in tables:
            lines += [f"[[system.{key}]]", *table]
    return "\n".join([*lines, VALUES])


def inline():
    lines = ["[system]", 'forces."a[i]" = "-a[i]_dot"']
    for key, tables in PARTS.items():
        rows = [f"  {{ {', '.join(table)} }},  # a {{ mass }}" for table in tables]
        lines += [f"{key} = [", *rows, "]"]
    return "\n".join([*lines, VALUES])


def check_marked(text, old, new, message):
    """Put a mistake in a text. What must be marked is between « and » in `new`."""
    assert text.count(old) == 1
    marked = text.replace(old, new)
    mistaken = marked.replace("«", "").replace("»", "")
    with pytest.raises(InputError) as raised:
        parse(mistaken)
    assert message in str(raised.value)
    span = error_span(mistaken, raised.value)
    start = mistaken[: span.start]
    assert f"{start}«{mistaken[span.start : span.stop]}»{mistaken[span.stop :]}" == marked


@pytest.mark.parametrize("form", [with_headers, inline])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass = 4", "«mass» = -4", "body 3 (end): mass"),
        ("mass = 4", "«mas» = 4", "body 3 (end): Unknown key"),
        ('mass = "k*i"', '«mass» = "2 - i"', "body 2 (bob3, i = 3): mass"),
        ('"k*i"', '"i*k*«q»"', "body 2 (bob1, i = 1): mass: Unknown name 'q'"),
        ('"k*i"', '"sum(j, j = 1..i) + «*» 2"', "at character 20 of 'sum(j, j = 1..i) + * 2'"),
        ('"k*i"', '"k*«m[i]»"', "'m1', which is m[i] at i = 1"),
        ('"k*i"', '"m[«i/2»]"', "body 2 (i = 1): mass: 'i/2' is 0.5"),
        ('"i = 2..N"', '"«i = 2..1e9»"', "spring 2: each:"),
        ('"j = 1..2"', '"j = 1..«M»"', "string 1: each: 'M' is neither"),
        ('parent = "cart"', 'parent = "«bob[i+1]»"', "body 2 (bob1, i = 1): parent"),
        ('hinge = "a[i]"', 'hinge = "«a[i]_dot»"', "body 2 (bob1, i = 1): hinge"),
        ('axis = "y"', '«axis» = "w"', "body 2 (bob1, i = 1): axis"),
        ("[-2, 2]", '[-2, "i*«q»"]', "body 2 (bob1, i = 1): limits"),
        ("[0, 0, -1] }", '[0, 0, "«q»"] }', "body 2 (bob1, i = 1): points: tip1"),
        ('to = "tip[i]"', 'to = "«tip[i+1]»"', "spring 2 (i = 3): to"),
        ('stiffness = "k/i"', '«stiffness» = "k*(2 - i)"', "spring 2 (i = 3): stiffness"),
        ('stiffness = "k/i"', 'stiffness = "«q»/i"', "spring 2 (i = 2): stiffness"),
        ("to = 'end'", "to = '«edn»'", "string 1 (j = 1): to"),
        ('length = "9*j"', '«length» = "18 - 9*j"', "string 1 (j = 2): length"),
        ('"a[i] > 1"', '"«a[i+1]» > 1"', "event 2 (i = 3): when"),
        ('{ "a[i]_dot" =', '{ "«a[i+1]_dot»" =', "event 2 (i = 3): set"),
        ('"-k*a[i]_dot"', '"-k*«a[i]_dt»"', "event 2 (i = 1): set: a1_dot"),
        ('"-a[i]_dot"', '"-«a[i-1]_dot»"', "force on a1"),
        ("N = 3", "«N» = 2.5", "N: it is a count"),
        ("k = 2\n", "«k» = true\n", "k: "),
        ('"0.1*i"', '"i*«q»"', "a1: Unknown name 'q'"),
        ('"a[i]" = "0.1*i"', '"«a[i]»" = "k/(i - k)"', "a2: "),
        ("k = [0, 5]", "«k» = [5, 5]", "slider k"),
        ("k = [0, 5]", '"«b[i = 1..2]»" = [0, 5]', "Unknown slider 'b1'"),
    ],
)
def test_a_mistake_in_a_part_is_named_and_marked(form, old, new, message):
    check_marked(form(), old, new, message)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("x[i]'' = -«x[i+1]», i = 1..N", "'x4', which is x[i+1] at i = 3"),
        ("x[i]'' = -i*«q», i = 1..N", "That is at i = 1"),
        ("«x[i]''^2 = -x[i]», i = 1..N", "is not linear in x1''"),
        ("x[i]'' = -x[i], «i = N..1»", "runs backwards"),
    ],
)
def test_a_mistake_in_repeated_equations_is_marked(new, message):
    text = """[system]\nequations = ["y' = -y", "EQUATION"]\n[values]\nN = 3\n"""
    check_marked(text, "EQUATION", new, message)


def test_a_mistake_in_a_formula_of_several_lines_is_marked():
    text = '[system]\ncoordinates = ["x"]\nlagrangian = """\n  x_dot^2\n  - x^2\n"""\n'
    check_marked(text, "- x^2", "- «q»^2", "Unknown name")


@pytest.mark.parametrize("count", [0, 65, 500])
def test_a_count_that_gives_too_many_or_none_is_marked(count):
    text = '[[system.bodies]]\neach = "i = 1..N"\nslider = "x[i]"\n\n[values]\nN = 2\n'
    check_marked(text, "N = 2", f"«N» = {count}", f"N: with {count}, ")
