"""Design-based tests of whether a variable differs between groups, each with its effect size.

Each takes the `design`, and each of its lines' value and group. Every code from 0 up occurs. As in
R's ``svyttest``, a difference is the second group's less the first's.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse, special

from mushstat.arrays import Floats, Ints
from mushstat.stats.differences import Difference
from mushstat.stats.survey import SurveyDesign

# The covariance of a table's shares has the square of this many entries.
MOST_CELLS = 2_000
# A variance under this share of a simple random sample's is rounding: the strata hide it.
DEGENERATE = 1e-10


def compare_levels(design: SurveyDesign, level: Ints, group: Ints, df: int) -> Difference:
    """Pearson's test with Rao and Scott's (1984) second-order correction: R's ``svychisq``.

    `df` is the design's, with the cases that lack a value.
    """
    shape, weight = (level.max() + 1, group.max() + 1), design.count * design.case_weight
    cell, n_cells = np.ravel_multi_index((level, group), shape), int(np.prod(shape))
    shares = np.bincount(cell, weight, n_cells) / weight.sum()
    table = shares.reshape(shape)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0))
    pearson = float(((table - expected) ** 2 / expected).sum())
    found = Difference(effect="Cramér's V", effect_size=np.sqrt(pearson / (min(shape) - 1)))
    if n_cells > MOST_CELLS or df < 1:
        return found
    # The contrasts of the log shares that are 0 under independence.
    contrasts = np.kron(*(linalg.helmert(n).T for n in shape))
    gradients = contrasts / np.where(shares > 0, shares, np.inf)[:, None]
    centred = gradients - shares @ gradients
    totals = design.covariance(_by_code(cell, np.ones(len(cell)), n_cells))
    variance = centred.T @ totals @ centred / weight.sum() ** 2
    effects = np.linalg.pinv(contrasts.T @ gradients, hermitian=True) @ variance
    if not (trace := np.trace(effects)) > DEGENERATE / design.count.sum():
        return found
    above = trace**2 / np.sum(effects * effects.T)
    return _f_test(found, "Rao-Scott", pearson / trace, above, above * df)


def compare_numbers(design: SurveyDesign, values: Floats, group: Ints) -> Difference:
    """The t-test of two weighted means, as R's ``svyttest``; `compare_ranks` for more groups."""
    if group.max() > 1:
        return compare_ranks(design, np.unique(values, return_inverse=True)[1], group)
    values = (values - values[0]) / np.ptp(values)
    weight = design.count * design.case_weight
    means = _means(design, values, group)
    within = np.average((values - means[group]) ** 2, weights=weight)
    effect = Difference(
        effect="Cohen's d", effect_size=np.diff(means)[0] / np.sqrt(within or np.nan)
    )
    return _compare_means(effect, "Design-based t", design, values, group)


def compare_ranks(design: SurveyDesign, level: Ints, group: Ints) -> Difference:
    """Lumley and Scott's (2013) test of the mean population ranks: R's ``svyranktest``."""
    weight = design.count * design.case_weight
    shares = np.bincount(level, weight) / weight.sum()
    ranks = (shares.cumsum() - shares / 2 - 0.5)[level]
    means = _means(design, ranks, group)
    if len(means) == 2:
        effect = Difference(effect="Rank-biserial r", effect_size=2 * np.diff(means)[0])
        return _compare_means(effect, "Design-based Mann-Whitney", design, ranks, group)
    explained = weight @ means[group] ** 2 / (weight @ ranks**2)
    effect = Difference(effect="Epsilon squared", effect_size=explained)
    return _compare_means(effect, "Design-based Kruskal-Wallis", design, ranks, group)


def _compare_means(
    effect: Difference, name: str, design: SurveyDesign, values: Floats, group: Ints
) -> Difference:
    """Wald's test that all the groups have one mean: t for two, and F for more."""
    means, sizes = (
        _means(design, values, group),
        np.bincount(group, design.count * design.case_weight),
    )
    n_tested, influence = len(means) - 1, (values - means[group]) / sizes[group]
    contrasts = np.diff(np.eye(len(means)), axis=0)
    variance = contrasts @ design.covariance(_by_code(group, influence, len(means))) @ contrasts.T
    df, gaps = design.df - n_tested, contrasts @ means
    if df < 1 or np.linalg.eigvalsh(variance)[0] <= DEGENERATE * values.var() / design.count.sum():
        return effect
    if n_tested > 1:
        ratio = float(gaps @ np.linalg.solve(variance, gaps)) / n_tested
        return _f_test(effect, name, ratio, n_tested, df)
    t = gaps.item() / np.sqrt(variance.item())
    return replace(effect, test=name, statistic=t, df=df, p_value=2 * special.stdtr(df, -abs(t)))


def _f_test(effect: Difference, name: str, ratio: float, df: float, below: float) -> Difference:
    p_value = special.fdtrc(df, below, ratio)
    return replace(effect, test=name, statistic=ratio, df=df, df_denominator=below, p_value=p_value)


def _means(design: SurveyDesign, values: Floats, group: Ints) -> Floats:
    weight = design.count * design.case_weight
    return np.asarray(np.bincount(group, weight * values) / np.bincount(group, weight))


def _by_code(codes: Ints, values: Floats, n_codes: int) -> sparse.csr_array:
    """A row for each value, which stands in the column of its code."""
    return sparse.csr_array((values, codes, np.arange(len(codes) + 1)), (len(codes), n_codes))
