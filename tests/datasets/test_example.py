import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from mushstat.datasets import make_mushrooms


def test_its_shape():
    data = make_mushrooms(7, taxa=True)
    assert data.species.value_counts().tolist() == [7] * 30
    assert data.drop(columns=["species", "family"]).equals(make_mushrooms(7))
    assert list(data.edibility.cat.categories) == ["edible", "poisonous"]
    assert list(data.ring_number.cat.categories) == ["none", "one", "two"]
    assert data.ring_number.cat.ordered
    gaps = data.isna().sum()
    assert gaps[gaps > 0].to_dict() == {"stem_root": 35}
    assert "Synthetic" in data.attrs["source"]


def test_gill_size_matters_in_opposite_ways_by_odor_and_nothing_separates():
    data = make_mushrooms()
    risk = pd.crosstab(data.odor, data.gill_size, data.edibility == "poisonous", aggfunc="mean")
    narrow_adds = risk.narrow - risk.broad
    assert narrow_adds["none"] > 0.5
    assert narrow_adds[["mealy", "spicy"]].max() < -0.5
    assert ((risk > 0) & (risk < 1)).all(axis=None)


def test_there_is_signal_and_overlap():
    train, test = (pd.get_dummies(make_mushrooms(60, seed), drop_first=True) for seed in (0, 1))
    forest = RandomForestClassifier(50, random_state=0)
    labels = [rows.pop("edibility_poisonous") for rows in (train, test)]
    auc = roc_auc_score(labels[1], forest.fit(train, labels[0]).predict_proba(test)[:, 1])
    assert 0.9 < auc < 0.995
