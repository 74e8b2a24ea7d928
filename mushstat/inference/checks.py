"""Tests of a likelihood model's assumptions, each with what to do if it fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from mushstat.arrays import Floats
from mushstat.design.features import Column
from mushstat.design.matrix import MAX_WIDTH, ModelMatrix, term_places
from mushstat.design.predictors import Predictor
from mushstat.errors import listing
from mushstat.families.categorical import Cumulative
from mushstat.families.family import FAMILIES, Family
from mushstat.formula.bases import BSpline
from mushstat.formula.syntax import Call
from mushstat.formula.tokens import quote_name
from mushstat.formula.variables import Variable
from mushstat.inference.contrasts import column_test
from mushstat.inference.diagnostics import case_diagnostics
from mushstat.inference.grid import ReferenceGrid, argument_of
from mushstat.inference.imputed import completed_studies
from mushstat.inference.random_effects import mixed_fit
from mushstat.inference.refitting import refit, with_more
from mushstat.inference.sampling import design_df, robust_covariance
from mushstat.methods.linear.aliasing import reduce_columns
from mushstat.methods.linear.covariance import Covariance, Test, chi_squared
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.likelihood import likelihood_of, n_blocks
from mushstat.methods.linear.newton import inverse_root
from mushstat.methods.linear.regression import Regression, prior_weights, regress
from mushstat.methods.linear.separation import find_limit
from mushstat.methods.mixed.regression import describe_singular
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.weighted import weighted_quantile

LEVEL = 0.05
# With more distinct rows than this, one larger model tests every number's linearity.
MOST_ROWS_APART = 20_000
# Rows times coefficients, over all refits, that a quick check may take: about a third of a second.
QUICK_WORK = 1_500_000
# What any refit costs, in those units.
REFIT_WORK = 25_000
# Of a multiple imputation.
CHECKED_TABLES = 5
NO_TEST = chi_squared(np.nan, 0)
ROBUST = "The robust standard errors allow for it."


class Check(NamedTuple):
    """One assumption, for the whole model or one `variable`.

    Attributes
    ----------
    finding
        What the data show, in sentences for any reader.
    remedy
        What to type if it `failed`, and otherwise empty.
    """

    check: str
    variable: str
    test: Test
    failed: bool
    finding: str
    remedy: str = ""


@dataclass(frozen=True, eq=False)
class Subject:
    """A model to check. If `is_quick`, checks that would take long are named in `skipped`."""

    study: Study
    tuned: Tuned
    is_quick: bool
    skipped: list[str]

    @cached_property
    def grid(self) -> ReferenceGrid:
        """Its variables."""
        return ReferenceGrid.of(self.study)

    @property
    def model(self) -> LikelihoodModel | None:
        """It, if it is one regression whose likelihood is at hand."""
        return self.tuned.model if isinstance(self.tuned.model, LikelihoodModel) else None

    @property
    def is_robust(self) -> bool:
        """Whether its standard errors hold whatever the variance."""
        return self.study.covariance != "model"

    @property
    def is_survey(self) -> bool:
        """Whether its cases have a survey design, under which no variance is assumed or tested."""
        return self.study.table.cases.design is not None

    def has_time(self, check: str, n_refits: float) -> bool:
        """Whether to run a check that takes as long as this many fits."""
        table = self.study.table
        size = len(table.cases) * self.grid.width * max(table.outcome.width - 1, 1) ** 2
        is_short = self.model is not None and n_refits * (size + REFIT_WORK) <= QUICK_WORK
        if self.is_quick and not is_short:
            self.skipped.append(check)
        return is_short or not self.is_quick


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


def _rejected(tests: Sequence[Test]) -> list[bool]:
    """By Bonferroni's bound, so that a sound model with many variables seldom fails."""
    n_tests = sum(not np.isnan(test.p_value) for test in tests)
    return [bool(test.p_value * n_tests < LEVEL) for test in tests]


def _verdict(test: Test, fault: str) -> str:
    if np.isnan(test.p_value):
        return "The data are too few or too sparse for this test."
    chance = ", beyond what so many tests give by chance" * (test.p_value < LEVEL)
    return f"No clear sign {fault}{chance}."


def _proportional_odds(subject: Subject) -> Iterator[Check]:
    """Each variable with an effect of its own at every cut, as ``ordinal::nominal_test``."""
    model, grid = subject.model, subject.grid
    if not (model and isinstance(model.fit.family, Cumulative) and len(model.order) > 2):
        return
    places: dict[str, list[int]] = {}
    for term in (term for term in grid.terms if len(term.variables) == 1):
        places.setdefault(term.variables[0], []).extend(range(grid.width)[term.places])
    if not subject.has_time("proportional_odds", len(places)):
        return
    fit, kind = model.fit, subject.study.covariance
    tests = [_nominal_test(fit, fit.x.select(np.array(own)), kind) for own in places.values()]
    label = grid.blueprint.label
    for variable, test, failed in zip(places, tests, _rejected(tests), strict=True):
        name = label(variable)
        finding, remedy = _verdict(test, f"that the odds ratio of {name} differs between cuts"), ""
        if failed:
            finding = (
                f"The odds are not proportional for {name}: its odds ratio differs between the "
                f"cuts of {label(model.outcome.name)}, and the model gives only an average."
            )
            remedy = "Fit method='glm', a multinomial model, which has a ratio for each class."
        yield Check("proportional_odds", variable, test, failed, finding, remedy)


def _nominal_test(fit: Regression, own: ModelMatrix, covariance: str) -> Test:
    """That the columns `own` move no later cut more than the first. Wald's if errors are robust."""
    assert isinstance(fit.family, Cumulative)
    cases, n_later = fit.cases, fit.family.n_classes - 2
    if fit.rank + own.width * n_later > MAX_WIDTH:
        return NO_TEST
    weight = cases.total_weight.astype(float)
    base = likelihood_of(fit.reduction.matrix.take(cases.row), fit.family, cases.y, weight)
    # A case's margins lie below its upper cut and above its lower one. Centring keeps digits.
    cut, signs = (cases.y[:, None] - np.arange(2)).ravel(), np.tile([1.0, -1.0], len(cases))
    basis, coding = own.basis[cases.row.repeat(2)][:, 1:], own.coding[1:]
    added = [sparse.diags_array(signs * (cut == later)) @ basis for later in range(1, n_later + 1)]
    matrix = ModelMatrix(
        sparse.hstack([base.matrix.basis, *added], "csr"),
        sparse.block_diag([base.matrix.coding, *[coding] * n_later], "csr"),
    )
    reduction = reduce_columns(matrix, base.finite.ravel())
    whole = replace(base, matrix=reduction.matrix)
    start = reduction.locate(np.pad(fit.start, (0, matrix.width - fit.rank)))
    limit, df = find_limit(whole, start), whole.matrix.width - fit.rank
    theta = limit.maximum.theta
    if not limit.maximum.converged or df <= 0:
        return NO_TEST
    if covariance == "model":
        return chi_squared(fit.deviance + 2 * limit.rest.value(theta), df)
    if limit.reduction:
        return NO_TEST
    root = inverse_root(whole.derivatives(theta)[1])
    model = Covariance(root, max(design_df(fit) - df, 0) if covariance == "design" else np.inf)
    each = replace(whole, weight=prior_weights(cases))
    robust = robust_covariance(each, theta, cases, root, model, covariance)
    return robust.wald_test(np.eye(len(theta))[-df:], theta[-df:])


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


@dataclass(frozen=True)
class _Bends(BSpline):
    """What a natural spline adds to a straight line, which stands in for its last column."""

    @property
    def width(self) -> int:
        return super().width - 1

    def expand(self, x: Floats) -> Floats:
        return super().expand(x)[:, :-1]


def _linearity(subject: Subject) -> Iterator[Check]:
    """Wald's test of ``ns(x, 3)`` against ``x``, for each number that enters as one line."""
    study, grid = subject.study, subject.grid
    alone = {own[0].variable: own[0] for own in grid.readers.values() if len(own) == 1}
    numbers = [p for p in alone.values() if p.column.coding is None and len(grid.reads(p)) == 1]
    numbers = [p for p in numbers if not grid.is_averaged(grid.reads(p)[0])]
    is_apart = study.table.features.n_rows <= MOST_ROWS_APART
    if not numbers or not subject.has_time("linearity", len(numbers)):
        return
    bends = {p: found for p in numbers if (found := _bend(grid, p))}
    tests = []
    for batch in [[p] for p in bends] if is_apart else [list(bends)] * bool(bends):
        tests += _bend_tests(subject, [bends[predictor][0] for predictor in batch])
    for (predictor, (_, curve)), test, failed in zip(
        bends.items(), tests, _rejected(tests), strict=True
    ):
        variable, typed = grid.reads(predictor)[0], predictor.variable.name
        name = grid.blueprint.label(variable)
        finding, remedy = _verdict(test, f"that the effect of {name} bends"), ""
        if failed:
            line = "a straight line" + f" in {typed}" * (argument_of(predictor) != variable)
            finding = f"The effect of {name} is not {line}, so its estimates may mislead."
            remedy = f"Write {curve} in place of {typed}."
        yield Check("linearity", variable, test, failed, finding, remedy)


def _bend(grid: ReferenceGrid, predictor: Predictor) -> tuple[Predictor, str] | None:
    """The predictor that bends a number's line, and the term that a user would write for both."""
    variable, x = predictor.variable, grid.encoded(predictor)[0]
    if len(distinct := np.unique(x)) < 3:
        return None
    typed = quote_name(variable.name) if variable.name in variable.columns else variable.name
    knots, curve = weighted_quantile(x, grid.table.sizes, [1 / 3, 2 / 3]), f"ns({typed}, 3)"
    if len(distinct) <= 4:
        knots, curve = distinct[1:-1], f"factor({typed})"
    elif not distinct[0] < knots[0] < knots[1] < distinct[-1]:
        knots = np.quantile(distinct, [1 / 3, 2 / 3])
        curve = f"ns({typed}, knots=c({knots[0]:.8g}, {knots[1]:.8g}))"
    basis = _Bends((distinct[0], *knots, distinct[-1]), natural=True)
    same = Variable(curve, Call("I", (Call("I", (variable.tree,)),)), variable.columns)
    column = Column(curve, "numeric", 0, origin=predictor.column.origin, coding=basis)
    return Predictor(same, column, predictor.fill, marks_missing=False), curve


def _bend_tests(subject: Subject, bends: list[Predictor]) -> list[Test]:
    study, n_classes = subject.study, subject.study.table.outcome.width
    n_columns = subject.grid.width + 2 * len(bends)
    blocks = n_blocks(subject.model.fit.family) if subject.model else max(n_classes - 1, 1)
    if n_columns * blocks > MAX_WIDTH:
        return [NO_TEST] * len(bends)
    blueprint = with_more(study.blueprint, bends)
    estimates, layout = refit(study, subject.tuned, blueprint), blueprint.layout
    places = dict(zip(layout.terms, (own for _, own in term_places(layout)), strict=True))
    identity, added = np.eye(len(estimates.columns)), range(len(layout.columns))[-len(bends) :]
    return [column_test(estimates, identity[places[source,]]) for source in added]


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
        yield Check("equal_variance", "", test, False, _verdict(test, "that the variance changes"))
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
    _proportional_odds,
    _dispersion,
    _linearity,
    _equal_variance,
    _influence,
    _singular,
)
