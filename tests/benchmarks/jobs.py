"""mushstat's side of each job, and the peers that are in Python. peers.R has the others."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd

import mushstat as ms
from tests.benchmarks.measuring import repeat

NEIGHBOURS = [1, 3, 5, 7, 9, 15, 21]


def grids(data):
    """The grids that both sides search. rpart's cp is ccp_alpha over the root's impurity."""
    n_predictors = data.shape[1] - 1
    return {
        "penalty": np.logspace(-0.5, -4, 20).tolist(),
        "mixture": [0.1, 0.55, 1],
        "cp": np.logspace(-1, -4, 10).tolist(),
        "mtry": sorted({min(mtry, n_predictors) for mtry in (2, 4, 9)}),
    }


def time_job(job, path, runs):
    table = pd.read_pickle(path)
    warnings.simplefilter("ignore")

    def run(rows):
        return globals()[job](rows.drop(columns=["fold", "score"]), rows["fold"], rows["score"])

    # Loads libraries and compiled code, as the R side does before its clock starts.
    run(table.groupby(["y", "fold"], observed=True).head(200))
    return repeat(lambda: run(table), runs)


def tune(data, fold, method, **grid):
    return float(ms.fit("y ~ .", data, method, grid=grid, cv=fold, n_jobs=1).tuning["mean"].max())


def elastic_net(data, fold, _):
    grid = grids(data)
    return tune(data, fold, "elastic_net", penalty=grid["penalty"], mixture=grid["mixture"])


def tree(data, fold, _):
    impurity = 1 - (data["y"].value_counts(normalize=True) ** 2).sum()
    alphas = [cp * impurity for cp in grids(data)["cp"]]
    return tune(data, fold, "tree", ccp_alpha=alphas, min_leaf=7, max_depth=30)


def forest(data, fold, _):
    return tune(data, fold, "forest", mtry=grids(data)["mtry"], trees=100, min_leaf=1)


def one_forest(data, *_):
    grid = {"mtry": 4, "trees": 100, "min_leaf": 1}
    ms.fit("y ~ .", data, "forest", grid=grid, cv=None, n_jobs=1)


def knn(data, fold, _):
    return tune(data, fold, "knn", k=NEIGHBOURS)


def glm(data, *_):
    ms.fit("y ~ .", data, "glm", cv=None, na_action="keep", n_jobs=1).tidy()


def associations(data, *_):
    ms.associations(data.select_dtypes("category"), "cramers_v")


def bootstrap(data, _, score):
    return float(ms.evaluate(data["y"], score, n_boot=2000).loc["auc", "estimate"])


def macro_auc(label, probability):
    from sklearn.metrics import roc_auc_score

    if probability.shape[1] == 2:
        return roc_auc_score(label, probability[:, 1])
    return roc_auc_score(label, probability, multi_class="ovr")


def sklearn_knn(data, fold, _):
    from sklearn.neighbors import NearestNeighbors

    label = data["y"].cat.codes.to_numpy()
    numbers = data.select_dtypes("number")
    dummies = pd.get_dummies(data.drop(columns="y")).drop(columns=numbers.columns) / np.sqrt(2)
    x = np.hstack([dummies, (numbers - numbers.mean()) / numbers.std()]).astype(np.float32)
    scores = []
    for held_out in (fold.to_numpy() == number for number in fold.unique()):
        index = NearestNeighbors(n_neighbors=max(NEIGHBOURS), n_jobs=1).fit(x[~held_out])
        nearest = label[~held_out][index.kneighbors(x[held_out], return_distance=False)]
        votes = np.eye(label.max() + 1)[nearest].cumsum(axis=1)
        scores.append([macro_auc(label[held_out], votes[:, k - 1] / k) for k in NEIGHBOURS])
    return float(np.mean(scores, axis=0).max())


def lightgbm_forest(data, *_):
    import lightgbm

    settings = {
        "boosting": "rf",
        "objective": "binary",
        "bagging_fraction": 0.632,
        "bagging_freq": 1,
        "feature_fraction_bynode": 4 / (data.shape[1] - 1),
        "min_data_in_leaf": 1,
        "num_leaves": 1024,
        "num_threads": 1,
        "verbose": -1,
    }
    lightgbm.train(settings, lightgbm.Dataset(data.drop(columns="y"), data["y"].cat.codes), 100)


def scipy_associations(data, *_):
    from scipy.stats.contingency import association, crosstab

    codes = [values.cat.codes.to_numpy() for _, values in data.select_dtypes("category").items()]
    for first, second in combinations(codes, 2):
        association(crosstab(first, second).count)


def scipy_bootstrap(data, _, score):
    from scipy import stats

    def auc(events, others, axis=-1):
        ranks = stats.rankdata(np.concatenate([events, others], axis=axis), axis=axis)
        mean_rank = ranks[..., : events.shape[-1]].mean(axis=-1)
        return (mean_rank - (events.shape[-1] + 1) / 2) / others.shape[-1]

    is_event = (data["y"].cat.codes == 1).to_numpy()
    samples = score.to_numpy()[is_event], score.to_numpy()[~is_event]
    stats.bootstrap(samples, auc, n_resamples=2000, batch=20, method="percentile")
    return float(auc(*samples))
