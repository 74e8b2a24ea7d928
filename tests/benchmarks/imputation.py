"""Multiple imputation and a pooled model, against mice. imputation.R has its side."""

import tempfile
from pathlib import Path

import mushstat as ms
from tests.benchmarks.measuring import measure, measure_python, print_table, repeat
from tests.benchmarks.peers import r_has
from tests.data import public


def fit(data):
    """The pooled coefficient of income, in standard errors."""
    table = ms.glm("Status ~ .", data, na_action=ms.multiple(20), n_jobs=1).tidy()
    return float(table.loc["Income", "statistic"])


def time_job(runs):
    data = public("modeldata", "credit_data")
    fit(data)  # Loads the compiled code.
    return repeat(lambda: fit(data), runs)


def against_mice(runs):
    ours = measure_python("imputation", "time_job", runs)
    row = {"Job": "20 imputations of credit_data, pooled", "mushstat (s)": str(ours)}
    if r_has(("mice",)):
        with tempfile.TemporaryDirectory() as folder:
            public("modeldata", "credit_data").to_csv(
                path := Path(folder) / "table.csv", index=False
            )
            theirs = measure("Rscript", Path(__file__).with_suffix(".R"), path)
        row |= {
            "mice (s)": str(theirs),
            "Ratio": f"{theirs.median / ours.median:.0f}",
            "t of income": f"{ours.value:.1f} / {theirs.value:.1f}",
        }
    print_table("Multiple imputation", [row])
