"""The internal consistency of a questionnaire's scale."""

from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pingouin
from scipy import stats

from mushstat.data.columns import codes_of, is_factor, is_ordered, levels_of
from mushstat.errors import MushstatError, listing, warn

SCALE = "(scale)"
# An item with this many times the usual SD makes up nearly all of the total's variance.
_DOMINANT = 10


def reliability_table(frame: pd.DataFrame, reverse: Collection[str], level: float) -> pd.DataFrame:
    """Cronbach's alpha of `frame`'s categorical and float columns, then a row for each of them.

    Each covariance uses the rows that have both items. The interval is Feldt's.
    """
    scores = _varying(_scores(frame))
    ends = float(np.nanmin(scores) + np.nanmax(scores))
    scores = scores.assign(**{name: ends - scores[name] for name in reverse if name in scores})
    items = _item_statistics(scores)
    n_rows, n_items = scores.shape
    # pingouin rounds its interval to three decimals, so only its estimate is taken.
    alpha = float(pingouin.cronbach_alpha(scores)[0])
    tails = [(1 - level) / 2, (1 + level) / 2]
    low, high = 1 - (1 - alpha) * stats.f.isf(tails, n_rows - 1, (n_rows - 1) * (n_items - 1))
    whole = {"n": n_rows, "alpha": alpha, "conf_low": low, "conf_high": high}
    table = pd.concat([pd.DataFrame(whole, [SCALE]), items]).rename_axis("item")
    table.attrs.update(level=level, reversed=[name for name in scores if name in reverse])
    _warn_of_misfits(items)
    return table


def _scores(frame: pd.DataFrame) -> pd.DataFrame:
    scales = [levels_of(v).tolist() for _, v in frame.items() if is_factor(v) and is_ordered(v)]
    return pd.DataFrame(
        {name: _scored(v, scales) if is_factor(v) else v for name, v in frame.items()}
    )


def _scored(factor: pd.Series, scales: Sequence[list[Any]]) -> pd.Series:
    """Levels that are numbers count as such, and others as 1, 2, 3 and so on."""
    levels = levels_of(factor).tolist()
    if all(isinstance(level, Real) for level in levels):
        points = [float(level) for level in levels]
    elif is_ordered(factor) or len(levels) <= 2:
        # An item that lacks an answer which nobody gave keeps the spacing of the full scale.
        fuller = [scale for scale in scales if [x for x in scale if x in levels] == levels]
        scale = max([levels, *fuller], key=len)
        points = [scale.index(level) + 1 for level in levels]
    else:
        raise MushstatError(
            f"Item {factor.name!r} has the levels {listing(levels)}, in no order. Give their "
            "order with mushstat.ordered, or leave the column out if it is no item."
        )
    return pd.Series(np.array([*points, np.nan])[codes_of(factor)], factor.index)


def _varying(scores: pd.DataFrame) -> pd.DataFrame:
    varies = scores.nunique() > 1
    if varies.sum() < 2:
        raise MushstatError(
            f"Alpha needs at least two items whose answers vary; got {listing(scores.columns)}, "
            f"of which {varies.sum()} do. Give a column for each item, and a row for each person."
        )
    if not varies.all():
        warn(f"Left out {listing(scores.columns[~varies])}, whose answers do not vary.")
    return scores.loc[:, varies].dropna(how="all")


def _item_statistics(scores: pd.DataFrame) -> pd.DataFrame:
    covariance = scores.cov().to_numpy()
    for pair in np.argwhere(np.isnan(covariance))[:1]:
        raise MushstatError(
            f"Fewer than two rows have both of {listing(scores.columns[pair])}, so their "
            "covariance is unknown. Leave one of them out."
        )
    own, total, n_rest = covariance.diagonal(), covariance.sum(), len(covariance) - 1
    if total <= 1e-12 * own.sum():
        raise MushstatError(
            "The items' total does not vary, so alpha is undefined. If some are worded the "
            "other way round, name them in reverse=."
        )
    with_rest = covariance.sum(axis=1) - own
    rest = total - own - 2 * with_rest
    rest[rest <= 1e-12 * own.sum()] = np.nan
    factor = n_rest / (n_rest - 1) if n_rest > 1 else np.nan
    return pd.DataFrame(
        {
            "n": scores.count(),
            "mean": scores.mean(),
            "std_dev": np.sqrt(own),
            "item_rest_correlation": with_rest / np.sqrt(own * rest),
            "alpha_without": factor * (1 - (own.sum() - own) / rest),
        }
    )


def _warn_of_misfits(items: pd.DataFrame) -> None:
    spread = items["std_dev"]
    if len(wide := items.index[spread > _DOMINANT * spread.median()]):
        warn(
            f"The SD of {listing(wide)} is over {_DOMINANT} times the other items', which swamps "
            "alpha. Leave out a column that is no item, and make codes such as 99 missing."
        )
    elif len(against := items.index[items["item_rest_correlation"] < 0]):
        warn(
            f"The correlation of {listing(against)} with the other items is negative, which "
            "lowers alpha. Name the items that are worded the other way round in reverse=."
        )
