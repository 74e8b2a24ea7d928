"""Held-out probabilities beside the truth: what every evaluation starts from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mushstat.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """Probabilities for cells of alike cases.

    Metrics pool the repeats. A bootstrap draws a case once, with all its repeats.

    Attributes
    ----------
    probability
        By repeat, cell and class. New data are one repeat. NaN where a repeat never held the
        cell out.
    y, count, group
        Each cell's class, number of cases, and group code if there are groups.
    positive
        The event's position, or None for more than two classes.
    fold
        By repeat and cell, the fold that held the cell out; None for new data.
    are_copies
        Whether `group` marks sets of copied rows, and not groups that the user named.
    """

    probability: Floats
    y: Ints
    count: Ints
    group: Ints | None
    positive: int | None
    fold: Ints | None = None
    are_copies: bool = False

    @property
    def n_classes(self) -> int:
        """The number of classes, present or not."""
        return int(self.probability.shape[2])

    @property
    def units(self) -> str:
        """What a bootstrap draws, in words."""
        return "cases" if self.group is None else "distinct rows" if self.are_copies else "groups"

    @property
    def lack_pairs(self) -> bool:
        """Whether there are several classes, but no fold holds out two, as in leave-one-out."""
        cell, _ = self.entries()
        kinds = np.unique(self.folds().astype(np.int64) * self.n_classes + self.y[cell])
        return len(kinds) == self.n_folds and len(np.unique(kinds % self.n_classes)) > 1

    @property
    def n_folds(self) -> int:
        """The number of models that made the predictions."""
        return len(np.unique(self.folds()))

    @property
    def class_sizes(self) -> Floats:
        """The cases of each class."""
        return np.bincount(self.y, self.count, self.n_classes).astype(float)

    def take(self, cells: Ints) -> Self:
        """The given cells, with their groups numbered afresh."""
        group, fold = self.group, self.fold
        return replace(
            self,
            probability=self.probability[:, cells],
            y=self.y[cells].astype(np.int64),
            count=self.count[cells],
            group=None if group is None else np.unique(group[cells], return_inverse=True)[1],
            fold=None if fold is None else fold[:, cells],
        )

    def predicted(self) -> Self:
        """The cells that have cases and a prediction."""
        is_held = ~np.isnan(self.probability[:, :, 0]).all(axis=0)
        return self.take(np.flatnonzero(is_held & (self.count > 0)))

    def entries(self) -> tuple[Ints, Floats]:
        """The cell and the probabilities of each prediction that was made."""
        repeat, cell = self._made()
        return cell, self.probability[repeat, cell].astype(float, copy=False)

    def pooled(self) -> tuple[Floats, Ints]:
        """Probabilities and cases by row and class, with a row for each prediction."""
        cell, probability = self.entries()
        counts = np.zeros(probability.shape, dtype=np.int64)
        counts[np.arange(len(cell)), self.y[cell]] = self.count[cell]
        return probability, counts

    def folds(self) -> Ints:
        """A number for the model that made each of `entries`."""
        repeat, cell = self._made()
        if self.fold is None:
            return repeat
        return repeat * (int(self.fold.max()) + 1) + self.fold[repeat, cell]

    def _made(self) -> tuple[Ints, ...]:
        return np.nonzero(~np.isnan(self.probability[:, :, 0]))
