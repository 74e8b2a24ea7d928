import numpy as np
import pandas as pd

import mushstat as ms
from mushstat.report.findings import Findings


def by_level(formula, data, **options):
    sample = Findings(ms.fit(formula, data, "knn", grid={"k": 1}, cv=None, **options)._study).sample
    return sample.by_level([column.name for column in sample.predictors], 0.95)


def test_numbers_are_cut_and_missing_values_are_a_level():
    data = pd.DataFrame(
        {"y": list("nnnynyyy"), "f": [*"aaaabbb", None], "x": 1000 + np.arange(8) / 100}
    )
    table = by_level("y ~ f + x", data).droplevel(0)
    assert list(zip(table.index, table["estimate"] * table["n"], table["n"], strict=True)) == [
        ("a", 1, 4),
        ("b", 2, 3),
        ("(missing)", 1, 1),
        ("1000 to 1000.01", 0, 2),
        ("1000.02 to 1000.03", 1, 2),
        ("1000.04 to 1000.05", 1, 2),
        ("1000.06 to 1000.07", 2, 2),
    ]
    counts = np.arange(1, 9)
    pd.testing.assert_frame_equal(
        by_level("y ~ f + x", data.assign(n=counts), weights="n"),
        by_level("y ~ f + x", data.loc[data.index.repeat(counts)]),
    )
