"""The HTTP session under ccxt: which hosts it talks to, and through which proxy."""

import re
import ssl
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from yarl import URL

from services.core.errors import UserError
from services.sources.exchange.faults import Fault
from services.sources.spec import host_of

_ORIGIN = re.compile(r"^(https?|wss?)://[^/]*")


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


def proxy_for(address: str) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, or the system's settings."""
    parts, proxies = urlsplit(address), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def route_name(venue: str, base: str | None, proxy: str | None) -> str:
    """Such as ``Binance through the proxy gateway:3128``. Never holds a password."""
    stops = (("at", base), ("through the proxy", proxy))
    hosts = (f"{how} {host_of(url)}" for how, url in stops if url)
    return " ".join([venue, *hosts])


def open_session(address: str, proxy: str | None, only_there: bool) -> aiohttp.ClientSession:
    """With `only_there`, not even a redirect leads to another server."""

    async def stay(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.url.origin() != URL(address).origin():
            raise Fault(f"points to another server ({request.url.host}), which was not followed")
        return await send(request)

    middlewares = (stay,) if only_there else ()
    trust = _trust() if address.startswith("https") else True
    if proxy and proxy.startswith("socks"):
        return aiohttp.ClientSession(connector=_socks_connector(proxy, trust), middlewares=middlewares)
    # aiohttp prefers aiodns wherever it is installed, and that fails on Windows where system DNS works.
    connector = aiohttp.TCPConnector(ssl=trust, resolver=aiohttp.ThreadedResolver())
    return aiohttp.ClientSession(connector=connector, proxy=proxy, middlewares=middlewares)


def _trust() -> ssl.SSLContext:
    """The system's authorities, which hold a company's own, and certifi's for a Python that has none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _socks_connector(proxy: str, trust: ssl.SSLContext | bool) -> aiohttp.BaseConnector:
    from aiohttp_socks import ProxyConnector

    try:
        return ProxyConnector.from_url(re.sub("^socks(5h)?:", "socks5:", proxy), rdns=True, ssl=trust)
    except ValueError as error:
        raise UserError("The SOCKS proxy setting must look like socks5://host:1080.") from error
