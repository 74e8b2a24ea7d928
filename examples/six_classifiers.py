"""Study 3: six linear, centroid and kernel classifiers on the 1987 data.

The paper says 80:20, but its 2,438 test rows are those of scikit-learn's 70:30 split.
"""

import pandas as pd
from sklearn.model_selection import train_test_split

import mushstat as ms

letters = ms.datasets.fetch_mushroom(codes=True)  # As factors, these become dummies.
codes = letters.apply(lambda column: column.cat.codes)  # As numbers, in the letters' order.

PUBLISHED = {  # TN, FP, FN, TP
    "bayesian_ridge": [1207, 54, 87, 1090],
    "huber": [1198, 59, 115, 1066],
    "elastic_net_centroid": [1257, 0, 171, 1010],
    "lasso_centroid": [1233, 24, 24, 1157],
    "passive_aggressive": [1068, 189, 28, 1153],
    "kernel_ridge": [1255, 2, 266, 915],
}
RECIPES = {  # The data, the split's seed and the parameters.
    "bayesian_ridge": (codes, 25, {"scale": False}),
    "huber": (codes, 42, {"epsilon": 1.35, "scale": False}),
    "elastic_net_centroid": (letters, 42, {"penalty": 0.2, "mixture": 0.5, "scale": False}),
    "lasso_centroid": (letters, 42, {"penalty": 0.01, "scale": True}),
    "passive_aggressive": (codes, 42, {"C": 0.1, "contamination": "auto", "scale": True}),
    "kernel_ridge": (codes, 42, {"gamma": 0.1, "components": 100, "scale": True}),
}
RANDOM = ("passive_aggressive", "kernel_ridge")


def confusion(method, seed=0):
    data, split_seed, grid = RECIPES[method]
    train, test = train_test_split(data, test_size=0.3, random_state=split_seed)
    m = ms.fit("edibility ~ .", train, method, grid=grid, cv=None, seed=seed)
    return m.confusion(test).to_numpy().ravel().tolist()


def accuracy(counts):
    return (counts[0] + counts[3]) / sum(counts)


def describe(counts):
    return f"{accuracy(counts):.2%} {counts}"


def reproduce(method):
    if method not in RANDOM:
        return describe(confusion(method))
    found = [accuracy(confusion(method, seed)) for seed in range(10)]
    return f"{min(found):.2%} to {max(found):.2%} over ten seeds"


train, test = ms.split(ms.datasets.fetch_mushroom(), strata="edibility")
defaults = ms.fit("edibility ~ .", train, list(PUBLISHED))
table = {
    method: {
        "published": describe(counts),
        "recipe": reproduce(method),
        "defaults": f"{defaults[method].evaluate(test).loc['accuracy', 'estimate']:.2%}",
    }
    for method, counts in PUBLISHED.items()
}
print("Test accuracy [TN, FP, FN, TP], with poisonous positive")
print(pd.DataFrame(table).T.to_string())
print("""
The recipes were found by search: a match shows that a recipe gives the figure, not that the
authors used it. The passive-aggressive fit depends on the order of the rows and on which the
isolation forest drops; the published figure lies above these ten runs. Kernel ridge does far
better than published, for a reason that the paper does not let us find. The defaults use
dummies, where the recipes' integer codes give the levels an order that they do not have.""")
