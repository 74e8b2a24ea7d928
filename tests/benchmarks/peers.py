"""Each job beside its fastest peer, on the same rows, folds and grid, with one thread each."""

import json
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import mushstat as ms
from tests.benchmarks import jobs, tables
from tests.benchmarks.measuring import measure, measure_python, measure_script, print_table

INSTALL_R = (
    "apt-get install r-cran-caret r-cran-glmnet r-cran-ranger r-cran-rpart r-cran-proc "
    "r-cran-e1071 r-cran-jsonlite r-cran-mass r-cran-mlbench r-cran-modeldata r-cran-lme4 "
    "r-cran-glmmtmb r-cran-mice libopenblas0-pthread"
)
# A peer is a function of jobs.py, or the R packages with which peers.R does the job.
TUNING = {
    "elastic_net": ("glmnet",),
    "tree": ("caret", "rpart"),
    "forest": ("caret", "ranger", "e1071"),
    "knn": "sklearn_knn",
}
OTHERS = {
    "one_forest": "lightgbm_forest",
    "glm": ("stats",),
    "associations": "scipy_associations",
}
BOOTSTRAP = {"1987": ("pROC",), "secondary": "scipy_bootstrap"}
TITLES = {
    "elastic_net": "Elastic net",
    "tree": "Tree",
    "forest": "Forest",
    "knn": "k-NN",
    "one_forest": "One forest",
    "glm": "Logistic regression",
    "associations": "Associations",
    "bootstrap": "Bootstrap",
    "process": "Whole process",
}

OUR_SCRIPT = """
import mushstat as ms
ms.fit("edibility ~ odor + gill_size", ms.datasets.fetch_mushroom(), n_jobs=1)
"""
GRID_SEARCH_SCRIPT = """
import warnings
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
import mushstat as ms

warnings.simplefilter("ignore")
data = ms.datasets.fetch_mushroom()
x, y = pd.get_dummies(data[["odor", "gill_size"]]).to_numpy(float), data["edibility"].cat.codes
models = [
    LogisticRegression(solver="saga"),
    DecisionTreeClassifier(),
    RandomForestClassifier(500),
    KNeighborsClassifier(),
]
for model, grid in zip(models, {grids}):
    GridSearchCV(model, grid, scoring="roc_auc", cv=StratifiedKFold(5, shuffle=True)).fit(x, y)
"""


@cache
def r_has(packages):
    loads = "; ".join(f"loadNamespace('{package}')" for package in (*packages, "jsonlite"))
    found = bool(shutil.which("Rscript")) and not (
        subprocess.run(["Rscript", "-e", loads], capture_output=True).returncode
    )
    if not found:
        print(f"The R peer {' + '.join(packages)} is missing. On Debian: {INSTALL_R}")
    return found


def measure_peer(job, peer, folder, runs):
    if isinstance(peer, str):
        return measure_python("jobs", "time_job", peer, str(folder / "table.pickle"), runs)
    if not r_has(peer):
        return None
    script = Path(__file__).with_name("peers.R")
    return measure("Rscript", script, job, folder / "table.csv", folder / "grids.json", runs)


def row(job, name, ours, theirs):
    start = {"Data": name, "Job": TITLES[job], "mushstat (s)": str(ours)}
    if theirs is None:
        return {**start, "Peer (s)": "missing"}
    has_auc = ours.value is not None
    return {
        **start,
        "Peer (s)": str(theirs),
        "Ratio": f"{theirs.median / ours.median:.1f}",
        "Peak MB": f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}",
        "AUC": f"{ours.value:.4f} / {theirs.value:.4f}" if has_auc else "",
    }


def race(name, data, peers, runs):
    """A row for each job on one table, and one for the four tuning jobs together."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, table = Path(temporary), tables.with_folds(data)
        table.to_pickle(folder / "table.pickle")
        table.to_csv(folder / "table.csv", index=False)
        (folder / "grids.json").write_text(json.dumps(jobs.grids(data)))
        pairs = {
            job: (measure_peer(job, job, folder, runs), measure_peer(job, peer, folder, runs))
            for job, peer in peers.items()
        }
    rows = [row(job, name, *pair) for job, pair in pairs.items()]
    if all(job in pairs and pairs[job][1] for job in TUNING):
        ours, theirs = (sum(pairs[job][side].median for job in TUNING) for side in (0, 1))
        total = {"mushstat (s)": f"{ours:.3g}", "Peer (s)": f"{theirs:.3g}"}
        ratio = f"**{theirs / ours:.1f}**"
        rows.insert(len(TUNING), {"Data": name, "Job": "**The four**", **total, "Ratio": ratio})
    return rows


def default_grids():
    """The candidates of OUR_SCRIPT, in scikit-learn's terms."""
    fitted = ms.fit("edibility ~ odor + gill_size", ms.datasets.fetch_mushroom())

    def tried(method, parameter, kind=float):
        return [kind(value) for value in fitted[method].tuning[parameter].unique()]

    strengths = [1 / (fitted.nobs * penalty) for penalty in tried("elastic_net", "penalty")]
    return [
        {"C": strengths, "l1_ratio": tried("elastic_net", "mixture")},
        {
            "ccp_alpha": tried("tree", "ccp_alpha"),
            "min_samples_leaf": tried("tree", "min_leaf", int),
        },
        {
            "max_features": [mtry / 2 for mtry in tried("forest", "mtry")],
            "min_samples_leaf": tried("forest", "min_leaf", int),
        },
        {"n_neighbors": tried("knn", "k", int)},
    ]


def on_real_data(runs):
    rows = []
    for name, load in tables.REAL.items():
        rows += race(name, load(), {**TUNING, **OTHERS, "bootstrap": BOOTSTRAP[name]}, runs)
    print_table("The mushroom data", rows)


def as_whole_processes(runs):
    scripts = OUR_SCRIPT, GRID_SEARCH_SCRIPT.format(grids=default_grids())
    whole = (measure_script(script, runs) for script in scripts)
    print_table("A whole process", [row("process", "1987", *whole)])


def on_other_shapes(runs):
    races = (race(name, load(), TUNING, runs) for name, load in tables.SHAPES.items())
    print_table("Other shapes", [row for rows in races for row in rows])
