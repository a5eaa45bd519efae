"""What went wrong with a request, in words, and what to do about it."""

import re
from collections.abc import Mapping
from enum import Enum, auto

import ccxt

from services.core.http import root_cause, why_unreachable
from services.core.times import SECOND_MS
from services.sources.exchange.venues import Venue

LONGEST_BAN_S = 3 * 24 * 3600
SHORTEST_BAN_S = 120
_QUOTED_CHARACTERS = 160


class Remedy(Enum):
    RETRY = auto()
    WAIT = auto()
    """The exchange says that it is down."""
    SLOW_DOWN = auto()
    ASK_OTHERWISE = auto()
    """The exchange understood the request and turned it down."""
    NONE = auto()


class RequestFault(Exception):
    """Its text goes on from the exchange's name: "Binance" + " did not answer in time"."""

    def __init__(self, text: str, remedy: Remedy = Remedy.RETRY, wait_s: float = 0) -> None:
        super().__init__(text)
        self.remedy = remedy
        self.wait_s = wait_s


def fault_in_reply(
    venue: Venue, status: int, headers: Mapping[str, str], body: str, clocks_ms: tuple[int, ...]
) -> RequestFault | None:
    """The faults that ccxt's classes blur, told by status. `clocks_ms` are guesses at the exchange's time."""
    if status == 451 or (status == 403 and re.search("country|region|restricted location", body, re.I)):
        return RequestFault(
            f"refuses requests from your region (HTTP {status}). Choose another exchange", Remedy.NONE
        )
    wait_s = _stated_wait_s(headers, body, clocks_ms)
    if status == 418 or (status == 403 and venue.ban_403_s):
        wait_s = wait_s or venue.ban_403_s or SHORTEST_BAN_S
        return RequestFault(
            f"has banned this address for too many requests (HTTP {status})", Remedy.SLOW_DOWN, wait_s
        )
    if status == 429:
        return RequestFault("asks for fewer requests (HTTP 429)", Remedy.SLOW_DOWN, wait_s)
    if status == 407:
        return RequestFault("cannot be reached: the proxy wants a user name and password (HTTP 407)")
    if status in (404, 405, 501):
        return RequestFault(f"does not know that request (HTTP {status})", Remedy.ASK_OTHERWISE)
    if status >= 500:
        state = "down for maintenance" if "maintenance" in body.lower() else "unavailable"
        return RequestFault(f"is {state} (HTTP {status})", Remedy.WAIT, wait_s)
    return None


def fault_from(error: Exception) -> RequestFault:
    """Classify whatever a ccxt call raised. Its parsers raise plain Python errors on malformed replies."""
    if isinstance(error, RequestFault):
        return error
    if isinstance(error, ccxt.RequestTimeout | TimeoutError):
        return RequestFault("did not answer in time")
    if isinstance(error, ccxt.DDoSProtection | ccxt.RateLimitExceeded):
        return RequestFault("asks for fewer requests", Remedy.SLOW_DOWN)
    if isinstance(error, ccxt.OnMaintenance):
        return RequestFault("is down for maintenance", Remedy.WAIT)
    if isinstance(error, ccxt.RestrictedLocation):
        return RequestFault("refuses requests from your region. Choose another exchange", Remedy.NONE)
    if isinstance(error, ccxt.BadRequest | ccxt.NotSupported | ccxt.AuthenticationError):
        return RequestFault(f"turned down the request ({_quote(error)})", Remedy.ASK_OTHERWISE)
    if error.__cause__ is not None or isinstance(error, OSError):
        return RequestFault(f"cannot be reached ({_network_cause(error)})")
    if isinstance(error, ccxt.BaseError):
        return RequestFault(f"answered with an error ({_quote(error)})")
    return RequestFault(f"sent a reply that cannot be read ({type(error).__name__})")


def _stated_wait_s(headers: Mapping[str, str], body: str, clocks_ms: tuple[int, ...]) -> float:
    waits = [float(retry)] if (retry := headers.get("retry-after", "")).isdecimal() else []
    if until := re.search(r"banned until (\d{13})", body):
        remaining = ((int(until[1]) - now_ms) / SECOND_MS for now_ms in clocks_ms)
        waits += [wait_s for wait_s in remaining if 0 < wait_s <= LONGEST_BAN_S][:1]
    return min(max(waits, default=0), LONGEST_BAN_S)


def _network_cause(error: BaseException) -> str:
    error = root_cause(error)
    # aiohttp's text for a proxy's refusal holds the proxy's address, and with it any password.
    text = getattr(error, "strerror", None) or getattr(error, "message", None) or error
    return why_unreachable(error) or _quote(text)


def _quote(text: object) -> str:
    return " ".join(str(text).split())[:_QUOTED_CHARACTERS] or type(text).__name__
