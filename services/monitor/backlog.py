"""An engine and the bars that it has yet to score."""

from services.core.alerts import Alert
from services.core.prices import Prices
from services.engine.engine import Engine
from services.sources.spec import ExchangeSource, FileSource, Source

KEPT_BARS = 5_000
"""Enough for the longest reference and recent windows."""
KEPT_PRICES = 5_000_000
"""A price takes 70 to 78 bytes of history, so these take up to 390 MB."""

_STEP_WORK, _STEP_BARS = 200_000, (2, 384)  # A bar costs about assets squared: a step lasts near 0.1 s.
# Steps for alerts alone last up to a second. In shorter ones, the cores would often wait for each other.
_ALERTS_ONLY_SCALE = 160


class Backlog:
    """Scores in short steps, so that the monitor can answer and show progress between them."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.snapshot = engine.snapshot()
        self._prices: Prices | None = None
        self._done = 0

    @property
    def busy(self) -> bool:
        return self._prices is not None

    @property
    def share(self) -> float | None:
        """The share of the given bars that has been scored; None while idle."""
        return self._done / len(self._prices) if self._prices else None

    def give(self, prices: Prices) -> None:
        """Queue bars to be scored. Call it only while idle."""
        self._prices, self._done = prices or None, 0

    def step(self) -> list[Alert]:
        """Score the next few bars, and return their alerts."""
        if not (prices := self._prices):
            return []
        fewest, most = _STEP_BARS
        start = self._done
        work = _STEP_WORK * (1 if self.engine.kl_scores else _ALERTS_ONLY_SCALE)
        self._done += min(max(work // len(prices.assets) ** 2, fewest), most)
        if self._done >= len(prices):
            self._prices = None
        alerts = self.engine.advance(prices[start : self._done])
        self.snapshot = self.engine.snapshot()
        return alerts


def bars_to_keep(source: Source, assets: int) -> int:
    """All of a file, and of the history asked of an exchange, as far as `KEPT_PRICES` allows."""
    affordable = max(KEPT_PRICES // assets, KEPT_BARS)
    if isinstance(source, FileSource):
        return affordable
    return min(max(source.history if isinstance(source, ExchangeSource) else 0, KEPT_BARS), affordable)
