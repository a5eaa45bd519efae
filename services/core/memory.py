"""Has freed memory go back to the system, so that a program that runs all week stays small."""

import ctypes
import os
import sys

# See mallopt(3).
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC_SETTINGS = {_M_TRIM_THRESHOLD: 16_000_000, _M_MMAP_THRESHOLD: 3_000_000, _M_ARENA_MAX: 1}


def release_freed_memory() -> None:
    """Set the allocators to return memory. Call it before Arrow is imported, and any thread starts.

    Left alone, Arrow's allocator and each thread's share of glibc's keep the most that they ever held:
    over 300 MB in all at 470 assets.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, value in _GLIBC_SETTINGS.items():
            mallopt(setting, value)
