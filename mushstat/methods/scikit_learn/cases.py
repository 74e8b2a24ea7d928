"""Counts written out as one row for each case, for methods that cannot take them as weights."""

from typing import NamedTuple

import numpy as np

from mushstat.arrays import Ints
from mushstat.errors import MushstatError

MAX_CASES = 2_000_000
MAX_VALUES = 100_000_000


class Cases(NamedTuple):
    """Each case's distinct row and class."""

    row: Ints
    y: Ints


def expand_cases(counts: Ints, rng: np.random.Generator) -> Cases:
    """The cases behind counts by row and class, shuffled: the table's own order is sorted."""
    cells = rng.permutation(np.repeat(np.arange(counts.size), counts.ravel()))
    return Cases(*np.divmod(cells, counts.shape[1]))


def check_size(method: str, counts: Ints, width: int) -> None:
    """Refuse cases that would be too many to write out, at `width` values each."""
    n_cases = int(counts.sum())
    if n_cases > MAX_CASES or n_cases * width > MAX_VALUES:
        raise MushstatError(
            f"Method {method!r} needs a row for each case, and takes at most {MAX_CASES:,} cases "
            f"and {MAX_VALUES:,} values; got {n_cases:,} cases of {width:,} columns. Fit a sample, "
            "or use 'elastic_net', 'tree', 'forest', 'knn' or 'glm', which work on counts."
        )
