"""A study's analysis of each completed table, and the pooling of those."""

from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from mushstat.data.columns import where_missing
from mushstat.design.cases import CaseTable
from mushstat.design.notes import Exclusion
from mushstat.imputation.imputations import Draws
from mushstat.imputation.imputer import Imputer
from mushstat.imputation.model import PooledModel
from mushstat.imputation.pooling import pool
from mushstat.inference.diagnostics import fit_statistics
from mushstat.inference.sampling import find_estimates, likelihood_model
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.method import Caution
from mushstat.resampling.parallel import fitting_conditions, run_tasks, share
from mushstat.resampling.study import Study, Tuned
from mushstat.resampling.workload import Workload

# A complete-case fit that loses more of its cases than this is told of multiple imputation.
MOST_LOST = 0.1
# Rubin's rules give these no meaning.
LIKELIHOODS = ["deviance", "aic", "bic", "log_likelihood", "null_deviance", "theta_std_error"]
NO_LIKELIHOOD = "A pooled fit has no likelihood, so it has no deviance, AIC or BIC."


def on_table(study: Study, table: CaseTable) -> Study:
    """The study's model, fitted to other cases that its blueprint encodes."""
    tuned = study.selected
    model = Workload.of(tuned.method, table, study.seed).fit_all(tuned.params, 1)
    return replace(study, table=table, tuned=(replace(tuned, model=model),), imputations=None)


def completed_studies(study: Study, most: int | None = None) -> Iterator[Study]:
    """The analysis of each completed table. They are made anew, as they would fill the memory."""
    assert study.imputations is not None
    for draws in study.imputations.draws[:most]:
        yield on_table(study, study.imputations.table(draws))


def pool_study(first: Study, imputer: Imputer, progress: bool | None) -> Study:
    """The pooled analysis of all the imputations, given that of the first."""
    results = [(imputer.imputations.draws[0], *_results(first))]
    if imputer.imputations.gaps:
        shared = share((first, imputer))
        tasks = [(shared, number) for number in range(1, imputer.m)]
        with fitting_conditions():
            results += run_tasks(_impute_and_fit, tasks, first.n_jobs, progress, "Imputing")
    else:
        results *= imputer.m
    draws, estimates, cautions = zip(*results, strict=True)
    model = likelihood_model(first.selected)
    parts = {field.name: getattr(model, field.name) for field in fields(LikelihoodModel)}
    pooled = PooledModel(**parts, pooled=pool(estimates, model.fit.n_cases), found=cautions)
    imputations = replace(imputer.imputations, draws=draws)
    return replace(
        first,
        blueprint=replace(first.blueprint, notes=(*first.blueprint.notes, *imputations.notes())),
        tuned=(replace(first.selected, model=pooled),),
        imputations=imputations,
    )


def _impute_and_fit(
    shared: tuple[Study, Imputer], number: int
) -> tuple[Draws, Estimates, tuple[Caution, ...]]:
    first, imputer = shared
    draws = imputer.draw(number)
    return draws, *_results(on_table(first, imputer.imputations.table(draws)))


def _results(study: Study) -> tuple[Estimates, tuple[Caution, ...]]:
    return find_estimates(study, study.selected), likelihood_model(study.selected).cautions


def study_statistics(study: Study, tuned: Tuned) -> pd.DataFrame:
    """`fit_statistics`, averaged over any imputations: R-squared on Fisher's scale (Harel 2009)."""
    if study.imputations is None:
        return fit_statistics(likelihood_model(tuned))
    each = [fit_statistics(likelihood_model(one.selected)) for one in completed_studies(study)]
    stacked = pd.concat(each)
    table = each[0].assign(**stacked.select_dtypes(float).mean(skipna=False))
    table[table.columns.intersection(LIKELIHOODS)] = np.nan
    for name in table.columns.intersection(["r_squared", "adj_r_squared"]):
        if stacked[name].between(0, 1, "left").all():
            table[name] = np.tanh(np.arctanh(np.sqrt(stacked[name])).mean()) ** 2
    table.attrs["note"] = NO_LIKELIHOOD
    return table.assign(imputations=len(each), incomplete=study.imputations.n_incomplete)


def missing_values_caution(study: Study) -> Caution | None:
    """What a likelihood model's way with missing values costs, where it matters."""
    blueprint, table = study.blueprint, study.table
    if not study.selected.method.likelihood or study.imputations:
        return None
    reasons = ("missing", "response")
    lost = sum(
        n.n_cases for n in blueprint.notes if isinstance(n, Exclusion) and n.reason in reasons
    )
    n_used = (table.binomial_rows or table.cases).count.sum()
    if any(
        where_missing(table.frame[name]).any() for name in blueprint.covariates
    ) and blueprint.na_action in ("keep", "impute"):
        finding = (
            "The intervals and p-values ignore the filling of missing values, which they take as "
            "observed. They may be too narrow, and the estimates biased."
        )
    elif (share := lost / (lost + n_used)) > MOST_LOST:
        finding = (
            f"Missing values cost this analysis {share:.0%} of the cases. That loses precision, "
            "and biases the estimates if being incomplete depends on the response."
        )
    else:
        return None
    remedy = "For multiple imputation, fit with na_action='multiple'."
    return Caution("missing", f"{finding} {remedy}", (), finding)
