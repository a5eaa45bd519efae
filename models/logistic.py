"""A fitted logistic regression, as plain coefficients. Using one needs no scikit-learn."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats


@dataclass(frozen=True)
class Logistic:
    inputs: tuple[str, ...]
    lowest: tuple[float, ...]
    """Inputs are kept within the range that was fitted on."""
    highest: tuple[float, ...]
    quadratic: bool
    coefficients: tuple[tuple[float, ...], ...]
    """(outcomes, terms)."""
    intercepts: tuple[float, ...]

    def terms(self, inputs: Floats) -> Floats:
        """(cases, inputs) scaled to lie within -1 and 1, and then, if quadratic, their products."""
        lowest, highest = np.array([self.lowest, self.highest])
        scaled = np.clip(2 * (inputs - lowest) / (highest - lowest) - 1, -1, 1)
        if not self.quadratic:
            return scaled
        first, second = np.triu_indices(len(self.inputs))
        return np.hstack([scaled, scaled[:, first] * scaled[:, second]])

    def probabilities(self, inputs: Floats) -> Floats:
        """(cases, outcomes)."""
        odds = np.exp(self.terms(inputs) @ np.transpose(self.coefficients) + self.intercepts)
        return odds / odds.sum(axis=1, keepdims=True)
