"""`fit`, and its shorthands `glm` and `lm`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

from joblib import cpu_count

from mushstat.api.arguments import check_methods, read_methods, with_random_terms
from mushstat.api.imputing import DEFAULT_FOLDS, read_multiple, start_imputing
from mushstat.api.result import Fit
from mushstat.data.remote import is_remote
from mushstat.data.variable_labels import variable_labels
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.copies import describe_copies, with_copies
from mushstat.design.training import having_seen, learn_rows, tabulate_rows
from mushstat.errors import (
    MushstatError,
    check_choice,
    check_flag,
    check_seed,
    check_whole,
    show,
    warn,
)
from mushstat.imputation.imputations import Multiple
from mushstat.inference.imputed import pool_study
from mushstat.inference.sampling import choose_covariance, few_groups_caution
from mushstat.methods.method import Method
from mushstat.outcomes.choosing import Request
from mushstat.resampling.folds import Fold, draw_folds, join_copies, list_folds
from mushstat.resampling.given_folds import check_given_folds, read_folds
from mushstat.resampling.search import Rules, search
from mushstat.resampling.selection import SELECTION_RULES
from mushstat.resampling.study import Study

MOST_REPEATS = 1_000


def fit(
    formula: str,
    data: Any,
    method: Any = None,
    *,
    family: str | None = None,
    link: str | None = None,
    grid: Mapping[str, Any] | None = None,
    cv: Any = DEFAULT_FOLDS,
    repeats: int = 1,
    groups: str | None = None,
    weights: str | None = None,
    precision_weights: str | None = None,
    sampling_weights: str | None = None,
    strata: str | None = None,
    subset: str | None = None,
    metric: str | None = None,
    select: str = "best",
    positive: Hashable | None = None,
    na_action: str | Multiple | None = None,
    covariance: str | None = None,
    labels: Mapping[str, str] | None = None,
    quadrature: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Fit:
    """Tune methods by cross-validation, keep them all and select the best, as caret's ``train``.

    Parameters
    ----------
    formula
        The response and predictors, as in R: ``"edibility ~ odor + gill_size"``.
    data
        A pandas, polars or Dask frame, an Arrow table or a dict of columns. It is neither
        changed nor kept.
    method
        A name from `list_methods`, a scikit-learn estimator, or a list of these. By default
        ``["elastic_net", "tree", "forest", "knn"]``. All share the same rows and folds.
    family
        ``"binomial"``, ``"quasibinomial"``, ``"gaussian"``, ``"poisson"``, ``"quasipoisson"``,
        ``"negative_binomial"`` or ``"gamma"``. By default a factor or 0/1 is a class, and another
        number is gaussian. Whole numbers with up to ten values need a family, or ``C()``.
    link
        ``"logit"``, ``"probit"``, ``"cloglog"``, ``"log"``, ``"identity"`` or ``"inverse"``. The
        default is R's for the family.
    grid
        Values to try: ``{"k": [1, 3, 5]}`` for one method, ``{"knn": {"k": [1, 3, 5]}}`` for
        several. A scalar fixes a parameter, and one left out keeps a grid that suits the data.
    cv
        A number of shuffled, stratified folds; a fold label for each row; a scikit-learn
        splitter; or None for no resampling, where there is one candidate.
    repeats
        How many times to draw the folds, where `cv` is a number; at most 1,000.
    groups
        A column whose rows stay together in folds and bootstraps, such as species or patient.
        In a survey, its sampling units.
    weights
        A column of frequency counts. The result is that of the table with its rows repeated.
    precision_weights
        A column of inverse variances: the ``weights`` of R's ``lm``.
    sampling_weights, strata
        Columns of a survey design, or of propensity weights, whose scale changes nothing. They
        weight every fit, score and average. `groups` are nested in the strata.
    subset
        A condition in the formula language, such as ``"age >= 18"``. Only those rows are used.
        In a survey they are a domain: the others still count for the variance.
    metric
        Any row of `Fit.evaluate`. A candidate's score is its mean over the folds. The default is
        ``"auc"`` for classes, ``"rmse"`` for numbers and ``"deviance"`` for counts.
    select
        ``"best"``: of the candidates within a quarter of a standard error of the top score, the
        one with the lowest log loss, RMSE or deviance. ``"one_se"``: each method's simplest
        candidate within one standard error of its top score.
    positive
        Which of two classes is the event. By default the second level, as in R's ``glm``.
    na_action
        ``"keep"``, ``"omit"``, ``"impute"`` or ``"fail"``, for missing predictors. By default
        ``"omit"`` if any method is glm, firth or ordinal, and otherwise ``"keep"``. For one of
        those, ``"multiple"`` or a call of `multiple` imputes the predictors and the response many
        times and pools the fits, without cross-validation.
    covariance
        The standard errors of glm, firth and ordinal. ``"model"``: the inverse information.
        ``"robust"``: HC3, or with `groups` the cluster jackknife on Student's t. ``"sandwich"``:
        HC0, or with `groups` R's ``vcovCL``. ``"design"``: the linearisation of R's ``svyglm``.
        By default ``"design"`` with `sampling_weights` or `strata`, else ``"robust"`` with
        `groups`, else ``"model"``.
    labels
        What to call the variables in all that is printed or drawn: ``{"age": "Age (years)"}``,
        over those in ``data.attrs["labels"]``. Tables of numbers keep the names.
    quadrature
        Points of adaptive quadrature for a mixed model with one scalar random effect; by default,
        enough that more change nothing. 1 is Laplace's approximation, which all others use.
    seed
        With a number of folds, it decides the result, whatever `n_jobs` and the rows' order.
    n_jobs
        How many fits run at once, up to one for each core; -1 uses every core.
    progress
        Whether to show a progress bar. By default long work does, in a terminal or notebook.

    Returns
    -------
    Fit
    """
    methods, labels = read_methods(method, grid), variable_labels(data, labels)
    implied = next((each.family for each, _ in methods if each.family), None)
    request = Request(implied if family is None else family, link, positive)
    rules = Rules(
        "",  # The metric depends on the response, which is yet to be read.
        check_choice("select", select, SELECTION_RULES),
        check_seed(seed),
        _check_n_jobs(n_jobs),
        None if progress is None else check_flag("progress", progress),
    )
    if multiple := read_multiple(na_action, [each for each, _ in methods], cv, repeats):
        cv, na_action = None, "multiple"
    folds = _read_resampling(cv, repeats, is_remote(data))
    has_likelihood = any(each.likelihood for each, _ in methods)
    blueprint, rows = learn_rows(
        formula,
        data,
        request,
        groups=groups,
        weights=weights,
        precision_weights=precision_weights,
        sampling_weights=sampling_weights,
        strata=strata,
        is_survey=isinstance(covariance, str) and covariance == "design",
        subset=subset,
        na_action=("omit" if has_likelihood else "keep") if na_action is None else na_action,
        auxiliary=multiple.auxiliary if multiple else (),
        folds=partial(read_folds, cv, groups) if folds.are_given else None,
    )
    covariance = choose_covariance(covariance, blueprint, has_likelihood=has_likelihood)
    methods = [(with_random_terms(each, blueprint, quadrature), grid) for each, grid in methods]
    imputer = multiple and start_imputing(
        multiple, blueprint, rows, methods[0][0], covariance, rules.seed
    )
    table = imputer.first_table() if imputer else tabulate_rows(blueprint, rows)
    check_methods((each for each, _ in methods), table)
    rules = replace(rules, metric=table.outcome.check_metric(metric))
    _check_predictors(blueprint, [each for each, _ in methods])
    table = with_copies(table)
    notes = (*blueprint.notes, *describe_copies(table))
    blueprint = replace(having_seen(blueprint, table), notes=notes, labels=labels)
    table, listed = folds.divide(table, rules.seed)
    tuned = search(methods, table, listed, rules)
    study = Study(
        blueprint, table, listed, tuned, rules.metric, select, rules.seed, rules.n_jobs, covariance
    )
    return _finish(pool_study(study, imputer, rules.progress) if imputer else study)


def glm(formula: str, data: Any, family: str | None = None, **arguments: Any) -> Fit:
    """Fit a generalised linear model by maximum likelihood, as R's ``glm``.

    It is `fit` with the method ``"glm"``, and with no cross-validation unless `cv` is given.

    Parameters
    ----------
    formula, data, family, **arguments
        As for `fit`. Unlike R's, the default family follows the response.
    """
    if "method" in arguments:
        raise MushstatError("glm and lm take no method. Use mushstat.fit for another.")
    if "offset" in arguments:
        raise MushstatError("An offset goes in the formula: 'y ~ x + offset(log(exposure))'.")
    arguments.setdefault("cv", None)
    return fit(formula, data, "glm", family=family, **arguments)


def lm(formula: str, data: Any, **arguments: Any) -> Fit:
    """Fit a linear model by least squares, as R's ``lm``: `glm` with the gaussian family.

    R's ``weights`` are ``precision_weights`` here, and ``weights`` are frequency counts.
    """
    if "family" in arguments:
        raise MushstatError("lm takes no family: it is gaussian. Use mushstat.glm for another.")
    return glm(formula, data, "gaussian", **arguments)


def _check_n_jobs(n_jobs: object) -> int:
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise MushstatError(
            f"n_jobs must be a number of workers, or -1 for every core; got {show(n_jobs)}."
        )
    return min(int(n_jobs), cpu_count())


class _Resampling(NamedTuple):
    """`fit`'s ``cv`` and ``repeats``: so many folds to draw, the user's own, or none."""

    n_folds: int | None
    repeats: int
    are_given: bool

    def divide(self, table: CaseTable, seed: int) -> tuple[CaseTable, tuple[Fold, ...]]:
        """The table with each case's folds, and the list of those."""
        if self.n_folds:
            cases = draw_folds(table.cases, table.outcome, self.n_folds, self.repeats, seed)
        else:
            cases = join_copies(table.cases)
        table, folds = replace(table, cases=cases), list_folds(cases)
        if self.are_given:
            check_given_folds(table, folds)
        return table, folds


def _read_resampling(cv: object, repeats: int, is_on_cluster: bool) -> _Resampling:
    n_folds = check_whole("cv", cv, least=2) if isinstance(cv, Real) else None
    if check_whole("repeats", repeats, 1, MOST_REPEATS) > 1 and n_folds is None:
        raise MushstatError(
            f"repeats={repeats} draws new folds, so cv must be a number. Or leave repeats out, "
            "and use a splitter that repeats, such as RepeatedStratifiedKFold."
        )
    are_given = cv is not None and n_folds is None
    if are_given and is_on_cluster:
        raise MushstatError("A Dask frame's rows stay on the cluster, so cv must be a number.")
    return _Resampling(n_folds, repeats, are_given)


def _finish(study: Study) -> Fit:
    """The study as its user gets it, with each caution warned once."""
    messages = [caution.message for each in study.tuned for caution in study.cautions(each)]
    for message in filter(None, [*messages, few_groups_caution(study)]):
        warn(message)
    return Fit(study)


def _check_predictors(blueprint: Blueprint, methods: Sequence[Method[Any]]) -> None:
    if blueprint.predictors:
        return
    formula = blueprint.formula
    fault = [f"The formula {formula.text!r} leaves no predictor that varies.", *blueprint.notes]
    if formula.intercept and formula.terms:
        warn(" ".join([*fault, "Every case gets the same prediction, until you add one."]))
    elif not (
        (formula.intercept or formula.offsets) and all(method.likelihood for method in methods)
    ):
        remedy = "Add one, or fit '~ 1' with method='glm' for a model with only an intercept."
        raise MushstatError(" ".join([*fault, remedy]))
