"""Values that follow others, in the panel."""

import math

import pytest


def test_a_follower_shows_its_formula_until_it_gets_a_number_and_undo_brings_it_back(new_user):
    user = new_user("projectile")
    fields = user.window.panel.fields
    rate = fields["values.ball_x_dot"]
    user.set("values.alpha", "60")
    assert (rate.entry.text(), rate.formula.text()) == ("6", "= v0*cos(alpha)")

    user.set("values.ball_x_dot", "3")
    user.set("values.v0", "10")
    assert (rate.entry.text(), rate.formula.isVisible()) == ("3", False)
    user.press("ctrl+z", "ctrl+z")
    user.until(rate.formula.isVisible)
    assert rate.entry.text() == "6"

    user.enter(rate.formula, "v0/3")
    user.settle()
    user.set("values.alpha", "pi/6 + 10*c")  # in radians, although the field shows degrees
    values = user.session.experiment.values
    assert (values["ball_x_dot"], values["alpha"]) == pytest.approx((4, math.pi / 6 + 0.3))


def test_an_index_in_a_formula_is_shown_without_brackets(new_user):
    fields = new_user("metronomes").window.panel.fields
    assert fields["values.a3"].formula.text() == "= A*cos(2*3^2)"
