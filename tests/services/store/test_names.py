import pytest

from services.sources.spec import ExchangeSource
from services.store.names import market_name, watchlist_name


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
