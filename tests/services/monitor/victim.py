"""`lassowatch watch` in a process that is about to be killed. Importing this does all of its slow loading."""

import os
import sys
from pathlib import Path

import main
import services.monitor.worker  # noqa: F401
from services.sources.exchange import feed
from tests.local_exchange import QUICK
from tests.services.monitor.helpers import market, unbroken

unbroken(market(400))


def watch(home, arguments):
    os.environ["LASSOWATCH_HOME"] = home
    feed.Timing = lambda: QUICK
    with Path(home, "out").open("a") as sys.stdout, Path(home, "err").open("a") as sys.stderr:
        sys.exit(main.main(["watch", *arguments]))
