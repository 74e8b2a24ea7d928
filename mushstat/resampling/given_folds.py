"""A user's fold labels or scikit-learn splitter, as fold columns over the rows as given."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import codes_of, read_labels
from mushstat.data.frames import check_indexes
from mushstat.design.cases import CaseTable
from mushstat.design.overlap import moves_counts_whole
from mushstat.design.survey import read_groups
from mushstat.errors import MushstatError, show
from mushstat.outcomes.classes import Classes
from mushstat.process import library_warnings
from mushstat.resampling.folds import TRAINS_ONLY, UNUSED, Fold


def _is_splitter(cv: object) -> bool:
    """Whether `cv` follows scikit-learn's protocol for cross-validators."""
    return hasattr(cv, "split") and hasattr(cv, "get_n_splits") and not isinstance(cv, type)


def read_folds(cv: Any, groups: str | None, frame: pd.DataFrame, labels: Ints) -> Ints:
    """The fold of each row in each repeat."""
    if _is_splitter(cv):
        group = read_groups(frame, groups, labels >= 0)[0] if groups else None
        return _pack(_run_splitter(cv, frame, labels, group), len(frame))
    if not types.is_list_like(cv) or isinstance(cv, dict | set) or getattr(cv, "ndim", 1) != 1:
        raise MushstatError(
            "cv must be a number of folds, one fold label for each row, a scikit-learn splitter "
            f"or None; got {show(cv)}."
        )
    given = pd.Series(cv if isinstance(cv, pd.Series | np.ndarray) else list(cv), name="cv")
    if len(given) and types.is_list_like(first := given.iloc[0]) and not types.is_hashable(first):
        raise MushstatError(
            "cv holds lists of rows. Pass the splitter itself, or one fold label for each row."
        )
    if len(given) != len(frame):
        raise MushstatError(
            f"cv has {len(given):,} fold labels, but the data have {len(frame):,} rows. "
            "Give one for each row, including those with missing values."
        )
    check_indexes(data=frame, cv=cv)
    fold = codes_of(read_labels(given))
    if ((fold < 0) & (labels >= 0)).any():
        raise MushstatError("cv has missing fold labels. Give every row one.")
    return fold[None, :].astype(np.int64)


def check_given_folds(table: CaseTable, folds: tuple[Fold, ...]) -> None:
    """Refuse folds that cannot train every class, cut through a group, or move counts whole."""
    cases, outcome = table.cases, table.outcome
    is_counted = table.origins is not None and table.origins.is_counted
    if not folds:
        raise MushstatError("cv holds out none of the rows that are used. Give other folds.")
    for number, fold in enumerate(folds, 1):
        kept, held_out = fold.kept(cases), fold.held_out(cases)
        if isinstance(outcome, Classes) and len(
            absent := np.setdiff1d(range(outcome.width), cases.y[kept])
        ):
            raise MushstatError(
                f"Fold {number} of cv leaves no case of class {show(outcome.classes[absent[0]])} "
                "to train on. Give two folds or more, each with every class."
            )
        if not kept.any():
            raise MushstatError(
                f"Fold {number} of cv leaves no case to train on. Give two or more."
            )
        if cases.group is not None and np.isin(cases.group[held_out], cases.group[kept]).any():
            raise MushstatError(
                f"Fold {number} of cv puts rows of one group on both sides. Give cv a number, or "
                "a splitter that keeps groups whole, such as StratifiedGroupKFold."
            )
        used = kept | held_out
        if is_counted and moves_counts_whole(cases.take(used), held_out[used]):
            raise MushstatError(
                f"Fold {number} of cv moves whole rows of a table of counts, so its model lacks "
                "the very cases that it is scored on. Give cv a number, which deals the cases."
            )


def _run_splitter(
    splitter: Any, frame: pd.DataFrame, labels: Ints, group: Ints | None
) -> list[tuple[Ints, Ints]]:
    try:
        # What a splitter warns of (a rare class, ignored groups) is checked on the folds instead.
        with library_warnings(ignore="The least populated class|The groups parameter is ignored"):
            return list(splitter.split(frame, labels, group))
    except (TypeError, ValueError) as error:
        raise MushstatError(f"cv={show(splitter)} cannot split the data: {error}") from None


def _pack(splits: list[tuple[Ints, Ints]], n_rows: int) -> Ints:
    """Splits share a repeat if each trains on all that it does not hold out, and none overlap."""
    repeats: list[Ints] = []
    can_join = False
    for train, test in splits:
        trains, tests = _as_mask(train, n_rows), _as_mask(test, n_rows)
        if (trains & tests).any():
            raise MushstatError("cv trains on rows that it also holds out. Give other splits.")
        covers_all = bool((trains | tests).all())
        if not (can_join and covers_all and (repeats[-1][tests] == TRAINS_ONLY).all()):
            repeats.append(np.where(trains, TRAINS_ONLY, UNUSED))
        repeats[-1][tests] = max(repeats[-1].max(), TRAINS_ONLY) + 1
        can_join = covers_all
    return np.array(repeats, dtype=np.int64).reshape(-1, n_rows)


def _as_mask(rows: Ints, n_rows: int) -> Bools:
    uses = np.bincount(np.arange(n_rows)[rows], minlength=n_rows)
    if uses.max() > 1:
        raise MushstatError("cv uses a row twice in one split. Give splits without replacement.")
    return uses > 0
