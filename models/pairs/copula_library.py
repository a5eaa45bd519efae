"""pyvinecopulib, imported without its plots.

At import it loads its plotting modules, and with them matplotlib and networkx: half a second for plots that
lassowatch never asks of it. Blank modules stand in for them.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_PLOTS = ("core._bicop_plot", "core._margin_plot", "core._vinecop_plot", "utils._pair_plots")


class _Blank(ModuleType):
    def __getattr__(self, name: str) -> str:
        if name.startswith("__"):
            raise AttributeError(name)
        return ""


for _plots in _PLOTS:
    sys.modules.setdefault(f"pyvinecopulib.{_plots}", _Blank(_plots))

pv: Any = import_module("pyvinecopulib")
