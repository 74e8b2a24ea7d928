"""Performance within subgroups, and the out-of-fold predictions of the user's own rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from mushstat.arrays import Floats
from mushstat.data.columns import codes_of, levels_of, read_labels, used_levels
from mushstat.data.distinct import distinct_rows
from mushstat.data.frames import as_cases, get_column
from mushstat.design.cases import CaseTable
from mushstat.design.predictors import MISSING_LEVEL
from mushstat.design.tracing import trace_cases
from mushstat.errors import MushstatError, did_you_mean, held_warnings, listing, show, warn
from mushstat.evaluation.bootstrap import Bootstrap
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.performance import evaluate_study, metric_table
from mushstat.evaluation.predictions import baseline, describe_folds, held_out, unmerged
from mushstat.resampling.study import Study
from mushstat.stats.agreement import ratio
from mushstat.stats.metrics import METRICS

MOST_SUBGROUPS = 200
# Beyond this many, subgroups must average two cases or more.
FEW_SUBGROUPS = 10
_OWN_FACTS = ("n_cases", "n_groups", "no_information_rate", "baseline")


def evaluate_subgroups(
    study: Study, new: Any, cases: NewCases | None, by: Any, threshold: float, bootstrap: Bootstrap
) -> pd.DataFrame:
    """The table of `evaluate_study` within each level of `by`. `cases` is `new`, as it was read."""
    names = list(by) if types.is_list_like(by) else [by]
    if not names:
        raise MushstatError("by names no column. Give one, or leave it out.")
    held, table = unmerged(study, cases), (cases or study).table
    if cases is None:
        columns = [_kept_column(study, name) for name in names]
        counts = sparse.diags_array(table.cases.count, dtype=np.int64).tocsr()
    else:
        assert table.origins is not None
        frame = as_cases(new, "new")
        columns = [get_column(frame, name, "Subgroup column").iloc[cases.rows] for name in names]
        counts = trace_cases(table, table.origins)
    subgroups = list(_subgroups(columns, counts))
    whole = evaluate_study(study, cases, threshold, bootstrap)
    metrics, tables = list(whole.index), {}
    found = held_out(study, cases).scorer(metrics, threshold).estimates[:, 0]
    for label, count in subgroups:
        part = replace(held, cases=replace(held.cases, count=count)).merged()
        if not len(part.cases):
            continue
        # One search chose the model for them all, so each subgroup has the luck of the whole.
        own = part.scorer(metrics, threshold).estimates[:, 0]
        scale = np.where([METRICS[name].has_units for name in metrics], ratio(own, found), 1)
        bias = np.nan_to_num((found - whole["estimate"].to_numpy()) * scale)
        with held_warnings():
            tables[label] = metric_table(part, threshold, bootstrap, bias)
        if "baseline" in whole.attrs:
            lines = replace(table.cases, count=count).take(count > 0)
            tables[label].attrs["baseline"] = baseline(replace(table, cases=lines), metrics)
    return _stack(tables, [str(column.name) for column in columns], whole, study.blueprint.groups)


def _kept_column(study: Study, name: Any) -> pd.Series:
    """A column's value for each line of the training cases."""
    table, groups = study.table, study.blueprint.groups
    if name == groups and table.group_labels is not None and table.cases.group is not None:
        return pd.Series(table.group_labels[table.cases.group], name=groups)
    if not isinstance(name, str) or name in table.frame.columns:
        frame = study.blueprint.with_dates(table.frame)
        return get_column(frame, name, "Subgroup column").iloc[table.cases.row]
    kept = [*table.frame.columns, *filter(None, [groups])]
    raise MushstatError(
        f"Without new rows, by must be a column that the fit kept ({listing(kept) or 'none'}); got "
        f"{show(name)}.{did_you_mean(name, kept)} For another, pass new rows that have it, or join "
        "out_of_fold() to your data and give each subgroup to mushstat.evaluate()."
    )


def _subgroups(
    columns: Sequence[pd.Series], counts: sparse.csr_array
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each subgroup's labels, and its cases in each line. `counts` is by row and line."""
    factors = [used_levels(read_labels(column)) for column in columns]
    levels = [[*levels_of(factor).tolist(), MISSING_LEVEL] for factor in factors]
    codes = [codes_of(f) % np.int64(len(own)) for f, own in zip(factors, levels, strict=True)]
    sets = distinct_rows(codes, counts.shape[0])
    if len(sets.example) > np.clip(counts.sum() / 2, FEW_SUBGROUPS, MOST_SUBGROUPS):
        raise MushstatError(
            f"by={listing(c.name for c in columns)} makes {len(sets.example):,} subgroups of "
            f"{counts.sum():,} cases. The limit is {MOST_SUBGROUPS}, with two cases each on "
            "average. Merge levels, or cut a number into bands with pandas.cut."
        )
    for number, example in enumerate(sets.example):
        label = tuple(own[code[example]] for own, code in zip(levels, codes, strict=True))
        yield label, (sets.position == number) @ counts


def _stack(
    tables: dict[tuple[Any, ...], pd.DataFrame],
    names: list[str],
    whole: pd.DataFrame,
    groups: str | None,
) -> pd.DataFrame:
    facts = {
        label if label[1:] else label[0]: {k: v for k, v in t.attrs.items() if k in _OWN_FACTS}
        for label, t in tables.items()
    }
    lone = [label for label, own in facts.items() if own["n_groups"] == 1]
    if lone and groups not in names:
        warn(f"The intervals for {listing(lone)} hold for one group alone, as each has only one.")
    index = pd.MultiIndex.from_tuples(
        [(*label, metric) for label in tables for metric in whole.index], names=[*names, "metric"]
    )
    table = pd.DataFrame(np.vstack(list(tables.values())), index, whole.columns)
    table.attrs = whole.attrs | {"subgroups": facts}
    return table


def predictions_by_row(study: Study) -> tuple[pd.Index, Floats]:
    """The training index, and each row's mean out-of-fold prediction; NaN if it has none."""
    describe_folds(study)
    table: CaseTable = study.table
    if table.origins is None:
        raise MushstatError(
            "The rows of a Dask frame stay on the cluster, so there is no index to give "
            "predictions by. Use evaluate(), or fit to a frame in memory."
        )
    values, counts = unmerged(study, None).values, trace_cases(table, table.origins)
    made = counts @ np.sum(~np.isnan(values), axis=0)
    return table.origins.index, ratio(counts @ np.nansum(values, axis=0), made)
