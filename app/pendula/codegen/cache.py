"""Compiled modules on disk, one folder each, named by a hash of all that went into them.

A folder is built under another name, sealed with a checksum and then renamed, so neither a second
process nor a damaged file can put bad machine code in front of numba.
"""

import contextlib
import hashlib
import os
import shutil
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import ArrayLike, NDArray

from pendula.algebra.noise import BITS, MIXER

_lock = threading.RLock()


def cache_folder() -> Path:
    return Path(
        os.environ.get("PENDULA_CACHE") or platformdirs.user_cache_dir("pendula")
    ).expanduser()


def draft_folder() -> Path:
    """A new one in the cache, at one attempt. On Windows, `tempfile` tries for ever where an access list forbids it."""
    folder = cache_folder() / f"draft-{uuid.uuid4().hex}"
    folder.mkdir(parents=True)
    return folder


def compiled(source: str) -> ModuleType:
    """The module with this source, whose numba functions must have signatures and `cache=True`."""
    name = "pendula_" + hashlib.sha256((_toolchain() + source).encode()).hexdigest()[:24]
    if name in _loaded:
        return _loaded[name]
    with _lock:
        if name not in _loaded:
            folder = cache_folder() / name
            _loaded[name] = _reuse(name, folder) or _build(name, source, folder)
        return _loaded[name]


_loaded: dict[str, ModuleType] = {}


def disk_cached(recipe: str, make: Callable[[], Sequence[ArrayLike]]) -> list[NDArray[Any]]:
    """Arrays that come from a library which is slow to import. `recipe` says all that decides them."""
    file = cache_folder() / f"arrays_{hashlib.sha256(recipe.encode()).hexdigest()[:24]}.npz"
    if (arrays := load_arrays(file)) is None:
        save_arrays(file, arrays := [np.asarray(each) for each in make()])
    return arrays


def save_arrays(file: Path, arrays: Sequence[ArrayLike]) -> None:
    """If the disk allows."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, *arrays)


def load_arrays(file: Path) -> list[NDArray[Any]] | None:
    """None unless it is sound. A zip file has checksums, which a half-written or damaged one fails."""
    try:
        with file.open("rb") as opened, np.load(opened) as stored:
            return [stored[f"arr_{index}"] for index in range(len(stored))] or None
    except Exception:  # zipfile and NumPy have a dozen ways to say so
        return None


@cache
def _toolchain() -> str:
    import llvmlite.binding as llvm
    import numba

    # What compiled modules import.
    shared = [
        "codegen/intrinsics.py",
        "integrators/runge_kutta.py",
        "integrators/methods.py",
        "integrators/step_control.py",
        "integrators/step_control_numba.py",
        "integrators/drivers/__init__.py",
    ]
    emitter = [files("pendula").joinpath(name).read_text("utf-8") for name in shared], BITS, MIXER
    target = numba.config.CPU_NAME or llvm.get_host_cpu_name(), numba.config.CPU_FEATURES
    return f"{sys.version} {numba.__version__} {target} {emitter}"


def _checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.suffix in (".py", ".nbi", ".nbc"):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _is_sound(folder: Path) -> bool:
    try:
        return (folder / "seal").read_bytes() == _checksum(folder).encode()
    except OSError:
        return False


def _reuse(name: str, folder: Path) -> ModuleType | None:
    try:
        return _import(name, folder) if _is_sound(folder) else None
    except (
        OSError,
        RuntimeError,
    ):  # numba refuses even to read unless there is somewhere it could write
        return None


def _build(name: str, source: str, folder: Path) -> ModuleType:
    try:
        draft = draft_folder()
    except OSError:
        return _uncached(name, source)
    try:
        (draft / "kernel.py").write_text(source, "utf-8")
        module = _import(name, draft)
        with contextlib.suppress(OSError):  # another process was first
            (draft / "seal").write_text(_checksum(draft), "utf-8")
            if not _is_sound(folder):
                shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    except OSError:  # a full disk
        module = _uncached(name, source)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return module


def _import(name: str, folder: Path) -> ModuleType:
    file = folder / "kernel.py"
    return _execute(name, file.read_text("utf-8"), str(file))


def _uncached(name: str, source: str) -> ModuleType:
    return _execute(name, source.replace("cache=True", "cache=False"), f"<{name}>")


def _execute(name: str, source: str, file: str) -> ModuleType:
    import numba

    module = sys.modules[name] = ModuleType(name)  # numba finds a cached function's module by name
    module.__file__ = file
    # A user's NUMBA_CACHE_DIR would take the machine code out of the sealed folder.
    elsewhere, numba.config.CACHE_DIR = numba.config.CACHE_DIR, ""
    try:
        exec(compile(source, file, "exec"), module.__dict__)
    finally:
        numba.config.CACHE_DIR = elsewhere
    return module
