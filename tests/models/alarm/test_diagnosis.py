import numpy as np
import pytest

from models.alarm.diagnosis import Change, compare, likeliest_span, new_link

SPAN = 20


def returns_with(recipe, seed=0):
    rng = np.random.default_rng(seed)
    neighbours, own = 0.01 * rng.standard_normal(200), 0.004 * rng.standard_normal(200)
    asset = neighbours + own
    asset[-SPAN:] = recipe(neighbours, own)[-SPAN:]
    return asset, neighbours


@pytest.mark.parametrize(
    ("recipe", "change", "after"),
    [
        (lambda shared, own: own, Change.SLOPE, 0),
        (lambda shared, own: shared + own + np.roll(shared, 1), Change.LAG, 1),
        (lambda shared, own: shared + 4 * own, Change.SPREAD, 0.016),
    ],
)
def test_the_change_and_its_onset_are_found(recipe, change, after):
    asset, neighbours = returns_with(recipe)
    assert abs(likeliest_span(asset, neighbours, 36) - SPAN) <= 3
    found = max(compare(asset, neighbours, SPAN), key=lambda each: each.strength)
    assert (found.change, found.after) == (
        change,
        pytest.approx(after, abs=max(after / 4, 0.2 * (not after))),
    )


def test_one_jump_is_a_level_and_neither_a_slope_nor_a_link():
    asset, neighbours = returns_with(lambda shared, own: shared + own)
    asset[-1] += 0.2
    assert likeliest_span(asset, neighbours, 36) == 1
    assert [each.change for each in compare(asset, neighbours, SPAN) if each.strength > 3.5] == [
        Change.SPREAD
    ]
    own = 0.004 * np.random.default_rng(0).standard_normal((200, 20))
    own[-1, :2] += 0.2
    assert new_link(own, 0, 36)[1].strength < 3.5


def test_a_gap_that_the_chart_does_not_show_is_not_told():
    _, neighbours = returns_with(lambda shared, own: own)
    asset = 2 * neighbours + 0.001 * np.random.default_rng(1).standard_normal(200)
    asset[-3:] = neighbours[-3:] = -0.01
    assert compare(asset, neighbours, 3)[0].strength < 1


def test_a_new_link_names_its_partner_with_pearsons_correlation():
    own = np.random.default_rng(0).standard_normal((200, 20))
    own[-SPAN:, 0] = own[-SPAN:, 7] + 0.3 * own[-SPAN:, 0]
    span, link = new_link(own, 0, 36)
    assert (link.partner, abs(span - SPAN) <= 3) == (7, True)
    assert link.after == pytest.approx(np.corrcoef(own[-span:, 0], own[-span:, 7])[0, 1])
