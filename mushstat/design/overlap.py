"""What a test set shares with the training cases, beyond what chance would give it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import codes_of, is_factor, levels_of
from mushstat.data.distinct import Distinct, distinct_rows
from mushstat.design.cases import Cases, CaseTable
from mushstat.design.copies import EXCESS, MARGIN, Repeats
from mushstat.stats.weighted import rounded

# An honest test set is blamed only for a coincidence with less than this log probability. The
# test of counts gets the lower one, since designed experiments vary less than it assumes.
UNLIKELY, VERY_UNLIKELY = np.log(1e-6), np.log(1e-9)
# An index that runs no further than this multiple of its length only numbers the rows.
NUMBERED = 1.1
# Numbers are compared to about ten digits.
# A number that has been through a CSV or Excel file may differ in its last digits.
_COMPARED_BITS = 33


@dataclass(frozen=True, eq=False)
class Overlap:
    """Two tables read by one blueprint. A *kind* of case is a distinct row with a response."""

    train: CaseTable
    new: CaseTable

    def count_seen(self) -> int:
        """How many new cases training saw; 0 unless their index, values or counts prove it."""
        tests = self._seen_by_index, self._seen_by_values, self._seen_by_counts, self._seen_by_ties
        return next(filter(None, (test() for test in tests)), 0)

    def describe(self, n_seen: int) -> str:
        """So many out of the new cases. Events out of trials are counted by row."""
        unit = "rows" if self.new.binomial_rows else "cases"
        return f"{n_seen:,} of these {_observations(self.new).count.sum():,} {unit}"

    def is_whole_of_split(self, n_given: float) -> bool:
        """Whether the new table, of `n_given` cases as it came, is what training was dealt from."""
        origins, (trained, tested) = self.train.origins, self._counts
        return bool(origins and origins.dealt_from == n_given and (trained <= tested).all())

    @property
    def could_be_table(self) -> bool:
        """Whether the two together could be one table of counts."""
        return _could_be_table(self._cases)

    def is_cut_by_row(self) -> bool:
        """Whether the two were cut from one table of counts, a whole row at a time."""
        return moves_counts_whole(self._cases, self._is_new)

    @property
    def _is_new(self) -> Bools:
        return np.arange(len(self._cases)) >= len(_observations(self.train))

    @property
    def _has_numbers(self) -> bool:
        return self._cases.y.dtype.kind == "f"

    @property
    def _share_no_label(self) -> bool:
        """Whether they were cut from one frame, and so perhaps evenly within strata."""
        first, second = self.train.origins, self.new.origins
        return bool(first and second and first.index.is_unique and not len(self._namesakes[0]))

    def _rounded(self, y: Array) -> Array:
        """A response to about ten digits, or to more where fewer would blur its spread."""
        if y.dtype.kind != "f":
            return y
        known = _observations(self.train).y
        blurred = np.log2(np.abs(known).max() / np.ptp(known)) - 10 if np.ptp(known) else 0
        return rounded(y, _COMPARED_BITS + int(max(blurred, 0)))

    @cached_property
    def _stacked(self) -> pd.DataFrame:
        columns = {name: _stack(v, self.new.frame[name]) for name, v in self.train.frame.items()}
        return pd.DataFrame(columns, pd.RangeIndex(len(self.train.frame) + len(self.new.frame)))

    @cached_property
    def _rows(self) -> Distinct:
        return distinct_rows((values for _, values in self._stacked.items()), len(self._stacked))

    @cached_property
    def _cases(self) -> Cases:
        """The training cases and then the new ones, over the distinct rows of both."""
        first, second = _observations(self.train), _observations(self.new)
        row = self._rows.position[np.append(first.row, second.row + len(self.train.frame))]
        y, count = np.append(first.y, second.y), np.append(first.count, second.count)
        return Cases(row, self._rounded(y), count, None, np.empty((0, len(row)), np.int64))

    @cached_property
    def _kinds(self) -> Distinct:
        return distinct_rows([self._cases.row, self._cases.y], len(self._cases.row))

    @cached_property
    def _counts(self) -> tuple[Ints, Ints]:
        """The training cases and the new cases of each kind."""
        count, is_new = self._cases.count, self._is_new
        return self._kinds.total(count * ~is_new), self._kinds.total(count * is_new)

    @cached_property
    def _shared_rows(self) -> Bools:
        return self._rows.total(None) > 1

    @cached_property
    def _namesakes(self) -> tuple[Ints, Ints]:
        """The places of the training and new rows that have the same label in the index."""
        first, second = self.train.origins, self.new.origins
        if first and second and first.index.is_unique:
            indexes = first.index.to_flat_index(), second.index.to_flat_index()
            found = indexes[0].get_indexer(indexes[1])
            return found[found >= 0], np.flatnonzero(found >= 0)
        return np.empty(0, np.int64), np.empty(0, np.int64)

    def _seen_by_index(self) -> int:
        """Every row that has a training row's label also has its values."""
        first, second, (here, there) = self.train.origins, self.new.origins, self._namesakes
        if not (first and second and len(here)):
            return 0
        row, label = self._rows.position[first.row[here]], self._rounded(first.y[here])
        count = second.count[there]
        if (
            (row != self._rows.position[second.row[there] + len(self.train.frame)]).any()
            or (label != self._rounded(second.y[there])).any()
            or (first.is_counted and not np.array_equal(first.count[here], count))
        ):
            return 0
        is_numbered = all(_counts_up(origins.index) for origins in (first, second))
        # Sorted files agree by chance over long runs, so a run counts once, and for its length.
        starts = np.flatnonzero(np.append(True, (np.diff(row) != 0) | (np.diff(label) != 0)))
        lengths = np.add.reduceat(count, starts)
        chance = self._chance_of_runs(row[starts], label[starts], is_numbered)
        chance -= (lengths > 1) * np.log(2 * np.pi * lengths) / 2
        # `split` deals a count of 2 as one case to each side, under one label.
        may_be_dealt = first.is_counted and count.max() == 1
        return int(count.sum()) if chance.sum() < UNLIKELY and not may_be_dealt else 0

    def _chance_of_runs(self, row: Ints, label: Array, is_numbered: bool) -> Floats:
        """The log probability that a new case has each of these rows and responses in turn.

        Two files of one design list its rows in the same order. So where both are only
        numbered, a row is as likely as it is to follow the one before it.
        """
        cases = self._cases
        of_row = np.bincount(cases.row, cases.count)[row]
        kinds = distinct_rows(
            [np.append(row, cases.row), np.append(label, cases.y)], len(row) + len(cases.row)
        )
        of_kind = kinds.total(np.append(np.zeros_like(row), cases.count))[
            kinds.position[: len(row)]
        ]
        chance = of_kind / of_row
        if self._has_numbers:
            # A row that only the pair has says nothing of its number, but all the rows do.
            values, place = np.unique(cases.y, return_inverse=True)
            others = np.bincount(place, cases.count)[np.searchsorted(values, label)] - of_kind
            overall = (others + 0.5) / (cases.count.sum() - of_kind + 1)
            chance = np.minimum(chance, (of_kind - 2 + overall) / (of_row - 1))
        if not is_numbered:
            return np.asarray(np.log(chance * of_row / cases.count.sum()))
        before = np.append(-1, row[:-1])
        steps, moves = distinct_rows([before, row], len(row)), before != row
        leaving = np.bincount(before + 1, moves)[before + 1]
        follows = np.where(moves, steps.total(None)[steps.position] / np.maximum(leaving, 1), 1)
        return np.asarray(np.log(follows * chance))

    def _seen_by_values(self) -> int:
        """Rows of measurements, or of many factors, recur with their response."""
        group = self.train.cases.group
        describes_groups = group is not None and len(self.train.frame) <= group.max() + 1
        if describes_groups or self._shared_rows.sum() <= MARGIN:
            return 0
        frame = self._stacked.iloc[self._rows.example]
        repeats = Repeats(frame, self._cases, self._shared_rows)
        if not repeats.are_copies or repeats.are_mixed:
            return 0
        trained, tested = self._counts
        return int(tested[trained > 0].sum())

    def _seen_by_counts(self) -> int:
        """One table has all the other's cases of every kind, which too many kinds rule out."""
        if self._share_no_label:
            return 0
        for part, whole in (self._counts, self._counts[::-1]):
            if (part <= whole).all():
                both, share = part + whole, part.sum() / self._cases.count.sum()
                chance = special.bdtr(both // 2, both, share)
                if (part == whole).all():
                    chance -= special.bdtr(part - 1, both, share)
                return int(part.sum()) if np.log(chance).sum() < VERY_UNLIKELY else 0
        return 0

    def _seen_by_ties(self) -> int:
        """Cases of one row share a number across the tables far more often than within either."""
        if not self._has_numbers or self._share_no_label:
            return 0
        trained, tested = (counts.astype(float) for counts in self._counts)
        row = self._cases.row[self._kinds.example]
        tied_across, tied_within = _pairs(trained, tested)
        across, within = _pairs(np.bincount(row, trained), np.bincount(row, tested))
        expected = EXCESS * across * (tied_within + 1) / (within + 1)
        n_kinds = np.count_nonzero(trained * tested)
        is_beyond_chance = special.pdtrc(tied_across - 1, expected) < np.exp(UNLIKELY)
        return int(tested[trained > 0].sum()) if n_kinds > MARGIN and is_beyond_chance else 0


def _pairs(first: Array, second: Array) -> tuple[float, float]:
    """Of cases in one set, given each set's on two sides: the pairs across, and those within."""
    return float(first @ second), float(first @ (first - 1) + second @ (second - 1)) / 2


def _observations(table: CaseTable) -> Cases:
    """The cases as the user gave them: events out of trials are one share, not many trials."""
    return table.binomial_rows or table.cases


def _could_be_table(cases: Cases) -> bool:
    """Whether counts could tabulate the response, as where few values recur in many rows."""
    if cases.y.dtype.kind != "f":
        return True
    n_rows, n_values = len(np.unique(cases.row)), len(np.unique(cases.y))
    n_kinds = len(distinct_rows([cases.row, cases.y], len(cases)).example)
    return 2 * n_values <= n_kinds and n_rows * n_values <= 2 * n_kinds


def moves_counts_whole(cases: Cases, is_tested: Bools) -> bool:
    """Whether rows are on both sides of a division, yet never with one response, beyond chance."""
    kinds = distinct_rows([cases.row, cases.y], len(cases.row))
    trained, tested = (kinds.total(cases.count * side) for side in (~is_tested, is_tested))
    row = cases.row[kinds.example]
    is_shared = (np.bincount(row, trained) > 0) & (np.bincount(row, tested) > 0)
    sizes, share = (trained + tested)[is_shared[row]], tested.sum() / cases.count.sum()
    chance = np.logaddexp(sizes * np.log(share), sizes * np.log1p(-share)).sum()
    return bool(
        chance < UNLIKELY and not np.minimum(trained, tested).any() and _could_be_table(cases)
    )


def _counts_up(index: pd.Index) -> bool:
    """Whether an index could be a file's line numbers, less a few rows that were left out."""
    is_ascending = index.dtype.kind in "iu" and index.is_monotonic_increasing
    return bool(is_ascending and index[-1] <= NUMBERED * len(index))


def _stack(first: pd.Series, second: pd.Series) -> Any:
    """One column of both tables. A factor's new levels, if it has any, follow those of training."""
    if not is_factor(first):
        return rounded(np.append(first, second.to_numpy(float)), _COMPARED_BITS)
    n_levels = max(len(levels_of(first)), len(levels_of(second)))
    codes = np.append(codes_of(first), codes_of(second))
    return pd.Categorical.from_codes(codes, pd.RangeIndex(n_levels))
