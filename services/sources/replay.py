"""Plays files and the demo as if their bars were closing now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from threading import Event

import numpy as np

from services.core.prices import Prices
from services.core.progress import Progress, Stopped
from services.sources import demo
from services.sources.feed import Caution, FeedState, FeedStatus, Held, Sealed, Update
from services.sources.spec import FileSource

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
    bars_per_second: float | None
    """None makes every bar news, and sends them all at once."""

    def run(self, emit: Callable[[Update], None], stop: Event, held: Held = dict) -> None:
        from services.core.warm_up import WARM_UP_BARS, require_scorable
        from services.sources.files.reader import read_files

        notes: list[str] = []
        prices = read_files(self.source, _loading(emit, stop), notes.append)
        require_scorable(prices)
        if notes:
            emit(Caution(" ".join(notes)))
        if self.bars_per_second is None:
            emit(Sealed(prices, news=True))
            emit(FeedStatus(FeedState.ENDED, _THE_END))
            return
        # A short file plays fewer bars, so that there are scores to see from the start.
        past = max(len(prices) - PLAYED_BARS, 2 * WARM_UP_BARS)
        recording = prices[:past], [prices[past:]]
        ReplayFeed(lambda _: recording, "Replaying past prices.", self.bars_per_second).run(emit, stop)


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
