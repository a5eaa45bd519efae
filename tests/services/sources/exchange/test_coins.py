from dataclasses import replace
from threading import Event

import numpy as np
import pytest

from services.core.errors import UserError
from services.sources.exchange.catalog import list_markets
from services.sources.exchange.coins import Market, is_ordinary, quote_in, resolve
from services.sources.exchange.history import load_exchange
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.watching import COINS, random_prices

REAL = "BTC ETH BNB JUP SYRUP SUPER UP W WIF WLD WAVES STX SOL ENA SUSHI USUAL 1INCH 1000SATS API3 C98 PEPE2"
REAL += " RON FRAX"
LEFT_OUT = (
    "USDC FDUSD TUSD USDe USD1 PYUSD RLUSD DAI EUR TRY WBTC WBETH STETH BTCUP ETHDOWN BNBBULL BTC3L XRP5S"
)
MARKETS = [
    Market(f"{base}/{quote}", base + quote, base, quote, active=True)
    for base, quote in [("BTC", "USDT"), ("ETH", "USDT"), ("kPEPE", "USDT"), ("ETH", "BTC"), ("ZEN", "BTC")]
]


def test_the_most_traded_leave_out_what_is_not_a_coin_of_its_own():
    listed = f"{LEFT_OUT} {REAL}".split()
    assert [base for base in listed if is_ordinary(base, listed)] == REAL.split()


def test_what_is_left_out_of_the_top_can_still_be_named():
    with LocalExchange(random_prices(50, ("USDC", "BTC", "WBTC", "BTCUP", "JUP", "ETH"))) as exchange:
        assert load_exchange(exchange.source(top=2), timing=QUICK).assets == ("BTC", "JUP")
        named = exchange.source(symbols=("wbtc", "USDC/USDT"), interval="60min", quote="usdt")
        assert load_exchange(named, timing=QUICK).assets == ("WBTC", "USDC")


@pytest.mark.parametrize(
    "typed",
    ["btc", " BTC ", "BTC/USDT", "btcusdt", "BTC-USDT", "btc_usdt", "BTC/USDT:USDT", "BTC-USDT-SWAP", "XBT"],
)
def test_names_as_users_type_them(typed):
    assert resolve((typed, "KPEPE", "BTC"), "USDT", MARKETS, "Binance") == ("BTC", "kPEPE")


def test_names_can_carry_the_quote():
    assert quote_in(("zen", "eth/btc"), MARKETS) == quote_in(("ZENBTC",), MARKETS) == "BTC"
    assert quote_in(("BTC", "ETH"), MARKETS) is None


@pytest.mark.parametrize(
    ("typed", "hint"),
    [("ETHH", "Did you mean ETH"), ("zen", "It trades in BTC"), ("ETH/BTC", "the same quote")],
)
def test_an_unknown_name_gets_a_hint(typed, hint):
    with pytest.raises(UserError, match=f"no market for '{typed}' in USDT.*{hint}"):
        resolve(("BTC", typed), "USDT", MARKETS, "Binance")


def test_an_unknown_quote_is_refused_with_the_known_ones():
    with LocalExchange(random_prices(50)) as exchange, pytest.raises(UserError, match=r"'EUR'.* are USDT"):
        load_exchange(exchange.source(quote="EUR"), timing=QUICK)


def test_too_many_prices_are_refused_before_any_candle_is_fetched():
    with LocalExchange(random_prices(5, [f"C{number}X" for number in range(60)])) as exchange:
        with pytest.raises(UserError, match="too many prices"):
            load_exchange(exchange.source(history=1_000_000), timing=QUICK)
        assert "candles" not in {request.kind for request in exchange.requests}


def test_a_stablecoin_of_an_unknown_name_gives_way_to_the_next_coin():
    prices = random_prices(300, ("STEADY", "BTC", "ETH", "SOL", "ADA"))
    closes = prices.closes / [1, 1e3, 1e4, 1e5, 1e6]
    closes[:, 0] = 1 + 1e-4 * np.sin(np.arange(300))
    with LocalExchange(replace(prices, closes=closes), 299) as exchange:
        assert list_markets(exchange.source(), Event(), QUICK).top("USDT", 1) == ("STEADY",)
        assert load_exchange(exchange.source(top=3), timing=QUICK).assets == ("BTC", "ETH", "SOL")
        assert "STEADY" in load_exchange(exchange.source(symbols=prices.assets), timing=QUICK).assets


def test_needed_coins_join_the_top():
    with LocalExchange(random_prices(50)) as exchange:
        source = exchange.source(top=2)
        top = load_exchange(source, timing=QUICK).assets
        other = next(coin for coin in COINS if coin not in top)
        assert load_exchange(source, timing=QUICK, needed=(other.lower(), top[0])).assets == (*top, other)
