"""Keeps a function's results on disk, so that another process need not compute them.

    @kept
    def derive(system: System) -> Equations: ...

The function must be Pendula's own, and depend on nothing but its arguments. It may raise, and is
then called again the next time, so errors are the same with and without the cache. It must give no
`notice`: let it return the words instead.

Arguments and results may be anything that `pickle` can write, with nodes of the graph and addresses
of machine code. Where a result holds an argument, or the result of another kept function, it stores
a reference and not a copy. So `flow_of(system).equations is derive(system)` in every process.
But a mere part of an argument, such as a kernel's program, would come back as a copy.
"""

import gc
import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, wraps
from importlib import import_module
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from pendula.algebra.graph import Node
from pendula.cache.entries import entry_name, read_entry, write_entry
from pendula.cache.pickling import as_bytes, as_key, from_bytes

Function = TypeVar("Function", bound=Callable[..., Any])

RESULTS_IN_MEMORY = 64  # of each function, which is enough for every scene
COLLECTOR_THRESHOLD = 20_000  # new objects between the collections of garbage, in place of 700


class _Call(NamedTuple):
    """A call of a kept function, which is known by its module and its name there."""

    module: str
    name: str
    args: tuple[Any, ...]
    options: Mapping[str, Any]


_functions: dict[tuple[str, str], Callable[..., Any]] = {}  # each kept one, by module and name
_calls = WeakKeyDictionary[Any, _Call]()  # the call that gave each shared result
_digests = WeakKeyDictionary[Any, str]()  # of shared objects, which never change


def kept(function: Function) -> Function:
    """Decorate a `function` of hashable arguments, so that its results are kept in memory and disk.

    Callers share a result, so they must not change it.
    """

    @lru_cache(maxsize=RESULTS_IN_MEMORY)
    @wraps(function, updated=())
    def shared(*args: Any, **options: Any) -> Any:
        result = call_by_disk(function, *args, **options)
        is_argument = any(result is arg for arg in args)
        if _has_identity(result) and not is_argument:
            call = _Call(function.__module__, function.__qualname__, args, options)
            _calls.setdefault(result, call)
        return result

    _functions[function.__module__, function.__qualname__] = shared
    return cast(Function, shared)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Collect garbage seldom in the block. A large graph has none, and is slow to look through."""
    threshold = gc.get_threshold()[0]
    if not 0 < threshold < COLLECTOR_THRESHOLD:  # so only the outermost block changes it
        yield
        return
    gc.set_threshold(COLLECTOR_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(threshold)


@_collecting_seldom()
def call_by_disk(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Give `function(*args, **options)` from the disk, or else compute it and put it there."""
    try:
        name = _name_of(_Call(function.__module__, function.__qualname__, args, options))
    except Exception:  # a user's arguments may be anything, and `pickle` has many ways to refuse
        name = ""
    if not name:
        return function(*args, **options)

    content = read_entry(name)
    if content is None:
        result = function(*args, **options)
        try:
            content = as_bytes(result, lambda part: _reference_to(part, args))
        except Exception:  # as above, since a result may hold those arguments
            return result
        write_entry(name, content)
    # Even a new result is read back, so that nothing can differ between a first run and a second.
    return from_bytes(content, lambda reference: _resolved(reference, args))


def is_in_memory(function: Callable[[], Any]) -> bool:
    """Say whether this process has the result of a kept `function` that takes no arguments."""
    return bool(cast(Any, function).cache_info().currsize)


def is_on_disk(function: Callable[..., Any], *args: Any) -> bool:
    """Say whether the disk has the result of a kept `function` for these `args`."""
    name = _name_of(_Call(function.__module__, function.__qualname__, args, {}))
    return read_entry(name) is not None


def _name_of(call: _Call) -> str:
    """Name the entry for a `call`."""
    digests = map(_digest_of, (*call.args, dict(call.options)))
    return entry_name(call.module, call.name, *digests)


def _digest_of(argument: Any) -> str:
    """Hash an `argument`: a kept result by the call that gave it, and all else by its content."""
    is_shared = _has_identity(argument)
    if is_shared and argument in _digests:
        return _digests[argument]
    if is_shared and argument in _calls:
        digest = _name_of(_calls[argument])
    else:
        digest = hashlib.sha256(as_key(argument)).hexdigest()
    if is_shared:
        _digests[argument] = digest
    return digest


def _has_identity(value: Any) -> bool:
    """Say whether `value` is equal only to itself, as a `System` is, so that no copy will do."""
    kind: Any = type(value)
    return kind.__hash__ is object.__hash__ and kind.__weakrefoffset__ != 0 and kind is not Node


def _reference_to(part: Any, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """Refer to a `part` of a result that is one of its call's `args`, or another call's result."""
    if not _has_identity(part):
        return None
    for index, arg in enumerate(args):
        if part is arg:
            return (index,)
    if part in _calls:
        return tuple(_calls[part])
    return None


def _resolved(reference: tuple[Any, ...], args: tuple[Any, ...]) -> Any:
    """Give the object that `_reference_to` gave this `reference` for, in a call with `args`."""
    if len(reference) == 1:
        return args[reference[0]]
    call = _Call(*reference)
    import_module(call.module)
    return _functions[call.module, call.name](*call.args, **call.options)
