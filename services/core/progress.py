"""How long work reports on itself, and how it is cancelled."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done, and the share done from 0 to 1."""

Note = Callable[[str], None]
"""Takes one sentence about something that was left out."""


class Stopped(Exception):
    """Raised by a `Progress` to cancel the work that calls it."""
