"""Imputing the response, from the analysis model as a chain last drew it."""

from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.families.family import NegativeBinomial
from mushstat.imputation.chain import Chain, draw_classes
from mushstat.imputation.models import Categorical, Generalised
from mushstat.imputation.support import needs_tail

# A residual is lent by a case within this share of all cases, or this many, in order of means.
NEAR_SHARE, NEAREST = 0.025, 5
N_TRIALS = 20


@dataclass(frozen=True, eq=False)
class Choices:
    """The values that the response's column may take, in order of the `y` that each gives.

    Attributes
    ----------
    count
        The observed cases that have each. It is 0 past the ends of their range.
    is_y
        Whether the column is y itself. A count then need not be one that was observed.
    """

    values: Array
    y: Array
    count: Ints
    is_y: bool


def settle_tails(chain: Chain, choices: Choices) -> Choices:
    """Without the values past an end of the observed range, unless missing ones must lie there."""
    model, data, observed = chain.model, chain.data, choices.y[choices.count > 0]
    if choices.count.all() or not isinstance(model, Generalised):
        return choices
    beyond = np.zeros((2, len(data.y)))
    for _ in range(N_TRIALS):
        y = _draw_numbers(chain, model, choices)
        beyond += np.array([y < observed[0], y > observed[-1]]) / (N_TRIALS + 1)
    below, above = (needs_tail(each, ~data.is_labelled, data.count, False) for each in beyond)
    kept = (below | (choices.y >= observed[0])) & (above | (choices.y <= observed[-1]))
    return replace(
        choices, values=choices.values[kept], y=choices.y[kept], count=choices.count[kept]
    )


def draw_response(chain: Chain, choices: Choices) -> Array:
    """The response's column in the rows that lack it."""
    model, random, missing = chain.model, chain.random, ~chain.data.is_labelled
    model.redraw(sample := chain.sample(), random)
    eta = model.predictor(sample)[:, missing]
    if isinstance(model, Categorical):
        return _with_class(draw_classes(model.log_probabilities(eta), random), choices, random)
    assert isinstance(model, Generalised)
    if model.family.distribution == "binomial" and np.isin(choices.y, (0, 1)).all():
        is_event = random.random(missing.sum()) < model.family.link.inverse(eta[0])
        return _with_class(is_event, choices, random)
    y = _draw_numbers(chain, model, choices)[missing]
    if choices.is_y and _are_counts(model, choices):
        return y
    # One of the two choices around y, at random, so that y is their mean.
    place = np.interp(y, choices.y, np.arange(len(choices.y)))
    return np.asarray(choices.values[(place + random.random(len(place))).astype(int)])


def _are_counts(model: Generalised, choices: Choices) -> bool:
    is_whole = not np.any(choices.y[choices.count > 0] % 1)
    return is_whole and model.family.distribution in ("poisson", "negative_binomial")


def _draw_numbers(chain: Chain, model: Generalised, choices: Choices) -> Floats:
    """A y for every row."""
    family = model.family
    mean = np.clip(family.link.inverse(model.predictor(chain.sample())[0]), *family.support)
    if _are_counts(model, choices):
        return _draw_counts(model, mean, chain.data.weight, chain.random)
    return _with_residuals(chain, model, mean)


def _with_class(labels: Array, choices: Choices, random: np.random.Generator) -> Array:
    """The value of a random observed case of each class."""
    ends = np.append(0, np.cumsum(choices.count))
    low, high = (ends[np.searchsorted(choices.y, labels, side)] for side in ("left", "right"))
    return choices.values[np.searchsorted(ends, random.integers(low, high), "right") - 1]


def _draw_counts(
    model: Generalised, mean: Floats, weight: Floats, random: np.random.Generator
) -> Floats:
    """Poisson counts, with as much gamma noise in their means as gives the model's variance."""
    mean = np.clip(mean, 1e-12, 1e15)
    if isinstance(model.family, NegativeBinomial):
        shape = np.full(len(mean), model.family.theta)
    else:
        shape = mean / np.maximum(model.dispersion / weight - 1, 1e-9)
    return np.asarray(random.poisson(random.gamma(shape) * mean / shape), dtype=float)


def _with_residuals(chain: Chain, model: Generalised, mean: Floats) -> Floats:
    """Each mean, plus the residual of a case with a similar one (Schenker and Taylor 1996)."""
    data, random, family, sample = chain.data, chain.random, model.family, chain.sample()
    eta = model.slopes(model.mode) @ sample.x + sample.offset + model.group_offset()
    fitted = family.link.inverse(eta[0])
    donors = random.permutation(np.flatnonzero(data.is_labelled))
    donors = donors[np.argsort(fitted[donors], kind="stable")]
    ends = np.append(0, np.cumsum(data.count[donors]))
    low, high = (ends[np.searchsorted(fitted[donors], fitted, side)] for side in ("left", "right"))
    reach = np.maximum(max(NEAREST, int(NEAR_SHARE * ends[-1])) - (high - low) // 2, 0)
    rank = random.integers(np.maximum(low - reach, 0), np.minimum(high + reach, ends[-1]))
    lender = donors[np.searchsorted(ends, rank, "right") - 1]
    ratio = (
        family.variance(mean) / family.variance(fitted[lender]) * data.weight[lender] / data.weight
    )
    # Residuals are smaller than errors, by the parameters that were fitted to them.
    ratio *= ends[-1] / max(ends[-1] - model.width, 1)
    return np.asarray(mean + (data.y - fitted)[lender] * np.sqrt(np.nan_to_num(ratio, nan=1)))
