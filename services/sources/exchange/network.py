"""The HTTP session under ccxt: which hosts it talks to, and through which proxy."""

import re
from typing import Any

import aiohttp
from yarl import URL

from services.core.errors import UserError
from services.core.http import client_session
from services.sources.exchange.faults import RequestFault
from services.sources.spec import host_of

MAX_REPLY_BYTES = 100_000_000
"""After unpacking. The largest real ones, the lists of markets, run to some tens of megabytes."""

_ORIGIN = re.compile(r"^(https?|wss?)://[^/]*")


class _CappedReply(aiohttp.ClientResponse):
    """ccxt would read a reply of any size into memory."""

    async def read(self) -> bytes:
        if self._body is None:
            body = bytearray()
            async for chunk in self.content.iter_any():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise RequestFault(f"sent a reply of more than {MAX_REPLY_BYTES // 1_000_000} MB")
            self._body = bytes(body)
        return await super().read()


def checked_base(url: str) -> str:
    try:
        parsed = URL(url)
    except ValueError:
        parsed = URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or parsed.fragment:
        raise UserError("The address (--url) must look like http://127.0.0.1:8000 or https://mirror.example.")
    return str(parsed).rstrip("/")


def rebased(urls: Any, base: str) -> Any:
    """ccxt's nested table of addresses, with every scheme and host replaced."""
    if isinstance(urls, dict):
        return {key: rebased(value, base) for key, value in urls.items()}
    if isinstance(urls, list):
        return [rebased(value, base) for value in urls]
    return _ORIGIN.sub(lambda _: base, urls) if isinstance(urls, str) else urls


def first_address(urls: Any) -> str:
    while not isinstance(urls, str):
        urls = urls.get("public") or next(iter(urls.values())) if isinstance(urls, dict) else urls[0]
    return urls


def route_name(venue: str, base: str | None, proxy: str | None) -> str:
    """Such as ``Binance through the proxy gateway:3128``. Never holds a password."""
    stops = (("at", base), ("through the proxy", proxy))
    hosts = (f"{how} {host_of(url)}" for how, url in stops if url)
    return " ".join([venue, *hosts])


def open_http_session(address: str, proxy: str | None, only_there: bool) -> aiohttp.ClientSession:
    """With `only_there`, not even a redirect leads to another server."""

    async def stay(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.url.origin() != URL(address).origin():
            raise RequestFault(f"points to another server ({request.url.host}), which was not followed")
        return await send(request)

    return client_session(
        address, proxy, middlewares=(stay,) if only_there else (), response_class=_CappedReply
    )
