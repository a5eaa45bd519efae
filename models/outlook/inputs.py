"""The inputs of the forecast: how large an asset's moves have lately been, in units of its usual."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import kernel
from models.median import median_in_place
from models.outlook.own_moves import OwnMoves


class Signal(IntEnum):
    """What the moving averages are taken of."""

    OWN_SIZE = 0
    OWN_SQUARE = 1
    RESIDUAL_SIZE = 2
    """Of the return less the lasso's prediction."""
    NEIGHBOURS_SIZE = 3
    """Of the lasso's prediction less what the market implied: the neighbours' own moves."""
    TREND_SIZE = 4
    """Of the own move over `TREND_BARS`, which is smaller where moves tend to reverse."""
    MARKET_SIZE = 5


HALF_LIVES = {
    Signal.OWN_SIZE: (1, 3, 8, 24, 72, 240, 720),
    Signal.OWN_SQUARE: (6, 48),
    Signal.RESIDUAL_SIZE: (2, 12, 72),
    Signal.NEIGHBOURS_SIZE: (3, 24),
    Signal.TREND_SIZE: (24, 240),
    Signal.MARKET_SIZE: (2, 24),
}
MEDIAN_HALF_LIVES = (1, 8, 72)
"""The averages of `OWN_SIZE` whose medians across assets are inputs too."""
SUM_BARS = (1, 3, 6, 12, 24, 72, 168)
TREND_BARS = 12
LOG_FLOOR = 0.05
"""Added to an average before its logarithm is taken."""
EVIDENCE_LIMIT, CALM_EVIDENCE = 8.0, -5.0
SETTLING_BARS = 24
"""An asset has inputs from this many own moves on."""

_AVERAGES = [(signal, half_life) for signal, half_lives in HALF_LIVES.items() for half_life in half_lives]
INPUT_NAMES = (
    *(f"{signal.name.lower()}_{half_life}" for signal, half_life in _AVERAGES),
    *(f"median_own_size_{half_life}" for half_life in MEDIAN_HALF_LIVES),
    *(f"{way}_{bars}" for bars in SUM_BARS for way in ("rise", "fall")),
    "break_evidence",
)
_INPUTS, _FIRST_MEDIAN = len(INPUT_NAMES), len(_AVERAGES)
_FIRST_SUM, _EVIDENCE = INPUT_NAMES.index("rise_1"), INPUT_NAMES.index("break_evidence")
_SIGNALS = np.array([signal.value for signal, _ in _AVERAGES])
_KEPT = np.array([0.5 ** (1 / half_life) for _, half_life in _AVERAGES])
_MEDIANS_OF = np.array([_AVERAGES.index((Signal.OWN_SIZE, half_life)) for half_life in MEDIAN_HALF_LIVES])
_SIGNAL_COUNT, _DEPTH = len(Signal), max(SUM_BARS) + 1


class MovingAverages(NamedTuple):
    """What is remembered between bars."""

    means: Floats
    """(assets, averages)"""
    weights: Floats
    """(assets, averages): the sum of the weights in each mean."""
    totals: Floats
    """(assets, depth): a ring of the running total of own moves."""
    moves: Ints
    """(assets,) own moves so far."""


def new_moving_averages(assets: int) -> MovingAverages:
    means, weights = np.zeros((2, assets, len(_AVERAGES)))
    return MovingAverages(means, weights, np.zeros((assets, _DEPTH)), np.zeros(assets, np.int64))


@kernel
def forecast_inputs(averages: MovingAverages, moves: OwnMoves, predicted: Floats, evidence: Floats) -> Floats:
    """(bars, assets, inputs), NaN where an asset has no own move. Advances `averages`.

    `predicted` are the lasso's predictions and `evidence` is the alarm's. Both may be NaN.
    """
    bars, assets = moves.own.shape
    inputs, signals = np.full((bars, assets, _INPUTS), np.nan, np.float32), np.empty(_SIGNAL_COUNT)
    for bar in range(bars):
        for asset in range(assets):
            own, usual = moves.own[bar, asset], moves.usual[bar, asset]
            if np.isnan(usual):
                averages.weights[asset], averages.totals[asset], averages.moves[asset] = 0.0, 0.0, 0
            if np.isnan(own):
                continue
            averages.moves[asset] += 1
            totals, now = averages.totals[asset], averages.moves[asset]
            totals[now % _DEPTH] = totals[(now - 1) % _DEPTH] + own
            neighbours = predicted[bar, asset] - moves.implied[bar, asset]
            neighbours = 0.0 if np.isnan(evidence[bar, asset]) else neighbours
            signals[Signal.OWN_SIZE], signals[Signal.OWN_SQUARE] = abs(own), own**2
            signals[Signal.RESIDUAL_SIZE] = abs(own - neighbours)
            signals[Signal.NEIGHBOURS_SIZE] = abs(neighbours)
            signals[Signal.TREND_SIZE] = abs(_scaled_sum(totals, now, TREND_BARS))
            signals[Signal.MARKET_SIZE] = abs(moves.market[bar])
            for place, signal in enumerate(_SIGNALS):
                averages.weights[asset, place] = weight = _KEPT[place] * averages.weights[asset, place] + 1
                averages.means[asset, place] += (signals[signal] - averages.means[asset, place]) / weight
            if now >= SETTLING_BARS:
                row = inputs[bar, asset]
                _write_averages(averages.means[asset], usual, moves.market_usual[bar, asset], row)
                _write_sums(totals, now, usual, row)
                known = CALM_EVIDENCE if np.isnan(evidence[bar, asset]) else evidence[bar, asset]
                row[_EVIDENCE] = min(max(known, -EVIDENCE_LIMIT), EVIDENCE_LIMIT)
        for place, source in enumerate(_MEDIANS_OF):
            inputs[bar, :, _FIRST_MEDIAN + place] = median_in_place(inputs[bar, :, source].copy())
    return inputs


@kernel
def _write_averages(means: Floats, usual: float, market_usual: float, row: Floats) -> None:
    for place, signal in enumerate(_SIGNALS):
        size = np.sqrt(means[place]) if signal == Signal.OWN_SQUARE.value else means[place]
        unit = market_usual if signal == Signal.MARKET_SIZE.value else usual
        row[place] = np.log(np.float32(size / unit + LOG_FLOOR))


@kernel
def _write_sums(totals: Floats, now: int, usual: float, row: Floats) -> None:
    """Rises and falls count apart, since they are followed by different risks."""
    for place, bars in enumerate(SUM_BARS):
        total, rise = _scaled_sum(totals, now, bars) / usual, _FIRST_SUM + 2 * place
        size = np.log(np.float32(1 + abs(total)))
        row[rise], row[rise + 1] = (size, 0.0) if total > 0 else (0.0, size)


@kernel
def _scaled_sum(totals: Floats, now: int, bars: int) -> float:
    """The sum of the last own moves, over the root of their number."""
    return (totals[now % _DEPTH] - totals[(now - bars) % _DEPTH]) / np.sqrt(bars)
