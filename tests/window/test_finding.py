"""Finding a scene, and beginning a system of one's own."""

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtWidgets import QPlainTextEdit

import pendula
from pendula.experiment import catalogue
from pendula.experiment.catalogue import THUMBNAIL_SIZE, catalogue_entries
from pendula.window.panes.browser import ENTRY_ROLE, PICTURE_ROLE
from pendula.window.panes.editor import templates
from pendula.window.panes.hint import FirstHint
from pendula.window.widgets.highlighter import TOKEN_COLOURS, Highlighter
from support.paths import ROOT


def test_every_scene_and_preset_has_a_picture_and_a_line():
    names = catalogue.scene_names()
    sources = list(names)
    for name in names:
        sources += [f"{name}:{preset}" for preset in catalogue.presets(name)]
    assert sorted(entry.source for entry in catalogue_entries()) == sorted(sources)
    for entry in catalogue_entries():
        assert 10 < len(entry.line) < 120, entry
        assert entry.thumbnail.is_file(), "Run docs/make_pictures.py thumbnails."
        with Image.open(str(entry.thumbnail)) as picture:
            assert picture.size == THUMBNAIL_SIZE, entry
            assert np.ptp(np.asarray(picture.convert("L"))) > 80, entry
    sizes = [file.stat().st_size for file in (ROOT / "assets" / "thumbnails").iterdir()]
    assert len(sizes) == len(sources)
    assert sum(sizes) < 500_000


def test_the_browser_is_searched_and_opens_a_scene_by_keys_or_by_a_click(user):
    def titles():
        return [browser.cards.item(row).text() for row in range(browser.cards.count())]

    user.press("ctrl+b")
    browser = user.dialog()
    assert not browser.cards.item(1).data(PICTURE_ROLE).isNull()
    user.type("HENON")
    assert titles() == ["Orbits and chaos", catalogue.title("henon-heiles")]
    user.type("zz")
    user.press("Return")
    assert titles() == []
    assert browser.hint.text()[:16] == "No scene matches"
    user.press("ctrl+a")
    user.type("simple pendulum")
    assert len(titles()) > 2
    assert browser.cards.currentItem().data(ENTRY_ROLE).source == "pendulum"
    user.press("ctrl+a")
    user.type("double rods")
    user.press("Return")
    user.settle()
    assert user.session.experiment.title.startswith("Rods")

    user.focus()
    user.push("Scenes")
    browser = user.dialog()
    user.press("Right")
    assert browser.cards.currentItem().text() == "Chain"
    view = browser.cards.viewport()
    middle = browser.cards.visualItemRect(browser.cards.item(1)).center()
    user.click(view, (middle.x() / view.width(), 1 - middle.y() / view.height()))
    user.settle()
    assert user.session.experiment.name == "double-pendulum"
    assert user.session.experiment.title == ""


def test_every_scene_opens_from_the_menu_and_is_drawn(user):
    user.window.resize(900, 500)
    session = user.session
    last = 0
    for subject, names in catalogue.by_subject().items():
        for name in names:
            before = session.player
            user.choose("Scene", subject, catalogue.title(name))
            user.until(
                lambda before=before: session.player is not before or user.window.notice.isVisible()
            )
            session.clock.set_playing(False)
            assert session.player.experiment.name == name
            user.until(lambda: session.motion or session.player.painted)
            seen = user.seen()
            lit = seen.max(axis=-1) > 125  # brighter than the sky and the floor
            assert lit.sum() > 100, name
            assert np.abs(seen - last).mean() > 0.1, name
            last = seen


def test_the_first_launch_alone_says_that_bobs_can_be_dragged(user):
    viewport = user.window.viewport
    user.window.dock.show_instrument("Plots")
    user.press("space")
    plain = user.seen()
    FirstHint(viewport)
    user.session.changed.emit()
    hinted_columns = (np.abs(user.seen() - plain) > 50).any(axis=(0, 2)).nonzero()[0]
    assert 200 < hinted_columns.max() < user.view.width() - 130  # where the key of speeds is
    user.click(user.view, (0.05, 0.95))
    FirstHint(viewport)
    user.session.changed.emit()
    assert np.abs(user.seen() - plain).max() <= 1


@pytest.mark.parametrize("title", templates())
@pytest.mark.filterwarnings("error::pendula.PendulaWarning")
def test_a_template_runs(title, tmp_path):
    (tmp_path / "a.toml").write_text(templates()[title], "utf-8")
    path = pendula.load(tmp_path / "a.toml").run(5)
    assert np.ptp(path[list(path)[1]]) > 0.5
    assert title == "Equations" or path.energy_drift < 1e-6


def test_a_template_gives_way_to_another_unasked_unless_it_was_changed(user, reply):
    editor = user.window.editor
    asked = reply("Cancel")
    user.press("ctrl+n")
    user.choose("Scene", "New from", "Hamiltonian")
    user.settle()
    assert list(user.session.experiment.start) == ["q", "p"]
    assert asked == []
    editor.text.appendPlainText("# mine")
    editor.templates.menu().actions()[0].trigger()
    assert len(asked) == 1
    assert "# mine" in editor.text.toPlainText()


def test_the_editors_text_is_coloured_across_lines_and_in_both_themes(app):
    def coloured_parts(line):
        block = editor.document().findBlockByNumber(line)
        units = block.text().encode("utf-16-le")
        found = {}
        for part in block.layout().formats():
            text = units[2 * part.start : 2 * (part.start + part.length)].decode("utf-16-le")
            found[text] = names[part.format.foreground().color().name()]
        return found

    editor = QPlainTextEdit()
    names = {
        code: (theme, ink) for theme in TOKEN_COLOURS for ink, code in TOKEN_COLOURS[theme].items()
    }
    colours = Highlighter(editor)
    app.processEvents()
    editor.setPlainText('a = [\n\n  "𝑥 # y", 2.5,  # why\n]')
    assert coloured_parts(2) == {
        '"𝑥 # y"': ("dark", "String"),
        "2.5": ("dark", "Number"),
        "# why": ("dark", "Comment"),
    }
    colours.set_theme("light")
    editor.insertPlainText("b = '''")
    assert set(coloured_parts(2).values()) == {("light", "String")}
