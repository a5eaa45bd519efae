"""What each action of `lassowatch positions` does."""

import argparse
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from services.book.changes import Add, AddFills, Amend, Remove
from services.book.recording import amended_rules, fills_of, load_for_entry, open_position, with_own_rules
from services.commands.arguments import required_source, take_spelling
from services.commands.book_access import change_book, open_book, priced_book
from services.commands.desk_options import costs_from, label, print_json
from services.commands.output import progress_bar, refuse_overwriting, result_file
from services.core.book import Book
from services.core.errors import UserError
from services.core.lots import share_in_lots
from services.core.names import listed
from services.core.positions import Fill, Order, Position, trade_time
from services.core.spreadsheets import csv_text
from services.monitor.bookkeeper import Bookkeeper
from services.sources.exchange.coins import split_pair
from services.store.choices import Choices
from services.wording import book_report
from services.wording.book import import_text, legs_text, rules_text


def add(arguments: argparse.Namespace) -> None:
    source = required_source(arguments, [leg.asset for leg in arguments.leg])
    keeper = open_book(source)
    old = _find(keeper.view.book, arguments.to) if arguments.to else None
    if old and amended_rules(old, vars(arguments)) != old.rules:
        raise UserError("Change the rules of a position with: lassowatch positions set")
    with progress_bar() as progress:
        assets, prices = load_for_entry(source, [leg.asset for leg in arguments.leg], arguments.at, progress)
    orders = [leg._replace(asset=assets[leg.asset]) for leg in arguments.leg]
    if old:
        fills = _not_before(old, fills_of(prices, orders, arguments.at), arguments.at)
        traded_ms = trade_time(fills[-1].time_ms, prices.interval_ms, arguments.at)
        change_book(keeper, AddFills(old.id, fills, arguments.note, traded_ms), source)
        _confirm(arguments, keeper, old.id)
    else:
        costs = costs_from(arguments, prices)
        new = open_position(prices, orders, arguments.at, costs=costs, note=arguments.note or "")
        change_book(keeper, Add((with_own_rules(new, vars(arguments)),)))
        _confirm(arguments, keeper, new.id)


def show(arguments: argparse.Namespace) -> None:
    source = required_source(arguments)
    keeper = open_book(source) if arguments.closed else priced_book(source)
    if arguments.json:
        print_json(
            book_report.journal_data(keeper.view) if arguments.closed else book_report.open_data(keeper.view)
        )
    else:
        report = book_report.journal_text if arguments.closed else book_report.open_text
        print(report(keeper.view) + label(arguments))


def close(arguments: argparse.Namespace) -> None:
    source = required_source(arguments)
    keeper = open_book(source)
    position = _find(keeper.view.book, arguments.position)
    if not position.held:
        raise UserError(f"{position.name} holds nothing to close. To forget it: lassowatch positions remove")
    priced_book(source, keeper, first_ms=arguments.at)
    orders, prices = _closing_orders(position, arguments, keeper.view.lots), keeper.view.prices
    review = next(each for each in keeper.view.reviews if each.position.id == position.id)
    unpriced = [order.asset for order in orders if order.price is None]
    if not unpriced:
        time_ms = arguments.at or review.bar_ms
        fills = tuple(Fill(time_ms, asset, size, price or 0) for asset, size, price in orders)
    elif prices is None or (review.problem and set(unpriced) & set(review.problem.assets)):
        raise UserError(
            f"There is no good close for {listed(unpriced)}. Give each price: --price ASSET@PRICE"
        )
    else:
        fills = fills_of(prices, orders, arguments.at)
    interval_ms = prices.interval_ms if prices else position.interval_ms
    traded_ms = trade_time(min(fills[-1].time_ms, review.bar_ms), interval_ms, arguments.at)
    fills = _not_before(position, fills, arguments.at)
    change_book(keeper, AddFills(position.id, fills, arguments.note, traded_ms))
    _confirm(arguments, keeper, position.id)


def amend(arguments: argparse.Namespace) -> None:
    source = required_source(arguments)
    keeper = open_book(source)
    position = _find(keeper.view.book, arguments.position)
    rules = amended_rules(position, vars(arguments))
    change_book(
        keeper, Amend(position.id, rules, arguments.note), source if rules != position.rules else None
    )
    _confirm(arguments, keeper, position.id)


def acknowledge(arguments: argparse.Namespace) -> None:
    source = required_source(arguments)
    keeper = open_book(source)
    position = _find(keeper.view.book, arguments.position)
    incidents = [each for each in keeper.followed | keeper.stops if each.startswith(position.incident_prefix)]
    with closing(Choices(source)) as choices:
        for incident in incidents:
            choices.acknowledge(incident)
        if choices.problem:
            raise UserError(choices.problem)
    print(f"{position.name}: acknowledged." if incidents else f"{position.name} has no open alert.")


def remove(arguments: argparse.Namespace) -> None:
    keeper = open_book(required_source(arguments))
    position = _find(keeper.view.book, arguments.position)
    change_book(keeper, Remove(position.id))
    print(f"Removed {position.id}: {legs_text(position)}.")


def import_book(arguments: argparse.Namespace) -> None:
    from services.book.sheet import import_sheet

    spelling = take_spelling(arguments)
    source = required_source(arguments)
    costs_from(arguments)  # Refuses bad costs before any prices are loaded.
    keeper = open_book(source)
    with progress_bar() as progress:
        positions = import_sheet(arguments.sheet, spelling, source, partial(costs_from, arguments), progress)
    before = len(keeper.view.book.positions)
    change_book(keeper, Add(tuple(positions)))
    print(import_text(keeper.view.book.positions[before:], len(positions)))


def export_book(arguments: argparse.Namespace) -> None:
    from services.book.sheet import book_rows

    refuse_overwriting(arguments.file, arguments.sheet)
    text = csv_text(book_rows(open_book(required_source(arguments)).view.book.positions))
    with result_file(arguments.sheet) as file:
        # The byte order mark makes Excel read UTF-8.
        (file or sys.stdout.buffer).write(text.encode("utf-8-sig" if file else "utf-8"))


ACTIONS = {
    "add": add,
    "list": show,
    "close": close,
    "set": amend,
    "acknowledge": acknowledge,
    "remove": remove,
    "import": import_book,
    "export": export_book,
}


def _find(book: Book, typed: str) -> Position:
    """The position with this id, or the one open position with this name."""
    named = [each for each in book.open_positions if each.name.upper() == typed.strip().upper()]
    if len(named) > 1:
        raise UserError(
            f"Several positions are named {typed}. Give an id: {', '.join(each.id for each in named)}."
        )
    return named[0] if named else book.find(typed.strip())


def _closing_orders(
    position: Position, arguments: argparse.Namespace, lots: Mapping[str, float]
) -> list[Order]:
    """The trades that close the given legs, or else the given share of every leg."""
    held = {leg.asset: leg.quantity for leg in position.held}
    given = {_leg_name(position, name): price for name, price in arguments.price}
    parts = arguments.leg or [
        Order(asset, share_in_lots(size, arguments.share, lots.get(asset))) for asset, size in held.items()
    ]
    orders = []
    for part in parts:
        asset = _leg_name(position, part.asset)
        if not (part.quantity or arguments.leg):
            raise UserError(
                f"That share of {asset} is less than a lot. Give each quantity: --leg ASSET:QUANTITY"
            )
        price = given.get(asset) if part.price is None else part.price
        orders.append(Order(asset, math.copysign(part.quantity, -held[asset]), price))
    return orders


def _leg_name(position: Position, typed: str) -> str:
    names = {leg.asset.upper(): leg.asset for leg in position.held} | {
        leg.asset: leg.asset for leg in position.held
    }
    if asset := names.get(typed) or names.get(typed.upper()) or names.get(split_pair(typed)[0]):
        return asset
    raise UserError(f"{position.name} holds no {typed}.")


def _not_before(position: Position, fills: Sequence[Fill], at_ms: int | None) -> tuple[Fill, ...]:
    """Move fills up to the position's last: a long bar can open before a fill made on a short one."""
    last_ms = position.fills[-1].time_ms if position.fills and at_ms is None else 0
    return tuple(replace(fill, time_ms=max(fill.time_ms, last_ms)) for fill in fills)


def _confirm(arguments: argparse.Namespace, keeper: Bookkeeper, position_id: str) -> None:
    position = keeper.view.book.find(position_id)
    if getattr(arguments, "json", False):
        rows = [*book_report.open_data(keeper.view), *book_report.journal_data(keeper.view)]
        print_json(next(row for row in rows if row["id"] == position_id))
    elif position.closed_ms is None:
        print(f"{position.id}: {legs_text(position)}; {rules_text(position)}.{label(arguments)}")
    else:
        print(f"{position.id}: {book_report.result_text(position)}{label(arguments)}")
