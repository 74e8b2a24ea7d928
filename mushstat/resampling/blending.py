"""Stacking (Breiman 1996): the weights of tuned methods, from their out-of-fold predictions.

A blend that is scored on the predictions that chose its members' settings and its weights is
flattered twice. So for each fold both choices are made again without that fold's cases, and the
blend's own out-of-fold predictions follow those choices. Nothing is fitted again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import Cases, CaseTable
from mushstat.errors import MushstatError
from mushstat.methods.blend import BlendModel, with_settings
from mushstat.methods.method import Method
from mushstat.resampling.folds import Fold
from mushstat.resampling.selection import Scores
from mushstat.resampling.study import Tuned
from mushstat.stats.losses import log_losses, poisson_deviances, squared_errors
from mushstat.stats.metrics import METRICS, Scorer

# The weights maximise the likelihood times the product of their powers to this, a Dirichlet prior
# that keeps them near equal until the cases show a difference.
PRIOR = 2.0
# A log link can extrapolate past this, and the square would overflow.
WILDEST = 1e150
LOSSES = {"classes": log_losses, "numbers": squared_errors, "counts": poisson_deviances}


class _Part(NamedTuple):
    """Some `lines` of the cases, as they were held out in one repeat."""

    repeat: int
    lines: Ints


def check_can_blend(method: Method[Any], cases: Cases, folds: Sequence[Fold]) -> None:
    """Refuse folds that leave no other cases from which to choose the weights for one of them."""
    ever_held = np.count_nonzero((cases.fold >= 0).any(axis=0))
    if not folds or any(np.count_nonzero(fold.held_out(cases)) == ever_held for fold in folds):
        raise MushstatError(
            f"Method {method.name!r} weighs its members on some held-out cases and is scored on "
            "others, so it needs at least two folds. Use cv=5, and give a test set to evaluate()."
        )


@dataclass(frozen=True, eq=False)
class Blender:
    """Tuned members, the cases and folds that they share, and the rules of the search."""

    members: Sequence[Tuned]
    table: CaseTable
    folds: Sequence[Fold]
    metric: str
    select: str

    def blend(self, method: Method[Any]) -> Tuned:
        """The blend of the members' final models. Its one candidate is their weights."""
        members, parts = self.members, self._parts
        weights = self._weigh([each.out_of_fold[each.best] for each in members], parts).tolist()
        held_out = np.full_like(members[0].out_of_fold[members[0].best], np.nan)
        for position, part in enumerate(parts):
            held_out[part] = self._cross_fit(position)
        return Tuned(
            with_settings(method, {each.method.name: each.params for each in members}),
            ({each.method.name: w for each, w in zip(members, weights, strict=True)},),
            self._summarise(self._score([held_out], parts), parts),
            0,
            {0: held_out},
            BlendModel(method.members, tuple(each.model for each in members), tuple(weights)),
            self.table.outcome.width,
        )

    @cached_property
    def _parts(self) -> list[_Part]:
        return [_Part(f.repeat, np.flatnonzero(f.held_out(self.table.cases))) for f in self.folds]

    @cached_property
    def _by_fold(self) -> list[Floats]:
        return [self._score(list(each.out_of_fold.values()), self._parts) for each in self.members]

    def _cross_fit(self, position: int) -> Floats:
        """A fold's predictions, under the settings and weights that the other cases choose."""
        held, parts = self._parts[position], self._parts
        beside = [i for i, part in enumerate(parts) if part.repeat == held.repeat and i != position]
        if beside:
            others, scores = [parts[i] for i in beside], [s[..., beside] for s in self._by_fold]
        else:  # A splitter's test sets may overlap, and each is then a repeat of its own.
            others = [_Part(part.repeat, np.setdiff1d(part.lines, held.lines)) for part in parts]
            others = [part for part in others if len(part.lines)]
            scores = [self._score(list(each.out_of_fold.values()), others) for each in self.members]
        chosen = [
            list(member.out_of_fold.values())[self._choose(self._summarise(each, others))]
            for member, each in zip(self.members, scores, strict=True)
        ]
        return np.tensordot(self._weigh(chosen, others), [each[held] for each in chosen], 1)

    def _choose(self, scores: Scores) -> int:
        if np.isnan(scores.mean).all():
            return int(scores.loss.argmin())
        return scores.choose(METRICS[self.metric].sign, self.select)

    def _score(self, stacks: Sequence[Floats], parts: Sequence[_Part]) -> Floats:
        """The metric and the tie-break loss, each by candidate and part."""
        cases, outcome = self.table.cases, self.table.outcome
        represented = cases.represented
        scorers = (
            Scorer(
                [self.metric, outcome.tie_loss],
                np.array([stack[part] for stack in stacks]),
                np.arange(len(part.lines)),
                cases.y[part.lines],
                represented[part.lines],
                outcome.event_output,
            )
            for part in parts
        )
        return np.stack([scorer.estimates for scorer in scorers], axis=-1)

    def _summarise(self, scores: Floats, parts: Sequence[_Part]) -> Scores:
        cases, singles = self.table.cases, None
        if all(cases.count[part.lines].sum() == 1 for part in parts):
            singles = cases.represented[np.concatenate([part.lines for part in parts])]
        return Scores.of_folds(self.metric, scores[0], scores[1], singles)

    def _weigh(self, stacks: Sequence[Floats], parts: Sequence[_Part]) -> Floats:
        """The likeliest weights of these predictions, on these parts."""
        from scipy.optimize import minimize

        cases, kind = self.table.cases, self.table.outcome.kind
        lines = np.concatenate([part.lines for part in parts])
        repeats = np.repeat([part.repeat for part in parts], [len(part.lines) for part in parts])
        predicted = np.array([stack[repeats, lines] for stack in stacks]).clip(-WILDEST, WILDEST)
        row, y, share = np.arange(len(lines)), cases.y[lines], cases.represented[lines]
        share, n_cases = share / share.sum(), cases.count[np.unique(lines)].sum()

        def cost(logits: Floats) -> float:
            log_weights = special.log_softmax(logits)
            loss = share @ LOSSES[kind](np.tensordot(np.exp(log_weights), predicted, 1), row, y)
            if kind != "classes":  # The dispersion is profiled out, so the units do not matter.
                loss = np.log(max(loss, np.finfo(float).tiny)) / 2
            return float(n_cases * loss - PRIOR * log_weights.sum())

        found = minimize(cost, np.zeros(len(stacks)), jac="3-point", tol=1e-3)
        return np.asarray(special.softmax(found.x))
