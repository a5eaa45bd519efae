"""The words for positions and watches. Only the crossing of a stop has the word "stop" in its reason."""

from collections.abc import Sequence
from decimal import Decimal

from models.portfolio.risk_rule import RISK_BARS
from services.book.figures import last_bar_change, leg_results, profit_at_z
from services.book.review import WIDEST_HEDGE, BookView, Condition, Review
from services.core.alerts import Alert
from services.core.book import Measure, PriceProblem, Watch
from services.core.events import book
from services.core.names import listed
from services.core.positions import Position
from services.core.times import duration, interval_name, to_datetime
from services.wording.numbers import amount, rough_money
from services.wording.words import Words

_MOST_NAMES = 30
_OVER = {
    "stop": "is back inside its limit",
    "hedge": "is hedged again: its legs have moved together for a while",
    "bad_close": "has its last alert withdrawn: the close behind it jumped and came straight back",
    "unwatched": "has prices, and is watched again",
}
_STATUS = {
    Condition.CLOSED: "Closed",
    Condition.STARRED: "Starred",
    Condition.HEDGED: "Hedged",
    Condition.OUTRIGHT: "Outright, with no hedge",
    Condition.AT_ENTRY: "At the entry",
    Condition.AT_EXIT: "At the exit",
    Condition.AT_TARGET: "Profit target reached",
    Condition.WAITING: "Waiting for prices",
    Condition.UNBALANCED: f"Unbalanced: one side is over {WIDEST_HEDGE:g} times the other",
    Condition.OVERDUE: "Past its time limit",
    Condition.PRICE_LATE: "A price is late",
    Condition.BACK_FROM_STOP: "Stop was crossed",
    Condition.HEDGE_BROKEN: "Hedge broken",
    Condition.UNWATCHED: "Not watched",
    Condition.PAST_STOP: "Past the stop",
}
_MEASURES = {
    Measure.PRICE: "price",
    Measure.RATIO: "ratio",
    Measure.KL_SCORE: "KL score",
    Measure.RISK: "risk",
}


def book_words(alert: Alert, event: book.BookEvent) -> Words:
    name = f"{'/'.join(alert.related) or 'The book'} "
    match event:
        case book.WatchMet(measure=Measure.RISK):
            limit = (
                f"has {'passed' if event.above else 'fallen below'} your risk limit of {money(event.level)}"
            )
            return Words(
                name,
                limit,
                f": one time in twenty, {RISK_BARS} bars should lose more than {money(event.value)}",
            )
        case book.WatchMet() if event.measure.has_level:
            side = "risen above" if event.above else "fallen below"
            level = f"your {_MEASURES[event.measure]} level of {price_text(event.level)}"
            return Words(
                name, f"has {side} {level}: it is {price_text(event.value)}", _when_quoted(event.quoted_ms)
            )
        case book.WatchMet():
            return Words(name, f"has become {event.measure}: its z-score is {event.value:+.1f}")
        case book.WatchIdle():
            return Words(name, f"cannot be checked against your rule: {problem_text(event.problem)}")
        case book.BookRestored():
            kept = (
                f"Still watched: {listed(event.kept, _MOST_NAMES)}."
                if event.kept
                else "It holds nothing now."
            )
            lost = (
                f"Lost, so record them again: {listed(event.lost, _MOST_NAMES)}."
                if event.lost
                else "Nothing is known to be lost."
            )
            return Words("", f"Your book was damaged. {lost}", f" {kept} {event.cause}")
        case book.BookUnreadable():
            return Words("", "Your book cannot be read, so positions may go unwatched.", f" {event.cause}")
        case _:
            return Words(f"{event.position.name} ", _position_lead(event), _position_facts(event.position))


def status(review: Review) -> str:
    text = _STATUS[review.condition]
    if review.problem:
        return f"{text}: {problem_text(review.problem)}"
    if review.condition is Condition.HEDGED and review.position.spread is None:
        return "Balanced in value, with no spread to test"
    if review.condition is Condition.HEDGED and not review.hedge_tested:
        return f"Hedge tested on {interval_name(review.position.interval_ms)} bars only"
    return text


def present_text(review: Review) -> str:
    """Such as ``hedged, z -3.2, profit +12.17``."""
    valued, parts = review.valuation, [_STATUS[review.condition].lower()]
    parts += [] if valued.z is None else [f"z {valued.z:+z.1f}"]
    parts += [] if review.position.is_star else [f"profit {money(valued.profit, signed=True)}"]
    return ", ".join(parts)


def problem_text(problem: PriceProblem) -> str:
    names, has = listed(problem.assets), "has" if len(problem.assets) == 1 else "have"
    match problem.cause:
        case "no_prices":
            return f"{names} {has} had no price for {problem.bars:,} bars"
        case "gone":
            return f"{names} {has} no prices here any more, as after a delisting or a halt"
        case "frozen":
            return f"{names} {has} had the same price for {problem.bars:,} bars"
        case "other_scale":
            ratio = amount(problem.ratio or 0)
            return f"the price of {names} is {ratio} times its last: a bad price, or a redenomination"
        case "too_few":
            return f"{names} {has} too few recent prices to be counted"
        case "split":
            return f"{names} seems to have split. Close the position, and record it in the new shares"
        case "not_listed":
            return f"the watchlist lacks {names}"


def rules_text(position: Position) -> str:
    """Such as ``stop at z 4, exit at z 0.5``."""
    rules = position.rules
    levels = {name: getattr(rules.levels, name) for name in ("stop", "entry", "exit") if position.spread}
    parts = [f"stop at a loss of {money(rules.stop_loss)}"] if rules.stop_loss else []
    parts += [f"{name} at z {level:g}" for name, level in levels.items() if level is not None]
    parts += [f"target of {money(rules.take_profit)}"] if rules.take_profit else []
    parts += [f"time limit of {duration(rules.time_limit_ms, exact=True)}"] if rules.time_limit_ms else []
    has_stop = rules.stop_loss or levels.get("stop") is not None
    return ", ".join(parts if has_stop else ["no stop", *parts])


def funding_text(review: Review, brief: bool = False) -> str:
    """Such as ``funding -3.20``. Unless `brief`, says where the flat rate stands in."""
    funding = to_cents(review.valuation.funding, review.position.stake)
    parts = [f"funding {money(funding, signed=True)}"] if review.funding.legs else []
    rate = 100 * review.position.costs.daily_carry
    if review.has_flat_carry and rate and not brief:
        parts.append(
            f"a flat carry of {rate:g}% a day stands in {'where none is known' if parts else 'for funding'}"
        )
    return ", ".join(parts)


def watch_text(watch: Watch) -> str:
    if not watch.measure.has_level:
        return f"becomes {watch.measure}"
    return f"{_MEASURES[watch.measure]} {'above' if watch.above else 'below'} {price_text(watch.level)}"


def legs_text(position: Position) -> str:
    """What is held, at its entry prices. For a closed position, what was held last."""
    if position.is_star:
        return f"{position.name}, starred"
    legs = next((legs for _, legs in reversed(position.holdings) if any(leg.quantity for leg in legs)), ())
    held = [
        f"{leg_text(leg.asset, leg.quantity)} at {price_text(leg.entry_price)}"
        for leg in legs
        if leg.quantity
    ]
    return ", ".join(held) or position.name


def leg_profits_text(review: Review) -> str:
    """Such as ``profit by leg: ETH +120.00, BTC -80.00``. Empty for fewer than two legs."""
    stake, legs = review.position.stake, leg_results(review)
    profits = ", ".join(f"{leg.asset} {money(to_cents(leg.profit, stake), signed=True)}" for leg in legs)
    return f"profit by leg: {profits}" if len(legs) > 1 else ""


def exits_text(closed: Review) -> str:
    """Such as ``long 2 ETH from 2,000 to 2,190``."""
    return ", ".join(
        f"{leg_text(leg.asset, leg.quantity)} from {price_text(leg.entry_price)} to {price_text(leg.price)}"
        for leg in leg_results(closed)
    )


def z_stop_text(review: Review, level: float | None) -> str:
    """What a stop at this z-score stands for in money. Empty where that cannot be said."""
    spread = review.position.spread
    if level is None or spread is None or (profit := profit_at_z(review, level)) is None:
        return ""
    result = f"{'loss' if profit < 0 else 'profit'} of about {rough_money(abs(profit))}"
    return f"z {level:g} is a {result}, if {spread.a.name} alone moves"


def standing_text(view: BookView) -> str:
    """Each position's profit at the newest close, the worst first. Empty if nothing is held."""
    held = sorted((each for each in view.reviews if each.values), key=lambda each: each.valuation.profit)
    if not (held and view.prices):
        return ""
    parts = []
    for each in held:
        change = last_bar_change(each, view.prices)
        in_bar = "" if change is None else f" ({money(change, signed=True)} in that bar)"
        parts.append(f"{each.position.name} {money(each.valuation.profit, signed=True)}{in_bar}")
    when = f"{to_datetime(max(each.bar_ms for each in held)):%d %b %H:%M} UTC"
    return f"Your profit, {when}: {', '.join(parts)}."


def totals_text(view: BookView) -> str:
    if not (trades := [position for position in view.book.positions if position.fills]):
        return ""
    totals = view.totals
    open_, realised, costs, net = (
        to_cents(each, trades[-1].stake)
        for each in (totals.open_profit, totals.realised, totals.costs, totals.net_profit)
    )
    return (
        f"Open {money(open_, True)} · Realised {money(realised, True)} · Costs {money(costs)} · "
        f"Net {money(net, True)} · Long {money(totals.long)} · Short {money(totals.short)}"
    )


def import_text(added: Sequence[Position], found: int) -> str:
    """Say how many positions were imported, and list the first, so that a misread shows at once."""
    lines = [f"Imported {len(added):,} position{'s' * (len(added) != 1)}."]
    if len(added) < found:
        lines[0] += f" The book already had the other {found - len(added):,}, which stay as they are."
    lines += [
        f"{each.id}: {legs_text(each)}; {rules_text(each) if each.closed_ms is None else 'closed'}."
        for each in added[:_MOST_NAMES]
    ]
    return "\n".join(lines)


def leg_text(asset: str, quantity: float) -> str:
    return f"{'long' if quantity > 0 else 'short'} {quantity_text(abs(quantity))} {asset}"


def quantity_text(quantity: float) -> str:
    """A quantity as it was typed, and never with an exponent."""
    return f"{quantity:,.10f}".rstrip("0").rstrip(".")


def price_text(price: float) -> str:
    """Seven significant digits at most, which is all that an exchange quotes."""
    return f"{Decimal(f'{price:.7g}'):,f}"


def money(value: float, signed: bool = False) -> str:
    """To the cent. Small amounts, as in a book that is quoted in BTC, keep four digits."""
    text = amount(abs(value)).rstrip("0") if 1e-8 <= abs(value) < 0.1 else f"{abs(value):,.2f}"
    return ("-" if value <= -1e-8 else "+" * signed) + text


def to_cents(value: float, stake: float) -> float:
    """Drop the fractions of a cent that `money` would show, unless the stake is small enough to need them."""
    return round(value, 2) if stake >= 100 and abs(value) < 0.1 else value


def _position_lead(event: book.PositionEvent) -> str:
    valued = event.position
    match event:
        case book.StopCrossed():
            parts = (
                [f"the loss of {money(-valued.profit)} has passed {money(event.loss_limit)}"]
                if event.loss_limit
                else []
            )
            parts += (
                [f"the z-score of {valued.z:+.2f} has passed {event.z_level:g}"]
                if event.z_level is not None
                else []
            )
            return f"crossed its stop: {', and '.join(parts)}"
        case book.LossGrew():
            before, now = (money(each, signed=True) for each in (event.earlier_profit, valued.profit))
            return f"keeps losing: its profit has fallen from {before} to {now}"
        case book.HedgeBroken():
            a, b = event.sides
            return (
                f"has a broken hedge: {a} no longer follows {b} as it did. The slope of its returns went "
                f"from {event.usual_slope:.2f} to {event.slope:.2f}, and unhedged moves are "
                f"{event.times_usual_noise:.1f} times their usual size"
            )
        case book.Unwatched():
            return f"cannot be watched: {problem_text(event.problem)}"
        case book.TroubleOver():
            return _OVER[event.trouble]
        case book.TargetReached(rule="take_profit"):
            return f"reached its profit target of {money(event.level)}"
        case book.TargetReached(rule="time_limit"):
            return f"reached its time limit of {duration(round(event.level), exact=True)}"
        case book.TargetReached():
            return f"crossed its {event.rule} level of {event.level:g}, at a z-score of {valued.z:+.2f}"


def _position_facts(valued: book.Valuation) -> str:
    if not valued.legs:
        return _when_quoted(valued.quoted_ms) or "."
    legs = ", ".join(
        f"{leg_text(leg.asset, leg.quantity)} marked at {price_text(leg.price)}" for leg in valued.legs
    )
    received = to_cents(valued.funding, sum(abs(leg.value) for leg in valued.legs))
    funding = f", with funding of {money(received, signed=True)}" if received else ""
    facts = f". Profit {money(valued.profit, signed=True)} before costs{funding}, on {legs}"
    return facts + (_when_quoted(valued.quoted_ms) or ".")


def _when_quoted(time_ms: int | None) -> str:
    return "" if time_ms is None else f". At live prices of {to_datetime(time_ms):%H:%M:%S} UTC."
