"""A result file is the old one or the whole new one, never a part."""

import os
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from main import main
from services.commands.output import result_file
from services.core.errors import UserError
from tests.services.monitor.helpers import market, write_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, links and permissions")


@contextmanager
def room_for(size):
    """Writes past this size fail, as on a full disk. Python ignores the signal that comes with it."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_the_earlier_results(tmp_path, capsys):
    (prices,) = write_file(tmp_path, market(400)).paths
    scores, alerts = tmp_path / "scores.csv", tmp_path / "alerts.jsonl"
    command = ["scan", "--file", prices, "--scores", str(scores), "--alerts", str(alerts)]
    assert main(command) == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with room_for(len(before[scores]) // 2):
        status = main([*command, "--penalty", "0.1"])
    assert (status, capsys.readouterr().err) == (1, f"lassowatch: Cannot write {scores}: File too large.\n")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_interrupted_run_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), result_file(tmp_path / "result") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_link_and_a_private_mode_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with result_file(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"new", 0o600)


@pytest.mark.parametrize("name", ["missing/result", "."])
def test_a_hopeless_path_is_refused_before_the_work(tmp_path, name):
    with pytest.raises(UserError, match="Cannot write"), result_file(tmp_path / name):
        pytest.fail("the work began")


def test_standard_output_is_written_to_and_not_replaced(tmp_path):
    script = (
        "from pathlib import Path; from services.commands.output import result_file\n"
        "with result_file(Path('/dev/stdout')) as file: file.write(b'result ')\nprint('summary')"
    )
    with (tmp_path / "out").open("a") as out:
        subprocess.run([sys.executable, "-c", script], stdout=out, check=True)
    assert (tmp_path / "out").read_text() == "result summary\n"
