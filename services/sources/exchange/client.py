"""The boundary to ccxt: one client for one exchange, whose failures all come out as `RequestFault`."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from difflib import get_close_matches
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import ccxt.async_support as ccxt

from services.core.errors import UserError
from services.core.http import proxy_for
from services.core.limits import check_size
from services.core.times import SECOND_MS
from services.sources.exchange.allowance import AllowanceMeter
from services.sources.exchange.coins import Market, market_from
from services.sources.exchange.faults import Remedy, RequestFault, fault_in_reply
from services.sources.exchange.hyperliquid import builder_coin
from services.sources.exchange.network import (
    checked_base,
    first_address,
    open_http_session,
    rebased,
    route_name,
)
from services.sources.exchange.retries import Request, Retries
from services.sources.exchange.throttle import Throttle
from services.sources.exchange.timing import Timing
from services.sources.exchange.venues import VENUES, Venue, venue_for
from services.sources.spec import ExchangeSource, ccxt_id

_Result = TypeVar("_Result")

_CAUTIOUS_SLOWDOWN = 2


class Client:
    """A ccxt exchange with its pace, retries and markets. It belongs to the loop that calls `connect`."""

    def __init__(self, source: ExchangeSource, timing: Timing) -> None:
        check_size(len(source.symbols) or source.top, source.history)
        base = checked_base(source.url) if source.url is not None else None
        self.venue = venue_for(source)
        self.timing = timing
        self.api = api = _new_api(ccxt_id(source), self.venue)
        if base:
            api.urls = rebased(api.urls, base)
        address = base or api.implode_hostname(first_address(api.urls["api"]))
        proxy = proxy_for(address)
        self.route = route_name(self.venue.name, base, proxy)
        """The venue's name, with any mirror or proxy on the way to it."""
        allowance = self.venue.allowance
        self.throttle = Throttle(
            timing.pace, AllowanceMeter(source, allowance, timing.pace) if allowance else None
        )
        self.retries = Retries(source, self.route, self.throttle, timing)
        self.request_s: float = self.venue.request_s or _CAUTIOUS_SLOWDOWN * api.rateLimit / SECOND_MS
        self.markets: dict[tuple[str, str], Market] = {}
        """By base and quote."""
        self.offset_ms = 0
        """The exchange's clock less this computer's, as far as known."""
        self.header_offset_ms = 0
        """The same by the Date header of the latest reply."""
        self._markets_at, self._refreshing = -float("inf"), asyncio.Lock()

        api.timeout = timing.timeout_s * SECOND_MS
        self._ccxt_cost, api.calculate_rate_limiter_cost = api.calculate_rate_limiter_cost, self._cost
        api.throttle = lambda cost: self.throttle.take_turn(*cost)
        # ccxt picks endpoints and clamps ranges by the time, which must be the exchange's.
        api.milliseconds = lambda: local_ms() + self.offset_ms
        api.seconds = lambda: api.milliseconds() // SECOND_MS
        self._handle_venue_errors, api.handle_errors = api.handle_errors, self._inspect_reply
        self._fetch_markets, api.fetch_markets = api.fetch_markets, self._fetch_some_markets
        api.session = open_http_session(address, proxy, only_there=bool(base))
        self.expect(source.symbols)

    def expect(self, names: Iterable[str]) -> None:
        """Have the next reading of the markets take in the builders' ones, if a name is on one of them."""
        types = self.api.options["fetchMarkets"]["types"] if self.venue.builder_markets else ["hip3"]
        if "hip3" not in types and any(map(builder_coin, names)):
            types.append("hip3")
            # The currencies say which dollar each builder's market is priced in.
            self.api.has["fetchCurrencies"] = True
            self._markets_at = -float("inf")

    async def start(self) -> None:
        """Wait out a ban that is still in force, and read the markets."""
        self.retries.recall_ban()
        try:
            await self.retries.until_answered(self._read_markets, refusable=self.retries.gives_up)
        except RequestFault as fault:
            raise UserError(f"{self.route} {fault}, so its markets cannot be listed.") from fault

    async def optional(self, request: Request[_Result]) -> _Result | None:
        """None if this request cannot be had from an exchange that lists its markets."""
        return await self.retries.optional(request, lambda: self.retries.until_answered(self._read_markets))

    async def refresh_markets(self, older_than_s: float) -> None:
        """Try once to read the markets again, if they are that old. The old list serves meanwhile."""
        async with self._refreshing:
            if time.monotonic() - self._markets_at > older_than_s:
                self._markets_at = time.monotonic()
                with suppress(RequestFault):
                    await self.retries.once(self._read_markets)

    async def _read_markets(self) -> None:
        self.api.timeout = self.timing.markets_timeout_s * SECOND_MS
        try:
            listed = list((await self.api.load_markets(reload=True)).values())
        finally:
            self.api.timeout = self.timing.timeout_s * SECOND_MS
        markets = [
            market_from(each, has_steps=self.api.precisionMode == ccxt.TICK_SIZE)
            for each in listed
            if (each["swap"] and each["linear"] if self.venue.perpetuals else each["spot"])
        ]
        self.markets = {(each.base, each.quote): each for each in sorted(markets, key=lambda m: m.active)}
        self._markets_at = time.monotonic()

    def _cost(self, api: Any, method: str, path: str, params: Any, config: Any) -> tuple[float, float]:
        """The pause after a request, and its weight. ccxt hands both on to the throttle."""
        poll_cost, allowance = self.venue.poll_cost, self.venue.allowance
        cost = self._ccxt_cost(api, method, path, params, config) or poll_cost
        return self.request_s * cost / poll_cost, allowance.weigh(path, params) if allowance else 0

    async def _fetch_some_markets(self, params: dict[str, Any]) -> list[Any]:
        """Refuse an empty list, for which ccxt would forget every market."""
        if markets := await self._fetch_markets(params):
            return markets
        raise RequestFault("lists no markets")

    def _inspect_reply(
        self,
        status: int,
        reason: str,
        url: str,
        method: str,
        headers: Any,
        body: str,
        parsed: Any,
        *sent: Any,
    ) -> None:
        """Note a reply's date, and raise its fault. This hook of ccxt's alone sees status and headers."""
        lower = {name.lower(): value for name, value in headers.items()}
        now_ms = local_ms()
        with suppress(ValueError):
            date_s = parsedate_to_datetime(lower.get("date", "")).timestamp()
            self.header_offset_ms = int(date_s * SECOND_MS) - now_ms
        clocks_ms = (now_ms + self.offset_ms, now_ms + self.header_offset_ms, now_ms)
        if fault := fault_in_reply(self.venue, status, lower, body, clocks_ms):
            raise fault
        if parsed is None and status < 400:
            raise RequestFault(
                "answered with something other than prices, perhaps the login page of this network"
            )
        self._handle_venue_errors(status, reason, url, method, headers, body, parsed, *sent)
        if status >= 400:
            remedy = Remedy.ASK_OTHERWISE if status in (400, 422) else Remedy.RETRY
            raise RequestFault(f"turned down the request (HTTP {status})", remedy)


@asynccontextmanager
async def connect(source: ExchangeSource, timing: Timing) -> AsyncIterator[Client]:
    """A client that is closed after the block. It sends nothing until its `start` is called."""
    client = Client(source, timing)
    session = client.api.session
    try:
        yield client
    finally:
        client.api.session = None
        await asyncio.shield(session.close())


def local_ms() -> int:
    return time.time_ns() // 1_000_000


def _new_api(exchange: str, venue: Venue) -> Any:
    known = ", ".join(key for key in VENUES if key in ccxt.exchanges)
    if exchange not in ccxt.exchanges:
        similar = get_close_matches(exchange, ccxt.exchanges, n=2)
        hint = f"Did you mean {' or '.join(similar)}?" if similar else f"Try {known}."
        raise UserError(f"There is no exchange named {exchange!r}. {hint}")
    api = getattr(ccxt, exchange)({"session": None})
    if not api.has.get("fetchOHLCV") or not api.timeframes:
        raise UserError(f"{exchange} offers no candles, so it cannot be watched. Try {known}.")
    # ccxt would load a store of certificates for a session that it is not going to make.
    api.ssl_context = False
    kind = "swap" if venue.perpetuals else "spot"
    if not api.has.get(kind):
        raise UserError(f"{exchange} has no {'perpetuals' if venue.perpetuals else 'spot markets'} in ccxt.")
    wanted = api.options.get("fetchMarkets")
    types = wanted.get("types", ()) if isinstance(wanted, dict) else ()
    if needed := [each for each in types if each in (("swap", "linear") if venue.perpetuals else ("spot",))]:
        wanted["types"] = needed
    if needed or venue.perpetuals:
        api.options["defaultType"] = kind
    if needed and venue.request_s:
        # These venues' markets are whole without their list of currencies, which is large and costly.
        api.has["fetchCurrencies"] = False
    return api
