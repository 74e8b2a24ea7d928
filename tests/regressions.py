"""Small data and quick fits for the tests of likelihood models."""

import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from tests.data import public

LEVELS = ["Low", "Medium", "High"]


def fit(formula, data, method="glm", warns=None, **options):
    """A fit without resampling, which must give the warning `warns` and no other."""
    if warns is None:
        return ms.fit(formula, data, method, cv=None, **options)
    with pytest.warns(ms.MushstatWarning, match=warns):
        return ms.fit(formula, data, method, cv=None, **options)


def two_by_two(y=(0, 0, 0, 1, 0, 1, 1, 1)):
    """By default, a table whose odds ratio is 9."""
    return pd.DataFrame({"g": list("aaaabbbb"), "y": y})


def housing():
    """MASS's table of 1,681 tenants, with counts in Freq."""
    data = public("MASS", "housing")
    return data.assign(Sat=ms.ordered(data["Sat"], LEVELS))


def expanded(data, weights):
    return data.iloc[np.repeat(np.arange(len(data)), data[weights])].reset_index(drop=True)


def births():
    """MASS's birthwt, with a factor and an ordered one."""
    data, races = public("MASS", "birthwt"), ["white", "black", "other"]
    visits = pd.Categorical.from_codes(data["ftv"].clip(upper=2), ["none", "one", "more"], True)
    return data.assign(race=pd.Categorical.from_codes(data["race"] - 1, races), visits=visits)


def world_values():
    """carData's survey of 5,381 people, on what their government does about poverty."""
    data, views = public("carData", "WVS"), ["Too Little", "About Right", "Too Much"]
    return data.assign(poverty=ms.ordered(data["poverty"], views))
