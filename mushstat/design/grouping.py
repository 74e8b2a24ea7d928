"""The groups of a random term: those that training saw, and which of them a row is in."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import codes_of, levels_of, to_factor, used_levels
from mushstat.data.distinct import distinct_rows
from mushstat.data.labels import find_levels
from mushstat.formula.variables import Variable


@dataclass(frozen=True, eq=False)
class Grouping:
    """The combinations of some variables' labels that occur in training, in sorted order.

    Attributes
    ----------
    levels
        Each variable's labels.
    members
        For each variable, each group's position among its `levels`.
    """

    variables: tuple[Variable, ...]
    levels: tuple[tuple[Hashable, ...], ...]
    members: tuple[Ints, ...]

    @property
    def name(self) -> str:
        """As in ``school:class``."""
        return ":".join(variable.name for variable in self.variables)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        """Each group's label. Those of several variables are joined by colons."""
        parts = [
            [levels[at] for at in members.tolist()]
            for levels, members in zip(self.levels, self.members, strict=True)
        ]
        if len(parts) == 1:
            return tuple(parts[0])
        return tuple(":".join(map(str, group)) for group in zip(*parts, strict=True))

    def encode(self, values: Sequence[pd.Series]) -> Ints:
        """Each row's group, or -1, given each variable's values."""
        n_groups, stacked = len(self.members[0]), []
        for each, levels, members in zip(values, self.levels, self.members, strict=True):
            factor = to_factor(each)
            found = np.append(find_levels(levels_of(factor).tolist(), levels), -1)
            stacked.append(np.concatenate([members, found[codes_of(factor)]]))
        position, example = distinct_rows(stacked, len(stacked[0]))
        group = np.full(len(example), -1, np.int32)
        group[position[:n_groups]] = np.arange(n_groups)
        return group[position[n_groups:]]


def learn_grouping(variables: tuple[Variable, ...], values: Sequence[pd.Series]) -> Grouping:
    """From the training rows, none of which lacks a label."""
    factors = [used_levels(to_factor(each)) for each in values]
    example = distinct_rows(factors, len(factors[0])).example
    levels = tuple(tuple(levels_of(factor).tolist()) for factor in factors)
    return Grouping(variables, levels, tuple(codes_of(factor)[example] for factor in factors))
