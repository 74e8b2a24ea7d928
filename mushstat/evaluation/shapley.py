"""Shapley values of any model, from its predictions alone.

A coalition's worth is the mean prediction over the training cases, when its players take the
explained row's values (Štrumbelj and Kononenko 2014; the interventional values of Lundberg and Lee
2017). Where every coalition on every training row is too much work, each draw takes one training
case and one order of the players, forwards and backwards (Mitchell, Cooper, Frank and Holmes 2022).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.design.blueprint import Blueprint
from mushstat.design.features import Features
from mushstat.design.new_rows import NewRows
from mushstat.errors import check_whole, warn
from mushstat.formula.variables import Variable, linked_variables
from mushstat.outcomes.classes import Classes
from mushstat.resampling.parallel import fitting_conditions, run_tasks
from mushstat.resampling.study import Study, Tuned

DRAWS, LEAST_DRAWS, MAX_DRAWS = 256, 16, 100_000
# Up to so many players, the default is exact if it takes at most so many predictions for a row.
FEW_PLAYERS, EXACT_PREDICTIONS = 6, 2**17
# Mixed rows are predicted in batches, which bounds the memory.
_ROWS_AT_ONCE, _VALUES_AT_ONCE = 2**15, 2**21
# A control costs the standard error a degree of freedom, and a rare level's would be unstable.
_DRAWS_FOR_A_CONTROL, _DRAWS_OF_A_LEVEL = 4, 5


class Players(NamedTuple):
    """Each player's name and columns of data, and the player of each of `Features.arrays`."""

    names: list[str]
    columns: list[tuple[str, ...]]
    of_array: list[int]


def find_players(blueprint: Blueprint) -> Players:
    """Predictors, offsets and groupings. Those that read a column in common are one player."""
    variables = [predictor.variable for predictor in blueprint.predictors]
    owners = [column.predictor for column in blueprint.layout.columns]
    for parts in _other_arrays(blueprint):
        columns = tuple(dict.fromkeys(name for part in parts for name in part.columns))
        owners.append(len(variables))
        variables.append(replace(parts[0], name=" + ".join(p.name for p in parts), columns=columns))
    blocks = sorted(linked_variables(variables))
    place = {member: at for at, block in enumerate(blocks) for member in block}
    read = [tuple(dict.fromkeys(c for at in b for c in variables[at].columns)) for b in blocks]
    names = [
        variables[block[0]].name if len(block) == 1 else " and ".join(own)
        for block, own in zip(blocks, read, strict=True)
    ]
    return Players(names, read, [place[owner] for owner in owners])


def _other_arrays(blueprint: Blueprint) -> list[tuple[Variable, ...]]:
    """The variables behind each of `Features.arrays` that is no predictor's."""
    formula = blueprint.formula
    return [*filter(None, [formula.offsets]), *(term.grouping for term in formula.random)]


def explanation(
    study: Study, rows: NewRows, draws: int | None = None, progress: bool | None = None
) -> pd.DataFrame:
    """The table that `Fit.explain` describes."""
    draws = None if draws is None else check_whole("draws", draws, LEAST_DRAWS, MAX_DRAWS)
    outcome, players = study.table.outcome, find_players(study.blueprint)
    event = outcome.positive if isinstance(outcome, Classes) else 0
    outputs = np.arange(outcome.width) if event is None else np.array([event])
    game = _Game(study.selected, study.population.features, players, outputs)
    scored = np.append(~np.isnan(study.selected.predict(rows.features)[:, 0]), False)
    rows = rows.only(scored[rows.position])
    with fitting_conditions():
        baseline, solve, n_draws = _choose_solver(study, game, draws)
        tasks = [(rows.features, at) for at in range(rows.features.n_rows)]
        solved = run_tasks(solve, tasks, study.n_jobs, progress, "Explaining", "row")
    shape = (len(solved), 2, len(players.names), len(outputs))
    values, errors = np.reshape(solved, shape).transpose(1, 0, 3, 2)
    baselines = np.broadcast_to(baseline[:, None], (*values.shape[:2], 1))
    last = "baseline"
    while last in players.names:
        last += "_"
    names = pd.Index([*players.names, last])
    if isinstance(outcome, Classes) and event is None:
        names = pd.MultiIndex.from_product([list(outcome.classes), names], names=["class", None])
    lines = np.concatenate([values, baselines], axis=2).reshape(len(solved), len(names))
    table = pd.DataFrame(rows.spread(lines), rows.index, names)
    typical = np.sqrt(np.square(errors).sum(axis=(0, 1)) / max(len(solved) * len(outputs), 1))
    table.attrs.update(
        exact=not n_draws,
        draws=n_draws,
        std_error=dict(zip(players.names, typical.tolist(), strict=True)),
        max_std_error=float(errors.max(initial=0)),
    )
    return table


@dataclass(frozen=True, eq=False)
class _Game:
    """A model's `outputs` on rows that mix an explained row with those of the `background`."""

    tuned: Tuned
    background: Features
    players: Players
    outputs: Ints

    @property
    def n_players(self) -> int:
        return len(self.players.names)

    def predict(self, x: Features) -> Floats:
        values = self.tuned.predict(x)
        if len(gaps := np.flatnonzero(np.isnan(values[:, 0]))):
            warn(
                "The explanation mixes rows into combinations that the data cannot estimate, and "
                "takes their aliased coefficients as 0. How the predictors concerned share their "
                "part is then arbitrary. Drop the aliased term, or merge levels."
            )
            values[gaps] = self.tuned.predict(x.take(gaps), in_gaps=True)
        return values[:, self.outputs]

    def play(
        self, new: Features, row: int, n_mixes: int, mixes: Callable[[Ints], tuple[Ints, Bools]]
    ) -> Floats:
        """The prediction for each mix.

        Given their numbers, `mixes` gives their background rows, and by player whether each takes
        the value of this `row`.
        """
        step = min(_ROWS_AT_ONCE, 1 + _VALUES_AT_ONCE // len(self.players.of_array))
        values = np.empty((n_mixes, len(self.outputs)))
        for start in range(0, n_mixes, step):
            donors, is_in = mixes(np.arange(start, min(start + step, n_mixes)))
            x = replace(self.background.take(donors), frequencies=new.frequencies)
            for mixed, own, player in zip(x.arrays, new.arrays, self.players.of_array, strict=True):
                mixed[is_in[player]] = own[row]
            values[start : start + step] = self.predict(x)
        return values


# From the new features and a row: its values, then their standard errors, by player and output.
_Solver = Callable[[Features, int], Floats]


def _choose_solver(study: Study, game: _Game, draws: int | None) -> tuple[Floats, _Solver, int]:
    """The baseline, the solver, and its number of draws, which is 0 if it is exact."""
    weights, n_players = study.population.represented, game.n_players
    shares = weights / weights.sum()
    fitted = game.predict(game.background)
    budget = 2 * n_players * (draws or DRAWS)
    if draws is None and n_players <= FEW_PLAYERS:
        budget = EXACT_PREDICTIONS
    if n_players < 2 or 2**n_players * len(shares) <= budget:
        return shares @ fitted, partial(_enumerate, game, shares, shares @ fitted), 0
    sample = _draw(game, shares, fitted, draws or DRAWS, np.random.default_rng(study.seed))
    return sample.weights @ sample.fitted, partial(_estimate, game, sample), len(sample.rows)


def _enumerate(game: _Game, shares: Floats, baseline: Floats, new: Features, row: int) -> Floats:
    """Shapley's formula, over every coalition and every training row."""
    n_players, n_rows = game.n_players, len(shares)
    players, coalitions = np.arange(n_players)[:, None], np.arange(2**n_players)
    worth = np.empty((len(coalitions), len(baseline)))
    worth[0], worth[-1] = baseline, game.predict(new.take(np.array([row])))[0]

    def mixes(numbers: Ints) -> tuple[Ints, Bools]:
        return numbers % n_rows, ((numbers // n_rows + 1) >> players) & 1 > 0

    if n_players > 1:
        values = game.play(new, row, (len(coalitions) - 2) * n_rows, mixes)
        worth[1:-1] = shares @ values.reshape(-1, n_rows, len(baseline))
    result = np.zeros((2, n_players, len(baseline)))
    for player in range(n_players):
        without = coalitions[(coalitions >> player) & 1 == 0]
        weights = 1 / (n_players * special.comb(n_players - 1, np.bitwise_count(without)))
        result[0, player] = weights @ (worth[without + 2**player] - worth[without])
    return result


class _Sample(NamedTuple):
    """The draws, which are the same for every explained row.

    Attributes
    ----------
    rows, fitted
        Each draw's training row, and its prediction.
    turns
        By draw and player, when the player joins.
    weights
        Each draw's in the mean. They give every control its mean over all the training cases.
    controls
        An orthonormal basis of the controls over the draws, the constant included.
    """

    rows: Ints
    fitted: Floats
    turns: Ints
    weights: Floats
    controls: Floats


def _draw(
    game: _Game, shares: Floats, fitted: Floats, n_draws: int, random: np.random.Generator
) -> _Sample:
    """Draw cases, and weight them as the regression estimator does (Deville and Särndal 1992)."""
    rows = random.choice(len(shares), n_draws, p=shares)
    turns = random.permuted(np.tile(np.arange(game.n_players), (n_draws, 1)), axis=1)
    columns, gaps = [np.ones(n_draws)], [1.0]
    for control in _controls(game.background, shares, fitted, n_draws):
        if len(columns) < n_draws // _DRAWS_FOR_A_CONTROL and np.ptp(drawn := control[rows]):
            columns.append((drawn - drawn.mean()) / drawn.std())
            gaps.append((shares @ control - drawn.mean()) / drawn.std())
    basis, sizes, axes = np.linalg.svd(np.column_stack(columns), full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]
    weights = basis[:, kept] @ (axes[kept] @ np.array(gaps) / sizes[kept])
    return _Sample(rows, fitted[rows], turns, weights / weights.sum(), basis[:, kept])


def _controls(x: Features, shares: Floats, fitted: Floats, n_draws: int) -> Iterator[Array]:
    """What is known of every training row: its predictions, its numbers and its common levels."""
    yield from fitted.T
    for column, values in zip(x.layout.columns, x.values, strict=True):
        if not column.levels:
            yield values
            continue
        for code in np.flatnonzero(np.bincount(values, shares) * n_draws >= _DRAWS_OF_A_LEVEL):
            if code != column.origin:
                yield (values == code).astype(float)


def _estimate(game: _Game, sample: _Sample, new: Features, row: int) -> Floats:
    """The mean over the draws of what each player adds as it joins."""
    n_draws, n_players = sample.turns.shape
    turns = np.concatenate([sample.turns, n_players - 1 - sample.turns])

    def mixes(numbers: Ints) -> tuple[Ints, Bools]:
        walk, step = np.divmod(numbers, n_players - 1)
        return sample.rows[walk % n_draws], turns.T[:, walk] <= step

    between = game.play(new, row, len(turns) * (n_players - 1), mixes)
    steps = np.diff(
        between.reshape(len(turns), n_players - 1, -1),
        axis=1,
        prepend=np.tile(sample.fitted, (2, 1))[:, None],
        append=np.tile(game.predict(new.take(np.array([row]))), (len(turns), 1))[:, None],
    )
    added = np.take_along_axis(steps, turns[..., None], axis=1).reshape(2, n_draws, -1).mean(axis=0)
    residuals = added - sample.controls @ (sample.controls.T @ added)
    leverage = np.minimum(np.square(sample.controls).sum(axis=1), 0.99)
    variance = (sample.weights**2 / (1 - leverage)) @ np.square(residuals)
    return np.array([sample.weights @ added, np.sqrt(variance)]).reshape(2, n_players, -1)
