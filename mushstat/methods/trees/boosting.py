"""Growing boosted trees with LightGBM, and copying them into our own arrays.

LightGBM sees only ranks, codes and standardised targets. Nothing of it outlives a fit.
"""

import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, TypeVar

import lightgbm
import numpy as np

from mushstat.arrays import Array, Floats
from mushstat.design.features import Column, Features
from mushstat.kernels import walking
from mushstat.kernels.walking import Trees
from mushstat.methods.method import Params, Training
from mushstat.methods.trees import cart

R = TypeVar("R")

# One tree in this many takes the best cuts. The others choose among random cuts, one for each
# column (Geurts, Ernst and Wehenkel 2006), which smooths the sum.
CYCLE = 3
# Each tree sees this share of the columns.
COLUMN_SHARE = 0.7
# A leaf's step is shrunk as if this many more cases lay in it, with no error.
PRIOR_CASES = 5
# Newton's step is unbounded where a mean is near 0, so it is held to this on the log scale.
LARGEST_STEP = 4.0
# LightGBM counts lines whatever their weights, so a heavy line is cut into several: into single
# cases, until there are about this many.
FEWEST_LINES = 4_000
# A trial stops when this many cycles have brought no gain.
PATIENCE = 8


@dataclass(frozen=True, eq=False)
class Problem:
    """Cases whose `y` is a standardised target, and the loss to lower.

    Attributes
    ----------
    objective
        LightGBM's name for the loss.
    baseline
        Each score before any tree. An offset that `training` still has is added to it.
    information
        The loss's curvature there, for one case of mean weight.
    """

    training: Training[Features]
    objective: str
    baseline: tuple[float, ...]
    information: float

    @property
    def is_trivial(self) -> bool:
        """Whether no tree could split the cases."""
        y, columns = self.training.cases.y, self.training.x.values
        return not (len(y) and np.ptp(y) and any(np.ptp(column) for column in columns))


def grow(
    problem: Problem, params: Params, sizes: Sequence[int]
) -> tuple[tuple[Trees, ...], tuple[int, ...]]:
    """The trees of each score, and how many there were after each of `sizes` rounds.

    A round that finds no split adds no tree.
    """
    if problem.is_trivial:
        return (), (0,) * len(sizes)
    x, width = problem.training.x, len(problem.baseline)

    def job(stop: threading.Event) -> tuple[tuple[Trees, ...], tuple[int, ...]]:
        booster, cuts = _start(problem, params)
        kept = [booster.current_iteration() for _ in islice(_rounds(booster, stop), max(sizes))]
        texts = booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]
        trees = tuple(_copy(texts[score::width], x, cuts) for score in range(width))
        return trees, tuple(kept[size - 1] for size in sizes)

    return _in_own_thread(job)


def best_round(problem: Problem, params: Params, most: int) -> tuple[float, int]:
    """The least loss on a quarter of the cases while learning from the rest, and its round."""
    learnt, held = (replace(problem, training=part) for part in problem.training.hold_out(1 / 4))
    if learnt.is_trivial or not len(held.training.cases):
        return 0.0, 0

    def job(stop: threading.Event) -> tuple[float, int]:
        booster, cuts = _start(learnt, params)
        data = _dataset(held, cuts).set_reference(booster.train_set)
        data.params = booster.train_set.params
        booster.add_valid(data, "held")
        best = math.inf, 0
        for done in islice(_rounds(booster, stop), 0, most, CYCLE):
            best = min(best, (booster.eval_valid()[0][2], done))
            if done > 1.2 * best[1] + PATIENCE * CYCLE:
                break
        return best

    return _in_own_thread(job)


def _in_own_thread(job: Callable[[threading.Event], R]) -> R:
    """LightGBM keeps its verbosity by thread, so silencing it here leaves the user's as it was."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(job, stop).result()
        finally:
            stop.set()


def _rounds(booster: lightgbm.Booster, stop: threading.Event) -> Iterator[int]:
    for done in count():
        if stop.is_set():
            return
        if done % CYCLE < 2:
            # A reset restarts the generator of each column, from the seed plus its position.
            seed = int(np.random.SeedSequence([booster.params["seed"], done]).generate_state(1)[0])
            booster.reset_parameter({"extra_trees": done % CYCLE > 0, "extra_seed": seed >> 2})
        booster.update()
        yield done + 1


def _start(problem: Problem, params: Params) -> tuple[lightgbm.Booster, list[Floats]]:
    """A booster with no trees, and for each column the cut that follows each rank."""
    x = problem.training.x
    cuts = [
        _cuts(column, values) for column, values in zip(x.layout.columns, x.values, strict=True)
    ]
    data = _dataset(problem, cuts)
    data.params = _settings(problem, params, np.asarray(data.get_label()).size)
    return lightgbm.Booster(dict(data.params), data), cuts


def _cuts(column: Column, values: Array) -> Floats:
    distinct = np.unique(values) if column.kind == "numeric" else np.arange(len(column.levels))
    middle = distinct[:-1] / 2 + distinct[1:] / 2
    return np.where(middle < distinct[1:], middle, distinct[:-1])


def _dataset(problem: Problem, cuts: Sequence[Floats]) -> lightgbm.Dataset:
    """Lines of ranks, since LightGBM takes tiny numbers for 0. A factor's ranks are its codes."""
    x, cases, width = problem.training.x, problem.training.cases, len(problem.baseline)
    # The losses are linear in y, so a line holds a row's mean. Only classes past two stay apart.
    keys = cases.row if width == 1 else cases.row * width + cases.y
    _, first, line = np.unique(keys, return_index=True, return_inverse=True)
    weight, size = np.bincount(line, cases.total_weight), np.bincount(line, cases.count)
    y = np.bincount(line, cases.total_weight * cases.y) / weight if width == 1 else cases.y[first]
    unit = max(size.sum() / max(len(size), FEWEST_LINES), 1)
    pieces = np.maximum(np.rint(size / unit), 1).astype(np.int64)
    rows = cases.row[first].repeat(pieces)
    ranks = np.empty((len(rows), len(cuts)), order="F")
    for i, values in enumerate(x.values):
        ranks[:, i] = np.searchsorted(cuts[i], values)[rows]
    offset = np.zeros(len(rows)) if x.offset is None else x.offset[rows]
    return lightgbm.Dataset(
        ranks,
        y.repeat(pieces),
        weight=(weight / pieces).repeat(pieces),
        init_score=np.add.outer(problem.baseline, offset).ravel(),
        categorical_feature=np.flatnonzero(cart.split_kinds(x.layout) != walking.CUT).tolist(),
    )


def _settings(problem: Problem, params: Params, n_lines: int) -> dict[str, Any]:
    n_cases = int(problem.training.cases.count.sum())
    min_leaf, lines_per_case = min(params["min_leaf"], n_cases), n_lines / n_cases
    return {
        "objective": problem.objective,
        "num_class": len(problem.baseline),
        "learning_rate": params["learning_rate"],
        "num_leaves": min(params["leaves"], n_lines + 1),
        "min_data_in_leaf": int(min_leaf * lines_per_case),
        # Half a case less, so that rounding does not refuse a leaf of just that size.
        "min_sum_hessian_in_leaf": (min_leaf - 0.5) * problem.information,
        "lambda_l2": PRIOR_CASES * problem.information,
        "max_delta_step": 0 if problem.objective == "regression" else LARGEST_STEP,
        "poisson_max_delta_step": 1e-9,
        "feature_fraction": COLUMN_SHARE,
        # LightGBM's defaults for factors would leave those of a small table unused.
        "max_cat_to_onehot": 8,
        "cat_smooth": min(5, n_cases / 50) * lines_per_case,
        "min_data_per_group": math.ceil(min(50, n_cases / 20) * lines_per_case),
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "use_missing": False,
        "seed": int(np.random.SeedSequence(problem.training.seed).generate_state(1)[0] >> 1),
        "deterministic": True,
        "force_col_wise": True,
        # Its number of threads is one setting for the process, so fits at once must agree on it.
        # The user's next call to train or predict sets it anew.
        "num_threads": 1,
        "verbosity": -1,
    }


def _copy(texts: Sequence[str], x: Features, cuts: Sequence[Floats]) -> Trees:
    """Trees from LightGBM's account of them, which numbers splits from 0 and leaves from -1."""
    kinds = cart.split_kinds(x.layout).tolist()
    rules = [each.view(np.int64) for each in cuts]
    roots, levels, means = [], list[int](), list[float]()
    nodes: list[tuple[int, int, int]] = []
    for text in texts:
        tree = {key: values.split() for key, values in re.findall(r"(\w+)=(.*)", text)}
        root, columns = len(nodes), [int(column) for column in tree["split_feature"]]
        splits, order = [], [0 if columns else -1]
        for i, column in enumerate(columns):
            children = [int(tree["left_child"][i]), int(tree["right_child"][i])]
            threshold = int(float(tree["threshold"][i]))
            if kinds[column] == walking.CUT:
                rule = int(rules[column][threshold])
            else:
                children.reverse()  # Its set of levels goes left, and ours right.
                rule = _level_rule(tree, threshold, kinds[column], levels)
            splits.append((column, root + len(order), rule))
            order += children
        nodes += [splits[i] if i >= 0 else (walking.LEAF, 0, len(means) + ~i) for i in order]
        means += map(float, tree["leaf_value"])
        roots.append(root)
    return Trees(
        np.array(roots, np.int64),
        np.array(nodes, walking.NODE),
        np.array(levels, np.uint32),
        np.array(means),
    )


def _level_rule(tree: dict[str, list[str]], place: int, kind: int, levels: list[int]) -> int:
    """The rule for one of a tree's sets of levels, which come as bits in 32-bit words."""
    first, last = map(int, tree["cat_boundaries"][place : place + 2])
    mask = sum(int(word) << 32 * i for i, word in enumerate(tree["cat_threshold"][first:last]))
    if kind == walking.MASK:
        return mask - (mask >> 63 << 64)
    listed = [level for level, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]
    levels += [len(listed), *listed]
    return len(levels) - len(listed) - 1
