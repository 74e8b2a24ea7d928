"""Tests of terms, and of one formula against another."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from mushstat.arrays import Array, Bools, Floats
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases, CaseTable
from mushstat.design.features import Features
from mushstat.design.matrix import ModelMatrix, model_matrix
from mushstat.design.new_rows import read_rows
from mushstat.errors import MushstatError, listing, show
from mushstat.families.family import Family
from mushstat.inference.contrasts import on_coefficients
from mushstat.inference.random_effects import compare_mixed
from mushstat.inference.sampling import find_estimates, likelihood_model, with_covariance
from mushstat.methods.linear.aliasing import reduce_model_matrix
from mushstat.methods.linear.covariance import Test, chi_squared
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.newton import cholesky, maximise_near
from mushstat.methods.linear.regression import Regression, prior_weights
from mushstat.methods.mixed.regression import MixedRegression
from mushstat.resampling.study import Study, Tuned

TOLERANCE = 1e-10
ROUNDING = 1e-9
# Gives a regression's estimates with the covariance on which its Wald tests rest.
Robust = Callable[[Regression], Estimates]


def _robust(study: Study) -> Robust | None:
    is_robust = study.covariance != "model"
    return cache(partial(with_covariance, kind=study.covariance)) if is_robust else None


def _tabulate(tests: list[Test], index: pd.Index, study: Study) -> pd.DataFrame:
    """The selected model's tests, named in ``attrs["test"]``. Only F tests have a denominator."""
    table, fit = (
        pd.DataFrame(tests, index, list(Test._fields)),
        likelihood_model(study.selected).fit,
    )
    is_grouped, is_f = study.blueprint.groups is not None, fit.dispersion_df < np.inf
    if study.imputations:
        name, is_f = "pooled Wald (D1)", True
    elif study.covariance == "model":
        name = "F" if is_f else "penalised " * fit.firth + "likelihood ratio"
        name = "Satterthwaite's F" if fit.is_restricted else name
    elif study.covariance == "design":
        name, is_f = "design-based Wald", True
    else:
        name = "cluster-" * is_grouped + "robust Wald"
    if not (is_f or (is_grouped and study.covariance == "robust")):
        del table["df_denominator"]
    table.attrs["test"] = name
    return table


def term_tests(study: Study, tuned: Tuned) -> pd.DataFrame:
    """Type II tests: each term after all those that do not contain it, as ``car::Anova``."""
    fit, robust = likelihood_model(tuned).fit, _robust(study)
    if study.imputations:
        x, cases = model_matrix(study.population.features), study.population.cases
        tests = wald_term_tests(find_estimates(study, tuned), x, cases)
    elif fit.is_restricted:
        tests = wald_term_tests(find_estimates(study, tuned), fit.x, fit.cases)
    else:
        tests = {name: _term_test(fit, own, other, robust) for name, own, other in _terms(fit.x)}
    return _tabulate(list(tests.values()), pd.Index(list(tests), name="term"), study)


def _terms(x: ModelMatrix) -> Iterator[tuple[str, Bools, Bools]]:
    """Each term's name, its columns, and those of the terms that do not contain it."""
    # By predictor, so that a missing indicator is tested with the predictor that it marks.
    terms = [{x.layout.columns[s].predictor for s in c.sources} for c in x.columns]
    named = {column.term: term for column, term in zip(x.columns, terms, strict=True) if term}
    for name, term in named.items():
        yield name, np.array([term == t for t in terms]), np.array([not term <= t for t in terms])


def _in_order(x: ModelMatrix, is_other: Bools, is_own: Bools) -> ModelMatrix:
    return x.select(np.concatenate([np.flatnonzero(is_other), np.flatnonzero(is_own)]))


def _term_test(fit: Regression, is_own: Bools, is_other: Bools, robust: Robust | None) -> Test:
    # The fit itself is the larger model, unless the term is inside another or in an aliasing.
    if (is_own | is_other).all() and not fit.reduction.null[is_own].any():
        return _test_columns(fit, fit, is_own, robust)
    return _test_last(fit, _in_order(fit.x, is_other, is_own), int(is_own.sum()), robust)


def wald_term_tests(estimates: Estimates, x: ModelMatrix, cases: Cases) -> dict[str, Test]:
    """Type II Wald tests of any estimates, with no refit. `x` has the rows of the `cases`.

    The hypotheses are those of least squares, and are written as lmerTest writes them: as rows of
    the unit triangle in the QR decomposition of the columns, with the term after the others.
    """
    sizes, tests = np.bincount(cases.row, cases.count, x.n_rows).astype(float), {}
    for name, is_own, is_other in _terms(x):
        reduction, _ = reduce_model_matrix(_in_order(x, is_other, is_own))
        is_tested = np.flatnonzero(reduction.kept) >= is_other.sum()
        tests[name] = chi_squared(np.nan, 0)
        if is_tested.any():
            lower = cholesky(reduction.matrix.gram(sizes))
            recipes = (np.linalg.inv(lower).T / lower.diagonal()).T[is_tested]
            rows = np.array([x.total(sizes * (reduction.matrix @ each)) for each in recipes])
            tests[name] = estimates.wald_test(on_coefficients(estimates, rows * ~is_other))
    return tests


def _joined(small: ModelMatrix, fit: Regression) -> ModelMatrix | None:
    """The columns of `small` and then the fit's, on its rows; None if they are not nested in it."""
    big = fit.x
    # Both bases begin with a column of ones, and the joint one needs it once.
    coding = sparse.block_diag([small.coding, big.coding], "csr")
    merge = sparse.eye_array(coding.shape[0], format="lil")
    merge[0, small.basis.shape[1]], merge[small.basis.shape[1], small.basis.shape[1]] = 1, 0
    basis = sparse.hstack([small.basis, big.basis], "csr")
    columns = small.columns + big.columns
    joint = ModelMatrix(basis, merge.tocsr() @ coding, columns, big.layout, small.offset)
    return None if _rank(joint, big.offset) > fit.reduction.kept.sum() else joint


def _rank(x: ModelMatrix, offset: Floats | None) -> int:
    """That of `x`, with a further column for how its offset differs from the given one."""
    gap = (
        np.zeros(x.n_rows)
        + (0 if x.offset is None else x.offset)
        - (0 if offset is None else offset)
    )
    basis = sparse.hstack([x.basis, sparse.csr_array(gap[:, None])], "csr")
    coding = sparse.block_diag([x.coding, sparse.eye_array(1)], "csr")
    wider = ModelMatrix(basis, coding, (*x.columns, x.columns[-1]))
    return int(reduce_model_matrix(wider)[0].kept.sum())


def _test_last(like: Regression, x: ModelMatrix, n_tested: int, robust: Robust | None) -> Test:
    """Test that the last `n_tested` columns of `x` add nothing, in a model of `like`'s kind."""
    is_tested = np.arange(x.width) >= x.width - n_tested
    if not robust and not like.firth and set(x.columns) >= set(like.x.columns):
        return _against_refit(like, like, x.select(np.flatnonzero(~is_tested)))
    return _test_columns(like, like.refit(x), is_tested, robust)


def _test_columns(
    full: Regression, big: Regression, is_tested: Bools, robust: Robust | None
) -> Test:
    """Test that the flagged columns of `big` add nothing. They must not be what aliases any other.

    The dispersion is that of the `full` model.
    """
    tested = big.estimates.from_columns(is_tested) & ~big.estimates.aliased
    if not tested.any():
        return chi_squared(np.nan, 0)
    if robust:
        return robust(big).wald_test(np.eye(len(tested))[tested])
    if (fall := _held_at_zero(big, tested)) is None:
        return _against_refit(full, big, big.x.select(np.flatnonzero(~is_tested)))
    return _deviance_test(full, fall, int(tested.sum()))


def _against_refit(full: Regression, big: Regression, x: ModelMatrix) -> Test:
    """The test of `big` against a fit to `x`, with its own aliasing and separation."""
    small = big.refit(x)
    return _deviance_test(full, small.deviance - big.deviance, big.rank - small.rank)


def _deviance_test(full: Regression, fall: float, df: int) -> Test:
    """The likelihood-ratio test of a fall in deviance, or with a dispersion the F test."""
    return chi_squared(fall / (full.dispersion or np.nan), df, full.dispersion_df)


def _held_at_zero(big: Regression, tested: Bools) -> float | None:
    """What the deviance gains with the tested coefficients held at 0; None if that needs a refit.

    Firth's fits then both carry the larger model's penalty, or the ratio would depend on units.
    """
    is_bounded = isinstance(big.family, Family) and big.family.is_bounded
    if big.estimates.separation or is_bounded or big.x.random:
        return None
    best, root = big.limit.maximum, big.covariance_root
    held = big.estimates.to_coefficients[tested]
    axes, scale = np.linalg.qr((held @ root).T)
    # The maximum, if the objective were quadratic; or where the fit began, if that is higher.
    moves = [linalg.solve_triangular(scale, held @ t, "T") for t in (best.theta, big.start)]
    if big.solved_root is not None:
        return float(moves[0] @ moves[0]) * big.scale
    starts = best.theta - root @ (axes @ moves[0]), big.start - root @ (axes @ moves[1])
    start = max(starts, key=big.objective.value)
    if np.isinf(big.objective.value(start)):
        return None
    tolerance = TOLERANCE * min(1, big.dispersion / big.scale) if big.dispersion > 0 else TOLERANCE
    found = maximise_near(big.objective, start, tolerance, held, root)
    return 2 * (best.value - big.highest(found, tolerance, held).value) * big.scale


def compare_formulas(first: Study, second: Study) -> pd.DataFrame:
    """The test of the selected model with fewer parameters against the one with more."""
    _check_alike(first, second)
    small, big = sorted((first, second), key=lambda s: _fit_of(s).n_parameters)
    if big.imputations:
        features = _on_imputed_rows(small, big)
    else:
        found = (x for x in _translations(small, big) if _same_cases(small.table, big.table, x))
        features = next(found, None)
    table = None if features is None else _nested_test(small, model_matrix(features), big)
    if table is None:
        raise MushstatError(
            f"{show(small.blueprint.formula.text)} is not nested in "
            f"{show(big.blueprint.formula.text)}, or they were fitted to different cases or "
            "weights. Fit both to one frame. Formulas that are not nested can be compared by "
            "glance()'s aic, or by compare()."
        )
    return table.set_axis(pd.Index([big.blueprint.formula.text], name="formula"))


def _fit_of(study: Study) -> Regression:
    return likelihood_model(study.selected).fit


def _nested_test(small: Study, x: ModelMatrix, big: Study) -> pd.DataFrame | None:
    """The test of `big` against `small`, whose matrix on its rows is `x`; None if not nested."""
    less, more = _fit_of(small), _fit_of(big)
    if (joint := _joined(x, more)) is None:
        return None
    if big.imputations:
        offsets = {frozenset(study.blueprint.formula.offsets) for study in (small, big)}
        if len(offsets) > 1 or [t.name for t in x.random] != [t.name for t in more.x.random]:
            big.refuse_pooled("likelihood to test random terms or offsets by", "Give both the same")
        test = _wald_nested_test(find_estimates(big, big.selected), joint)
        return _tabulate([test], pd.RangeIndex(1), big)
    if isinstance(more, MixedRegression):
        return compare_mixed(less, x, more)
    if x.random:
        return None
    test = _test_last(more, joint, more.x.width, _robust(big))
    if more.has_theta and big.covariance == "model":
        # Each model has its own theta, so their deviances cannot be compared.
        test = chi_squared(2 * (more.log_likelihood - less.log_likelihood), test.df)
    table = _tabulate([test], pd.RangeIndex(1), big)
    return table.assign(deviance_small=less.deviance, deviance_big=more.deviance)


def _wald_nested_test(estimates: Estimates, joint: ModelMatrix) -> Test:
    """That the coefficients give no more than a smaller model can.

    `joint` has that model's columns and then the larger one's, so its aliasing shows which
    combinations of the larger one's columns the smaller spans. The test is of all the others.
    """
    reduction, width = reduce_model_matrix(joint)[0], len(estimates.columns)
    sizes = np.where(reduction.sizes > 0, reduction.sizes, 1)[-width:, None]
    spanned: Floats = reduction.null[-width:] * sizes
    spanned = spanned[:, spanned.any(axis=0)]
    others = linalg.null_space((spanned / np.linalg.norm(spanned, axis=0)).T, ROUNDING)
    if not others.size:
        return chi_squared(np.nan, 0)
    combinations = estimates.by_column(np.where(np.abs(others) > ROUNDING, others, 0) * sizes).T
    return estimates.wald_test(combinations * ~estimates.aliased)


def _check_alike(first: Study, second: Study) -> None:
    both = (first, second)
    settings: dict[str, list[str | None]] = {
        "methods": [{"lm": "glm"}.get(name := s.selected.method.name, name) for s in both],
        "families": [study.table.outcome.family.name for study in both],
        "links": [study.table.outcome.family.link.name for study in both],
        "responses": [study.table.outcome.name for study in both],
        "groups": [study.blueprint.groups for study in both],
        "sampling weights": [study.blueprint.sampling_weights for study in both],
        "strata": [study.blueprint.strata for study in both],
        "covariances": [study.covariance for study in both],
    }
    for what, (one, other) in settings.items():
        if one != other:
            raise MushstatError(
                f"The fits have different {what}, {listing([one, other])}. Fit both alike, "
                "changing only the predictors."
            )
    if first.table.n_cases != second.table.n_cases:
        raise MushstatError(
            f"The fits used different cases: {first.table.n_cases:,} and "
            f"{second.table.n_cases:,}. If missing values are the cause, drop the incomplete rows "
            "first, and fit both to the rest."
        )


def _translations(small: Study, big: Study) -> Iterator[Features]:
    """`small`'s features for `big`'s distinct rows: by the user's rows, or else by their values."""
    ours, theirs = small.table.origins, big.table.origins
    if ours and theirs and ours.index.equals(theirs.index):
        row = np.zeros(big.table.features.n_rows, dtype=int)
        row[theirs.row] = ours.row
        if np.array_equal(row[theirs.row], ours.row):
            yield small.table.features.take(row)
    yield from _by_values(small, big)


def _on_imputed_rows(small: Study, big: Study) -> Features | None:
    """`small`'s features for a completed table of `big`, whose imputations alone are used."""
    ours, theirs = small.table.origins, big.table.origins
    if ours and theirs and not ours.index.isin(theirs.index).all():
        return None
    return next(_by_values(small, big), None)


def _by_values(small: Study, big: Study) -> Iterator[Features]:
    if set(small.blueprint.inputs) <= set(big.table.frame.columns):
        rows = read_rows(small.blueprint, big.blueprint.with_dates(big.table.frame), unseen="na")
        if (rows.position >= 0).all():
            yield rows.features.take(rows.position)


def _same_cases(small: CaseTable, big: CaseTable, translated: Features) -> bool:
    """Whether `big`'s cases, seen through `translated` features, are exactly `small`'s."""
    outcomes = (getattr(table.outcome, "classes", None) for table in (small, big))
    if len(set(outcomes)) > 1:
        return False
    parts = zip(_describe(small, small.features), _describe(big, translated), strict=True)
    count, *columns = (np.concatenate(pair) for pair in parts)
    count[len(small.binomial_rows or small.cases) :] *= -1
    return not distinct_rows(columns, len(count)).total(count).any()


def _describe(table: CaseTable, features: Features) -> list[Array]:
    """Each line's count, then all that its likelihood depends on."""
    cases, offset = table.binomial_rows or table.cases, features.offset
    by_row = [*features.values, *features.groups, *([] if offset is None else [offset])]
    return [cases.count, cases.y, prior_weights(cases), *(values[cases.row] for values in by_row)]
