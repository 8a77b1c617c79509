"""Writing a file so that a fault leaves the old one untouched, and no half file takes its name.

The new content goes into a hidden draft beside the file, which is renamed once it is whole. A
device or a pipe cannot be replaced, and is written to directly.
"""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pendula.errors import InputError, PendulaError

MAX_LINKS = 40  # in a chain, as on Linux
MAX_NAME_LENGTH = 255  # Windows may take a longer name for that of a file that is merely missing
DRAFT_NAME_LENGTH = 40  # characters that a draft takes from its file's name
MAX_DESCRIPTOR_DIGITS = 9  # a longer number might not fit C's int


def is_stream(path: Path) -> bool:
    """Say whether `path` is a device or a pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo() or _descriptor_of(path) is not None


def check_writable(path: Path) -> None:
    """Raise InputError if `path` cannot be written. Nothing is left changed."""
    try:
        _try_writing(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _try_writing(path: Path) -> None:
    """Raise InputError or OSError for whatever would stop the writing."""
    with suppress(FileNotFoundError):
        path.stat()  # fails for a loop of links, which the tests below take for a missing file
    descriptor = _descriptor_of(path)
    if descriptor is not None:
        os.write(descriptor, b"")  # fails unless it is open for writing
        return
    if len(path.name) > MAX_NAME_LENGTH:
        raise InputError(
            f"Cannot write {path}: its name is longer than {MAX_NAME_LENGTH} characters."
        )
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")
    if not is_stream(path):
        draft = _draft_path(path.resolve())
        draft.touch()
        draft.unlink()


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Open a file whose content takes the place of `path` if the block ends without a fault.

    Raises:
        FileExistsError: If the name is taken, and `overwrite` is False.
        PendulaError: For any other fault of the disk.
    """
    try:
        with _open_for(path, overwrite) as file:
            yield file
    except FileExistsError:
        raise
    except OSError as error:
        reason = error.strerror if error.strerror else error
        raise PendulaError(f"Could not write {path}: {reason}.") from None


def _open_for(path: Path, overwrite: bool) -> AbstractContextManager[BinaryIO]:
    """Open a stream itself, or a draft for any other file.

    A stream is a device or a pipe. A draft is a hidden file that takes the name once it is whole,
    and `overwrite` says whether that may replace a file.
    """
    if not is_stream(path):
        return _open_draft(path, overwrite)
    descriptor = _descriptor_of(path)
    if descriptor is None:
        return path.open("wb")
    sys.stdout.flush()
    # If it were opened by name, a log that it leads to would lose its earlier lines.
    return open(descriptor, "wb", closefd=False)


@contextmanager
def _open_draft(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Open a draft, which is renamed to the path after the block, or deleted after a fault."""
    target = path.resolve()  # a link stays, and the file that it leads to is replaced
    draft = _draft_path(target)
    try:
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            target.touch(exist_ok=False)  # claims the name, or fails if another process has
        elif target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


def _draft_path(path: Path) -> Path:
    """Make up a hidden name beside a file."""
    return path.with_name(f".{path.name[:DRAFT_NAME_LENGTH]}.{secrets.token_hex(4)}.part")


def _descriptor_of(path: Path) -> int | None:
    """Give the file descriptor that a path such as /dev/stdout stands for, through any links."""
    for _ in range(MAX_LINKS):
        is_number = path.name.isdecimal() and len(path.name) <= MAX_DESCRIPTOR_DIGITS
        if is_number and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
