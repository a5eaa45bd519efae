"""The way to the network that prices and notifications share: the proxy, and whom TLS trusts."""

import re
import socket
import ssl
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi

from services.core.errors import UserError


def proxy_for(address: str) -> str | None:
    """The proxy that HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY or the system's settings name, if any."""
    parts, proxies = urlsplit(address), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def client_session(address: str, proxy: str | None, **options: Any) -> aiohttp.ClientSession:
    """A session that reaches `address` through an HTTP or SOCKS proxy, or directly."""
    trust = _trust() if address.startswith("https") else True
    if proxy and proxy.startswith("socks"):
        return aiohttp.ClientSession(connector=_socks_connector(proxy, trust), **options)
    # aiohttp prefers aiodns wherever it is installed, and that fails on Windows where system DNS works.
    connector = aiohttp.TCPConnector(ssl=trust, resolver=aiohttp.ThreadedResolver())
    return aiohttp.ClientSession(connector=connector, proxy=proxy, **options)


def root_cause(error: BaseException) -> BaseException:
    while error.__cause__ is not None:
        error = error.__cause__
    return error


def why_unreachable(error: BaseException) -> str:
    """Names the usual causes, in words that hold no path or password. Empty for any other."""
    error = root_cause(error)
    if isinstance(error, socket.gaierror):
        return f"its name could not be looked up: {error.strerror}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    return "the connection was refused" if isinstance(error, ConnectionRefusedError) else ""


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
