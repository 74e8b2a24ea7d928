"""A likelihood model that is pooled over imputations, and what its user must be told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.method import Caution

# These spoil the pooled estimates even if one completed table has them.
SPOILING = ("aliasing", "separation", "convergence", "boundary", "perfect fit")


@dataclass(frozen=True, eq=False)
class PooledModel(LikelihoodModel):
    """Its `fit` is the first imputation's, and says only what kind of model it is.

    Attributes
    ----------
    pooled
        The estimates, with their covariance.
    found
        The cautions of each imputation.
    """

    pooled: Estimates
    found: tuple[tuple[Caution, ...], ...]

    @property
    def estimates(self) -> Estimates:
        return self.pooled

    @cached_property
    def cautions(self) -> tuple[Caution, ...]:
        return tuple(_pool_cautions(self.found))

    def means(self, x: ModelMatrix) -> Floats:
        return np.asarray(self.pooled.means(x))


def _pool_cautions(found: Sequence[Sequence[Caution]]) -> Iterator[Caution]:
    """One of each kind that spoils the estimates, or that most imputations have."""
    for kind in dict.fromkeys(caution.kind for each in found for caution in each):
        alike = [caution for each in found for caution in each if caution.kind == kind]
        n_tables = sum(any(caution.kind == kind for caution in each) for each in found)
        if kind not in SPOILING and 2 * n_tables <= len(found):
            continue
        where = f"In {n_tables} of the {len(found)} imputations: " * (n_tables < len(found))
        names = tuple(dict.fromkeys(name for caution in alike for name in caution.coefficients))
        widest = max(alike, key=lambda caution: len(caution.coefficients))
        finding = widest.finding and where + widest.finding
        yield replace(widest, message=where + widest.message, coefficients=names, finding=finding)
