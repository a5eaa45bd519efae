"""The error that users read."""

import re

_NO_MEMORY = (
    "(?i)out of memory|allocate memory|bad_alloc|(start new|launch worker) thread|failed to map segment"
)


class UserError(Exception):
    """A failure whose message names the cause, and if possible the cure, in one plain sentence or two."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether memory ran out. Libraries often report that as an unreadable file, a thread or a module."""
    return isinstance(error, MemoryError) or bool(re.search(_NO_MEMORY, str(error)))
