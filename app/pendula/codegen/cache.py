"""The keys of compiled code, the folders in which numba keeps it, and slowly made arrays.

Compiled code is named by a hash of all that went into it: its own source, every Pendula module that
this source can reach through imports, and the tools. So an edit elsewhere compiles nothing again.
The modules are found by reading the source, so there is no list of them to keep up to date.

A folder is built under another name, sealed with a checksum and then renamed. So neither a second
process nor a damaged file can put bad machine code in front of numba.
"""

import contextlib
import hashlib
import re
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.cache.entries import (
    cache_folder,
    entries_folder,
    mark_as_used,
    name_for_tools,
    new_draft,
)
from pendula.cache.versions import PACKAGE_FOLDER, is_source_edited, read_source

Built = TypeVar("Built")

_DOTTED_NAME = re.compile(r"pendula(?:\.\w+)+")
_FROM_IMPORT = re.compile(r"from (pendula[\w.]*) import (\([^)]*\)|.*)")

_SOURCE_FILE = "kernel.py"
_SEAL_FILE = "seal"
_SEALED_SUFFIXES = (".py", ".nbi", ".nbc")  # the source, and numba's index and machine code

_lock = threading.RLock()
_loaded: dict[str, Any] = {}  # what this process has built or reused, by its folder's name


def draft_folder() -> Path:
    """Make a new folder in the cache, or raise OSError."""
    folder = new_draft()
    folder.mkdir()
    return folder


def short_hash(text: str) -> str:
    """Hash `text` into a name for a file or folder."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


# Arrays


def disk_cached(recipe: str, make: Callable[[], Sequence[ArrayLike]]) -> list[NDArray[Any]]:
    """Give arrays that are slow to make, such as those from a library that is slow to import.

    Args:
        recipe: Text that says all that decides the arrays.
        make: Computes them, if they are not on disk.
    """
    file = cache_folder() / f"arrays_{short_hash(recipe)}.npz"
    arrays = load_arrays(file)
    if arrays is None:
        arrays = [np.asarray(array) for array in make()]
        save_arrays(file, arrays)
    return arrays


def save_arrays(file: Path, arrays: Sequence[ArrayLike]) -> None:
    """Write `arrays` to an .npz `file`, if the disk allows."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, *arrays)


def load_arrays(file: Path) -> list[NDArray[Any]] | None:
    """Read what `save_arrays` wrote to `file`, or give None if it is missing or damaged.

    An .npz file is a zip file, whose checksums a half-written or damaged one fails.
    """
    try:
        with file.open("rb") as opened, np.load(opened) as stored:
            arrays = [stored[f"arr_{index}"] for index in range(len(stored))]
    except Exception:  # zipfile and NumPy have a dozen ways to say so
        return None
    return arrays or None


# The key of compiled code


def reachable_files(source: str) -> set[Path]:
    """Find the file of each Pendula module that `source` names, and those that they name in turn.

    Imports inside functions count too. So do names in comments, which does no harm.
    """
    found: set[Path] = set()
    pending = list(_names_in(source))
    while pending:
        file = _file_of(pending.pop())
        if file is not None and file not in found:
            found.add(file)
            pending.extend(_names_in(_text_of(file)))
    return found


def _names_in(source: str) -> set[str]:
    """Find the dotted names in the package that some source mentions or imports."""
    names = set(_DOTTED_NAME.findall(source))
    for package, imported in _FROM_IMPORT.findall(source):
        for word in re.findall(r"\w+", imported):
            names.add(f"{package}.{word}")  # which may be a module
    return names


@cache
def _file_of(dotted_name: str) -> Path | None:
    """Find the file of a module, or of the module that holds a name."""
    path = PACKAGE_FOLDER.joinpath(*dotted_name.split(".")[1:])
    if path == PACKAGE_FOLDER:
        return None
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            return file
    return _file_of(dotted_name.rpartition(".")[0])


_text_of = cache(read_source)


def code_name(source: str, recipe: str = "") -> str:
    """Name compiled code by all that decides it.

    Args:
        source: Text that names the modules which generate it. Each one that they reach counts.
        recipe: All else, such as their arguments.
    """
    return "pendula_" + name_for_tools(_reached_digest(source), recipe)


@cache
def _reached_digest(source: str) -> str:
    """Hash `source`, and each Pendula module that it reaches."""
    texts = [_text_of(file) for file in sorted(reachable_files(source))]
    return short_hash("\0".join([source, *texts]))


# numba's folders


def built(source: str, finish: Callable[[ModuleType, bool], Built]) -> Built:
    """Run some source in its own folder of the cache, where numba keeps what it compiles.

    Args:
        source: A module's text. It must name all that decides the compiled code.
        finish: Is given that module, and whether it is on disk. It may compile more into the
            folder, which is sealed afterwards.

    Returns:
        What `finish` returned, the first time that this process asked for that source.
    """
    name = code_name(source)
    if name not in _loaded:
        with _lock:
            if name not in _loaded:
                _loaded[name] = _reuse_or_build(name, source, finish)
    result: Built = _loaded[name]
    return result


def _reuse_or_build(name: str, source: str, finish: Callable[[ModuleType, bool], Built]) -> Built:
    """Run `source` from its folder in the cache, building that if it is missing or damaged.

    If the cache cannot be used, it is compiled in memory alone. `name` is the folder's name.
    `finish` is given the module and whether it is on disk, and its result is returned.
    """
    folder = entries_folder() / name
    if _is_sealed(folder):
        mark_as_used(folder)
        # numba refuses even to read unless there is somewhere that it could write.
        with contextlib.suppress(OSError, RuntimeError):
            return _execute(name, source, folder, finish)
    with contextlib.suppress(OSError):  # the disk is full or read-only
        if not is_source_edited():  # or old code could be kept under the new key
            return _build(name, source, finish)
    return _execute(name, source, None, finish)


def _build(name: str, source: str, finish: Callable[[ModuleType, bool], Built]) -> Built:
    """Compile in a draft folder, then seal that and rename it into place.

    The seal is a checksum of its files. `name` is the folder's final name. `finish` is given the
    module that `source` makes, and may compile more. Its result is returned.
    """
    folder = entries_folder() / name
    draft = draft_folder()
    try:
        (draft / _SOURCE_FILE).write_text(source, "utf-8")
        result = _execute(name, source, draft, finish)
        with contextlib.suppress(OSError):  # another process was first
            (draft / _SEAL_FILE).write_text(_checksum(draft), "utf-8")
            if not _is_sealed(folder):
                shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        return result
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.suffix in _SEALED_SUFFIXES:
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _is_sealed(folder: Path) -> bool:
    """Say whether a folder is complete, and unchanged since it was built."""
    try:
        return (folder / _SEAL_FILE).read_bytes() == _checksum(folder).encode()
    except OSError:
        return False


def _execute(
    name: str, source: str, folder: Path | None, finish: Callable[[ModuleType, bool], Built]
) -> Built:
    """Run source as the module in a folder, or as one with no file, and then call `finish`.

    `name` is the module's. `finish` is given the module and whether it is on disk, and its result
    is returned.
    """
    import numba

    module = ModuleType(name)
    module.__file__ = f"<{name}>" if folder is None else str(folder / _SOURCE_FILE)
    sys.modules[name] = module  # numba finds a cached function's module by name
    # A user's NUMBA_CACHE_DIR would take the machine code out of the sealed folder.
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = ""
    try:
        exec(compile(source, module.__file__, "exec"), module.__dict__)
        return finish(module, folder is not None)
    finally:
        numba.config.CACHE_DIR = users_folder
