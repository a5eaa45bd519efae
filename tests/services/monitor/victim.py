"""`lassowatch watch` in a process that is about to be killed. Importing this does all of its slow loading."""

import os
import sys
from pathlib import Path

import main
import services.notify.web  # noqa: F401
from services.monitor import worker
from services.notify import notifier
from services.notify.outbox import Pace
from services.sources.exchange import feed
from tests.local_exchange import QUICK
from tests.services.monitor.helpers import market, unbroken

unbroken(market(400))


def watch(home, arguments, output=None):
    os.environ["LASSOWATCH_HOME"] = home
    os.environ["no_proxy"] = "127.0.0.1"
    feed.Timing, worker._IDLE_S = lambda: QUICK, 0.05
    notifier.Pace = lambda: Pace(between=0)
    with Path(home, output or "out").open("a") as sys.stdout, Path(home, "err").open("a") as sys.stderr:
        sys.exit(main.main(["watch", *arguments]))
