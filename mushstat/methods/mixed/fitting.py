"""Fit a mixed model to arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import linalg, special

from mushstat.arrays import Floats
from mushstat.design.matrix import RandomTerm
from mushstat.errors import MushstatError
from mushstat.families.family import Family, NegativeBinomial
from mushstat.methods.mixed import diagnosis, optimiser
from mushstat.methods.mixed.design import Block, RandomDesign, orthonormalise
from mushstat.methods.mixed.laplace import LaplaceLikelihood
from mushstat.methods.mixed.likelihood import GaussianLikelihood, Point
from mushstat.methods.mixed.optimiser import Search
from mushstat.methods.mixed.result import FittedTerm, MixedFit, Satterthwaite

_POINTS = (5, 9, 15, 25, 41, 65, 101, 161, 255, 401, diagnosis.MOST_POINTS)


def fit_mixed(
    x: Floats,
    y: Floats,
    terms: Sequence[RandomTerm],
    family: Family,
    *,
    count: Floats | None = None,
    weight: Floats | None = None,
    offset: Floats | None = None,
    reml: bool = True,
    quadrature: int | None = None,
    start: MixedFit | Floats | None = None,
) -> MixedFit:
    """Maximise the likelihood of a linear or generalised linear mixed model.

    The arrays must be finite, and y within the family's range. A model that cannot be estimated
    raises `MushstatError`, and a search that fails says why in `MixedFit.problem`. Separation in
    the fixed effects is the caller's to find: it gives huge estimates, as it does in R.

    Parameters
    ----------
    x
        The fixed effects' matrix, of full column rank, in any units.
    y
        The response; for the binomial, the share of trials that are events.
    terms
        The random terms. They are independent, and may be nested, crossed or on the same groups.
    family
        Gaussian with the identity link, binomial, Poisson or negative binomial.
    count
        How many identical cases each row stands for.
    weight
        Prior weights: binomial trials, or inverse variances.
    offset
        Added to the linear predictor.
    reml
        Whether a gaussian model is fitted by restricted maximum likelihood.
    quadrature
        Points of adaptive quadrature; 1 is Laplace's approximation. By default, one scalar term
        gets enough that more would change the log likelihood by less than 1e-5, up to 641.
    start
        Fixed effects to start from, or a fit with the same terms, whose variances are used too,
        and whose fixed effects are if it has as many.
    """
    y, x = np.asarray(y, float), np.asarray(x, float)
    count, weight, offset = (
        np.full(len(y), default) if given is None else np.asarray(given, float)
        for given, default in ((count, 1.0), (weight, 1.0), (offset, 0.0))
    )
    diagnosis.check_model(terms, family, quadrature)
    diagnosis.check_groups(terms, family, count, weight)
    random = RandomDesign(terms, count * weight)
    rivals = diagnosis.rival_terms(random, terms, count * weight)
    x, scale = orthonormalise(x, count * weight)
    # Steps that overflow or leave the link's range are found by their values, and shortened.
    with np.errstate(all="ignore"):
        if family.distribution == "gaussian":
            gaussian = GaussianLikelihood(x, random, y, offset, count, weight, reml)
            del x  # It may be large, and the likelihood has its own copy.
            return _fit_gaussian(gaussian, scale, terms, rivals, y, start)
        constant = _constant(family, y, count, weight)
        laplace = LaplaceLikelihood(x, random, y, offset, count * weight, family, constant)
        points = quadrature or (None if diagnosis.takes_quadrature(terms, family) else 1)
        return _fit_generalised(laplace, scale, terms, rivals, points, start)


def _constant(family: Family, y: Floats, count: Floats, weight: Floats) -> float:
    """What the loss leaves out of the negative log likelihood, apart from theta's part."""
    if isinstance(family, NegativeBinomial):
        return float((count * weight) @ special.gammaln(y + 1))
    mean = np.full(len(y), 0.5)
    density = family.log_density(y, mean, weight, 1.0)
    return -float(count @ (density + weight * family.loss(y, family.link(mean))))


def _first_root(
    random: RandomDesign, start: MixedFit | Floats | None, size: float, unit: float = 1.0
) -> Floats:
    """The root's entries to start from: never singular, since that is a stationary point."""
    root = size * np.eye(len(random.within))
    if not isinstance(start, MixedFit):
        return root[random.free]
    for block in random.blocks:
        covariance = block.scale @ start.terms[block.number].covariance @ block.scale.T
        values, vectors = np.linalg.eigh(covariance / (start.dispersion / unit))
        root[block.columns, block.columns] = vectors * np.sqrt(np.maximum(values, 1e-3 * size**2))
    return random.with_root(np.empty(0), root)


def _fit_gaussian(
    likelihood: GaussianLikelihood,
    scale: Floats,
    terms: Sequence[RandomTerm],
    rivals: Sequence[Block],
    y: Floats,
    start: MixedFit | Floats | None,
) -> MixedFit:
    weights = likelihood.weights
    point = likelihood(_first_root(likelihood.random, start, 1.0, likelihood.unit))
    if point is None or weights @ likelihood.vectors[-1] ** 2 <= 1e-28 * (weights @ y**2):
        raise MushstatError(
            "The fixed effects fit the response exactly, which leaves no variance to estimate. "
            "Check that the response varies, and that no predictor is made from it."
        )
    search = optimiser.finish(likelihood, optimiser.best_approach(likelihood, point, rivals))
    point, back = search.point, np.linalg.inv(scale)
    covariance, derivatives = (back @ part @ back.T for part in likelihood.covariance(point))
    # The last variance parameter is the log dispersion less its profile, so it is uncorrelated.
    satterthwaite = Satterthwaite(
        covariance,
        np.concatenate([derivatives, covariance[None]]),
        linalg.block_diag(optimiser.pseudo_inverse(search.hessian), 2 / likelihood.df),
    )
    return MixedFit(
        estimates=back @ point.beta,
        joint_covariance=covariance,
        terms=_fitted_terms(likelihood.random, point),
        dispersion=point.dispersion * likelihood.unit,
        theta=None,
        log_likelihood=-point.value - likelihood.reml * float(np.linalg.slogdet(scale)[1]),
        reml=likelihood.reml,
        quadrature=1,
        satterthwaite=satterthwaite,
        problem=diagnosis.problem(likelihood, search, terms),
    )


def _fit_generalised(
    likelihood: LaplaceLikelihood,
    scale: Floats,
    terms: Sequence[RandomTerm],
    rivals: Sequence[Block],
    points: int | None,
    start: MixedFit | Floats | None,
) -> MixedFit:
    first, error = _first_point(likelihood, scale, start), 0.0
    search = optimiser.best_approach(likelihood, first, rivals)
    if points is None:
        likelihood, search, error = _with_enough_points(likelihood, search)
    elif points > 1:
        likelihood, search = _with_points(likelihood, search, points) or (likelihood, search)
    search = optimiser.finish(likelihood, search)
    if len(terms) > 1 and diagnosis.is_wide(likelihood.random, search):
        search = min([search, *_from_afar(likelihood, first)], key=lambda each: each.point.value)
    point = search.point
    family = likelihood.family_at(point.parameters[-1])
    gradients = _gradients(likelihood, point, scale)
    joint = gradients @ optimiser.pseudo_inverse(search.hessian) @ gradients.T
    return MixedFit(
        estimates=gradients[: len(scale)] @ point.parameters,
        joint_covariance=joint,
        terms=_fitted_terms(likelihood.random, point),
        dispersion=1.0,
        theta=float(family.theta) if isinstance(family, NegativeBinomial) else None,
        log_likelihood=-point.value,
        reml=False,
        quadrature=likelihood.points,
        satterthwaite=None,
        problem=diagnosis.problem(likelihood, search, terms) or diagnosis.too_few_points(error),
    )


def _from_afar(likelihood: LaplaceLikelihood, first: Point) -> Iterator[Search]:
    """Searches from huge variances in each term, where Laplace's approximation has many maxima."""
    random = likelihood.random
    for block, size in product(random.blocks, (30, 100, 300, 1000)):
        root = 0.1 * np.eye(len(random.within))
        root[block.columns] *= 10 * size
        if start := likelihood(random.with_root(first.parameters, root)):
            yield optimiser.finish(likelihood, optimiser.approach(likelihood, start))


def _gradients(likelihood: LaplaceLikelihood, point: Point, scale: Floats) -> Floats:
    """In the parameters: of the fixed effects, then of each entry of each term's covariance."""
    random, steps = likelihood.random, np.eye(len(point.parameters))
    rows = [np.linalg.solve(scale, steps[likelihood.fixed])]
    moves = np.array([random.root(step) for step in steps]) @ random.root(point.parameters).T
    for block in sorted(random.blocks, key=lambda block: block.number):
        back = np.linalg.inv(block.scale)
        half = back @ moves[:, block.columns, block.columns] @ back.T
        rows.append((half + half.mT).reshape(len(steps), -1).T)
    return np.vstack(rows)


def _first_point(
    likelihood: LaplaceLikelihood, scale: Floats, start: MixedFit | Floats | None
) -> Point:
    """The starting values, or else a constant mean, with a variance small enough to be possible."""
    family, shares = likelihood.family, likelihood.weights / likelihood.weights.sum()
    mean = np.asarray(shares @ likelihood.y)
    if mean <= 1e-14 or mean >= family.support[1] - 1e-14:
        raise MushstatError("The response is the same in every case, so there is nothing to fit.")
    level = family.link(mean) - shares @ likelihood.offset
    given = start.estimates if isinstance(start, MixedFit) else start
    betas = [scale @ given] if given is not None and len(given) == len(scale) else []
    theta = start.theta if isinstance(start, MixedFit) else None
    last = [max((theta or 2.0) ** -0.5, 0.03)] * isinstance(family, NegativeBinomial)
    size = 0.2 * min(abs(float(family.link(mean))), float(mean) ** 0.5 * 5)
    for beta in [*betas, level * shares @ likelihood.x]:
        for shrink in (1, 0.1, 0.01):
            root = _first_root(likelihood.random, start, size if family.is_bounded else 1.0)
            point = likelihood(np.concatenate([shrink * root, beta, last]))
            if point is not None:
                return point
    raise MushstatError(
        f"No coefficients were found that give every case a possible mean under the "
        f"{family.link.name} link. Add an intercept, check the offset, or use the default link."
    )


def _with_points(
    likelihood: LaplaceLikelihood, search: Search, points: int
) -> tuple[LaplaceLikelihood, Search] | None:
    finer = replace(likelihood, points=points)
    point = finer(search.point.parameters, search.point)
    return None if point is None else (finer, Search(point, search.hessian))


def _with_enough_points(
    likelihood: LaplaceLikelihood, search: Search
) -> tuple[LaplaceLikelihood, Search, float]:
    """Add points until, at the maximum, more would move neither the likelihood nor its slope.

    The last result is how far the last points that were tried moved them.
    """
    error = 0.0
    for points in _POINTS:
        refined = _with_points(likelihood, search, points)
        if refined is None:
            break
        coarse, fine = search.point, refined[1].point
        change = fine.gradient - coarse.gradient
        distance = float(change @ optimiser.pseudo_inverse(search.hessian) @ change)
        error = max(abs(fine.value - coarse.value), 10 * distance)
        if search.converged and error < 5e-6 + coarse.rounding:
            break
        likelihood, search = refined[0], optimiser.descend(*refined, tolerance=1e-3)
        if points > 100 and abs(search.point.parameters[0]) > diagnosis.WIDEST:
            break
    return likelihood, search, error


def _fitted_terms(random: RandomDesign, point: Point) -> tuple[FittedTerm, ...]:
    whole, fitted = random.root(point.parameters), {}
    negligible = optimiser.negligible_directions(random, point)
    for block, directions in zip(random.blocks, negligible, strict=True):
        root = linalg.solve_triangular(block.scale, whole[block.columns, block.columns])
        squares = random.diagonal_blocks(block, point.factor.selected_inverse())
        variances = np.sum(root @ squares * root, axis=2)
        fitted[block.number] = FittedTerm(
            covariance=point.dispersion * root @ root.T,
            modes=block.by_group(point.modes) @ root.T,
            std_errors=np.sqrt(point.dispersion * np.maximum(variances, 0)),
            rank=len(root) - directions.shape[1],
            has_cases=np.bincount(random.codes(block), minlength=block.n_groups) > 0,
        )
    return tuple(fitted[number] for number in sorted(fitted))
