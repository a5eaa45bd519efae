import os
import subprocess
import sys
from pathlib import Path

KERNEL = """
import numpy as np
from models.compiled import kernel
from sample.limits import LIMIT

@kernel
def limit():
    values = np.empty(1, np.int64)
    values[0] = LIMIT
    return values
"""
REPORT = """
from numba.core.event import install_recorder
from models.compiled import is_cached
from sample.kernel import limit

cached = is_cached(limit)
with install_recorder("numba:compile") as compiled:
    print(limit()[0], cached, bool(compiled.buffer))
"""


def test_a_cached_kernel_is_compiled_again_only_when_an_imported_constant_changes(tmp_path):
    package = tmp_path / "sample"
    package.mkdir()
    (package / "kernel.py").write_text(KERNEL)
    (package / "limits.py").write_text("from sample.base import BASE\nLIMIT = 2 * BASE\n")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}

    def value_cached_compiled(base):
        (package / "base.py").write_text(f"BASE = {base}\n")
        command = [sys.executable, "-B", "-c", REPORT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [value_cached_compiled(base) for base in (4, 4, 5)] == [
        ["8", "False", "True"],
        ["8", "True", "False"],
        ["10", "False", "True"],
    ]
