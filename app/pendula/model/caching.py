"""What depends only on a system and its values is found once for each set of them, and not once for each run."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def cached_by_values(function: Function) -> Function:
    """For function(subject, values, ...), whose values are a mapping. What it returns must not be changed."""

    @lru_cache(maxsize=64)
    def cached(subject: Hashable, items: tuple[tuple[str, float], ...], **options: Hashable) -> Any:
        return function(subject, dict(items), **options)

    @wraps(function)
    def lookup(subject: Hashable, values: Mapping[str, float], **options: Hashable) -> Any:
        return cached(subject, tuple(values.items()), **options)

    return cast(Function, lookup)
