"""The cases to impute, and the terms that their imputation models take."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import Columns, is_factor, is_ordered, where_missing
from mushstat.design.blueprint import Blueprint
from mushstat.design.matrix import needs_all_levels
from mushstat.design.predictors import learn_predictor
from mushstat.formula.functions import Evaluated
from mushstat.formula.variables import column_variable
from mushstat.imputation.design import Block, Expanded, Given, Product, Scored, as_column, values_of
from mushstat.imputation.groups import Clusters
from mushstat.imputation.support import Support, learn_scale, levels_support, number_support
from mushstat.methods.linear.likelihood import AnyFamily

# The sampling weight modifies every effect, if that leaves this many cases for each coefficient.
CASES_PER_COEFFICIENT = 10


class Terms(NamedTuple):
    """The terms, by the part that they play.

    The response's model has the first four kinds. A column's has all but the `modifying`, and
    but those that read the column itself.

    Attributes
    ----------
    analysed
        The formula's.
    informing
        The auxiliary columns and the sampling weight.
    modifying
        The sampling weight's interactions with the formula's terms (Seaman and others 2012).
    plain
        The formula's columns in forms that it lacks: as they stand, and with less skew.
    """

    analysed: list[Product]
    informing: list[Product]
    modifying: list[Product]
    offsets: list[Product]
    plain: list[Product]


@dataclass(frozen=True, eq=False)
class Incomplete:
    """The cases to impute, in an order that the user's does not affect.

    Attributes
    ----------
    columns
        Those that the predictors and offsets read, and the auxiliary ones.
    y, is_labelled
        The response as `family` takes it, and where it is not missing.
    count
        It is 1 in every row with a missing value.
    weight
        The precision weight or the trials of one case.
    """

    blueprint: Blueprint
    columns: Columns
    family: AnyFamily
    y: Array
    is_labelled: Bools
    count: Ints
    weight: Floats
    clusterings: tuple[Clusters, ...] = ()
    sampling_weight: Floats | None = None

    def support(self, name: str) -> Support:
        """A column's candidates, of the kind that the formula declares, or else of its own."""
        column, (values, counts) = self.columns[name], self._observed(name)
        distinct = np.unique(values)
        for predictor in self.blueprint.predictors:
            if predictor.variable.declares_factor and predictor.variable.columns == (name,):
                codes = predictor.encode(as_column(distinct, column)).values[0]
                return levels_support(distinct[np.argsort(codes)], predictor.column.kind)
        if is_factor(column) or len(distinct) <= 2:
            has_order = is_factor(column) and is_ordered(column)
            return levels_support(distinct, "ordered" if has_order else "unordered")
        return number_support(values, counts)

    def is_additive(self, name: str) -> bool:
        """Whether the formula has a column only as it stands, and in no interaction."""
        blueprint = self.blueprint
        terms = ([blueprint.predictors[at].variable for at in t] for t in blueprint.layout.terms)
        reading = (term for term in terms if any(name in v.columns for v in term))
        return all(term == [column_variable(name)] for term in reading)

    def terms(self) -> Terms:
        """Those of all the imputation models."""
        blueprint, terms = self.blueprint, Terms(list(self._analysed()), [], [], [], [])
        for name in self.columns:
            kind = terms.plain if name in blueprint.inputs else terms.informing
            kind += [(block,) for block in self._plain(name)]
        for variable in blueprint.formula.offsets:
            terms.offsets.append((Expanded(variable, None, False, self.columns, blueprint.learnt),))
        if (weights := self.sampling_weight) is not None and np.ptp(weights):
            weight = Given(learn_scale(weights, self.count).scores(weights))
            terms.informing.append((weight,))
            width = sum(np.prod([block.width for block in term]) for term in terms.analysed)
            if 2 * width * CASES_PER_COEFFICIENT <= self.count.sum():
                terms.modifying.extend((*term, weight) for term in terms.analysed)
        return terms

    def _observed(self, name: str) -> tuple[Array, Ints]:
        known = ~where_missing(self.columns[name])
        return values_of(self.columns[name])[known], self.count[known]

    def _analysed(self) -> Iterator[Product]:
        blueprint, layout = self.blueprint, self.blueprint.layout
        for term, flags in zip(layout.terms, needs_all_levels(layout), strict=True):
            predictors = (blueprint.predictors[source] for source in term)
            yield tuple(
                Expanded(predictor.variable, predictor, flag, self.columns, blueprint.learnt)
                for predictor, flag in zip(predictors, flags, strict=True)
            )

    def _plain(self, name: str) -> Iterator[Block]:
        column, variable, blueprint = self.columns[name], column_variable(name), self.blueprint
        mains = [blueprint.predictors[t[0]].variable for t in blueprint.layout.terms if len(t) == 1]
        if any(main.declares_factor and main.columns == (name,) for main in mains):
            return
        if variable not in mains:
            predictor = learn_predictor(variable, Evaluated(column), self.count, 0, "omit")
            yield Expanded(variable, predictor, False, self.columns, {})
        if not is_factor(column) and (scale := learn_scale(*self._observed(name))).power != 1:
            yield Scored(name, scale)
