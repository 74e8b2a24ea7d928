"""The imputations of a set of training rows: how they are asked for and kept."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Ints
from mushstat.data.columns import Columns, is_factor, take_rows, where_missing
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.notes import Note, counts_of
from mushstat.design.tabulating import MergedRows
from mushstat.design.training import tabulate_rows
from mushstat.errors import MushstatError, listing, warn
from mushstat.formula.expressions import Interpreter
from mushstat.imputation.design import as_column, values_of

LEAST_IMPUTATIONS = 20
MOST_INCOMPLETE = 2_000_000
MOST_MISSING = 0.9
# An auxiliary factor with more than a few levels needs this many cases for each.
FEW_LEVELS, CASES_PER_LEVEL = 10, 5

# By column, the values drawn for its missing cells, in the order of the lines.
Draws = dict[str, Array]


@dataclass(frozen=True)
class Multiple:
    """A request for multiple imputation. `mushstat.multiple` makes one."""

    m: int | None = None
    auxiliary: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Imputations:
    """Training rows with missing values, and what each imputation drew for those.

    The `rows` have a line for each incomplete case. They have every column that the fit reads,
    the `auxiliary` ones among them.
    """

    blueprint: Blueprint
    rows: MergedRows
    auxiliary: tuple[str, ...]
    draws: tuple[Draws, ...] = ()

    @cached_property
    def response_column(self) -> str | None:
        """The response's column, if it has missing values."""
        assert self.blueprint.formula.response is not None
        has_gaps = where_missing(self.rows.response).any()
        return self.blueprint.formula.response.columns[0] if has_gaps else None

    @cached_property
    def gaps(self) -> dict[str, Bools]:
        """Where each incomplete column is missing: the response's, the inputs, the auxiliary."""
        names = (*self.blueprint.inputs, *self.auxiliary)
        gaps = {name: where_missing(self.rows.columns[name]) for name in names}
        if self.response_column:
            gaps = {self.response_column: where_missing(self.rows.response), **gaps}
        return {name: where for name, where in gaps.items() if where.any()}

    @cached_property
    def is_complete(self) -> Bools:
        """The lines that have all that the formula reads."""
        gaps = (where for name, where in self.gaps.items() if name not in self.auxiliary)
        return ~_any(gaps, len(self.rows.cases))

    @property
    def n_incomplete(self) -> int:
        """The cases that lack something that the formula reads."""
        return int(self.rows.cases.count[~self.is_complete].sum())

    @property
    def default_number(self) -> int:
        """An imputation for each per cent of incomplete cases (White, Royston and Wood 2011)."""
        percentage = 100 * self.n_incomplete / self.rows.cases.count.sum()
        return max(math.ceil(percentage), LEAST_IMPUTATIONS)

    def notes(self) -> list[str]:
        """Sentences on what was imputed, and how."""
        count = self.rows.cases.count
        if not self.gaps:
            return ["No value is missing, so there was nothing to impute."]
        tallies = counts_of({name: int(count[where].sum()) for name, where in self.gaps.items()})
        notes: list[str] = [Note.of(f"Missing values imputed {len(self.draws)} times, in", tallies)]
        if self.auxiliary:
            notes.append(Note.of("The imputations also draw on", dict.fromkeys(self.auxiliary, "")))
        notes.append("Estimates are pooled by Rubin's rules, and assume values missing at random.")
        if beyond := [name for name in self.gaps if self.leaves_range(name)]:
            lead = "As the other columns imply, some values lie outside the observed range of"
            notes.append(Note.of(lead, dict.fromkeys(beyond, "")))
        return notes

    def observed(self, name: str) -> tuple[Array, Ints]:
        """An incomplete column's observed values, and the cases that have each."""
        known = ~self.gaps[name]
        return values_of(self.rows.columns[name])[known], self.rows.cases.count[known]

    def imputed(self, name: str) -> Array:
        """All the values that were drawn for a column."""
        return np.concatenate([draws[name] for draws in self.draws])

    def leaves_range(self, name: str) -> bool:
        """Whether any value that was drawn lies outside the observed ones."""
        observed, imputed = self.observed(name)[0], self.imputed(name)
        return bool(imputed.min() < observed.min() or imputed.max() > observed.max())

    def completed(self, draws: Draws) -> MergedRows:
        """The rows with one imputation's values."""
        columns = dict(self.rows.columns)
        for name, drawn in draws.items():
            values = values_of(columns[name])
            values[self.gaps[name]] = drawn
            columns[name] = as_column(values, columns[name])
        rows = replace(self.rows, columns=columns)
        return replace(rows, response=self.respond(columns)) if self.response_column else rows

    def table(self, draws: Draws, blueprint: Blueprint | None = None) -> CaseTable:
        """One imputation's cases, for the fit's own blueprint or for one with other terms."""
        return tabulate_rows(blueprint or self.blueprint, self.completed(draws))

    def stacked(self) -> CaseTable:
        """The cases of all the imputations together. An average over it is their average."""
        is_drawn = _any(self.gaps.values(), len(self.rows.cases))
        drawn = np.flatnonzero(is_drawn)
        lines = np.concatenate([np.flatnonzero(~is_drawn), *[drawn] * len(self.draws)])
        cases = self.rows.cases.take(lines)
        rows = replace(
            self.rows,
            columns=take_rows(self.rows.columns, lines),
            response=self.rows.response.iloc[lines],
            cases=replace(cases, count=cases.count * np.where(is_drawn, 1, len(self.draws))[lines]),
            is_remote=True,
        )
        return replace(self, rows=rows).table({name: self.imputed(name) for name in self.gaps})

    def observed_cases(self) -> CaseTable:
        """The cases that have a response, with the gaps in their `frame` left as they were."""
        has_response = ~where_missing(self.rows.response)
        filled, rows = (
            self.completed(self.draws[0]).keep(has_response),
            self.rows.keep(has_response),
        )
        features, _ = self.blueprint.encode(filled.columns, len(filled.cases))
        assert self.blueprint.outcome is not None
        return rows.tabulate(features, self.blueprint.inputs, self.blueprint.outcome)

    def complete_cases(self) -> CaseTable:
        """Those that need no imputing, with the same levels and knots as the rest."""
        return tabulate_rows(self.blueprint, self.rows.keep(self.is_complete))

    def frames(self) -> Iterator[pd.DataFrame]:
        """Each completed table, with the user's rows in the user's order."""
        for draws in self.draws:
            yield self.completed(draws).as_given(self.blueprint.weights)

    def respond(self, columns: Columns) -> pd.Series:
        """The response that these values of its column give."""
        response = self.blueprint.formula.response
        assert response is not None
        return Interpreter(columns, self.blueprint.learnt, strict=False).evaluate(response).values


def _any(gaps: Iterable[Bools], n_lines: int) -> Bools:
    return np.asarray(np.any([np.zeros(n_lines, dtype=bool), *gaps], axis=0))


def prepare(blueprint: Blueprint, rows: MergedRows, auxiliary: tuple[str, ...]) -> Imputations:
    """The rows, ready to impute: each incomplete case is a line, as it gets values of its own."""
    response = blueprint.formula.response
    assert response is not None
    auxiliary = tuple(c for c in auxiliary if c not in (*blueprint.inputs, *response.columns))
    gaps = Imputations(blueprint, rows, auxiliary).gaps
    _check_columns(rows, gaps, auxiliary)
    incomplete = _any(gaps.values(), len(rows.cases))
    if (n_cases := int(rows.cases.count[incomplete].sum())) > MOST_INCOMPLETE:
        raise MushstatError(
            f"{n_cases:,} cases are incomplete, and multiple imputation takes at most "
            f"{MOST_INCOMPLETE:,}. Fit a sample, or use na_action='omit'."
        )
    return Imputations(blueprint, rows.single_cases(incomplete), auxiliary)


def _check_columns(rows: MergedRows, gaps: dict[str, Bools], auxiliary: tuple[str, ...]) -> None:
    count = rows.cases.count
    if empty := [name for name, values in rows.columns.items() if where_missing(values).all()]:
        raise MushstatError(
            f"No case has a value of {listing(empty)}, so there is nothing to impute it from. "
            "Leave it out."
        )
    for name in (name for name in auxiliary if is_factor(rows.columns[name])):
        n_levels = rows.columns[name].nunique()
        if n_levels > max(FEW_LEVELS, count.sum() / CASES_PER_LEVEL):
            raise MushstatError(
                f"The auxiliary column {name!r} has {n_levels:,} levels in {count.sum():,} cases, "
                "too many to learn from. Leave it out, or if it names groups, give it as groups=."
            )
    if sparse := [
        n for n, where in gaps.items() if count[where].sum() > MOST_MISSING * count.sum()
    ]:
        warn(
            f"Over {MOST_MISSING:.0%} of the values of {listing(sparse)} are missing. Imputations "
            "then settle too slowly to be trusted, and intervals may be too narrow. Leave such "
            "columns out, or use na_action='omit'."
        )
