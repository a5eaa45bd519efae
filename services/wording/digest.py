"""The words of a summary: a line each for the market, the book and the alerts."""

from services.core.events.digest import Digest
from services.core.names import listed
from services.wording.book import money
from services.wording.numbers import percent

_NEWS = {
    "stop": "Stop crossed",
    "loss": "Kept losing",
    "unwatched": "Not watched for a time",
    "hedge": "Hedge broke",
    "target": "Level reached",
}


def digest_lines(event: Digest) -> list[str]:
    return [line for line in (_market(event), _book(event), _alerts(event)) if line]


def _market(event: Digest) -> str:
    if event.typical_move is None or not (event.best and event.worst):
        return "Market: there are no prices to compare."
    best, worst = (f"{move.asset} {percent(move.log_return)}" for move in (event.best, event.worst))
    return f"Market: the typical asset moved {percent(event.typical_move)}. Best {best}, worst {worst}."


def _book(event: Digest) -> str:
    if not (event.open_positions or event.book_news or event.profit_change is not None):
        return ""
    change = ""
    if event.profit_change is not None:
        verb = "lost" if event.profit_change < 0 else "gained"
        change = f"{verb} {money(abs(event.profit_change))} in this time after costs, "
    news = "".join(f" {_NEWS[what]}: {listed(names)}." for what, names in event.book_news)
    earlier = [name for name in event.past_stop if name not in dict(event.book_news).get("stop", ())]
    stopped = f" Still past the stop: {listed(earlier)}." if earlier else ""
    return f"Your book: {change}{event.open_positions:,} open.{stopped}{news or ' No new alerts.'}"


def _alerts(event: Digest) -> str:
    if not event.loud_alerts:
        return "Alerts on the watchlist: none was major."
    gravest = listed(event.gravest, len(event.gravest))
    return f"Alerts on the watchlist: {event.loud_alerts:,} major or critical, above all {gravest}."
