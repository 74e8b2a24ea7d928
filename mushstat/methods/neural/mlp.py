"""The multilayer perceptron. One run of training covers every number of epochs."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.matrix import ModelMatrix, dummy_matrix
from mushstat.errors import MushstatError, show
from mushstat.methods.method import Grid, Method, Parameter, Params, Training
from mushstat.methods.neural import network
from mushstat.methods.neural.network import History, Layer
from mushstat.methods.scikit_learn.dense import (
    SCALE,
    Scaling,
    check_size,
    learn_scaling,
    scale_values,
    shuffle_cases,
)

MAX_UNITS = 4_096
DEFAULTS: Grid = {
    "hidden": [(64, 32)],
    "dropout": [0.2],
    "learning_rate": [0.01],
    "momentum": [0.9],
    "batch_size": [32],
    "validation": [0.1],
}
# The longest default run takes about this many steps, within these numbers of epochs.
DEFAULT_STEPS = 6_000
EPOCH_RANGE = (16, 160)


@dataclass(frozen=True, eq=False)
class Perceptron:
    """The network as it stood after each candidate's epochs, and the longest run's history."""

    scaling: Scaling
    networks: tuple[list[Layer], ...]
    history: History

    def predict(self, x: ModelMatrix) -> Floats:
        """Probabilities by candidate, row and class."""
        matrix = self.scaling(x)
        return np.exp([network.forward(layers, matrix)[-1] for layers in self.networks])


def _fit(training: Training[ModelMatrix], candidates: Sequence[Params]) -> Perceptron:
    params, stops = candidates[0], [candidate["epochs"] for candidate in candidates]
    rng = np.random.default_rng(training.seed)
    scaling = learn_scaling(training.x, training.counts.sum(axis=1), params["scale"])
    matrix = scaling(training.x)
    aside = _set_aside(training.counts, params["validation"], rng)
    kept = training.counts - aside
    saved, figures = {}, []
    with np.errstate(over="ignore", invalid="ignore"):
        for epoch, layers in enumerate(_train(matrix, kept, params, max(stops), rng), start=1):
            output = network.forward(layers, matrix)[-1]
            _check_finite(output, params)
            figures.append([f for c in (kept, aside) for f in network.loss_and_accuracy(output, c)])
            if epoch in stops:
                saved[epoch] = deepcopy(layers)
    history = History(np.arange(1, len(figures) + 1), *np.array(figures).T)
    return Perceptron(scaling, tuple(saved[stop] for stop in stops), history)


def _set_aside(counts: Ints, share: float, rng: np.random.Generator) -> Ints:
    """The validation cases by row and class: that share of each class, rounded down."""
    return np.column_stack(
        [rng.multivariate_hypergeometric(cases, int(share * cases.sum())) for cases in counts.T]
    )


def _train(
    matrix: Floats, counts: Ints, params: Params, epochs: int, rng: np.random.Generator
) -> Iterator[list[Layer]]:
    """The one network, after each epoch."""
    widths = [matrix.shape[1], *_hidden_widths(params["hidden"]), counts.shape[1]]
    layers = network.initial_layers(widths, rng)
    velocities = [Layer(np.zeros_like(weights), np.zeros_like(bias)) for weights, bias in layers]
    n_batches = math.ceil(counts.sum() / params["batch_size"])
    for _ in range(epochs):
        cases = np.divmod(shuffle_cases(counts.ravel(), rng), counts.shape[1])
        # Batches are as even as can be: a last one of a case or two would jolt the weights.
        for rows, labels in np.array_split(np.array(cases), n_batches, axis=1):
            masks = network.dropout_masks(layers, len(rows), params["dropout"], rng)
            slopes = network.gradients(layers, matrix[rows], labels, masks)
            network.descend(layers, velocities, slopes, params["learning_rate"], params["momentum"])
        yield layers


def _check_finite(output: Floats, params: Params) -> None:
    if not np.isfinite(output).all():
        raise MushstatError(
            f"The network diverged with learning_rate={show(params['learning_rate'])} and "
            f"scale={show(params['scale'])}. Lower the rate, or scale the columns."
        )


def _hidden_widths(hidden: object) -> list[int]:
    widths = list(hidden) if isinstance(hidden, tuple | list) else [hidden]
    whole = [int(w) for w in widths if isinstance(w, Integral) and not isinstance(w, bool)]
    if not whole or len(whole) < len(widths) or not 1 <= min(whole) <= max(whole) <= MAX_UNITS:
        raise MushstatError(
            f"hidden must give each layer's width, from 1 to {MAX_UNITS:,}, as in "
            f"grid={{'hidden': [(32, 16)]}}; got {show(hidden)}."
        )
    return whole


def _grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    given = {**DEFAULTS, **chosen}
    widest = max(max(_hidden_widths(hidden)) for hidden in given["hidden"])
    check_size("mlp", training.cases, max(len(training.x.columns), widest))
    batches = math.ceil(training.counts.sum() / max(given["batch_size"]))
    longest = int(np.clip(DEFAULT_STEPS // batches, *EPOCH_RANGE))
    epochs = [longest // part for part in (16, 8, 4, 2, 1)]
    return {"epochs": epochs, **DEFAULTS, "scale": scale_values(training.x, chosen)}


MLP = Method(
    "mlp",
    "Neural network: ReLU layers with dropout, softmax, stochastic gradient descent",
    dummy_matrix,
    _grid,
    _fit,
    (
        Parameter("epochs", "whole", low=1, simpler="low", meaning="passes through the data"),
        Parameter("hidden", "any", meaning="units in each hidden layer"),
        Parameter("dropout", "real", high=0.99, simpler="high"),
        Parameter("learning_rate", "real", low=1e-12),
        Parameter("momentum", "real", high=0.999),
        Parameter("batch_size", "whole", low=1),
        Parameter("validation", "real", high=0.5),
        SCALE,
    ),
    path="epochs",
    title="the neural network",
    plots=("history",),
)
