"""Feeds of past or simulated prices: a file at once, and the demo as if its bars were closing now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from threading import Event

import numpy as np

from services.core.prices import Prices
from services.core.progress import Progress, Stopped
from services.sources import demo
from services.sources.feed import Caution, FeedState, FeedStatus, Held, MarketTerms, Sealed, Update
from services.sources.spec import FileSource

BARS_PER_SECOND = 3.0

_DEMO_CALM_BARS = 6  # Played before the first break, so that the user sees it happen.
_THE_END = "There are no more bars."

Recording = tuple[Prices, Iterable[Prices]]
"""The history, and the bars to play after it."""


@dataclass(frozen=True)
class ReplayFeed:
    load: Callable[[Progress], Recording]
    label: str
    bars_per_second: float = BARS_PER_SECOND

    def run(self, emit: Callable[[Update], None], stop: Event, held: Held = dict) -> None:
        def play(prices: Prices, news: bool) -> int:
            fresh = int(np.isfinite(prices.closes[-1]).sum())
            emit(Sealed(prices, news))
            emit(FeedStatus(FeedState.REPLAY, self.label, fresh=fresh))
            return fresh

        history, to_play = self.load(_loading(emit, stop))
        fresh = play(history, news=False)
        for prices in to_play:
            for bar in range(len(prices)):
                if stop.wait(1 / self.bars_per_second):
                    return
                fresh = play(prices[bar : bar + 1], news=True)
        emit(FeedStatus(FeedState.ENDED, _THE_END, fresh=fresh))


@dataclass(frozen=True)
class FileFeed:
    source: FileSource
    is_news: bool
    """Whether its bars count as closing now, and not as history. Either way they come at once."""

    def run(self, emit: Callable[[Update], None], stop: Event, held: Held = dict) -> None:
        from services.core.warm_up import require_scorable
        from services.sources.files.reader import read_files

        notes: list[str] = []
        prices = read_files(self.source, _loading(emit, stop), notes.append)
        require_scorable(prices)
        if notes:
            emit(Caution(" ".join(notes)))
        if prices.funding:
            emit(MarketTerms(prices.assets, prices.funding, prices.lots))
        emit(Sealed(prices, self.is_news))
        emit(FeedStatus(FeedState.ENDED, _THE_END, fresh=int(np.isfinite(prices.closes[-1]).sum())))


def demo_recording(_progress: Progress) -> Recording:
    episodes = demo.episodes()
    past = demo.take(episodes, demo.PAST_EPISODES)
    return past[:-_DEMO_CALM_BARS], chain([past[-_DEMO_CALM_BARS:]], episodes)


def _loading(emit: Callable[[Update], None], stop: Event) -> Progress:
    def progress(doing: str, share: float) -> None:
        if stop.is_set():
            raise Stopped
        emit(FeedStatus(FeedState.LOADING, doing, share))

    return progress
