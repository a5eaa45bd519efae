import numpy as np
import pytest
from scipy import stats

from models.alarm.cusum import CUSUMS, advance_cusums


def test_a_step_is_the_student_t_log_likelihood_ratio():
    sums = np.full(len(CUSUMS), 5.0)
    advance_cusums(sums, -1.2, 2.0)
    steps, unchanged = dict(zip(CUSUMS, sums - 5, strict=True)), stats.t.logpdf(-1.2, 5)
    assert steps["weaker slope"] == pytest.approx(stats.t.logpdf(-1.2, 5, loc=-1.0) - unchanged)
    assert steps["wider spread"] == pytest.approx(stats.t.logpdf(-1.2, 5, scale=2.5) - unchanged)


def test_a_drift_builds_up_in_its_own_sum_and_a_wild_bar_does_not():
    drifting, shocked = np.zeros((2, len(CUSUMS)))
    for residual in np.random.default_rng(0).normal(1, 1, 40):
        advance_cusums(drifting, residual, 0.0)
    advance_cusums(shocked, 1e6, 0.0)
    assert CUSUMS[drifting.argmax()] == "drift up"
    assert drifting.max() > 10 > 3 >= shocked.max()
