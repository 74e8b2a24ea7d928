import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import mushstat as ms


def test_proportions_count_a_group_that_shares_its_fate_as_about_one_case():
    sites = pd.DataFrame({"site": range(40), "arm": ["a", "b"] * 20, "y": [0, 0, 1, 1] * 10})
    sites["dose"] = sites["site"].where(sites["site"] >= 8)
    cases = sites.loc[sites.index.repeat(50)]
    m = ms.fit("y ~ arm + dose", cases, "tree", groups="site", cv=2)
    ax = m.plot("proportions", Figure().add_subplot())
    bars = np.array(ax.collections[0].get_segments())[:, :, 0]
    # Each arm is 10 events in 20 sites; each quartile of the dose, and its gap, is 4 in 8.
    exact = [stats.binomtest(n // 2, n).proportion_ci() for n in [20, 20, 8, 8, 8, 8, 8]]
    np.testing.assert_allclose(bars, exact, atol=0.07)
