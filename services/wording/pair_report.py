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
from services.desk.dependence import Dependence, fit_dependence
from services.desk.figures import SpreadPaths, spread_paths
from services.desk.scanner import PairScreen
from services.desk.statuses import Obstacle
from services.desk.tickets import Ticket, tickets
from services.desk.verdict import Judgement, judge_in_market
from services.desk.windows import PairWindow, RecentMarket
from services.engine.views import latest_network
from services.wording.dependence import fit_caveat
from services.wording.legs import costs_text, orders_text, size_warnings
from services.wording.numbers import amount, figure, table
from services.wording.obstacles import OBSTACLE_WORDS
from services.wording.spread import chances_text, record_text, spread_facts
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
    tickets: dict[str, Ticket]
    sizing: str
    lags: int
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
        if judgement.spread and self.paths:
            parts += self._trade_text()
            parts.append(table(spread_facts(judgement.spread, self.paths, self.partial).items()))
        if isinstance(self.dependence, str):
            return [*parts, self.dependence]
        return [*parts, self._dependence_text(self.dependence), _family_table(self.dependence)]

    def plain_data(self) -> dict[str, Any]:
        window, spread, obstacle = self.window, self.judgement.spread, self.judgement.obstacle
        data: dict[str, Any] = {
            "a": window.a,
            "b": window.b,
            "time": iso(window.times[-1]) if len(window) else None,
            "bars": len(window),
            "verdict": self.judgement.verdict.value,
            "headline": headline(self.judgement),
            "reason": reason(self.judgement),
            "status": None if obstacle is None else OBSTACLE_WORDS[obstacle],
            "tradeable": obstacle is Obstacle.NONE,
            "spread": None,
            "trade": None,
            "copula": None if isinstance(self.dependence, str) else _dependence_data(self.dependence),
        }
        if spread and self.paths:
            data["trade"] = self._trade_data()
            data["spread"] = {
                "z": spread.z,
                "p_target": spread.p_target,
                "p_stop": spread.p_stop,
                "hedge_ratio": spread.reference.hedge_ratio,
                "intercept": spread.reference.intercept,
                "spread_sd": spread.reference.spread_sd,
                "kalman_hedge_ratio": float(self.paths.kalman_hedge_ratio[-1]),
                "half_life": spread.half_life,
                "hurst": self.paths.hurst,
                "coint_stat": spread.coint_stat,
                "lags": self.lags,
                "p_value": spread.coint_p,
                "rolling_correlation": float(self.paths.rolling_correlation[-1]),
                "partial_correlation": self.partial,
                "break_evidence": float(spread.test.evidence.max()),
            }
        return data

    def _trade_text(self) -> list[str]:
        ticket = self.tickets[self.sizing]
        lines = [
            f"For {amount(self.notional)}, sized by {self.sizing}: {orders_text(ticket.legs)}.",
            costs_text(ticket.legs),
            *size_warnings(ticket.legs),
            *((chances_text(ticket.odds), record_text(ticket.odds)) if ticket.odds else ()),
        ]
        rows = [(name, f"{each.hedge_ratio:.3f}", f"{each.risk:.2%}") for name, each in self.tickets.items()]
        return [
            "\n".join(textwrap.fill(line, _LINE_WIDTH) for line in lines),
            table([("Sizing", "Hedge ratio", f"Risk over 24 bars, of the value in {ticket.a}"), *rows]),
        ]

    def _trade_data(self) -> dict[str, Any]:
        ticket = self.tickets[self.sizing]
        paid = ticket.odds.costs if ticket.odds else sum(leg.fees for leg in ticket.legs)
        return {
            **asdict(ticket),
            "quantities": ticket.quantities,
            "prices": ticket.prices,
            "move_back": ticket.move_back / self.notional,
            "round_trip": paid / self.notional,
            "trusted": self.judgement.obstacle is Obstacle.NONE,
            "notional": self.notional,
            "sizing": self.sizing,
            "sizings": {
                name: {"hedge_ratio": t.hedge_ratio, "risk": t.risk} for name, t in self.tickets.items()
            },
        }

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
    lags: int,
    notional: float,
    sizing: str,
    costs: Costs,
    margin: str | None,
    criterion: Criterion,
) -> PairReport:
    judgement = judge_in_market(PairScreen(RecentMarket.of(prices, bars), lags), *names, costs)
    window, spread = judgement.window, judgement.spread
    dependence: Dependence | str
    try:
        dependence = fit_dependence(window.returns[window.complete], margin, criterion)
    except UserError as error:
        dependence = str(error)
    network = (
        latest_network(prices, Settings()) if spread and {window.a, window.b} <= set(prices.assets) else None
    )
    return PairReport(
        window=window,
        judgement=judgement,
        notional=notional,
        tickets=tickets(judgement, notional, costs),
        sizing=sizing,
        lags=lags,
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
