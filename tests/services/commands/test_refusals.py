"""What is past a limit, or malformed, ends in one line: at once, and in little memory."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import main
from tests.local_exchange import LocalExchange
from tests.local_exchange.watching import random_prices

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with ulimit")

CAP_KB = 900_000
"""Less than the largest file."""
TEN_MB = b"0" * 10**7


def refusal(*arguments):
    command = ["sh", "-c", f'ulimit -d {CAP_KB}; exec "$@"', "sh", sys.executable, main.__file__, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


def write_sparse(path):
    with path.open("wb") as file:
        file.truncate(1_000_000_001)


def write_gzip(path):
    path.write_bytes(gzip.compress(TEN_MB) * 300)


def write_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(101):
            archive.writestr(f"{number}.csv", TEN_MB)


def write_wide(path):
    pd.DataFrame(1.5, pd.date_range("2024", periods=3), [f"A{n}" for n in range(1_001)]).to_csv(path)


def write_long(path):
    pd.DataFrame({"time": 1_500_000_000 + 60 * np.arange(2_000_001), "A": 1.5}).to_parquet(path)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (write_sparse, "too large"),
        (write_gzip, "too large"),
        (write_zip, "too large"),
        (write_wide, "1,001 assets are too many"),
        (write_long, "2,000,001 bars are too many"),
    ],
)
def test_files(tmp_path, write, cause):
    write(tmp_path / "prices")
    assert cause in refusal("prices", "--file", str(tmp_path / "prices"))


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("scan", ["--top", "5000"], "5,000 assets are too many"),
        ("prices", ["--history", "1900000"], "too many prices"),
        ("watch", ["--history", "99999999999"], "bars are too many"),
    ],
)
def test_an_exchange_is_not_even_asked(command, options, cause):
    with LocalExchange(random_prices(5)) as exchange:
        assert cause in refusal(command, "--exchange", "binance", "--url", exchange.url, *options)
        assert not exchange.requests


@pytest.mark.parametrize("url", ["http://me:secret@127.0.0.1:1/?key=secret", "http://me:secret@["])
def test_a_malformed_address_is_not_repeated(url, home):
    line = refusal("watch", "--exchange", "binance", "--url", url)
    assert "must look like" in line
    assert "secret" not in line + (home / "watch.log").read_text()


def test_the_demo_adds_no_line_to_a_failure():
    assert "no asset named 'BTC'" in refusal("pair", "BTC", "simOak", "--demo")
