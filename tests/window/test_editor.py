"""The editor for a typed system: its errors, its equations, and what is saved."""

import math
import os
import random

import psutil
import pytest
from PyQt6.QtWidgets import QApplication

import pendula
from pendula.experiment.document import parse
from pendula.window.panes.degrees_question import bare_angles
from pendula.window.widgets.highlighter import coloured_parts
from pendula.window.widgets.typeset import TypesetLines


@pytest.fixture
def editor(user):
    user.press("ctrl+n")
    user.settle()
    return user.window.editor


def retype(editor, old, new):
    text = editor.text.toPlainText()
    assert old in text
    editor.text.setPlainText(text.replace(old, new))


def test_a_keyframe_that_is_added_while_the_text_has_a_mistake_is_kept(user, editor):
    retype(editor, "k*(r", "kk*(r")
    user.window.director.add_keyframe()
    keyframes = user.session.experiment.keyframes
    editor.apply()
    assert "kk" in editor.message.text()
    retype(editor, "kk*(r", "2*k*(r")
    editor.apply()
    user.settle()
    assert "2*k*(r" in user.session.experiment.origin.text
    assert len(keyframes) == 1
    assert user.session.experiment.keyframes == keyframes


def test_a_slider_that_moves_while_the_text_has_a_mistake_is_kept_unless_retyped(user, editor):
    retype(editor, "k*(r", "kk*(r")
    user.session.edit("values", "k", 77)
    user.session.edit("values", "m", 2)
    user.session.edit("view", "trail", 123)
    editor.apply()
    assert "kk" in editor.message.text()
    retype(editor, "m = 1", "m = 3")
    retype(editor, "kk*(r", "k*(r")
    editor.apply()
    user.settle()
    experiment = user.session.experiment
    assert (experiment.values["k"], experiment.values["m"], experiment.view.trail) == (77, 3, 123)


def test_a_new_system_runs_and_its_equations_are_typeset_and_copied(user, editor):
    assert list(user.session.player.experiment.start) == ["r", "theta", "r_dot", "theta_dot"]
    formulas = user.until(lambda: editor.findChild(TypesetLines))
    user.frames()
    assert formulas.height() > 30
    user.push("Copy LaTeX")
    assert r"2 m r \dot{r} \dot{\theta}" in QApplication.clipboard().text()


def test_the_last_systems_equations_go_as_soon_as_another_is_applied(user, editor):
    page = editor._equations
    user.until(lambda: page.widget().findChild(TypesetLines))
    retype(editor, "k = 40", "k = 41")
    editor.apply()
    assert page.widget().findChild(TypesetLines)  # they are the same for any k
    user.settle()

    retype(editor, "^2/2", "^4/4")
    editor.apply()
    assert not page.widget().findChild(TypesetLines)
    assert not page.copy_button.isEnabled()
    user.until(lambda: page.widget().findChild(TypesetLines))
    user.push("Copy LaTeX")
    assert "^{3}" in QApplication.clipboard().text()


def test_the_editor_asks_whether_a_bare_angle_is_in_degrees(user, editor):
    question = editor.question
    editor.text.find('"70deg"')
    user.type("30  # my start")
    user.until(question.isVisible)
    user.frames()
    assert editor.text.viewport().rect().contains(editor.text.cursorRect())
    editor.apply()
    user.settle()
    assert (
        question.text.text() == 'theta = 30 is in radians, which is 1718.9°. Did you mean "30deg"?'
    )
    user.push("Yes, degrees")
    user.settle()
    assert 'theta = "30deg"  # my start' in editor.text.toPlainText()
    assert user.session.experiment.values["theta"] == pytest.approx(math.pi / 6)
    assert question.isHidden()

    retype(editor, '"30deg"', "10")
    user.until(question.isVisible)
    user.push("No, radians")
    assert editor.check()
    assert question.isHidden()
    assert "theta = 10" in editor.text.toPlainText()


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("θ = 5\nalpha = -22.5", ["θ", "alpha"]),
        ('θ = "400deg"\nalpha = "3*pi"', []),
        ("θ = 3\nalpha = 6.28", []),
        ("θ = 7.853981633974483\nalpha = 0\nθ_dot = 30", []),
    ],
)
def test_only_a_round_angle_of_more_than_half_a_turn_is_asked_about(written, asked):
    system = 'coordinates = ["θ"]\nangles = ["θ"]\nlagrangian = "θ_dot^2 + k*cos(θ)*sin(alpha)"'
    text = f"[system]\n{system}\n[values]\nk = 30\n{written}"
    assert [angle.key for angle in bare_angles(text, parse(text))] == asked


def test_the_keys_of_parts_and_the_words_of_formulas_are_coloured():
    lines = [
        "[[system.springs]]",
        'each = "i = 1..N"',
        "stiffnes = 1",
        """damping = "sum(x[i]', i = 1..N)*(not a)\"""",
        'label = "this and that"',
        "[values]",
        "length = 1",
    ]
    found = [
        (part.kind, line[part.start : part.start + part.length])
        for line, parts in zip(lines, coloured_parts("\n".join(lines)), strict=False)
        for part in parts
    ]
    assert [text for kind, text in found if kind == "Key"] == ["each", "damping", "label"]
    assert [text for kind, text in found if kind == "Word"] == ["..", "sum", "[i]", "..", "not"]


def test_an_error_is_marked_where_it_is_typed(user, editor):
    editor.text.find("k*(r")
    user.type("k*(rr")
    user.until(editor.message.isVisible)
    assert editor.message.text().startswith("Line 8: potential: Unknown name 'rr'")
    assert editor.text.extraSelections()[0].cursor.selectedText() == "rr"
    user.press("BackSpace")
    user.until(lambda: not editor.message.isVisible())


def test_a_mistake_that_only_the_run_finds_is_marked_too(user, editor):
    editor.text.appendPlainText('[run]\nuntil = "rr < 0"')
    user.push("Apply")
    user.until(editor.text.extraSelections)
    assert editor.text.extraSelections()[0].cursor.selectedText() == "rr"
    assert "until: Unknown name 'rr'" in editor.message.text()


def test_the_old_system_runs_on_while_the_new_one_is_derived_or_cancelled_or_refused(user, editor):
    def children():
        compilers = []
        for process in psutil.process_iter(["ppid", "cmdline"]):
            is_child = process.info["ppid"] == os.getpid()
            if is_child and "pendula.simulation.precompile" in (process.info["cmdline"] or ()):
                compilers.append(process)
        return compilers

    old = user.session.player
    retype(editor, "^2/2", f"^4/{random.uniform(2, 3)}")  # which no cache has
    user.press("ctrl+Return")
    (child,) = user.until(children)
    child.suspend()  # as slow as a derivation can be
    began = old.time
    user.until(lambda: old.time > began + 0.2)
    user.push("Cancel", user.window.status)
    user.until(lambda: not child.is_running())
    assert user.session.player is old

    retype(editor, '"r*sin(theta)", "0", "-r*cos(theta)"', '"r + theta", "0", "0"')
    user.push("Apply")
    user.settle()
    assert "mass matrix is singular" in editor.message.text()
    assert user.session.player is old


def test_an_unsaved_system_is_asked_about_and_saved_with_its_comments(user, editor, reply, pick):
    asked = reply("Cancel")
    assert not user.window.close()
    assert len(asked) == 1
    user.set("values.k", "55")
    path = pick("mine.toml")
    asked = reply("Save")
    assert user.window.close()
    assert "# dissipation" in path.read_text("utf-8")
    assert pendula.load(path).values["k"] == 55


def test_text_that_was_never_applied_is_not_lost(user, editor, reply, pick):
    retype(editor, "[values]", "[values]\nhalf a thought")
    path = pick("draft.toml")
    reply("Save")
    user.open("chain")
    assert "half a thought" in path.read_text("utf-8")
    user.until(editor.isHidden)


def test_apply_and_save_keep_what_was_set_in_the_panel(user, editor, pick):
    retype(editor, "[values]", "[values]  # mine")
    user.set("values.k", "77")
    path = pick("a.toml")
    user.press("ctrl+s")
    assert pendula.load(path).values["k"] == 77
    assert "# mine" in path.read_text("utf-8")
    user.push("Apply")
    user.settle()
    assert user.session.player.experiment.values["k"] == 77


def test_undo_takes_the_text_back_and_stays_in_the_file_that_was_last_saved(user, editor, pick):
    first = pick("first.toml")
    user.press("ctrl+s")
    kept = first.read_bytes()
    retype(editor, "My system", "Second")
    user.push("Apply")
    user.settle()
    second = pick("second.toml")
    user.press("ctrl+shift+s")
    assert "Second" in second.read_text("utf-8")
    user.choose("Edit", "Undo")
    user.until(lambda: "My system" in editor.text.toPlainText())
    user.press("ctrl+s")
    assert first.read_bytes() == kept
    assert "My system" in second.read_text("utf-8")


def test_a_gallery_system_is_edited_with_its_present_values(new_user):
    user = new_user("kapitza")
    user.set("values.w", "70")
    user.choose("Scene", "Edit")
    assert "w = 70" in user.window.editor.text.toPlainText()
    assert "[system]" in user.window.editor.text.toPlainText()


def test_a_large_systems_text_follows_its_sliders(new_user):
    user = new_user("fput")
    user.press("ctrl+i")
    user.set("values.k", "900")
    user.until(lambda: "k = 900" in user.window.editor.text.toPlainText())
    assert user.session.document.draft is None


def test_a_file_that_was_reloaded_and_saved_closes_unasked(user, editor, pick, reply):
    path = pick("a.toml")
    asked = reply("Cancel")
    user.press("ctrl+s")
    path.write_text(path.read_text("utf-8").replace("My system", "Theirs"), "utf-8")
    user.until(lambda: user.session.player.experiment.title == "Theirs")
    editor.text.setFocus()
    user.press("ctrl+s", "ctrl+q")
    assert user.window.isHidden()
    assert asked == []
