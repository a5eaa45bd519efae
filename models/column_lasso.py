"""The lasso for one column of the graphical lasso, solved exactly on its active set.

Coins are so collinear that coordinate descent crawls, while each has few links. So the links' weights come
from a small Cholesky solve, and links join and leave until the optimality conditions hold (the feature-sign
search of Lee, Battle, Raina and Ng, 2006).
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import kernel

# More at once saves passes over the covariance, but most of the extra ones leave again.
_JOINING_AT_ONCE = 14
# Dropping all links of the wrong sign at once saves solves, but can cycle. Later passes drop one at a time.
_FULL_STEPS = 12
_ROUNDING = 1e-9


class Scratch(NamedTuple):
    """Working arrays that all columns of a fit share."""

    factor: Floats
    """Lower Cholesky factor of the links' covariance, with reciprocals on the diagonal."""
    signs: Floats
    target: Floats
    column: Floats
    """The result: the covariance that the weights imply between this asset and each other."""


@kernel
def new_scratch(size: int) -> Scratch:
    return Scratch(np.empty((size, size)), np.empty(size), np.empty(size), np.empty(size))


@kernel
def solve_column(
    covariance: Floats,
    observed: Floats,
    alpha: float,
    asset: int,
    links: Ints,
    weights: Floats,
    count: int,
    scratch: Scratch,
) -> int:
    """Minimise b'Wb/2 - s'b + alpha |b| with b[asset] = 0, for W = `covariance` and s = `observed`.

    The first `count` of `links` and `weights` hold the start, and receive the solution.
    Returns the new count, or -1 where W is not positive definite.
    """
    factor, signs, target, column = scratch
    for link in range(count):
        signs[link] = np.sign(weights[link])
    factored = 0
    for attempt in range(20 * len(observed)):
        if not _extend_factor(covariance, links, factor, factored, count):
            return -1
        for link in range(count):
            target[link] = observed[links[link]] - alpha * signs[link]
        _substitute(factor, target, count)
        step = 1.0 if attempt < _FULL_STEPS else _step_to_first_sign_change(weights, signs, target, count)
        kept, factored = _take_step(step, links, weights, signs, target, count)
        if kept < count:
            count = kept
            continue
        _weighted_rows(covariance, links, weights, count, column)
        column[asset] = observed[asset]
        joining = _worst_violators(observed, column, alpha + _ROUNDING, links, target, count)
        if joining == 0:
            return count
        for link in range(count, count + joining):
            weights[link] = 0.0
            signs[link] = np.sign(observed[links[link]] - column[links[link]])
        count += joining
    return -1


@kernel
def _extend_factor(covariance: Floats, links: Ints, factor: Floats, first: int, count: int) -> bool:
    """Compute the factor's rows from `first` on. False where the matrix is not positive definite."""
    last = count - 1
    # The sums are short, so eight run side by side: two columns by four rows. The last of each may repeat.
    for pivot in range(0, count, 2):
        p, q = np.uint32(pivot), np.uint32(min(pivot + 1, last))
        if q >= first and not _factor_corner(covariance, links, factor, p, q):
            return False
        for row in range(max(first, pivot + 2), count, 4):
            a, b = np.uint32(row), np.uint32(min(row + 1, last))
            c, d = np.uint32(min(row + 2, last)), np.uint32(min(row + 3, last))
            ap, bp = covariance[links[p], links[a]], covariance[links[p], links[b]]
            cp, dp = covariance[links[p], links[c]], covariance[links[p], links[d]]
            aq, bq = covariance[links[q], links[a]], covariance[links[q], links[b]]
            cq, dq = covariance[links[q], links[c]], covariance[links[q], links[d]]
            for k in range(p):
                ap, aq = ap - factor[a, k] * factor[p, k], aq - factor[a, k] * factor[q, k]
                bp, bq = bp - factor[b, k] * factor[p, k], bq - factor[b, k] * factor[q, k]
                cp, cq = cp - factor[c, k] * factor[p, k], cq - factor[c, k] * factor[q, k]
                dp, dq = dp - factor[d, k] * factor[p, k], dq - factor[d, k] * factor[q, k]
            pp, qp, qq = factor[p, p], factor[q, p], factor[q, q]
            factor[a, p], factor[a, q] = ap * pp, (aq - ap * pp * qp) * qq
            factor[b, p], factor[b, q] = bp * pp, (bq - bp * pp * qp) * qq
            factor[c, p], factor[c, q] = cp * pp, (cq - cp * pp * qp) * qq
            factor[d, p], factor[d, q] = dp * pp, (dq - dp * pp * qp) * qq
    return True


@kernel
def _factor_corner(covariance: Floats, links: Ints, factor: Floats, p: np.uint32, q: np.uint32) -> bool:
    """Compute the factor where rows `p` and `q` meet its diagonal. `q` is `p` or the next."""
    pp, qp, qq = (
        covariance[links[p], links[p]],
        covariance[links[p], links[q]],
        covariance[links[q], links[q]],
    )
    for k in range(p):
        pp, qp, qq = pp - factor[p, k] ** 2, qp - factor[q, k] * factor[p, k], qq - factor[q, k] ** 2
    factor[p, p] = 1 / np.sqrt(pp)
    if q > p:
        qq -= qp**2 / pp
        factor[q, p], factor[q, q] = qp * factor[p, p], 1 / np.sqrt(qq)
    return pp > 0 and qq > 0


@kernel
def _substitute(factor: Floats, values: Floats, count: int) -> None:
    """Solve with the Cholesky factor in place, by forward and back substitution."""
    for row in range(count):
        total = values[row]
        for inner in range(row):
            total -= factor[row, inner] * values[inner]
        values[row] = total * factor[row, row]
    for row in range(count - 1, -1, -1):
        solved = values[row] * factor[row, row]
        values[row] = solved
        for inner in range(row):
            values[inner] -= factor[row, inner] * solved


@kernel
def _step_to_first_sign_change(weights: Floats, signs: Floats, target: Floats, count: int) -> float:
    """The share of the way to `target` at which a weight first reaches zero, or 1."""
    step = 1.0
    for link in range(count):
        step = min(step, _step_to_zero(weights[link], target[link], signs[link]))
    return step


@kernel
def _take_step(
    step: float, links: Ints, weights: Floats, signs: Floats, target: Floats, count: int
) -> tuple[int, int]:
    """Move the weights this share of the way to `target`, and drop those that reach zero.

    Returns how many links are left, and how many leading rows of the factor still hold.
    """
    kept, intact = 0, count
    for link in range(count):
        if _step_to_zero(weights[link], target[link], signs[link]) <= step * (1 + _ROUNDING):
            intact = min(intact, link)
            continue
        links[kept], signs[kept] = links[link], signs[link]
        weights[kept] = weights[link] + step * (target[link] - weights[link])
        kept += 1
    return kept, intact


@kernel
def _step_to_zero(weight: float, target: float, sign: float) -> float:
    """The share of the way to `target` at which the weight reaches zero; infinite if it keeps its sign."""
    if target * sign > 0:
        return np.inf
    return 0.0 if weight == 0 else weight / (weight - target)


@kernel
def _weighted_rows(matrix: Floats, links: Ints, weights: Floats, count: int, out: Floats) -> None:
    """Write to `out` the weighted sum of the rows in `links`."""
    out[:] = 0.0
    # Four rows a pass, since writing `out` costs more than the sums.
    whole = count - count % 4
    for link in range(0, whole, 4):
        a, b, c, d = links[link], links[link + 1], links[link + 2], links[link + 3]
        wa, wb, wc, wd = weights[link], weights[link + 1], weights[link + 2], weights[link + 3]
        for i in range(len(out)):
            out[i] += wa * matrix[a, i] + wb * matrix[b, i] + wc * matrix[c, i] + wd * matrix[d, i]
    for link in range(whole, count):
        a, wa = links[link], weights[link]
        for i in range(len(out)):
            out[i] += wa * matrix[a, i]


@kernel
def _worst_violators(
    observed: Floats, column: Floats, bound: float, links: Ints, gaps: Floats, count: int
) -> int:
    """Append to `links` the assets whose gap passes `bound` by most, and return how many."""
    violators = 0
    for i in range(len(observed)):
        violators += int(abs(observed[i] - column[i]) > bound)
    if violators == 0:
        return 0
    found = 0
    for i in range(len(observed)):
        gap = abs(observed[i] - column[i])
        if gap <= bound:
            continue
        found = min(found + 1, _JOINING_AT_ONCE)
        place = count + found - 1
        while place > count and gaps[place - 1] < gap:
            gaps[place], links[place] = gaps[place - 1], links[place - 1]
            place -= 1
        gaps[place], links[place] = gap, i
        if found == _JOINING_AT_ONCE:
            bound = gaps[count + found - 1]
    return found
