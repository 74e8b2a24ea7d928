"""Whether the odds of an ordinal model are proportional."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from mushstat.design.matrix import ModelMatrix
from mushstat.design.sizes import MAX_WIDTH
from mushstat.families.categorical import Cumulative
from mushstat.inference.checks.subject import NO_TEST, Check, Subject, rejected, verdict
from mushstat.inference.sampling import design_df, robust_covariance
from mushstat.methods.linear.aliasing import reduce_columns
from mushstat.methods.linear.covariance import Covariance, Test, chi_squared
from mushstat.methods.linear.likelihood import likelihood_of
from mushstat.methods.linear.newton import inverse_root
from mushstat.methods.linear.regression import Regression, prior_weights
from mushstat.methods.linear.separation import find_limit


def proportional_odds(subject: Subject) -> Iterator[Check]:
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
    for variable, test, failed in zip(places, tests, rejected(tests), strict=True):
        name = label(variable)
        finding, remedy = verdict(test, f"that the odds ratio of {name} differs between cuts"), ""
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
