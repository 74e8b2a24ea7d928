"""Each method's model in a saved file, found by the method's name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from mushstat.design.cases import Cases, CaseTable
from mushstat.design.features import Features
from mushstat.errors import MushstatError
from mushstat.formula.bases import LARGEST
from mushstat.methods.blend import BlendModel
from mushstat.methods.method import Method, Model, Training
from mushstat.methods.neighbours.knn import NearestNeighbours, fit_knn
from mushstat.methods.registry import find_method
from mushstat.outcomes.outcome import Outcome
from mushstat.storage import linear, trees
from mushstat.storage.entries import Document, Entry

# Both take one typical row, for its layout.
Write: TypeAlias = Callable[[Any, Features, Outcome], Document]
Read: TypeAlias = Callable[[Entry, Features, Outcome], Model[Any]]
_LINEAR_CLASSIFIERS = (
    "lda",
    "bayesian_ridge",
    "huber",
    "passive_aggressive",
    "lasso_centroid",
    "elastic_net_centroid",
)
_MEMBERS = ("elastic_net", "forest", "boost")
METHODS = (
    *("glm", "lm", "firth", "ordinal", "tree", "knn", "ensemble", *_MEMBERS),
    *("mlp", "naive_bayes", "kmeans", "kernel_ridge", *_LINEAR_CLASSIFIERS),
)


def write_model(method: Method[Any], model: Model[Any], table: CaseTable) -> Document:
    """The state of a built-in method's final model."""
    if isinstance(model, NearestNeighbours):
        return _write_neighbours(model, table)
    if isinstance(model, BlendModel):
        members = zip(model.members, model.models, model.weights, strict=True)
        return {
            "members": [
                {"method": each.name, "weight": weight, "state": write_model(each, own, table)}
                for each, own, weight in members
            ]
        }
    if type(getattr(model, "estimator", None)).__name__ == "DummyClassifier":
        raise MushstatError(
            f"No predictor varies, so {method.name!r} has learnt only the classes' shares, and "
            "cannot be saved. Fit with method='glm'."
        )
    return _codec(method.name)[0](model, table.features.take(np.arange(1)), table.outcome)


def read_model(method: Method[Any], entry: Entry, x: Features, outcome: Outcome) -> Model[Any]:
    """What `write_model` wrote. It has predicted the typical row `x`."""
    model: Model[Any]
    entry.require(outcome.kind in method.outcomes, f"cannot be for {outcome.kind}")
    if method.name == "knn":
        model = _read_neighbours(entry, x, outcome)
    elif method.name == "ensemble":
        listed = list(entry["members"])
        members = tuple(find_method(each["method"].choice(_MEMBERS)) for each in listed)
        pairs = zip(members, listed, strict=True)
        models = tuple(read_model(member, each["state"], x, outcome) for member, each in pairs)
        weights = tuple(each["weight"].real(0, 1) for each in listed)
        entry.require(np.isclose(sum(weights), 1), "has weights that do not add up to 1")
        model = BlendModel(members, models, weights)
    else:
        model = _codec(method.name)[1](entry, x, outcome)
    shape = model.predict(method.encode(x)).shape
    entry.require(shape == (1, 1, outcome.width), "does not predict the response")
    return model


def _codec(name: str) -> tuple[Write, Read]:
    match name:
        case "glm" | "lm" | "firth" | "ordinal":
            return linear.write_regression, linear.read_regression
        case "elastic_net":
            return linear.write_elastic_net, linear.read_elastic_net
        case "tree" | "forest":
            return trees.write_forest, trees.read_forest
        case "boost":
            return trees.write_boost, trees.read_boost
    from mushstat.storage import classifiers  # It loads scikit-learn.

    match name:
        case "naive_bayes":
            return classifiers.write_naive_bayes, classifiers.read_naive_bayes
        case "kmeans":
            return classifiers.write_kmeans, classifiers.read_kmeans
        case "kernel_ridge":
            return classifiers.write_kernel_ridge, classifiers.read_kernel_ridge
    return classifiers.write_network, classifiers.read_network


def _write_neighbours(model: NearestNeighbours, table: CaseTable) -> Document:
    """The rows themselves, without their groups. Loading indexes them anew."""
    x, cases = table.features, table.cases
    return {
        "k": model.ks[0],
        "n_rows": x.n_rows,
        "columns": x.values,
        "offset": x.offset,
        "row": cases.row,
        "y": cases.y,
        "count": cases.count,
        "weight": cases.weight,
    }


def _read_neighbours(entry: Entry, x: Features, outcome: Outcome) -> NearestNeighbours:
    def numbers(at: Entry, length: int, least: float = -LARGEST) -> Any:
        values = at.floats(length, least=least)
        at.require((values <= LARGEST).all(), "has a number out of range")
        return values

    n_rows, columns = entry["n_rows"].whole(1), x.layout.columns
    row = entry["row"].indices(None, n_rows)
    entry.require(len(np.unique(row)) == n_rows, "has a row with no case")
    values = tuple(
        at.indices(n_rows, len(c.levels)).astype(np.int32) if c.levels else numbers(at, n_rows)
        for at, c in zip(entry["columns"].sized(len(columns)), columns, strict=True)
    )
    offset = None if x.offset is None else numbers(entry["offset"], n_rows)
    y, count = entry["y"], entry["count"].indices(len(row), 2**53, 1)
    entry.require(count.sum(dtype=float) < 2**62, "has too many cases")
    cases = Cases(
        row=row,
        y=y.indices(len(row), outcome.width) if outcome.width > 1 else numbers(y, len(row)),
        count=count,
        group=None,
        fold=np.empty((0, len(row)), int),
        weight=entry["weight"].optional(lambda at: numbers(at, len(row), np.nextafter(0, 1))),
    )
    rows = replace(x, values=values, n_rows=n_rows, offset=offset)
    return fit_knn(Training(rows, cases, outcome, seed=0), [{"k": entry["k"].whole(1)}])
