"""``unseen="average"``: a level that training never saw stands for all the levels that it did."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.features import UNSEEN_CODE, Features
from mushstat.errors import check_choice

# Past this many combinations of levels for a row, so many drawn from them stand for all.
MAX_COMBINATIONS = 20_000
_VALUES_AT_ONCE = 2**21


def check_unseen(unseen: object) -> str:
    """What a verb was asked to do with a level that training never saw."""
    return check_choice("unseen", unseen, ("error", "na", "average"))


def without_unseen(features: Features) -> tuple[Features, Bools]:
    """The features with the commonest level for each unseen one, and the rows that had one."""
    values, is_unseen = list(features.values), np.zeros(features.n_rows, dtype=bool)
    for at in features.frequencies:
        is_unseen |= (own := values[at] == UNSEEN_CODE)
        values[at] = np.where(own, np.int32(features.layout.columns[at].origin), values[at])
    return replace(features, values=tuple(values), frequencies={}), is_unseen


def average_unseen(features: Features, predict: Callable[[Features], Floats]) -> Floats:
    """`predict`'s line for each row, averaged over the known levels where a level is unseen.

    Levels count by their training cases, and those of several predictors as if independent. A
    combination for which `predict` gives NaN is left out of the mean.
    """
    if not features.frequencies:
        return predict(features)
    known, columns = without_unseen(features)[0], np.array(list(features.frequencies))
    result = np.array(predict(known), dtype=float)
    is_unseen = np.array([features.values[at] == UNSEEN_CODE for at in columns], dtype=np.int8)
    patterns = distinct_rows(is_unseen, features.n_rows)
    for pattern, example in enumerate(patterns.example):
        if not (own := columns[is_unseen[:, example] > 0].tolist()):
            continue
        codes, shares = _combinations([features.frequencies[at] for at in own])
        rows = np.flatnonzero(patterns.position == pattern)
        step = 1 + _VALUES_AT_ONCE // (len(shares) * max(len(known.values), result.shape[1]))
        for part in np.split(rows, range(step, len(rows), step)):
            x = known.take(part.repeat(len(shares)))
            for at, levels in zip(own, codes, strict=True):
                x.values[at][:] = np.tile(levels, len(part))
            lines = predict(x).reshape(len(part), len(shares), -1)
            with np.errstate(invalid="ignore"):
                result[part] = shares @ np.nan_to_num(lines) / (shares @ ~np.isnan(lines))
    return result


def _combinations(frequencies: Sequence[Sequence[float]]) -> tuple[Ints, Floats]:
    """Codes by predictor and combination, and each combination's share."""
    shares = [np.array(cases) / sum(cases) for cases in frequencies]
    sizes = [len(each) for each in shares]
    if np.prod(sizes, dtype=float) <= MAX_COMBINATIONS:
        codes = np.indices(sizes).reshape(len(sizes), -1)
        return codes, np.prod([own[at] for own, at in zip(shares, codes, strict=True)], axis=0)
    # A Latin hypercube: each predictor's levels come in their own shares, paired at random.
    random, steps = np.random.default_rng(0), (np.arange(MAX_COMBINATIONS) + 0.5) / MAX_COMBINATIONS
    drawn = [random.permutation(np.searchsorted(each.cumsum(), steps)) for each in shares]
    return np.array(drawn), np.full(MAX_COMBINATIONS, 1 / MAX_COMBINATIONS)
