"""The missing-value policy: which rows and predictors a fit keeps."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import Columns, where_missing
from mushstat.design.notes import Exclusion, Note, counts_of, tally
from mushstat.design.predictors import NaAction
from mushstat.errors import MushstatError
from mushstat.formula.formula import Formula


class Ruling(NamedTuple):
    """The rows to keep, the predictors to drop, and sentences that say so."""

    rows: Bools
    dropped: list[str]
    notes: list[str]


def rule_on_missing(
    formula: Formula, columns: Columns, missing: dict[str, Bools], counts: Ints, na_action: NaAction
) -> Ruling:
    """Apply the policy, given where each predictor, offset and grouping is `missing`."""
    if na_action == "multiple":
        return _apply_policy(_beyond_imputing(formula, columns, missing), counts, "omit")
    if na_action in ("omit", "fail"):
        return _apply_policy(missing, counts, na_action)
    # Nothing can stand in for an exposure or a group.
    essential = (*formula.offsets, *formula.grouping_variables)
    exposed = _apply_policy({v.name: missing[v.name] for v in essential}, counts, "omit")
    fillable = {v.name: missing[v.name] for v in formula.variables}
    ruling = _apply_policy(fillable, counts * exposed.rows, na_action)
    return Ruling(exposed.rows, ruling.dropped, exposed.notes + ruling.notes)


def _beyond_imputing(
    formula: Formula, columns: Columns, missing: Mapping[str, Bools]
) -> dict[str, Bools]:
    """Where a group is missing, or a value that no missing column explains, as ``cut`` gives."""
    return dict(missing) | {
        v.name: missing[v.name] & ~np.any([where_missing(columns[c]) for c in v.columns], axis=0)
        for v in (*formula.variables, *formula.offsets)
        if v not in formula.grouping_variables
    }


def _apply_policy(missing: Mapping[str, Bools], counts: Ints, na_action: NaAction) -> Ruling:
    """Rule on the rows, given where each predictor is missing."""
    gaps = {name: int(counts[where].sum()) for name, where in missing.items() if where.any()}
    gaps = {name: n for name, n in sorted(gaps.items(), key=lambda gap: -gap[1]) if n}
    every_row = np.ones(len(counts), dtype=bool)
    if not gaps:
        return Ruling(every_row, [], [])
    if na_action == "fail":
        raise MushstatError(
            f"na_action='fail', and values are missing in {tally(counts_of(gaps))}. "
            "Fill them, or use na_action='keep', 'omit' or 'impute'."
        )
    if na_action == "omit":
        return _omit(~np.any([missing[name] for name in gaps], axis=0), counts, gaps)
    if na_action == "keep":
        note = Note.of("Missing values kept, as a level or an indicator, in", counts_of(gaps))
        return Ruling(every_row, [], [note])
    dropped = [name for name, n_missing in gaps.items() if 2 * n_missing > counts.sum()]
    notes: list[str] = []
    if dropped:
        notes.append(Note.of("Left out as over half missing:", dict.fromkeys(dropped, "")))
    if filled := {name: n_missing for name, n_missing in gaps.items() if name not in dropped}:
        notes.append(Note.of("Missing values filled with the mode or median in", counts_of(filled)))
    return Ruling(every_row, dropped, notes)


def _omit(complete: Bools, counts: Ints, gaps: Mapping[str, int]) -> Ruling:
    if not complete.any():
        raise MushstatError(
            f"No row is complete: of {counts.sum():,} cases, values are missing in "
            f"{tally(counts_of(gaps))}. Leave those columns out, or use na_action='keep' or "
            "'impute'."
        )
    return Ruling(complete, [], [Exclusion.because("missing", counts[~complete].sum(), gaps)])
