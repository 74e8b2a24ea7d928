"""Tests of whether a variable differs between groups, each with its effect size.

Each takes a table of cases with a row for each value of the variable and a column for each
group, none of them empty. A difference is the first group's less the second's, as in R.
"""

from dataclasses import dataclass

import numpy as np
import pingouin
from scipy import stats

from mushstat.arrays import Floats, Ints
from mushstat.stats.associations import chi_squared, cramers_v
from mushstat.stats.crosstabs import as_crosstabs
from mushstat.stats.exact import exact_p_value, simulated_p_value
from mushstat.stats.weighted import weighted_mean, weighted_sd


@dataclass(frozen=True)
class Difference:
    """A test and an effect size, each by name. The default stands where nothing can be tested."""

    test: str = ""
    statistic: float = np.nan
    df: float = np.nan
    p_value: float = np.nan
    effect: str = ""
    effect_size: float = np.nan
    df_denominator: float = np.nan


def compare_levels(table: Ints) -> Difference:
    """Pearson's test without Yates' correction, or Fisher's where Cochran's rule forbids it.

    The rule is that no expected count is under 1, and at most a fifth are under 5.
    """
    tables = as_crosstabs(table)
    effect = "Cramér's V", float(cramers_v(tables)[0][0])
    expected = stats.contingency.expected_freq(table)
    if expected.min() >= 1 and (expected < 5).mean() <= 0.2:
        statistic, df = chi_squared(tables)[0], (table.shape[0] - 1) * (table.shape[1] - 1)
        return Difference("Chi-squared", statistic, df, stats.chi2.sf(statistic, df), *effect)
    if (p_value := exact_p_value(table)) is not None:
        return Difference("Fisher's exact", np.nan, np.nan, p_value, *effect)
    p_value = simulated_p_value(table)
    return Difference("Fisher's exact (simulated)", np.nan, np.nan, p_value, *effect)


def compare_ranks(table: Ints) -> Difference:
    """Mann-Whitney for two groups and Kruskal-Wallis for more, both corrected for ties."""
    totals, sizes = table.sum(axis=1, dtype=float), table.sum(axis=0, dtype=float)
    n = sizes.sum()
    centred_rank = totals.cumsum() - totals / 2 - n / 2
    rank_sums, variance = centred_rank @ table, totals @ centred_rank**2 / (n - 1)
    if len(sizes) > 2:
        statistic, df = (rank_sums**2 / sizes).sum() / variance, len(sizes) - 1
        p_value = stats.chi2.sf(statistic, df)
        return Difference(
            "Kruskal-Wallis", statistic, df, p_value, "Epsilon squared", statistic / (n - 1)
        )
    excess, pairs = rank_sums[0], sizes.prod()
    # The half is the continuity correction of R's wilcox.test.
    p_value = 2 * stats.norm.sf(max(abs(excess) - 0.5, 0) / np.sqrt(variance * pairs / n))
    return Difference(
        "Mann-Whitney", pairs / 2 + excess, np.nan, p_value, "Rank-biserial r", 2 * excess / pairs
    )


def compare_numbers(values: Floats, table: Ints) -> Difference:
    """Welch's test for two groups; ranks for more, or where there is no spread to estimate."""
    sizes = table.sum(axis=0)
    if len(sizes) > 2 or sizes.min() < 2 or (np.count_nonzero(table, axis=0) == 1).all():
        return compare_ranks(table)
    values = values / np.abs(values).max()  # Squares stay in range, and no result changes.
    means = np.array([weighted_mean(values, counts) for counts in table.T])
    variances = np.array([weighted_sd(values, counts) ** 2 for counts in table.T])
    difference, squared_errors = means[0] - means[1], variances / sizes
    statistic = difference / np.sqrt(squared_errors.sum())
    df = 1 / ((squared_errors / squared_errors.sum()) ** 2 / (sizes - 1)).sum()
    cohens_d = difference / np.sqrt(np.average(variances, weights=sizes - 1))
    hedges_g = pingouin.convert_effsize(cohens_d, "cohen", "hedges", *sizes)
    p_value = 2 * stats.t.sf(abs(statistic), df)
    return Difference("Welch's t", statistic, df, p_value, "Hedges' g", hedges_g)
