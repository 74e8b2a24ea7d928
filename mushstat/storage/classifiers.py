"""The network and the built-in classifiers from scikit-learn in a saved model, as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from mushstat.arrays import Floats
from mushstat.design.features import Features
from mushstat.design.matrix import ModelMatrix, dummy_matrix
from mushstat.methods.neural.mlp import Perceptron
from mushstat.methods.neural.network import History, Layer
from mushstat.methods.scikit_learn.adapter import AdaptedModel, LinearModel, by_class
from mushstat.methods.scikit_learn.dense import Scaling
from mushstat.methods.scikit_learn.kmeans import NamedClusters
from mushstat.methods.scikit_learn.naive_bayes import MixedNaiveBayes
from mushstat.outcomes.outcome import Outcome
from mushstat.storage.entries import Document, Entry

_POSITIVE = float(np.nextafter(0, 1))


@dataclass(frozen=True, eq=False)
class FourierModel:
    """The softmax of the layer `scores`, on the cosines of the layer `waves`."""

    scaling: Scaling
    waves: Layer
    scores: Layer

    def predict(self, x: ModelMatrix) -> Floats:
        """Probabilities by candidate, row and class."""
        cosines = np.cos(self.scaling(x) @ self.waves.weights + self.waves.bias)
        return np.asarray(softmax(cosines @ self.scores.weights + self.scores.bias, axis=1))[None]


@dataclass(frozen=True, eq=False)
class NaiveBayesModel:
    """By class: the log prior, each factor's log shares by level, and each number's normal.

    `factors` and `numbers` are keyed by column: of the layout, or `on_dummies` of `dummy_matrix`.
    """

    on_dummies: bool
    log_prior: Floats
    factors: dict[int, Floats]
    numbers: dict[int, tuple[Floats, Floats]]

    def predict(self, x: Features) -> Floats:
        """Probabilities by candidate, row and class."""
        values = list(dummy_matrix(x).dense().T) if self.on_dummies else x.values
        joint = np.tile(self.log_prior, (x.n_rows, 1))
        for at, log_shares in self.factors.items():
            joint += log_shares[values[at]]
        for at, (mean, variance) in self.numbers.items():
            joint -= (np.log(variance) + (values[at][:, None] - mean) ** 2 / variance) / 2
        return np.asarray(softmax(joint, axis=1))[None]


def write_network(model: Perceptron | LinearModel, x: Features, outcome: Outcome) -> Document:
    """A linear classifier is a network with no hidden layer."""
    if isinstance(model, Perceptron):
        layers = model.networks[0]
    else:
        logits = model.logits(np.eye(len(model.columns) + 1)[:, 1:])
        logits = logits - logits[:, :1]
        layers = [Layer(logits[1:] - logits[0], logits[0])]
    return {"scaling": _write_scaling(model.scaling), "layers": list(map(_write_layer, layers))}


def read_network(entry: Entry, x: Features, outcome: Outcome) -> Perceptron:
    """What `write_network` wrote."""
    scaling, layers = _read_scaling(entry["scaling"], x), list[Layer]()
    for each in entry["layers"]:
        layers.append(_read_layer(each, len(layers[-1].bias if layers else scaling.centre)))
    entry.require(layers and len(layers[-1].bias) == outcome.width, "gives the wrong classes")
    return Perceptron(scaling, (layers,), History(np.arange(0), *np.empty((4, 0))))


def write_kernel_ridge(model: AdaptedModel[Any], x: Features, outcome: Outcome) -> Document:
    """The random waves, and the ridge's scores with their slope."""
    sampler, ridge, slope = model.estimator[0], model.estimator[1], model.slope
    weights = by_class(np.atleast_2d(ridge.coef_).T[:, 0] if outcome.width == 2 else ridge.coef_.T)
    bias = np.ravel(ridge.intercept_) if outcome.width > 2 else np.append(0, ridge.intercept_)
    scores = Layer(slope * np.sqrt(2 / sampler.n_components) * weights, slope * bias)
    return {
        "scaling": _write_scaling(model.to_matrix),
        "waves": _write_layer(Layer(sampler.random_weights_, sampler.random_offset_)),
        "scores": _write_layer(scores),
    }


def read_kernel_ridge(entry: Entry, x: Features, outcome: Outcome) -> FourierModel:
    """What `write_kernel_ridge` wrote."""
    scaling = _read_scaling(entry["scaling"], x)
    waves = _read_layer(entry["waves"], len(scaling.centre))
    return FourierModel(scaling, waves, _read_layer(entry["scores"], len(waves.bias)))


def write_kmeans(model: AdaptedModel[Any], x: Features, outcome: Outcome) -> Document:
    """The centres, and the cases of each class in each cluster."""
    return {
        "scaling": _write_scaling(model.to_matrix),
        "centres": model.estimator.centres_,
        "cases": model.estimator.tally_,
        "spread": float(model.estimator.spread_),
        "slope": model.slope,
    }


def read_kmeans(entry: Entry, x: Features, outcome: Outcome) -> AdaptedModel[ModelMatrix]:
    """What `write_kmeans` wrote."""
    scaling = _read_scaling(entry["scaling"], x)
    centres = entry["centres"].floats(None, len(scaling.centre))
    clusters = NamedClusters(len(centres), 1)
    clusters.centres_, clusters.spread_ = centres, entry["spread"].real(_POSITIVE)
    clusters.tally_ = entry["cases"].floats(len(centres), outcome.width, least=0)
    classes, slope = np.arange(outcome.width), entry["slope"].real()
    return AdaptedModel("kmeans", clusters, scaling, classes, outcome.width, slope)


def write_naive_bayes(model: AdaptedModel[Any], x: Features, outcome: Outcome) -> Document:
    """The normals are in the columns' own units."""
    fitted, factors, numbers = model.estimator, [], []
    if on_dummies := not isinstance(fitted, MixedNaiveBayes):
        log_prior = np.log(fitted.class_prior_)
        numbers = list(
            zip(range(fitted.n_features_in_), fitted.theta_.T, fitted.var_.T, strict=True)
        )
    else:
        log_prior = fitted.log_prior_
        if len(places := np.flatnonzero(fitted.factors_).tolist()):
            factors = list(zip(places, fitted.counts_.feature_log_prob_, strict=True))
        if len(places := np.flatnonzero(fitted.numbers_).tolist()):
            scaler, normals = fitted.scaler_, fitted.normals_
            means = scaler.inverse_transform(normals.theta_)
            numbers = list(zip(places, means.T, (normals.var_ * scaler.scale_**2).T, strict=True))
    return {
        "on_dummies": on_dummies,
        "log_prior": log_prior,
        "factors": [{"column": at, "log_shares": shares.T} for at, shares in factors],
        "numbers": [{"column": at, "mean": mean, "variance": var} for at, mean, var in numbers],
    }


def read_naive_bayes(entry: Entry, x: Features, outcome: Outcome) -> NaiveBayesModel:
    """What `write_naive_bayes` wrote."""
    on_dummies, width = entry["on_dummies"].flag(), outcome.width
    sizes = [0] * dummy_matrix(x).width if on_dummies else [len(c.levels) for c in x.layout.columns]
    factors, numbers = {}, {}
    for each in entry["factors"]:
        at = each["column"].whole(0, len(sizes) - 1)
        each.require(sizes[at], "is not a factor")
        factors[at] = each["log_shares"].floats(sizes[at], width)
    for each in entry["numbers"]:
        normal = each["mean"].floats(width), each["variance"].floats(width, least=_POSITIVE)
        numbers[each["column"].whole(0, len(sizes) - 1)] = normal
    return NaiveBayesModel(on_dummies, entry["log_prior"].floats(width), factors, numbers)


def _write_scaling(scaling: object) -> Document:
    assert isinstance(scaling, Scaling)
    return {"centre": scaling.centre, "spread": scaling.spread}


def _read_scaling(entry: Entry, x: Features) -> Scaling:
    width = dummy_matrix(x).width
    return Scaling(entry["centre"].floats(width), entry["spread"].floats(width, least=_POSITIVE))


def _write_layer(layer: Layer) -> Document:
    return {"weights": layer.weights, "bias": layer.bias}


def _read_layer(entry: Entry, n_inputs: int) -> Layer:
    bias = entry["bias"].floats(None)
    return Layer(entry["weights"].floats(n_inputs, len(bias)), bias)
