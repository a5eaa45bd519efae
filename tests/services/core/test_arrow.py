import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

TIMES = pd.date_range("2024-01-01", periods=30, freq="h", tz="Asia/Tokyo", name="time", unit="ns")
PROGRAM = "import sys, main; status = main.main(sys.argv[1:]); print(status, 'pandas' in sys.modules)"


@pytest.mark.parametrize(("kind", "needs_pandas"), [("csv", False), ("parquet", True)])
def test_a_command_imports_pandas_only_for_a_file_that_needs_it(tmp_path, kind, needs_pandas):
    path = tmp_path / f"prices.{kind}"
    getattr(pd.DataFrame({"AAA": 1.5, "BBB": 2.5}, TIMES), f"to_{kind}")(path)
    command = [sys.executable, "-c", PROGRAM, "prices", "--file", path]
    lines = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True).splitlines()
    assert (lines[1], lines[-1]) == ("2023-12-31T15:00:00+00:00,1.5,2.5", f"0 {needs_pandas}")
