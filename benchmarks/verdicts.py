"""How often the verdict tells a stretched spread from a broken relation, 24 bars in, on simulated pairs.

With a panel, also how often the break test fires on its real, correlated pairs within a week of hourly bars.

python -m benchmarks.verdicts [PATH]
"""

import sys
from collections import Counter
from statistics import correlation

import numpy as np
from scipy.signal import lfilter

from benchmarks.common import read_panel
from models.arrays import Floats
from models.pairs.relation import fit_relation, follow_relation
from models.pairs.spread import complete_rows
from services.core.prices import Prices
from services.core.times import HOUR_MS
from services.desk.defaults import WINDOW_BARS
from services.desk.verdict import Verdict, judge
from services.desk.windows import pair_window
from services.engine.quality import clean_returns
from services.wording.numbers import table

STRETCHES = ("shock that fades", "steady climb", "quick climb that stays")
BREAKS = ("a decouples", "b decouples", "slope halves", "noise triples", "a runs away")
_BARS, _BARS_IN, _TRIALS = 800, 24, 300
_HELD_BARS = 168


def simulate(kind: str, seed: int) -> Prices:
    """Heavy tails, a half-life of 5 to 20 bars, and a correlation of about 0.85 to 0.98."""
    random = np.random.default_rng(seed)
    market, own, other = 0.01 * random.standard_t(5, (3, _BARS))
    ratio, noise, memory = (
        random.uniform(0.7, 1.4),
        random.uniform(0.25, 0.45),
        0.5 ** (1 / random.uniform(5, 20)),
    )
    spread = lfilter([noise], [1, -memory], own)
    if kind in STRETCHES:
        far = random.choice([-1, 1]) * random.uniform(2.5, 4) * spread.std()
        spread[-_BARS_IN:] += (far - spread[-1]) * _stretch_shape(kind, memory)
    a, b = ratio * market + np.diff(spread, prepend=0), market.copy()
    late = slice(-_BARS_IN, None)
    match kind:
        case "a decouples":
            a[late] = other[late] * a.std() / other.std()
        case "b decouples":
            b[late] = other[late]
        case "slope halves":
            a[late] -= ratio / 2 * market[late]
        case "noise triples":
            a[late] = ratio * market[late] + 3 * noise * own[late]
        case "a runs away":
            a[late] += random.choice([-1.2, 1.2]) * noise * own.std()
    closes = 100 * np.exp(np.cumsum([a, b], axis=1).T)
    return Prices(HOUR_MS * np.arange(_BARS), ("A", "B"), closes, HOUR_MS)


def verdicts(kind: str, seeds: range) -> Counter[Verdict]:
    return Counter(judge(pair_window(simulate(kind, seed), "A", "B")).verdict for seed in seeds)


def _stretch_shape(kind: str, memory: float) -> Floats:
    bars = np.arange(1, _BARS_IN + 1)
    if kind == "shock that fades":
        return np.where(bars > _BARS_IN - 4, memory ** (bars - _BARS_IN), 0.0)
    return np.minimum(bars / (_BARS_IN if kind == "steady climb" else 8), 1)


def real_breaks(prices: Prices) -> list[bool]:
    """For random pairs and times at which the correlation was above 0.75: did the test fire afterwards?"""
    returns, random, fired = clean_returns(prices), np.random.default_rng(0), []
    for first in random.integers(0, len(prices) - WINDOW_BARS - _HELD_BARS, 10 * _TRIALS):
        rows = returns[first : first + WINDOW_BARS + _HELD_BARS, random.permutation(len(prices.assets))[:2]]
        past, relation = rows[:WINDOW_BARS], fit_relation(rows[:WINDOW_BARS])
        if relation and correlation(*past[complete_rows(past)].T) > 0.75:
            fired.append(follow_relation(rows[WINDOW_BARS:], relation).broken_bars.any())
    return fired


def main() -> None:
    shown = [Verdict.IN_LINE, Verdict.STRETCHED, Verdict.BROKEN, Verdict.UNSTABLE]
    rows = [["", *shown]]
    for kind in ("nothing", *STRETCHES, *BREAKS):
        counts = verdicts(kind, range(1000, 1000 + _TRIALS))
        rows.append([kind, *(f"{counts[verdict] / _TRIALS:.0%}" for verdict in shown)])
    print(table(rows))
    for path in sys.argv[1:]:
        fired = real_breaks(read_panel(path))
        print(f"{np.mean(fired):.0%} of {len(fired):,} real pairs broke within {_HELD_BARS} bars.")


if __name__ == "__main__":
    main()
