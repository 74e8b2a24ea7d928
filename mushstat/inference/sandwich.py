"""The sandwich and the jackknife, from any model's scores and information, case by case.

All is in standard parameters: those in which the whole information is the identity. A group's
own information H then has eigenvalues from 0 to 1, its leverages. If s is its score, one Newton
step without the group moves the estimates by ``inverse(I - H) @ s``. Those moves make the
jackknife covariance that is known as CR3, or as HC3 where each case is a group.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.linear.covariance import Covariance, Errors, Test
from mushstat.stats.survey import SurveyDesign

# A leverage this near to 1 is a direction of which the other groups say nothing.
ROUNDING = 1e-8
# Groups with no greater leverage count as alike for the degrees of freedom: they have 100 or more.
LIGHT = 0.01
# The level of the test whose critical value sets the degrees of freedom.
MATCHED_LEVEL = 0.95
BATCH_VALUES = 2**20
# A robust standard error under this share of the model's is a zero: the groups say nothing.
DEGENERATE = 1e-6
# The share of a variance that single groups may decide: rounding's, or more in a mean of all cases.
DECIDED = 1e-10
DECIDED_AVERAGE = 0.1


class Contributions(NamedTuple):
    """What one case of each line adds to a fit, with the line's `counts` of cases and its `group`.

    `scores` has a row for each line. `information` has the same number of rows for each line in
    turn, whose outer products add up to its information. `unseen` is added to the sum of the
    scores' outer products, for cases that belong to no group. With a `design`, the groups are its
    sampling units.
    """

    scores: ModelMatrix
    information: ModelMatrix
    counts: Ints
    group: Ints | None
    unseen: Floats | None = None
    design: SurveyDesign | None = None


@dataclass(frozen=True, eq=False)
class Leverages:
    """How the information is shared among the groups, which decides the degrees of freedom.

    Attributes
    ----------
    axes, odds, starts
        The eigenvectors of each heavy group's H as rows, ``h / (1 - h)`` for each leverage h, and
        where each group's rows start.
    light
        The sum of ``H @ inverse(I - H)`` over the other groups.
    """

    axes: Floats
    odds: Floats
    starts: Ints
    light: Floats
    n_groups: int

    @cached_property
    def principal_axes(self) -> Floats:
        """Orthonormal columns, from the direction that the groups share best to the worst."""
        return np.linalg.eigh(self.light + self.axes.T * self.odds @ self.axes).eigenvectors

    def degrees_of_freedom(self, tested: Floats) -> float:
        """The denominator's, for the F test of the orthonormal columns `tested`; t's for one.

        They are G - 1 at most. Where a few groups carry the estimate, they are those that give
        the 5% critical value of Hansen's adjusted jackknife test, which allows for the bias and
        the spread of the variance. NaN if the groups are too few for so many columns.

        A joint test takes Hotelling's form. On Satterthwaite's degrees of freedom that is far too
        cautious for unequal groups, and on those of the matching t it is too bold, so it takes
        their mean. For one column the choice changes nothing.
        """
        n_tested, most = tested.shape[1], self.n_groups - 1
        if n_tested > most:
            return np.nan
        inflation, wishart = self._moments(tested)
        alone = special.fdtri(1, wishart, MATCHED_LEVEL) / inflation
        middle = (wishart + max(wishart, _matching_df(1, alone, max(most - 1, 1)))) / 2
        if not (rest := middle - n_tested + 1) > 0:
            return np.nan
        hotelling = special.fdtri(n_tested, rest, MATCHED_LEVEL) * middle / rest
        critical = alone * hotelling / special.fdtri(1, middle, MATCHED_LEVEL)
        return _matching_df(n_tested, critical, most)

    def _moments(self, tested: Floats) -> tuple[float, float]:
        """The jackknife's mean over the true variance, and Satterthwaite's degrees of freedom.

        Both are under the model. The moves of groups g and h then have the covariance
        ``-B[g].T @ B[h]``, and one group's ``tested.T @ B[g]``, for ``B = H / (I - H) @ tested``.
        """
        n_tested, n_heavy = tested.shape[1], len(self.starts) - 1
        along = self.axes @ tested
        mean = along.T * self.odds @ along + tested.T @ self.light @ tested
        variances, turn = np.linalg.eigh(mean)
        if variances[0] < ROUNDING:
            return np.nan, np.nan
        scale = turn / np.sqrt(variances)
        tested, weights = tested @ scale, along @ scale * self.odds[:, None]
        places, shape = np.arange(len(weights)), (n_heavy, len(weights))
        sums = (sparse.csr_array((w, places, self.starts), shape) for w in weights.T)
        b = np.stack([by_group @ self.axes for by_group in sums], axis=1)
        between = (
            _gram_size(b.reshape(n_heavy, tested.size))
            + _gram_size(b.reshape(-1, len(tested)))
            - _spread(b @ b.mT)
        )
        light = _spread(tested.T @ self.light @ tested) / max(self.n_groups - n_heavy, 1)
        spread = _spread(b @ tested) + between + light
        return variances.mean() * (1 - 1 / self.n_groups), n_tested * (n_tested + 1) / spread


@dataclass(frozen=True, eq=False, kw_only=True)
class Sandwich(Covariance):
    """A robust covariance, which gives no error where the groups cannot show one.

    Attributes
    ----------
    model_root
        The root of the model's own covariance.
    decided
        The part of that which single groups decide. Their residuals vanish along it, so they
        cannot show its variance, and `root` has the model's.
    leverages
        Those of the cluster jackknife, which then decide the degrees of freedom.
    """

    model_root: Floats
    decided: Floats
    leverages: Leverages | None

    @property
    def is_student(self) -> bool:
        """Whether tests are t and F, rather than normal and chi-squared."""
        return self.leverages is not None or super().is_student

    def row_errors(self, gradients: ModelMatrix) -> Errors:
        """A row's degrees of freedom are a harmonic mean of the principal axes'.

        Its own would take a pass over the groups.
        """
        (std_error, df), plain = super().row_errors(gradients), gradients.lengths(self.model_root)
        if self.leverages:
            axes = self.leverages.principal_axes
            by_axis = [self.leverages.degrees_of_freedom(axis[:, None]) for axis in axes.T]
            stretched = self.model_root @ axes / np.sqrt(np.nan_to_num(by_axis, nan=1))
            # Rounded, so that few quantiles need be found.
            with np.errstate(invalid="ignore"):
                df = np.round((plain / gradients.lengths(stretched)) ** 2, 2)
        alone = gradients.lengths(self.decided)
        return Errors(std_error, df).where(_is_shown(std_error, plain, alone, DECIDED))

    def wald_test(self, gradients: Floats, values: Floats) -> Test:
        """NaN also if the groups cannot test some combination of the `values`."""
        standard = np.linalg.solve(np.linalg.qr((gradients @ self.model_root).T).R.T, gradients)
        least = np.linalg.svd(standard @ self.root, compute_uv=False).min()
        is_shown = _is_shown(least, 1, np.linalg.norm(standard @ self.decided), DECIDED)
        return super().wald_test(gradients, np.where(is_shown, values, np.nan))

    def _is_known(self, std_error: Floats, gradients: Floats, of_averages: bool) -> Bools:
        plain, alone = (
            np.linalg.norm(gradients @ r, axis=1) for r in (self.model_root, self.decided)
        )
        return _is_shown(std_error, plain, alone, DECIDED_AVERAGE if of_averages else DECIDED)

    def _joint_df(self, gradients: Floats) -> float:
        if not self.leverages:
            return super()._joint_df(gradients)
        return self.leverages.degrees_of_freedom(np.linalg.qr((gradients @ self.model_root).T).Q)


def _is_shown(std_error: Floats, plain: Floats | float, alone: Any, decided: float) -> Bools:
    """`plain` is the model's standard error, and `alone` its part that single groups decide."""
    return np.asarray((std_error > DEGENERATE * plain) & (alone**2 <= decided * plain**2))


def sandwich(cases: Contributions, root: Floats, model: Covariance, *, jackknife: bool) -> Sandwich:
    """HC0, or with `jackknife` HC3; for G groups, times G / (G - 1) or (G - 1) / G.

    ``root @ root.T`` is the inverse information in the parameters of `cases`, and `model` is the
    same in those of the estimates. Without groups, each case is a group. Under a survey design,
    the scores are centred and counted within its strata.
    """
    width, is_grouped = len(root), cases.group is not None
    if cases.design:
        members, copies = cases.design.members, cases.design.factors
    elif cases.group is None:
        members, copies = sparse.eye_array(len(cases.counts), format="csr"), cases.counts * 1.0
    else:
        group = np.unique(cases.group, return_inverse=True)[1]
        members = sparse.csr_array((cases.counts * 1.0, (group, np.arange(len(group)))))
        n = members.shape[0]
        copies = np.full(n, (n - 1) / n if jackknife else n / max(n - 1, 1))
    scores, coded = cases.scores.mix(members).basis, cases.scores.coding @ root
    meat, light = np.zeros((2, width, width))
    if cases.unseen is not None:
        meat += root.T @ cases.unseen @ root
    if cases.design:
        by_stratum = cases.scores.mix(cases.design.centring).basis @ coded
        meat -= by_stratum.T @ by_stratum
    decided, heavy = [], []
    for groups, leverage, axes in _spectra(cases, root, members):
        is_decided = leverage > 1 - ROUNDING
        odds = np.where(is_decided, 0, leverage) / np.maximum(1 - leverage, ROUNDING)
        moves = scores[groups] @ coded
        if jackknife:
            moves += np.einsum("gr,grp->gp", odds * np.einsum("grp,gp->gr", axes, moves), axes)
        meat += moves.T * copies[groups] @ moves
        decided.append(axes[is_decided])
        if jackknife and is_grouped:
            is_heavy = odds.max(axis=1, initial=0) > LIGHT
            rows = (axes * np.sqrt(odds)[..., None])[~is_heavy]
            light += np.tensordot(rows, rows, ((0, 1), (0, 1)))
            is_kept = is_heavy[:, None] & (odds > ROUNDING)
            heavy.append((axes[is_kept], odds[is_kept], is_kept.sum(axis=1)[is_heavy]))
    alone = np.concatenate(decided).T
    variances, turn = np.linalg.eigh(meat + alone @ alone.T)
    leverages = None
    if heavy:
        axes, odds, ranks = map(np.concatenate, zip(*heavy, strict=True))
        leverages = Leverages(axes, odds, np.append(0, np.cumsum(ranks)), light, len(copies))
    robust = model.root @ turn * np.sqrt(np.maximum(variances, 0))
    return Sandwich(
        robust, model.df, model_root=model.root, decided=model.root @ alone, leverages=leverages
    )


def _spectra(
    cases: Contributions, root: Floats, members: sparse.csr_array
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Batches of groups of like size, with their leverages and, as rows, the axes of those."""
    basis, coded, width = cases.information.basis, cases.information.coding @ root, len(root)
    per_line = basis.shape[0] // len(cases.counts)
    by_row = sparse.kron(members, np.ones((1, per_line)), format="csr")
    sizes = np.diff(by_row.indptr)

    def rows_of(groups: Ints, places: Ints) -> Floats:
        """By group and place, the rows of its information, and zeros past its last."""
        is_real = places < sizes[groups, None]
        entries = np.where(is_real, by_row.indptr[groups, None] + places, 0)
        rows = (basis[by_row.indices[entries.ravel()]] @ coded).reshape(*entries.shape, width)
        return np.asarray(rows * (is_real * np.sqrt(by_row.data[entries]))[..., None])

    at_once = 1 + BATCH_VALUES // max(width, 1)
    size_class = np.ceil(2 * np.log2(sizes))
    for alike in (np.flatnonzero(size_class == each) for each in np.unique(size_class)):
        places = np.arange(sizes[alike].max())
        for groups in _batches(alike, 1 + at_once // len(places)):
            if len(places) < width:
                # A small group has few leverages, and the smaller Gram matrix gives them.
                rows = rows_of(groups, places)
                leverage, turn = np.linalg.eigh(rows @ rows.mT)
                axes = turn.mT @ rows / np.sqrt(np.maximum(leverage, ROUNDING**2))[..., None]
            else:
                parts = (rows_of(groups, part) for part in _batches(places, at_once))
                leverage, turn = np.linalg.eigh(sum(rows.mT @ rows for rows in parts))
                axes = turn.mT
            yield groups, np.maximum(leverage, 0), axes


def _matching_df(numerator: int, critical: float, most: int) -> float:
    """The denominator's degrees of freedom, up to `most`, at which F has this critical value."""
    if critical <= special.fdtri(numerator, most, MATCHED_LEVEL):
        return float(most)
    return float(special.fdtridfd(numerator, MATCHED_LEVEL, critical))


def _batches(values: Ints, size: int) -> list[Ints]:
    return np.split(values, range(size, len(values), size))


def _gram_size(rows: Floats) -> float:
    """The sum of squares of ``rows @ rows.T``, by way of the smaller Gram matrix."""
    return float(np.sum((rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows) ** 2))


def _spread(covariances: Floats) -> float:
    """The total variance of the entries of ``outer(u, u)``, for normal u of each covariance."""
    return float(np.sum(covariances**2) + np.sum(np.linalg.trace(covariances) ** 2))
