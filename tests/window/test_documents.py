"""Whatever is done in the window, in whatever order, a file gets only its own text and its user's edits."""

import re
import threading
from itertools import count
from random import Random

import pytest
from PyQt6.QtWidgets import QFileDialog, QMessageBox

import pendula
from pendula.window.state import loading

Button = QMessageBox.StandardButton
SYSTEM = """\
# system {name}
[system]
coordinates = ["{name}"]
derivatives = {{ {name} = "-k*{name}" }}
[values]
{name} = 1
k = 2
"""


def marks(text, kind):
    return set(re.findall(rf"# {kind} (\w+)", text))


class Desk:
    """A user at the window, with another editor open beside it. Nothing compiles until `finish`."""

    def __init__(self, user, folder, monkeypatch):
        self.user = user
        self.folder = folder
        self.session = user.session
        self.documents = user.window.documents
        self.editor = user.window.editor
        self.numbers = count(3)
        self.asked = []
        self.answers = lambda buttons: Button.Cancel
        self.may_compile = threading.Event()
        self.files = {}
        for name in "ab":
            self.write(folder / f"{name}.toml", SYSTEM.format(name=name))
        start = loading.start_player

        def held_start(experiment, backend, progress, **more):
            while not self.may_compile.wait(0.002):
                progress(0)
            return start(experiment, backend, None, **more)

        monkeypatch.setattr(loading, "start_player", held_start)
        monkeypatch.setattr(QMessageBox, "question", self._question)
        monkeypatch.setattr(QFileDialog, "getSaveFileName", self._name)
        monkeypatch.setattr(
            "pendula.window.panes.editor.templates", lambda: {"Bodies": SYSTEM.format(name="new")}
        )
        monkeypatch.setattr(self.editor._equations, "refresh", lambda: None)
        self.documents._timer.stop()

    def _question(self, parent, title, question, buttons):
        known = (Button.Save, Button.Discard, Button.Yes, Button.No, Button.Cancel)
        answer = self.answers([button for button in known if button & buttons])
        self.asked.append(answer.name)
        return answer

    def _name(self, *_):
        self.asked.append("Name")
        return str(self.folder / f"copy{next(self.numbers)}.toml"), ""

    def write(self, path, text):
        path.write_text(text, "utf-8")
        self.files[path] = text

    @property
    def shown(self):
        self.editor.reveal()
        return self.editor.text.toPlainText()

    def open(self, name):
        self.documents.open(self.folder / name)

    def type(self):
        """With no pause in which the editor might catch up."""
        if self.editor.isHidden():
            self.editor.reveal()
        self.editor.text.appendPlainText(f"# typed {next(self.numbers)}")

    def finish(self):
        self.may_compile.set()
        self.user.until(lambda: not self.session.is_loading)
        self.may_compile.clear()

    def cancel(self):
        if self.session.is_loading:
            self.session.loader.task.cancel()

    def change_outside(self, name):
        path = self.folder / name
        self.write(path, self.files[path] + f"\n# outside {next(self.numbers)}\n")


@pytest.fixture
def desk(user, tmp_path, monkeypatch):
    made = Desk(user, tmp_path, monkeypatch)
    made.open("a.toml")
    made.finish()
    yield made
    made.may_compile.set()


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_actions_leaves_each_file_its_own(desk, seed):
    random = Random(seed)
    desk.answers = random.choice
    actions = {
        "open": lambda: desk.open(random.choice(sorted(desk.files)).name),
        "new": desk.editor.new,
        "type": desk.type,
        "slide": lambda: desk.session.edit("values", "k", next(desk.numbers)),
        "apply": desk.editor.apply,
        "finish": desk.finish,
        "cancel": desk.cancel,
        "undo": desk.documents.undo,
        "redo": desk.documents.redo,
        "outside": lambda: desk.change_outside(random.choice(["a.toml", "b.toml"])),
        "look": desk.documents.check_file,
        "save": desk.documents.save,
        "save as": desk.documents.save_as,
    }
    weights = {"finish": 3, "save": 3, "type": 2, "undo": 2, "look": 2, "save as": 0.3}
    done = []
    read = set()
    saves = 0  # `read` has the outside changes that have been on show
    for _ in range(250):
        (name,) = random.choices(list(actions), [weights.get(action, 1) for action in actions])
        done.append(name)
        is_typing = name == "type" and not desk.editor.isHidden()
        before = desk.editor.text.toPlainText() if is_typing else desk.shown
        if desk.editor.isHidden():  # undo has gone back to the first, built-in scene
            desk.documents.redo()
            continue
        read |= marks(before, "outside")
        document = desk.session.document
        desk.asked = []
        actions[name]()

        on_disk = {path: path.read_text("utf-8") for path in desk.folder.glob("*.toml")}
        changed = [path for path, text in on_disk.items() if text != desk.files.get(path)]
        assert len(changed) <= ("save" in name or "Save" in desk.asked), done
        for path in changed:
            old = desk.files.get(path)
            new = on_disk[path]
            saves += 1
            for kind in ("system", "typed", "outside"):
                assert marks(new, kind) == marks(before, kind), done
            assert re.search(r"\nk = (\d+)", new)[1] == re.search(r"\nk = (\d+)", before)[1], done
            if old is None:
                assert "Name" in desk.asked, done
            else:
                assert marks(new, "system") == marks(old, "system"), done
                assert marks(old, "outside") <= read or "Yes" in desk.asked, done
        desk.files = on_disk

        # What was typed leaves the screen only by undo, by being saved, or with the user's consent.
        is_undone = name in ("undo", "redo") and desk.session.document is document
        if not (is_undone or name == "type" or "Discard" in desk.asked):
            kept = marks(desk.shown + "".join(on_disk.values()), "typed")
            assert marks(before, "typed") <= kept, done
    assert saves > 10


@pytest.mark.parametrize(
    "steps", [[], ["cancel"], ["cancel", "apply"], ["cancel", "apply", "finish"]], ids=str
)
def test_a_new_system_asks_for_a_name(desk, steps):
    desk.editor.new()
    for step in steps:
        {"cancel": desk.cancel, "apply": desk.editor.apply, "finish": desk.finish}[step]()
    desk.documents.save()
    (copy,) = desk.folder.glob("copy*")
    assert desk.asked == ["Name"]
    assert marks(copy.read_text("utf-8"), "system") == {"new"}
    assert (desk.folder / "a.toml").read_text("utf-8") == SYSTEM.format(name="a")


def test_undo_goes_back_to_the_last_file_with_that_files_text(desk):
    desk.open("b.toml")
    desk.finish()
    desk.type()
    desk.documents.undo()
    assert desk.asked == ["Cancel"]
    assert marks(desk.shown, "typed") == {"3"}
    desk.answers = lambda buttons: Button.Discard
    desk.documents.undo()
    desk.finish()
    desk.documents.save()
    text = (desk.folder / "a.toml").read_text("utf-8")
    assert marks(text, "system") == {"a"}
    assert marks(text, "typed") == set()
    desk.documents.redo()
    assert marks(desk.shown, "system") == {"b"}
    assert marks(desk.shown, "typed") == {"3"}


def test_a_change_on_disk_is_followed_in_the_view_that_was_chosen(desk):
    desk.session.edit("view", "theme", "light")
    desk.may_compile.set()
    desk.documents._timer.start()
    for old, new in (("k = 2", "k = 5"), ("k = 5", "k = "), ("k = ", "k = 7")):
        path = desk.folder / "a.toml"
        desk.write(path, desk.files[path].replace(old, new))
        if new == "k = ":
            desk.user.until(
                lambda: desk.user.window.notice.text.text().startswith("a.toml: Not valid TOML")
            )
            assert desk.session.experiment.values["k"] == 5
        else:
            desk.user.until(lambda k=int(new[-1]): desk.session.player.experiment.values["k"] == k)
    assert desk.session.experiment.view.theme == "light"
    assert desk.user.window.close()
    assert desk.asked == []


@pytest.mark.parametrize(("answer", "files", "k"), [("Yes", 2, 9), ("No", 3, 2), ("Cancel", 2, 2)])
def test_with_edits_here_too_save_asks(desk, answer, files, k):
    desk.session.edit("values", "k", 9)
    desk.change_outside("a.toml")
    desk.documents.check_file()
    assert "a.toml has changed on disk" in desk.user.window.notice.text.text()
    assert desk.session.experiment.values["k"] == 9
    desk.answers = lambda buttons: Button[answer]
    desk.documents.save()
    assert len(list(desk.folder.glob("*.toml"))) == files
    assert pendula.load(desk.folder / "a.toml").values["k"] == k


def test_the_map_of_a_scene_that_is_still_loading_is_nothing_typed(desk):
    desk.documents.open_source("landscape")
    desk.user.window.toggle_map()
    desk.finish()
    assert desk.user.window.close()
    assert desk.asked == []


def test_a_pixel_that_opens_in_another_scene_leaves_the_maps_file_alone(desk):
    path = desk.folder / "map.toml"
    desk.write(path, 'scene = "phase-map"\n[map]\nsize = 8\ntime = 0.1\n')
    desk.open("map.toml")
    desk.finish()
    desk.user.until(lambda: desk.session.player.live.picture)
    desk.user.click(desk.user.view)
    desk.user.until(lambda: desk.session.player.preview)
    desk.user.click(desk.user.view)
    desk.finish()
    assert desk.session.experiment.name == "double-pendulum"
    desk.documents.save()
    assert desk.asked == ["Name"]
    assert path.read_text("utf-8") == desk.files[path]


def test_a_file_that_names_a_gallery_scene_keeps_its_comments_when_the_system_is_edited(desk):
    path = desk.folder / "c.toml"
    desk.write(path, 'scene = "pendulum"\nvalues.theta = "25deg"  # start\n# last\n')
    desk.open("c.toml")
    desk.finish()
    desk.type()
    desk.documents.save()
    assert all(
        words in path.read_text("utf-8")
        for words in ("[system]", '"25deg"', "# start", "# last", "# typed")
    )


def test_a_draft_that_cannot_take_the_panels_edits_says_so_when_it_is_saved(desk):
    desk.editor.reveal()
    desk.editor.text.appendPlainText("zz = [")
    desk.session.edit("values", "k", 4)
    desk.documents.save()
    assert "panel since is not in it" in desk.user.window.notice.text.text()
