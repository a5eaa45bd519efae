import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from services.core.paths import data_dir
from services.sources.exchange.choosing import settled
from services.sources.spec import ExchangeSource
from services.store import choices, store
from services.store.names import former_watchlist_name, market_name, owner_name, watchlist_name
from tests.local_exchange.watching import assert_same, random_prices


@pytest.mark.parametrize(
    ("symbols", "quote"),
    [
        (("BTC", "WBTC", "ETH"), "USDT"),
        (("BTCUSDT", "ETHUSDT"), "USDT"),
        (("BTC/USDT:USDT", "ETH"), "USDT"),
        (("SOL", "eth/btc"), "BTC"),
        (("ETHBTC", "SOLBTC"), "btc"),
    ],
)
def test_a_quote_in_the_names_chooses_the_store(symbols, quote):
    named = market_name(ExchangeSource("binance", symbols=symbols))
    assert named == market_name(ExchangeSource("binance", quote=quote))
    assert named != market_name(ExchangeSource("binance", quote="EUR"))


def test_no_name_can_leave_the_folder_or_hide_a_difference():
    assert "/" not in market_name(ExchangeSource("../x", "../y"))
    minute, month = (market_name(ExchangeSource("binance", each)).lower() for each in ("1m", "1M"))
    assert minute != month


def test_spellings_of_one_watchlist_share_its_store():
    plain = ExchangeSource("binance", "1h", symbols=("BTC", "ETH"))
    spelled = ExchangeSource("binance", "60m", symbols=("eth/usdt", "BTC-USDT"))
    assert (market_name(spelled), watchlist_name(spelled)) == (market_name(plain), watchlist_name(plain))


RELEASED = [
    ("binance", {}, "binance-USDT-3ab190cc15 binance-5m-981ee8a32f top30"),
    ("binanceusdm", {}, "binanceusdm-USDT-3ab190cc15 binanceusdm-5m-d3a6c96d95 top30"),
    (
        "bybit",
        {"symbols": ("BTC/USDT:USDT", "ETH")},
        "bybit-USDT-3ab190cc15 bybit-5m-2e2546d7f1 coins-25e726daa0",
    ),
    ("okx", {"symbols": ("BTC-USDT-SWAP", "eth")}, "okx-USDT-3ab190cc15 okx-5m-f5248f4210 coins-25e726daa0"),
    (
        "hyperliquid",
        {"symbols": ("BTC", "ETH")},
        "hyperliquid-USDC-3ab190cc15 hyperliquid-5m-3a74532f47 coins-25e726daa0",
    ),
    ("upbit", {}, "upbit-USDT-3ab190cc15 upbit-5m-354fbb8779 top30"),
    ("kucoinfutures", {}, "kucoinfutures-USDT-3ab190cc15 kucoinfutures-5m-9cfa1f3812 top30"),
]


@pytest.mark.parametrize(("exchange", "options", "names"), RELEASED)
def test_the_names_of_saved_sources_are_those_of_the_first_release(exchange, options, names):
    source = ExchangeSource(exchange, **options)
    assert f"{owner_name(source)} {market_name(source)} {watchlist_name(source)}" == names


@pytest.mark.parametrize("exchange", ["binance", "bybit", "okx", "bitget"])
def test_perpetuals_have_a_store_and_a_book_of_their_own_however_they_are_named(exchange):
    spot, perp = ExchangeSource(exchange), ExchangeSource(exchange, market="perp")
    assert owner_name(spot) != owner_name(perp) and market_name(spot) != market_name(perp)
    for name in ("BTC/USDT:USDT", "btc-usdt-swap", "BTCUSDT.P", "BTC-PERP"):
        named = settled(ExchangeSource(exchange, symbols=(name, "ETH")))
        assert (owner_name(named), market_name(named)) == (owner_name(perp), market_name(perp))


def test_lists_of_a_builders_coins_differ_and_share_the_markets_book():
    lists = [
        ("BTC", "XYZ-TSLA", "XYZ-NVDA"),
        ("BTC", "XYZ-TSLA", "XYZ-GOLD"),
        ("xyz:nvda", "xyz:tsla", "BTC"),
    ]
    sources = [ExchangeSource("hyperliquid", symbols=each) for each in lists]
    first, second, respelled = map(watchlist_name, sources)
    assert respelled == first != second
    assert {owner_name(each) for each in sources} == {owner_name(ExchangeSource("hyperliquid"))}


def test_what_was_stored_under_colliding_names_goes_to_the_list_that_it_belongs_to(monkeypatch):
    mine, other = (
        ExchangeSource("hyperliquid", symbols=("BTC", "XYZ-TSLA", last)) for last in ("XYZ-NVDA", "XYZ-GOLD")
    )
    former_owner = owner_name(mine).replace("USDC", "TSLA")
    with closing(sqlite3.connect(data_dir() / "choices.sqlite")) as old, old:
        old.executescript(f"{choices.MIGRATIONS[0]}; PRAGMA user_version = 1")
        old.execute("INSERT INTO choices VALUES (?, 'muted', 'BTC', '')", (former_owner,))
    prices = replace(random_prices(5, mine.symbols), volumes=np.ones((5, 3)))
    with monkeypatch.context() as first_release:
        first_release.setattr(store, "market_name", lambda _: "hyperliquid-5m-8f37fdcdac")
        first_release.setattr(store, "watchlist_name", former_watchlist_name)
        with closing(store.Store(mine)) as old:
            old.open()
            old.begin(prices)
            old.commit()
    with closing(store.Store(mine)) as new, closing(choices.Choices(mine)) as kept:
        found = new.open().candles
        assert kept.muted == {"BTC"} and (found.volumes == 1).all()
    assert_same(found, prices.select(sorted(mine.symbols)))
    with closing(store.Store(other)) as new:
        assert new.open().candles is None
