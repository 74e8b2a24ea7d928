"""The ensemble and its booster on public data, beside LightGBM as a user would tune it.

None of these tables had a part in choosing the methods' settings.
"""

import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import KFold, StratifiedKFold

import mushstat as ms
from tests.benchmarks.measuring import print_table
from tests.data import public

# The package and table, the response, and columns that name a row, never vary or give the answer.
CLASSES = (
    ("AER", "HMDA", "deny", ""),
    ("AER", "NMES1988", "insurance", ""),
    ("AER", "SwissLabor", "participation", ""),
    ("carData", "Arrests", "released", ""),
    ("carData", "BEPS", "vote", ""),
    ("carData", "CES11", "abortion", "id"),
    ("carData", "Chile", "vote", ""),
    ("carData", "Mroz", "lfp", "lwg"),
    ("carData", "Wells", "switch", ""),
    ("COUNT", "medpar", "died", "provnum"),
    ("DAAG", "headInjury", "clinically.important.brain.injury", ""),
    ("DAAG", "mifem", "outcome", ""),
    ("DAAG", "spam7", "yesno", ""),
    ("Ecdat", "Benefits", "ui", "bluecol"),
    ("ISLR", "College", "Private", ""),
    ("ISLR", "OJ", "Purchase", ""),
    ("mlmRev", "Contraception", "use", "woman"),
    ("modeldata", "attrition", "Attrition", ""),
    ("modeldata", "cells", "class", "case"),
    ("modeldata", "credit_data", "Status", ""),
    ("modeldata", "mlc_churn", "churn", ""),
    ("openintro", "email", "spam", "time"),
)
NUMBERS = (
    ("AER", "CollegeDistance", "score", ""),
    ("AER", "CPS1985", "wage", ""),
    ("AER", "HousePrices", "price", ""),
    ("Ecdat", "BudgetUK", "wfood", "wfuel wcloth walc wtrans wother"),
    ("Ecdat", "Griliches", "lw80", ""),
    ("ISLR", "College", "Grad.Rate", ""),
    ("MASS", "Boston", "medv", ""),
    ("MASS", "nlschools", "lang", "class"),
    ("modeldata", "biomass", "HHV", "sample dataset"),
    ("modeldata", "car_prices", "Price", ""),
    ("modeldata", "concrete", "compressive_strength", ""),
    ("mosaicData", "Galton", "height", "family"),
    ("mosaicData", "SaratogaHouses", "price", ""),
    ("openintro", "bdims", "wgt", ""),
    ("openintro", "ncbirths", "weight", "lowbirthweight"),
    ("openintro", "satgpa", "fy_gpa", ""),
    ("wooldridge", "beauty", "lwage", "wage"),
    ("wooldridge", "econmath", "score", ""),
    ("wooldridge", "gpa2", "colgpa", ""),
    ("wooldridge", "meap01", "math4", "dcode bcode read4"),
)
COUNTS = (
    ("AER", "DoctorVisits", "visits", ""),
    ("AER", "Medicaid1986", "visits", ""),
    ("AER", "RecreationDemand", "trips", ""),
    ("pscl", "bioChemists", "art", ""),
    ("wooldridge", "crime1", "narr86", "nfarr86 nparr86"),
)
SIDES = ("LightGBM", "boost", "ensemble")
N_SPLITS = 3


def load(package, name, response, dropped):
    data = public(package, name).drop(columns=dropped.split()).dropna(subset=response)
    y, text = data.pop(response), data.select_dtypes(exclude="number").columns
    x = data.astype(dict.fromkeys(text, "category"))
    return x.set_axis([f"x{i}" for i in range(x.shape[1])], axis=1), y


def tuned_lightgbm(x, y, objective):
    """4 and 31 leaves, each stopped early in 5 folds; the better is refitted to all the rows."""
    is_class, found = objective in ("binary", "multiclass"), []
    for leaves in (4, 31):
        settings = {
            "objective": objective,
            "num_class": y.max() + 1 if objective == "multiclass" else 1,
            "num_leaves": leaves,
            "learning_rate": 0.05,
            "feature_fraction": 0.5,
            "num_threads": 1,
            "verbose": -1,
        }
        stop = [lightgbm.early_stopping(50, verbose=False)]
        folds = lightgbm.cv(
            settings, lightgbm.Dataset(x, y), 2000, nfold=5, stratified=is_class, callbacks=stop
        )
        losses = next(iter(folds.values()))
        found.append((losses[-1], len(losses), settings))
    _, rounds, settings = min(found, key=lambda each: each[0])
    return lightgbm.train(settings, lightgbm.Dataset(x, y), rounds)


def score(family, y, predicted):
    if family == "gaussian":
        return {"RMSE": metrics.root_mean_squared_error(y, predicted)}
    if family == "poisson":
        return {"deviance": metrics.mean_poisson_deviance(y, predicted)}
    areas = [metrics.roc_auc_score(y == k, column) for k, column in enumerate(predicted.T)]
    return {"AUC": np.mean(areas), "log loss": metrics.log_loss(y, predicted)}


def timed(call, *arguments, **keywords):
    start = time.process_time()
    return call(*arguments, **keywords), time.process_time() - start


def one_split(family, x, y, train, test):
    """Each side's scores and seconds. `boost` is fitted again alone, to time it."""
    by_class = "binary" if y.max() == 1 else "multiclass"
    objective = {None: by_class, "gaussian": "regression", "poisson": "poisson"}[family]
    peer, seconds = timed(tuned_lightgbm, x.iloc[train], y[train], objective)
    predicted = peer.predict(x.iloc[test])
    predicted = np.column_stack([1 - predicted, predicted]) if objective == "binary" else predicted
    found = {"LightGBM": score(family, y[test], predicted) | {"seconds": seconds}}
    data = x.assign(y=y if family else pd.Categorical(y))
    for method in SIDES[1:]:
        fit, seconds = timed(ms.fit, "y ~ .", data.iloc[train], method, family=family, n_jobs=1)
        if family:
            predicted = fit.predict(x.iloc[test], unseen="na").fillna(y[train].mean())
        else:
            shares = data["y"].iloc[train].value_counts(normalize=True)
            predicted = fit.predict_proba(x.iloc[test], unseen="na").fillna(shares)
        found[method] = score(family, y[test], predicted.to_numpy()) | {"seconds": seconds}
    return pd.DataFrame(found).stack()


def one_table(family, spec):
    x, y = load(*spec)
    y = y.to_numpy(float) if family else pd.factorize(y, sort=True)[0]
    splitter = (KFold if family else StratifiedKFold)(N_SPLITS, shuffle=True, random_state=0)
    return sum(one_split(family, x, y, *rows) for rows in splitter.split(x, y)) / N_SPLITS


def compare(title, family, specs):
    """Print a table. The RMSE and the deviance are shares of LightGBM's, so that they average."""
    found = pd.DataFrame({f"{spec[0]}::{spec[1]}": one_table(family, spec) for spec in specs}).T
    seconds = found.pop("seconds").sum()
    if family:
        found = found.div(found.iloc[:, 0], axis=0).iloc[:, 1:]
    spread = found if family else found.sub(found.xs("LightGBM", axis=1, level=1), level=0)
    found.loc["Mean"] = found.mean()
    found.loc["Standard error of the mean's difference"] = spread.sem()
    rows = [
        {"Data": name, **{f"{metric}, {side}": f"{v:.4f}" for (metric, side), v in row.items()}}
        for name, row in found.iterrows()
    ]
    print_table(title, rows)
    print("CPU seconds for one fit to each table:", seconds.round(1).to_dict())


def on_noise(n_rows, n_tables):
    """The mean AUC that `evaluate` reports where ten predictors say nothing of the class."""
    found = []
    for seed in range(100, 100 + n_tables):
        random = np.random.default_rng(seed)
        numbers = {f"x{i}": random.normal(size=n_rows) for i in range(6)}
        factors = {f"f{i}": random.choice(list("abcde"), n_rows) for i in range(4)}
        data = {"y": random.choice(["no", "yes"], n_rows), **numbers, **factors}
        fit = ms.fit("y ~ .", data, "ensemble", seed=seed, n_jobs=1)
        honest = fit.evaluate(n_boot=100).loc["auc", "estimate"]
        found.append({"evaluate": honest, "best member": fit.leaderboard["mean"].iloc[1:].max()})
    print(f"On noise, {n_rows} rows:", pd.DataFrame(found).agg(["mean", "sem"]).round(3).to_dict())


def on_public_data(runs):
    """Both sides are seeded, so one run serves whatever `runs` is."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ms.MushstatWarning)
        ms.fit("medv ~ .", public("MASS", "Boston"), "ensemble")  # Compiling is not timed.
        ms.fit("chas ~ .", public("MASS", "Boston"), "ensemble")
        compare("Classes", None, CLASSES)
        compare("Numbers", "gaussian", NUMBERS)
        compare("Counts", "poisson", COUNTS)
        on_noise(n_rows=200, n_tables=50)
