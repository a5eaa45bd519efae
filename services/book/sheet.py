"""The book as a table with one row for each fill, to export and to import."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from services.book.recording import fills_of, load_for_entry, position_from, with_own_rules
from services.core.book import MAX_POSITIONS
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.names import listed
from services.core.positions import (
    Fill,
    FrozenSpread,
    FundingAccount,
    Levels,
    Order,
    Position,
    Rules,
)
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.times import HOUR_MS, iso
from services.sources.files.tables import TextTable, read_table
from services.sources.opening import load_held
from services.sources.spec import FileSource, Source

_NAMES = {
    "position": ("position", "id", "trade"),
    "time": ("time", "date", "datetime", "opened", "open_time", "entry_time"),
    "asset": ("asset", "symbol", "coin", "ticker"),
    "side": ("side", "direction", "action", "type"),
    "quantity": ("quantity", "qty", "size", "amount"),
    "price": ("price", "entry_price", "entry", "avg_price"),
    "note": ("note", "notes", "comment"),
    "frozen": ("frozen",),
}
_RULES = ("stop_loss", "take_profit", "time_limit_hours", "entry_z", "exit_z", "stop_z")
_SIDES = {"buy": 1, "long": 1, "b": 1, "sell": -1, "short": -1, "s": -1}


class _Frozen(msgspec.Struct):
    """What was fixed when the position was recorded, and cannot be worked out again from other bars."""

    opened_ms: int
    recorded_ms: int
    interval_ms: int
    spread: FrozenSpread | None
    costs: Costs
    funding: FundingAccount
    traded_ms: int
    assets: tuple[str, ...]
    """Of its fills, sorted, so that a slip in one of them shows."""


@dataclass(frozen=True)
class _SheetRow:
    number: int
    time_ms: int | None
    order: Order | None
    """None for a star."""
    note: str
    frozen: _Frozen | None
    rules: dict[str, float]


def book_rows(positions: Sequence[Position]) -> Iterator[list[object]]:
    """A header, then the fills. A position's first row also has its note and its rules."""
    yield ["position", "time", "asset", "quantity", "price", "note", *_RULES, "frozen"]
    for each in positions:
        rules, levels = each.rules, each.rules.levels
        frozen = _Frozen(
            each.opened_ms,
            each.recorded_ms,
            each.interval_ms,
            each.spread,
            each.costs,
            each.funding,
            each.traded_ms,
            tuple(sorted(leg.asset for leg in each.legs)),
        )
        hours = rules.time_limit_ms and rules.time_limit_ms / HOUR_MS
        limits = rules.stop_loss, rules.take_profit, hours, levels.entry, levels.exit, levels.stop
        about: list[object] = [each.note, *limits, msgspec.json.encode(frozen).decode()]
        fills = [[iso(fill.time_ms), fill.asset, fill.quantity, fill.price] for fill in each.fills]
        for cells in fills or [[iso(each.opened_ms), each.name, None, None]]:
            yield [each.id, *cells, *about]
            about = [None] * len(about)


def import_sheet(
    path: Path, spelling: FileSource, source: Source, costs: Callable[[Prices], Costs], progress: Progress
) -> list[Position]:
    """All of a file's positions, or a `UserError`. Reading the same file again gives the same ids.

    `spelling` settles what the file leaves ambiguous. `costs` gives a market's costs from its prices.
    """
    names = [name for each in _NAMES.values() for name in each]
    try:
        groups = _read_groups(read_table(path, names, spelling.encoding), spelling)
        if not 0 < len(groups) <= MAX_POSITIONS:
            raise UserError(f"It has {len(groups):,} positions, and must have 1 to {MAX_POSITIONS:,}.")
        assets, prices = _load_prices(groups, source, progress)
        positions = [_position(label, rows, assets, prices, costs) for label, rows in groups.items()]
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from error
    # Recorded now, so that the alerts of their past are not sent again.
    held = {asset: -1 for each in positions if each.closed_ms is None for asset in each.assets}
    now_ms = int(prices.times[-1]) + prices.interval_ms if prices else 0
    if held and not prices:
        bars = load_held(source, held, progress)
        now_ms = bars.through_ms + bars.prices.interval_ms
    return [replace(each, recorded_ms=max(each.recorded_ms, now_ms - each.interval_ms)) for each in positions]


def _find_columns(table: TextTable) -> dict[str, int | None]:
    """Where each known column stands. Refuses a table that lacks a needed one, or has an unknown one."""
    columns = {name: table.column(*names) for name, names in _NAMES.items()}
    columns |= {name: table.column(name) for name in _RULES}
    for needed in ("asset", "quantity"):
        if columns[needed] is None:
            raise UserError(f"It has no column named {needed}.")
    # Left out, a column such as "stop" or "buy/sell" would give another position than the one meant.
    others = [n for n, name in enumerate(table.header) if name and n not in columns.values()]
    if unknown := [repr(table.header[n]) for n in others if any(table.texts(n))]:
        known = ", ".join(name for name in columns if name != "frozen")
        raise UserError(f"Rename or remove the column {listed(unknown)}. The columns are {known}.")
    return columns


def _read_groups(table: TextTable, spelling: FileSource) -> dict[str, list[_SheetRow]]:
    """Read the rows, grouped by position. A row without one belongs to the position above it."""
    columns, count = _find_columns(table), len(table.rows)

    def texts(name: str) -> list[str]:
        return [""] * count if (column := columns[name]) is None else table.texts(column)

    def numbers(name: str) -> list[float]:
        column = columns[name]
        return [math.nan] * count if column is None else table.numbers(column, spelling.decimal).tolist()

    times = [math.nan] * count
    if columns["time"] is not None:
        times = table.times(columns["time"], spelling.day_first, spelling.timezone).tolist()
    labels, assets, sides, notes, frozen = map(texts, ("position", "asset", "side", "note", "frozen"))
    quantities, prices = numbers("quantity"), numbers("price")
    rules = {name: numbers(name) for name in _RULES}
    groups, label = defaultdict(list), ""
    for row, number in enumerate(table.row_numbers):
        label, fixed = labels[row] or label, _read_frozen(number, frozen[row])
        is_star = fixed is not None and not fixed.assets and math.isnan(quantities[row])
        order = None if is_star else _order(number, assets[row], sides[row], quantities[row], prices[row])
        given = {name: values[row] for name, values in rules.items() if not math.isnan(values[row])}
        time_ms = None if math.isnan(times[row]) else round(times[row])
        groups[label].append(_SheetRow(number, time_ms, order, notes[row], fixed, given))
    return groups


def _read_frozen(number: int, cell: str) -> _Frozen | None:
    try:
        return msgspec.json.decode(cell, type=_Frozen) if cell else None
    except ValueError as error:
        raise UserError(
            f"Row {number}'s `frozen` cell is damaged ({error}). Empty it to fit the spread again."
        ) from error


def _order(number: int, asset: str, side: str, quantity: float, price: float) -> Order:
    if not asset or math.isnan(quantity):
        raise UserError(f"Row {number} lacks its {'quantity' if asset else 'asset'}.")
    if side and (side.lower() not in _SIDES or (quantity < 0 < _SIDES[side.lower()])):
        raise UserError(
            f"Row {number} has the side {side!r} with the quantity {quantity:g}. Use buy or sell."
        )
    signed = abs(quantity) * _SIDES[side.lower()] if side else quantity
    return Order(asset, signed, None if math.isnan(price) else price)


def _load_prices(
    groups: dict[str, list[_SheetRow]], source: Source, progress: Progress
) -> tuple[dict[str, str], Prices | None]:
    """Load the bars of the typed positions, to fit their spreads. Exported ones need none."""
    rows = [row for group in groups.values() if not any(each.frozen for each in group) for row in group]
    if not rows:
        return {}, None
    first_ms = min((row.time_ms for row in rows if row.time_ms is not None), default=None)
    return load_for_entry(source, sorted({row.order.asset for row in rows if row.order}), first_ms, progress)


def _position(
    label: str,
    rows: list[_SheetRow],
    assets: dict[str, str],
    prices: Prices | None,
    costs: Callable[[Prices], Costs],
) -> Position:
    note = "; ".join(dict.fromkeys(row.note for row in rows if row.note))
    given = {name: value for row in reversed(rows) for name, value in row.rules.items()}
    for row in rows:
        if differing := [name for name, value in row.rules.items() if value != given[name]]:
            raise UserError(
                f"Rows {rows[0].number} and {row.number} are one position, but differ in "
                f"{listed(differing)}. "
                "To keep them apart, number them in a column named position."
            )
    hours = given.pop("time_limit_hours", None)
    rules: dict[str, float | None] = {
        **given,
        **({} if hours is None else {"time_limit": round(hours * HOUR_MS)}),
    }
    try:
        if frozen := next((row.frozen for row in rows if row.frozen), None):
            return _restored(label, rows, frozen, rules, note)
        assert prices is not None
        fills, time_ms = list[Fill](), None
        for row in rows:
            assert row.order
            time_ms = time_ms if row.time_ms is None else row.time_ms
            fills += fills_of(prices, [row.order._replace(asset=assets[row.order.asset])], time_ms)
        typed_ms = max((row.time_ms for row in rows if row.time_ms is not None), default=None)
        position = with_own_rules(
            position_from(prices, _by_time(fills), costs(prices), note, typed_ms), rules
        )
    except UserError as error:
        raise UserError(f"The position that begins in row {rows[0].number}: {error}") from error
    typed = ascii((label, [(row.time_ms, row.order) for row in rows]))
    return replace(position, id=f"p{hashlib.sha256(typed.encode()).hexdigest()[:8]}")


def _restored(
    label: str, rows: list[_SheetRow], fixed: _Frozen, rules: dict[str, float | None], note: str
) -> Position:
    """Rebuild an exported position as it was."""
    if not label or any(row.order and (row.time_ms is None or row.order.price is None) for row in rows):
        raise UserError("Each row of an exported position needs its position, its time and its price.")
    fills = [Fill(row.time_ms or 0, *row.order[:2], row.order.price or 0) for row in rows if row.order]
    if fixed.assets != tuple(sorted({fill.asset for fill in fills})):
        raise UserError(
            f"It was exported with {listed(fixed.assets) or 'no legs'}. "
            "To change its assets, empty its `frozen` cell."
        )
    bare = Rules(Levels(None, None, None)).with_options(rules)
    return Position(
        label,
        _by_time(fills),
        fixed.opened_ms,
        fixed.recorded_ms,
        fixed.interval_ms,
        fixed.spread,
        bare,
        fixed.costs,
        note,
        funding=fixed.funding,
        traded_ms=fixed.traded_ms,
    )


def _by_time(fills: list[Fill]) -> tuple[Fill, ...]:
    return tuple(sorted(fills, key=lambda fill: fill.time_ms))
