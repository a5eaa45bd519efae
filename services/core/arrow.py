"""Keeps Arrow from importing pandas, which takes as long as reading a large file of prices."""

import sys
import threading

import pyarrow as pa


class _NoPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def skip_pandas() -> None:
    """Let Arrow's one search for pandas, at its first conversion, find nothing. `to_pandas` still works.

    Only a command does this. Beside the window's workers, another thread could be importing pandas.
    """
    if threading.current_thread() is threading.main_thread():
        sys.meta_path.insert(0, finder := _NoPandas())
        try:
            pa.array([0.0]).to_numpy()
        finally:
            sys.meta_path.remove(finder)
