"""How uncertain a likelihood model's estimates are, with or without clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from mushstat.arrays import Floats
from mushstat.methods.likelihood import LikelihoodModel
from mushstat.methods.regression.model import Regression
from mushstat.tuning.result import Study, Tuned

# A robust standard error under this share of the model's is a zero: the clusters say nothing.
DEGENERATE = 1e-6
# A quantity that moves this much with a direction that the data leave open is not estimated.
UNDETERMINED = 1e-6


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance of `fit`'s parameters, as ``root @ root.T``, which keeps all its digits.

    `plain_root` is that of the inverse information; `root` differs from it with clusters.
    Under separation both describe the limit, and hold only for what is finite there.
    """

    fit: Regression
    root: Floats
    plain_root: Floats

    def std_errors(self, gradients: Floats) -> Floats:
        """By the delta method, for quantities with these gradients in the parameters."""
        robust, plain = (
            np.linalg.norm(gradients @ r, axis=1) for r in (self.root, self.plain_root)
        )
        return np.where(robust > DEGENERATE * plain, robust, np.nan)

    def log_scale_errors(self, gradients: Floats) -> Floats:
        """`std_errors` for unitless quantities, such as log odds; NaN where not estimated."""
        is_open = np.linalg.norm(gradients @ self.fit.limit.free, axis=1) > UNDETERMINED
        return np.where(is_open, np.nan, self.std_errors(gradients))


def likelihood_model(tuned: Tuned) -> LikelihoodModel:
    """The final model of a method that maximises a likelihood."""
    assert isinstance(tuned.model, LikelihoodModel)
    return tuned.model


def find_clusters(study: Study, model: LikelihoodModel) -> sparse.csr_array | None:
    """The cases by group and cell of the model's likelihood; None without groups."""
    cells = study.table.cells
    if cells.group is None:
        return None
    cell = model.find_cells(cells.row, cells.label)
    group = np.unique(cells.group, return_inverse=True)[1]
    return sparse.csr_array((cells.count.astype(float), (group, cell)))


def estimate_covariance(fit: Regression, clusters: sparse.csr_array | None) -> Covariance:
    """The inverse information, or with clusters the sandwich of R's ``sandwich::vcovCL``.

    That is ``G / (G - 1) * V @ S.T @ S @ V``, where V is the inverse information and S has a row
    for each of the G clusters: the sum of its cases' scores.
    """
    rest, theta = fit.limit.rest, fit.limit.maximum.theta
    root = plain = fit.covariance_root
    if clusters is not None:
        n_clusters = clusters.shape[0]
        weights = np.full(n_clusters, n_clusters / max(n_clusters - 1, 1))
        meat = rest.scores(theta).mix(clusters).gram(weights)
        variances, axes = np.linalg.eigh(plain.T @ meat @ plain)
        root = plain @ axes * np.sqrt(np.maximum(variances, 0))
    return Covariance(fit, fit.limit.expand(root), fit.limit.expand(plain))


def model_covariance(study: Study, model: LikelihoodModel) -> Covariance:
    """The covariance of a study's final model: cluster-robust if the study has groups."""
    return estimate_covariance(model.fit, find_clusters(study, model))


def normal_limits(centre: Floats, std_error: Floats, level: float) -> tuple[Floats, Floats]:
    """The two ends of a Wald interval."""
    reach = special.ndtri((1 + level) / 2) * std_error
    return centre - reach, centre + reach
