"""Keeps Arrow from importing pandas, which takes 50 MB, and as long as a large file of prices."""

import sys
import threading

import pyarrow as pa


class _NoPandas:
    """Refuses only the thread that made it, since another may really need pandas."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas" and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name)


def skip_pandas() -> None:
    """Let Arrow's one search for pandas, at its first conversion, find nothing. `to_pandas` still works."""
    # New lists, since another thread may be going through the present one.
    finder = _NoPandas()
    sys.meta_path = [finder, *sys.meta_path]
    try:
        pa.array([0.0]).to_numpy()
    finally:
        sys.meta_path = [each for each in sys.meta_path if each is not finder]
