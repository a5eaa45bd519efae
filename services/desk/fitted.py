"""The desk's fitted coefficients. `benchmarks/fit_desk.py` writes them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from models.logistic import Logistic
from models.portfolio.risk_rule import RiskRule

FITTED_FILE = Path(__file__).with_name("fitted.json")


@dataclass(frozen=True)
class TradeRecord:
    """What bets on stretched spreads of one kind earned before costs, in units of the z-score."""

    tradeable: bool
    least_z: float
    cases: int
    mean: float
    error: float
    """The standard error of the mean, allowing for cases that overlap."""
    bars_held: float


@dataclass(frozen=True)
class DeskFit:
    command: str
    odds: Logistic
    """Its outcomes are the `Ending`s."""
    holding: Logistic
    """Its second outcome is that a pair passes a plain 5% test in the next window."""
    records: tuple[TradeRecord, ...]
    """By rising `least_z`."""
    risk: RiskRule


@cache
def desk_fit() -> DeskFit:
    return msgspec.json.decode(FITTED_FILE.read_bytes(), type=DeskFit)
