import pandas as pd
import pytest

import mushstat as ms
from mushstat.datasets import harmonize


def test_both_come_back_with_the_same_columns_and_levels(mushroom, secondary):
    old, new = harmonize(mushroom, secondary)
    assert (old.shape, new.shape) == ((8124, 12), (61069, 12))
    pd.testing.assert_series_equal(old.dtypes, new.dtypes)
    assert old.notna().all(axis=None)
    assert new.isna().sum().equals(secondary[new.columns].isna().sum())
    merged = {"spherical", "knobbed", "cinnamon", "chocolate", "sinuate", "adnexed", "crowded"}
    assert not merged & {level for name in old for level in old[name].cat.categories}


def test_levels_are_matched_by_meaning(mushroom, secondary):
    old, new = harmonize(mushroom[::2], secondary)
    mushroom = mushroom[::2]
    assert (old.gill_attachment == "free").equals(mushroom.gill_attachment == "free")
    assert (new.gill_attachment == "none").equals(secondary.gill_attachment == "none")
    assert (old.has_ring == "no").equals(mushroom.ring_number == "none")
    assert (old.gill_color == "brown").equals(mushroom.gill_color.isin(["brown", "chocolate"]))
    assert (new.cap_shape == "convex").equals(secondary.cap_shape.isin(["convex", "spherical"]))
    assert set(old.gill_spacing) == {"close"}


def test_the_wrong_frames_are_refused(mushroom, secondary):
    with pytest.raises(ms.MushstatError, match=r"fetch_mushroom\(\)"):
        harmonize(secondary, mushroom)
    with pytest.raises(ms.MushstatError, match="'edibility' of mushroom holds 'p', 'e'"):
        harmonize(ms.datasets.fetch_mushroom(codes=True), secondary)
