"""Plays files and the demo as if their bars were closing now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from threading import Event

import numpy as np

from services.prices import Prices
from services.sources import demo
from services.sources.feed import FeedEvent, FeedState, FeedStatus, Progress, Sealed, Stopped

BARS_PER_SECOND = 3.0
PLAYED_BARS = 300
"""Of a file. The bars before them are history."""

_DEMO_CALM_BARS = 6  # Played before the first break, so that the user sees it happen.
_THE_END = "The last bar has been played."

Recording = tuple[Prices, Iterable[Prices]]
"""The history, and the bars to play after it."""


@dataclass(frozen=True)
class ReplayFeed:
    load: Callable[[Progress], Recording]
    label: str
    bars_per_second: float = BARS_PER_SECOND

    def run(self, emit: Callable[[FeedEvent], None], stop: Event) -> None:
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
class UnpacedFeed:
    load: Callable[[Progress], Prices]

    def run(self, emit: Callable[[FeedEvent], None], stop: Event) -> None:
        emit(Sealed(self.load(_loading(emit, stop)), news=True))
        emit(FeedStatus(FeedState.ENDED, _THE_END))


def demo_recording(_progress: Progress) -> Recording:
    episodes = demo.episodes()
    past = demo.take(episodes, demo.PAST_EPISODES)
    return past[:-_DEMO_CALM_BARS], chain([past[-_DEMO_CALM_BARS:]], episodes)


def file_recording(prices: Prices, warm_up_bars: int) -> Recording:
    """A short file plays fewer bars, so that there are scores to see from the start."""
    past = max(len(prices) - PLAYED_BARS, 2 * warm_up_bars)
    return prices[:past], [prices[past:]]


def _loading(emit: Callable[[FeedEvent], None], stop: Event) -> Progress:
    def progress(doing: str, share: float) -> None:
        if stop.is_set():
            raise Stopped
        emit(FeedStatus(FeedState.LOADING, doing, share))

    return progress
