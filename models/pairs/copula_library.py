"""pyvinecopulib, imported without its plots.

At import it loads its plotting modules for their docstrings, and with them matplotlib and networkx: half a
second for plots that lassowatch never asks of it. Blank modules stand in for them.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Blank(ModuleType):
    def __getattr__(self, name: str) -> str:
        if name.startswith("__"):
            raise AttributeError(name)
        return ""


for _plots in ("bicop", "margin", "vinecop"):
    _name = f"pyvinecopulib.core._{_plots}_plot"
    sys.modules.setdefault(_name, _Blank(_name))

pv: Any = import_module("pyvinecopulib")
