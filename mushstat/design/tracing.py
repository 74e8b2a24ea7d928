"""From a case table back to the user's rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases, CaseTable, Origins
from mushstat.outcomes.classes import Trials


def trace_cases(table: CaseTable, origins: Origins) -> sparse.csr_array:
    """How many cases each of the user's rows has in each line of `table.cases`.

    Folds are dealt to cases that are alike, without regard to their rows. Here those cases are
    dealt back to the rows in a random order, which is as good as any other.
    """
    rows: Cases = replace(origins, row=np.arange(len(origins)))
    if isinstance(table.outcome, Trials):
        rows = rows.as_trials()
    cases = table.cases
    pairs = [(origins.row[rows.row], cases.row)] + [
        (getattr(rows, part), getattr(cases, part))
        for part in ("y", "weight", "sampling_weight", "stratum", "group")
        if getattr(cases, part) is not None
    ]
    if cases.copies is None:  # Copies may have been moved from the folds that the user gave.
        pairs += zip(rows.fold, cases.fold, strict=False)
    kinds = distinct_rows((np.append(*pair) for pair in pairs), len(rows) + len(cases)).position
    shuffled = np.random.default_rng(0).permutation(len(rows))
    givers = shuffled[np.argsort(kinds[shuffled], kind="stable")]
    takers = np.argsort(kinds[len(rows) :], kind="stable")
    given, taken = rows.count[givers].cumsum(), cases.count[takers].cumsum()
    ends = np.union1d(given, taken)
    places = rows.row[givers[np.searchsorted(given, ends)]], takers[np.searchsorted(taken, ends)]
    return sparse.csr_array((np.diff(ends, prepend=0), places), (len(origins), len(cases)))
