"""Adding parts to a text: what is written, what is kept, and that the result opens."""

import math
import re
import tomllib
from random import Random

import numpy as np
import pytest

from pendula.errors import InputError
from pendula.experiment import catalogue
from pendula.experiment.building.adding import CONNECTIONS, KINDS, with_part
from pendula.experiment.building.sites import StartPose
from pendula.experiment.document import dump, parse
from pendula.experiment.empty_stage import EMPTY_MECHANISM, is_empty

TABLES = """\
# A bar on a pin.
[system]
coordinates = ["a"]  # its angle
about = '''[values] is not here, # nor a comment,
and nor is { this'''

[[system.bodies]]  # the bar
rotation = ["y", "a"]
centre = [0, 0, "-l1/2"]
shape = "box"
size = [0.1, 0.1, "l1"]

# What I measured
[values]
g = 9.81
l1 = 1.5  # metres
θ = 2

# How I like it
[view]
trail = 10"""
INLINE = """\
[system]
coordinates = ["a"]
bodies = [
    # The bob.
    { position = ["sin(a)", 0, "-cos(a)"] }  # no comma
]
contacts = { wall = "a + 1" }
[values]
g = 9.81
"""
REPEATED = """\
[system]
bodies = [{ each = "i = 1..N", position = ["i", 0, 0], hinge = "theta[i]", centre = [0, 0, -1] }]

[values]
N = 2
g = 9.81
"""
BRACES = """\
# All in braces.
system = { bodies = [{ name = "bob", hinge = "a", centre = [0, 0, -1] }] }
values.g = 9.81
"""


def pose_of(text):
    return StartPose(parse(text))


def in_world(text, x, z):
    return pose_of(text).world_site(x, z, floor=0)


def test_two_pendulums_on_a_cart_are_written_as_a_person_would():
    text = with_part(EMPTY_MECHANISM, "slider", in_world(EMPTY_MECHANISM, 0.03, 1.98)).text
    for x in (-0.57, 0.55):
        text = with_part(text, "pendulum", pose_of(text).body_site(0, (x, -0.15, 0.04), 0.1)).text

    assert (
        """
[[system.bodies]]
name = "bob2"
parent = "cart1"
position = ["w1/2", 0, 0]
hinge = "theta2"
centre = [0, 0, "-l2"]
mass = "m2"

[values]
"""
        in text
    )
    pose = StartPose(parse(text).changed({"w1": 2, "x1": 0.5, "l1": 0.7}))
    swing = math.radians(40)
    expected = [0.5 - 1 + 0.7 * math.sin(swing), 0, 2 - 0.7 * math.cos(swing)]
    assert pose.of(pose.spec.pieces[1].centre) == pytest.approx(expected)


def test_the_empty_mechanism_is_saved_as_it_is_written():
    saved = dump(parse(EMPTY_MECHANISM))
    assert tomllib.loads(saved)["system"] == {"bodies": []}
    assert is_empty(parse(saved))


def test_new_lines_go_before_the_next_tables_comment_and_take_fresh_names():
    site = pose_of(TABLES).body_site(0, (0.05, 0, -0.72), 0.05)
    text = with_part(TABLES, "pendulum", site).text
    assert '[[system.bodies]]  # the bar\nname = "body1"\n' in text
    assert 'position = [0, 0, "-l1/2 - l1/2"]' in text
    assert 'mass = "m2"\n\n# What I measured\n' in text
    assert 'theta2 = "40deg"\n\n[sliders]\nl2 = [0.2, 2]\n\n# How I like it\n' in text


def test_an_inline_list_stays_one():
    site = pose_of(INLINE).body_site(0, (0, 0, 0))
    text = with_part(INLINE, "spring", site).text
    assert (
        '{ name = "body1", position = ["sin(a)", 0, "-cos(a)"] },  # no comma\n    { name' in text
    )
    assert '\nsprings = [\n    { name = "spring1", from = "body1", to = "mass1"' in text
    assert "[[" not in text


def test_a_part_on_one_of_a_repeated_body_keeps_its_place_as_the_count_grows():
    text = with_part(REPEATED, "pendulum", pose_of(REPEATED).body_site(1, (0, 0, 0))).text
    pose = pose_of(text.replace("N = 2", "N = 5"))
    assert len(pose.spec.coordinates) == 6
    assert pose.of(pose.spec.pieces[-1].frame.origin) == pytest.approx([2, 0, -1])


def test_a_part_on_the_last_of_a_named_family_follows_its_count():
    text = REPEATED.replace("each =", 'name = "bob[i]", each =')
    text = with_part(text, "mass", pose_of(text).body_site(1, (0, 0, 0))).text
    for count in (1, 3):
        pose = pose_of(text.replace("N = 2", f"N = {count}"))
        assert pose.of(pose.spec.pieces[-1].centre) == pytest.approx([count, 0, -1])


def test_a_pendulum_on_a_wheel_hangs_and_swings_in_the_upright_plane():
    text = with_part(EMPTY_MECHANISM, "wheel", in_world(EMPTY_MECHANISM, 0, 2)).text
    text = with_part(text, "pendulum", pose_of(text).body_site(0, (0.48, 0, 0.04), 0.04)).text
    pose = pose_of(text)
    swing = math.radians(-25)
    bob = pose.of(pose.spec.pieces[1].centre)
    assert bob[1] == 0
    assert math.dist(bob, (0.5, 0, 2)) == pytest.approx(1)
    assert bob[2] < 2 - math.cos(swing) + 0.2


def test_a_wheel_on_the_floor_rolls_without_slipping():
    text = with_part(EMPTY_MECHANISM, "wheel", in_world(EMPTY_MECHANISM, 1, -0.4)).text
    pose = StartPose(parse(text).changed({"r1": 0.3, "x1_dot": 2}))
    wheel = pose.spec.bodies[0]
    assert pose.of(wheel.centre) == pytest.approx([1, 0, 0.3])
    axes = np.array([pose.of(row) for row in wheel.frame.axes])
    rim_velocity = (2, 0, 0) + np.cross(axes @ pose.of(wheel.frame.spin), (0, 0, -0.3))
    assert rim_velocity == pytest.approx([0, 0, 0])


def test_a_mass_on_a_string_starts_at_its_end_however_long_that_is_made():
    text = with_part(TABLES, "pendulum", pose_of(TABLES).body_site(0, (0, 0, -0.75))).text
    site = pose_of(text).body_site(1, (0, 0, 0))
    experiment = parse(with_part(text, "string", site).text)
    for length in (0.2, 2):
        pose = StartPose(experiment.changed({"s1": length}))
        distance = math.dist(pose.in_world(site), pose.of(pose.spec.pieces[2].centre))
        assert length - 0.015 < distance <= length


def test_a_point_mass_takes_parts_only_at_its_centre():
    assert pose_of(INLINE).body_site(0, (0.4, 0, 0)).written == (0, 0, 0)


def test_parts_suit_the_size_of_a_small_mechanism():
    text = catalogue.gallery()["newtons-cradle"].read_text("utf-8")
    added = parse(with_part(text, "pendulum", pose_of(text).body_site(4, (0, 0, 0))).text)
    (length,) = (name for name in added.values if re.fullmatch(r"l\d", name))
    assert added.values[length] == 0.2


def test_a_controller_that_no_longer_fits_is_switched_off_with_a_remark():
    text = catalogue.gallery()["acrobot"].read_text("utf-8")
    part = with_part(text, "pendulum", pose_of(text).body_site(0, (0, 0, 0)))
    assert parse(part.text).values["controller"] == "none"
    assert "LQR is now off" in part.remark


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('scene = "chain"', "built in"),
        ('[system]\ncoordinates = ["x"]\nlagrangian = "x_dot^2"', "'lagrangian' gives the whole"),
        ('[system]\ncoordinates = ["x"]\nderivatives = { x = "-x" }', "'derivatives' gives"),
    ],
)
def test_a_system_in_which_parts_cannot_act_says_why(text, reason):
    with pytest.raises(InputError, match=reason):
        with_part(text, "mass", in_world(EMPTY_MECHANISM, 0, 1))


def test_a_spring_within_one_body_or_a_site_on_a_body_that_has_changed_is_refused():
    pose = pose_of(TABLES)
    centre = pose.body_site(0, (0, 0, 0))
    with pytest.raises(InputError, match="on one body"):
        with_part(TABLES, "spring", centre, pose.body_site(0, (0, 0, 0.4)))
    with pytest.raises(InputError, match="Click it again"):
        with_part(INLINE, "mass", centre)


def random_site(text, random):
    experiment = parse(text)
    pose = StartPose(experiment)
    if is_empty(experiment) or random.random() < 0.3:
        return pose.world_site(random.uniform(-2, 2), random.uniform(-3, 2), floor=-2)
    body = pose.spec.pieces.index(random.choice(pose.spec.bodies))
    offset = [random.choice((0, random.uniform(-0.7, 0.7))) for _ in "xyz"]
    return pose.body_site(body, offset)


def is_kept_in(new, old):
    """Say whether all the words and comments of the old text are in the new, in their order."""
    rest = iter(re.findall(r"#.*|\w+", new))
    return all(word in rest for word in re.findall(r"#.*|\w+", old.replace("bodies = []", "")))


@pytest.mark.parametrize("seed", range(10))
def test_any_parts_on_any_targets_give_a_file_that_opens(seed):
    random = Random(seed)
    first = (EMPTY_MECHANISM, TABLES, INLINE, REPEATED, BRACES)[seed % 5]
    text = first
    for kind in random.sample(KINDS, len(KINDS)):
        site = random_site(text, random)
        end = None
        if kind in CONNECTIONS and random.random() < 0.6:
            other = random_site(text, random)
            pose = pose_of(text)
            is_apart = math.dist(pose.in_world(site), pose.in_world(other)) > 0.05
            if is_apart and (other.body is None or other.body != site.body):
                end = other
        before = parse(text)
        new_text, name, _ = with_part(text, kind, site, end)
        after = parse(new_text)

        assert f'name = "{name}"' in new_text
        assert text is BRACES or is_kept_in(new_text, text)
        assert is_empty(before) or before.values.items() <= after.values.items()
        assert len(after.values) > len(before.values) - 2 * is_empty(before)
        assert after.notices == []
        text = new_text
    assert first is not BRACES or "# All in braces." in text
