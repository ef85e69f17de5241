# cython: language_level=3, annotation_typing=False
"""What the two DB-API classes share."""

import difflib
from collections.abc import Callable
from typing import Any, TypeVar

from adbc_arrowttc.errors import DriverError, as_dbapi_error

T = TypeVar("T")


def call(function: Callable[..., T], *arguments: Any) -> T:
    """Calls the driver, whose errors become DB-API's."""
    try:
        return function(*arguments)
    except DriverError as error:
        failure = as_dbapi_error(error)
    raise failure


def set_known_attribute(self: Any, name: str, value: Any) -> None:
    """A `__setattr__` that refuses what would have no effect. A subclass may keep what it likes."""
    kind = type(self)
    is_ours = kind.__module__.startswith("adbc_arrowttc.")
    if is_ours and not (name.startswith("_") or hasattr(kind, name)):
        known = [each for each in dir(kind) if not each.startswith("_")]
        advice = "".join(f" Did you mean {x!r}?" for x in difflib.get_close_matches(name, known, 1))
        raise AttributeError(
            f"a {kind.__name__} has no attribute {name!r}, so setting it would do nothing.{advice}"
        )
    object.__setattr__(self, name, value)
