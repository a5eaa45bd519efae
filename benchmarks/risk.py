"""How often the value at risk of random books was passed, beside a normal estimate from 720 bars.

python -m benchmarks.risk PATH [FIRST_BAR]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.common import read_panel
from benchmarks.desk_cases import LONG_SHORT, random_books
from models.portfolio.risk_rule import RISK_BARS, TAIL
from services.core.prices import Prices
from services.desk.defaults import WINDOW_BARS
from services.desk.risk import RiskModel

_BOOKS = 200


def judged_days(prices: Prices, first: int, books: int) -> pd.DataFrame:
    """One row for each book and 24 bars: both estimates, the loss, and its relative volatility."""
    model, closes, days = RiskModel(prices), pd.DataFrame(prices.closes).ffill(), []
    for columns, values in random_books(prices, LONG_SHORT, books):
        moves = closes[columns].pct_change() @ values
        recent, long_run = (moves.abs().ewm(halflife=half_life).mean() for half_life in (12, 336))
        track = model.track(dict(zip(np.array(prices.assets)[columns], values, strict=True)))
        figures = {
            "ours": track.value_at_risk,
            "normal": moves.rolling(WINDOW_BARS).std() * ndtri(1 - TAIL) * RISK_BARS**0.5,
            "loss": -closes[columns].pct_change(RISK_BARS).shift(-RISK_BARS) @ values,
            "volatility": recent / long_run,
        }
        days.append(pd.DataFrame(figures)[first::RISK_BARS])
    return pd.concat(days, ignore_index=True).dropna()


def pinball(days: pd.DataFrame, estimate: str) -> float:
    excess = days.loss - days[estimate]
    return float(np.maximum((1 - TAIL) * excess, -TAIL * excess).mean())


def main(path: str, first: str = "0") -> None:
    days = judged_days(read_panel(path), int(first), _BOOKS)
    low, high = days.volatility.quantile([0.2, 0.8])
    calm, wild = days.volatility < low, days.volatility > high
    for name in ("normal", "ours"):
        passed = days.loss > days[name]
        print(
            f"{name}: passed {passed.mean():.1%} of {len(days):,}, {passed[wild].mean():.1%} when wild and "
            f"{passed[calm].mean():.1%} when calm; "
            f"pinball loss {pinball(days, name) / pinball(days, 'normal'):.3f}."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
