"""The stored book, as the desk's risk and hedges take it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from services.book.review import Review
from services.core.prices import Prices

if TYPE_CHECKING:
    from services.desk.risk import Holdings


def holdings_of(reviews: Iterable[Review]) -> "Holdings":
    """What each open position is worth. Positions with one name are told apart by their ids."""
    held = [review for review in reviews if review.values]
    names = Counter(review.position.name for review in held)
    return {
        each.position.name + (f" ({each.position.id})" if names[each.position.name] > 1 else ""): each.values
        for each in held
    }


def with_held(watchlist: Prices, held: Prices) -> Prices:
    """The watchlist's prices, with the held assets that it lacks, and any newer bars that they have."""
    if not len(watchlist):
        return held
    others = tuple(asset for asset in held.assets if asset not in watchlist.assets)
    held = held[held.times >= watchlist.times[0]]
    times, assets = np.union1d(watchlist.times, held.times), watchlist.assets + others
    if not others and len(times) == len(watchlist):
        return watchlist
    closes = np.full((len(times), len(assets)), np.nan)
    for part in (held, watchlist):
        rows, given = np.searchsorted(times, part.times), part.select(assets).closes
        closes[rows] = np.where(np.isnan(given), closes[rows], given)
    volumes = None
    if watchlist.volumes is not None:
        volumes = np.full(closes.shape, np.nan)
        volumes[np.searchsorted(times, watchlist.times), : len(watchlist.assets)] = watchlist.volumes
    return replace(watchlist.select(assets), times=times, closes=closes, volumes=volumes)
