"""The scenes, found by looking in their folder: a package each, and the gallery's typed systems, a file each."""

import importlib
import pkgutil
import tomllib
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from types import ModuleType
from typing import Any

from pendula.control.loop import typed_scene
from pendula.errors import unknown
from pendula.model.scene import Scene
from pendula.model.spec import SUBJECTS

_PACKAGE = "pendula.scenes"


def _plain(name: str) -> str:
    return name.strip().lower().replace("_", "-").replace(" ", "-")


@cache
def _folders() -> dict[str, str]:
    found = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    return {_plain(each.name): f"{_PACKAGE}.{each.name}" for each in found if each.ispkg}


def _files(folder: Traversable) -> dict[str, Traversable]:
    found = sorted(folder.iterdir(), key=lambda file: file.name) if folder.is_dir() else []
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


@cache
def gallery() -> dict[str, Traversable]:
    return _files(files(_PACKAGE) / "gallery")


def is_scene(name: str) -> bool:
    return _plain(name) in _folders() or _plain(name) in gallery()


def scene_name(name: str) -> str:
    """The name as it is spelled in the catalogue."""
    if not is_scene(name):
        raise unknown("scene", name, scene_names())
    return _plain(name)


def scene_names() -> list[str]:
    return [*sorted(_folders(), key=lambda name: scene(name).order), *gallery()]


def for_recordings() -> str:
    """The scene that most recordings are of."""
    return str(importlib.import_module(_PACKAGE).FOR_RECORDINGS)


def by_subject() -> dict[str, list[str]]:
    """The scenes' names, under each subject that has any."""
    subjects = {name: _heading(name).get("subject", SUBJECTS[0]) for name in scene_names()}
    groups = {
        subject: [name for name in subjects if subjects[name] == subject] for subject in SUBJECTS
    }
    return {subject: names for subject, names in groups.items() if names}


def _heading(name: str) -> Any:
    return _document(name)["system"] if name in gallery() else about(name)


def title(name: str) -> str:
    """Without reading a gallery system's formulas, so that a menu of all of them is quick."""
    return str(_document(name)["title"]) if name in gallery() else scene(name).title


def line(name: str) -> str:
    """What the scene shows, in a sentence or two."""
    return str(_heading(name).get("about", ""))


@cache
def _document(name: str) -> dict[str, Any]:
    return tomllib.loads(gallery()[name].read_text("utf-8"))


def scene_module(name: str, module: str) -> ModuleType:
    return importlib.import_module(f"{_folders()[name]}.{module}")


@cache
def scene(name: str) -> Scene:
    if name in gallery():
        document = _document(name)
        return typed_scene(document["system"], document["values"], document["title"], document)
    found: Scene = scene_module(name, "system").SCENE
    return found


@cache
def about(name: str) -> dict[str, Any]:
    """A scene's about.toml: its subject, a line about it, its Lagrangian, things to try, and its columns' labels."""
    return tomllib.loads((files(_folders()[name]) / "about.toml").read_text("utf-8"))


def presets(name: str) -> dict[str, Traversable]:
    return _files(files(_folders()[name]) / "presets") if name in _folders() else {}


@cache
def preset_titles(name: str) -> set[str]:
    return {tomllib.loads(file.read_text("utf-8"))["title"] for file in presets(name).values()}


def featured_presets() -> dict[str, str]:
    """The sources of those that stand beside the scenes in a menu, by the title that they have there."""
    return {
        title: f"{name}:{each}"
        for name in _folders()
        for each, title in about(name).get("featured", {}).items()
    }


def preset(name: str, preset_name: str) -> Traversable:
    if _plain(preset_name) not in presets(name):
        raise unknown(f"preset of {name}", preset_name, presets(name))
    return presets(name)[_plain(preset_name)]
