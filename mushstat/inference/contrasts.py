"""Contrasts between values of a variable, and the test that it has no effect at all."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import linalg

from mushstat.arrays import Bools, Floats
from mushstat.design.sizes import column_width
from mushstat.errors import MushstatError
from mushstat.families.categorical import Cumulative
from mushstat.inference.coefficients import exponentiated, wald_tests
from mushstat.inference.grid import ReferenceGrid
from mushstat.inference.sampling import find_estimates
from mushstat.inference.scales import Scale, scale_of
from mushstat.inference.values import (
    Values,
    chosen_values,
    compared_values,
    cross,
    find_strata,
    listed,
)
from mushstat.methods.linear.covariance import Test, chi_squared
from mushstat.methods.linear.estimates import UNDETERMINED, Estimates
from mushstat.methods.linear.likelihood import n_blocks
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.outcome import Outcome
from mushstat.resampling.study import Study, Tuned

FIGURES = ["estimate", "conf_low", "conf_high", "p_value"]
# Contrasts times coefficients; several arrays of this many numbers are held at once.
MAX_WEIGHTS = 50_000_000
# A few units in the last place, so that a step of 1 from 1e14 still counts.
ROUNDING = 2e-15


def contrast_table(
    study: Study, tuned: Tuned, variable: object, by: object, pairs: bool, at: object, level: float
) -> pd.DataFrame:
    """Each value against the reference, or every pair, within each combination of `by`."""
    from pingouin import multicomp  # Slow to import, and a fit's summary needs this module.

    grid = ReferenceGrid.of(study, [variable, *listed(by)])
    name = grid.find(variable, "contrasts")
    values = compared_values(grid, name) if at is None else chosen_values(grid, name, at)
    strata, places = find_strata(grid, by, name), range(len(values.values))
    if len(places) < 2:
        raise MushstatError(f"A contrast needs two values of {name!r}, and there is only one.")
    compared = [(place, values.base) for place in places if place != values.base]
    if pairs:
        _check_size(grid, name, len(places) * (len(places) - 1) // 2)
        compared = [(later, earlier) for earlier, later in combinations(places, 2)]
    weights = contrast_weights(grid, name, values, compared, strata)
    estimates = find_estimates(study, tuned)
    table = estimate_contrasts(estimates, weights, scale_of(study.table.outcome), level)[FIGURES]
    # Each stratum is a family of tests, as in emmeans.
    by_stratum = table["p_value"].to_numpy().reshape(-1, len(compared))
    adjusted = np.array([multicomp(p, method="holm")[1] for p in by_stratum])
    sides = [(values.labels[one], values.labels[other]) for one, other in compared]
    lines = [
        (*cell, *own) for cell in product(*(s.labels for s in strata.values())) for own in sides
    ]
    taken = {"class", "level", "reference", "p_adjusted", *FIGURES}
    names = [*(each + "_" * (each in taken) for each in strata), "level", "reference"]
    labels = by_class(pd.DataFrame(lines, columns=names), study.table.outcome, estimates)
    table = labels.join(table).assign(p_adjusted=adjusted.ravel())
    table.attrs.update(measure=scale_of(study.table.outcome).noun, level=level)
    return table


def contrast_weights(
    grid: ReferenceGrid,
    name: str,
    values: Values,
    compared: Sequence[tuple[int, int]],
    strata: Mapping[str, Values],
) -> Floats:
    """For each cell of the `strata`, then each pair of positions, the change in the mean row."""
    n_cells = int(np.prod([len(each.values) for each in strata.values()], dtype=float))
    _check_size(grid, name, n_cells * len(compared))
    rows = grid.mean_rows(name, cross({**strata, name: values})).reshape(n_cells, -1, grid.width)
    one, other = (
        rows[:, list(side)].reshape(-1, grid.width) for side in zip(*compared, strict=True)
    )
    return np.where(np.abs(one - other) > ROUNDING * np.abs(one), one - other, 0)


def estimate_contrasts(
    estimates: Estimates, weights: Floats, scale: Scale, level: float
) -> pd.DataFrame:
    """The `FIGURES` of each row of `weights`, for each class in turn if the model is multinomial.

    A ``note`` says ``"aliased"`` or ``"separated"`` where there is no finite estimate.
    """
    is_aliased = _unestimable(estimates, weights).any(axis=1)
    is_aliased = np.tile(is_aliased, n_blocks(estimates.family))
    combinations = on_coefficients(estimates, weights)
    table = wald_tests(estimates, combinations, level)
    table = table.assign(estimate=estimates.combine(combinations))
    table.loc[is_aliased] = np.nan
    notes = np.select([is_aliased, ~np.isfinite(table["estimate"])], ["aliased", "separated"], "")
    return (exponentiated(table) if scale.is_ratio else table).assign(note=notes)


def by_class(lines: pd.DataFrame, outcome: Outcome, estimates: Estimates) -> pd.DataFrame:
    """`lines` for each class but the first, with a leading ``class``, if that is how it was fit."""
    if (n_classes := n_blocks(estimates.family)) == 1:
        return lines
    assert isinstance(outcome, Classes)
    table = pd.concat([lines] * n_classes, ignore_index=True)
    table.insert(0, "class", pd.Index(outcome.classes[1:], tupleize_cols=False).repeat(len(lines)))
    return table


def joint_test(grid: ReferenceGrid, estimates: Estimates, *names: str) -> Test:
    """Wald's test that a variable has no effect, or that several do not interact.

    It takes in every term that reads them, and every class.
    """
    layout, blocks = grid.blueprint.layout, [np.empty((0, grid.width))]
    for term in grid.terms_of(*names):
        parts: list[Floats] = []
        for source, all_levels in zip(term.sources, term.all_levels, strict=True):
            column = layout.columns[source]
            part = np.eye(column_width(column, all_levels))
            is_own = set(names) & set(grid.reads(grid.blueprint.predictors[column.predictor]))
            # With a dummy for every level, no effect means equal coefficients rather than zeros.
            parts.append(np.diff(part, axis=0) if is_own and all_levels and column.levels else part)
        block = reduce(np.kron, reversed(parts))
        blocks.append(np.pad(block, [(0, 0), (term.places.start, grid.width - term.places.stop)]))
    return column_test(estimates, np.vstack(blocks))


def column_test(estimates: Estimates, weights: Floats) -> Test:
    """Wald's test of all that can be estimated of these weights on the model matrix's columns."""
    moves = (weights @ estimates.null) * _unestimable(estimates, weights)
    if (is_moved := moves.any(axis=1)).any():
        sizes = np.linalg.norm(moves[is_moved], axis=1, keepdims=True)
        mixes = linalg.null_space((moves[is_moved] / sizes).T, UNDETERMINED).T
        weights = np.vstack([weights[~is_moved], mixes @ (weights[is_moved] / sizes)])
    if not len(weights):
        return chi_squared(np.nan, 0)
    return estimates.wald_test(on_coefficients(estimates, weights))


def _unestimable(estimates: Estimates, weights: Floats) -> Bools:
    """By contrast and aliased column, whether its value rests on that column's being dropped."""
    null = estimates.null
    return np.asarray(np.abs(weights @ null) > UNDETERMINED * (np.abs(weights) @ np.abs(null)))


def on_coefficients(estimates: Estimates, weights: Floats) -> Floats:
    """Weights on the model matrix's columns, as weights on coefficients that are not aliased."""
    if isinstance(estimates.family, Cumulative):
        weights = np.pad(weights[:, 1:], [(0, 0), (0, estimates.family.n_classes - 1)])
    return np.asarray(np.kron(np.eye(n_blocks(estimates.family)), weights) * ~estimates.aliased)


def _check_size(grid: ReferenceGrid, name: str, n_contrasts: int) -> None:
    most = min(MAX_WEIGHTS // grid.width, 100_000)
    if n_contrasts > most:
        raise MushstatError(
            f"That is {n_contrasts:,} contrasts of {name!r}, and the limit for a model of this "
            f"size is {most:,}. Choose some levels with contrasts({name!r}, at=[...])."
        )
