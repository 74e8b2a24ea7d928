"""One formula tested against another that contains it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import CaseTable
from mushstat.design.features import Features
from mushstat.design.matrix import model_matrix
from mushstat.design.new_rows import read_rows
from mushstat.errors import MushstatError, listing, show
from mushstat.inference.anova import nested_test, tabulate_tests
from mushstat.inference.sampling import likelihood_model
from mushstat.resampling.study import Study


def compare_formulas(first: Study, second: Study) -> pd.DataFrame:
    """The test of the selected model with fewer parameters against the one with more."""
    _check_alike(first, second)
    small, big = sorted((first, second), key=lambda s: likelihood_model(s.selected).fit.rank)
    on_big_rows = (x for x in _translations(small, big) if _same_cases(small.table, big.table, x))
    features = next(on_big_rows, None)
    test = None if features is None else nested_test(big, big.selected, model_matrix(features))
    if test is None:
        raise MushstatError(
            f"{show(small.blueprint.formula.text)} is not nested in "
            f"{show(big.blueprint.formula.text)}, or they were fitted to different cases. Fit "
            "both to one frame. Formulas that are not nested can be compared by glance()'s aic, "
            "or by compare()."
        )
    fits = [likelihood_model(study.selected).fit for study in (small, big)]
    table = tabulate_tests([test], pd.Index([big.blueprint.formula.text], name="formula"), big)
    return table.assign(deviance_small=fits[0].deviance, deviance_big=fits[1].deviance)


def _check_alike(first: Study, second: Study) -> None:
    both = (first, second)
    settings: dict[str, list[str | None]] = {
        "methods": [study.selected.method.name for study in both],
        "responses": [study.table.outcome.name for study in both],
        "groups": [study.blueprint.groups for study in both],
        "covariances": [study.covariance for study in both],
    }
    for what, (one, other) in settings.items():
        if one != other:
            raise MushstatError(
                f"The fits have different {what}, {listing([one, other])}. Fit both alike, "
                "changing only the predictors."
            )
    if first.table.n_cases != second.table.n_cases:
        raise MushstatError(
            f"The fits used different cases: {first.table.n_cases:,} and "
            f"{second.table.n_cases:,}. If missing values are the cause, drop the incomplete rows "
            "first, and fit both to the rest."
        )


def _translations(small: Study, big: Study) -> Iterator[Features]:
    """`small`'s features for `big`'s distinct rows: by the user's rows, or else by their values."""
    ours, theirs = small.table.origins, big.table.origins
    if ours and theirs and ours.index.equals(theirs.index):
        row = np.zeros(big.table.features.n_rows, dtype=int)
        row[theirs.row] = ours.row
        if np.array_equal(row[theirs.row], ours.row):
            yield small.table.features.take(row)
    if set(small.blueprint.inputs) <= set(big.table.frame.columns):
        rows = read_rows(small.blueprint, big.table.frame, unseen="na")
        if (rows.position >= 0).all():
            yield rows.features.take(rows.position)


def _same_cases(small: CaseTable, big: CaseTable, translated: Features) -> bool:
    """Whether `big`'s cases, seen through `translated` features, are exactly `small`'s."""
    if small.outcome.classes != big.outcome.classes:
        return False
    pairs = zip(small.features.values, translated.values, strict=True)
    columns = [np.concatenate(pair) for pair in pairs]
    row = distinct_rows(columns, small.features.n_rows + translated.n_rows).position
    surplus = np.concatenate([small.counts, -big.counts])
    return not any(np.bincount(row, by_class).any() for by_class in surplus.T)
