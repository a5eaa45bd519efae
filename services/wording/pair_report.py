"""One pair's whole report, as text and as plain data."""

import textwrap
from dataclasses import asdict
from typing import Any

from services.core.times import interval_name, iso
from services.desk.dependence import Dependence
from services.desk.pair_report import PairReport
from services.desk.statuses import Obstacle
from services.desk.windows import PairWindow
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


def report_title(report: PairReport) -> str:
    window = report.window
    until = f" to {iso(window.times[-1])}" if len(window) else ""
    return f"{window.a} / {window.b}: {len(window):,} bars of {interval_name(window.interval_ms)}{until}"


def report_paragraphs(report: PairReport) -> list[str]:
    judgement = report.judgement
    parts = [f"{headline(judgement)}.\n{textwrap.fill(reason(judgement), _LINE_WIDTH)}"]
    if judgement.spread and report.paths:
        parts += _trade_text(report)
        parts.append(table(spread_facts(judgement.spread, report.paths, report.partial).items()))
    if isinstance(report.dependence, str):
        return [*parts, report.dependence]
    return [*parts, _dependence_text(report.window, report.dependence), _family_table(report.dependence)]


def report_data(report: PairReport) -> dict[str, Any]:
    window, spread, obstacle = report.window, report.judgement.spread, report.judgement.obstacle
    data: dict[str, Any] = {
        "a": window.a,
        "b": window.b,
        "time": iso(window.times[-1]) if len(window) else None,
        "bars": len(window),
        "verdict": report.judgement.verdict.value,
        "headline": headline(report.judgement),
        "reason": reason(report.judgement),
        "status": None if obstacle is None else OBSTACLE_WORDS[obstacle],
        "tradeable": obstacle is Obstacle.NONE,
        "spread": None,
        "trade": None,
        "copula": None if isinstance(report.dependence, str) else _dependence_data(report.dependence),
    }
    if spread and report.paths:
        data["trade"] = _trade_data(report)
        data["spread"] = {
            "z": spread.z,
            "p_target": spread.p_target,
            "p_stop": spread.p_stop,
            "hedge_ratio": spread.reference.hedge_ratio,
            "intercept": spread.reference.intercept,
            "spread_sd": spread.reference.spread_sd,
            "kalman_hedge_ratio": float(report.paths.kalman_hedge_ratio[-1]),
            "half_life": spread.half_life,
            "hurst": report.paths.hurst,
            "coint_stat": spread.coint_stat,
            "lags": report.lags,
            "p_value": spread.coint_p,
            "rolling_correlation": float(report.paths.rolling_correlation[-1]),
            "partial_correlation": report.partial,
            "break_evidence": float(spread.test.evidence.max()),
        }
    return data


def _trade_text(report: PairReport) -> list[str]:
    ticket = report.tickets[report.sizing]
    lines = [
        f"For {amount(report.notional)}, sized by {report.sizing}: {orders_text(ticket.legs)}.",
        costs_text(ticket.legs),
        *size_warnings(ticket.legs),
        *((chances_text(ticket.odds), record_text(ticket.odds)) if ticket.odds else ()),
    ]
    rows = [(name, f"{each.hedge_ratio:.3f}", f"{each.risk:.2%}") for name, each in report.tickets.items()]
    return [
        "\n".join(textwrap.fill(line, _LINE_WIDTH) for line in lines),
        table([("Sizing", "Hedge ratio", f"Risk over 24 bars, of the value in {ticket.a}"), *rows]),
    ]


def _trade_data(report: PairReport) -> dict[str, Any]:
    ticket = report.tickets[report.sizing]
    paid = ticket.odds.costs if ticket.odds else sum(leg.fees for leg in ticket.legs)
    return {
        **asdict(ticket),
        "quantities": ticket.quantities,
        "prices": ticket.prices,
        "move_back": ticket.move_back / report.notional,
        "round_trip": paid / report.notional,
        "trusted": report.judgement.obstacle is Obstacle.NONE,
        "notional": report.notional,
        "sizing": report.sizing,
        "sizings": {
            name: {"hedge_ratio": t.hedge_ratio, "risk": t.risk} for name, t in report.tickets.items()
        },
    }


def _dependence_text(window: PairWindow, fit: Dependence) -> str:
    a, b = window.a, window.b
    lower_a, lower_b = fit.latest_probabilities(fit.best)
    lines = (
        f"Copula: {fit.best.name}, on {len(fit.returns):,} returns. {fit_caveat(fit)}".rstrip(),
        f"Kendall's tau {fit.tau:.3f}, Spearman's rho {fit.spearman:.3f}, Pearson's r {fit.pearson:.3f}.",
        f"Margins: {fit.margins[0].name} for {a}, {fit.margins[1].name} for {b}.",
        f"Chance of a lower return than the newest: {lower_a:.0%} for {a} given {b}, "
        f"{lower_b:.0%} for {b} given {a}.",
    )
    return "\n".join(lines)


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
