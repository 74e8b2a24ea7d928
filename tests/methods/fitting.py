"""Data and a shortcut for the tests of the methods that take one dummy for each level."""

import pandas as pd

import mushstat as ms
from tests.data import public


def births():
    """MASS's birthwt: a 0/1 response, two factors and two numbers."""
    data = public("MASS", "birthwt")[["low", "race", "smoke", "age", "lwt"]]
    return data.astype({"race": "category", "smoke": "category"})


def irises():
    return public("datasets", "iris").rename(columns={"Species": "y"})


def dummies(data):
    """The predictors of a table whose first column is the response, in mushstat's order."""
    parts = [pd.get_dummies(data[[name]], dtype=float) for name in data.columns[1:]]
    return pd.concat(parts, axis=1).to_numpy(float)


def fit_one(formula, data, method, seed=0, **params):
    """One candidate, fitted with no resampling."""
    grid = {name: [value] for name, value in params.items()}
    return ms.fit(formula, data, method, grid=grid, cv=None, seed=seed)


def risk(model, data):
    return model.predict_proba(data).iloc[:, 1].to_numpy()
