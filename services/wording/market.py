"""The words for what the engine finds."""

import math

from models.outlook.outcomes import HORIZON_BARS, TROUBLE
from services.core.alerts import Alert, Kind
from services.core.events import market
from services.core.names import listed
from services.core.times import duration
from services.engine.track_record import TrackRecord
from services.wording.numbers import percent, percent_size
from services.wording.repairs import bad_close_words, ratio_text, split_words
from services.wording.words import Words

TROUBLE_WORDS = (
    f"Trouble means own moves of {TROUBLE:g} times usual or more over the next {HORIZON_BARS} bars."
)
_PAUSE_OF_ONE = {
    "froze": "{names}'s price has not changed for {bars:,} bars. It sits out until it moves again",
    "halted": "{names} has had no price for {bars:,} bars: halted or delisted. It sits out meanwhile",
    "resumed": "{names} moves again after {bars:,} bars. It rejoins once it has enough good bars",
}
_PAUSE_OF_MANY = {
    "froze": "The prices of {names} have stopped changing. They sit out until they move again",
    "halted": "Prices have stopped for {names}. They sit out until they trade again",
    "resumed": "{names} move again. They rejoin once they have enough good bars",
}


def market_words(alert: Alert, event: market.MarketEvent) -> Words:
    names, alone = listed(alert.assets), alert.asset is not None
    match event:
        case market.Break() | market.RiskRaised():
            return _break_words(alert, event)
        case market.BreakEnded():
            return _ending_words(names, event)
        case market.MarketShock():
            move = f"{percent(event.log_return)} in one bar, {event.times_usual:.0f} times the usual"
            return Words("", f"Market-wide shock: the typical asset moved {move}")
        case market.MarketFall():
            move = f"{percent(event.log_return)} in {_bars(event.bars)}"
            return Words("", f"The whole market is falling: the typical asset moved {move}")
        case market.ManyBreaks():
            return Words("", f"Relations are breaking across the market, most lately for {names}")
        case market.PricePause():
            text = (_PAUSE_OF_ONE if alone else _PAUSE_OF_MANY)[event.change]
            return Words("", text.format(names=names, bars=event.bars))
        case market.Listed() if alone:
            return Words(f"{names} ", "is newly listed. It joins once it has enough bars")
        case market.Listed():
            return Words("", f"{names} are newly listed. They join once they have enough bars")
        case market.ScaleChanged() if alone:
            ratio = ratio_text(event.ratio)
            return Words(
                "",
                f"{names}'s price is {ratio} times its last: a redenomination, another asset or a bad price",
                ". It starts afresh, and joins once it has enough bars",
            )
        case market.ScaleChanged():
            return Words("", f"The prices of {names} jumped to another scale. They start afresh")
        case market.BadClose():
            withdrawn = ", and its alert is withdrawn" if event.withdraws_alert else ""
            return Words(
                f"{names} ", f"had a bad close: {bad_close_words(event)}", f". It is left out{withdrawn}"
            )
        case market.Split():
            return Words(
                f"{names} ",
                split_words(event),
                ". Its earlier prices are adjusted. If there was no split, the move is real",
            )
        case market.Outage():
            lasted = duration(event.lasted_ms)
            return Words("", f"Prices are back after an outage: no asset had one for {lasted}")
        case market.PinTooShort():
            few = f"fewer than {event.fewest_bars} loaded bars"
            return Words("", f"The pinned period holds {few}, so the reference rolls on")


def _break_words(alert: Alert, event: market.AssetTrouble) -> Words:
    first, *others = event.symptoms
    lead = _clause(first, listed(alert.related[:2]) or "the market", event.bars)
    if not event.clear and event.kind is Kind.BREAK:
        lead = f"shows several small signs of change. Above all, it {lead}"
    neighbours = "them" if len(alert.related) > 1 else "it"
    rest = "".join(f"; it also {_clause(each, neighbours, event.bars)}" for each in others)
    return Words(
        f"{alert.asset} ", lead, rest + (f". {_outlook_words(event.outlook)}" if event.outlook else "")
    )


def _outlook_words(outlook: market.Outlook) -> str:
    horizon = _bars(outlook.bars) if outlook.horizon_ms is None else duration(outlook.horizon_ms)
    multiple, either_way = f"{outlook.times_usual:.1f} times usual", percent_size(outlook.range)
    return f"Expect own moves of {multiple} for {horizon}, about {either_way} either way"


def track_record_words(record: TrackRecord) -> str:
    if not record.alerts:
        return "No loud alert here has a known outcome yet."
    share, at_random = record.alerts_followed / record.alerts, record.bars_followed / record.bars
    alerts = f"{record.alerts_followed:,} of {record.alerts:,} loud alert{'s' * (record.alerts != 1)}"
    return f"Trouble followed {alerts} ({share:.0%}), against {at_random:.0%} of all bars."


def _clause(symptom: market.Symptom, others: str, bars: int) -> str:
    before, after, span = symptom.before, symptom.after, _bars(bars)
    figures = f"{after:z.1f} over {span}, against {before:z.1f} before"
    match symptom.change:
        case "level":
            verb = "ran {} ahead of" if after > before else "fell {} behind"
            gap = percent_size(abs(math.exp(after) - math.exp(before)))
            return f"{verb.format(gap)} {others} in {span} ({percent(after)} against {percent(before)})"
        case "slope":
            verb = _slope_verb(before, after).format(others)
            return f"{verb}: a beta of {figures}"
        case "lag":
            verb = "follows {} a bar late" if after > before else "swings back a bar after {}"
            return f"{verb.format(others)}: a lagged beta of {figures}"
        case "link":
            verb = "began moving with" if after > before else "began moving against"
            verb = "stopped moving with" if before > abs(after) else verb
            return f"{verb} {symptom.partner}: net of the market, a correlation of {figures}"
        case "spread":
            verb = "strays further from" if after > before else "keeps closer to"
            return f"{verb} {others}: by {after:.2%} a bar over {span}, against {before:.2%} before"


def _bars(count: int) -> str:
    return "one bar" if count == 1 else f"{count:,} bars"


def _slope_verb(before: float, after: float) -> str:
    if after > before:
        return "amplifies the moves of {}"
    if after < -0.3:
        return "turned against {}"
    return "stopped following {}" if after < before / 2 else "follows {} less"


def _ending_words(asset: str, event: market.BreakEnded) -> Words:
    lasted = duration(event.lasted_ms)
    match event.outcome:
        case "recovered":
            return Words(f"{asset} ", f"follows its neighbours as before again, after {lasted}")
        case "calmed":
            return Words(f"{asset} ", f"has calmed after {lasted}: no more trouble is expected")
        case "withdrawn":
            return Words("", f"{asset}'s alert is withdrawn: it came from a bad close")
        case "new_normal":
            return Words(
                f"{asset} ", f"has not gone back in {lasted}: its changed behaviour is the new normal"
            )
        case "no_prices":
            return Words("", f"{asset}'s incident is closed unsettled after {lasted}, for lack of prices")
