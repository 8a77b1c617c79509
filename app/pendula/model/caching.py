"""A cache for what depends only on a system and its values, and so is shared between runs."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def cached_by_values(function: Function) -> Function:
    """Cache a function whose second argument is a mapping, which `lru_cache` cannot hash.

    Args:
        function: Called as function(subject, values, **options). The subject and the options must
            be hashable. Callers share what it returns, so they must not change that.
    """

    @lru_cache(maxsize=64)
    def cached(subject: Hashable, items: tuple[tuple[str, float], ...], **options: Hashable) -> Any:
        return function(subject, dict(items), **options)

    @wraps(function)
    def lookup(subject: Hashable, values: Mapping[str, float], **options: Hashable) -> Any:
        return cached(subject, tuple(values.items()), **options)

    return cast(Function, lookup)
