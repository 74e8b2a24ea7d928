"""Tests of a likelihood model's assumptions, each with what to do if it fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from mushstat.errors import listing
from mushstat.families.family import FAMILIES, Family
from mushstat.inference.checks.bends import linearity
from mushstat.inference.checks.ordinal import proportional_odds
from mushstat.inference.checks.subject import LEVEL, Check, Subject, verdict
from mushstat.inference.diagnostics import case_diagnostics
from mushstat.inference.imputed import completed_studies
from mushstat.inference.random_effects import mixed_fit
from mushstat.methods.linear.covariance import Test, chi_squared
from mushstat.methods.linear.regression import Regression, prior_weights, regress
from mushstat.methods.mixed.regression import describe_singular
from mushstat.resampling.study import Study, Tuned

# Of a multiple imputation.
CHECKED_TABLES = 5
ROBUST = "The robust standard errors allow for it."


def check_table(study: Study, tuned: Tuned, *, quick: bool = False) -> pd.DataFrame:
    """A row for each check that applies.

    Returns
    -------
    pandas.DataFrame
        ``check``, ``variable``, ``statistic``, ``df``, ``p_value``, ``detail`` and ``failed``, then
        the ``finding`` and ``remedy`` that make up ``detail``. ``attrs["skipped"]`` names the
        checks that were too slow to be `quick`.
    """
    if study.imputations:
        return _median_checks(study, quick)
    subject = Subject(study, tuned, quick, [])
    rows = [
        (c.check, c.variable, *c.test[:3], f"{c.finding} {c.remedy}".strip(), *c[3:])
        for check in CHECKS
        for c in check(subject)
    ]
    figures = dict.fromkeys(("statistic", "df", "p_value"), float)
    names = ["check", "variable", *figures, "detail", *Check._fields[3:]]
    table = pd.DataFrame(rows, columns=names).astype({**figures, "failed": bool})
    table.attrs["skipped"] = subject.skipped
    return table


def _median_checks(study: Study, quick: bool) -> pd.DataFrame:
    """Each check, from the completed table where it is the median (Eekhout and others 2017)."""
    each = [
        check_table(s, s.selected, quick=quick) for s in completed_studies(study, CHECKED_TABLES)
    ]
    alike = pd.concat(each, ignore_index=True).groupby(["check", "variable"], sort=False)
    medians = [rows.sort_values("statistic").iloc[[len(rows) // 2]] for _, rows in alike]
    table = pd.concat(medians or each[:1], ignore_index=True)
    basis = f"The median of {len(each)} imputed tables, whose imputed values follow the model."
    table = table.assign(detail=[f"{detail} {basis}" for detail in table["detail"]])
    table.attrs.update(skipped=each[0].attrs["skipped"], basis=basis)
    return table


def _dispersion(subject: Subject) -> Iterator[Check]:
    """Pearson's statistic, for counts and for events out of trials."""
    if not (model := subject.model) or not _lacks_dispersion(model.fit) or subject.is_survey:
        return
    fit, family = model.fit, model.outcome.family
    if (df := int(fit.cases.count[~fit.separated].sum()) - fit.limit.rest.matrix.width) <= 0:
        return
    test, ratio = chi_squared(fit.pearson, df), fit.pearson / df
    finding = f"The variance is {ratio:.2f} times what the {family.name} family assumes"
    # The fit's own caution decides, since the chi-squared is rough where counts are small.
    caution = next((each for each in model.cautions if each.kind == "overdispersion"), None)
    if caution is None:
        rough = " (it is slight, or the counts are too small for this test)" * (
            test.p_value < LEVEL
        )
        yield Check("dispersion", "", test, False, f"{finding}: no clear overdispersion{rough}.")
    elif subject.is_robust:
        yield Check("dispersion", "", test, False, f"{finding}. {ROBUST}")
    else:
        remedy = caution.message.removeprefix(caution.finding).strip()
        yield Check("dispersion", "", test, True, caution.finding, remedy)


def _equal_variance(subject: Subject) -> Iterator[Check]:
    """Koenker's studentised Breusch-Pagan test, on the model's own columns: ``lmtest::bptest``."""
    if not (model := subject.model) or model.outcome.family.name != "gaussian" or subject.is_survey:
        return
    fit, gaussian = model.fit, FAMILIES["gaussian"]
    if not fit.dispersion > 0 or not subject.has_time("equal_variance", 0.1):
        return
    squares = prior_weights(fit.cases) * (fit.cases.y - fit.fitted) ** 2 / fit.dispersion
    remedy = "Fit with covariance='robust'."
    if fit.x.random:
        # Groups' effects take up more of some residuals than of others, however many the cases.
        squares = np.nan_to_num(case_diagnostics(model, fit.cases)["std_residual"] ** 2, nan=1)
        remedy = "Transform the response, or give precision_weights."
    x, cases = replace(fit.x, offset=None), replace(fit.cases, y=squares, weight=None)
    if not x.intercept:
        ones = x.select(np.arange(0), or_intercept=True)
        coding = sparse.hstack([ones.coding, x.coding], "csr")
        x = replace(x, coding=coding, columns=ones.columns + x.columns)
    auxiliary = regress(x, cases, gaussian)
    total = float(cases.count @ (squares - np.average(squares, weights=cases.count)) ** 2)
    if auxiliary.rank == 1 or total < 1e-20 * fit.n_cases:
        return
    test = chi_squared(fit.n_cases * (1 - auxiliary.deviance / total), auxiliary.rank - 1)
    name = subject.study.blueprint.label(model.outcome.name)
    finding = f"The variance of {name} changes with the predictors"
    if not test.p_value < LEVEL:
        yield Check("equal_variance", "", test, False, verdict(test, "that the variance changes"))
    elif subject.is_robust:
        yield Check("equal_variance", "", test, False, f"{finding}. {ROBUST}")
    else:
        finding += ", so standard errors, intervals and p-values may be wrong."
        yield Check("equal_variance", "", test, True, finding, remedy)


def _influence(subject: Subject) -> Iterator[Check]:
    """The greatest Cook's distance, against the median of its F distribution (Cook 1977)."""
    if not (model := subject.model) or model.outcome.width > 2:
        return
    fit, origins = model.fit, subject.study.table.origins
    if not (fit.rank and fit.df_residual > 0 and subject.has_time("influence", 0.1)):
        return
    table = subject.study.table
    cases = origins or table.binomial_rows or table.cases
    distance = np.nan_to_num(case_diagnostics(model, cases)["cooks_distance"], nan=-1)
    if distance.max() < 0:
        return
    limit = special.fdtri(max(fit.rank, 2), fit.df_residual, 0.5)
    # Overdispersion inflates every distance, and has a check of its own.
    limit *= max(fit.pearson / fit.df_residual, 1) if _lacks_dispersion(fit) else 1
    worst = np.argsort(-distance)[: np.count_nonzero(distance > limit)]
    test, most = Test(float(distance.max()), np.nan, np.nan), f"{distance.max():.2g}"  # type: ignore[arg-type]
    if not len(worst):
        finding = f"No one case decides the estimates: the greatest Cook's distance is {most}."
        yield Check("influence", "", test, False, finding)
        return
    who = "One case moves" if len(worst) == 1 else f"Each of {len(worst):,} cases moves"
    where = f" (index {listing(origins.index[worst])})" if origins else ""
    finding = f"{who} the estimates by much{where}: Cook's distance reaches {most}."
    remedy = "Look for errors in such rows, and report the fit without them too; see augment()."
    yield Check("influence", "", test, True, finding, remedy)


def _singular(subject: Subject) -> Iterator[Check]:
    """Whether each random term's covariance has full rank. The statistic is that rank."""
    if (fit := mixed_fit(subject.tuned)) is None:
        return
    for term, fitted in zip(fit.x.random, fit.mixed.terms, strict=True):
        words = (f"Each effect in {term.name} has a variance of its own.", "")
        words = describe_singular(term, fitted) if fitted.is_singular else words
        test = Test(fitted.rank, len(term.effects), np.nan)
        yield Check("singular", term.group, test, fitted.is_singular, *words)


def _lacks_dispersion(fit: Regression) -> bool:
    """Whether the data could be overdispersed, and the family does not allow for it."""
    family = fit.family
    if not isinstance(family, Family) or family.has_dispersion or fit.has_theta:
        return False
    return family.name == "poisson" or bool(fit.cases.precision.max() > 1)


CHECKS: tuple[Callable[[Subject], Iterator[Check]], ...] = (
    proportional_odds,
    _dispersion,
    linearity,
    _equal_variance,
    _influence,
    _singular,
)
