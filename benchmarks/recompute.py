"""Works out the numbers in alerts again from the closes, with pandas and from the definitions in the docs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from models.arrays import Floats, Mask
from models.outlook.inputs import HALF_LIVES, INPUT_NAMES, MEDIAN_HALF_LIVES, SUM_BARS, Signal
from services.core.alerts import Alert
from services.core.events.market import AssetTrouble, MarketFall, MarketShock
from services.engine.history import History, Standing, bad_closes
from services.engine.outlook import forecast_weights, weights_file
from services.engine.quality import PriceCleaner

Figure = tuple[str, float, float]
"""A name, the number that was told, and the same from the closes."""


def wrong_figures(history: History, alerts: list[Alert]) -> list[tuple[Alert, Figure]]:
    return [
        (alert, figure)
        for alert, figure in figures(history, alerts)
        if not np.isclose(figure[1], figure[2], rtol=2e-3, atol=1e-6)
    ]


def figures(history: History, alerts: list[Alert]) -> Iterator[tuple[Alert, Figure]]:
    """Every number of every `break`, `risk` and `market` alert, but for those in a bar with a bad close."""
    bad = bad_closes(history.standing)
    logs = pd.DataFrame(np.log(history.closes) + history.adjustment, history.times, history.assets).mask(bad)
    frozen, outlooks = (
        pd.DataFrame(history.standing == Standing.FROZEN, logs.index, logs.columns),
        forecasts(history),
    )
    for alert in alerts:
        if bad[history.bar_at(alert.time_ms)].any():
            continue
        event, past = alert.event, logs.loc[: alert.time_ms]
        if isinstance(event, AssetTrouble):
            named = (
                past[[alert.asset, *alert.related]].notna().all(axis=1) & ~frozen.loc[past.index, alert.asset]
            )
            found = list(_symptom_figures(past[named], alert, event))
            for name, table in outlooks.items() if event.outlook else ():
                found.append((name, getattr(event.outlook, name), table.loc[alert.time_ms, alert.asset]))
        elif isinstance(event, MarketFall):
            before = past[past.index < alert.since_ms]
            found = [("fall", event.log_return, (past.iloc[-1] - before.iloc[-1]).median())]
            found.append(("bars", event.bars, len(past) - len(before)))
        elif isinstance(event, MarketShock):
            *earlier, move = past.tail(170).diff().iloc[1:].median(axis=1).fillna(0)
            found = [
                ("shock", event.log_return, move),
                ("size", event.times_usual, abs(move) / _rms(earlier)),
            ]
        else:
            found = []
        yield from ((alert, figure) for figure in found)


def _symptom_figures(logs: pd.DataFrame, alert: Alert, event: AssetTrouble) -> Iterator[Figure]:
    returns = logs.diff().tail(event.earlier_bars + event.bars)
    changed, asset = returns.index >= alert.since_ms, returns[alert.asset]
    yield "bars", event.bars, changed.sum()
    others = returns[list(alert.related)] if alert.related else returns.drop(columns=alert.asset)
    neighbours, net = others.median(axis=1).fillna(0), returns.sub(returns.median(axis=1), axis=0)
    gap, lagged = asset - neighbours, neighbours.shift(fill_value=0)
    for symptom in event.symptoms:
        for told, bars in ((symptom.before, ~changed), (symptom.after, changed)):
            match symptom.change:
                case "level":
                    value = (asset if bars is changed else neighbours)[changed].sum()
                case "slope":
                    value = np.linalg.lstsq(neighbours[bars].to_frame(), asset[bars])[0][0]
                case "lag":
                    value = np.linalg.lstsq(lagged[bars].to_frame(), gap[bars])[0][0]
                case "link":
                    value = net[alert.asset][bars].corr(net[symptom.partner][bars])
                case "spread":
                    value = _rms(gap[bars])
            yield symptom.change, told, value


def forecasts(history: History) -> dict[str, pd.DataFrame]:
    """The fields of each bar's outlook. It takes the lasso's predictions and the evidence as given."""
    tables = _own_moves(history)
    own, usual = tables["own"], tables["usual"]
    evidence = pd.DataFrame(history.evidence)
    neighbours = (history.predicted - tables["implied"]).where(evidence.notna(), 0.0)
    spells = usual.isna().cumsum()

    def over_moves(values: pd.DataFrame, statistic) -> pd.DataFrame:
        """Over the bars in which each asset has an own move, since it last lacked a usual."""
        columns = {
            asset: values[asset][own[asset].notna()].groupby(spells[asset]).transform(statistic)
            for asset in own
        }
        return pd.DataFrame(columns, own.index)

    def scaled_sum(bars: int) -> pd.DataFrame:
        return over_moves(own, lambda each: each.rolling(bars, min_periods=1).sum()) / np.sqrt(bars)

    signals = {
        Signal.OWN_SIZE: own.abs(),
        Signal.OWN_SQUARE: own**2,
        Signal.RESIDUAL_SIZE: (own - neighbours).abs(),
        Signal.NEIGHBOURS_SIZE: neighbours.abs(),
        Signal.TREND_SIZE: scaled_sum(12).abs(),
        Signal.MARKET_SIZE: tables["market"].abs(),
    }
    settled = over_moves(own, lambda each: np.arange(len(each)) + 1) >= 24
    inputs = {"break_evidence": evidence.fillna(-5).clip(-8, 8)}
    for signal, values in signals.items():
        for half_life in HALF_LIVES[signal]:
            mean = over_moves(values, lambda each, half_life=half_life: each.ewm(halflife=half_life).mean())
            size = np.sqrt(mean) if signal is Signal.OWN_SQUARE else mean
            unit = tables["market_usual"] if signal is Signal.MARKET_SIZE else usual
            inputs[f"{signal.name.lower()}_{half_life}"] = np.log(size / unit + 0.05).where(settled)
    for half_life in MEDIAN_HALF_LIVES:
        inputs[f"median_own_size_{half_life}"] = _across(inputs[f"own_size_{half_life}"].median(axis=1), own)
    for bars in SUM_BARS:
        total = scaled_sum(bars) / usual
        inputs[f"rise_{bars}"], inputs[f"fall_{bars}"] = np.log1p(total.clip(0)), np.log1p((-total).clip(0))

    def model(weights: np.ndarray) -> pd.DataFrame:
        return np.exp(
            sum(inputs[name] * weights[place] for place, name in enumerate(INPUT_NAMES)) + weights[-1]
        )

    weights = forecast_weights(weights_file(history.interval_ms))
    fields = {"times_usual": model(weights.log_risk), "usual": usual}
    fields["range"] = model(weights.log_range) * usual * np.sqrt(24)
    return {
        name: pd.DataFrame(table.to_numpy(), history.times, history.assets) for name, table in fields.items()
    }


def repaired_moves(history: History) -> tuple[Floats, Floats, Mask]:
    """Each bar's log moves less the bad closes, its trading time, and where a series restarts."""
    bars, _ = PriceCleaner(history.assets, history.interval_ms).check(history.times, history.closes)
    bad = bad_closes(bars.standing)
    return np.where(bad, np.nan, bars.moves), bars.elapsed, bars.restarts & ~bad


def _own_moves(history: History) -> dict[str, pd.DataFrame]:
    table, elapsed, starts_anew = repaired_moves(history)
    moves, restarts = pd.DataFrame(table), pd.DataFrame(starts_anew)
    rows = _across(pd.Series(moves.index), moves)
    # The row of each asset's last trusted close, from which its next move counts.
    starts = rows.where(moves.notna() | restarts).ffill().shift().fillna(-1).astype(int).to_numpy()
    judged = moves.where(rows - starts <= 25).to_numpy()
    level = np.zeros(len(moves) + 1)
    for row, start in enumerate(starts):
        steps = judged[row] - (level[row] - level[start + 1])
        level[row + 1] = level[row] + (np.nanmedian(steps) if np.isfinite(steps).any() else 0.0)
    clock, market = np.append(0, np.cumsum(elapsed)), _across(pd.Series(np.diff(level)), moves)
    spans = clock[1:, None] - clock[starts + 1]
    single, series = moves.where(np.isclose(spans, 1)), restarts.cumsum()
    paired = market.where(single.notna())

    def past_mean(values: pd.DataFrame) -> pd.DataFrame:
        def mean(each: pd.Series) -> pd.Series:
            return each.rolling(720, min_periods=96).mean().shift(24)

        return pd.DataFrame({asset: values[asset].groupby(series[asset]).transform(mean) for asset in values})

    def past_covariance(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
        return past_mean(a * b) - past_mean(a) * past_mean(b)

    covariance, market_variance = past_covariance(single, paired), past_covariance(paired, paired)
    beta = covariance / market_variance
    usual = np.sqrt((past_covariance(single, single) - beta * covariance).where(lambda left: left >= 1e-14))
    implied = (beta * (level[1:, None] - level[starts + 1])).where(usual.notna())
    own = (judged - implied) / np.sqrt(spans)
    return {
        "own": own,
        "usual": usual,
        "implied": implied,
        "market": market,
        "market_usual": market_variance**0.5,
    }


def _across(values: pd.Series, like: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(dict.fromkeys(like, values))


def _rms(values: pd.Series | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
