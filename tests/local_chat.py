"""A server on loopback that answers as Telegram, Discord, Slack or a plain webhook would."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Condition, Event, Thread
from time import monotonic
from urllib.parse import urlsplit

from services.notify import web

SECRET = "SECRETtoken123"
TELEGRAM = f"123456:{SECRET}"
DISCORD = f"https://discord.com/api/webhooks/42/{SECRET}"
SLACK = f"https://hooks.slack.com/services/T01/B02/{SECRET}"
PATIENCE_S = 60


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at_s: float


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        with server.arrived:
            status = server.statuses.pop(0) if server.statuses else 200
            server.requests.append(Request(self.path, dict(self.headers), body, monotonic()))
            server.arrived.notify_all()
        if "slow" in self.path:
            server.released.wait(PATIENCE_S)
        server.answer(self, status)

    def do_GET(self):
        self._answer(200)

    def _answer(self, status):
        if status != 200:
            # Servers do repeat the address in their errors.
            reply = json.dumps({"ok": False, "description": f"No {self.path}"})
        elif self.path.startswith("/hooks.slack.com"):
            reply = "ok"
        else:
            reply = json.dumps({"ok": True, "result": [{"message": {"from": {"id": 777}}}]})
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Location", "/login")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


class LocalChat(ThreadingHTTPServer):
    """Answers with `statuses` first, then 200. A path with "slow" in it waits until `released`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statuses, self.requests = [], []
        self.answer = _Handler._answer
        self.arrived, self.released = Condition(), Event()

    def wait_for(self, count):
        with self.arrived:
            assert self.arrived.wait_for(lambda: len(self.requests) >= count, PATIENCE_S)
            return self.requests[count - 1]


@contextmanager
def local_chat(monkeypatch):
    """Every request for another host goes to it. That host then begins its path."""
    post_json = web.post_json

    def post_here(address, *arguments):
        host = urlsplit(address).hostname
        here = address if host == "127.0.0.1" else f"{server.url}/{address.partition('://')[2]}"
        return post_json(here, *arguments)

    with LocalChat() as server:
        monkeypatch.setattr(web, "post_json", post_here)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
            thread.join()
