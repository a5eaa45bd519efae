import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

_BESIDE_THE_PROJECT = Path(__file__).resolve().parents[2] / "shared" / "data"
REAL_PRICES = Path(os.environ.get("LASSOWATCH_TEST_DATA", _BESIDE_THE_PROJECT)).absolute()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test touches the user's own settings or store."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LASSOWATCH_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real prices, which are not ours to ship. One that is named must exist."""
    if not REAL_PRICES.is_dir():
        if "LASSOWATCH_TEST_DATA" in os.environ:
            pytest.fail(f"LASSOWATCH_TEST_DATA names {REAL_PRICES}, which is no folder")
        pytest.skip(f"no real prices in {REAL_PRICES}: set LASSOWATCH_TEST_DATA")
    return REAL_PRICES


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the real prices are, a test of them that skips has failed."""
    report = yield
    report.on_real_prices = "shared_data" in getattr(item, "fixturenames", ())
    if report.on_real_prices and report.skipped and REAL_PRICES.is_dir():
        report.outcome, report.longrepr = "failed", f"Skipped, though {REAL_PRICES} exists: {report.longrepr}"
    return report


def pytest_terminal_summary(terminalreporter):
    counts = [
        f"{count} {outcome}"
        for outcome in ("passed", "failed", "skipped")
        if (count := sum(getattr(each, "on_real_prices", 0) for each in terminalreporter.getreports(outcome)))
    ]
    if counts:
        terminalreporter.write_line(f"Tests on the real prices in {REAL_PRICES}: {', '.join(counts)}")
