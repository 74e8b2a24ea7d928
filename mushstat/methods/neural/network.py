"""A feed-forward network in NumPy: ReLU layers, dropout, softmax, and descent with momentum."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats, Ints


class Layer(NamedTuple):
    """Weights by input and output, and a bias for each output; or a gradient of that shape."""

    weights: Floats
    bias: Floats


@dataclass(frozen=True, eq=False)
class History:
    """Mean cross-entropy and accuracy at the end of each epoch, measured without dropout.

    The validation figures are NaN where no cases were set aside.
    """

    epoch: Ints
    training_loss: Floats
    training_accuracy: Floats
    validation_loss: Floats
    validation_accuracy: Floats


def initial_layers(widths: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """Glorot's uniform weights and zero biases, for `widths` from the inputs to the classes."""
    return [
        Layer(rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)), np.zeros(shape[1]))
        for shape in pairwise(widths)
    ]


def dropout_masks(
    layers: Sequence[Layer], n_rows: int, dropout: float, rng: np.random.Generator
) -> list[Floats]:
    """For each hidden layer, 0 where a unit is dropped and ``1 / (1 - dropout)`` elsewhere."""
    shapes = [(n_rows, len(layer.bias)) for layer in layers[:-1]]
    return [(rng.random(shape) >= dropout) / (1 - dropout) for shape in shapes]


def forward(layers: Sequence[Layer], x: Floats, masks: Sequence[Floats] = ()) -> list[Floats]:
    """Each layer's input, and last the log probabilities. Without `masks` nothing is dropped."""
    signals = [x]
    for depth, (weights, bias) in enumerate(layers[:-1]):
        hidden = np.maximum(signals[-1] @ weights + bias, 0)
        signals.append(hidden * masks[depth] if masks else hidden)
    logits = signals[-1] @ layers[-1].weights + layers[-1].bias
    logits -= logits.max(axis=1, keepdims=True)
    return [*signals, logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))]


def gradients(
    layers: Sequence[Layer], x: Floats, labels: Ints, masks: Sequence[Floats]
) -> list[Layer]:
    """The gradient of the batch's mean cross-entropy, by back-propagation."""
    *inputs, log_probabilities = forward(layers, x, masks)
    error = np.exp(log_probabilities)
    error[np.arange(len(labels)), labels] -= 1
    error /= len(labels)
    found = []
    for depth in reversed(range(len(layers))):
        found.append(Layer(inputs[depth].T @ error, error.sum(axis=0)))
        if depth:
            error = (error @ layers[depth].weights.T) * (inputs[depth] > 0) * masks[depth - 1]
    return found[::-1]


def descend(
    layers: Sequence[Layer],
    velocities: Sequence[Layer],
    slopes: Sequence[Layer],
    learning_rate: float,
    momentum: float,
) -> None:
    """One step, in place: ``velocity = momentum * velocity - learning_rate * gradient``."""
    for parts in zip(layers, velocities, slopes, strict=True):
        for values, velocity, slope in zip(*parts, strict=True):
            velocity *= momentum
            velocity -= learning_rate * slope
            values += velocity


def loss_and_accuracy(log_probabilities: Floats, counts: Ints) -> tuple[float, float]:
    """Over the cases that `counts` gives by row and class; NaN if there are none."""
    n_cases = counts.sum()
    if n_cases == 0:
        return np.nan, np.nan
    right = counts[np.arange(len(counts)), log_probabilities.argmax(axis=1)].sum()
    return float(-np.sum(counts * log_probabilities) / n_cases), float(right / n_cases)
