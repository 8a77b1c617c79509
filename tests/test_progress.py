from pendula.progress import _terminal_bar


def test_a_files_name_in_a_progress_bar_stays_text(monkeypatch, capsys):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "120"}.items():
        monkeypatch.setenv(name, value)
    with _terminal_bar(title := "Reading swing [trial b] :smile:.csv") as show:
        show(0.5)
    assert title in capsys.readouterr().err
