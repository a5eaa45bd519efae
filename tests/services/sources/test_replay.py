from threading import Event

import numpy as np
import pytest

from services.core.errors import UserError
from services.core.progress import Stopped
from services.core.warm_up import WARM_UP_BARS
from services.sources.demo import demo_prices
from services.sources.feed import FeedState, FeedStatus, Sealed
from services.sources.opening import open_feed
from services.sources.spec import DemoSource
from tests.services.monitor.helpers import market, write_file


def play(source, stop_after=None):
    events, stop = [], Event()

    def emit(event):
        events.append(event)
        if len(events) == stop_after:
            stop.set()

    open_feed(source, bars_per_second=1e6).run(emit, stop)
    states = [event.state for event in events if isinstance(event, FeedStatus)]
    return [event for event in events if isinstance(event, Sealed)], states


def test_a_file_is_all_history_and_then_stands_still(tmp_path):
    (history,), states = play(write_file(tmp_path, market(1_200)))
    assert (len(history.prices), history.news) == (1_200, False)
    assert states[-1] is FeedState.ENDED
    assert FeedState.LIVE not in states


def test_a_short_file_has_scores_from_the_start(tmp_path):
    (history, *_), states = play(write_file(tmp_path, market(WARM_UP_BARS + 60)))
    assert len(history.prices) > WARM_UP_BARS
    assert states[-1] is FeedState.ENDED


def test_a_file_too_short_to_score_is_refused(tmp_path):
    with pytest.raises(UserError, match="bars"):
        play(write_file(tmp_path, market(20)))


def test_loading_can_be_cancelled(tmp_path):
    stop = Event()
    stop.set()
    with pytest.raises(Stopped):
        open_feed(write_file(tmp_path, market(400))).run(lambda _: None, stop)


def test_the_window_and_one_shot_commands_see_the_same_demo():
    batches, states = play(DemoSource(), stop_after=300)
    closes = np.concatenate([batch.prices.closes for batch in batches])
    np.testing.assert_array_equal(closes, demo_prices(len(closes)).closes)
    assert set(states) == {FeedState.REPLAY}
