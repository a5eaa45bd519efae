"""A copula fit in words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from services.desk.dependence import Dependence


def fit_caveat(fit: "Dependence") -> str:
    """Say what the user must know before trusting the best fit, if anything."""
    notes = [f"{family} could not be fitted: {reason}." for family, reason in fit.failures.items()]
    if fit.best.at_bound:
        notes.insert(0, f"A parameter of {fit.best.name} reached its bound.")
    if fit.fits_badly:
        notes.insert(0, "Even the best family fits badly.")
    return " ".join(notes)
