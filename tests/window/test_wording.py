"""The window names settings by its own labels, wherever it shows an error or a notice."""

import pytest

from pendula.errors import InputError, Message, Setting, within
from pendula.window.widgets.wording import in_window_words

CHOOSE_RUN = Message("Choose one with ", Setting("run"), ".")
IN_THE_WINDOW = "Choose one with Run."


def refuse(*_):
    raise InputError(CHOOSE_RUN)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (Setting("time_column"), "Time"),
        (Setting("rate"), "Rate"),
        (Setting("run"), "Run"),
        (Setting("begin"), "From"),
        (Setting("end"), "To"),
        (Setting("encoding"), "Letters"),
        (Setting("begin", "1.5"), "From 1.5"),
        (Setting("time_column", "t (ms)"), "Time 't (ms)'"),
        (Setting("dt"), "dt"),
        (Setting("longest_step"), "longest step"),
        (Setting("over", "NAME=A:B"), "over NAME=A:B"),
        (Setting("set", "controller=none"), "controller=none"),
    ],
)
def test_a_setting_is_spelled_by_its_label_or_plainly(setting, words):
    assert in_window_words(Message("Give ", setting, ".")) == f"Give {words}."


def test_a_users_own_text_is_left_alone():
    error = InputError(Message("There is no column '--rate'. Try ", Setting("rate"), "."))
    assert in_window_words(error) == "There is no column '--rate'. Try Rate."


def test_the_place_of_an_error_does_not_flatten_it():
    with pytest.raises(InputError) as raised, within("a.csv"):
        refuse()
    assert in_window_words(raised.value) == f"a.csv: {IN_THE_WINDOW}"


def test_every_way_to_the_screen_has_the_windows_words(user):
    window = user.window
    session = user.session
    error = InputError(CHOOSE_RUN)
    said = []
    window.notice.said.connect(lambda: said.append(window.notice.text.text()))
    session.tasks.start("Reading", refuse)
    session.refuse(error)
    window.faults.report(InputError, error, None)
    user.until(lambda: len(said) == 3)
    assert said == [IN_THE_WINDOW] * 3

    session.tell("Saved", CHOOSE_RUN)
    assert window.status.currentMessage() == f"Saved. {IN_THE_WINDOW}"
    field = window.panel.fields["values.g"]
    field.complain(error)
    assert field.error.text() == IN_THE_WINDOW

    pane = window.dock.tabs.panes["Lyapunov"]
    pane.begin = lambda experiment: map(refuse, [experiment])
    window.dock.show_instrument("Lyapunov")
    user.until(pane.message.isVisible)
    assert pane.message.text() == IN_THE_WINDOW
