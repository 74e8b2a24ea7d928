"""Drawing imputations: one chain burns in, and each imputation branches off from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Floats
from mushstat.data.columns import is_factor, where_missing
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.matrix import RandomTerm, model_matrix
from mushstat.errors import MushstatError
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import FAMILIES
from mushstat.formula.syntax import Name
from mushstat.imputation.chain import Chain
from mushstat.imputation.design import as_column
from mushstat.imputation.groups import Clusters
from mushstat.imputation.imputations import Draws, Imputations
from mushstat.imputation.incomplete import Incomplete
from mushstat.imputation.response import Choices, draw_response, settle_tails
from mushstat.imputation.support import number_support
from mushstat.methods.linear.likelihood import AnyFamily
from mushstat.methods.mixed.design import are_same_groups
from mushstat.outcomes.classes import Classes, Trials
from mushstat.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Imputer:
    """A chain that has burnt in, from which each of `m` imputations branches off."""

    imputations: Imputations
    chain: Chain
    choices: Choices | None
    m: int
    seed: int

    def first_table(self) -> CaseTable:
        """That of the first imputation, which `burn_in` draws."""
        return self.imputations.table(self.imputations.draws[0])

    def draw(self, number: int) -> Draws:
        """The imputation with this number, which the seed decides."""
        chain, gaps = self.chain.branch(_random(self.seed, number + 1)), self.imputations.gaps
        with np.errstate(all="ignore"):
            chain.run(chain.n_sweeps)
            draws = {c: chain.design.values[c][gaps[c]] for c in chain.data.columns if c in gaps}
            if self.choices and self.imputations.response_column:
                draws[self.imputations.response_column] = draw_response(chain, self.choices)
        return draws


def burn_in(
    imputations: Imputations, m: int | None, seed: int, is_ordinal: bool, is_robust: bool
) -> Imputer:
    """Start the chain, for an analysis that may be ordinal, and may have robust errors."""
    blueprint, rows, outcome = (
        imputations.blueprint,
        imputations.rows,
        imputations.blueprint.outcome,
    )
    assert outcome is not None
    is_labelled, cases = ~where_missing(rows.response), rows.cases
    known = _model_y(outcome, rows.response[is_labelled])
    y = np.full(len(cases), known[0])
    y[is_labelled] = known
    has_offset = bool(blueprint.formula.offsets)
    data = Incomplete(
        blueprint,
        {name: rows.columns[name] for name in (*_covariates(blueprint), *imputations.auxiliary)},
        _family(outcome, known, is_ordinal, is_robust, has_offset),
        y,
        is_labelled,
        cases.count,
        np.ones(len(cases)) if cases.weight is None else cases.weight,
        tuple(_clusterings(imputations)),
        cases.sampling_weight,
    )
    with np.errstate(all="ignore"):
        chain = Chain(data, _random(seed, 0))
        chain.burn_in()
        has_gaps = imputations.response_column is not None
        choices = settle_tails(chain, _choices(imputations, outcome)) if has_gaps else None
    imputer = Imputer(imputations, chain, choices, m or imputations.default_number, seed)
    return replace(imputer, imputations=replace(imputations, draws=(imputer.draw(0),)))


def _random(seed: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream])


def _model_y(outcome: Outcome, values: pd.Series) -> Array:
    """Y as a likelihood takes it: of two classes, 1 for the event."""
    y = outcome.encode(values)
    if isinstance(outcome, Classes) and not isinstance(outcome, Trials) and outcome.width == 2:
        return np.asarray(1.0 * (y == outcome.positive))
    return y


def _family(
    outcome: Outcome, y: Floats, is_ordinal: bool, is_robust: bool, has_offset: bool
) -> AnyFamily:
    """The analysis's own, unless that is only a working model for a mean."""
    family = outcome.family
    if outcome.width > 2:
        return (Cumulative if is_ordinal else Multinomial)(outcome.width)
    if family.distribution != "binomial" and not has_offset and np.isin(y, (0, 1)).all():
        return FAMILIES["binomial"]
    may_be_dispersed = family.distribution == "poisson" or isinstance(outcome, Trials)
    return replace(family, is_quasi=True) if is_robust and may_be_dispersed else family


def _covariates(blueprint: Blueprint) -> Iterator[str]:
    variables = (*(p.variable for p in blueprint.predictors), *blueprint.formula.offsets)
    read = {name for variable in variables for name in variable.columns}
    return (name for name in blueprint.inputs if name in read)


def _clusterings(imputations: Imputations) -> Iterator[Clusters]:
    """An intercept for each distinct way in which the cases are grouped, and any random slopes."""
    cases, terms = imputations.rows.cases, _random_terms(imputations)
    found: list[Clusters] = []
    for codes in (*(term.codes for term in terms), cases.stratum, cases.group):
        if codes is not None:
            clusters = Clusters(np.unique(codes, return_inverse=True)[1])
            is_new = not any(are_same_groups(clusters.codes, other.codes) for other in found)
            found += [clusters] * bool(is_new and 1 < clusters.n_groups < cases.count.sum())
    yield from found
    for term in terms:
        # Standardised, a slope is nearly independent of its intercept, as these models assume.
        for column in term.columns.T[np.ptp(term.columns, axis=0) > 0]:
            yield Clusters(term.codes, (column - column.mean()) / column.std())


def _random_terms(imputations: Imputations) -> tuple[RandomTerm, ...]:
    """The formula's, on the imputations' rows. Their variables must have no missing values."""
    blueprint, rows = imputations.blueprint, imputations.rows
    if not blueprint.layout.random:
        return ()
    for term in blueprint.layout.random:
        slopes = (blueprint.predictors[at].variable for slope in term.terms for at in slope)
        if gaps := [name for v in slopes for name in v.columns if name in imputations.gaps]:
            raise MushstatError(
                f"{gaps[0]!r} has missing values, and multiple imputation cannot allow for its "
                f"random slope in ({term.effects} | {term.group}). Drop that slope, or the rows in "
                "which it is missing."
            )
    # With stand-ins for what is missing, which no random term reads.
    filled = replace(blueprint, predictors=tuple(replace(p, fill=0) for p in blueprint.predictors))
    filled = replace(filled, formula=replace(blueprint.formula, offsets=()))
    return model_matrix(filled.encode(rows.columns, len(rows.cases))[0]).random


def _choices(imputations: Imputations, outcome: Outcome) -> Choices:
    name, rows = imputations.response_column, imputations.rows
    assert name is not None
    column, (observed, counts) = rows.columns[name], imputations.observed(name)
    values, place = np.unique(observed, return_inverse=True)
    count = np.bincount(place, counts).astype(np.int64)
    is_number = not (is_factor(column) or isinstance(outcome, Classes)) and len(values) > 2
    if is_number:
        support = number_support(observed, counts)
        beyond = np.setdiff1d(support.values[:, support.side != 0], values)
        values, count = np.append(values, beyond), np.pad(count, (0, len(beyond)))
    response = imputations.respond({name: as_column(values, column)})
    defined = np.flatnonzero(~where_missing(response))
    y = response.to_numpy()[defined] if is_number else _model_y(outcome, response.iloc[defined])
    order = np.argsort(y, kind="stable")
    assert imputations.blueprint.formula.response is not None
    is_plain = is_number and isinstance(imputations.blueprint.formula.response.tree, Name)
    return Choices(values[defined][order], y[order], count[defined][order], is_plain)
