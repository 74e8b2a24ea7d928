"""How a study's cases were sampled, and so which covariance its likelihood models get."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import Cases
from mushstat.design.features import Features
from mushstat.errors import MushstatError, check_choice, listing
from mushstat.families.family import Family
from mushstat.imputation.model import PooledModel
from mushstat.inference.sandwich import Contributions, sandwich
from mushstat.methods.linear.covariance import Covariance
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.firth import Penalised
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.likelihood import Likelihood
from mushstat.methods.linear.regression import Regression
from mushstat.resampling.study import Study, Tuned

LEAST_GROUPS = 3
MOST_NAMED = 6


def choose_covariance(covariance: object, blueprint: Blueprint, *, has_likelihood: bool) -> str:
    """`fit`'s ``covariance``, checked, or its default."""
    is_survey = blueprint.sampling_weights or blueprint.strata
    is_clustered = blueprint.groups and not blueprint.formula.random
    if is_survey and blueprint.formula.random:
        raise MushstatError(
            "A formula with random terms takes no sampling_weights or strata. For design-based "
            "estimates, drop those terms, and name the sampling units with groups=."
        )
    if covariance is None:
        return "design" if is_survey else "robust" if is_clustered else "model"
    kind = check_choice("covariance", covariance, ("model", "robust", "sandwich", "design"))
    if is_survey and kind == "model":
        raise MushstatError(
            "covariance='model' takes the cases for a simple random sample, so with "
            "sampling_weights or strata its errors would be wrong. Leave it out for 'design'."
        )
    if not has_likelihood:
        raise MushstatError(
            "covariance sets the standard errors of 'glm', 'lm', 'firth' and 'ordinal', and this "
            "fit has none of them. Leave it out, or fit with method='glm'."
        )
    if kind != "model" and blueprint.formula.random:
        raise MushstatError(
            f"covariance={kind!r} is not offered with random terms, which model the dependence "
            "themselves. Leave it out, or drop the random terms and give groups=."
        )
    return kind


def likelihood_model(tuned: Tuned) -> LikelihoodModel:
    """The final model of a method that maximises a likelihood."""
    assert isinstance(tuned.model, LikelihoodModel)
    return tuned.model


def find_estimates(study: Study, tuned: Tuned) -> Estimates:
    """The final model's estimates, with the covariance that the study asked for."""
    if isinstance(tuned.model, PooledModel):
        return tuned.model.pooled
    return with_covariance(likelihood_model(tuned).fit, study.covariance)


def with_covariance(fit: Regression, kind: str) -> Estimates:
    """A regression's estimates, with that kind of covariance."""
    dispersion = np.nan if fit.is_on_boundary else fit.dispersion
    covariance, df = fit.covariance, fit.dispersion_df
    if kind != "model" and dispersion > 0 and covariance.root.size:
        root = fit.covariance_root * np.sqrt(dispersion / fit.scale)
        each, theta, cases = fit.by_case(dispersion), fit.limit.maximum.theta, fit.cases
        # Where a level has no events, only the cases that Firth's penalty adds show any doubt.
        unseen = Penalised(fit.limit.rest).pseudo_scores(theta) if fit.firth else None
        if kind == "design":
            covariance = replace(covariance, df=design_df(fit))
        covariance = robust_covariance(each, theta, cases, root, covariance, kind, unseen)
        is_linear = isinstance(fit.family, Family) and fit.family.is_linear
        if is_linear and kind == "sandwich" and cases.group is not None:
            # As vcovCL, which corrects a linear model for its coefficients too.
            covariance = replace(covariance, root=covariance.root * np.sqrt((fit.n_cases - 1) / df))
    return replace(fit.estimates, covariance=covariance, dispersion=dispersion, dispersion_df=df)


def robust_covariance(
    each: Likelihood,
    theta: Floats,
    cases: Cases,
    root: Floats,
    model: Covariance,
    kind: str,
    unseen: Floats | None = None,
) -> Covariance:
    """The `sandwich` of that kind, for a likelihood that has one case of each line of `cases`."""
    design = cases.design if kind == "design" else None
    scores, information = each.scores(theta), each.information_rows(theta)
    parts = Contributions(scores, information, cases.count, cases.group, unseen, design)
    return sandwich(parts, root, model, jackknife=kind == "robust")


def design_df(fit: Regression) -> int:
    """The design's degrees of freedom, less one for each slope, as in ``svyglm`` and ``svyolr``."""
    assert fit.cases.design is not None
    return max(fit.cases.design.df + 1 - int(fit.reduction.kept.sum()), 0)


def describe_covariance(study: Study) -> str:
    """A sentence on the standard errors; empty for the model's own, of independent cases."""
    kind, group = study.covariance, study.table.cases.group
    name = study.blueprint.label(study.blueprint.groups)
    if kind == "design":
        return (
            "Standard errors are design-based, by Taylor linearisation over the whole sample, with "
            "tests and intervals on Student's t."
        )
    if group is None or study.blueprint.formula.random:
        form = "HC3" if kind == "robust" else "HC0"
        return "" if kind == "model" else f"Standard errors are robust ({form})."
    if kind == "model":
        return f"Standard errors take the cases as independent, whatever their {name}."
    start = f"Standard errors are cluster-robust, over {len(np.unique(group)):,} groups of {name}"
    if kind == "robust":
        return f"{start}: the jackknife's, with tests and intervals on Student's t."
    return f"{start}: the plain sandwich's, which are too small unless the groups are many."


def thin_levels(study: Study) -> dict[str, list[str]]:
    """By term, the levels that occur in too few groups for a cluster-robust test to be trusted.

    A number with two values counts as a factor.
    """
    cases, features = study.table.cases, study.table.features
    is_tested = study.covariance != "model" and any(t.method.likelihood for t in study.tuned)
    if cases.group is None or not is_tested:
        return {}
    thin, base = {}, int(cases.group.max()) + 1
    for name, codes, labels in _factor_terms(features):
        pairs = np.unique(codes[cases.row].astype(np.int64) * base + cases.group)
        levels, n_groups = np.unique(pairs // base, return_counts=True)
        if len(few := levels[n_groups < LEAST_GROUPS]):
            places = zip(*np.unravel_index(few, [len(each) for each in labels]), strict=True)
            thin[name] = [":".join(map(list.__getitem__, labels, place)) for place in places]
    return thin


def few_groups_caution(study: Study) -> str:
    """Sentences on what the groups are too few to test; empty if they are enough."""
    return " ".join(filter(None, [_no_df_caution(study), _thin_levels_caution(study)]))


def _no_df_caution(study: Study) -> str:
    fits = [t.model.fit for t in study.tuned if isinstance(t.model, LikelihoodModel)]
    short = [fit for fit in fits if study.covariance == "design" and not design_df(fit)]
    if not short or not (design := short[0].cases.design):
        return ""
    return (
        f"The design has {design.df:,} degrees of freedom (sampling units less strata), and the "
        "model's terms use them all, so there are no tests or intervals. Drop terms, or use "
        "covariance='robust', which ignores the strata."
    )


def _thin_levels_caution(study: Study) -> str:
    label, levels = study.blueprint.label, thin_levels(study).items()
    thin = [f"{label(name)} is {listing(few, MOST_NAMED)}" for name, few in levels]
    if not thin:
        return ""
    others = ", and for other terms" * (len(thin) > MOST_NAMED)
    return (
        f"There are fewer than three groups of {label(study.blueprint.groups)} where "
        f"{', or where '.join(thin[:MOST_NAMED])}{others}. So few cannot tell a level's effect "
        "from the groups' own: what one group decides has no interval or test, and what rests on "
        "two is rough. Merge such levels, or draw no conclusion about them."
    )


def _factor_terms(features: Features) -> Iterator[tuple[str, Ints, list[list[str]]]]:
    """Each term of factors alone: its name, each row's combination, and each factor's labels."""
    factors = {}
    for source, column in enumerate(features.layout.columns):
        values = features.values[source]
        if column.levels:
            factors[source] = values, [str(level) for level in column.levels]
        elif np.isin(values, ends := [values.min(), values.max()]).all():
            factors[source] = (values > ends[0]).astype(int), [f"{end:g}" for end in ends]
    for term in features.layout.terms:
        if all(source in factors for source in term):
            codes, labels = zip(*(factors[source] for source in term), strict=True)
            name = ":".join(features.layout.columns[source].name for source in term)
            yield name, np.ravel_multi_index(codes, [len(each) for each in labels]), list(labels)
