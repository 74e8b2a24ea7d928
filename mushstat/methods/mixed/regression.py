"""A regression with random terms, and what its user must be told."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from mushstat.arrays import Floats
from mushstat.design.cases import Cases
from mushstat.design.matrix import ModelMatrix, RandomTerm
from mushstat.errors import MushstatError
from mushstat.families.family import Family, NegativeBinomial, Poisson
from mushstat.methods.linear.covariance import Covariance, square_root
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.regression import Regression, prior_weights, regress
from mushstat.methods.linear.separation import Limit
from mushstat.methods.method import Caution
from mushstat.methods.mixed.estimates import MixedEstimates
from mushstat.methods.mixed.fitting import fit_mixed
from mushstat.methods.mixed.result import FittedTerm, MixedFit

# A negative binomial whose theta is this many times its mean is a Poisson.
POISSON_THETA = 1e5


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedRegression(Regression):
    """Its `limit` has the groups' modes in its offset, so residuals are conditional on them.

    Attributes
    ----------
    quadrature
        The points that were asked for; None for the default.
    """

    mixed: MixedFit
    quadrature: int | None

    @property
    def is_restricted(self) -> bool:
        """See `Regression`."""
        return self.mixed.reml

    @property
    def log_likelihood(self) -> float:
        """With the random effects integrated out."""
        return self.mixed.log_likelihood

    @property
    def deviance(self) -> float:
        """Minus twice the `log_likelihood`."""
        return -2 * self.log_likelihood

    @property
    def n_parameters(self) -> int:
        """As the AIC counts them."""
        return self.mixed.n_parameters - len(self.mixed.estimates) + self.rank

    @cached_property
    def dispersion(self) -> float:
        """The residual variance, or 1."""
        return self.mixed.dispersion

    @cached_property
    def root(self) -> Floats:
        """See `Regression`."""
        fixed, rest = np.split(
            square_root(self.mixed.joint_covariance), [len(self.mixed.estimates)]
        )
        return np.vstack([self.limit.expand(fixed), rest]) * math.sqrt(self.scale / self.dispersion)

    @property
    def covariance(self) -> Covariance:
        """With Satterthwaite's degrees of freedom, if the model is gaussian."""
        rule = self.mixed.satterthwaite
        return replace(super().covariance, df=rule.joint_df if rule else np.inf)

    @cached_property
    def estimates(self) -> MixedEstimates:
        """The estimates, as yet without a covariance."""
        fixed, rest = Regression(**_fields(self, Regression)).estimates, self.limit.rest
        more = (0, len(self.mixed.joint_covariance) - len(self.mixed.estimates))
        entries = np.concatenate([term.covariance.ravel() for term in self.mixed.terms])
        parts = _fields(fixed, Estimates)
        parts["theta"] = np.append(fixed.theta, entries[: more[1]])
        parts["expand"] = np.pad(fixed.expand, [(0, 0), more])
        if found := fixed.separation:
            free, direction = np.pad(found.free, [more, (0, 0)]), np.pad(found.direction, more)
            parts["separation"] = replace(found, free=free, direction=direction)
        each = rest.by_predictor(self.limit.maximum.theta).information
        information = rest.weighted(each) * self.scale / self.dispersion
        return MixedEstimates(**parts, mixed=self.mixed, rows=self.x, information=information)

    def row_predictors(self) -> tuple[Floats, Floats, Floats]:
        """See `Regression`."""
        eta, fixed = self.estimates.predictor(self.x)
        gradients, conditional = self.estimates.given_the_data(self.x, fixed.dense())
        variance = np.sum((gradients @ self.root) ** 2, axis=1) / self.scale
        modes = self.mixed.random_part(self.x.random)[0]
        return eta + modes, variance, conditional / self.dispersion

    def refit(self, x: ModelMatrix) -> "MixedRegression":
        """A model of the same kind and cases, on other columns."""
        return regress_mixed(x, self.cases, self.asked_family, self.quadrature, self.mixed.reml)

    @property
    def asked_family(self) -> Family:
        """`family`, but the negative binomial even where its theta is infinite."""
        assert isinstance(self.family, Family)
        return NegativeBinomial(self.family.link) if self.has_theta else self.family

    def cautions(self) -> Iterator[Caution]:
        """Why the search failed, or else which terms are singular."""
        if self.mixed.problem:
            finding = self.mixed.problem.rpartition(". ")[0] + "."  # The remedy comes last.
            yield Caution("convergence", self.mixed.problem, (), finding)
            return
        for term, fitted in zip(self.x.random, self.mixed.terms, strict=True):
            if fitted.is_singular:
                finding, remedy = describe_singular(term, fitted)
                yield Caution("singular", f"Singular fit. {finding} {remedy}", (), finding)


def regress_mixed(
    x: ModelMatrix, cases: Cases, family: Family, quadrature: int | None = None, reml: bool = True
) -> MixedRegression:
    """Fit the random terms of `x` too.

    A fit without them finds the aliased columns and the separated cases, which they cannot change.
    """
    has_theta = isinstance(family, NegativeBinomial)
    fixed = regress(x, cases, Poisson(family.link) if has_theta else family)
    rest, used = fixed.limit.rest, cases.take(~fixed.separated)
    if not len(used):
        raise MushstatError(
            "Separation: the predictors give the response with certainty for every case, which "
            "leaves the random terms nothing to explain. Drop the predictor that does so."
        )
    mixed = fit_mixed(
        rest.matrix.dense()[used.row],
        used.y,
        [term.take(used.row) for term in x.random],
        family,
        count=used.count.astype(float),
        weight=prior_weights(used),
        offset=None if x.offset is None else x.offset[used.row],
        reml=reml,
        quadrature=quadrature,
        start=None if family.is_bounded else fixed.limit.maximum.theta,
    )
    limit = _at_the_modes(fixed.limit, x, mixed)
    if mixed.theta and mixed.theta < POISSON_THETA * np.average(used.y, weights=used.count):
        found = NegativeBinomial(family.link, theta=mixed.theta)
        whole, rest = (replace(part, family=found) for part in (limit.whole, limit.rest))
        limit = replace(limit, whole=whole, rest=rest)
    fixed = replace(fixed, limit=limit, solved_root=None, has_theta=has_theta)
    return MixedRegression(**_fields(fixed, Regression), mixed=mixed, quadrature=quadrature)


def _fields(instance: object, kind: type[Regression | Estimates]) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(kind)}


def _at_the_modes(limit: Limit, x: ModelMatrix, mixed: MixedFit) -> Limit:
    offset = mixed.random_part(x.random)[0] + (0 if x.offset is None else x.offset)
    whole, rest = (
        replace(part, matrix=replace(part.matrix, offset=offset))
        for part in (limit.whole, limit.rest)
    )
    maximum = limit.maximum._replace(theta=mixed.estimates, converged=True)
    return replace(limit, whole=whole, rest=rest, maximum=maximum)


def describe_singular(term: RandomTerm, fitted: FittedTerm) -> tuple[str, str]:
    """A sentence on what is singular in a term, and one on what to drop."""
    if not fitted.rank:
        return (
            f"The variance of {term.name} is estimated as 0: its groups differ no more than "
            "chance and the other terms would make them.",
            f"Drop {term.name}, which leaves the estimates as they are.",
        )
    # The last effect that those before it account for, whatever the columns' units.
    sizes = np.sqrt(np.mean(term.columns**2, axis=0))
    scaled = fitted.covariance * sizes * sizes[:, None]
    null = linalg.eigh(scaled)[1][:, : len(scaled) - fitted.rank]
    effect = term.effects[np.flatnonzero(np.linalg.norm(null, axis=1) > 1e-3)[-1]].name
    return (
        f"In {term.name}, the effect of {effect} has no variance of its own: it is the same in "
        "every group, or perfectly correlated with the others.",
        f"Drop {effect} from {term.name}, or drop the correlations with ||.",
    )
