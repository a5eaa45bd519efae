import io
import os
import subprocess
import sys
from pathlib import Path

from models import compiled
from services.commands.scanning import scan
from services.core.settings import Settings
from services.engine import precompile
from services.sources.demo import demo_prices


def test_helpers_compile_the_very_signatures_that_a_scan_needs(monkeypatch):
    foreseen, used, real = set(precompile.engine_kernels()), set(), compiled._compiled

    def recording(function):
        def call(*arguments):
            used.add((function, tuple(map(compiled.typeof, arguments))))
            return real(function)(*arguments)

        return call

    monkeypatch.setattr(compiled, "_compiled", recording)
    scan(demo_prices(), Settings(), lambda *_: None, io.BytesIO())
    assert used == foreseen
    assert len(used) == len({function for function, _ in used})


def test_a_helper_leaves_its_share_in_the_cache(tmp_path):
    command = [sys.executable, "-m", precompile.__name__, "1", "1000"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, check=True, env=environment, cwd=Path(precompile.__file__).parents[2])
    (index,) = tmp_path.rglob("*.nbi")
    assert precompile.engine_kernels()[1].function.__name__ in index.name
