"""The terms of the value at risk. Apart from it, so that they can be read without importing pandas."""

from dataclasses import dataclass

RISK_BARS = 24
TAIL = 0.05


@dataclass(frozen=True)
class RiskRule:
    """A log-linear model of the value at risk, as a multiple of the book's long-run size of move."""

    inputs: tuple[str, ...]
    coefficients: tuple[float, ...]
    intercept: float
    shortfall: float
    """The mean loss beyond the value at risk, as a multiple of it."""
