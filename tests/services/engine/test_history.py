import numpy as np
import pytest

from services.engine.history import HistoryBuffer


@pytest.mark.parametrize(("table", "blank"), [("volumes", np.nan), ("adjustment", 0.0)])
def test_values_that_first_appear_late_are_kept_as_the_oldest_bars_go(table, blank):
    buffer, values = HistoryBuffer(("A", "B"), 1, keep_bars=16), np.full((100, 2), blank)
    values[[30, 31, 90], 1] = 1, 2, 3
    seen = []
    for end in range(2, 101, 2):
        buffer.write(buffer.append(2), **{table: values[end - 2 : end]})
        seen.append((getattr(buffer.frozen(), table), values[:end][-16:]))
    for kept, expected in seen:
        np.testing.assert_array_equal(kept, expected)
        assert not kept.flags.writeable
