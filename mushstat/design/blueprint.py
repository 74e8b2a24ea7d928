"""The blueprint: all that was learnt from the training frame, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools
from mushstat.data.columns import Columns
from mushstat.design.features import Features, Layout
from mushstat.design.predictors import NaAction, Predictor
from mushstat.design.response import Response
from mushstat.design.table import CountTable
from mushstat.errors import MushstatError, did_you_mean, listing
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import Formula
from mushstat.formula.functions import Learnt


@dataclass(frozen=True, eq=False)
class Blueprint:
    """Turns any rows into features exactly as it did the training rows.

    Attributes
    ----------
    dtypes
        The training type of each column that the response or a predictor reads.
    learnt
        The means, knots and so on of the formula's transforms.
    notes
        Sentences on what was left out or filled in training.
    groups, weights
        The names of those columns, if there were any.
    """

    formula: Formula
    predictors: tuple[Predictor, ...]
    dtypes: Mapping[str, object]
    learnt: Learnt
    na_action: NaAction
    notes: tuple[str, ...]
    response: Response | None = None
    groups: str | None = None
    weights: str | None = None

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the predictors read."""
        return tuple(dict.fromkeys(c for p in self.predictors for c in p.variable.columns))

    @cached_property
    def layout(self) -> Layout:
        """The columns and terms. An indicator follows the first term that has its predictor."""
        columns = tuple(column for predictor in self.predictors for column in predictor.columns)
        starts = (at for at, column in enumerate(columns) if not column.is_indicator)
        start_of = dict(zip((p.variable for p in self.predictors), starts, strict=True))
        indicators = {at - 1: at for at, column in enumerate(columns) if column.is_indicator}
        terms: dict[tuple[int, ...], None] = {}
        for typed in self.formula.terms:
            variables = [self.formula.variables[position] for position in typed]
            if not all(variable in start_of for variable in variables):
                continue
            term = tuple(start_of[variable] for variable in variables)
            terms.update(
                dict.fromkeys([term, *((indicators[s],) for s in term if s in indicators)])
            )
        in_order = tuple(sorted(terms, key=len))
        return Layout(columns, in_order, self.formula.intercept)

    def sources(self, predictor: str) -> tuple[str, ...]:
        """The columns that the predictor with this name reads."""
        return self.predictors[self.layout.predictors.index(predictor)].variable.columns

    def encode(
        self, columns: Columns, n_rows: int, refuse_unseen: bool = False
    ) -> tuple[Features, Bools]:
        """The features of the rows that can be scored, and which rows those are.

        A row cannot be scored if it has a level that training never saw, or a missing value for
        which nothing stands in.
        """
        interpreter = Interpreter(columns, self.learnt)
        arrays: list[Array] = []
        scorable = np.ones(n_rows, dtype=bool)
        for predictor in self.predictors:
            values = interpreter.evaluate(predictor.variable).values
            encoded = predictor.encode(values)
            if refuse_unseen and encoded.unseen.any():
                raise _unseen_error(predictor, values[encoded.unseen])
            arrays += encoded.values
            scorable &= ~(encoded.unfilled | encoded.unseen)
        features = Features(self.layout, tuple(arrays), n_rows)
        return features if scorable.all() else features.take(np.flatnonzero(scorable)), scorable

    def model_frame(self, table: CountTable) -> pd.DataFrame:
        """The response and the predictors before any filling, with a row for each cell."""
        response, cells = table.response, table.cells
        classes = pd.CategoricalDtype(list(response.classes), response.ordered)
        columns = {response.name: pd.Series(pd.Categorical.from_codes(cells.label, dtype=classes))}
        interpreter = Interpreter({name: table.frame[name] for name in self.inputs}, self.learnt)
        for predictor in self.predictors:
            values = predictor.as_trained(interpreter.evaluate(predictor.variable).values)
            columns[predictor.variable.name] = values.iloc[cells.row].reset_index(drop=True)
        return pd.DataFrame(columns)


def _unseen_error(predictor: Predictor, values: pd.Series) -> MushstatError:
    new, levels = values.unique().tolist(), predictor.column.levels
    hint = did_you_mean(new[0], levels) if len(new) == 1 else ""
    return MushstatError(
        f"{predictor.variable.name!r} has {listing(new)}, which training never saw; its levels "
        f"are {listing(levels)}.{hint} Correct such rows, or pass unseen='na' to leave them "
        "unscored."
    )
