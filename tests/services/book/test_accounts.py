"""Profit, exposure and the journal against sums on paper, through the command that users call."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import main
from services.book.recording import hedge_position
from services.book.sheet import book_rows, import_sheet
from services.core.costs import Costs, usual_costs
from services.core.positions import Fill, Order, Position
from services.core.prices import Prices
from services.core.spreadsheets import csv_text
from services.core.times import DAY_MS, iso
from services.sources.spec import FileSource
from tests.local_exchange import LocalExchange
from tests.markets import START_MS
from tests.pair_markets import market_with_pair
from tests.services.monitor.helpers import write_file

CLOSES = np.array(
    [[2_000, 60_000, 100], [2_100, 61_000, 90], [2_300, 59_000, 95], [2_200, 62_000, 110]], float
)
PRICES = Prices(START_MS + DAY_MS * np.arange(4), ("ETH", "BTC", "SOL"), CLOSES, DAY_MS)


class Desk:
    def __init__(self, folder, capsys, prices):
        self.folder, self._capsys, self._paths = folder, capsys, write_file(folder, prices).paths

    def run(self, words, *more, status=0, command="positions"):
        assert main.main([command, *words.split(), *more, "--file", *self._paths]) == status
        output = self._capsys.readouterr()
        return output.err if status else output.out

    def rows(self, words=""):
        return json.loads(self.run(f"list --json {words}"))

    def load(self, text, encoding="utf-8", status=0):
        (self.folder / "typed.txt").write_bytes(text.encode(encoding))
        return self.run(f"import {self.folder / 'typed.txt'}", status=status)


@pytest.fixture
def desk(tmp_path, capsys):
    return Desk(tmp_path, capsys, PRICES)


def test_profit_exposure_and_the_journal_through_partial_closes(desk):
    costs = "--fee 0.1 --slippage 0 --carry 0.01"
    desk.run(f"add --leg eth:3 --leg BTC:-0.1@60500 --at 2024-01-01 {costs}")
    desk.run(f"add --leg SOL:10 --leg ETH:-0.5 --at 2024-01-02 {costs}")
    desk.run("add --to ETH/BTC --leg ETH:1@2080 --at 2024-01-02")
    desk.run("close ETH/BTC --share 50% --price ETH@2320 --at 2024-01-03")
    first, second = desk.rows()
    # ETH's average entry is (3 x 2,000 + 2,080) / 4 = 2,020.
    realised = 2 * (2_320 - 2_020) + 0.05 * (60_500 - 59_000)
    assert (first["realised"], first["funding"]) == (pytest.approx(realised), 0)
    assert first["profit"] == pytest.approx(realised + 2 * (2_200 - 2_020) - 0.05 * (62_000 - 60_500))
    assert [(leg["asset"], leg["quantity"], leg["entry_price"]) for leg in first["legs"]] == [
        ("ETH", 2, 2_020),
        ("BTC", -0.05, 60_500),
    ]
    fees = 0.001 * (6_000 + 6_050 + 2_080 + 4_640 + 2_950)
    carry = 0.0001 * (12_050 + 14_130 + 7_065)
    assert first["costs"] == pytest.approx(fees + carry)
    assert second["profit"] == pytest.approx(10 * 20 - 0.5 * 100)
    assert first["leg_profits"] == pytest.approx(
        {"ETH": 2 * 300 + 2 * 180, "BTC": 0.05 * 1_500 - 0.05 * 1_500}
    )
    assert "profit by leg: SOL +200.00, ETH -50.00" in desk.run("list")
    assert "Net exposure: ETH +3,300.00, BTC -3,100.00, SOL +1,100.00" in desk.run("list")

    desk.run("close ETH/BTC --leg ETH:2@2190 --leg BTC:0.05", "--note", "Out early")
    (closed,) = desk.rows("--closed")
    assert "long 4 ETH from 2,020 to 2,255, short 0.1 BTC from 60,500 to 60,500" in desk.run("list --closed")
    profit = realised + 2 * 170 - 0.05 * 1_500
    assert closed["net"] == pytest.approx(profit - fees - carry - 0.001 * (4_380 + 3_100))
    assert (closed["note"], closed["closed"], len(desk.rows())) == ("Out early", iso(PRICES.times[3]), 1)


@given(st.lists(st.tuples(st.floats(0.01, 5), st.booleans(), st.floats(1, 1e5)), min_size=1, max_size=12))
def test_profit_is_what_is_held_less_what_was_paid(trades):
    fills, held = [], 0.0
    for bar, (size, adds, price) in enumerate(trades):
        quantity = size if adds or not held else -held * min(size, 1)
        fills.append(Fill(bar, "A", quantity, price))
        held += quantity
    (leg,) = Position("p", tuple(fills), 0, 0, 1).legs
    assert leg.profit({"A": 70}) == pytest.approx(
        70 * held - sum(f.quantity * f.price for f in fills), abs=1e-3
    )


def test_export_then_import_gives_the_same_book(tmp_path, capsys, monkeypatch):
    prices = market_with_pair(0)
    desk = Desk(tmp_path, capsys, prices)
    desk.run(
        f"add --leg AAA:2 --leg BBB:-3.25 --at {iso(prices.times[1000])} --time-limit 90m",
        "--note",
        '=1+1, "é"\nx',
    )
    desk.run("add --leg W000:1e-7 --leg W001:-1 --leg W002:-1 --stop-loss 40 --take-profit 80 --exit-z off")
    desk.run(f"add --leg W003:-5 --at {iso(prices.times[1200])} --fee 0.2")
    desk.run("close W003")
    desk.run("close AAA/BBB --share 30")
    before = desk.rows(), desk.rows("--closed")
    desk.run(f"export {tmp_path / 'book.out'}")
    assert "'=1+1" in (tmp_path / "book.out").read_text()
    monkeypatch.setenv("LASSOWATCH_HOME", str(tmp_path / "elsewhere"))
    assert "Imported 3" in desk.run(f"import {tmp_path / 'book.out'}")
    assert "Imported 0" in desk.run(f"import {tmp_path / 'book.out'}")
    assert (desk.rows(), desk.rows("--closed")) == before


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("position,asset,quantity,price\n1,ETH,2.5,2100.5\n1,BTC,-0.1,\n2,SOL,1200,95\n", "utf-8"),
        (
            "My book\r\n\r\nTrade;Symbol;Side;Qty;Entry price\r\n"
            "a;eth;Buy;2,5;2.100,5\r\n;btc;Sell;0,1;\r\nb;sol;long;1200;95\r\n",
            "cp1252",
        ),
        (
            'ID\tCoin\tSize\tPrice (USD)\n7\tETH\t2.5\t"$2,100.50"\n7\tBTC\t(0.1)\t\n\n8\tSOL\t"1,200"\t95\n',
            "utf-16",
        ),
    ],
)
def test_a_typed_sheet_is_read_in_any_spelling_and_only_once(desk, text, encoding):
    for _ in range(2):
        desk.load(text, encoding)
    legs = [
        [(leg["asset"], leg["quantity"], leg["entry_price"]) for leg in row["legs"]] for row in desk.rows()
    ]
    assert legs == [[("ETH", 2.5, 2100.5), ("BTC", -0.1, 62_000)], [("SOL", 1_200, 95)]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("asset,price\nETH,1\n", "no column named quantity"),
        ("asset,quantity\nETH,1\nBTC,\n", "Row 3 lacks its quantity"),
        ("asset,quantity\nETH,1\nBTC,lots\n", "Row 3 has 'lots'"),
        ("asset,quantity\nETH,1\nETC,1\n", "no asset named 'ETC'"),
        ("asset,side,quantity\nETH,buy,-1\n", "Row 2 has the side 'buy'"),
        ("asset,quantity,time\nETH,1,2024-01-01\nETH,-2,2024-01-02\n", "cannot be reduced by 2"),
        ("asset,quantity,stop\nETH,1,50\n", "Rename or remove the column 'stop'"),
        ("asset,quantity,stop_loss\nETH,1,50\nBTC,1,400\n", "differ in stop_loss"),
        ("asset,quantity,time\nETH,1,2095-01-01\n", "in the future"),
        ("asset,quantity,time\nETH,1,01/02/2024\n", "01/02/2024"),
    ],
)
def test_a_bad_sheet_names_the_cause_and_imports_nothing(desk, text, cause):
    assert cause in desk.load(text, status=1)
    assert desk.rows() == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("add --leg ETHH:1", "Did you mean ETH"),
        ("add --leg ETH:0", "other than zero"),
        ("add --leg ETH:1@-5", "price above zero"),
        ("add --leg ETH:1 --stop-loss -5", "above zero"),
        ("add --leg ETH:1 --stop-z 3", "no spread"),
        ("add --leg ETH:1 --at 2020-01-01", "give the price"),
        ("add --leg ETH:1 --at 2999-01-01", "in the future"),
        ("close SOL --price SOL@90 --at 2999-01-01", "in the future"),
        ("close nothing", "no position 'nothing'"),
        ("close SOL --leg SOL:3", "cannot be reduced by 3"),
        ("close SOL --leg ETH:1", "holds no ETH"),
        ("close SOL --at 2024-01-01", "cannot be earlier"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_nothing(desk, words, cause):
    desk.run("add --leg SOL:2")
    before = desk.rows()
    assert cause in desk.run(words, status=1)
    assert desk.rows() == before


def test_a_position_without_a_spread_still_gets_a_stop(desk):
    assert "stop at a loss of 110.00" in desk.run("add --leg SOL:10")
    assert "no stop" in desk.run("add --leg ETH:1 --stop-loss off")


@pytest.mark.parametrize(
    ("change", "guarded"),
    [
        ("close AAA/BBB --leg BBB:10", True),
        ("close AAA/BBB --leg BBB:8", True),
        ("add --to AAA/BBB --leg W000:50", True),
        ("close AAA/BBB --share 80", False),
    ],
)
def test_legs_that_leave_their_spread_get_a_stop_loss(tmp_path, capsys, change, guarded):
    desk = Desk(tmp_path, capsys, market_with_pair(0))
    desk.run("add --leg AAA:10 --leg BBB:-10")
    assert ("stop at a loss of" in desk.run(change)) == guarded


def test_legs_filled_across_a_close_share_a_spread_and_a_slip_in_an_export_is_refused(tmp_path, capsys):
    prices = market_with_pair(0)
    desk = Desk(tmp_path, capsys, prices)
    assert "stop at z" in desk.load(
        f"asset,quantity,time\nAAA,1,{iso(prices.times[900])}\nBBB,-1,{iso(prices.times[901])}\n"
    )
    exported = desk.run("export")
    assert "lacks its quantity" in desk.load(exported.replace(",AAA,1.0,", ",AAA,N/A,"), status=1)
    assert "exported with AAA and BBB" in desk.load(exported.replace(",BBB,", ",bbb,"), status=1)


def test_rules_are_added_listed_and_removed(desk):
    listing = desk.run("add ratio eth btc --above 0.05", command="rules")
    assert "ETH/BTC  ratio above 0.05" in listing
    assert "needs --above" in desk.run("add price SOL", command="rules", status=1)
    assert "two different assets" in desk.run("add stretched SOL", command="rules", status=1)
    assert desk.run(f"remove {listing.split()[0]}", command="rules") == "No rules.\n"


def test_small_prices_and_time_limits_are_confirmed_as_typed(desk):
    assert "above 0.000000000125" in desk.run("add ratio SOL BTC --above 1.25e-10", command="rules")
    assert "time limit of 60 hours" in desk.run("add --leg SOL:1 --time-limit 60h")
    assert "time limit of 7 days" in desk.run("add --leg ETH:1 --time-limit 7d")


def test_an_imported_stock_has_the_costs_of_one_that_is_added(tmp_path, capsys):
    times = START_MS + DAY_MS * np.array([day for day in range(40) if day % 7 < 5])
    closes = 100 + np.arange(2.0 * len(times)).reshape(-1, 2)
    desk = Desk(tmp_path, capsys, Prices(times, ("KO", "PEP"), closes, DAY_MS))
    desk.run("add --leg KO:10 --at 2024-01-03")
    desk.load("asset,quantity,time\nKO,10,2024-01-03\n")
    added, imported = desk.rows()
    assert imported["costs"] == added["costs"]


def test_a_position_of_longer_bars_is_news_from_the_moment_of_its_import(tmp_path):
    hourly = market_with_pair(0)
    daily = Position("p1", (Fill(START_MS, "AAA", 1, 100),), START_MS, START_MS, DAY_MS)
    (tmp_path / "book.txt").write_text(csv_text(book_rows([daily])))
    source = write_file(tmp_path, hourly)
    (found,) = import_sheet(tmp_path / "book.txt", FileSource(()), source, usual_costs, lambda *_: None)
    assert found.recorded_ms + found.interval_ms == hourly.times[-1] + hourly.interval_ms


@pytest.mark.parametrize(("whole", "stop_loss"), [(True, 470), (False, None)])
def test_a_whole_hedge_without_a_spread_gets_a_stop_loss(whole, stop_loss):
    orders = [Order("ETH", 1), Order("BTC", -0.04)]
    position = hedge_position(PRICES, orders, int(PRICES.times[-1]), Costs(), "ETH", whole)
    assert (position.spread, position.rules.stop_loss) == (None, stop_loss)


def test_a_rule_on_a_perpetual_goes_to_the_perpetuals_book(capsys):
    with LocalExchange(market_with_pair(0)) as exchange:
        source = ["--exchange", "binance", "--interval", "1h", "--url", exchange.url]
        assert main.main(["rules", "add", "price", "AAA/USDT:USDT", "--below", "1", *source]) == 0
    capsys.readouterr()
    assert main.main(["rules", "list", "--market", "perp", *source]) == 0
    assert "price below 1" in capsys.readouterr().out


def test_the_totals_of_a_book_in_dollars_are_in_cents(desk):
    desk.run("add --leg SOL:10@110.008412 --fee 0 --slippage 0")
    assert "Open -0.08 · Realised +0.00" in desk.run("list")
