"""The missing-value policies: which rows and predictors training keeps, and a note of each."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Bools, Ints
from mushstat.design.predictors import NaAction
from mushstat.errors import MushstatError, listing


class Ruling(NamedTuple):
    """The rows to keep, the predictors to drop, and sentences that say so."""

    rows: Bools
    dropped: list[str]
    notes: list[str]


def apply_policy(missing: Mapping[str, Bools], counts: Ints, na_action: NaAction) -> Ruling:
    """Rule on the rows, given where each predictor is missing."""
    gaps = {name: int(counts[where].sum()) for name, where in missing.items() if where.any()}
    gaps = dict(sorted(gaps.items(), key=lambda gap: -gap[1]))
    every_row = np.ones(len(counts), dtype=bool)
    if not gaps:
        return Ruling(every_row, [], [])
    if na_action == "fail":
        raise MushstatError(
            f"na_action='fail', and values are missing in {_tally(gaps)}. "
            "Fill them, or use na_action='keep', 'omit' or 'impute'."
        )
    if na_action == "omit":
        return _omit(~np.any([missing[name] for name in gaps], axis=0), counts, gaps)
    if na_action == "keep":
        note = f"Missing values kept, as a level or an indicator, in {_tally(gaps)}."
        return Ruling(every_row, [], [note])
    dropped = [name for name, n_missing in gaps.items() if 2 * n_missing > counts.sum()]
    notes = [f"Left out as over half missing: {listing(dropped, 20)}."] if dropped else []
    if filled := {name: n_missing for name, n_missing in gaps.items() if name not in dropped}:
        notes.append(f"Missing values filled with the mode or median in {_tally(filled)}.")
    return Ruling(every_row, dropped, notes)


def _omit(complete: Bools, counts: Ints, gaps: Mapping[str, int]) -> Ruling:
    if not complete.any():
        raise MushstatError(
            f"No row is complete: of {counts.sum():,} cases, values are missing in {_tally(gaps)}. "
            "Leave those columns out, or use na_action='keep' or 'impute'."
        )
    note = f"{count_cases(counts[~complete].sum())} left out for missing values in {_tally(gaps)}."
    return Ruling(complete, [], [note])


def count_cases(n_cases: int | np.integer) -> str:
    """``1 case`` or ``1,200 cases``."""
    return f"{n_cases:,} case{'' if n_cases == 1 else 's'}"


def _tally(gaps: Mapping[str, int], most: int = 10) -> str:
    shown = ", ".join(f"{name} ({n_missing:,})" for name, n_missing in list(gaps.items())[:most])
    return shown if len(gaps) <= most else f"{shown} and {len(gaps) - most:,} more"
