import numpy as np
import pytest

from models.outlook.falls import find_falls
from models.outlook.severity import CRITICAL, MAJOR, MINOR, grade, loud_line, new_grader

LINE = loud_line(1 / 24, 40)


def graded(trouble, jumps=(), breaks=(), line=LINE):
    """Of one asset: each alert as (bar, severity), and the bars in which it is costly."""
    trouble = np.array(trouble, "f4")[:, None]
    jump, fresh = np.full_like(trouble, -9), np.zeros(trouble.shape, bool)
    jump[list(jumps)], fresh[list(breaks)] = 2, True
    severity, costly = grade(new_grader(1), line, trouble, jump, fresh, np.zeros_like(fresh))
    return [(bar, severity[bar, 0]) for bar in np.flatnonzero(severity)], np.flatnonzero(costly).tolist()


def test_a_break_is_as_severe_as_its_expected_cost():
    assert [graded([score], breaks=[0])[0] for score in (-2, 2, 5)] == [
        [(0, MINOR)],
        [(0, MAJOR)],
        [(0, CRITICAL)],
    ]


def test_lasting_trouble_is_told_again_only_when_old_or_much_worse():
    assert graded([2] * 60 + [6] * 5)[0] == [(0, MAJOR), (48, MAJOR), (60, CRITICAL)]


def test_trouble_that_has_been_told_does_not_hide_a_later_jump():
    assert graded([2] * 30, jumps=[3, 20])[0] == [(0, MAJOR), (20, MAJOR)]


def test_trouble_that_returns_after_it_has_passed_is_news():
    alerts, costly = graded([2] + [-3] * 10 + [2])
    assert (alerts, costly) == ([(0, MAJOR), (11, MAJOR)], [0, 1, 2, 3, 4, 5, 11])


def test_missing_prices_do_not_pass_for_calm():
    assert graded([2] + [np.nan] * 20)[1] == list(range(21))


def test_a_long_watchlist_raises_the_line_for_risks_but_not_for_breaks():
    line = loud_line(1 / 24, 500)
    assert (graded([2], line=line)[0], graded([2], breaks=[0], line=line)[0]) == ([], [(0, MAJOR)])


@pytest.mark.parametrize(
    ("moves", "told"),
    [([-0.009] * 24, {11: 12, 23: 12}), ([-0.003] * 100, {}), ([0.05, 0.05, -0.06, -0.06], {3: 2})],
)
def test_each_fall_of_a_tenth_within_the_window_is_told_once(moves, told):
    spans = find_falls(np.zeros(24), np.array(moves, "f4"))
    assert {bar: spans[bar] for bar in np.flatnonzero(spans)} == told
