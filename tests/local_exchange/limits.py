"""The venues' documented rate limits, each read as a sliding window, which is the strictest way."""

import re
import threading
from collections import defaultdict
from math import ceil


def binance_futures_weight(request, rows):
    if request.kind == "candles":
        limit = int(request.query.get("limit", 500))
        return 1 if limit < 100 else 2 if limit < 500 else 5 if limit <= 1000 else 10
    return 40 if "24hr" in request.target else 5 if "bookTicker" in request.target else 1


def hyperliquid_weight(request, rows):
    if request.kind in ("time", "tickers"):
        return 2
    return 20 + ceil(rows / {"candles": 60, "funding": 20}.get(request.kind, float("inf")))


def one(request, rows):
    return 1


LIMITS = (
    ("/fapi/", 2400, 60, binance_futures_weight),
    ("/fapi/v1/fundingRate", 500, 300, one),
    ("^/v5/", 600, 5, one),
    ("/api/v5/market/candles", 40, 2, one),
    ("/api/v5/(market/(history-candles|tickers)|public/instruments)", 20, 2, one),
    (r"/api/v5/public/(time|funding-rate-history\?instId=[^&]*)", 10, 2, one),
    ("/api/v2/[^?]*", 20, 1, one),
    ("^/info", 1200, 60, hyperliquid_weight),
)
"""Pattern, weight, seconds and the weight of a request. Each text that matches is counted apart."""


class RateLimits:
    def __init__(self, pace=1.0):
        """`pace` shortens the windows, as it does a `Timing`'s pauses."""
        self.throttled = []
        self._pace, self._spent, self._lock = pace, defaultdict(list), threading.Lock()

    def admit(self, request, rows):
        with self._lock:
            for pattern, most, window_s, weigh in LIMITS:
                if match := re.search(pattern, request.target):
                    spent = self._spent[match[0]]
                    spent[:] = [each for each in spent if each[0] > request.at - window_s * self._pace]
                    spent.append((request.at, weigh(request, rows)))
                    if sum(weight for _, weight in spent) > most:
                        self.throttled.append(request)
                        return False
        return True
