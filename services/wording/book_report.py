"""The book as text and as plain data, for the terminal."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict

from services.book.figures import leg_results
from services.book.review import BookView, Review, closed_review, result
from services.core.positions import Position
from services.core.times import HOUR_MS, iso, to_datetime
from services.wording.book import (
    exits_text,
    funding_text,
    leg_profits_text,
    legs_text,
    money,
    problem_text,
    rules_text,
    status,
    totals_text,
    watch_text,
    z_stop_text,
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
        position = each.position
        terms = legs_text(position), rules_text(position), z_stop_text(each, position.rules.levels.stop)
        results = leg_profits_text(each), funding_text(each), " ".join(position.note.split())
        parts += [line, *_details(terms, results)]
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
    titles, *lines = table(rows, text_columns=4).splitlines()
    parts = [titles]
    for line, each in zip(lines, map(closed_review, view.journal), strict=True):
        parts += [line, *_details([exits_text(each)], [leg_profits_text(each), funding_text(each)])]
    return "\n".join([*parts, "", f"Result of all, after costs: {money(net, signed=True)}."])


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
        _position_data(each)
        | {
            "legs": [{**asdict(leg), "value": leg.value} for leg in each.valuation.legs],
            "time": iso(each.bar_ms),
            "status": status(each),
            "z": each.valuation.z,
        }
        for each in view.reviews
    ]


def journal_data(view: BookView) -> list[dict[str, Any]]:
    return [_position_data(closed_review(position)) | {"status": "Closed"} for position in view.journal]


def _position_data(review: Review) -> dict[str, Any]:
    position, profit, costs, funding = review.position, review.valuation.profit, review.costs, review.funding
    rules = position.rules
    return {
        "id": position.id,
        "name": position.name,
        "legs": [],
        "profit": profit,
        "leg_profits": {leg.asset: leg.profit for leg in leg_results(review)},
        "funding": funding.received,
        "funded": sorted(funding.legs),
        "realised": review.realised,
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


def _details(*lines: Iterable[str]) -> list[str]:
    """Indented lines below a position's row, less those that are empty."""
    joined = ("; ".join(filter(None, parts)) for parts in lines)
    return [f"{'':11}{line}" for line in joined if line]


def _gravest_first(view: BookView) -> list[Review]:
    return sorted(view.reviews, key=lambda review: review.urgency)


def _minute(time_ms: int) -> str:
    return f"{to_datetime(time_ms):%Y-%m-%d %H:%M}"
