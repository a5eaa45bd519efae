"""What a table's first numbers show, whatever its columns are called. Values are (rows, columns)."""

from itertools import permutations

import numpy as np

from models.arrays import Floats, Mask

_FEWEST_ROWS = 20


def is_range(values: Floats, share: float = 0.8) -> bool:
    """Whether the first two columns are a high and a low around the others, in `share` of the rows."""
    rows = _priced(values)
    if not len(rows) or rows[:, 0].sum() > 1.5 * rows[:, 1].sum():
        return False
    return bool(np.mean((rows[:, 0] == rows.max(axis=1)) & (rows[:, 1] == rows.min(axis=1))) >= share)


def has_candles(values: Floats) -> bool:
    """Whether three or four neighbouring columns are one asset's bars, and not assets of a similar price."""
    starts = range(values.shape[1] - 2)
    return any(_is_candle(_priced(values[:, start : start + width])) for start in starts for width in (3, 4))


def move_like_volumes(values: Floats) -> Mask:
    """The columns that leap from row to row and yet go nowhere, beside others that move far less."""
    logs = [np.log(column[(column > 0) & np.isfinite(column)]) for column in values.T]
    steps = np.array([np.median(np.abs(np.diff(each))) if len(each) >= _FEWEST_ROWS else 0 for each in logs])
    jumpy = np.array(
        [step > 0.12 and each.std() < 2.5 * step for each, step in zip(logs, steps, strict=True)]
    )
    others = steps[~jumpy & (steps > 0)]
    return jumpy & (steps > 8 * np.median(others) if len(others) else False)


def _is_candle(rows: Floats) -> bool:
    low, *inner, high = np.argsort(rows.sum(axis=0))
    if len(rows) < 5 or not is_range(rows[:, [high, low, *inner]], share=1):
        return False
    # A close lands anywhere between its low and high. An asset between two others drifts, or leaves them.
    places = (rows[:, inner] - rows[:, [low]]) / np.maximum(rows[:, [high]] - rows[:, [low]], 1e-300)
    if len(rows) >= _FEWEST_ROWS and np.abs(np.diff(places, axis=0)).mean(axis=0).max() > 0.2:
        return True
    # Or a bar opens at the close before it, and goes either way from there.
    return any(
        np.ptp(np.sign(opens - closes)) == 2
        and np.abs(opens[1:] - closes[:-1]).sum() < 0.2 * np.abs(np.diff(closes)).sum()
        for opens, closes in permutations(rows[:, inner].T, 2)
    )


def _priced(values: Floats) -> Floats:
    return values[((values > 0) & np.isfinite(values)).all(axis=1)]
