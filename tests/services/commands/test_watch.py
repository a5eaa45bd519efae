import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import main
from services.core import logs
from services.core.settings import Settings
from services.notify.channels import save_channels
from services.store.preferences import PreferenceFile
from services.wording.alerts import json_line
from tests.local_exchange import LocalExchange
from tests.services.monitor.helpers import ASSETS, PAST, SETTINGS, WAIT_S, market, unbroken, write_file

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture(autouse=True)
def quiet():
    save_channels([])
    yield
    logs.stop_logging()


@contextmanager
def watching(*arguments):
    command = [sys.executable, str(Path(main.__file__)), "watch", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_file_prints_all_of_its_alerts_under_the_saved_settings_and_ends(tmp_path, capsys):
    PreferenceFile().update(settings=Settings(reference_bars=240, recent_bars=100))
    (path,) = write_file(tmp_path, market()).paths
    assert main.main(["watch", "--file", path, "--recent-bars", "24"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        json_line(each) for each in unbroken(market(), SETTINGS)[1]
    ]


def test_what_a_file_leaves_out_is_said_once(tmp_path, capsys):
    (path,) = write_file(tmp_path, market()).paths
    (tmp_path / "EMPTY.csv").write_text("Date,Close\n")
    assert main.main(["watch", "--file", str(Path(path).parent)]) == 0
    assert capsys.readouterr().err.count("EMPTY.csv: left out") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--file", "absent.csv"], "absent.csv"), (["--demo", "--refresh-top"], "--refresh-top")],
)
def test_a_failure_ends_in_one_message(capsys, arguments, cause):
    assert main.main(["watch", *arguments]) == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert cause in output.err.splitlines()[-1]
    assert "Traceback" not in output.err


@posix_only
def test_the_demo_prints_news_until_it_is_interrupted():
    with watching("--demo") as process:
        assert json.loads(process.stdout.readline())["time"] >= "2024-03-03T06:00"
        process.send_signal(signal.SIGINT)
        assert process.wait(WAIT_S) == 0
        assert "simulated" in process.stderr.read()


def test_it_ends_quietly_when_nobody_reads_on(tmp_path):
    with watching("--file", *write_file(tmp_path, market()).paths) as process:
        process.stdout.close()
        assert process.wait(WAIT_S) == 0
        assert "Error" not in process.stderr.read()


@posix_only
def test_an_exchange_prints_only_news_and_refuses_a_second_watcher(capfd):
    prices = market(470)
    news = [json_line(each) for each in unbroken(prices, Settings())[1] if each.time_ms >= prices.times[PAST]]
    with LocalExchange(prices, closed_bars=PAST) as exchange:
        arguments = [
            "--exchange",
            "binance",
            "--interval",
            "1h",
            "--symbols",
            ",".join(ASSETS),
            "--url",
            exchange.url,
        ]
        with watching(*arguments) as process:
            assert any(line.startswith("Live. 8 of 8") for line in process.stderr)
            assert main.main(["watch", *arguments]) == 1
            assert "already monitoring" in capfd.readouterr().err
            exchange.advance(470 - PAST)
            assert [process.stdout.readline().strip() for _ in news] == news
            process.terminate()
            assert process.wait(WAIT_S) == 0
            assert process.stdout.read() == ""
    assert news
