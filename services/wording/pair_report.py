"""One pair's whole report, as text and as plain data."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from models.pairs.copulas import Criterion
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import interval_name, iso
from services.desk.defaults import LAGS
from services.desk.dependence import Dependence, fit_dependence
from services.desk.figures import SpreadPaths, Ticket, spread_paths, ticket
from services.desk.verdict import Judgement, judge
from services.desk.windows import PairWindow, pair_window
from services.engine.views import latest_network
from services.wording.dependence import fit_caveat
from services.wording.numbers import amount, figure, table
from services.wording.spread import spread_facts, ticket_odds, ticket_orders
from services.wording.verdicts import headline, reason

_LINE_WIDTH = 100
_COPULA_FIELDS = (
    "family",
    "rotation",
    "parameters",
    "from_tau",
    "tau",
    "lower_tail",
    "upper_tail",
    "aic",
    "bic",
)


@dataclass(frozen=True, eq=False)
class PairReport:
    window: PairWindow
    judgement: Judgement
    notional: float
    ticket: Ticket | None
    paths: SpreadPaths | None
    partial: float
    dependence: Dependence | str
    """Or why there is none."""

    @property
    def title(self) -> str:
        window = self.window
        until = f" to {iso(window.times[-1])}" if len(window) else ""
        return f"{window.a} / {window.b}: {len(window):,} bars of {interval_name(window.interval_ms)}{until}"

    def paragraphs(self) -> list[str]:
        judgement = self.judgement
        parts = [f"{headline(judgement)}.\n{textwrap.fill(reason(judgement), _LINE_WIDTH)}"]
        if judgement.spread and self.ticket and self.paths:
            parts.append(
                f"{ticket_odds(self.ticket)}\nFor {amount(self.notional)}: {ticket_orders(self.ticket)}."
            )
            parts.append(table(spread_facts(judgement.spread, self.paths, self.partial).items()))
        if isinstance(self.dependence, str):
            return [*parts, self.dependence]
        return [*parts, self._dependence_text(self.dependence), _family_table(self.dependence)]

    def plain_data(self) -> dict[str, Any]:
        window, spread = self.window, self.judgement.spread
        data: dict[str, Any] = {
            "a": window.a,
            "b": window.b,
            "time": iso(window.times[-1]) if len(window) else None,
            "bars": len(window),
            "verdict": self.judgement.verdict.value,
            "headline": headline(self.judgement),
            "reason": reason(self.judgement),
            "spread": None,
            "trade": None,
            "copula": None if isinstance(self.dependence, str) else _dependence_data(self.dependence),
        }
        if spread and self.ticket and self.paths:
            data["trade"] = {**asdict(self.ticket), "notional": self.notional}
            data["spread"] = {
                "z": spread.z,
                "hedge_ratio": spread.reference.hedge_ratio,
                "intercept": spread.reference.intercept,
                "spread_sd": spread.reference.spread_sd,
                "kalman_hedge_ratio": float(self.paths.kalman_hedge_ratio[-1]),
                "half_life": spread.half_life,
                "hurst": self.paths.hurst,
                "coint_stat": spread.coint_stat,
                "lags": LAGS,
                "p_value": spread.coint_p,
                "rolling_correlation": float(self.paths.rolling_correlation[-1]),
                "partial_correlation": self.partial,
                "break_evidence": float(spread.test.evidence.max()),
            }
        return data

    def _dependence_text(self, fit: Dependence) -> str:
        a, b = self.window.a, self.window.b
        lower_a, lower_b = fit.latest_probabilities(fit.best)
        lines = (
            f"Copula: {fit.best.name}, on {len(fit.returns):,} returns. {fit_caveat(fit)}".rstrip(),
            f"Kendall's tau {fit.tau:.3f}, Spearman's rho {fit.spearman:.3f}, Pearson's r {fit.pearson:.3f}.",
            f"Margins: {fit.margins[0].name} for {a}, {fit.margins[1].name} for {b}.",
            f"Chance of a lower return than the newest: {lower_a:.0%} for {a} given {b}, "
            f"{lower_b:.0%} for {b} given {a}.",
        )
        return "\n".join(lines)


def pair_report(
    prices: Prices,
    names: tuple[str, str],
    *,
    bars: int,
    notional: float,
    costs: Costs,
    margin: str | None,
    criterion: Criterion,
) -> PairReport:
    window = pair_window(prices, *names, bars)
    judgement = judge(window)
    spread = judgement.spread
    dependence: Dependence | str
    try:
        dependence = fit_dependence(window.returns[window.complete], margin, criterion)
    except UserError as error:
        dependence = str(error)
    network = latest_network(prices, Settings()) if spread else None
    return PairReport(
        window=window,
        judgement=judgement,
        notional=notional,
        ticket=ticket(window, judgement, notional, costs),
        paths=spread_paths(window, spread) if spread else None,
        partial=float(network.partial[prices.column(window.a), prices.column(window.b)])
        if network
        else np.nan,
        dependence=dependence,
    )


def _family_table(fit: Dependence) -> str:
    titles = ("Family", "Parameters", "From tau", "Tau", "Lower tail", "Upper tail", "AIC", "BIC")
    rows = [
        (
            copula.name,
            copula.parameter_text,
            figure(copula.from_tau, ".3g"),
            *(f"{value:.3f}" for value in (copula.tau, copula.lower_tail, copula.upper_tail)),
            *(f"{value:z.1f}" for value in (copula.aic, copula.bic)),
        )
        for copula in fit.copulas
    ]
    return table([titles, *rows], text_columns=2)


def _dependence_data(fit: Dependence) -> dict[str, Any]:
    return {
        "returns": len(fit.returns),
        "best": fit.best.name,
        "fit_p_value": fit.fit_p,
        "caveat": fit_caveat(fit),
        "kendall_tau": fit.tau,
        "spearman_rho": fit.spearman,
        "pearson": fit.pearson,
        "conditional_probabilities": fit.latest_probabilities(fit.best).tolist(),
        "margins": [{"name": m.name, "parameters": m.parameters, "aic": m.aic} for m in fit.margins],
        "families": [
            {name: getattr(copula, name) for name in (*_COPULA_FIELDS, "at_bound")} for copula in fit.copulas
        ],
    }
