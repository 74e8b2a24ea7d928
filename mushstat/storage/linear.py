"""Linear models in a saved model: those that maximise a likelihood, and the elastic net.

Both keep coefficients on `ModelMatrix.basis`, whose columns are centred, so that a number far from
zero loses no digits.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats
from mushstat.design.features import Features
from mushstat.design.matrix import ModelMatrix, RandomTerm, model_matrix
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import FAMILIES
from mushstat.methods.linear.elastic_net import ElasticNet
from mushstat.methods.linear.estimates import UNDETERMINED, linear_means
from mushstat.methods.linear.glm import Encoded, LikelihoodModel, by_output, warn_impossible
from mushstat.methods.linear.likelihood import AnyFamily, linear_predictor, n_blocks
from mushstat.methods.linear.regression import beyond_support
from mushstat.methods.mixed.estimates import MixedEstimates
from mushstat.methods.mixed.result import FittedTerm, marginal_mean, random_part
from mushstat.outcomes.outcome import Outcome
from mushstat.storage.entries import Document, Entry


@dataclass(frozen=True, eq=False)
class Equation:
    """What a `LikelihoodModel` predicts by, without its cases.

    Attributes
    ----------
    theta, null
        As in `Estimates`, but on the basis.
    rounding
        How far a mean may pass the end of the family's range.
    """

    outcome: Outcome
    family: AnyFamily
    theta: Floats
    null: Floats
    rounding: float
    random: tuple[FittedTerm, ...]

    def predict(self, x: Encoded) -> Floats:
        """Probabilities or means, by candidate (there is one), row and output."""
        outcome, means = self.outcome, self._means(_on_basis(x.matrix))
        means = means.clip(*outcome.family.support) if outcome.family.is_bounded else means
        order = np.arange(outcome.width)[:: -1 if outcome.event_output == 0 else 1]
        return by_output(means, order, outcome.width)

    def undetermined(self, features: Features) -> Bools:
        """As `LikelihoodModel.undetermined`."""
        if not self.null.size and not self.outcome.family.is_bounded:
            return np.zeros(features.n_rows, dtype=bool)
        x = _on_basis(model_matrix(features))
        means = self._means(x)
        is_impossible = beyond_support(self.family, means, self.rounding)
        warn_impossible(self.outcome.family, means[is_impossible])
        return (x.lengths(self.null) > UNDETERMINED) | is_impossible

    def _means(self, x: ModelMatrix) -> Floats:
        if not self.random:
            return linear_means(self.family, x, self.theta)
        modes, variance = random_part(x.random, self.random)
        eta = linear_predictor(x, self.theta) + modes
        with np.errstate(over="ignore"):
            return marginal_mean(self.outcome.family.link, eta, variance)[:, None]


def write_regression(model: LikelihoodModel, x: Features, outcome: Outcome) -> Document:
    """A block of coefficients for each linear predictor, and any cuts and random effects."""
    estimates, matrix = model.estimates, model_matrix(x)
    coding, blocks = estimates.in_parameters(matrix).coding, n_blocks(estimates.family)
    slopes, cuts = np.split(estimates.far_theta, [blocks * coding.shape[1]])
    fitted = estimates.mixed.terms if isinstance(estimates, MixedEstimates) else ()
    return {
        "coefficients": (coding @ slopes.reshape(blocks, -1).T).T,
        "cuts": cuts if isinstance(estimates.family, Cumulative) else None,
        "aliased": matrix.coding @ estimates.null,
        "rounding": model.fit.rounding if outcome.family.is_bounded else 0.0,
        "random": [
            {"covariance": term.covariance, "modes": term.modes, "known": term.has_cases}
            for term in fitted
        ],
    }


def read_regression(entry: Entry, x: Features, outcome: Outcome) -> Equation:
    """What `write_regression` wrote."""
    matrix, n_classes = model_matrix(x), outcome.width
    width, family = matrix.basis.shape[1], _family(entry, outcome)
    cuts = entry["cuts"].floats(n_classes - 2) if isinstance(family, Cumulative) else np.empty(0)
    entry["cuts"].require((np.diff(cuts, prepend=0) >= 0).all(), "are out of order")
    theta = np.append(entry["coefficients"].floats(n_blocks(family), width), cuts)
    terms = zip(entry["random"].sized(len(matrix.random)), matrix.random, strict=True)
    random = tuple(_read_random(*term) for term in terms)
    entry.require(not random or family is outcome.family, "has random terms with many classes")
    null = entry["aliased"].floats(width, None)
    return Equation(outcome, family, theta, null, entry["rounding"].real(), random)


def write_elastic_net(model: ElasticNet, x: Features, outcome: Outcome) -> Document:
    """A block of coefficients for each linear predictor."""
    family = "multinomial" if isinstance(model.family, Multinomial) else model.family.name
    return {"family": family, "coefficients": model.on_basis[0]}


def read_elastic_net(entry: Entry, x: Features, outcome: Outcome) -> ElasticNet:
    """What `write_elastic_net` wrote."""
    names = {1: ("gaussian", "poisson", "binomial"), 2: ("binomial",)}
    name = entry["family"].choice(names.get(outcome.width, ("multinomial",)))
    shape = outcome.width if outcome.width > 2 else 1, model_matrix(x).basis.shape[1]
    return ElasticNet(
        family=FAMILIES.get(name) or Multinomial(outcome.width),
        on_basis=entry["coefficients"].floats(*shape)[None],
        positive=outcome.event_output,
        columns=(),
        estimates=np.empty(0),
        cautions=(),
    )


def _on_basis(x: ModelMatrix) -> ModelMatrix:
    return replace(x, coding=sparse.eye_array(x.basis.shape[1], format="csr"), columns=())


def _family(entry: Entry, outcome: Outcome) -> AnyFamily:
    if entry["cuts"].value is not None:
        return Cumulative(outcome.width)
    return Multinomial(outcome.width) if outcome.width > 2 else outcome.family


def _read_random(entry: Entry, term: RandomTerm) -> FittedTerm:
    n_groups, n_effects = len(term.labels), len(term.effects)
    modes = entry["modes"].floats(n_groups, n_effects)
    return FittedTerm(
        covariance=entry["covariance"].floats(n_effects, n_effects),
        modes=modes,
        std_errors=np.full_like(modes, np.nan),
        rank=n_effects,
        has_cases=entry["known"].indices(n_groups, 2) > 0,
    )
