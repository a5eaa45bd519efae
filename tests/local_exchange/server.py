"""The HTTP server, and the handle that tests hold."""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from services.core.times import interval_name
from services.sources.spec import ExchangeSource
from tests.local_exchange import bitget, hyperliquid  # noqa: F401 (they add their routes)
from tests.local_exchange.book import Book, Clock
from tests.local_exchange.faults import HANG, NOT_FOUND, RATE_LIMIT
from tests.local_exchange.shapes import ROUTES, Reply


class Request(NamedTuple):
    target: str
    """As on the request line, which holds a whole address when the server is used as a proxy."""
    kind: str
    query: dict
    at: float

    def is_for(self, coin):
        return self.query.get("coin") == coin or bool(
            re.search(rf"[=/]{coin}[-_]?(USD|JPY)", self.target, re.IGNORECASE)
        )


class LocalExchange:
    """Serves `prices` as every venue at once. The clock starts in the middle of the first open bar."""

    def __init__(self, prices, closed_bars=None, speed=0.0, port=0):
        closed_bars = len(prices) if closed_bars is None else closed_bars
        self.prices = prices
        self.clock = Clock(prices.times[closed_bars - 1] + prices.interval_ms * 3 // 2, speed)
        self.book = Book(prices, self.clock)
        self.dates_by_clock = True
        """False dates the replies by this computer's clock, as the simplest of servers do."""
        self.limits = None
        """Set it to `RateLimits` to have requests beyond them refused."""
        self.hooks = []
        self.requests = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.exchange = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def source(self, exchange="binance", **options):
        """`exchange` is a ccxt id, or such as bybit-perp."""
        usual = {"interval": interval_name(self.prices.interval_ms), "top": len(self.prices.assets)}
        if exchange.endswith("-perp"):
            exchange, usual["market"] = exchange.removesuffix("-perp"), "perp"
        return ExchangeSource(exchange, url=self.url, **usual | options)

    def advance(self, bars=1):
        self.clock.set(self.clock.now_ms + bars * self.prices.interval_ms)

    def answer(self, target, posted=None):
        """The type of a posted request counts as the end of its path, and its fields as the query."""
        address = urlsplit(f"{target}/{posted['type']}" if posted else target)
        query = posted | posted.get("req", {}) if posted else dict(parse_qsl(address.query))
        matches = ((path.fullmatch(unquote(address.path)), kind, handler) for path, kind, handler in ROUTES)
        match, kind, handler = next((each for each in matches if each[0]), (None, "unknown", None))
        request = Request(target, kind, query, time.monotonic())
        self.requests.append(request)
        for hook in list(self.hooks):
            if reply := hook(request):
                return reply
        reply = handler(self.book, query, *match.groups()) if match else NOT_FOUND
        if self.limits and not self.limits.admit(request, rows=len(reply) if isinstance(reply, list) else 0):
            return RATE_LIMIT
        return reply if isinstance(reply, Reply) else Reply(200, reply)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_GET(self, posted=None):
        exchange = self.server.exchange
        reply = None if exchange.closing.is_set() else exchange.answer(self.path, posted)
        if reply is HANG:
            exchange.closing.wait()
        if reply is None or not reply.status:
            self.close_connection = True
            return
        is_text = isinstance(reply.body, str)
        body = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if is_text else "application/json")
        self.send_header("Content-Length", str(len(body)))
        for header in reply.headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def date_time_string(self, timestamp=None):
        exchange = self.server.exchange
        return super().date_time_string(exchange.clock.now_ms / 1000 if exchange.dates_by_clock else None)

    def log_message(self, *arguments):
        pass
