"""The embedded example: synthetic mushrooms of invented species."""

from importlib.resources import files

import pandas as pd

from mushstat.datasets.published import with_orders
from mushstat.datasets.simulation import simulate


def make_mushrooms(n: int = 200, seed: int = 0, taxa: bool = False) -> pd.DataFrame:
    """Synthetic mushrooms, simulated from 30 invented species. No network is needed.

    The species do not exist. **No model fitted to these or any other data in mushstat is a guide
    to what is safe to eat.**

    The response is `edibility`. Odor tells most about it, and interacts with gill size: narrow
    gills are a bad sign where there is no odor, and a good sign where it is mealy or spicy.
    Several species have a look-alike in the other class, so no model is perfect. `gill_spacing`
    and `ring_number` are ordered, and `stem_root` is missing for five species.

    Parameters
    ----------
    n
        The rows for each species.
    seed
        The same seed gives the same rows.
    taxa
        Add `species` and `family`.
    """
    with files(__package__).joinpath("invented_species.csv").open(encoding="utf-8") as table:
        data = with_orders(simulate(pd.read_csv(table), n, seed, taxa=taxa))
    data.attrs["source"] = "Synthetic data of invented species; no guide to what is safe to eat."
    return data
