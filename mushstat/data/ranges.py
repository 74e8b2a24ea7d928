"""The range of a number in training, and how far beyond it chance alone could put a new value."""

from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.labels import FEW_LEVELS

# A tail is measured over its outermost values, and may go on for so many times their span.
TAIL_VALUES, TAIL_SPANS = 10, 20
# A rare count may skip a value or two.
WHOLE_STEPS = 4


class Range(NamedTuple):
    """The least and greatest training value, and the distance from each that counts as far."""

    low: float
    high: float
    reach_below: float
    reach_above: float


def learn_range(numbers: Floats, counts: Ints) -> Range | None:
    """Far is the range's own width away, or more on a side whose outermost values are strung out.

    Too few cases, or a constant, give None.
    """
    is_known = np.isfinite(numbers)
    if not is_known.all():
        numbers, counts = numbers[is_known], counts[is_known]
    values = np.unique(numbers)
    if len(values) < 2 or counts.sum() < FEW_LEVELS:
        return None
    low, high = float(values[0]), float(values[-1])
    are_whole = high.is_integer() and np.array_equal(values, np.floor(values))
    least = max(high - low, WHOLE_STEPS * are_whole)
    # Repeats of a measurement may be one subject's, but those of a code show where it ends.
    cases: Array = np.ones(TAIL_VALUES)
    if are_whole and len(values) <= FEW_LEVELS and high - low <= FEW_LEVELS:
        cases = np.bincount(np.searchsorted(values, numbers), counts)
        # A Poisson count with this many ones would have shown ten twos.
        if high - low == 1 and cases.min() ** 2 >= 2 * TAIL_VALUES * cases.max():
            return Range(low, high, 1, 1)

    def reach(step: int) -> float:
        inwards = values[::step]
        inner = min(int(np.searchsorted(cases[::step].cumsum(), TAIL_VALUES)), len(values) - 1)
        return float(max(least, TAIL_SPANS * abs(inwards[inner] - inwards[0])))

    return Range(low, high, reach(1), reach(-1))
