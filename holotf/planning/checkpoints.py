"""The schedule of iterations at which a run's hologram is quantised and measured."""

from collections.abc import Collection

Schedule = int | Collection[int]  # an interval in iterations, or iteration numbers that include 0

# A checkpoint costs about one iteration and stores a frame. These give 22 in 200 iterations, and 47 in 100 000.
MIN_STRIDE = 15
STRIDE_COUNT = 25


def get_geometric_schedule(iterations: int) -> tuple[int, ...]:
    """Return 0, 1, 2, 3, 4, 6, 9, 13, … up to `iterations`.

    Each entry is 1.5 times the previous one, since a run improves fastest at first. Later entries are evenly spaced,
    since the quantisation penalty grows until the end.
    """
    stride, schedule = max(MIN_STRIDE, iterations // STRIDE_COUNT), [0]
    while (last := schedule[-1]) < iterations:
        schedule.append(min(iterations, last + min(max(1, last // 2), stride)))
    return tuple(schedule)


def is_due(iteration: int, every: Schedule) -> bool:
    """Return whether the schedule `every` has a checkpoint at `iteration`."""
    return iteration % every == 0 if isinstance(every, int) else iteration in every
