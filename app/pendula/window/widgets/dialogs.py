"""Questions for the user."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from pendula.files.output import OutputKind, OutputSource, check_output

_NAMES = {
    ".png": "Picture", ".csv": "Table", ".toml": "Experiment", ".mp4": "Video", ".gif": "Animation", ".glb": "3D model",
    ".svg": "SVG figure", ".pdf": "PDF figure",
}  # fmt: skip


def _folder() -> Path:
    return Path(QSettings().value("folder", str(Path.cwd())))


def ask_where_to_save(
    parent: QWidget, stem: str, kinds: Sequence[OutputKind], work: OutputSource
) -> Path | None:
    """Raises InputError for a file that must not or cannot be written."""
    suffixes = [suffix for kind in kinds for suffix in kind.suffixes]
    filters = [f"{_NAMES[suffix]} (*{suffix})" for suffix in suffixes]
    name, chosen = QFileDialog.getSaveFileName(
        parent, "Save", str(_folder() / stem), ";;".join(filters)
    )
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        path = path.with_name(
            path.name + suffixes[filters.index(chosen) if chosen in filters else 0]
        )
        yes = QMessageBox.StandardButton.Yes
        if (
            path.exists()
            and QMessageBox.question(parent, "Save", f"<p>Replace {escape(path.name)}?</p>") != yes
        ):
            return None
    check_output(path, kinds, work)
    QSettings().setValue("folder", str(path.parent))
    return path


def ask_what_to_open(
    parent: QWidget, kinds: str = "Experiments (*.toml *.png *.svg *.pdf *.mp4 *.gif)"
) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, "Open", str(_folder()), f"{kinds};;All files (*)")
    if name:
        QSettings().setValue("folder", str(Path(name).parent))
    return Path(name) if name else None
