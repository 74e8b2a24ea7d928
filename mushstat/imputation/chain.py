"""Chained equations that are compatible with the analysis model (Bartlett and others 2015).

A missing value is drawn in proportion to two things: its probability given the other columns, and
the likelihood of its case's response under the analysis model, with every interaction, transform
and spline. Both are worked out for each of its candidates, so nothing is ever rejected.
"""

import math
from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.columns import where_missing
from mushstat.errors import MushstatError
from mushstat.families.categorical import Cumulative
from mushstat.families.family import Family
from mushstat.imputation.design import (
    Design,
    Product,
    values_of,
)
from mushstat.imputation.groups import Clusters
from mushstat.imputation.incomplete import Incomplete
from mushstat.imputation.models import (
    Conditional,
    Generalised,
    Nominal,
    Observations,
    Ordinal,
    independent_columns,
)
from mushstat.imputation.support import (
    needs_tail,
)
from mushstat.imputation.targets import Target, find_units

# Candidates are tried for so many rows at a time that their terms have about this many values.
BATCH_VALUES = 2**20
# A chain runs until this share of its start is left, or for the most sweeps.
MEMORY = 0.01
LEAST_SWEEPS, MOST_SWEEPS = 5, 40
# With this many complete rows for each column, aliasing among them is no accident.
ROWS_TO_TELL = 3


class Chain:
    """The state of the Gibbs sampler.

    A case with no response says nothing through it, so the response is drawn last, elsewhere.
    """

    def __init__(self, data: Incomplete, random: np.random.Generator) -> None:
        self.data, self.random, self.targets = data, random, list[Target]()
        values = {name: values_of(column) for name, column in data.columns.items()}
        for name, column in data.columns.items():
            if not (known := ~where_missing(column)).all():
                units = find_units(values[name], known, data.count, data.clusterings)
                target = Target(name, data.support(name), units, values[name], known, random)
                values[name] = target.values[units.codes]
                self.targets += [target] * bool(len(target.missing) and target.support.width > 1)
        terms = data.terms()
        candidates = {target.name: target.support.values.ravel() for target in self.targets}
        design = Design([term for kind in terms for term in kind], values, candidates, len(data.y))
        shared = [*terms.analysed, *terms.informing, *terms.offsets, *terms.plain]
        for target in self.targets:
            others = (t for t in shared if not any(target.name in block.reads for block in t))
            target.learn(design.matrix, design.columns_of(others), data.clusterings)
        columns = design.columns_of([*terms.analysed, *terms.informing, *terms.modifying])
        self.design, self.offsets = design, design.columns_of(terms.offsets)[1:]
        self.columns = self._spanning(columns, data.is_labelled)
        self._check_estimable(terms.analysed)
        self.model = _response_model(data, self.sample())

    def _check_estimable(self, analysed: list[Product]) -> None:
        """Refuse a term whose effect only imputed values could show: it would be made up."""
        data, design, layout = self.data, self.design, self.data.blueprint.layout
        inputs = (column for name, column in data.columns.items() if name in data.blueprint.inputs)
        has_gap = np.any([np.zeros(len(data.y), bool), *map(where_missing, inputs)], axis=0)
        columns = design.columns_of(analysed)
        unlabelled = np.setdiff1d(
            self._spanning(columns, data.is_labelled | ~has_gap), self.columns
        )
        implied = columns[:0]
        if np.sum(~has_gap) >= ROWS_TO_TELL * len(columns):
            implied = np.setdiff1d(self.columns, self._spanning(columns, ~has_gap))
        for term, sources in zip(analysed, layout.terms, strict=True):
            name, own = ":".join(layout.columns[s].name for s in sources), design.columns_of([term])
            if np.isin(own, unlabelled).any():
                raise MushstatError(
                    f"The response is missing in every case of some level of {name!r}, so nothing "
                    "can be imputed for that level. Merge it with another, or drop its rows."
                )
            # A term that is aliased on its own only has a level that no complete case has.
            is_implied = len(term) == 1 and np.isin(own, implied).any()
            if is_implied and len(self._spanning(own, ~has_gap)) == len(own):
                raise MushstatError(
                    f"Wherever they are all observed, earlier terms determine {name!r}, and "
                    "imputing them one by one would break that tie. Leave it out."
                )

    def _spanning(self, columns: Ints, rows: Bools) -> Ints:
        """Those of the matrix's columns that earlier ones do not span in these rows."""
        return np.asarray(columns[independent_columns(self.design.matrix[columns][:, rows])])

    @property
    def n_sweeps(self) -> int:
        """How many sweeps make the chain forget its state, by the share that it draws."""
        share = max((len(t.missing) / t.units.cases.sum() for t in self.targets), default=MEMORY)
        # A sweep keeps about the fraction of missing information, which may exceed that share.
        needed = math.log(MEMORY) / math.log(math.sqrt(share)) * (1 + bool(self.data.clusterings))
        return min(max(math.ceil(needed), LEAST_SWEEPS), MOST_SWEEPS)

    def burn_in(self) -> None:
        """Reach the stationary distribution, and settle which numbers may leave their range."""
        self.run(2 * self.n_sweeps)
        for target in self.targets:
            if target.allowed[target.support.side != 0].any():
                self._settle_tails(target)
        self.run(self.n_sweeps)

    def branch(self, random: np.random.Generator) -> Self:
        """A chain that goes its own way from here."""
        twin = copy(self)
        twin.random, twin.design, twin.model = random, self.design.copy(), copy(self.model)
        twin.targets = [target.copy() for target in self.targets]
        return twin

    def run(self, n_sweeps: int) -> None:
        """Draw every parameter and every missing value, so many times."""
        for _ in range(n_sweeps):
            self.model.redraw(self.sample(), self.random)
            for target in self.targets:
                target.redraw_model(self.design.matrix, self.random)
                self._impute(target)

    def sample(self) -> Observations:
        """What the response's model learns from."""
        data, matrix = self.data, self.design.matrix
        count = data.count * data.is_labelled * 1.0
        offset = matrix[self.offsets].sum(axis=0) if len(self.offsets) else 0.0
        return Observations(matrix[self.columns], data.y, count, count * data.weight, offset)

    def _impute(self, target: Target) -> None:
        for units, rows, place in self._batches(target, target.missing):
            tried = target.support.sample(len(units), self.random)
            log_posterior, shifts = self._log_posterior(target, units, rows, place, tried)
            picked = draw_classes(log_posterior, self.random)
            chosen = tried[np.arange(len(units)), picked]
            target.assign(units, chosen)
            self.design.assign(target.name, rows, chosen[place])
            if (position := target.units.position) is not None:
                effects = self.model.effects[position]
                values = effects.values.copy()
                values[:, units] -= np.nan_to_num(shifts[:, np.arange(len(units)), picked])
                self.model.set_effects(position, effects._replace(values=values))

    def _batches(self, target: Target, units: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Some of the units at a time: those, their rows, and each row's place among them."""
        widest = self.design.widest(target.name)
        codes, width = target.units.codes, target.support.width * max(widest, self.model.n_blocks)
        n_rows = len(units) * len(codes) / len(target.units.cases)
        for batch in np.array_split(
            units, min(math.ceil(n_rows * width / BATCH_VALUES), len(units))
        ):
            if target.units.position is None:
                yield batch, batch, np.arange(len(batch))
            else:
                rows = np.flatnonzero(np.isin(codes, batch))
                yield batch, rows, np.searchsorted(batch, codes[rows])

    def _log_posterior(
        self, target: Target, units: Ints, rows: Ints, place: Ints, tried: Ints
    ) -> tuple[Floats, Floats]:
        """By unit and candidate; and by block too, what each would take from a group's effect.

        A group's own value is drawn along with a shift in its effect, which could otherwise
        absorb whatever value the group began with.
        """
        data, model, matrix = self.data, self.model, self.design.matrix
        slopes = np.zeros((model.n_blocks, len(matrix)))
        slopes[:, self.columns], slopes[:, self.offsets] = model.slopes(model.theta), 1
        change = self.design.changes(target.name, rows, tried[place], slopes)
        log_posterior = target.log_priors(units, tried)
        shifts: Floats = np.empty(0)
        if (position := target.units.position) is not None:
            values, spread, reliability = model.effects[position]
            means = (
                np.array([_totals(block, place, True) for block in change])
                / np.bincount(place)[:, None]
            )
            shifts = reliability[:, units, None] * means
            change -= shifts[:, place]
            moved = (values[:, units, None] - shifts) / spread[:, None, None]
            log_posterior = log_posterior - (moved**2).sum(axis=0) / 2
        eta = change + (slopes @ matrix[:, rows] + model.group_offset(rows))[:, :, None]
        y = np.repeat(data.y[rows], tried.shape[1])
        losses = model.loss(y, eta.reshape(len(eta), -1), model.theta).reshape(eta.shape[1:])
        weight = (data.weight * data.is_labelled)[rows, None] / model.dispersion
        return log_posterior - _totals(weight * losses, place, position is not None), shifts

    def _settle_tails(self, target: Target) -> None:
        sides, every = target.support.side, np.arange(len(target.values))
        beyond = np.empty((2, len(every)))
        for units, rows, place in self._batches(target, every):
            tried = target.support.sample(len(units), self.random)
            chances = _chances(self._log_posterior(target, units, rows, place, tried)[0])
            beyond[:, units] = [chances @ (sides == s) / chances.sum(axis=1) for s in (-1, 1)]
        is_additive, count = self.data.is_additive(target.name), target.units.cases
        below, above = (needs_tail(b, target.is_missing, count, is_additive) for b in beyond)
        target.allowed = np.array([below, True, above])[sides + 1]


def _totals(values: Floats, place: Ints, by_group: bool) -> Floats:
    """By unit, from values by row."""
    return Clusters(place).totals(values.T).T if by_group else values


def _chances(log_weights: Floats) -> Floats:
    """In proportion to each row's probabilities. An undefined candidate has none."""
    log_weights = np.where(np.isfinite(log_weights), log_weights, -1e300)
    return np.asarray(np.exp(log_weights - log_weights.max(axis=1, keepdims=True)))


def draw_classes(log_weights: Floats, random: np.random.Generator) -> Ints:
    """A column for each row, with chances in proportion to the weights."""
    totals = np.cumsum(_chances(log_weights), axis=1)
    return np.asarray((totals <= totals[:, -1:] * random.random((len(totals), 1))).sum(axis=1))


def _response_model(data: Incomplete, sample: Observations) -> Conditional:
    if isinstance(data.family, Family):
        return Generalised(sample, data.clusterings, data.family)
    kind = Ordinal if isinstance(data.family, Cumulative) else Nominal
    return kind(sample, data.clusterings, data.family.n_classes)
