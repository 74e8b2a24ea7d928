"""Odds ratios as a paper prints them: each level against its factor's reference."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.design.contrasts import Contrast
from mushstat.design.features import Column, Layout
from mushstat.design.matrix import MatrixColumn
from mushstat.inference.coefficients import TESTS, estimates, exponentiated, wald_tests
from mushstat.inference.covariance import likelihood_model, model_covariance
from mushstat.methods.contract import HasCoefficients
from mushstat.tuning.result import Study, Tuned

COLUMNS = ["variable", "level", "reference", "odds_ratio", "conf_low", "conf_high", "p_value"]


class _Line(NamedTuple):
    """A row of the table, whose log odds ratio is ``weights @ coefficients``."""

    variable: str
    level: str
    reference: bool
    weights: Floats


def odds_ratios(study: Study, tuned: Tuned, level: float = 0.95) -> pd.DataFrame:
    """A row for each level of each factor, whatever its contrasts, and for each other coefficient.

    Returns
    -------
    pandas.DataFrame
        `COLUMNS` and a ``note``, which is ``"aliased"`` or ``"separated"`` where there is no
        finite estimate. A multinomial model has a leading ``class``. Intervals and tests are
        Wald's, and NaN without a likelihood.
    """
    assert isinstance(tuned.model, HasCoefficients)
    columns, values = tuned.model.coefficients()
    lines = list(_lines(study.table.features.layout, columns))
    n_blocks = 1 if values.ndim == 1 else values.shape[1]
    weights = np.reshape([line.weights for line in lines], (len(lines), len(columns)))
    combinations = np.kron(np.eye(n_blocks), weights)
    table = pd.DataFrame([line[:3] for line in lines] * n_blocks, columns=COLUMNS[:3])
    if tuned.method.likelihood:
        table = table.join(_tested(study, tuned, combinations, level))
    else:
        untested = dict.fromkeys(TESTS, np.nan)
        table = table.assign(estimate=combinations @ values.T.ravel(), note="", **untested)
    table = exponentiated(table).rename(columns={"estimate": "odds_ratio"})[[*COLUMNS, "note"]]
    by_class = estimates(study, tuned)
    if isinstance(by_class, pd.DataFrame):
        table.insert(0, "class", by_class.columns.repeat(len(lines)))
    return table


def reference_level(column: Column) -> int:
    """The position of the level that a factor's others are compared with."""
    if isinstance(column.coding, Contrast) and column.coding.name == "Treatment":
        return int(column.coding.argument or 0)
    return 0


def _tested(study: Study, tuned: Tuned, combinations: Floats, level: float) -> pd.DataFrame:
    model = likelihood_model(tuned)
    values = model.fit.estimate(combinations)
    tests = wald_tests(model_covariance(study, model), combinations, values, level)
    is_aliased = combinations[:, model.fit.aliased].any(axis=1)
    notes = np.select([is_aliased, ~np.isfinite(values)], ["aliased", "separated"], "")
    return pd.DataFrame(tests, columns=TESTS).assign(estimate=values, note=notes)


def _lines(layout: Layout, columns: tuple[MatrixColumn, ...]) -> Iterator[_Line]:
    identity = np.eye(len(columns))
    for sources, run in groupby(range(len(columns)), lambda place: columns[place].sources):
        places = list(run)
        factor = layout.columns[sources[0]] if len(sources) == 1 else None
        if factor and isinstance(factor.coding, Contrast) and not factor.is_indicator:
            is_full = len(places) == len(factor.levels)
            coded = (factor.coding.full if is_full else factor.coding.reduced).matrix.toarray()
            base = reference_level(factor)
            weights = (coded - coded[base]) @ identity[places]
            for code, label in enumerate(factor.levels):
                yield _Line(factor.name, str(label), code == base, weights[code])
        elif sources:
            yield from (
                _Line(columns[p].term, columns[p].level, False, identity[p]) for p in places
            )
