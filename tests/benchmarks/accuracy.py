"""The default fit's held-out AUC or RMSE on public data, beside caret's four methods."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import mushstat as ms
from tests.benchmarks.measuring import print_table
from tests.benchmarks.peers import r_has

R_PACKAGES = ("caret", "glmnet", "rpart", "ranger", "e1071", "MASS", "mlbench", "modeldata")
TITLES = {
    "classes": "Held-out AUC on public data",
    "numbers": "Held-out RMSE on public data, as a multiple of that of caret's choice",
}


@dataclass(frozen=True, eq=False)
class Trial:
    """One split of a set. `caret` has a row for each method, with its `cv` and `test` score."""

    response: str
    train: pd.DataFrame
    test: pd.DataFrame
    fit: ms.Fit
    caret: pd.DataFrame

    def held_out_auc(self):
        """Macro AUC on all the test rows: one with an unseen level gets the training shares."""
        shares = self.train[self.response].value_counts(normalize=True)
        probability = self.fit.predict_proba(self.test, unseen="na").fillna(shares)
        truth = self.test[self.response]
        return np.mean([roc_auc_score(truth == label, probability[label]) for label in probability])

    def held_out_rmse(self):
        """On all the test rows: one with an unseen level gets the training mean."""
        predicted = self.fit.predict(self.test, unseen="na").fillna(
            self.train[self.response].mean()
        )
        return root_mean_squared_error(self.test[self.response], predicted)

    def scores(self):
        is_numeric = self.fit.family == "gaussian"
        best = (self.caret if is_numeric else -self.caret).idxmin()
        return {
            "mushstat": self.held_out_rmse() if is_numeric else self.held_out_auc(),
            "caret, by CV": self.caret["test"][best["cv"]],
            "caret, on test": self.caret["test"][best["test"]],
        }


def fit_splits(spec, data, seed=0, kind="classes"):
    """The default fit on each of the splits that accuracy.R made of a data set."""
    response = spec["response"]
    formula = " - ".join([f"{response} ~ .", *spec["dropped"]])
    data = data.dropna(subset=response).reset_index(drop=True)
    part = (data.groupby(response).cumcount() if kind == "classes" else data.index) % spec["parts"]
    trials = []
    for number, split in enumerate(spec["splits"]):
        train, test = data[part != number], data[part == number]
        assert sum(test.index) == split["sum_of_test_rows"], "caret was tested on other rows"
        caret = pd.DataFrame(split["methods"]).T
        trials.append(Trial(response, train, test, ms.fit(formula, train, seed=seed), caret))
    return trials


def mean_scores(trials):
    return pd.DataFrame([trial.scores() for trial in trials]).mean()


def describe_set(spec, data, kind):
    predictors = data.drop(columns=[spec["response"], *spec["dropped"]])
    return {
        "Data": f"{spec['package']}::{spec['name']}",
        "Rows": f"{len(data):,}",
        "Predictors": str(predictors.shape[1]),
        **(
            {"Classes": str(data[spec["response"]].nunique())}
            if kind == "classes"
            else {"Response": spec["response"]}
        ),
        "Incomplete rows": f"{predictors.isna().any(axis=1).mean():.0%}",
        "Splits": str(len(spec["splits"])),
    }


def print_accuracy(specs, folder, kind):
    labels, scores = [], []
    for spec in specs:
        file = folder / f"{spec['name']}_{spec['response']}.csv"
        data = pd.read_csv(file).dropna(subset=spec["response"])
        labels.append(describe_set(spec, data, kind))
        scores.append(mean_scores(fit_splits(spec, data, kind=kind)))
    if kind == "numbers":
        for label, rmse in zip(labels, scores, strict=True):
            label["caret's RMSE"] = f"{rmse['caret, by CV']:.5g}"
        scores = [(rmse / rmse["caret, by CV"]).drop("caret, by CV") for rmse in scores]
    lines = zip([*labels, {"Data": "Mean"}], [*scores, sum(scores) / len(scores)], strict=True)
    print_table(TITLES[kind], [{**label, **line.map("{:.3f}".format)} for label, line in lines])


def on_public_data(runs):
    """Both sides are seeded, so one run serves whatever `runs` is."""
    if not r_has(R_PACKAGES):
        return
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_suffix(".R")
        for kind in TITLES:
            specs = json.loads(subprocess.check_output(["Rscript", script, folder, kind]))
            print_accuracy(specs, Path(folder), kind)
