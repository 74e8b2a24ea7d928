"""Standardised risks and means: the mean prediction with every case set to one value."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import TypeVar

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Floats
from mushstat.errors import MushstatError, listing, warn
from mushstat.families.family import Family
from mushstat.families.links import LINKS
from mushstat.inference.coefficients import shown_outputs
from mushstat.inference.grid import ReferenceGrid, Setting
from mushstat.inference.sampling import find_estimates
from mushstat.inference.values import (
    chosen_values,
    cross,
    find_strata,
    listed,
    spanning_values,
)
from mushstat.methods.linear.estimates import Average, Estimates
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned

T = TypeVar("T")

CERTAIN = 1e-10
MAX_ROWS = 100_000
# Without a likelihood, the rows predicted at each value. A mean is then within about 1% of the
# predictions' standard deviation.
MOST_PREDICTED = 10_000
COLUMNS = [
    *("mean", "conf_low", "conf_high"),
    *("difference", "difference_low", "difference_high"),
    *("ratio", "ratio_low", "ratio_high"),
]


def effect_table(
    study: Study,
    tuned: Tuned,
    variable: object,
    at: object,
    level: float,
    by: object = None,
    n_steps: int = 10,
) -> pd.DataFrame:
    """A row for each value of `variable`, within each class if over two, and each cell of `by`.

    Without `at`, a number takes about `n_steps` even steps and as many quantiles, and
    ``attrs["is_curve"]`` is true.
    """
    grid, outcome = ReferenceGrid.of(study, [variable, *listed(by)]), study.table.outcome
    name = grid.find(variable, "effects", offsets=True)
    values = spanning_values(grid, name, n_steps) if at is None else chosen_values(grid, name, at)
    strata, outputs = find_strata(grid, by, name), shown_outputs(outcome)
    if np.prod([len(each.values) for each in (values, *strata.values())], dtype=float) > MAX_ROWS:
        raise MushstatError(f"effects gives at most {MAX_ROWS:,} rows. Shorten at= or by=.")
    settings, blocks = cross({**strata, name: values}), []
    if tuned.method.likelihood:
        estimates = find_estimates(study, tuned)
        for averages in zip(*_averages(grid, estimates, settings, outputs), strict=True):
            for cell in _runs(averages, len(values.values)):
                blocks.append(_with_intervals(cell, values.base, estimates, outcome.family, level))
    else:
        by_setting = np.array(list(_mean_predictions(grid, tuned, settings, study.seed)))
        for means in by_setting.T[outputs]:
            blocks += [
                _against(cell, values.base) for cell in means.reshape(-1, len(values.values))
            ]
    keys = list(product(*(each.labels for each in (*strata.values(), values))))
    index = pd.Index(keys, name=(*strata, name)) if strata else pd.Index(values.labels, name=name)
    by_output = _runs(blocks, len(blocks) // len(outputs))
    tables = [pd.concat(map(pd.DataFrame, own)).set_axis(index) for own in by_output]
    _warn_of_gaps(tables[0]["mean"])
    table = tables[0].reindex(columns=COLUMNS)
    if isinstance(outcome, Classes):
        table = pd.concat(tables, keys=outcome.classes, names=["class"]) if tables[1:] else table
        table = table.reindex(columns=COLUMNS).rename(columns={"mean": "risk"})
    table.attrs.update(reference=values.labels[values.base], is_curve=values.kind == "points")
    table.attrs["level"] = level
    return table


def _runs(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def _mean_predictions(
    grid: ReferenceGrid, tuned: Tuned, settings: Sequence[Setting], seed: int
) -> Iterator[Floats]:
    """For each setting, the mean over the cases; in a large table, over one sample of them."""
    weights = grid.weights
    if len(weights) > MOST_PREDICTED:
        weights = np.random.default_rng(seed).multinomial(MOST_PREDICTED, _shares(weights)) * 1.0
    rows = np.flatnonzero(weights)
    for setting in settings:
        features, scorable = grid.case_features(setting)
        yield _shares((weights * scorable)[rows]) @ tuned.predict(features.take(rows))


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / (weights.sum() or np.nan))


def _averages(
    grid: ReferenceGrid, estimates: Estimates, settings: Sequence[Setting], outputs: range
) -> Iterator[list[Average]]:
    unknown = Average(np.nan, np.nan, np.full(len(estimates.theta), np.nan))
    labels = outputs if len(outputs) > 1 else [1]  # Of two classes, the event is the second.
    for x, scorable in grid.case_matrices(settings):
        shares = _shares(grid.weights * scorable)
        is_arbitrary = estimates.depends_on_aliased(x).any()
        yield [unknown if is_arbitrary else estimates.average(x, shares, label) for label in labels]


def _warn_of_gaps(means: pd.Series) -> None:
    if gaps := means.index[means.isna()].tolist():
        warn(
            f"The prediction with {listing(means.index.names)} set to {listing(gaps)} is NaN: it "
            "rests on an aliased coefficient or an unseen level, which the data cannot estimate. "
            "Drop the aliased term, merge levels, or choose other values with at=."
        )


def _against(means: Floats, base: int) -> dict[str, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = means / means[base]
    # Means on both sides of 0 have no ratio that a reader could use.
    ratios = np.where(ratios < 0, np.nan, ratios)
    return {"mean": means, "difference": means - means[base], "ratio": ratios}


def _with_intervals(
    averages: Iterable[Average], base: int, estimates: Estimates, family: Family, level: float
) -> dict[str, Floats]:
    """Delta-method intervals, made on the log scale for a ratio and for a mean that is positive.

    A risk's is made on the logit scale.
    """
    means, complements, gradients = map(np.array, zip(*averages, strict=True))
    is_risk, is_signed = family.support[1] == 1, max(family.support[0], family.link.range[0]) < 0
    complements = complements if is_risk else np.ones(len(means))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        of_log = gradients / means[:, None]
        of_mean = gradients if is_signed else of_log / complements[:, None]
        is_open = estimates.is_open(of_mean) | ~np.isfinite(of_mean).all(axis=1)
        # Where separation alone decides a mean, it is the 0 or 1 that predictions only approach.
        is_certain = is_open & (np.minimum(np.abs(means), complements) < CERTAIN)
        table = _against(np.where(is_certain, np.round(means), means), base)

        def limits(centre: Floats, slopes: Floats, is_known: Bools) -> Floats:
            errors = estimates.covariance.errors(slopes, of_averages=True)
            return np.array(errors.where(is_known).limits(centre, level))

        link = LINKS["logit" if is_risk else "identity" if is_signed else "log"]
        centre = means if is_signed else np.log(means / complements)
        are_known = ~is_open & ~is_open[base] & (np.arange(len(means)) != base)
        differences = limits(table["difference"], gradients - gradients[base], are_known)
        ends = {
            "conf": link.inverse(limits(centre, of_mean, ~is_open)),
            "difference": np.clip(differences, -1, 1) if is_risk else differences,
            "ratio": np.exp(limits(np.log(table["ratio"]), of_log - of_log[base], are_known)),
        }
    for name, (low, high) in ends.items():
        table |= {f"{name}_low": low, f"{name}_high": high}
    return table
