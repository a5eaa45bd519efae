"""Has freed memory go back to the system, so that a program that runs all week stays small."""

import ctypes
import os
import sys

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. See mallopt(3).
_GLIBC_SETTINGS = {-1: 16_000_000, -3: 3_000_000, -8: 1}


def release_freed_memory() -> None:
    """Call it before Arrow is imported, and before any thread starts.

    Left alone, Arrow's allocator and each thread's share of glibc's keep the most that they ever held:
    over 300 MB in all at 470 assets.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, value in _GLIBC_SETTINGS.items():
            mallopt(setting, value)
