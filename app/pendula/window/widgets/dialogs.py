"""The dialogs that ask for a file's name. They begin in the folder that was last used."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from pendula.files.output import OutputKind, OutputSource, check_output

EXPERIMENT_FILTER = "Experiments (*.toml *.png *.svg *.pdf *.mp4 *.gif *.html *.glb)"
_FORMAT_NAMES = {
    ".png": "Picture",
    ".csv": "Table",
    ".toml": "Experiment",
    ".mp4": "Video",
    ".gif": "Animation",
    ".glb": "3D model",
    ".html": "Web page",
    ".svg": "SVG figure",
    ".pdf": "PDF figure",
}


def _last_folder() -> Path:
    return Path(QSettings().value("folder", str(Path.cwd())))


def ask_where_to_save(
    parent: QWidget, stem: str, kinds: Sequence[OutputKind], work: OutputSource
) -> Path | None:
    """Ask for the name of a file to write.

    Args:
        parent: The widget that the dialog belongs to.
        stem: The name to suggest, without a suffix.
        kinds: The kinds of file on offer.
        work: The experiment that is saved. The files that it reads must not be replaced.

    Returns:
        A path with one of those kinds' suffixes, or None if the user cancels.

    Raises:
        InputError: The file must not or cannot be written.
    """
    suffixes = [suffix for kind in kinds for suffix in kind.suffixes]
    filters = {f"{_FORMAT_NAMES[suffix]} (*{suffix})": suffix for suffix in suffixes}
    suggestion = str(_last_folder() / stem)
    name, chosen_filter = QFileDialog.getSaveFileName(
        parent, "Save", suggestion, ";;".join(filters)
    )
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        path = path.with_name(path.name + filters.get(chosen_filter, suffixes[0]))
        # Qt has asked only about the name as it was typed.
        if path.exists() and not _may_replace(parent, path):
            return None
    check_output(path, kinds, work)
    QSettings().setValue("folder", str(path.parent))
    return path


def _may_replace(parent: QWidget, path: Path) -> bool:
    answer = QMessageBox.question(parent, "Save", f"<p>Replace {escape(path.name)}?</p>")
    return answer == QMessageBox.StandardButton.Yes


def ask_what_to_open(parent: QWidget, file_filter: str = EXPERIMENT_FILTER) -> Path | None:
    """Ask for a file to read, and return None if the user cancels.

    Args:
        parent: The widget that the dialog belongs to.
        file_filter: The files to list at first, as in "Python controllers (*.py)".
    """
    filters = f"{file_filter};;All files (*)"
    name, _ = QFileDialog.getOpenFileName(parent, "Open", str(_last_folder()), filters)
    if not name:
        return None
    path = Path(name)
    QSettings().setValue("folder", str(path.parent))
    return path


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder, and return None if the user cancels.

    Args:
        parent: The widget that the dialog belongs to.
        title: The dialog's title.
    """
    name = QFileDialog.getExistingDirectory(parent, title, QSettings().value("folder", ""))
    if not name:
        return None
    QSettings().setValue("folder", name)
    return Path(name)
