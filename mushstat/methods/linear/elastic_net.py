"""The elastic net: glmnet's penalised binomial and multinomial regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import INTERCEPT, MatrixColumn, ModelMatrix, model_matrix
from mushstat.families.categorical import Multinomial
from mushstat.families.family import FAMILIES
from mushstat.methods.linear.penalised.likelihood import Likelihood
from mushstat.methods.linear.penalised.path import solve_path
from mushstat.methods.linear.penalised.standardising import standardise
from mushstat.methods.method import Caution, Grid, Method, Parameter, Params, Training

MIXTURES = (0.1, 0.55, 1.0)
N_PENALTIES = 20
HIGHEST_SHARE = 0.5
# The gain in log-likelihood below which a step is the last. A path is only ever scored, while a
# single fit has its coefficients read.
PATH_TOLERANCE = 1e-5
FINAL_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class ElasticNet:
    """Fits along a path of penalties.

    Attributes
    ----------
    on_basis
        Coefficients by candidate, class and column of `ModelMatrix.basis`. Two classes have one
        line, for the second of them.
    estimates
        The first candidate's, for `columns` on their original scale.
    """

    on_basis: Floats
    columns: tuple[MatrixColumn, ...]
    estimates: Floats
    cautions: tuple[Caution, ...]

    def predict(self, x: ModelMatrix) -> Floats:
        """Probabilities by candidate, row and class."""
        n_candidates, n_lines, width = self.on_basis.shape
        lines = x.basis @ self.on_basis.reshape(-1, width).T
        logits = np.zeros((max(n_lines, 2), n_candidates, x.n_rows))
        lines.reshape(x.n_rows, n_candidates, n_lines).T.clip(-1e300, 1e300, out=logits[-n_lines:])
        return np.stack(list(Multinomial(len(logits)).cumulant(logits)[1]), axis=-1)

    def coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """The first candidate's columns and estimates, as glmnet's ``coef`` gives them."""
        return self.columns, self.estimates


def fit_elastic_net(training: Training[ModelMatrix], candidates: Sequence[Params]) -> ElasticNet:
    """Minimise ``-loglik / n + penalty * (mixture * |b|_1 + (1 - mixture) * |b|_2^2 / 2)``.

    b are the slopes of the standardised columns. In R, ``glmnet(x, y, family, alpha = mixture,
    lambda = penalty)``.
    """
    likelihood = _likelihood(training)
    penalties = [candidate["penalty"] for candidate in candidates]
    tolerance = FINAL_TOLERANCE if len(candidates) == 1 else PATH_TOLERANCE
    tolerance *= likelihood.x.shares.min()
    path = list(solve_path(likelihood, penalties, candidates[0]["mixture"], tolerance))
    x = likelihood.x
    lines = np.vstack([solution.coefficients for solution in path]) @ x.coding
    on_basis = (lines / x.basis.magnitude).reshape(len(path), -1, lines.shape[1])
    columns, estimates = _original_scale(training, likelihood, path[0].coefficients, on_basis[0])
    message = f"The elastic net did not converge at penalty {penalties[0]:g}. Use a larger one."
    cautions = () if path[0].converged else (Caution("convergence", message),)
    return ElasticNet(on_basis, columns, estimates, cautions)


def _likelihood(training: Training[ModelMatrix]) -> Likelihood:
    observed = np.ascontiguousarray(training.counts.T) / training.counts.sum()
    shares = observed.sum(axis=0)
    lines = observed[1:] if len(observed) == 2 else observed
    family = FAMILIES["binomial"] if len(lines) == 1 else Multinomial(len(lines))
    return Likelihood(standardise(training.x, shares, len(lines)), family, lines)


def _original_scale(
    training: Training[ModelMatrix], likelihood: Likelihood, standardised: Floats, on_basis: Floats
) -> tuple[tuple[MatrixColumn, ...], Floats]:
    x = training.x
    slopes = np.zeros((len(x.columns), len(standardised)))
    slopes[likelihood.x.varies] = (standardised[:, 1:] / likelihood.x.sd).T
    intercepts = on_basis[:, 0] - (x.coding @ slopes)[0]
    columns = (INTERCEPT, *x.columns[x.intercept :])
    if len(intercepts) > 1:
        return columns, np.vstack([intercepts - intercepts.mean(), slopes[x.intercept :]])
    sign = 1 if training.outcome.positive else -1
    # Adding zero turns -0.0 into 0.0.
    return columns, sign * np.append(intercepts, slopes[x.intercept :]) + 0.0


def default_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    """Three mixtures, by penalties that fall evenly in the logarithm."""
    grid: dict[str, Sequence[float]] = {}
    if "penalty" not in chosen:
        grid["penalty"] = _default_penalties(training, max(chosen.get("mixture", MIXTURES)))
    if "mixture" not in chosen:
        grid["mixture"] = MIXTURES
    return grid


def _default_penalties(training: Training[ModelMatrix], mixture: float) -> list[float]:
    """From well under the penalty that leaves no predictor, to one that hardly shrinks.

    AUC cannot see shrinkage, so a grid that began at the null model could select a fit that gives
    every case nearly the same risk.
    """
    steepest = max(_likelihood(training).steepest, 1e-6)
    # More columns than cases want heavier ridge penalties, and are separated long before the end.
    is_wide = training.counts.sum() < len(training.x.columns)
    highest = HIGHEST_SHARE * steepest / max(mixture, 0.01 if is_wide else 0.2)
    lowest = steepest * (1e-2 if is_wide else 1e-4)
    return [float(f"{value:.3g}") for value in np.geomspace(highest, lowest, N_PENALTIES)]


ELASTIC_NET = Method(
    name="elastic_net",
    description="Logistic regression with lasso and ridge penalties, as glmnet",
    encode=model_matrix,
    default_grid=default_grid,
    fit=fit_elastic_net,
    parameters=(
        Parameter("penalty", "real", simpler="high", meaning="strength of shrinkage"),
        Parameter(
            "mixture", "real", high=1, simpler="high", meaning="the lasso's share of the penalty"
        ),
    ),
    path="penalty",
    title="the elastic net",
)
