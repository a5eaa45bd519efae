"""The book as text and as plain data, for the terminal."""

from typing import Any

from msgspec.structs import asdict

from services.book.review import BookView, Review, result
from services.core.positions import FundingAccount, Position
from services.core.times import HOUR_MS, iso, to_datetime
from services.wording.book import (
    funding_text,
    legs_text,
    money,
    problem_text,
    rules_text,
    status,
    totals_text,
    watch_text,
)
from services.wording.numbers import figure, table


def open_text(view: BookView) -> str:
    if not view.reviews:
        return "No open positions."
    rows = [
        (
            each.position.id,
            each.position.name,
            status(each),
            "-" if each.position.is_star else money(each.valuation.profit, signed=True),
            figure(each.valuation.z, "+z.1f"),
        )
        for each in _gravest_first(view)
    ]
    titles, *lines = table([("Id", "Position", "Status", "Profit", "Z"), *rows], text_columns=3).splitlines()
    parts = [titles]
    for line, each in zip(lines, _gravest_first(view), strict=True):
        details = (
            legs_text(each.position),
            rules_text(each.position),
            funding_text(each),
            " ".join(each.position.note.split()),
        )
        parts += [line, f"{'':11}{'; '.join(filter(None, details))}"]
    exposure = ", ".join(f"{asset} {money(value, signed=True)}" for asset, value in view.exposure.items())
    parts += ["", totals_text(view), f"Net exposure: {exposure}"] if exposure else [""]
    return "\n".join(
        [*parts, f"At the close of the bar of {_minute(max(each.bar_ms for each in view.reviews))} UTC."]
    )


def journal_text(view: BookView) -> str:
    if not view.journal:
        return "No closed trades."
    rows = [("Id", "Position", "Closed (UTC)", "Note", "Profit", "Costs", "Result")]
    for position in view.journal:
        profit, costs = result(position)
        about = (
            position.id,
            position.name,
            _minute(position.fills[-1].time_ms),
            " ".join(position.note.split()),
        )
        rows.append((*about, money(profit, signed=True), money(costs), money(profit - costs, signed=True)))
    net = sum(profit - costs for profit, costs in map(result, view.journal))
    return f"{table(rows, text_columns=4)}\n\nResult of all, after costs: {money(net, signed=True)}."


def result_text(closed: Position) -> str:
    profit, costs = result(closed)
    net = money(profit - costs, signed=True)
    return f"{closed.name} is closed. Result {net}, after costs of {money(costs)}."


def watches_text(view: BookView) -> str:
    rows = [
        (watch.id, watch.name, watch_text(watch), f"not checked: {problem_text(problem)}" if problem else "")
        for watch in view.book.watches
        for _, problem in [view.watch_readings[watch.id]]
    ]
    return table(rows, text_columns=4) if rows else "No rules."


def open_data(view: BookView) -> list[dict[str, Any]]:
    """The JSON rows of the open positions, in the order in which they were recorded."""
    return [
        _position_data(each.position, each.valuation.profit, each.costs, each.funding)
        | {
            "legs": [{**asdict(leg), "value": leg.value} for leg in each.valuation.legs],
            "time": iso(each.bar_ms),
            "status": status(each),
            "z": each.valuation.z,
        }
        for each in view.reviews
    ]


def journal_data(view: BookView) -> list[dict[str, Any]]:
    return [
        _position_data(position, *result(position), position.funding) | {"status": "Closed"}
        for position in view.journal
    ]


def _position_data(
    position: Position, profit: float, costs: float, funding: FundingAccount
) -> dict[str, Any]:
    rules = position.rules
    return {
        "id": position.id,
        "name": position.name,
        "legs": [],
        "profit": profit,
        "funding": funding.received,
        "funded": sorted(funding.legs),
        "realised": sum(leg.realised for leg in position.legs) + funding.received,
        "costs": costs,
        "net": profit - costs,
        "opened": iso(position.opened_ms),
        "closed": None if position.closed_ms is None else iso(position.closed_ms),
        "note": position.note,
        "rules": {
            **{
                f"{name}_z": level if position.spread else None
                for name, level in asdict(rules.levels).items()
            },
            "stop_loss": rules.stop_loss,
            "take_profit": rules.take_profit,
            "time_limit_hours": rules.time_limit_ms and rules.time_limit_ms / HOUR_MS,
        },
        "fills": [
            {"time": iso(fill.time_ms), "asset": fill.asset, "quantity": fill.quantity, "price": fill.price}
            for fill in position.fills
        ],
    }


def _gravest_first(view: BookView) -> list[Review]:
    return sorted(view.reviews, key=lambda review: review.urgency)


def _minute(time_ms: int) -> str:
    return f"{to_datetime(time_ms):%Y-%m-%d %H:%M}"
