"""Standardised risks and means: the mean prediction with every case set to one value."""

from collections.abc import Hashable, Iterable, Iterator
from numbers import Real

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.columns import is_factor
from mushstat.data.labels import find_levels
from mushstat.design.features import Column, Features
from mushstat.design.matrix import model_matrix
from mushstat.design.predictors import MISSING_LEVEL
from mushstat.errors import MushstatError, did_you_mean, listing, show, warn
from mushstat.families.family import Family
from mushstat.families.links import LINKS
from mushstat.inference.coefficients import shown_outputs
from mushstat.inference.level_contrasts import reference_level
from mushstat.inference.sampling import find_estimates
from mushstat.methods.linear.estimates import Average, Estimates
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.weighted import weighted_quantile

# A number with more values than this is shown at its quartiles.
MOST_VALUES = 10
CERTAIN = 1e-10
COLUMNS = [
    *("mean", "conf_low", "conf_high"),
    *("difference", "difference_low", "difference_high"),
    *("ratio", "ratio_low", "ratio_high"),
]


def effect_table(
    study: Study, tuned: Tuned, variable: object, at: object, level: float
) -> pd.DataFrame:
    """A row for each value of `variable`, and for each class if there are more than two."""
    name, outcome = _find_column(study, variable), study.table.outcome
    values = _default_values(study, name) if at is None else _chosen_values(study, name, at)
    base = _reference(study, name, values) if at is None else 0
    labels = shown_outputs(outcome)
    worlds = (_set_to(study, name, value) for value in values)
    if tuned.method.likelihood:
        estimates = find_estimates(study, tuned)
        by_label = zip(*_averages(estimates, worlds, labels), strict=True)
        blocks = [
            _with_intervals(averages, base, estimates, outcome.family, level)
            for averages in by_label
        ]
        _warn_of_gaps(name, values, blocks[0]["mean"])
    else:
        means = np.array([counts @ tuned.predict(x) / counts.sum() for x, counts in worlds])
        blocks = [_against(means[:, label], base) for label in labels]
    index = pd.Index([MISSING_LEVEL if value is None else value for value in values], name=name)
    tables = [pd.DataFrame(block, index).reindex(columns=COLUMNS) for block in blocks]
    table = tables[0]
    if isinstance(outcome, Classes):
        table = pd.concat(tables, keys=outcome.classes, names=["class"]) if tables[1:] else table
        table = table.rename(columns={"mean": "risk"})
    table.attrs["reference"] = index.tolist()[base]
    return table


def _find_column(study: Study, variable: object) -> str:
    """The data's column that `variable` names, as itself or as a predictor such as ``log(x)``."""
    sources = {p: study.blueprint.sources(p) for p in study.blueprint.layout.predictors}
    names = study.blueprint.inputs
    if isinstance(variable, str) and variable in names:
        return variable
    if isinstance(variable, str) and len(sources.get(variable, ())) == 1:
        return sources[variable][0]
    raise MushstatError(
        f"effects needs a column that the model reads ({listing(names, 12) or 'it reads none'}); "
        f"got {show(variable)}.{did_you_mean(variable, names)}"
    )


def _factors_of(study: Study, name: str) -> Iterator[Column]:
    for column in study.table.features.layout.columns:
        is_own = not column.is_indicator and study.blueprint.sources(column.name) == (name,)
        if is_own and column.levels:
            yield column


def _default_values(study: Study, name: str) -> list[Hashable]:
    """A factor's levels, with None for missing if that was kept; a number's values or quartiles."""
    column = study.table.frame[name]
    known = column.notna().to_numpy()
    values: list[Hashable] = column[known].drop_duplicates().sort_values().tolist()
    if is_factor(column):
        return values + [None] * (study.blueprint.na_action == "keep" and not known.all())
    if len(values) <= max([MOST_VALUES, *(len(f.levels) for f in _factors_of(study, name))]):
        return [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    counts = study.table.sizes[known]
    quartiles = weighted_quantile(column.to_numpy()[known], counts, [0.25, 0.5, 0.75])
    return list(np.unique(quartiles).tolist())


def _chosen_values(study: Study, name: str, at: object) -> list[Hashable]:
    column = study.table.frame[name]
    values = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if is_factor(column):
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
        positions = find_levels(values, levels)
        if values and (positions >= 0).all():
            return [levels[position] for position in positions]
        raise MushstatError(f"at must list levels of {name!r} ({listing(levels)}); got {show(at)}.")
    if values and all(isinstance(value, Real) and np.isfinite(float(value)) for value in values):
        return values
    raise MushstatError(f"at must list finite numbers for {name!r}; got {show(at)}.")


def _reference(study: Study, name: str, values: list[Hashable]) -> int:
    """The formula's reference level if it has one among `values`, else the first."""
    for factor in _factors_of(study, name):
        label = factor.levels[reference_level(factor)]
        if len(factor.levels) >= len(values) and label in values:
            return values.index(label)
    return 0


def _set_to(study: Study, name: str, value: Hashable) -> tuple[Features, Ints]:
    frame = study.table.frame.copy(deep=False)
    frame[name] = pd.Series([value] * len(frame), frame.index, dtype=frame[name].dtype)
    features, scorable = study.blueprint.encode({c: frame[c] for c in frame.columns}, len(frame))
    return features, study.table.sizes[scorable]


def _averages(
    estimates: Estimates, worlds: Iterable[tuple[Features, Ints]], labels: range
) -> Iterator[list[Average]]:
    unknown = Average(np.nan, np.nan, np.full(len(estimates.theta), np.nan))
    labels = labels if len(labels) > 1 else range(1, 2)  # Of two classes, the event is the second.
    for features, counts in worlds:
        x, shares = model_matrix(features), counts / counts.sum()
        is_arbitrary = estimates.depends_on_aliased(x).any()
        yield [unknown if is_arbitrary else estimates.average(x, shares, label) for label in labels]


def _warn_of_gaps(name: str, values: list[Hashable], means: Floats) -> None:
    gaps = [value for value, mean in zip(values, means, strict=True) if np.isnan(mean)]
    if gaps:
        warn(
            f"The prediction with {name!r} set to {listing(gaps)} is NaN: it rests on an aliased "
            "coefficient, which the data cannot estimate. Drop the aliased term or merge levels."
        )


def _against(means: Floats, base: int) -> dict[str, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return {"mean": means, "difference": means - means[base], "ratio": means / means[base]}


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
