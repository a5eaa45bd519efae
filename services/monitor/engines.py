"""Keeps the scores in step with the bars and the settings. No I/O."""

from dataclasses import dataclass

from services.core.alerts import Alert
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.engine import Engine
from services.engine.snapshot import Snapshot
from services.monitor.backlog import Backlog, bars_to_keep
from services.sources.spec import Source


@dataclass
class _Draft:
    """An engine that is scoring history, with that history and the alerts found in it so far."""

    backlog: Backlog
    prices: Prices
    found: tuple[Alert, ...] = ()


class Engines:
    """The live engine, and a draft that scores history and takes over once it has caught up.

    Until then the live one goes on, so a change of settings delays no alert. No alert depends on the KL
    scores, so those of the history are filled in afterwards.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.live: Backlog | None = None
        self._draft: _Draft | None = None
        self.backfilled: float | None = None
        """The share done, while deferred KL scores are being filled in."""

    @property
    def busy(self) -> bool:
        return self._draft is not None or not self.wants_bars

    @property
    def wants_bars(self) -> bool:
        return not self.live.busy if self.live else self._draft is None

    @property
    def share(self) -> float | None:
        """The share done of the scoring in hand, if any."""
        if self._draft:
            return 1.0 if self._draft.backlog.share is None else self._draft.backlog.share
        return self.live.share if self.live and self.live.busy else self.backfilled

    @property
    def found_so_far(self) -> tuple[Alert, ...]:
        """The draft's alerts, as long as there is no live engine."""
        return self._draft.found if self._draft and not self.live else ()

    def snapshot(self) -> Snapshot | None:
        """The live engine's, or else the draft's. None until there is a bar in it."""
        shown = self.live or (self._draft and self._draft.backlog)
        return shown.snapshot if shown and len(shown.snapshot.history) else None

    def fresh(self, prices: Prices, settings: Settings, defer: bool = False) -> Backlog:
        """A new engine for these prices. With `defer`, it leaves their KL scores for later."""
        keep_bars = bars_to_keep(self._source, len(prices.assets))
        # A deferred score needs the bars before it, so all of them must be kept.
        kl_scores = not defer or len(prices) > keep_bars
        return Backlog(Engine(prices.assets, prices.interval_ms, settings, keep_bars, kl_scores=kl_scores))

    def backfill(self) -> bool:
        """Take in the KL scores that are ready. True when the last have just come."""
        if not self.live or (self.backfilled is None and not self.live.snapshot.deferred_bars):
            return False
        before, self.backfilled = self.backfilled, self.live.engine.backfill()
        if self.backfilled != before or before is None:
            self.live.snapshot = self.live.engine.snapshot()
        return self.backfilled is None

    def close(self) -> None:
        if self.live:
            self.live.engine.close()

    def draft(self, prices: Prices, settings: Settings) -> None:
        """Begin to score this history, in place of any earlier draft."""
        backlog = self.fresh(prices, settings, defer=True)
        backlog.give(prices)
        self._draft = _Draft(backlog, prices)

    def redraft(self, settings: Settings) -> None:
        """Begin the first scoring again."""
        if self._draft:
            self.draft(self._draft.prices, settings)

    def drop_draft(self) -> None:
        self._draft = None

    def step_draft(self) -> list[Alert] | None:
        """Score a few of the draft's bars. Returns all its alerts when it has just become the live engine."""
        if not (draft := self._draft):
            return None
        if not draft.backlog.busy:
            draft.backlog.give(self._scored_meanwhile(draft))
        draft.found += tuple(draft.backlog.step())
        if draft.backlog.busy or self._scored_meanwhile(draft):
            return None
        self.close()
        self.live = self.live or draft.backlog
        self.live.engine, self.live.snapshot = draft.backlog.engine, draft.backlog.snapshot
        self._draft = self.backfilled = None
        self.backfill()
        return list(draft.found)

    def _scored_meanwhile(self, draft: _Draft) -> Prices:
        """The bars that the live engine has and the draft lacks."""
        if not self.live:
            return draft.prices[:0]
        history = self.live.snapshot.history
        return history.prices[history.bar_at(draft.backlog.snapshot.history.times[-1]) + 1 :]
