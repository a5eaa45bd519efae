import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.median import median_in_place


@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([np.nan, 0.0, 1.0]), max_size=40))
def test_the_median_is_numpys_of_the_known_values(values):
    known = [value for value in values if not np.isnan(value)]
    np.testing.assert_equal(median_in_place(np.array(values, float)), np.median(known) if known else np.nan)
