"""The words for what happens to a live feed."""

from services.core.alerts import Alert
from services.core.events import feed
from services.core.names import listed
from services.core.times import iso
from services.wording.words import Words


def feed_words(alert: Alert, event: feed.FeedEvent) -> Words:
    coins = listed(alert.assets)
    match event:
        case feed.FeedDied():
            return Words("", f"The feed is dead, so nothing is being watched. {event.cause}")
        case feed.MonitoringFailed():
            return Words("", f"Monitoring has stopped. {event.cause}")
        case feed.FeedRecovered():
            return Words("", f"The feed from {event.venue} has recovered, and is up to date again.")
        case feed.QuotesFailed():
            return Words(
                "",
                "Live prices have failed, so your stops and levels are checked only at each bar's close.",
                f" Asked for its tickers, {event.venue} {event.cause}.",
            )
        case feed.QuotesRecovered():
            return Words("", f"Live prices from {event.venue} are back, and are checked every few seconds.")
        case feed.BarsOutOfReach():
            first = iso(event.first_ms)
            return Words("", f"The bars before {first} are too far back to fetch from {event.venue}.")
        case feed.PastRewritten():
            return Words(
                "",
                f"{event.venue} now shows a different past for {coins}: the ticker has passed to another "
                "asset, or was redenominated.",
                " The stored prices stand, and the new series starts after a pause.",
            )
        case feed.OffGridCandles():
            return Words(
                "",
                f"{event.venue} sent {event.count:,} candles that do not begin on the UTC grid, the first at "
                f"{iso(event.first_ms)}. They were set aside.",
            )
        case feed.CoinsGone():
            return Words("", f"No more prices for {coins}: {event.venue} {event.cause}. The others go on.")
