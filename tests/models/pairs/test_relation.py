import numpy as np
import pytest

from models.pairs.relation import fit_relation, follow_relation
from tests.pair_markets import decoupled, pair_logs


@pytest.mark.parametrize("leg", [0, 1])
def test_a_hole_is_skipped_and_a_later_break_is_still_found(leg):
    random = np.random.default_rng(0)
    returns = np.diff(decoupled(pair_logs(random, 600), 550, random), axis=0)
    relation, later = fit_relation(returns[:500]), returns[500:]
    later[10, leg] = np.nan
    test = follow_relation(later, relation)
    skipped = follow_relation(np.delete(later, 10, axis=0), relation)
    assert np.delete(test.evidence, 10).tolist() == skipped.evidence.tolist()
    assert test.broken_bars[-1] > 0
