"""The tables that are timed. Each has the response `y`, no missing values, and no constant."""

import numpy as np
import pandas as pd

import mushstat as ms

STUDY_ONE = [
    *("bruises", "gill_size", "stalk_shape", "cap_surface", "gill_attachment", "habitat"),
    *("veil_color", "gill_spacing", "ring_number"),
]


def filled(data):
    """Missing as a level, which is mushstat's default and which the peers cannot do alone."""
    columns = {}
    for name, values in data.rename(columns={"edibility": "y"}).items():
        if values.dtype == "category":
            values = values.astype(object).fillna("missing").astype("category")
        if values.nunique() > 1:
            columns[name] = values
    return pd.DataFrame(columns)


def simulated(n_rows, levels=(), n_numbers=0, n_classes=2, events=0.5):
    """Factors and numbers with effects of falling size, an interaction and noise."""
    random = np.random.default_rng(n_rows)
    columns, effects = {}, []
    for at, n_levels in enumerate(levels):
        codes = random.integers(n_levels, size=n_rows)
        columns[f"f{at}"] = pd.Categorical(np.char.add("l", codes.astype(str)))
        effects.append(random.normal(size=(n_levels, n_classes))[codes])
    for at in range(n_numbers):
        columns[f"x{at}"] = random.normal(size=n_rows).round(3)
        effects.append(np.outer(columns[f"x{at}"], random.normal(size=n_classes)))
    utility = sum(effect / np.sqrt(1 + at) for at, effect in enumerate(effects))
    utility += 0.5 * effects[0] * effects[1] + random.gumbel(size=(n_rows, n_classes))
    if n_classes == 2:
        margin = utility[:, 1] - utility[:, 0]
        label = (margin > np.quantile(margin, 1 - events)).astype(int)
    else:
        label = utility.argmax(axis=1)
    return pd.DataFrame({"y": pd.Categorical(np.char.add("c", label.astype(str))), **columns})


REAL = {
    "1987": lambda: filled(ms.datasets.fetch_mushroom()),
    "secondary": lambda: filled(ms.datasets.fetch_secondary()),
}
SHAPES = {
    "200 rows": lambda: simulated(200, [2, 3, 4, 5, 6], 3),
    "180 binary factors": lambda: simulated(3_000, [2] * 180),
    "400 factors, 300 rows": lambda: simulated(300, [3] * 400),
    "1,000 levels": lambda: simulated(10_000, [1_000, 4, 3, 6], 1),
    "mostly numeric": lambda: simulated(5_000, [3, 5], 30),
    "20 classes": lambda: simulated(3_000, [3, 4, 5, 6, 7], 3, n_classes=20),
    "1% events": lambda: simulated(20_000, [2, 3, 4, 5, 6, 8], 2, events=0.01),
}


def resampled(n_rows, seed=0):
    """Rows drawn from the 1987 data, with the nine predictors of the first study."""
    data = ms.datasets.fetch_mushroom()[["edibility", *STUDY_ONE]]
    rows = np.random.default_rng(seed).integers(len(data), size=n_rows)
    return pd.DataFrame({name: values.array.take(rows) for name, values in data.items()})


def with_folds(data):
    """The table with the columns that both sides share: `fold`, and a `score` to bootstrap."""
    random = np.random.default_rng(0)
    shuffled = data.iloc[random.permutation(len(data))]
    fold = shuffled.groupby("y", observed=True).cumcount() % 5 + 1
    latent = 2.0 * data["y"].cat.codes - 1 + random.normal(size=len(data))
    return data.assign(fold=fold, score=1 / (1 + np.exp(-latent)))
