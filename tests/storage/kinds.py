"""A small fit of each kind that can be saved, on synthetic data.

``python -m tests.storage.kinds`` writes the file and the predictions of each kind that has none
yet. Those that exist are what earlier releases wrote, and must never be written again.
"""

import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import mushstat as ms

FOLDER = Path(__file__).parent / "version_1"


def patients(n=240, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": random.normal(55, 12, n).round(1),
            "dose": random.gamma(3, 1, n).round(2) + 0.1,
            "sex": random.choice(["female", "male"], n),
            "ward": random.choice(list("ABCD"), n),
            "town": [f"town {i % 70}" for i in random.permutation(n)],
            "stage": ms.ordered(
                pd.Series(random.choice(["I", "II", "III"], n)), ["I", "II", "III"]
            ),
            "site": random.integers(1, 11, n),
            "years": random.uniform(0.5, 3, n).round(2),
            "stamp": 1.7e9 + random.normal(0, 50, n).round(),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, n), "D"),
            "weight": random.uniform(1, 4, n).round(1),
        }
    )
    town = data["town"].str[5:].astype(int) % 2
    eta = (data["age"] - 55) / 15 + (data["ward"] == "B") + np.sin(data["site"]) + town - 0.8
    data["ill"] = np.where(eta + random.logistic(size=n) > 0, "yes", "no")
    data["score"] = (20 + 3 * eta + random.normal(size=n)).round(2)
    data["visits"] = random.poisson(data["years"] * np.exp(eta / 2) * random.gamma(3, 1 / 3, n))
    data["grade"] = pd.cut(eta + random.logistic(size=n), [-99, -1, 1, 99], labels=["a", "b", "c"])
    data["hits"] = random.binomial(6, 1 / (1 + np.exp(-eta)))
    data["share"] = (data["hits"] + 0.5) / 7
    data["sure"] = data["ill"].mask(data["ward"] == "D", "no")
    data["twin"] = data["ward"].eq("C") * 1.0
    data["lab"] = (eta + random.normal(size=n)).round(2).mask(random.random(n) < 0.15)
    return data


def new_patients():
    """With a new site, a missing value, and a row that an aliased coefficient decides."""
    new = patients(80, seed=1).iloc[:12].copy()
    new.loc[0, "site"], new.loc[1, "age"], new.loc[2, "twin"] = 99, np.nan, 1 - new.loc[2, "twin"]
    return new


def _glm(formula, family=None, **arguments):
    return lambda data: ms.glm(formula, data, family, **arguments)


def fitting(formula, method, grid=None, cv=None, **arguments):
    grid = grid and {name: [value] for name, value in grid.items()}
    return lambda data: ms.fit(formula, data, method, grid=grid, cv=cv, **arguments)


def _ensemble(formula):
    grid = {"elastic_net": NET, "forest": FOREST, "boost": BOOST}
    grid = {m: {name: [value] for name, value in own.items()} for m, own in grid.items()}
    return lambda data: ms.fit(formula, data, "ensemble", grid=grid, cv=2)


FEW, MANY = "age + sex + ward", "age + sex + ward + town + stage + lab"
RATE = "visits ~ age + ward + offset(log(years))"
NET = {"penalty": 0.02, "mixture": 0.5}
TREE = {"ccp_alpha": 0.005, "min_leaf": 3, "max_depth": None}
FOREST = {"mtry": 2, "min_leaf": 5, "trees": 4}
BOOST = {"leaves": 4, "learning_rate": 0.3, "min_leaf": 5, "trees": 5}
KINDS = {
    "logistic": _glm(f"ill ~ {FEW} + stage + lab", na_action="keep", labels={"age": "Age (years)"}),
    "probit_reversed": _glm(f"ill ~ {FEW}", link="probit", positive="no"),
    "splines": _glm("ill ~ ns(age, 3) * sex + bs(dose, 4) + poly(years, 2) + cr(score, 3)"),
    "transforms": _glm(
        "ill ~ scale(age) + C(ward, Sum) + I(stage > 'I') + cut(dose, c(0, 2, 4, Inf)) + "
        "lump(town, 2) + I(site %in% 1:3) + log(years, base = 2)"
    ),
    "dates": _glm("ill ~ seen + weekday(seen) + as.numeric(stage)"),
    "day_first": lambda data: ms.glm(
        "ill ~ seen", data.assign(seen=data["seen"].dt.strftime("%d/%m/%Y"))
    ),
    "far_from_zero": _glm("score ~ stamp * sex"),
    "aliased": _glm("ill ~ age + ward + twin"),
    "separated": _glm("sure ~ age + ward"),
    "multinomial": _glm(f"grade ~ {FEW}"),
    "trials": _glm(f"cbind(hits, 6 - hits) ~ {FEW}"),
    "fractions": _glm(f"share ~ {FEW}", "quasibinomial"),
    "lm": fitting(f"log(score) ~ {FEW}", "lm", precision_weights="weight"),
    "poisson": _glm(RATE, "poisson"),
    "poisson_identity": _glm("visits ~ age + sex", "poisson", link="identity"),
    "quasipoisson": _glm(RATE, "quasipoisson"),
    "negative_binomial": _glm(RATE, "negative_binomial"),
    "gamma": _glm(f"score ~ {FEW}", "gamma"),
    "robust": _glm(f"ill ~ {FEW}", groups="site"),
    "survey": _glm(f"ill ~ {FEW}", sampling_weights="weight", strata="stage"),
    "pooled": _glm("ill ~ age + lab", na_action=ms.multiple(m=3)),
    "firth": fitting("sure ~ age + ward", "firth"),
    "ordinal": fitting(f"grade ~ {FEW}", "ordinal"),
    "mixed": _glm("score ~ age + (dose | site) + (1 | ward:sex)"),
    "mixed_logistic": _glm("ill ~ age + (1 | site)"),
    "elastic_net": fitting(f"ill ~ {FEW} + stage + lab", "elastic_net", NET, cv=2),
    "elastic_net_classes": fitting(f"grade ~ {FEW}", "elastic_net", NET),
    "elastic_net_counts": fitting(RATE, "elastic_net", NET, family="poisson"),
    "tree": fitting(f"ill ~ {MANY}", "tree", TREE),
    "tree_numbers": fitting(f"score ~ {FEW}", "tree", TREE | {"ccp_alpha": 0.2}),
    "forest": fitting(f"grade ~ {MANY}", "forest", FOREST),
    "forest_counts": fitting(RATE, "forest", FOREST, family="poisson"),
    "knn": fitting(f"ill ~ {MANY}", "knn", {"k": 7}),
    "knn_counts": fitting(RATE, "knn", {"k": 7}, family="poisson"),
    "boost": fitting(f"ill ~ {MANY}", "boost", BOOST),
    "boost_classes": fitting(f"grade ~ {FEW}", "boost", BOOST),
    "boost_counts": fitting(RATE, "boost", BOOST, family="poisson"),
    "ensemble": _ensemble(f"ill ~ {FEW}"),
    "ensemble_numbers": _ensemble(f"score ~ {FEW}"),
    "recalibrated": lambda data: _glm(f"ill ~ {FEW}", cv=2)(data).recalibrate(),
}
# These are equal to rounding, since scikit-learn's arithmetic is not in the file.
CLASSIFIERS = {
    "lda": fitting(f"grade ~ {FEW}", "lda"),
    "bayesian_ridge": fitting(f"ill ~ {FEW}", "bayesian_ridge"),
    "huber": fitting(f"ill ~ {FEW}", "huber", {"epsilon": 3}),
    "passive_aggressive": fitting(f"ill ~ {FEW}", "passive_aggressive", {"C": 0.01}),
    "lasso_centroid": fitting(f"grade ~ {FEW}", "lasso_centroid", {"penalty": 0.01}),
    "elastic_net_centroid": fitting(f"ill ~ {FEW}", "elastic_net_centroid", {"penalty": 0.01}),
    "naive_bayes": fitting(f"grade ~ {FEW}", "naive_bayes", {"laplace": 1}),
    "naive_bayes_gaussian": fitting(f"ill ~ {FEW}", "naive_bayes", {"gaussian": True}),
    "kmeans": fitting(f"ill ~ {FEW}", "kmeans", {"k": 4}),
    "kernel_ridge": fitting(f"ill ~ {FEW}", "kernel_ridge", {"gamma": 0.1, "components": 10}),
    "kernel_ridge_classes": fitting(
        f"grade ~ {FEW}", "kernel_ridge", {"gamma": 0.1, "components": 10}
    ),
    "mlp": fitting(f"grade ~ {FEW}", "mlp", {"epochs": 2, "hidden": (4, 3)}),
}
KINDS |= CLASSIFIERS


@cache
def fitted(kind):
    with warnings.catch_warnings(action="ignore", category=ms.MushstatWarning):
        return KINDS[kind](patients())


def predictions(m, new):
    """Probabilities, or for numbers and counts means."""
    with warnings.catch_warnings(action="ignore", category=ms.MushstatWarning):
        try:
            return m.predict_proba(new, unseen="average")
        except ms.MushstatError as error:
            if "needs classes" not in str(error):
                raise
            return m.predict(new, unseen="average").to_frame()


def frozen_rows():
    return pd.read_csv(FOLDER / "new.csv")


if __name__ == "__main__":
    if not (FOLDER / "new.csv").exists():
        new_patients().to_csv(FOLDER / "new.csv", index=False)
    for name in KINDS:
        if not (file := FOLDER / f"{name}.mushstat").exists():
            fit = fitted(name)
            fit.save(file, include_rows=True)
            values = predictions(fit, frozen_rows()).to_numpy().tolist()
            file.with_suffix(".json").write_text(json.dumps(values) + "\n")
