"""How the methods and their candidates scored in tuning."""

import pandas as pd

from mushstat.tuning.result import Study


def leaderboard(study: Study) -> pd.DataFrame:
    """A row for each method's chosen candidate, best first."""
    table = pd.DataFrame(
        {
            "mean": [tuned.scores.mean[tuned.best] for tuned in study.tuned],
            "std_error": [tuned.scores.std_error[tuned.best] for tuned in study.tuned],
            "params": [dict(tuned.params) for tuned in study.tuned],
        },
        index=pd.Index([tuned.method.name for tuned in study.tuned], name="method"),
    )
    table.attrs["metric"] = study.metric
    return table


def tuning_table(study: Study) -> pd.DataFrame:
    """A row for each candidate, each method's simplest first."""
    rows = [
        {"method": tuned.method.name, **candidate, "mean": mean, "std_error": std_error}
        for tuned in study.tuned
        for candidate, mean, std_error in zip(
            tuned.candidates, tuned.scores.mean, tuned.scores.std_error, strict=True
        )
    ]
    parameters = dict.fromkeys(name for tuned in study.tuned for name in tuned.params)
    table = pd.DataFrame(rows, columns=["method", *parameters, "mean", "std_error"])
    table.attrs["metric"] = study.metric
    return table
