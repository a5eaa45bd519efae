"""Keeps an error in a method that Qt calls from ending the process, and with it the watch on the book.

Under Python 3.11, PySide crashes on an error such as `IndexError` that no `except` has yet looked at.
"""

from collections.abc import Callable, Iterator
from functools import cache, wraps
from inspect import isfunction
from typing import Any

from shiboken6 import Shiboken


@cache
def guard_overrides() -> None:
    """Wrap the methods of Qt that the window's classes override. Their errors then reach `sys.excepthook`."""
    for kind in {each for each in _descendants(Shiboken.Object) if each.__module__.startswith("ui.")}:
        qt_base = next(base for base in kind.__mro__ if base.__module__.startswith("PySide6."))
        for name, method in list(vars(kind).items()):
            if isfunction(method) and not name.startswith("_") and hasattr(qt_base, name):
                setattr(kind, name, _guarded(method))


def _descendants(kind: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(kind)
    for child in children:
        yield child
        yield from _descendants(child)


def _guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        try:
            return method(*arguments, **named)
        except BaseException:
            raise

    return call
