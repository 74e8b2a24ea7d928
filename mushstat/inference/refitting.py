"""A study's own kind of model, fitted again to the same cases with other terms."""

from collections.abc import Sequence
from dataclasses import replace

from mushstat.data.distinct import distinct_rows
from mushstat.design.blueprint import Blueprint
from mushstat.design.predictors import Predictor
from mushstat.formula.formula import Formula, RandomFormula
from mushstat.formula.variables import Variable
from mushstat.imputation.pooling import pool
from mushstat.inference.sampling import find_estimates, likelihood_model
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.method import Training
from mushstat.resampling.study import Study, Tuned


def refit(study: Study, tuned: Tuned, blueprint: Blueprint) -> Estimates:
    """The estimates of `tuned`'s method on the terms of `blueprint`.

    That is the study's own after `with_only` or `with_more`. The cases, their weights
    and groups, the offset and the kind of covariance all stay.
    """
    if imputations := study.imputations:
        tables = (imputations.table(draws, blueprint) for draws in imputations.draws)
        each = [refit(replace(study, table=t, imputations=None), tuned, blueprint) for t in tables]
        return pool(each, likelihood_model(tuned).fit.n_cases)
    table, method = study.table, tuned.method
    columns = {name: table.frame[name] for name in blueprint.inputs}
    features, _ = blueprint.encode(columns, table.features.n_rows)
    # With fewer predictors there are far fewer distinct rows to fit.
    offsets = [] if features.offset is None else [features.offset]
    rows = distinct_rows([*features.values, *features.groups, *offsets], features.n_rows)
    cases, binomial_rows = (
        each and replace(each, row=rows.position[each.row])
        for each in (table.cases, table.binomial_rows)
    )
    assert cases is not None
    x = method.encode(features.take(rows.example))
    training = Training(x, cases, table.outcome, study.seed, binomial_rows=binomial_rows)
    return find_estimates(study, replace(tuned, model=method.fit(training, [tuned.params])))


def with_only(blueprint: Blueprint, predictors: Sequence[Predictor]) -> Blueprint:
    """With an intercept and only these predictors: each alone, and their interactions."""
    place = {predictor.variable: at for at, predictor in enumerate(predictors)}
    typed = ([blueprint.formula.variables[at] for at in term] for term in blueprint.formula.terms)
    terms = [tuple(map(place.__getitem__, t)) for t in typed if t[1:] and {*t} <= place.keys()]
    empty = replace(blueprint.formula, variables=(), terms=(), intercept=True)
    alone = with_more(replace(blueprint, formula=empty, predictors=()), predictors)
    random = _with_own_slopes(blueprint.formula, place)
    formula = replace(alone.formula, terms=(*alone.formula.terms, *terms), random=random)
    grouping_of = {grouping.variables: grouping for grouping in blueprint.groupings}
    return replace(alone, formula=formula, groupings=tuple(grouping_of[t.grouping] for t in random))


def _with_own_slopes(formula: Formula, place: dict[Variable, int]) -> tuple[RandomFormula, ...]:
    """The random terms without other variables' slopes. A grouping left bare gets an intercept."""
    kept = []
    for term in formula.random:
        typed = ([formula.variables[at] for at in slope] for slope in term.terms)
        slopes = tuple(tuple(map(place.__getitem__, t)) for t in typed if {*t} <= place.keys())
        kept += [term._replace(terms=slopes)] * bool(slopes or term.intercept)
    bare = dict.fromkeys(t.grouping for t in formula.random)
    for term in kept:
        bare.pop(term.grouping, None)
    return (*kept, *(RandomFormula("1", (), True, grouping, True) for grouping in bare))


def with_more(blueprint: Blueprint, predictors: Sequence[Predictor]) -> Blueprint:
    """With a term for each of these further predictors."""
    formula, places = blueprint.formula, enumerate(predictors, len(blueprint.predictors))
    added = [replace(p, column=replace(p.column, predictor=at)) for at, p in places]
    variables = (*formula.variables, *(predictor.variable for predictor in added))
    terms = (*formula.terms, *((at,) for at in range(len(formula.variables), len(variables))))
    formula = replace(formula, variables=variables, terms=terms)
    return replace(blueprint, formula=formula, predictors=(*blueprint.predictors, *added))
