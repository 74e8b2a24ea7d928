"""A stratified sample of units, and the design-based variance of totals over it.

Units are taken as drawn with replacement within strata. With ``n`` units in a stratum, its part in
the variance of a total is ``n / (n - 1)`` times the sum of squares of the units' totals about their
mean. Any smooth estimate gets its variance as the total of its influence values (Binder 1983).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats, Ints

# NumPy deals quickest by listing the cases, while there are no more than this for each line.
FEW_ALIKE = 8


@dataclass(frozen=True, eq=False)
class SurveyDesign:
    """How the `count` cases of each line were sampled. The lines may be only a domain.

    Attributes
    ----------
    weight
        The sampling weight of one case, or None if all weigh the same.
    group
        Codes of the sampling units, each within one stratum; None if each case is a unit.
    stratum_size
        How many units the line's stratum has in the whole sample. Those outside the domain count
        for the variance, with totals of 0.
    """

    count: Ints
    weight: Floats | None
    group: Ints | None
    stratum: Ints
    stratum_size: Ints

    def take(self, lines: Ints | Bools) -> "SurveyDesign":
        """The domain of the given lines."""
        weight = None if self.weight is None else self.weight[lines]
        group = None if self.group is None else self.group[lines]
        return SurveyDesign(
            self.count[lines], weight, group, self.stratum[lines], self.stratum_size[lines]
        )

    @property
    def case_weight(self) -> Floats:
        """`weight`, or ones."""
        return np.ones(len(self.count)) if self.weight is None else self.weight

    @property
    def n_units(self) -> int:
        """The units that have a case in the domain."""
        return int(self._units[2].sum())

    @property
    def n_strata(self) -> int:
        """The strata that have a case in the domain."""
        return int(self._strata.max()) + 1

    @property
    def df(self) -> int:
        """The design's degrees of freedom."""
        return self.n_units - self.n_strata

    @property
    def members(self) -> sparse.csr_array:
        """What makes each unit's total from a value for one case of each line.

        Without groups, one row stands for all the cases of a line.
        """
        unit = self._units[0]
        cases = np.ones(len(unit)) if self.group is None else self.count * 1.0
        return sparse.csr_array((cases, (unit, np.arange(len(unit)))))

    @property
    def factors(self) -> Floats:
        """What multiplies the square of each row of `members`."""
        _, line, alike = self._units
        return np.asarray(alike * (self.stratum_size / (self.stratum_size - 1))[line])

    @property
    def centring(self) -> sparse.csr_array:
        """As `members`, for the strata's totals, so scaled that their squares are subtracted."""
        scaled = self.count / np.sqrt(self.stratum_size - 1.0)
        return sparse.csr_array((scaled, (self._strata, np.arange(len(scaled)))))

    def covariance(self, values: sparse.csr_array) -> Floats:
        """Of the weighted totals of columns that hold a value for each line's cases."""
        weighted = sparse.diags_array(self.case_weight) @ values
        units, strata = self.members @ weighted, self.centring @ weighted
        squares = units.T @ sparse.diags_array(self.factors) @ units
        return np.asarray((squares - strata.T @ strata).toarray())

    def half_samples(self, n_draws: int, random: np.random.Generator) -> Floats:
        """The cases by line and draw, where a draw takes half of each stratum's units.

        Twice its total has the design's variance (McCarthy 1969), or a little more where a stratum
        has an odd number of units.
        """
        unit, _, alike = self._units
        drawn = np.empty((len(alike), n_draws))
        for members, rows in self._by_stratum():
            # Events out of trials can make more cases than the stratum has rows.
            size = max(rows, inside := int(alike[members].sum()))
            pack = np.append(alike[members], size - inside)
            method: Literal["count", "marginals"] = (
                "count" if size <= FEW_ALIKE * len(pack) else "marginals"
            )
            half = random.multivariate_hypergeometric(pack, size // 2, n_draws, method=method)
            is_other_half = random.random((n_draws, 1)) < 0.5
            drawn[members] = np.where(is_other_half, pack - half, half).T[:-1]
        return drawn if self.group is None else drawn[unit] * self.count[:, None]

    @cached_property
    def _strata(self) -> Ints:
        return np.unique(self.stratum, return_inverse=True)[1]

    @cached_property
    def _units(self) -> tuple[Ints, Ints, Ints]:
        """Each line's row of `members`; and for each of those, a line and the units that it is."""
        if self.group is None:
            return np.arange(len(self.count)), np.arange(len(self.count)), self.count
        _, line, unit = np.unique(self.group, return_index=True, return_inverse=True)
        return unit, line, np.ones(len(line), dtype=np.int64)

    def _by_stratum(self) -> Iterator[tuple[Ints, int]]:
        """Each stratum's rows of `members`, and its size."""
        line = self._units[1]
        for members in positions_by_code(self._strata[line]):
            yield members, int(self.stratum_size[line[members[0]]])


def positions_by_code(codes: Ints) -> list[Ints]:
    """For each code that occurs, in order, where it does."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
