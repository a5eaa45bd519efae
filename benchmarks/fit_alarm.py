"""Refits the weights that turn the alarm's statistics into evidence.

    python -m benchmarks.fit_alarm PANEL [PANEL ...]

It plants breaks of many kinds and sizes in random watchlists from the first half of each panel, and fits a
small neural network to tell their first bars from all others. Name a panel twice to give it more weight.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.common import read_panel
from benchmarks.planting import BREAK_BARS, FURTHER, STANDARD, Planted, plant
from models.alarm.detector import REFIT_BARS, Readings
from models.alarm.weighing import INPUT_LIMIT, Weights
from models.arrays import Floats, Mask
from services.engine import alarm
from services.engine.history import blank_history
from services.engine.quality import clean_returns
from services.engine.windows import References
from services.settings import Settings

KINDS = [*STANDARD] * 5 + [*FURTHER]
WATCHLIST_SIZES = (3, 5, 8, 12, 20, 30, 30, 40, 40, 40, 40, 40, 40, 60, 80)
RUN_BARS = 2_400
FIRST_BREAK = 240
# A break's bars that should alert, and the bar from which it is old news.
PLAIN_BARS, OLD_FROM = range(11, 25), 56
CALM_SHARE = 0.06


def read_all(returns: Floats) -> Iterator[tuple[int, Readings]]:
    """The detector's readings, block by block, as the engine gets them."""
    bars, assets = returns.shape
    history = replace(blank_history(("",) * assets, 1, bars), returns=returns.astype(np.float32))
    history.number[:] = np.arange(bars)
    reader, references = alarm.Reader(assets), References(Settings())
    for row in range(0, bars, REFIT_BARS):
        reader.refit(references, history, row)
        if readings := reader.read(history.returns[row : row + REFIT_BARS]):
            yield row, readings


def labels(shape: tuple[int, ...], planted: list[Planted], rng: np.random.Generator) -> tuple[Mask, Mask]:
    """Which asset-bars are examples of a fresh break, and which of none."""
    fresh, calm = np.zeros(shape, bool), rng.random(shape) < CALM_SHARE
    for bar, asset, _ in planted:
        aftermath = calm[bar + OLD_FROM : bar + BREAK_BARS + REFIT_BARS, asset]
        aftermath[:] = rng.random(len(aftermath)) < 2 * CALM_SHARE
    for bar, asset, _ in planted:
        calm[bar : bar + OLD_FROM, asset] = False
        fresh[bar + rng.choice(PLAIN_BARS, 6, replace=False), asset] = True
    return fresh, calm


def examples(returns: Floats, rng: np.random.Generator) -> tuple[Floats, Mask]:
    """From one random watchlist and period."""
    first = rng.integers(max(len(returns) - RUN_BARS, 1))
    period = returns[first : first + RUN_BARS]
    traded = np.flatnonzero((np.abs(period) > 0).mean(axis=0) > 0.6)
    period = period[:, rng.permutation(traded)[: rng.choice(WATCHLIST_SIZES)]]
    every = max(1_400 // period.shape[1], 24)
    changed, planted = plant(period, KINDS, int(rng.integers(2**32)), FIRST_BREAK, every, (0.85, 1.25))
    fresh, calm = labels(changed.shape, planted, rng)
    inputs, targets = [], []
    for row, readings in read_all(changed):
        rows = slice(row, row + REFIT_BARS)
        chosen = (fresh[rows] | calm[rows]) & np.isfinite(readings.shock)
        inputs.append(readings.statistics[chosen])
        targets.append(fresh[rows][chosen])
    return np.concatenate(inputs), np.concatenate(targets)


def fit(inputs: Floats, targets: Mask, seed: int = 0) -> Weights:
    mean, scale = inputs.mean(axis=0, dtype=np.float64), inputs.std(axis=0, dtype=np.float64)
    scaled = np.clip((inputs - mean.astype(np.float32)) / scale.astype(np.float32), -INPUT_LIMIT, INPUT_LIMIT)
    network = MLPClassifier((64, 32), alpha=0.02, batch_size=512, random_state=seed, warm_start=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, passes in ((2e-3, 4), (5e-4, 2), (1e-4, 2)):
            network.set_params(learning_rate_init=rate, max_iter=passes).fit(scaled, targets)
    (first, second, last), biases = network.coefs_, network.intercepts_
    arrays = mean, scale, first, biases[0], second, biases[1], last[:, 0], biases[2]
    return Weights(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def save(weights: Weights) -> None:
    plain = {name: array.astype(np.float64).round(4).tolist() for name, array in weights._asdict().items()}
    Path(alarm.__file__).with_name(alarm.WEIGHTS_FILE).write_text(
        json.dumps(plain, separators=(",", ":")) + "\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", nargs="+")
    parser.add_argument("--runs", type=int, default=600, help="random watchlists to learn from")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    halves = [clean_returns(prices[: len(prices) // 2]) for prices in map(read_panel, arguments.panels)]
    runs = [examples(halves[run % len(halves)], rng) for run in range(arguments.runs)]
    save(fit(*map(np.concatenate, zip(*runs, strict=True))))


if __name__ == "__main__":
    main()
