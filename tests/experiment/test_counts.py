"""Changing a count, and saving what it makes."""

import math

import pytest

import pendula
from pendula.cli.options import experiment_from
from pendula.errors import InputError, PendulaWarning
from pendula.experiment.document import dump, parse
from pendula.experiment.editing import rewritten, with_edits
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import revised

TEXT = """# A chain.
[system]
coordinates = ["x[1..N]"]
define = { x0 = 0, "x[N+1]" = 0 }
lagrangian = "sum(m[i]*x[i]_dot^2/2, i = 1..N) - k*sum((x[i+1] - x[i])^2/2, i = 0..N)"

[values]
N = 4  # masses
k = 2
A = 1
"m[i]" = 1
"x[i]" = "A*i/N"
x4 = 7

[sliders]
"x[i]" = [-5, 5]
x4 = [0, 9]
"""


def starts(experiment):
    return [experiment.values[name] for name in experiment.scene.spec.coordinates]


def test_starts_follow_the_count_and_the_amplitude():
    experiment = parse(TEXT)
    assert starts(experiment.changed({"N": 2})) == [0.5, 1]
    assert starts(experiment.changed({"N": "5", "A": 5})) == [1, 2, 3, 7, 5]
    assert starts(experiment.changed({"N": 2}).changed({"A": 4})) == [2, 4]
    assert experiment.changed({"N": 2}).changed({"N": 4}) == experiment


def test_what_was_chosen_stays_while_its_part_does():
    chosen = parse(TEXT).changed({"k": 3, "m2": 5, "x1": "2*x3", "x2": -1, "x3_dot": 1})
    longer = chosen.changed({"N": 6})
    assert starts(longer) == pytest.approx([1, -1, 0.5, 7, 5 / 6, 1])
    assert [longer.values[name] for name in ("k", "m2", "m6", "x3_dot")] == [3, 5, 1, 1]
    shorter = chosen.changed({"N": 2})
    assert starts(shorter) == [1.5, -1]
    assert "x3_dot" not in shorter.values


def test_a_lost_start_does_not_move_a_fixed_end():
    text = TEXT.replace(', "x[N+1]" = 0', "").replace("k = 2", 'k = 2\n"x[N+1]" = 0')
    assert parse(text).changed({"N": 3}).values["x4"] == 0


def test_a_count_has_a_steady_slider_of_whole_numbers():
    experiment = parse(TEXT)
    count = experiment.declared["N"]
    assert count.whole
    assert experiment.changed({"N": 9}).declared["N"].slider == count.slider == (1, 12)
    assert experiment.changed({"N": 5}).declared["x5"].slider == (-5, 5)
    assert experiment.declared["x4"].slider == (0, 9)
    with pytest.raises(InputError, match="whole number"):
        experiment.changed({"N": 2.5})


@pytest.mark.parametrize("count", [1, 3, 6])
def test_it_is_saved_in_the_same_words(count):
    experiment = parse(TEXT).changed({"N": count, "x1_dot": 2})
    edited = rewritten(experiment, TEXT)
    assert f"N = {count}  # masses" in edited
    for text in (edited, dump(experiment)):
        assert '"x[i]" = "A*i/N"' in text
        assert "x2_dot" not in text
        assert "m1" not in text
        again = parse(text)
        assert again.values == experiment.values
        assert starts(again.changed({"N": 3, "A": 3})) == [1, 2, 3]


def test_a_gallery_scene_is_saved_with_its_count():
    experiment = Experiment.of("pendulum-wave", {"N": 3, "theta[i]": "A/i"})
    again = parse(dump(experiment))
    assert again.scene is experiment.scene
    assert starts(again.changed({"N": 4, "A": 1})) == [1, 1 / 2, 1 / 3, 1 / 4]


def test_a_count_goes_into_text_that_is_being_typed():
    before = parse(TEXT)
    text = with_edits(TEXT.replace("k = 2", "k = 8"), before, before.changed({"N": 2}))
    assert [parse(text).values[name] for name in ("N", "k", "x1")] == [2, 8, 0.5]
    assert "\nx1 =" not in text


def test_a_file_may_have_starts_past_its_count():
    experiment = parse(TEXT.replace("N = 4", "N = 3"))
    assert "x4" not in experiment.values
    assert experiment.notices == ["These values are past the count, and have no effect: x4."]


def test_a_start_for_many_is_set_by_a_command(tmp_path):
    path = tmp_path / "chain.toml"
    path.write_text(TEXT)
    experiment = experiment_from(str(path), ["N=5", "x[i]=B*i", "B=2", "x[i=1..2]_dot=-i"])
    assert starts(experiment) == [2, 4, 6, 8, 10]
    assert [experiment.values[f"x{i}_dot"] for i in (1, 2, 3)] == [-1, -2, 0]
    assert starts(parse(dump(experiment)).changed({"N": 2, "B": 1})) == [1, 2]


def test_settings_let_go_of_a_coordinate_that_has_gone():
    experiment = parse(TEXT).changed(
        map={"x": "x2=0:1", "y": "x4=0:1", "measure": "value:x3_dot"},
        view={"plots": "x1:t; x4_dot:x4", "section": "x3=0"},
        fit={"free": "k, m4"},
    )
    with pytest.warns(PendulaWarning, match="named what this count lacks"):
        shorter = revised(experiment, {"N": 2})
    assert (shorter.map.x.name, shorter.map.y.name) == ("x1", "x2")
    assert shorter.map.measure == "value:x1"
    assert (shorter.view.plots, shorter.view.section) == ("x1:t", "")
    assert shorter.fit.free == ("k",)


def test_a_count_does_not_vary_smoothly(tmp_path):
    path = tmp_path / "chain.toml"
    path.write_text(TEXT)
    lab = pendula.load(path)
    with pytest.raises(InputError, match="N cannot be an axis"):
        lab.map(x="N=1:4", y="k=1:2", size=4)
    with pytest.raises(InputError, match="N cannot be an array"):
        lab.ensemble(1, N=[2, 3])
    with pytest.raises(InputError, match="'N' cannot be fitted"):
        lab.fit({"t": range(40), "y": list(map(math.sin, range(40)))}, match="y=x1", free=["N"])


def test_a_system_with_inputs_keeps_its_controller():
    text = TEXT.replace("[system]", '[system]\ninputs = ["u"]\nforces = { "x[N]" = "u" }')
    longer = parse(text).changed({"controller": "lqr", "hand": 1}).changed({"N": 2})
    assert (longer.values["controller"], longer.values["hand"]) == ("lqr", 1)
    assert starts(longer) == [0.5, 1]
