"""How far each asset's distribution, given all the others, has moved between two Gaussian models.

The score is that of Ide, Lozano, Abe and Liu, "Proximity-based anomaly detection using sparse structure
learning", SDM 2009.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import kernel
from models.glasso import Fit

_LINKS, _TIGHTNESS, _OWN, _HEDGE, _VARIANCE = range(5)
_TOTAL, _WEIGHT = range(2)
_USUAL_SCORE_MEMORY = 500


class Divergence(NamedTuple):
    """Vectors are (assets,). Terms and parts belong to the larger direction."""

    forward: Floats
    backward: Floats
    score: Floats
    terms: Floats
    """(3, assets), signed: links that appear and vanish, tightness of the neighbourhood, own precision."""
    hedge_part: Floats
    """The hedge weights moved. Never negative."""
    variance_part: Floats
    """The residual variance moved. Never negative."""


def conditional_kl(precision_a: Floats, precision_b: Floats) -> Floats:
    """d(A to B) for every asset: KL(p_A(x_i | others) || p_B(x_i | others)), averaged over A's others."""
    a, b = (np.array(precision, dtype=np.float64, order="C") for precision in (precision_a, precision_b))
    if a.shape != b.shape:
        raise ValueError(f"The models must cover the same assets, not {len(a)} and {len(b)}.")
    pieces = _pieces(a, np.linalg.inv(a), b)
    return pieces[_HEDGE] + pieces[_VARIANCE]


def divergence(reference: Fit, recent: Fit) -> Divergence:
    """Both directions between two fits of the same assets, with the terms and parts of the larger."""
    larger = _pieces(reference.precision, reference.covariance, recent.precision)
    other = _pieces(recent.precision, recent.covariance, reference.precision)
    forward, backward = larger[_HEDGE] + larger[_VARIANCE], other[_HEDGE] + other[_VARIANCE]
    np.copyto(larger, other, where=backward > forward)
    score = np.maximum(forward, backward)
    return Divergence(forward, backward, score, larger[:_HEDGE], larger[_HEDGE], larger[_VARIANCE])


def link_counts(fit: Fit) -> Ints:
    return np.count_nonzero(fit.precision, axis=1) - 1


@kernel
def follow_usual_scores(memory: Floats, scores: Floats) -> Floats:
    """Each score's fading geometric mean of those before it, for (bars, assets) scores with NaN for none.

    `memory` is (2, assets), starts at zero, and holds the weighted sum of log scores and the sum of weights.
    """
    usual, keep = np.full(scores.shape, np.nan), 1 - 1 / _USUAL_SCORE_MEMORY
    for bar in range(len(scores)):
        for asset, score in enumerate(scores[bar]):
            if not np.isnan(score):
                # An asset without links scores exactly zero.
                log_score = np.log(max(score, 1e-3))
                total, weight = memory[_TOTAL, asset], memory[_WEIGHT, asset]
                usual[bar, asset] = np.exp(total / weight if weight else log_score)
                memory[_TOTAL, asset], memory[_WEIGHT, asset] = keep * total + log_score, keep * weight + 1
    return usual


@kernel
def _pieces(precision_a: Floats, cov_a: Floats, precision_b: Floats) -> Floats:
    """(5, assets): the three terms and the two parts of d(A to B). Sums run over B's links only."""
    size = len(precision_a)
    pieces, links = np.empty((5, size)), np.empty(size, np.uint32)
    for asset in range(size):
        row, count = precision_b[asset], 0
        for other in range(size):
            if row[other] != 0 and other != asset:
                links[count] = other
                count += 1
        cross, quadratic = 0.0, 0.0
        for link in range(count):
            inner = cov_a[links[link], links[link]] * row[links[link]] / 2
            for second in range(link):
                inner += cov_a[links[link], links[second]] * row[links[second]]
            quadratic += 2 * row[links[link]] * inner
            cross += row[links[link]] * cov_a[asset, links[link]]
        lam_a, lam_b, variance = precision_a[asset, asset], row[asset], cov_a[asset, asset]
        # A's own sums follow from precision_a @ cov_a being the identity.
        explained = variance * lam_a - 1
        ratio = lam_b / lam_a
        pieces[_LINKS, asset] = cross + explained
        pieces[_TIGHTNESS, asset] = (quadratic / lam_b - explained) / 2
        pieces[_OWN, asset] = (variance * (lam_b - lam_a) - np.log(ratio)) / 2
        pieces[_HEDGE, asset] = max(explained * ratio + 2 * cross + quadratic / lam_b, 0.0) / 2
        pieces[_VARIANCE, asset] = max(ratio - 1 - np.log(ratio), 0.0) / 2
    return pieces
