"""Which mixed models are refused, and why a fit has not converged, in words for the user."""

from collections.abc import Sequence

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import RandomTerm
from mushstat.errors import MushstatError, check_whole
from mushstat.families.family import Family
from mushstat.methods.mixed.design import Block, RandomDesign
from mushstat.methods.mixed.laplace import LaplaceLikelihood
from mushstat.methods.mixed.likelihood import Likelihood
from mushstat.methods.mixed.optimiser import Search

MOST_POINTS = 641
# On the scale of log odds or log means, a larger standard deviation is on its way to infinity.
WIDEST = 30
_GENERALISED = ("binomial", "poisson", "negative_binomial")


def takes_quadrature(terms: Sequence[RandomTerm], family: Family) -> bool:
    """Whether there is one scalar term, and a link under which every effect is possible."""
    return len(terms) == 1 and terms[0].columns.shape[1] == 1 and not family.is_bounded


def check_model(terms: Sequence[RandomTerm], family: Family, quadrature: int | None) -> None:
    """Refuse a family, a link or a quadrature that is not offered."""
    if family.name not in _GENERALISED and not family.is_linear:
        raise MushstatError(
            f"Random terms are not offered for the {family.name} family with the "
            f"{family.link.name} link. Use the binomial, Poisson or negative binomial family, or "
            "the gaussian with the identity link; or drop the random terms and give groups=."
        )
    if quadrature is None or check_whole("quadrature", quadrature, least=1) == 1:
        return
    if quadrature > MOST_POINTS:
        raise MushstatError(f"quadrature must be at most {MOST_POINTS}; got {quadrature}.")
    if family.name != "gaussian" and not takes_quadrature(terms, family):
        raise MushstatError(
            "Quadrature needs one random term with one column, such as (1 | group), and a link "
            "that cannot give an impossible mean. Leave quadrature out."
        )


def check_groups(
    terms: Sequence[RandomTerm], family: Family, count: Floats, weight: Floats
) -> None:
    """Refuse a term whose groups say nothing of its variance."""
    cases = count * (weight if family.name == "binomial" else weight > 0)
    for term in terms:
        sizes = np.bincount(term.codes, cases)
        n_groups = np.count_nonzero(sizes)
        if n_groups < 2:
            raise MushstatError(
                f"The random term {term.name} has one group, and a variance needs several. Drop it."
            )
        if family.name == "gaussian" and cases.sum() <= n_groups * term.columns.shape[1]:
            raise MushstatError(
                f"The random term {term.name} has {n_groups * term.columns.shape[1]:,} effects for "
                f"{cases.sum():,.0f} cases, so its variance cannot be told from the residual "
                "variance. Drop the term or a slope of it."
            )
        if family.name == "binomial" and sizes.max() == 1:
            raise MushstatError(
                f"Each group of the random term {term.name} has one trial, which says nothing of "
                "a variance between groups. Drop the term."
            )


def rival_terms(random: RandomDesign, terms: Sequence[RandomTerm], weight: Floats) -> list[Block]:
    """The terms that can stand in for another on the same groups, as in ``(year || g)``.

    The likelihood may have a maximum for each. Terms that cannot be told apart are refused.
    """
    rivals: dict[int, Block] = {}
    for first, second, cosine in random.overlaps(weight):
        if cosine > 1 - 1e-13:
            raise MushstatError(
                f"The random terms {terms[first.number].name} and {terms[second.number].name} "
                "give the same groups the same effect, so their variances cannot be told apart. "
                "Drop one of them."
            )
        if cosine > 0.7:
            rivals |= {first.number: first, second.number: second}
    return list(rivals.values())


def is_wide(random: RandomDesign, search: Search) -> bool:
    """Whether a generalised model's variance is on its way to infinity."""
    widest = np.abs(random.root(search.point.parameters)).max()
    return bool(widest > (WIDEST if search.converged else WIDEST / 3))


def too_few_points(error: float) -> str | None:
    """The notice that the default quadrature had not settled, given its last change."""
    if error < 1e-4:
        return None
    return (
        f"The groups differ so widely that quadrature had not settled at its limit of "
        f"{MOST_POINTS} points: the log likelihood may be out by {error:.1g}, and the variance is "
        "rough. For effects that do not rest on it, drop the random term and give groups=."
    )


def problem(likelihood: Likelihood, search: Search, terms: Sequence[RandomTerm]) -> str | None:
    """Why the fit is not a maximum to rely on, if it is not."""
    random = likelihood.random
    root = np.abs(random.root(search.point.parameters))
    widest = max(random.blocks, key=lambda block: root[block.columns].max())
    name = terms[widest.number].name
    if not isinstance(likelihood, LaplaceLikelihood):
        if root.max() > (1e8 if search.converged else 1e4):
            return (
                f"The response does not vary within the groups of {name}, beyond what the model "
                "explains, so the residual variance goes to zero. Fit one row for each group."
            )
    elif likelihood.family.is_bounded:
        if not search.converged:
            return (
                f"Some fitted means lie at the edge of what the {likelihood.family.link.name} "
                "link allows, where the likelihood has no smooth maximum. Use the default link."
            )
    elif is_wide(random, search):
        return (
            f"The groups of {name} all but determine the response, so their variance grows "
            "without limit. Fit one row for each group, or drop the term and give groups=."
        )
    if search.converged:
        return None
    return (
        "The likelihood is too flat for its maximum to be found: the data cannot tell some of the "
        "parameters apart. Drop a random slope or term, or a predictor that separates the response."
    )
