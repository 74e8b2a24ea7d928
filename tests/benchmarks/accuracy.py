"""The default fit's held-out AUC on public data, beside the best of caret's four methods."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mushstat as ms
from tests.benchmarks.measuring import print_table
from tests.benchmarks.peers import r_has

R_PACKAGES = ("caret", "glmnet", "rpart", "ranger", "e1071", "MASS", "mlbench", "modeldata")


@dataclass(frozen=True, eq=False)
class Trial:
    """One split of a data set. `caret` has a row for each method, with its `cv` and `test` AUC."""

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

    def aucs(self):
        return {
            "mushstat": self.held_out_auc(),
            "caret, by CV": self.caret["test"][self.caret["cv"].idxmax()],
            "caret, on test": self.caret["test"].max(),
        }


def fit_splits(spec, data, seed=0):
    """The default fit on each of the splits that accuracy.R made of a data set."""
    response = spec["response"]
    formula = " - ".join([f"{response} ~ .", *spec["dropped"]])
    part = data.groupby(response).cumcount() % spec["parts"]
    trials = []
    for number, split in enumerate(spec["splits"]):
        train, test = data[part != number], data[part == number]
        assert sum(test.index) == split["sum_of_test_rows"], "caret was tested on other rows"
        caret = pd.DataFrame(split["methods"]).T
        trials.append(Trial(response, train, test, ms.fit(formula, train, seed=seed), caret))
    return trials


def mean_aucs(trials):
    return pd.DataFrame([trial.aucs() for trial in trials]).mean()


def describe_set(spec, data):
    predictors = data.drop(columns=[spec["response"], *spec["dropped"]])
    return {
        "Data": f"{spec['package']}::{spec['name']}",
        "Rows": f"{len(data):,}",
        "Predictors": str(predictors.shape[1]),
        "Classes": str(data[spec["response"]].nunique()),
        "Incomplete rows": f"{predictors.isna().any(axis=1).mean():.0%}",
        "Splits": str(len(spec["splits"])),
    }


def print_accuracy(specs, folder):
    labels, aucs = [], []
    for spec in specs:
        data = pd.read_csv(folder / f"{spec['name']}.csv")
        labels.append(describe_set(spec, data))
        aucs.append(mean_aucs(fit_splits(spec, data)))
    lines = zip([*labels, {"Data": "Mean"}], [*aucs, sum(aucs) / len(aucs)], strict=True)
    rows = [{**label, **auc.map("{:.3f}".format)} for label, auc in lines]
    print_table("Held-out AUC on public data", rows)


def on_public_data(runs):
    """Both sides are seeded, so one run serves whatever `runs` is."""
    if not r_has(R_PACKAGES):
        return
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_suffix(".R")
        specs = json.loads(subprocess.check_output(["Rscript", script, folder]))
        print_accuracy(specs, Path(folder))
