"""All that decides a result besides its arguments: Pendula's source, the libraries, the processor.

No library is imported to learn its version, since the cache is there to save those imports.
"""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

PACKAGE_FOLDER = Path(__file__).parents[1]

_SOURCE_SUFFIXES = (".py", ".toml")
_LIBRARIES = ("llvmlite", "mpmath", "numba", "numpy", "scipy", "sympy")

_IMPORTED_AT = time.time()


# Pendula's source


class _Source(NamedTuple):
    """Pendula's source, as it was when this process first looked.

    Attributes:
        digest: A hash of every module and scene.
        stamps: The size and the time of last change of each of those files.
        is_as_imported: False if one had changed since this module was imported.
    """

    digest: str
    stamps: dict[Path, tuple[int, float]]
    is_as_imported: bool


def source_digest() -> str:
    """Give a hash of every module and scene of the product."""
    return _source().digest


def is_digest_sound() -> bool:
    """Say whether `source_digest` is of the source that this process began with."""
    return _source().is_as_imported


def is_source_edited() -> bool:
    """Say whether any module that this process has imported, or will, may not be as hashed."""
    return _has_changed(len(sys.modules), int(time.monotonic())) or not is_digest_sound()


def read_source(file: Path) -> str:
    """Read a `file` of source, in such a way that `is_source_edited` knows of any edit to it."""
    text = file.read_text("utf-8")
    _has_changed.cache_clear()
    return text


@lru_cache(maxsize=1)
def _has_changed(module_count: int, second: int) -> bool:
    """Say whether any file of source has changed since it was hashed.

    That takes milliseconds, and every new entry asks. An edit reaches this process only when the
    file is read, so the answer stands until an import changes the `module_count`. A reload leaves
    that as it is, so the answer also lapses with the clock's `second`.
    """
    try:
        return any(_stamp(file) != stamp for file, stamp in _source().stamps.items())
    except OSError:  # a file has gone
        return True


@cache
def _source() -> _Source:
    """Read every file of source."""
    files = dict(_sources_in(PACKAGE_FOLDER, ""))
    scenes = find_spec("pendula.scenes")  # in a checkout, it lies outside the package's folder
    if scenes and scenes.origin:
        files |= _sources_in(Path(scenes.origin).parent, "scenes/")
    digest = hashlib.sha256()
    stamps = {}
    for name, file in sorted(files.items()):
        content = file.read_bytes()
        digest.update(f"{name} {len(content)}\0".encode())
        digest.update(content)
        stamps[file] = _stamp(file)
    now = time.time()
    is_newer = any(_IMPORTED_AT < changed <= now for _, changed in stamps.values())
    return _Source(digest.hexdigest(), stamps, not is_newer)


def _stamp(file: Path) -> tuple[int, float]:
    status = file.stat()
    return status.st_size, status.st_mtime


def _sources_in(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    """Yield each file of source in or below a `folder`, with its relative name after `prefix`."""
    for entry in os.scandir(folder):
        if entry.name.startswith((".", "__pycache__")):
            continue
        if entry.name.endswith(_SOURCE_SUFFIXES):
            yield prefix + entry.name, folder / entry.name
        elif entry.is_dir():
            yield from _sources_in(folder / entry.name, f"{prefix}{entry.name}/")


# The tools


@cache
def toolchain() -> str:
    """Describe Python, the libraries that derive and compile, and the processor."""
    numba_settings = [item for item in sorted(os.environ.items()) if item[0].startswith("NUMBA_")]
    libraries = [_installed(name) for name in _LIBRARIES]
    return repr([sys.version, sys.platform, libraries, processor(), numba_settings])


def _installed(library: str) -> list[str]:
    """Identify the copy of a `library` that would be imported, by its version and its file."""
    spec = find_spec(library)
    if not spec or not spec.origin:
        return []
    file = Path(spec.origin)
    marks = [name for name in _names_in(file.parents[1]) if name.startswith(f"{library}-")]
    with suppress(OSError):
        status = file.stat()
        marks.append(f"{status.st_size} {status.st_mtime_ns}")
    return marks


@cache
def _names_in(folder: Path) -> list[str]:
    """List a folder of libraries. Each has its version in a name, as numpy-2.3.0.dist-info."""
    try:
        return sorted(entry.name for entry in os.scandir(folder))
    except OSError:
        return []


@cache
def processor() -> tuple[str, str]:
    """Give LLVM's name for the processor, and its features. numba's settings can name others."""
    import llvmlite.binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = ""
    if name != "generic":
        with suppress(RuntimeError):  # LLVM cannot list them on every system
            features = llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)
