"""The rows that a verb is asked to score, read once and checked against the training cases."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.frames import as_cases, get_column
from mushstat.data.labels import find_levels
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.clusters import with_new_clusters
from mushstat.design.copies import with_copies
from mushstat.design.new_rows import read_labelled
from mushstat.design.overlap import Overlap
from mushstat.errors import MushstatError, check_choice, show, warn
from mushstat.methods.method import HasGaps
from mushstat.resampling.holdout import SPLIT_BY_ROW
from mushstat.resampling.study import Study

_FEW_ROWS, _SMALL_COUNT = 30, 5


@dataclass(frozen=True, eq=False)
class NewCases:
    """Cases to score, with how many of them, and of their groups, training saw.

    `rows` are the positions, in the user's frame, of the rows that can be scored.
    """

    table: CaseTable
    rows: Ints
    n_seen: int = 0
    n_known_groups: int = 0
    is_checked: bool = True

    @property
    def basis(self) -> str:
        """What a score on these cases rests on, in words."""
        if not self.is_checked:
            return "new data, as far as a saved model can tell"
        if self.n_seen:
            unit = "rows" if self.table.binomial_rows else "cases"
            return f"data that include {self.n_seen:,} {unit} seen in training"
        x = self.table.features
        terms = zip(x.layout.random, x.groups, strict=True)
        known = {term.group: bool((codes >= 0).any()) for term, codes in terms}
        if (has_effects := any(known.values())) and not all(known.values()):
            return describe_groups(known)
        return "new cases of known groups" if self.n_known_groups or has_effects else "new data"


def describe_groups(known: dict[str, bool]) -> str:
    """What a mixed model is scored on, given whether it knows the groups of each grouping."""
    names: dict[str, list[str]] = {}
    for name, is_known in known.items():
        names.setdefault("new cases of known" if is_known else "new", []).append(name)
    return " and ".join(f"{kind} groups ({', '.join(each)})" for kind, each in names.items())


def read_new(
    study: Study, new: Any, unseen: str = "error", seen: str = "error", weights: Any = None
) -> NewCases | None:
    """Read `new` for scoring, as `Fit.evaluate` describes. What has been read passes through."""
    check_choice("seen", seen, ("error", "allow"))
    if new is None and weights is not None:
        raise MushstatError("weights names the counts of new rows. Pass those, or leave it out.")
    if new is None:
        study.need_rows("Scoring without new rows")
    if new is None or isinstance(new, NewCases):
        return new
    frame = as_cases(new, "new")
    counts = _counts_column(study, frame, weights)
    blueprint = replace(
        study.blueprint, weights=counts, sampling_weights=_sampling_column(study, frame, weights)
    )
    table = with_copies(_read_determined(study, blueprint, frame, unseen))
    table = with_new_clusters(blueprint, table)
    assert table.origins is not None
    rows = table.origins.index.to_numpy()
    table = replace(table, origins=replace(table.origins, index=frame.index[rows]))
    if not study.has_rows:
        return NewCases(table, rows, is_checked=False)
    overlap = Overlap(study.table, table)
    is_whole = counts and overlap.is_whole_of_split(pd.to_numeric(frame[counts], "coerce").sum())
    n_seen = study.table.n_cases if is_whole else overlap.count_seen()
    cases = _count_seen(study, overlap, rows, n_seen, refuse=seen == "error")
    if counts and not cases.n_seen and _has_whole_counts(study, overlap, new, frame, counts):
        raise MushstatError(
            "These rows and the training rows were cut from one table of counts, row by row, so "
            "each side lacks the cases that the other has. Deal the cases with "
            f"split(data, weights={study.blueprint.weights!r}), and fit again."
        )
    if table.group_labels is not None and cases.n_known_groups and not cases.n_seen:
        warn(
            f"The training rows include {cases.n_known_groups:,} of these "
            f"{len(table.group_labels):,} groups. The scores are for new cases of known "
            "groups, and say nothing of new groups. Split with groups= to keep each group on one "
            "side."
        )
    return cases


def _count_seen(study: Study, overlap: Overlap, rows: Ints, n_seen: int, refuse: bool) -> NewCases:
    """The new cases, with those that recalibration saw added to the `n_seen` that training did."""
    table = overlap.new
    n_known = _count_known_groups(study.table, table)
    if later := study.recalibrated_on:
        n_used = Overlap(later, table).count_seen()
        if n_used and refuse:
            raise MushstatError(
                f"Recalibration saw {overlap.describe(n_used)}, so their scores "
                "would flatter the model. Recalibrate on one part of the new rows and score the "
                "other, as split() divides them. seen='allow' scores them as they are."
            )
        n_seen = min(n_seen + n_used, table.n_cases)
        n_known = max(n_known, _count_known_groups(later, table))
    if n_seen and refuse:
        raise MushstatError(
            f"Training saw {overlap.describe(n_seen)}, so their scores "
            "would flatter the model. Pass rows that it never saw, such as the test set of "
            "split() (with groups=, if a subject has several rows), or none for cross-validated "
            "scores. seen='allow' scores them as they are."
        )
    return NewCases(table, rows, n_seen, n_known)


def _read_determined(
    study: Study, blueprint: Blueprint, frame: pd.DataFrame, unseen: str
) -> CaseTable:
    """The rows that all the methods can score, indexed by their positions in `frame`."""
    numbered = frame.set_axis(range(len(frame)))
    table = read_labelled(blueprint, numbered, unseen)
    x, is_gap = table.features, np.zeros(table.features.n_rows, dtype=bool)
    for tuned in study.tuned:
        if isinstance(tuned.model, HasGaps):
            is_gap |= (
                np.isnan(tuned.predict(x)[:, 0]) if x.frequencies else tuned.model.undetermined(x)
            )
    if not is_gap.any():
        return table
    assert table.origins is not None
    kept = table.origins.index[~is_gap[table.origins.row]]
    fault = (
        f"{table.sizes[is_gap].sum():,} of {table.n_cases:,} cases cannot be scored: their "
        "prediction rests on an aliased coefficient, as in a combination of levels that training "
        "lacked."
    )
    if kept.empty:
        raise MushstatError(f"{fault} Drop the aliased term or merge levels, and fit again.")
    warn(f"{fault} Such cases are left out.")
    return read_labelled(blueprint, numbered.loc[kept], unseen)


def _counts_column(study: Study, frame: pd.DataFrame, weights: Any) -> str | None:
    if weights is False:
        return None
    if weights is True:
        raise MushstatError("weights must be the name of a column of counts, or False; got True.")
    if weights is not None:
        return str(get_column(frame, weights, "Weights column").name)
    name = study.blueprint.weights
    if name is not None and name not in frame.columns:
        raise MushstatError(
            f"The fit counted its cases by {show(name)}, and the new rows have no such column. "
            "Name their counts with weights=, or pass weights=False if each row is one case."
        )
    return name


def _sampling_column(study: Study, frame: pd.DataFrame, weights: Any) -> str | None:
    name = None if weights is False else study.blueprint.sampling_weights
    if name is not None and name not in frame.columns:
        raise MushstatError(
            f"The fit has the sampling weights {show(name)}, and the new rows have no such column. "
            "Add it, or pass weights=False to score each row as one unweighted case."
        )
    return name


def _count_known_groups(train: CaseTable, new: CaseTable) -> int:
    if train.group_labels is None or new.group_labels is None:
        return 0
    return int(np.sum(find_levels(new.group_labels, train.group_labels.tolist()) >= 0))


def _has_whole_counts(
    study: Study, overlap: Overlap, given: Any, frame: pd.DataFrame, counts: str
) -> bool:
    """Whether a split moved counts whole that it should have dealt. Groups and copies must."""
    if study.blueprint.weights is None or study.table.cases.unit is not None:
        return False
    if not overlap.could_be_table:
        return False
    by_split = isinstance(given, pd.DataFrame) and given.attrs.get(SPLIT_BY_ROW) == len(given)
    n_rows, n_cases = len(frame), overlap.new.n_cases
    # Many rows with small counts may be subjects, so only their overlap with training can tell.
    is_table = n_cases > n_rows * (1 if n_rows <= _FEW_ROWS else _SMALL_COUNT)
    # A table of counts lists each kind of case once.
    if by_split and is_table and not frame.drop(columns=counts).astype(str).duplicated().any():
        return True
    return overlap.is_cut_by_row()
