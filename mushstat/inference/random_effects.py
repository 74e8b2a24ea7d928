"""The random part of a mixed model: its variances, its groups' effects and its tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.design.blueprint import Blueprint
from mushstat.design.matrix import ModelMatrix, RandomTerm
from mushstat.errors import MushstatError, check_choice
from mushstat.families.family import Binomial
from mushstat.methods.linear.covariance import Errors, chi_squared
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.negative_binomial import regress_negative_binomial
from mushstat.methods.linear.regression import Regression, prior_weights, regress
from mushstat.methods.mixed.design import are_same_groups
from mushstat.methods.mixed.estimates import MixedEstimates
from mushstat.methods.mixed.regression import MixedRegression, regress_mixed
from mushstat.resampling.study import Tuned

# Of the distribution that each link takes a binary response to be a cut of.
LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


def mixed_fit(tuned: Tuned) -> MixedRegression | None:
    """The final model, if it has random terms."""
    model = tuned.model
    if not (isinstance(model, LikelihoodModel) and isinstance(model.fit, MixedRegression)):
        return None
    estimates = model.estimates
    assert isinstance(estimates, MixedEstimates)
    is_own = estimates.mixed is model.fit.mixed  # After multiple imputation it is the pooled one.
    return model.fit if is_own else replace(model.fit, mixed=estimates.mixed)


def require_mixed(tuned: Tuned, verb: str) -> MixedRegression:
    """`mixed_fit`, or an error that says how to get one."""
    if mixed_fit(tuned.original):
        tuned.refuse_if_recalibrated(verb)
    if (fit := mixed_fit(tuned)) is None:
        raise MushstatError(
            f"This fit has no {verb}, since its formula has no random term. Add one, as in "
            "mushstat.glm('y ~ x + (1 | site)', data)."
        )
    return fit


def variance_components(fit: MixedRegression) -> pd.DataFrame:
    """A row for each effect of each term, then a gaussian model's residual."""
    rows: list[dict[str, object]] = []
    for term, fitted in zip(fit.x.random, fit.mixed.terms, strict=True):
        deviations = np.sqrt(fitted.covariance.diagonal())
        products = np.outer(deviations, deviations)
        correlations = np.clip(fitted.covariance / np.where(products > 0, products, np.nan), -1, 1)
        names = ["correlation", *(f"correlation_{effect.name}" for effect in term.effects[1:])]
        for at, effect in enumerate(term.effects):
            row = {"group": term.group, "term": effect.name, "std_dev": deviations[at]}
            rows.append(row | dict(zip(names, correlations[at, :at], strict=False)))
    if fit.mixed.satterthwaite:
        rows.append({"group": "Residual", "term": "", "std_dev": np.sqrt(fit.dispersion)})
    table = pd.DataFrame(rows)
    table.insert(3, "variance", table["std_dev"] ** 2)
    return table if "correlation" in table else table.assign(correlation=np.nan)


def random_effects(fit: MixedRegression) -> pd.DataFrame:
    """Each group's conditional modes, with their conditional standard deviations."""
    blocks = [
        pd.DataFrame(
            {
                "group": term.group,
                "level": pd.Series(term.labels, dtype=object),
                "term": effect.name,
                "estimate": fitted.modes[:, at],
                "std_error": fitted.std_errors[:, at],
            }
        )
        for term, fitted in zip(fit.x.random, fit.mixed.terms, strict=True)
        for at, effect in enumerate(term.effects)
    ]
    return pd.concat(blocks, ignore_index=True).infer_objects()


def one_effect(fit: MixedRegression, group: object, term: object, level: float) -> pd.DataFrame:
    """The `random_effects` of one grouping and effect, by default the first, with intervals."""
    table, chosen = random_effects(fit), {}
    for name, given in (("group", group), ("term", term)):
        known = table[name].unique().tolist()
        chosen[name] = known[0] if given is None else check_choice(name, given, known)
        table = table[table[name] == chosen[name]]
    errors = Errors(table["std_error"].to_numpy(), np.full(len(table), np.inf))
    low, high = errors.limits(table["estimate"].to_numpy(), level)
    table = table.assign(conf_low=low, conf_high=high)
    table.attrs.update(chosen, scale=describe_scale(fit))
    return table


def describe_scale(fit: MixedRegression) -> str:
    """That of the random effects, as a phrase."""
    link = fit.asked_family.link.name
    return "in the response's units" if link == "identity" else f"on the {link} scale"


def reader_names(fit: MixedRegression, blueprint: Blueprint) -> dict[str, str]:
    """What a reader is to call each grouping and each effect."""
    names = {term.group: blueprint.label(term.group) for term in fit.x.random}
    for effect in (effect for term in fit.x.random for effect in term.effects):
        names[effect.name] = blueprint.label(effect.term) + f": {effect.level}" * bool(effect.level)
    return names


def group_counts(fit: MixedRegression) -> dict[str, int]:
    """The number of groups in each grouping."""
    return {term.group: len(term.labels) for term in fit.x.random}


def mixed_statistics(fit: MixedRegression) -> dict[str, float]:
    """What ``glance`` says of a mixed model alone."""
    row = {"df_residual": fit.n_cases - fit.n_parameters, "icc": intraclass_correlation(fit)}
    if fit.is_restricted:
        row |= {"sigma": np.sqrt(fit.dispersion), "dispersion": fit.dispersion}
    if fit.has_theta:
        row["theta"] = getattr(fit.family, "theta", np.inf)
    return row


def intraclass_correlation(fit: MixedRegression) -> float:
    """The groups' share of the variance that the fixed effects leave, on the link's scale.

    Slopes add their mean variance over the cases (Johnson 2014). A count's own variance is the
    lognormal approximation at the mean count (Nakagawa, Johnson and Schielzeth 2017). A term with
    a group for each case is overdispersion, and counts as the cases' own.
    """
    cases, family, between, within = fit.cases, fit.asked_family, 0.0, 0.0
    for term, fitted in zip(fit.x.random, fit.mixed.terms, strict=True):
        variance = float(fitted.variance(term.columns)[cases.row] @ cases.count) / fit.n_cases
        is_own = len(term.labels) == fit.n_cases and not isinstance(family, Binomial)
        between, within = between + variance * (not is_own), within + variance * is_own
    if family.is_bounded:
        return np.nan
    if family.is_linear:
        within += fit.dispersion * np.average(1 / prior_weights(cases), weights=cases.count)
    elif isinstance(family, Binomial):
        within += LATENT_VARIANCES[family.link.name]
    else:
        mean = np.average(cases.y, weights=cases.count)
        within += np.log1p(1 / mean + 1 / (fit.mixed.theta or np.inf))
    return float(between / (between + within))


def describe_estimation(fit: MixedRegression) -> str:
    """How the model was fitted, as a phrase."""
    if fit.is_restricted:
        return "restricted maximum likelihood (REML)"
    if fit.mixed.quadrature == 1:
        return "maximum likelihood (Laplace's approximation)"
    return f"maximum likelihood (adaptive quadrature, {fit.mixed.quadrature} points)"


def compare_mixed(small: Regression, x: ModelMatrix, big: MixedRegression) -> pd.DataFrame | None:
    """The likelihood-ratio test, as ``anova`` gives it; None if the random terms are not nested.

    `x` is the matrix of `small` on the rows of `big`, and its fixed part is known to be nested.
    A variance of 0 is on the boundary, so its test is on an equal mixture of two chi-squared
    distributions (Self and Liang 1987). For several variances that is conservative.
    """
    n_variances = _added_variances(x.random, big.x.random)
    if n_variances is None:
        return None
    family, reml = big.asked_family, big.is_restricted and small.rank == big.rank
    is_alike = not isinstance(small, MixedRegression) or _points(small) == _points(big)
    points = _points(big) if is_alike else 1
    if (reml, points) != (big.is_restricted, _points(big)):
        big = regress_mixed(big.x, big.cases, family, points, reml)
    # Restricted likelihoods compare only if the fixed effects are written alike.
    x = replace(big.x, random=x.random) if reml else x
    if x.random:
        small = regress_mixed(x, big.cases, family, points, reml)
    else:
        small = (regress_negative_binomial if big.has_theta else regress)(x, big.cases, family)
    low = _restricted_likelihood(small) if reml and not x.random else small.log_likelihood
    test = chi_squared(2 * (big.log_likelihood - low), big.n_parameters - small.n_parameters)
    if n_variances and test.statistic > 1e-6:
        fewer = chi_squared(test.statistic, test.df - 1).p_value if test.df > 1 else 0.0
        test = test._replace(p_value=(test.p_value + fewer) / 2)
    table = pd.DataFrame([test]).drop(columns="df_denominator")
    name = "restricted " * reml + "likelihood ratio" + " on the boundary" * bool(n_variances)
    table.attrs["test"] = name
    return table.assign(deviance_small=-2 * low, deviance_big=big.deviance)


def _points(fit: MixedRegression) -> int | None:
    """1 for Laplace's approximation, else the points asked for; None if enough were taken."""
    return 1 if fit.mixed.quadrature == 1 else fit.quadrature


def _restricted_likelihood(fit: Regression) -> float:
    """Of a linear model with no random term."""
    weight, df = prior_weights(fit.cases), fit.df_residual
    gram = fit.reduction.matrix.gram(np.bincount(fit.cases.row, fit.cases.total_weight) * 1.0)
    constant = np.linalg.slogdet(gram)[1] - fit.cases.count @ np.log(weight)
    return -float(df * (1 + np.log(2 * np.pi * fit.deviance / df)) + constant) / 2


def _added_variances(small: Sequence[RandomTerm], big: Sequence[RandomTerm]) -> int | None:
    """How many more effects `big` has; None unless each small term lies within one of its own."""
    if not all(any(_hosts(term, big)) for term in small):
        return None
    return sum(t.columns.shape[1] for t in big) - sum(t.columns.shape[1] for t in small)


def _hosts(term: RandomTerm, others: Sequence[RandomTerm]) -> Iterator[bool]:
    for other in others:
        both = np.hstack([other.columns, term.columns])
        rank = np.linalg.matrix_rank(both / np.linalg.norm(both, axis=0))
        yield rank == other.columns.shape[1] and are_same_groups(term.codes, other.codes)
