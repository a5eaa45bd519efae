"""The way to a webhook, and webhooks that answer badly."""

import gc
import re
import subprocess
import sys
import threading
from contextlib import contextmanager, nullcontext

import pytest

from services.notify import web
from services.notify.channels import new_channel
from services.notify.failure import DeliveryError
from services.notify.message import TEST_MESSAGE
from services.notify.request import MAX_REPLY_BYTES, post_json
from tests.local_chat import PATIENCE_S, SECRET
from tests.local_network import private_tls, serving, socks_proxy, tunnel_proxy

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
pytestmark = pytest.mark.filterwarnings(
    "error::ResourceWarning", "error::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(autouse=True)
def _direct(server, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    context, authority = private_tls(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    return context


@contextmanager
def webhook(first, then=b"", tls=None, pause_s=0.02):
    """Answers with `first`, and repeats `then` until the caller hangs up, which it must."""
    received, hung_up, over = [], threading.Event(), threading.Event()

    def answer(connection):
        try:
            with tls.wrap_socket(connection, server_side=True) if tls else nullcontext(connection) as line:
                request = b""
                while not request.endswith(b"}") and (more := line.recv(65_536)):
                    request += more
                received.append(request)
                line.sendall(first)
                while then and not over.wait(pause_s):
                    line.sendall(then)
        finally:
            hung_up.set()

    with serving(answer) as port:
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{port}/{SECRET}", received
            assert not received or hung_up.wait(PATIENCE_S)
        finally:
            over.set()
    gc.collect()


def post(address):
    web.post(new_channel(address, []), TEST_MESSAGE)


def port_of(address):
    return int(re.search(r":(\d+)/", address)[1])


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n", b"."),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\n.\r\n"),
        (b"HTTP/1.1 204 No Content\r\nX-Slow: ", b"."),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\nX-Slow: ", b"."),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\ncut", b""),
        (b"HTTP/1.1 200 OK\r\n\x00 no header\r\n\r\n", b""),
    ],
    ids=["body", "chunks", "header", "after 100", "cut short", "garbled"],
)
def test_a_status_line_of_success_is_delivery_whatever_follows(monkeypatch, tls, secure, first, then):
    monkeypatch.setattr(web, "TIMEOUT_S", 3_600)
    monkeypatch.setattr(web, "_LINGER_S", 0.05)
    before = set(threading.enumerate())
    with webhook(first, then, tls if secure else None) as (address, received):
        post(address)
    assert len(received) == 1
    assert not [each for each in set(threading.enumerate()) - before if each.name.startswith("asyncio")]


@pytest.mark.parametrize("secure", [False, True])
def test_a_reply_that_drips_and_never_says_success_fails_at_the_deadline(monkeypatch, tls, secure):
    monkeypatch.setattr(web, "TIMEOUT_S", 1)
    with (
        webhook(b"", b"\r\n", tls if secure else None) as (address, _),
        pytest.raises(DeliveryError, match="no answer from the service in 1 s") as raised,
    ):
        post(address)
    assert not raised.value.lasting


def test_a_dripped_refusal_keeps_its_meaning():
    with (
        webhook(b"HTTP/1.1 429 Slow down\r\nX-Slow: ", b".") as (address, _),
        pytest.raises(DeliveryError) as raised,
    ):
        post_json(address, {}, 3_600, 0.05)
    assert raised.value.throttled


def test_an_endless_reply_is_cut_off():
    with webhook(b"HTTP/1.1 200 OK\r\n\r\n", bytes(100_000), pause_s=0) as (address, _):
        assert len(post_json(address, {}, 3_600, 3_600).body) == MAX_REPLY_BYTES


@pytest.mark.parametrize(
    ("proxy", "secure"), [(socks_proxy, False), (socks_proxy, True), (tunnel_proxy, True)]
)
def test_a_message_goes_through_the_proxy(monkeypatch, tls, proxy, secure):
    with (
        webhook(OK, tls=tls if secure else None) as (address, received),
        proxy(port_of(address)) as (proxy_address, callers),
    ):
        monkeypatch.setenv("ALL_PROXY", proxy_address)
        post(address)
    assert len(callers) == 1
    assert TEST_MESSAGE.body.encode() in received[0]


def test_a_proxys_own_success_is_no_delivery(monkeypatch, tls):
    with webhook(b"", tls=tls) as (address, _), tunnel_proxy(port_of(address)) as (proxy_address, _):
        monkeypatch.setenv("HTTPS_PROXY", proxy_address.replace("//", "//me:hunter2@"))
        with pytest.raises(DeliveryError, match=r"through the proxy 127\.0\.0\.1") as raised:
            post(address)
    assert not re.search(f"hunter2|{SECRET}", str(raised.value))


def test_a_private_authority_is_trusted_only_once_it_is_named(tmp_path, monkeypatch):
    context, authority = private_tls(tmp_path)
    with webhook(OK, tls=context) as (address, received):
        with pytest.raises(DeliveryError, match="certificate is not trusted"):
            post(address)
        assert not received
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        post(address)
    assert len(received) == 1


def test_notifying_does_not_load_ccxt():
    check = "import sys, services.notify.web; sys.exit('ccxt' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
