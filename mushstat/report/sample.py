"""The training cases, as a reader is shown them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mushstat.data.columns import is_factor
from mushstat.descriptive.levels import level_table
from mushstat.descriptive.quality import quality_table
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.features import Column
from mushstat.design.new_rows import screen_inputs
from mushstat.outcomes.classes import Classes

# A rise of 1 is lost in a greater standard deviation.
GREATEST_SPREAD = 100


@dataclass(frozen=True, eq=False)
class Sample:
    """The cases, and the blueprint that says how they were read."""

    blueprint: Blueprint
    table: CaseTable

    @property
    def outcome(self) -> Classes:
        """The response."""
        return self.table.outcome

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return self.table.n_cases

    @property
    def class_sizes(self) -> list[int]:
        """The cases of each class."""
        return list(map(int, self.table.counts.sum(axis=0)))

    @property
    def predictors(self) -> list[Column]:
        """How each was read."""
        return [predictor.column for predictor in self.blueprint.predictors]

    @property
    def has_interactions(self) -> bool:
        """Whether a term joins predictors."""
        return any(len(term) > 1 for term in self.blueprint.layout.terms)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The response and the predictors, with a row for each line of the table's cases."""
        return self.blueprint.model_frame(self.table)

    @cached_property
    def measured(self) -> pd.DataFrame:
        """`frame`, with the data's own columns in place of what the formula made of them.

        A column that the formula only declares a factor, as ``factor(race)`` does, is one here.
        """
        blueprint, table = self.blueprint, self.table
        columns = table.frame[list(blueprint.inputs)].iloc[table.cases.row].reset_index(drop=True)
        for predictor in blueprint.predictors:
            made, sources = self.frame[predictor.variable.name], predictor.variable.columns
            if is_factor(made) and len(sources) == 1:
                given = columns[sources[0]].astype(object)
                if (made.astype(object).eq(given) | given.isna()).all():
                    columns[sources[0]] = made
        return columns.assign(**{self.outcome.name: self.frame[self.outcome.name]})

    @cached_property
    def missing(self) -> pd.Series:
        """The cases that have no value, by predictor."""
        return pd.Series(self.table.cases.count @ self.frame.isna().to_numpy(), self.frame.columns)

    @cached_property
    def quality(self) -> pd.DataFrame:
        """The table of ``quality``, with what the columns behind the predictors give to suspect."""
        table = self.table
        inputs = {name: table.frame[name] for name in self.blueprint.inputs}
        suspected = list(screen_inputs(self.blueprint, inputs, table.counts.sum(axis=1)))
        return quality_table(self.frame, table.cases.count, self.outcome.name, suspected)

    @cached_property
    def units(self) -> dict[str, float]:
        """A readable rise for each number in no interaction, whose row would have to share it.

        It is 1, unless that is lost in the spread or exceeds the range; then a power of ten.
        """
        layout, units = self.blueprint.layout, {}
        interacting = {s for term in layout.terms if len(term) > 1 for s in term}
        for position, column in enumerate(layout.columns):
            if column.coding is None and position not in interacting:
                values = self.frame[column.name].dropna().astype(float)
                counts = self.table.cases.count[values.index]
                spread = np.sqrt(np.cov(values, fweights=counts, ddof=0))
                is_awkward = spread > GREATEST_SPREAD or 0 < np.ptp(values) < 1
                units[column.name] = float(10 ** np.floor(np.log10(spread))) if is_awkward else 1
        return units

    def by_level(self, names: Sequence[str], level: float) -> pd.DataFrame:
        """The response at each level of these predictors."""
        return level_table(self.frame[list(names)], self.table.cases, self.outcome, level)
