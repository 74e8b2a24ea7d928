"""The table of methods."""

from importlib import import_module
from typing import Any

import pandas as pd

from mushstat.errors import MushstatError, check_choice, show
from mushstat.methods.method import Method

# Each name's module holds it in upper case, and is imported when it is first asked for.
# Simplest first: a tie between methods goes to the earlier.
MODULES = {
    "glm": "linear.glm",
    "lm": "linear.glm",
    "firth": "linear.glm",
    "ordinal": "linear.glm",
    "naive_bayes": "scikit_learn.naive_bayes",
    "lda": "scikit_learn.linear",
    "elastic_net": "linear.elastic_net",
    "bayesian_ridge": "scikit_learn.linear",
    "huber": "scikit_learn.linear",
    "passive_aggressive": "scikit_learn.linear",
    "lasso_centroid": "scikit_learn.centroids",
    "elastic_net_centroid": "scikit_learn.centroids",
    "kmeans": "scikit_learn.kmeans",
    "tree": "trees.tree",
    "knn": "neighbours.knn",
    "kernel_ridge": "scikit_learn.linear",
    "forest": "trees.forest",
    "boost": "trees.boost",
    "mlp": "neural.mlp",
    "ensemble": "ensemble",
}
ALIASES = {"glmnet": "elastic_net", "rpart": "tree", "rf": "forest", "polr": "ordinal"}
DEFAULT_METHODS = ("elastic_net", "tree", "forest", "knn")


def find_method(method: object) -> Method[Any]:
    """The method that a name, an alias or a scikit-learn estimator stands for."""
    if isinstance(method, str):
        name = check_choice("method", ALIASES.get(method, method), MODULES)
        found: Method[Any] = getattr(import_module(f"{__package__}.{MODULES[name]}"), name.upper())
        return found
    if not hasattr(method, "fit"):
        raise MushstatError(
            "method must be a name from list_methods(), a scikit-learn estimator or a list of "
            f"these; got {show(method)}."
        )
    from mushstat.methods.scikit_learn.wrapped import wrap_estimator

    return wrap_estimator(method)


def list_methods() -> pd.DataFrame:
    """Tabulate the methods that `fit` knows by name.

    Returns
    -------
    pandas.DataFrame
        Indexed by method, with its ``alias``, ``parameters``, ``description``, and whether it is
        fitted by ``default``.
    """
    alias_of = {name: alias for alias, name in ALIASES.items()}
    rows = [
        {
            "method": method.name,
            "alias": alias_of.get(method.name, ""),
            "parameters": ", ".join(parameter.name for parameter in method.parameters),
            "default": method.name in DEFAULT_METHODS,
            "description": method.description,
        }
        for method in map(find_method, MODULES)
    ]
    return pd.DataFrame(rows).set_index("method")
