"""Gradient boosting (Friedman 2001): a sum of small trees, each fitted to the errors so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from mushstat.arrays import Floats
from mushstat.design.cases import Cases
from mushstat.design.features import Features
from mushstat.errors import MushstatError
from mushstat.kernels.walking import Trees
from mushstat.methods.method import (
    ANY_OUTCOME,
    Grid,
    Method,
    Parameter,
    Params,
    Training,
    as_features,
)
from mushstat.methods.targets import TargetScale, learn_targets
from mushstat.methods.trees import cart
from mushstat.outcomes.classes import Classes

if TYPE_CHECKING:
    from mushstat.methods.trees.boosting import Problem

# For each distribution, LightGBM's name for its loss, and the scale on which the trees add up.
LOSSES = {
    "gaussian": ("regression", "identity"),
    "binomial": ("cross_entropy", "logit"),
    "multinomial": ("multiclass", "softmax"),
    "poisson": ("poisson", "log"),
    "negative_binomial": ("poisson", "log"),
    "gamma": ("gamma", "log"),
}
TREES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 400, 500, 700, 1000, 1500, 2000)
MIN_LEAF, SLOW_RATE, QUICK_RATE = 5, 0.05, 0.1
# Past this many distinct rows, a third and larger number of leaves is tried.
MAX_ROWS_FOR_SMALL_TREES = 5_000
# A number of leaves stays in the grid if its trial's loss is within this share of the best.
CLOSE_SECOND = 0.01
# The grid goes this many times as far as the trial did, measured in trees times their rate.
MARGIN, LEAST_REACH = 1.5, 5.0
# The slow rate is used if this many trees are enough for it.
MOST_SLOW_TREES = 400
# A trial grows at most this many trees.
TRIAL_TREES = 700


@dataclass(frozen=True)
class Scale:
    """Turns the sums of trees into probabilities or means.

    Attributes
    ----------
    link
        The scale on which the trees add up: ``"identity"``, ``"log"``, ``"logit"``, ``"softmax"``.
    baseline
        Each score before any tree.
    unit
        What the targets were divided by.
    positive
        For two classes, the position of the one whose log odds the score is.
    """

    link: str
    baseline: tuple[float, ...]
    unit: float
    positive: int | None
    targets: TargetScale

    def means(self, sums: Floats, offset: Floats | None) -> Floats:
        """By candidate, row and output, from sums by candidate, row and score."""
        scores = sums + self.baseline
        if self.link == "softmax":
            return np.asarray(special.softmax(scores, axis=2))
        if self.positive is not None:
            scores = scores if offset is None else scores + offset[:, None]
            return np.asarray(special.expit(scores * ((-1, 1) if self.positive else (1, -1))))
        if self.link != "identity":
            scores = np.exp(scores) if self.link == "log" else special.expit(scores)
        return self.targets.means(self.unit * scores, offset)


@dataclass(frozen=True, eq=False)
class BoostModel:
    """The trees of each score: one score, or one for each of three or more classes.

    A candidate is the first so many trees of each, and `sizes` says how many.
    """

    scale: Scale
    trees: tuple[Trees, ...]
    sizes: tuple[int, ...]
    threads: int

    def predict(self, x: Features) -> Floats:
        """Each candidate's probabilities or means. A tree is walked once for all of them."""
        sums = np.zeros((len(self.sizes), x.n_rows, len(self.scale.baseline)))
        stages = [
            [trees._replace(roots=trees.roots[start:stop])]
            for trees in self.trees
            for start, stop in pairwise((0, *self.sizes))
        ]
        if stages:
            steps = cart.sum_trees(stages, x, 1, self.threads)
            sums = steps.reshape(len(self.trees), *sums.shape[:2]).cumsum(axis=1).transpose(1, 2, 0)
        return self.scale.means(sums, x.offset)


def _fit(training: Training[Features], candidates: Sequence[Params]) -> BoostModel:
    from mushstat.methods.trees import boosting

    problem, scale = _pose(training)
    trees, sizes = boosting.grow(problem, candidates[0], [each["trees"] for each in candidates])
    return BoostModel(scale, trees, sizes, training.threads)


def _distribution(training: Training[Features]) -> str:
    """Whose loss is boosted. Where an offset can take a target out of its range, squared error."""
    outcome, has_offset = training.outcome, training.x.offset is not None
    name, link = outcome.family.distribution, outcome.family.link.name
    if outcome.kind != "classes":
        return "gaussian" if has_offset and (link != "log" or name == "binomial") else name
    if has_offset and (link != "logit" or outcome.width > 2):
        raise MushstatError(
            "Method 'boost' adds an offset on classes to the log odds of one of two. Use two "
            "classes with link='logit', or method='glm'."
        )
    return "binomial" if outcome.width == 2 else "multinomial"


def _pose(training: Training[Features]) -> tuple["Problem", Scale]:
    """The standardised problem, and the way back from its scores."""
    from mushstat.methods.trees.boosting import Problem

    x, outcome = training.x, training.outcome
    objective, link = LOSSES[_distribution(training)]
    cases, targets = learn_targets(training, centre=link == "identity")
    positive = outcome.positive if isinstance(outcome, Classes) else None
    if positive is None:
        x = replace(x, offset=None)  # It is in the targets now.
    else:
        cases = replace(cases, y=(cases.y == positive).astype(float))
    scores, unit, information = _before_trees(cases, link, outcome.width, x.offset)
    cases = cases if link == "softmax" else replace(cases, y=cases.y / unit)
    baseline = tuple(scores.tolist())
    problem = Problem(replace(training, x=x, cases=cases), objective, baseline, information)
    return problem, Scale(link, baseline, unit, positive, targets)


def _before_trees(
    cases: Cases, link: str, width: int, offset: Floats | None
) -> tuple[Floats, float, float]:
    """The best constant scores, the targets' unit, and the loss's curvature there."""
    weight, least = cases.total_weight / cases.total_weight.sum(), 0.5 / (cases.count.sum() + 1)
    if link == "softmax":
        shares = np.bincount(cases.y, weight, width)
        shares[shares == 0] = least
        return np.log(shares), 1.0, float(shares @ (1 - shares) / (width - 1))
    mean = float(weight @ cases.y)
    if link == "log":
        return np.zeros(1), mean or least, 1.0
    if link == "identity":
        unit = float(weight @ np.abs(cases.y - mean)) or 1.0
        return np.array([mean / unit]), unit, 1.0
    mean = mean if np.ptp(cases.y) else float(np.clip(mean, least, 1 - least))
    score = float(special.logit(mean))
    if offset is not None:
        from scipy.optimize import brentq

        shift = offset[cases.row]
        score = brentq(
            lambda at: weight @ special.expit(at + shift) - mean,
            score - shift.max() - 1,
            score - shift.min() + 1,
        )
    return np.array([score]), 1.0, mean * (1 - mean)


def _default_grid(training: Training[Features], chosen: Grid) -> Grid:
    """The leaves that did best in trials on 3/4 of the cases, and trees to beyond their best."""
    from mushstat.methods.trees.boosting import best_round

    problem, _ = _pose(training)
    n_rows, n_cases = training.x.n_rows, int(training.cases.count.sum())
    grid: Grid = {
        "leaves": [4, 16, 64] if n_rows > MAX_ROWS_FOR_SMALL_TREES else [4, 16],
        "learning_rate": [SLOW_RATE],
        "min_leaf": [min(MIN_LEAF, n_cases // 20 + 1)],
        **chosen,
    }
    if "trees" in chosen:
        return grid
    trial = {"learning_rate": QUICK_RATE, "min_leaf": min(grid["min_leaf"])}
    trials = {n: best_round(problem, {**trial, "leaves": n}, TRIAL_TREES) for n in grid["leaves"]}
    least, rounds = min(trials.values())
    if "leaves" not in chosen:
        close = least + CLOSE_SECOND * abs(least)
        grid = {**grid, "leaves": [n for n, (loss, _) in trials.items() if loss <= close]}
    reach = max(MARGIN * rounds * QUICK_RATE, LEAST_REACH)
    if "learning_rate" not in chosen and reach > MOST_SLOW_TREES * SLOW_RATE:
        grid = {**grid, "learning_rate": [QUICK_RATE]}
    rates = grid["learning_rate"]
    most = next((n for n in TREES if n >= reach / min(rates)), TREES[-1])
    fewest = most * min(rates) / max(rates) / 8
    return {**grid, "trees": [n for n in TREES if fewest <= n <= most]}


BOOST = Method(
    name="boost",
    title="gradient boosting",
    description="Gradient boosting: a sum of small trees, each fitted to the errors so far",
    encode=as_features,
    default_grid=_default_grid,
    fit=_fit,
    parameters=(
        Parameter(
            "leaves", "whole", low=2, high=4096, simpler="low", meaning="most leaves in a tree"
        ),
        Parameter(
            "learning_rate",
            "real",
            low=1e-4,
            high=1,
            simpler="low",
            meaning="share of each tree that is added",
        ),
        Parameter("trees", "whole", low=1, high=100_000, simpler="low"),
        cart.MIN_LEAF,
    ),
    path="trees",
    outcomes=ANY_OUTCOME,
    extras=("offset", "class_offset", "weights"),
)
