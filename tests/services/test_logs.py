import errno
import logging

import pytest

from services.core import logs
from services.core.errors import UserError


@pytest.fixture(autouse=True)
def small_log(monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 2_000)
    logs.start_logging()
    yield
    logs.stop_logging()


def test_the_log_rotates(home):
    for line in range(500):
        logging.getLogger("services.example").info("line %d", line)
    files = list(home.glob("lassowatch.log*"))
    assert len(files) == logs.OLD_FILES + 1
    assert max(file.stat().st_size for file in files) <= 2_100
    assert "line 499" in (home / "lassowatch.log").read_text()


def test_an_unexpected_error_points_to_its_traceback(home):
    with pytest.raises(ZeroDivisionError) as caught:
        _ = 1 / 0
    assert str(home / "lassowatch.log") in logs.explain(caught.value)
    assert "Traceback" in (home / "lassowatch.log").read_text()


def test_a_user_error_is_told_as_it_is():
    assert logs.explain(UserError("No such file.")) == "No such file."


def test_libraries_stay_out_of_the_log(home):
    logging.getLogger("urllib3").warning("https://example.invalid/bot-secret")
    logging.getLogger("services.example").info("ours")
    assert "secret" not in (home / "lassowatch.log").read_text()


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (OSError(errno.ENOSPC, ""), "disk is full"),
        (ValueError("a\n b"), "a b"),
    ],
)
def test_every_explanation_is_one_plain_line(error, cause):
    assert cause in logs.explain(error)
