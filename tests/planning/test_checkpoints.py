"""The checkpoint schedule."""

import numpy as np
import pytest

from holotf.planning.checkpoints import get_geometric_schedule


@pytest.mark.parametrize("iterations", [1, 5, 20, 200, 5000, 100_000])
def test_the_geometric_schedule_is_dense_at_first_with_bounded_gaps_and_length(iterations):
    schedule = np.array(get_geometric_schedule(iterations))
    gaps = np.diff(schedule)
    assert list(schedule[:5]) == list(range(min(5, iterations + 1))) and schedule[-1] == iterations
    assert (gaps >= 1).all() and (gaps <= np.maximum(1, schedule[:-1] / 2)).all()
    assert gaps.max() <= max(15, iterations / 25) and len(schedule) < 50
