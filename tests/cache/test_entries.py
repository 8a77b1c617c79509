"""The sealed entries of the cache. Each test has a cold folder of its own."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from pendula.cache import entries, versions
from pendula.cache.entries import entry, entry_name, read_entry, write_entry

CONTENT = bytes(range(256)) * 40


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PENDULA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "entries"


def is_made(name="a"):
    """Whether the content has to be made. Either way it must be right."""
    calls = []
    assert entry(name, lambda: calls.append(1) or CONTENT) == CONTENT
    return bool(calls)


def test_an_entry_is_made_once():
    assert [is_made("a"), is_made("a"), is_made("b")] == [True, False, True]


@pytest.mark.parametrize(
    "damaged",
    [
        lambda stored: b"",
        lambda stored: stored[:20],
        lambda stored: stored[:-1],
        lambda stored: stored + b"\0",
        lambda stored: stored[:500] + bytes([stored[500] ^ 1]) + stored[501:],
        lambda stored: bytes(len(stored)),
    ],
)
def test_a_damaged_entry_is_made_again(folder, damaged):
    is_made()
    (folder / "a").write_bytes(damaged((folder / "a").read_bytes()))
    assert [is_made(), is_made()] == [True, False]


def test_an_entry_under_another_name_is_not_believed(folder):
    write_entry("b", b"something else")
    (folder / "b").rename(folder / "a")
    assert is_made("a")


@pytest.mark.parametrize("way", ["an import", "a read", "a reload"])
def test_nothing_is_kept_once_an_edit_may_have_reached_the_process(way, tmp_path, monkeypatch):
    file = tmp_path / "far.py"
    file.write_text("OFFSET = 1", "utf-8")
    source = versions._source()._replace(stamps={file: versions._stamp(file)})
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(versions, "_source", lambda: source)
    monkeypatch.setattr(versions, "time", clock)
    versions.read_source(file)
    assert [is_made("a"), is_made("a")] == [True, False]

    file.write_text("OFFSET = 22", "utf-8")
    if way == "an import":
        monkeypatch.setitem(sys.modules, "far", ModuleType("far"))
    elif way == "a read":
        versions.read_source(file)
    else:
        clock.monotonic = lambda: 1
    assert [is_made("b"), is_made("b")] == [True, True]


def test_a_folder_that_cannot_be_made_only_costs_time(folder):
    folder.parent.write_text("a file is in the way", "utf-8")
    assert [is_made(), is_made()] == [True, True]


def test_a_full_disk_only_costs_time(folder, monkeypatch):
    def half_written(path, content):
        path.write_text("half", "utf-8")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half_written)
    assert is_made()
    assert not list(folder.iterdir())


def test_a_reader_among_writers_gets_a_whole_entry_or_none(folder):
    contents = [bytes([number]) * 200_000 for number in range(4)]

    def write_and_read(content):
        write_entry("a", content)
        return read_entry("a")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, contents * 10)) <= {*contents, None}
    assert [path.name for path in folder.iterdir()] == ["a"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has access lists, and no modes")
def test_no_other_user_can_read_or_write_the_entries(folder):
    is_made()
    assert folder.stat().st_mode & 0o077 == 0


def test_the_entries_that_were_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(entries, "MAX_BYTES", 500_000)
    monkeypatch.setattr(entries, "_bytes_until_trim", 0)
    write_entry("in use", bytes(100_000))
    (folder / "of numba").mkdir()
    (folder / "of numba" / "code").write_bytes(bytes(100_000))
    os.utime(folder / "of numba", (0, 0))
    for number in range(10):
        write_entry(str(number), bytes(100_000))
        os.utime(folder / str(number), (number + 1, number + 1))
        assert read_entry("in use")
    assert {path.name for path in folder.iterdir()} == {"in use", "7", "8", "9"}


@pytest.fixture
def fresh_toolchain():
    def forget():
        for function in (versions.toolchain, versions.processor, versions._names_in):
            function.cache_clear()

    yield forget
    forget()


def test_another_processor_has_other_entries(fresh_toolchain, monkeypatch):
    before = entry_name("a")
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "another")
    fresh_toolchain()
    assert entry_name("a") != before


def test_another_version_of_a_library_has_other_entries(fresh_toolchain, tmp_path, monkeypatch):
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "__init__.py").touch()
    (tmp_path / "library-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(versions, "_LIBRARIES", ("library",))
    fresh_toolchain()
    before = entry_name("a")
    (tmp_path / "library-1.0.dist-info").rename(tmp_path / "library-1.1.dist-info")
    fresh_toolchain()
    assert entry_name("a") != before
