"""One POST with a deadline for all of it, however slowly the other side answers."""

import asyncio
import base64
import re
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from services.core.errors import UserError
from services.core.http import client_session, proxy_for, why_unreachable
from services.notify.failure import DeliveryError
from services.sources.spec import host_of

MAX_REPLY_BYTES = 1_000_000

_FINAL_STATUS = re.compile(rb"^HTTP/1\.\d ([2-5]\d\d)\s", re.MULTILINE)
_STATUS_WITHIN_BYTES = 4_096


@dataclass
class HttpReply:
    status: int | None = None
    body: bytes = b""
    """As much as came in time."""


def post_json(address: str, payload: object, timeout_s: float, linger_s: float) -> HttpReply:
    """Post within `timeout_s`. Raises `DeliveryError` unless the status line says success.

    The rest of the reply gets `linger_s` after that line, and what becomes of it changes nothing.
    """
    reply, proxy, cause = HttpReply(), None, ""
    try:
        url, headers = _target(address)
        proxy = proxy_for(str(url))
        # asyncio.run would wait for a name look-up that hangs.
        with closing(asyncio.new_event_loop()) as loop:
            loop.run_until_complete(_post(url, headers, proxy, payload, reply, timeout_s, linger_s))
    except TimeoutError:
        cause = f"no answer from the service in {timeout_s:g} s"
    except UserError as error:
        cause = str(error).rstrip(".")
    except Exception as error:  # Its own text may quote the address.
        cause = f"no answer from the service ({why_unreachable(error) or type(error).__name__})"
    if reply.status is None:
        raise DeliveryError(cause + (f", through the proxy {host_of(proxy)}" if proxy else ""))
    if not 200 <= reply.status < 300:
        raise DeliveryError.from_status(reply.status)
    return reply


def _target(address: str) -> tuple[URL, dict[str, str]]:
    """The address without its login, which becomes a header. A signed path or query stays as written."""
    parts = urlsplit(address)
    rest = quote(parts.path + f"?{parts.query}" * bool(parts.query), safe="%/?:@[]!$&'()*+,;=")
    headers = {"User-Agent": "lassowatch", "Accept-Encoding": "identity"}
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    return URL(f"{URL(address).origin()}{rest}", encoded=True), headers


async def _post(
    url: URL,
    headers: dict[str, str],
    proxy: str | None,
    payload: object,
    reply: HttpReply,
    timeout_s: float,
    linger_s: float,
) -> None:
    """Send the request, and fill in `reply` as it comes."""
    loop, deadline = asyncio.get_running_loop(), asyncio.timeout(timeout_s)
    opened: list[asyncio.Transport] = []

    class WatchedResponse(aiohttp.ClientResponse):
        """aiohttp tells the status only once all headers are in, and those may never come."""

        async def start(self, connection: Connection) -> aiohttp.ClientResponse:
            protocol: Any = connection.protocol
            receive, head = protocol.data_received, bytearray()

            def scan_for_status(data: bytes) -> None:
                head.extend(data[: _STATUS_WITHIN_BYTES - len(head)])
                if reply.status is None and (line := _FINAL_STATUS.search(head)):
                    reply.status = int(line[1])
                    if not deadline.expired():
                        deadline.reschedule(min(deadline.when() or 0, loop.time() + linger_s))
                receive(data)

            protocol.data_received = scan_for_status
            opened.extend(filter(None, [connection.transport]))
            return await super().start(connection)

    options = {
        "response_class": WatchedResponse,
        "timeout": aiohttp.ClientTimeout(),
        "auto_decompress": False,
    }
    try:
        async with (
            deadline,
            client_session(str(url), proxy, **options) as session,
            # A redirected POST becomes a GET, so a hotel's login page would count as delivery.
            session.post(url, json=payload, headers=headers, allow_redirects=False) as response,
        ):
            reply.status = response.status
            while part := await response.content.read(MAX_REPLY_BYTES - len(reply.body)):
                reply.body += part
    finally:
        for transport in opened:
            transport.abort()  # A polite close of TLS would wait for the other side.
        await asyncio.sleep(0)
