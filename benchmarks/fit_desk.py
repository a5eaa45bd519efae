"""Fit the odds, the chance that a pair holds, the record of similar trades and the value at risk.

python -m benchmarks.fit_desk PANELS_FOLDER

Only the first half of each panel is read. The result replaces services/desk/fitted.json.
"""

import sys
from dataclasses import replace
from itertools import pairwise

import msgspec
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from benchmarks.common import busiest, read_panel
from benchmarks.desk_cases import LONG_SHORT, held_later, random_books, scans, stretched_cases
from models.arrays import Floats
from models.logistic import Logistic
from models.median import row_medians
from models.pairs.odds import ODDS_INPUTS
from models.portfolio.risk_rule import RISK_BARS, TAIL, RiskRule
from models.portfolio.value_at_risk import RISK_INPUTS, later_losses, risk_inputs
from services.core.prices import Prices
from services.core.times import WEEK_MS
from services.desk.defaults import WINDOW_BARS
from services.desk.fitted import FITTED_FILE, DeskFit, TradeRecord
from services.desk.moves import held_moves
from services.desk.scanner import HOLDING_INPUTS, holding_inputs
from services.desk.statuses import Obstacle
from services.engine.quality import clean_prices

_PANELS = ("binance_1h_top40", "binance_1h_all", "binance_5m_top40")
_HOURLY = slice(2)
_ASSETS = 50
_Z_BANDS = (2.0, 3.0, np.inf)
_BOOKS = ((LONG_SHORT, 30), (np.array([1.0, -1.0]), 6), (np.ones(3), 3), (-np.ones(1), 3))
_DIGITS = 4


def fit_logistic(names: tuple[str, ...], inputs: Floats, outcomes: pd.Series, quadratic: bool) -> Logistic:
    lowest, highest = map(_rounded, np.quantile(inputs, [0.001, 0.999], axis=0))
    model = Logistic(names, lowest, highest, quadratic, (), ())
    fit = LogisticRegression(C=0.1, solver="newton-cholesky").fit(model.terms(inputs), outcomes)
    # Of two outcomes, scikit-learn leaves out the first one's zeros.
    missing = len(fit.classes_) - len(fit.coef_)
    coefficients, intercepts = np.pad(fit.coef_, ((missing, 0), (0, 0))), np.pad(fit.intercept_, (missing, 0))
    return replace(model, coefficients=tuple(map(_rounded, coefficients)), intercepts=_rounded(intercepts))


def trade_records(cases: pd.DataFrame) -> tuple[TradeRecord, ...]:
    """The mean result by status and z-score. Cases overlap, so each fortnight is one draw in its error."""
    records = []
    for least, most in pairwise(_Z_BANDS):
        for tradeable in (False, True):
            kind = cases[
                cases.z.abs().between(least, most, "left") & ((cases.obstacle == Obstacle.NONE) == tradeable)
            ]
            mean = kind.earned.mean()
            sums = (kind.earned - mean).groupby(kind.time // (2 * WEEK_MS)).sum()
            error = sums.std() * np.sqrt(len(sums)) / len(kind)
            records.append(
                TradeRecord(tradeable, least, len(kind), *_rounded([mean, error, kind.bars_held.mean()]))
            )
    return tuple(records)


def fit_value_at_risk(panels: list[Prices]) -> RiskRule:
    """Fit a quantile regression to the log losses of random books.

    A quantile of a loss's log is the log of its quantile, so gains need only lie below the fit.
    """
    parts = []
    for prices in panels:
        moves = held_moves(clean_prices(prices))
        market = row_medians(moves)
        for kind, count in _BOOKS:
            for columns, values in random_books(prices, kind, count):
                usual, inputs = risk_inputs(moves[:, columns], market, values)
                cases = np.column_stack([later_losses(moves[:, columns], values) / usual, inputs])
                parts.append(cases[WINDOW_BARS + columns[0] % RISK_BARS :: 2 * RISK_BARS])
    table = pd.DataFrame(np.vstack(parts)).dropna().to_numpy()
    losses, inputs = table[:, 0], table[:, 1:]
    fit = QuantileRegressor(quantile=1 - TAIL, alpha=0, solver="highs-ipm").fit(
        inputs, np.log(np.maximum(losses, 0.1))
    )
    errors = losses / np.exp(fit.predict(inputs))
    return RiskRule(RISK_INPUTS, _rounded(fit.coef_), *_rounded([fit.intercept_, errors[errors > 1].mean()]))


def _rounded(numbers: Floats | list[float]) -> tuple[float, ...]:
    return tuple(np.round(numbers, _DIGITS).tolist())


def main(folder: str) -> None:
    whole = (read_panel(f"{folder}/{name}.parquet") for name in _PANELS)
    panels = [busiest(prices[: len(prices) // 2], _ASSETS) for prices in whole]
    stretched = [stretched_cases(prices) for prices in panels]
    cases = pd.concat(stretched)
    pairs = pd.concat(
        held_later(rows, later) for prices in panels for _, rows, later in scans(prices, 0, 168, WINDOW_BARS)
    )
    fit = DeskFit(
        command=f"python -m benchmarks.fit_desk, on the first halves of {', '.join(_PANELS)}",
        odds=fit_logistic(ODDS_INPUTS, cases[list(ODDS_INPUTS)].to_numpy(), cases.ending, quadratic=True),
        holding=fit_logistic(HOLDING_INPUTS, holding_inputs(dict(pairs)), pairs.holds, quadratic=False),
        records=trade_records(pd.concat(stretched[_HOURLY])),
        risk=fit_value_at_risk(panels),
    )
    FITTED_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(fit), indent=1) + b"\n")


if __name__ == "__main__":
    main(sys.argv[1])
