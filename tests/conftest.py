import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test touches the user's own settings or store."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LASSOWATCH_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real prices, which are not ours to ship."""
    folder = Path(os.environ.get("LASSOWATCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real prices here: set LASSOWATCH_TEST_DATA")
    return folder
