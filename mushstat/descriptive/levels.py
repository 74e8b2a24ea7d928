"""The response at each level of a predictor, one predictor at a time."""

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Floats, Ints
from mushstat.data.columns import is_factor
from mushstat.descriptive.breakdown import MISSING
from mushstat.design.cases import Cases
from mushstat.outcomes.classes import Classes
from mushstat.stats.intervals import clopper_pearson, clump_size, degrees_of_freedom
from mushstat.stats.weighted import weighted_quantile

MOST_LEVELS = 20
SPAN = ["estimate", "conf_low", "conf_high"]


def level_table(frame: pd.DataFrame, cases: Cases, outcome: Classes, level: float) -> pd.DataFrame:
    """By variable and level, the cases ``n`` and the event's share, with its interval.

    `frame` has a row for each line of `cases`. With more than two classes, the table holds the
    cases of each.
    """
    parts = {
        (name, label): cases.take(lines)
        for name, values in frame.items()
        for label, lines in _levels(values, cases.count)
    }
    index = pd.MultiIndex.from_tuples(parts, names=["variable", "level"])
    if outcome.positive is None:
        counts = [np.bincount(own.y, own.count, outcome.width) for own in parts.values()]
        return pd.DataFrame(counts, index, pd.Index(outcome.classes, tupleize_cols=False), int)
    table = pd.DataFrame(
        [_share(own, outcome.positive, level) for own in parts.values()], index, SPAN
    )
    table.attrs["overall"] = _share(cases, outcome.positive, level)[0]
    return table.assign(n=[own.count.sum() for own in parts.values()])


def _share(cases: Cases, event: int, level: float) -> list[float]:
    """With Clopper and Pearson's interval, widened for groups as by Korn and Graubard (1998)."""
    events, n, effect = cases.count * (cases.y == event), cases.count.sum(), 1.0
    if cases.group is not None:
        sizes = np.bincount(cases.group, cases.count)
        clump = clump_size(np.bincount(cases.group, events), sizes, whole=sizes @ sizes / n)
        df = [degrees_of_freedom(cases.count, cases.group), max(n - 1, 1)]
        grouped, alone = special.stdtrit(df, (1 + level) / 2)
        effect = clump * (grouped / alone) ** 2
    return [
        events.sum() / n,
        *map(float, clopper_pearson(events.sum() / effect, n / effect, level)),
    ]


def _levels(values: pd.Series, counts: Ints) -> list[tuple[str, Ints]]:
    """Each level and its lines. A number is cut into bins, and a long tail of levels is pooled."""
    factor = pd.Categorical(values)
    known = factor.codes >= 0
    sizes = np.bincount(factor.codes[known], counts[known], len(factor.categories)).astype(int)
    place: Ints
    if is_factor(values) or not known.any():
        labels, place = list(map(str, factor.categories)), np.arange(len(sizes))
        if (
            len(rare := np.argsort(-sizes, kind="stable")[MOST_LEVELS : np.count_nonzero(sizes)])
            > 1
        ):
            place[rare] = len(labels)
            labels.append(f"({len(rare):,} other levels)")
    else:
        labels, place = _bins(factor.categories.to_numpy(), sizes)
    codes = np.append(place, len(labels))[factor.codes]
    return [([*labels, MISSING][code], np.flatnonzero(codes == code)) for code in np.unique(codes)]


def _bins(values: Floats, sizes: Ints) -> tuple[list[str], Ints]:
    """Labels such as ``1.5 to 2.25``, and each value's bin. Up to five values stand alone."""
    ends = np.arange(1, len(values) + 1)
    if len(values) > 5:
        quartiles = weighted_quantile(values, sizes, [0.25, 0.5, 0.75, 1])
        ends = np.unique(np.searchsorted(values, quartiles, side="right"))
    spans = list(zip(values[np.append(0, ends[:-1])], values[ends - 1], strict=True))
    shown = {end for span in spans for end in span}
    digits = next(d for d in range(4, 18) if len({f"{end:.{d}g}" for end in shown}) == len(shown))
    text = {end: f"{float(f'{end:.{digits}g}'):.{max(digits, 12)}g}" for end in shown}
    labels = [text[low] if low == high else f"{text[low]} to {text[high]}" for low, high in spans]
    return labels, np.searchsorted(ends, np.arange(len(values)), side="right")
