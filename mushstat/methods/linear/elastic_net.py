"""The elastic net: glmnet's penalised regression, for classes, numbers and counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.matrix import INTERCEPT, MatrixColumn, ModelMatrix, model_matrix
from mushstat.errors import MushstatError
from mushstat.families.categorical import Multinomial
from mushstat.families.family import FAMILIES, Family, Gaussian
from mushstat.methods.linear.penalised.likelihood import Likelihood
from mushstat.methods.linear.penalised.path import solve_path
from mushstat.methods.linear.penalised.standardising import Standardised, standardise
from mushstat.methods.method import (
    ANY_OUTCOME,
    EXTRAS,
    Caution,
    Grid,
    Method,
    Parameter,
    Params,
    Training,
)
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.outcome import Outcome

MIXTURES = (0.1, 0.55, 1.0)
N_PENALTIES = 20
HIGHEST_SHARE = 0.5
# The gain in log-likelihood below which a step is the last. A path is only ever scored, while a
# single fit has its coefficients read.
PATH_TOLERANCE = 1e-5
FINAL_TOLERANCE = 1e-10
# The tolerances are per case of the lightest row, unless a real weight makes that less than this.
LEAST_SHARE = 1e-9


@dataclass(frozen=True, eq=False)
class ElasticNet:
    """Fits along a path of penalties.

    Attributes
    ----------
    family
        The likelihood that was penalised, whose link gives the scale of the coefficients.
    on_basis
        Coefficients by candidate, linear predictor and column of `ModelMatrix.basis`.
    positive
        The position of the class that the one linear predictor is for, if there are two.
    estimates
        The first candidate's, for `columns` on their original scale.
    """

    family: Family | Multinomial
    on_basis: Floats
    positive: int | None
    columns: tuple[MatrixColumn, ...]
    estimates: Floats
    cautions: tuple[Caution, ...]

    def predict(self, x: ModelMatrix) -> Floats:
        """Probabilities or means, by candidate, row and output."""
        n_candidates, n_lines, width = self.on_basis.shape
        lines = x.basis @ self.on_basis.reshape(-1, width).T
        eta = np.empty((n_lines, n_candidates, x.n_rows))
        lines.reshape(x.n_rows, n_candidates, n_lines).T.clip(-1e300, 1e300, out=eta)
        if x.offset is not None:
            eta += x.offset
        if self.positive is None:
            with np.errstate(over="ignore"):  # The cumulant is not needed.
                return np.stack(list(self.family.cumulant(eta)[1]), axis=-1)
        logits = np.concatenate([np.zeros_like(eta), eta][:: 1 if self.positive else -1])
        return np.stack(list(Multinomial(2).cumulant(logits)[1]), axis=-1)

    def coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """The first candidate's columns and estimates, as glmnet's ``coef`` gives them."""
        return self.columns, self.estimates


def fit_elastic_net(training: Training[ModelMatrix], candidates: Sequence[Params]) -> ElasticNet:
    """Minimise ``-loglik / n + penalty * (mixture * |b|_1 + (1 - mixture) * |b|_2^2 / 2)``.

    b are the slopes of the standardised columns. In R, ``glmnet(x, y, family, alpha = mixture,
    lambda = penalty)``. As there, a gaussian response is standardised too.
    """
    likelihood, centre, unit = _likelihood(training)
    penalties = [candidate["penalty"] for candidate in candidates]
    tolerance = FINAL_TOLERANCE if len(candidates) == 1 else PATH_TOLERANCE
    tolerance *= max(likelihood.x.shares.min(), LEAST_SHARE)
    in_units = [penalty / unit for penalty in penalties]
    path = list(solve_path(likelihood, in_units, candidates[0]["mixture"], tolerance))
    x, is_gaussian = likelihood.x, isinstance(likelihood.family, Gaussian)
    standardised = np.array([each.coefficients for each in path]) * (unit if is_gaussian else 1)
    standardised[:, :, 0] += centre
    lines = standardised.reshape(-1, standardised.shape[2]) @ x.coding
    on_basis = (lines / x.basis.magnitude).reshape(len(path), -1, lines.shape[1])
    columns, estimates = _original_scale(training.x, x, standardised[0], on_basis[0])
    message = f"The elastic net did not converge at penalty {penalties[0]:g}. Use a larger one."
    cautions = () if path[0].converged else (Caution("convergence", message),)
    positive = training.outcome.positive if isinstance(training.outcome, Classes) else None
    return ElasticNet(likelihood.family, on_basis, positive, columns, estimates, cautions)


class _Problem(NamedTuple):
    """The likelihood of a response of size 1, so that one tolerance suits every scale.

    The penalties are divided by `unit`, and `centre` is added to the intercept afterwards.
    """

    likelihood: Likelihood
    centre: float = 0.0
    unit: float = 1.0


def _family(outcome: Outcome) -> Family:
    """The canonical family whose means have the range of the outcome's."""
    canonical = (FAMILIES[name] for name in ("binomial", "gaussian", "poisson"))
    return next(family for family in canonical if family.support == outcome.family.support)


def _likelihood(training: Training[ModelMatrix]) -> _Problem:
    outcome, cases, offset = training.outcome, training.cases, training.x.offset
    family, whole = _family(outcome), training.weights.sum()
    n_lines = outcome.width if outcome.width > 2 else 1
    x = standardise(training.x, training.weights / whole, n_lines)
    if isinstance(family, Gaussian):
        y, shares = (
            cases.y - (0 if offset is None else offset[cases.row]),
            cases.total_weight / whole,
        )
        centre = float(y[0] + shares @ (y - y[0]))
        unit = float(np.sqrt(shares @ (y - centre) ** 2)) or 1.0
        observed = outcome.totals(cases.row, (y - centre) / unit, shares, training.x.n_rows)
        return _Problem(Likelihood(x, family, observed.T), centre, unit)
    observed = np.ascontiguousarray(training.totals.T) / whole
    if n_lines > 1:
        return _Problem(Likelihood(x, Multinomial(n_lines), observed))
    if isinstance(outcome, Classes):
        return _Problem(Likelihood(x, family, observed[[outcome.positive or 0]], offset))
    unit = float(observed.sum() or 1) if family.link.name == "log" else 1.0
    return _Problem(Likelihood(x, family, observed / unit, offset), math.log(unit), unit)


def _original_scale(
    x: ModelMatrix, scaled: Standardised, standardised: Floats, on_basis: Floats
) -> tuple[tuple[MatrixColumn, ...], Floats]:
    slopes = np.zeros((len(x.columns), len(standardised)))
    slopes[scaled.varies] = (standardised[:, 1:] / scaled.sd).T
    intercepts = on_basis[:, 0] - (x.coding @ slopes)[0]
    columns = (INTERCEPT, *x.columns[x.intercept :])
    if len(intercepts) > 1:
        return columns, np.vstack([intercepts - intercepts.mean(), slopes[x.intercept :]])
    # Adding zero turns -0.0 into 0.0.
    return columns, np.append(intercepts, slopes[x.intercept :]) + 0.0


def default_grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    """Three mixtures, by penalties that fall evenly in the logarithm."""
    asked, link = training.outcome.family, _family(training.outcome).link.name
    if asked.link.name not in (link, asked.links[0]):
        raise MushstatError(
            f"The elastic net fits the {asked.name} family on the {link} link, not the "
            f"{asked.link.name}. Leave out link=, or use method='glm'."
        )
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
    likelihood, _, unit = _likelihood(training)
    steepest = unit * max(likelihood.steepest, 1e-6)
    # More columns than cases want heavier ridge penalties, and are separated long before the end.
    is_wide = training.cases.count.sum() < len(training.x.columns)
    highest = HIGHEST_SHARE * steepest / max(mixture, 0.01 if is_wide else 0.2)
    lowest = steepest * (1e-2 if is_wide else 1e-4)
    return [float(f"{value:.3g}") for value in np.geomspace(highest, lowest, N_PENALTIES)]


ELASTIC_NET = Method(
    name="elastic_net",
    description="Regression with lasso and ridge penalties, as glmnet",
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
    outcomes=ANY_OUTCOME,
    extras=tuple(EXTRAS),
)
