"""Random effects in an imputation model, through which a case borrows from its group."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.methods.linear.newton import inverse_root

# The standard deviations that effects may have, in units of the linear predictor's own spread.
SPREADS = np.geomspace(0.005, 3, 48)
LONGEST_STEP = 3


@dataclass(frozen=True, eq=False)
class Clusters:
    """Each row's group, numbered from 0, and what its effect multiplies: 1, or a slope's column."""

    codes: Ints
    slope: Floats | None = None

    @cached_property
    def n_groups(self) -> int:
        """The number of groups."""
        return int(self.codes.max()) + 1

    def totals(self, values: Floats, power: int = 1) -> Floats:
        """By line of `values` and group, their sum times a power of the slope's column."""
        values = values if self.slope is None else values * self.slope**power
        sums = [np.bincount(self.codes, line, self.n_groups) for line in values]
        return np.reshape(sums, (len(values), self.n_groups))

    def spread(self, effects: Floats, rows: Ints | slice) -> Floats:
        """What `effects`, by block and group, add to these rows' linear predictors."""
        added = effects[:, self.codes[rows]]
        return added if self.slope is None else added * self.slope[rows]

    def values_of(self, x: Floats) -> Floats:
        """By column of `x` and group, its mean, or its regression on the slope's column."""
        return self.totals(x) / np.maximum(self.totals(np.ones((1, len(self.codes))), 2), 1e-300)

    def between(self, x: Floats) -> Ints:
        """The columns of `x` that the effects could stand in for."""
        within = np.abs(x - self.spread(self.values_of(x), slice(None))).max(axis=1)
        return np.flatnonzero(within <= 1e-8 * np.abs(x).max(axis=1))


class Effects(NamedTuple):
    """A draw of the effects, by block and group, with their standard deviation by block.

    `reliability` is the share of an effect's variance that its group's own cases settle.
    """

    values: Floats
    spread: Floats
    reliability: Floats


def draw_effects(
    current: Floats,
    score: Floats,
    information: Floats,
    between: Floats,
    precision: Floats,
    unit: float,
    random: np.random.Generator,
) -> tuple[Floats, float, Floats, Floats]:
    """One block's `Effects`, and the change in the coefficients of the columns `between` groups.

    Each group's likelihood is taken as normal about its `current` effect, as in Breslow and
    Clayton (1993). The spread and those coefficients, which have this prior `precision`, are drawn
    with the effects integrated out, since a chain that held them fixed would hardly move.
    """
    information = np.maximum(information, 1e-9 / unit**2)
    estimate = current + score / information
    variances = (unit * SPREADS[:, None]) ** 2 + 1 / information
    log_posterior = np.log(SPREADS) - (np.log(variances) + estimate**2 / variances).sum(axis=1) / 2
    chosen = np.argmax(log_posterior + random.gumbel(size=len(SPREADS)))
    spread, weighted = unit * SPREADS[chosen], between / variances[chosen]
    root = inverse_root(weighted @ between.T + precision) if len(between) else precision
    change = root @ (weighted @ estimate @ root + random.standard_normal(len(root)))
    reliability, moved = spread**2 / variances[chosen], change @ between
    mean = reliability * (estimate - moved)
    mean = np.clip(mean, *(current - moved + side * LONGEST_STEP * unit for side in (-1, 1)))
    noise = np.sqrt(reliability / information) * random.standard_normal(len(mean))
    return mean + noise, spread, reliability, change
