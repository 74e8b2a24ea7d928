"""What a likelihood model's user must be told, such as aliasing, separation and overdispersion."""

from collections.abc import Hashable, Iterator

import numpy as np
from scipy import special

from mushstat.arrays import Bools
from mushstat.design.features import Features
from mushstat.errors import listing
from mushstat.families.categorical import Cumulative
from mushstat.families.family import FAMILIES, Binomial, Family, Poisson
from mushstat.methods.linear.regression import Regression
from mushstat.methods.method import Caution
from mushstat.outcomes.classes import Classes, Trials
from mushstat.outcomes.outcome import Outcome

MOST_NAMED = 12
# Overdispersion is named if it is at least this large, and this unlikely to be chance.
LEAST_DISPERSION = 1.2
DISPERSION_LEVEL = 0.01


def find_cautions(
    fit: Regression, features: Features, outcome: Outcome, names: list[str], classes: list[Hashable]
) -> Iterator[Caution]:
    """Cautions on `fit`, given the names of one block's coefficients and the family's classes."""
    if aliased := _flagged(names, fit.estimates.aliased):
        yield Caution(
            "aliasing",
            f"Aliased, so not estimated (NaN): {listing(aliased, MOST_NAMED)}. Earlier terms "
            "already account for each, or no case has it. A new row that rests on one is "
            "predicted as NaN. Drop the term or merge levels.",
            coefficients=aliased,
        )
    if fit.estimates.separation:
        yield _separation(fit, features, outcome, names, classes)
    if fit.is_on_boundary:
        yield _boundary(outcome.family)
    elif not fit.limit.maximum.converged:
        yield Caution(
            "convergence",
            "The fit did not converge, so its estimates may be inexact. Rescale extreme "
            "predictors, drop terms, or use method='elastic_net'.",
        )
    if isinstance(fit.family, Family):
        yield from _on_dispersion(fit, fit.family)


def _flagged(names: list[str], flags: Bools) -> tuple[str, ...]:
    """The names that are flagged in any block."""
    return tuple(name for place, name in enumerate(names) if flags[place :: len(names)].any())


def _boundary(family: Family) -> Caution:
    is_binomial = isinstance(family, Binomial)
    finding = (
        f"Under the {family.link.name} link, the best fit is on the boundary: some cases have "
        f"{'a risk of 0 or 1' if is_binomial else 'a mean of 0'}, and it cannot go further. "
        "No standard error or interval holds there, so none is given."
    )
    remedy = f"Use link={family.safe_link!r}, and effects() for differences and ratios."
    return Caution("boundary", f"{finding} {remedy}", (), finding)


def _on_dispersion(fit: Regression, family: Family) -> Iterator[Caution]:
    if family.has_dispersion and fit.df_residual == 0:
        finding = (
            "The model has a coefficient for each case, which leaves no residual degrees of "
            "freedom, and so no standard errors, tests or intervals."
        )
        yield Caution("perfect fit", f"{finding} Drop terms, or add cases.", (), finding)
    elif fit.dispersion == 0:
        finding = "The fit is perfect, so the standard errors are 0 and there are no tests."
        remedy = "Check whether the response was computed from the predictors."
        yield Caution("perfect fit", f"{finding} {remedy}", (), finding)
    elif fit.has_theta and isinstance(family, Poisson):
        finding = (
            "The counts vary no more than Poisson counts do, so the negative binomial's theta is "
            "infinite, and the estimates and errors are the Poisson model's."
        )
        yield Caution("no overdispersion", f"{finding} Use family='poisson'.", (), finding)
    elif isinstance(family, Poisson | Binomial) and _is_overdispersed(fit, family):
        ratio = fit.pearson / fit.df_residual
        finding = (
            f"Overdispersion: the residuals vary {ratio:,.1f} times as much as the "
            f"{'Poisson' if isinstance(family, Poisson) else 'binomial'} family allows, so the "
            f"standard errors should be about {np.sqrt(ratio):,.1f} times as large, and the "
            "p-values are too small."
        )
        other = " or 'negative_binomial'" * isinstance(family, Poisson)
        remedy = f"Use family='quasi{family.distribution}'{other}."
        if fit.x.random:
            instead = "use family='negative_binomial', or " * isinstance(family, Poisson)
            remedy = f"To allow for it, {instead}number the rows and add the term (1 | row)."
        yield Caution("overdispersion", f"{finding} {remedy}", (), finding)


def _is_overdispersed(fit: Regression, family: Poisson | Binomial) -> bool:
    """By Farrington's (1996) form of Pearson's statistic, which holds for small counts too."""
    weight = fit.cases.weight
    is_single = isinstance(family, Binomial) and (weight is None or (weight == 1).all())
    if family.is_quasi or is_single or not fit.pearson > LEAST_DISPERSION * fit.df_residual > 0:
        return False
    mean = fit.fitted
    slope = 1 - 2 * mean if isinstance(family, Binomial) else 1
    correction = slope * (fit.cases.y - mean) / np.maximum(family.variance(mean), 1e-300)
    statistic = fit.pearson - fit.cases.count @ (correction * ~fit.separated)
    return bool(special.chdtrc(fit.df_residual, max(statistic, 0)) < DISPERSION_LEVEL)


def _separation(
    fit: Regression, features: Features, outcome: Outcome, names: list[str], classes: list[Hashable]
) -> Caution:
    counts = (
        fit.cases.count * fit.cases.precision if isinstance(outcome, Trials) else fit.cases.count
    )
    infinite = _flagged(names, ~np.isfinite(fit.estimates.values) & ~fit.estimates.aliased)
    if isinstance(outcome, Classes):
        noun, does = "class", "give the class" if len(classes) == 2 else "rule out a class"
    else:
        noun, classes = "count" if outcome.kind == "counts" else "response", [0, 1]
        does = "give the response" if isinstance(fit.family, Binomial) else "give a mean of 0"
    levels = list(_separating_levels(fit, features, noun, classes))
    places = levels[:MOST_NAMED]
    if len(levels) > MOST_NAMED:
        places[-1] = places[-1][0], f"{places[-1][1]} Other levels separate too."
    finding = (
        f"Separation: the predictors {does} with certainty for "
        f"{counts[fit.separated].sum():,.0f} of {counts.sum():,.0f} cases."
    )
    alternative: str | None
    remedy, alternative = "merge levels, or use method='elastic_net'", "elastic_net"
    if fit.x.random:
        remedy, alternative = "merge levels or drop the term", None
    elif outcome.width > 2:
        remedy = "merge levels, use method='elastic_net', or fit two classes with method='firth'"
    elif outcome.width == 2:
        remedy, alternative = "use method='firth'", "firth"
        remedy += " with the default family and link" * (outcome.family != FAMILIES["binomial"])
    message = (
        f"{finding} No finite estimate or Wald test exists for {listing(infinite, MOST_NAMED)}. "
        f"The model still predicts. For finite estimates, {remedy}."
    )
    return Caution("separation", message, infinite, finding, alternative, tuple(places))


def _separating_levels(
    fit: Regression, features: Features, noun: str, classes: list[Hashable]
) -> Iterator[tuple[str, str]]:
    """`Caution.places`: each set of a term's levels that lack the same classes and are separated.

    Under a `Family`, the two classes are a response of 0 and one above it.
    """
    y, is_ordinary = fit.cases.y, ~fit.separated
    labels = (y > 0) * 1 if isinstance(fit.family, Family) else y
    for term in features.layout.terms:
        columns = [features.layout.columns[source] for source in term]
        if not all(column.levels for column in columns):
            continue
        shape = [len(column.levels) for column in columns]
        codes = np.ravel_multi_index([features.values[s] for s in term], shape)[fit.cases.row]
        seen = np.zeros((codes.max() + 1, len(classes)), dtype=bool)
        seen[codes, labels] = True
        separates = (np.bincount(codes, is_ordinary) == 0) & seen.any(axis=1) & ~seen.all(axis=1)
        if isinstance(fit.family, Cumulative):
            separates &= ~(seen[:, 0] & seen[:, -1])
        by_verdict: dict[str, list[Hashable]] = {}
        for code in np.flatnonzero(separates):
            at = [c.levels[i] for c, i in zip(columns, np.unravel_index(code, shape), strict=True)]
            level = at[0] if len(at) == 1 else ":".join(map(str, at))
            by_verdict.setdefault(_verdict(seen[code], classes), []).append(level)
        name = ":".join(column.name for column in columns)
        for verdict, levels in by_verdict.items():
            yield name, f"{listing(levels, MOST_NAMED)}, the {noun} is {verdict}."


def _verdict(seen: Bools, classes: list[Hashable]) -> str:
    if seen.sum() == 1:
        return f"always {listing([classes[seen.argmax()]])}"
    return f"never {listing(classes[label] for label in np.flatnonzero(~seen))}"
