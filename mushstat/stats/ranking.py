"""What happens as the cut-off falls: the counts behind ROC and precision-recall curves."""

from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Array, Floats
from mushstat.stats.agreement import Agreement, ratio


@dataclass(frozen=True, eq=False)
class Sweep:
    """The cases at or above each distinct score, from the highest score down."""

    threshold: Floats
    events: Floats
    others: Floats

    def area(self) -> float:
        """The AUC: the chance that an event outscores another case, a tie counting half."""
        ordered = np.trapezoid(np.append(0, self.events), np.append(0, self.others))
        return float(ratio(ordered, self.events[-1] * self.others[-1]))

    def agreement(self) -> Agreement:
        """The confusion table at each threshold."""
        missed, rejected = self.events[-1] - self.events, self.others[-1] - self.others
        return Agreement.of(np.array([[rejected, self.others], [missed, self.events]]), positive=1)


def sweep_class(probability: Floats, counts: Array, event: int) -> Sweep:
    """One class against the rest, from probabilities and cases by row and class."""
    score, events = probability[:, event], counts[:, event]
    others = np.einsum("rc->r", counts) - events
    order = np.argsort(score)[::-1]
    ranked = score[order]
    ends_tie = np.ones(len(ranked), dtype=bool)
    ends_tie[:-1] = ranked[1:] != ranked[:-1]
    above = (cases[order].cumsum(dtype=float)[ends_tie] for cases in (events, others))
    return Sweep(ranked[ends_tie], *above)


def areas(scores: Floats, events: Array, others: Array) -> Floats:
    """`Sweep.area` for each line of `scores`, all at once."""
    order = np.argsort(scores)
    ranked = np.take_along_axis(scores, order, axis=1)
    differs = ranked[:, 1:] != ranked[:, :-1]
    # The other cases ranked before each row's tie, and those ranked after it.
    passed = others.take(order).cumsum(axis=1, dtype=float)[:, :-1]
    below = np.maximum.accumulate(passed * differs, axis=1)
    above = np.maximum.accumulate(((others.sum() - passed) * differs)[:, ::-1], axis=1)[:, ::-1]
    hits = events.take(order).astype(float)
    lead = np.vecdot(hits[:, 1:], below) - np.vecdot(hits[:, :-1], above)
    pairs = float(events.sum()) * float(others.sum())
    return ratio(pairs + lead, 2 * pairs)
