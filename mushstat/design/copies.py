"""Copied rows: those equal in every predictor, where chance cannot explain it.

Chance that makes equal rows also makes near misses: rows that differ in one column alone, by a
step or two. Copying makes none. So the near misses say how many repeated rows to expect, whatever
the columns' distribution and dependence. A copy also repeats its response, where a real case agrees
with its equal about as often as with its neighbour. docs/derivations.md has the rules.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import holds_numbers
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases, CaseTable
from mushstat.outcomes.numbers import quartiles_of

# Fewer distinct rows than this are the settings of a design, and so are a column's values.
LEAST_ROWS = 25
# Up to this many are too, if their cases differ in response in over this share of pairs.
MOST_SETTINGS, MIXED = 100, 0.02
# Repeated rows are beyond chance past this multiple of those expected, and this many more.
EXCESS, MARGIN = 3, 4
# Responses look copied if equal rows disagree less than neighbours do: by this share of pairs,
# and by this many standard errors.
LEAST_GAP, STANDARD_ERRORS = 0.15, 4
# Copies join the groups that share them, unless that leaves fewer units than this.
LEAST_UNITS = 10


class _Column(NamedTuple):
    """Each distinct row's rank among a column's values."""

    rank: Ints
    n_values: int
    is_measurement: bool
    has_fractions: bool


@dataclass(frozen=True, eq=False)
class Repeats:
    """Distinct rows, their cases, and which of the rows are `suspect` for being repeated."""

    frame: pd.DataFrame
    cases: Cases
    suspect: Bools

    @property
    def are_copies(self) -> bool:
        """Whether there are more suspect rows than chance explains."""
        if self.suspect.sum() <= MARGIN or len(self.frame) < LEAST_ROWS or not self._columns:
            return False
        if len(self.frame) <= MOST_SETTINGS and self.are_mixed:
            return False
        if not self._responses_look_copied():
            return self._exceed_near_misses(np.maximum)
        # One measurement has no near misses to tell by: each value is next to another.
        is_measured = self._columns[0].is_measurement
        return is_measured or self._exceed_near_misses(np.add)

    @property
    def are_mixed(self) -> bool:
        """Whether cases of one suspect row differ in their response, as real cases do."""
        return bool(self._within.mean() > MIXED)

    @cached_property
    def _sizes(self) -> Floats:
        return np.bincount(self.cases.row, self.cases.count, len(self.frame)).astype(float)

    def _responses(self, y: Array) -> sparse.csr_array:
        """The cases by row and value of the response."""
        cases, codes = self.cases, np.unique(y, return_inverse=True)[1]
        return sparse.csr_array((cases.count.astype(float), (cases.row, codes)))

    @cached_property
    def _within(self) -> Floats:
        """For each suspect row, the chance that two of its cases differ in response."""
        own = self._responses(self.cases.y)[np.flatnonzero(self.suspect)]
        n = self._sizes[self.suspect]
        return np.asarray((n**2 - (own * own).sum(axis=1)) / (n * (n - 1)))

    @cached_property
    def _columns(self) -> list[_Column]:
        """Those that vary, measurements first and the finest first; dose and log dose are one."""
        found: dict[bytes, _Column] = {}
        for _, values in self.frame.items():
            rank, example = distinct_rows([values], len(values))
            n_values = len(example)
            if n_values > 1 and (n_values - 1 - rank).tobytes() not in found:
                is_measurement = values.dtype.kind == "f" and n_values >= LEAST_ROWS
                has_fractions = is_measurement and bool((values.iloc[example] % 1 > 0).any())
                column = _Column(rank, n_values, is_measurement, has_fractions)
                found.setdefault(rank.tobytes(), column)
        return sorted(found.values(), key=lambda c: (not c.is_measurement, -c.n_values))

    def _responses_look_copied(self) -> bool:
        """Whether suspect rows agree with themselves far more than with the next row in order."""
        rows = np.flatnonzero(self.suspect)
        place, order = distinct_rows((c.rank for c in self._columns[::-1]), len(self.frame))
        beside = order[np.abs(place[rows] - 1)]
        y = self.cases.y
        # Whole predictors recur, and may decide a number exactly. Then neighbours nearly agree.
        if y.dtype.kind == "f" and not self._columns[0].has_fractions:
            y = quartiles_of(y, self.cases.count)
        responses = self._responses(y)
        agreeing = (responses[rows] * responses[beside]).sum(axis=1)
        gap = 1 - agreeing / (self._sizes[rows] * self._sizes[beside]) - self._within
        return bool(gap.mean() > LEAST_GAP and gap.sum() > STANDARD_ERRORS * np.sqrt(gap @ gap))

    def _exceed_near_misses(self, combine: np.ufunc) -> bool:
        """Each column estimates a row's equals. Take the largest, or with `np.add` their mean."""
        allowed = (self.suspect.sum() - MARGIN) / EXCESS
        scale = len(self._columns) if combine is np.add else 1
        expected = np.zeros(len(self.frame))
        for equals in self._expected_equals():
            expected = combine(expected, equals / scale)
            if np.minimum(expected, 1).sum() >= allowed:
                return False
        return True

    def _expected_equals(self) -> Iterator[Floats]:
        """By column: the cases of each row's nearest miss in it, over the steps between them."""
        random, columns = np.random.default_rng(0), self._columns
        hashes = [random.bit_generator.random_raw(column.n_values) for column in columns]
        whole = np.zeros(len(self.frame), np.uint64)
        for column, hashed in zip(columns, hashes, strict=True):
            whole += hashed[column.rank]
        n_measurements = sum(column.is_measurement for column in columns)
        for column, hashed in zip(columns, hashes, strict=True):
            rest = whole - hashed[column.rank]
            equals = _nearest_misses(rest, column, self._sizes)
            # A column that the others decide, such as a total or a last dummy, hides their near
            # misses. Two measurements must stay, since any one may tell all the rows apart.
            if not equals.any() and (n_measurements > 2 or not column.is_measurement):
                whole, n_measurements = rest, n_measurements - column.is_measurement
            yield equals


def _nearest_misses(rest: Array, column: _Column, sizes: Floats) -> Floats:
    """`rest` is a hash of each row's other columns."""
    bits = np.uint64(column.n_values.bit_length())
    block = rest >> bits
    order = np.argsort(block << bits | column.rank.astype(np.uint64))
    pairs = np.flatnonzero(block[order[1:]] == block[order[:-1]])
    low, high = order[pairs], order[pairs + 1]
    steps = np.maximum(column.rank[high] - column.rank[low], 1)
    equals = np.zeros(len(rest))
    equals[low] = sizes[high] / steps
    equals[high] = np.maximum(equals[high], sizes[low] / steps)
    return equals


def find_copies(frame: pd.DataFrame, cases: Cases) -> Ints | None:
    """Each case's set of copies, or None if the repeats among the distinct rows are real cases.

    With groups, only rows that several groups share matter, and a set is all of those groups.
    """
    if cases.group is None:
        repeated = np.bincount(cases.row, cases.count, len(frame)) > 1
        return cases.row if Repeats(frame, cases, repeated).are_copies else None
    once = cases.take(distinct_rows([cases.row, cases.group], len(cases.row)).example)
    once = replace(once, count=np.ones_like(once.count))
    if not Repeats(frame, once, np.bincount(once.row, minlength=len(frame)) > 1).are_copies:
        return None
    joined = join_units([cases.row, cases.group])
    return joined if joined.max() + 1 >= LEAST_UNITS else None


def find_copied_rows(frame: pd.DataFrame, response: pd.Series | None, cases: Cases) -> Ints | None:
    """`find_copies` for a user's rows, a case each, where no formula names the predictors.

    Every column counts but for row numbers and names, which may have been given after the copying.
    Without a `response`, the column with the fewest values stands in: copies agree in that too.
    """
    columns = []
    for _, values in frame.items():
        codes, n_values = _as_codes(values)
        is_measured = values.dtype.kind == "f" and bool((values % 1 > 0).any())
        if n_values == len(frame) and is_measured and cases.count.max() == 1:
            return None
        if n_values > 1 and (n_values < len(frame) or is_measured):
            is_number = holds_numbers(values)
            columns.append(values.to_numpy(float, na_value=np.nan) if is_number else codes)
    if response is None and columns:
        fewest = int(np.argmin([len(pd.unique(values)) for values in columns]))
        response = pd.Series(columns.pop(fewest))
    if response is None or not columns:
        return None
    row, example = distinct_rows(columns, len(frame))
    distinct = pd.DataFrame(dict(enumerate(values[example] for values in columns)), copy=False)
    return find_copies(distinct, replace(cases, row=row, y=_as_codes(response)[0]))


def _as_codes(values: pd.Series) -> tuple[Ints, int]:
    try:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # Cells such as lists cannot be hashed.
        return _as_codes(values.map(repr))
    return codes, len(distinct)


def join_units(units: Iterable[Ints]) -> Ints:
    """Codes for the smallest sets of cases that keep every one of the given units whole."""
    members = sparse.hstack(
        [sparse.csr_array((np.ones(len(u)), (np.arange(len(u)), u))) for u in units]
    )
    graph = sparse.block_array([[None, members], [members.T, None]])
    joined = connected_components(graph, directed=False)[1][: members.shape[0]]
    return np.unique(joined, return_inverse=True)[1]


def with_copies(table: CaseTable) -> CaseTable:
    """The table, with its copied rows marked if it has any. Random terms explain any repeats."""
    copies = None if table.features.groups else find_copies(table.frame, table.cases)
    return table if copies is None else replace(table, cases=replace(table.cases, copies=copies))


def describe_copies(table: CaseTable) -> list[str]:
    """The sentence that tells of copied rows, if there are any."""
    if (cases := table.cases).copies is None:
        return []
    if table.binomial_rows is not None:
        return ["The trials of each distinct row are kept together in folds and bootstraps."]
    n_copies = int(cases.count.sum()) - len(np.unique(cases.row))
    return [
        f"{n_copies:,} cases equal another in every predictor, too many for chance. They are taken "
        "for copies, and kept together in folds and bootstraps."
    ]
