"""Copied rows and seen rows: how often each is found, and how often real cases are taken for them.

Run as ``python -m tests.simulations.leaks [first seed]``.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import mushstat as ms


def factors(n, rng, n_columns=3, n_levels=3):
    letters = np.array(list("abcdef"))[:n_levels]
    return pd.DataFrame({f"f{i}": rng.choice(letters, n) for i in range(n_columns)})


def measurements(n, rng, n_columns=5):
    return pd.DataFrame(rng.normal(size=(n, n_columns))).add_prefix("x")


def body_sizes(n, rng):
    height = rng.normal(170, 7, n).round()
    weight = (height - 100 + rng.normal(0, 8, n)).round()
    return pd.DataFrame({"height": height, "weight": weight, "bmi": weight / (height / 100) ** 2})


def doses(n, rng):
    dose = np.resize(np.geomspace(0.1, 90, 20), n)
    return pd.DataFrame({"dose": dose, "log_dose": np.log(dose)})


TABLES = {
    "one factor": lambda n, rng: factors(n, rng, 1, 2),
    "3 factors": factors,
    "6 factors": lambda n, rng: factors(n, rng, 6),
    "12 factors": lambda n, rng: factors(n, rng, 12),
    "dummies": lambda n, rng: pd.get_dummies(factors(n, rng, 4, 4), dtype=float),
    "20 doses": doses,
    "age and a factor": lambda n, rng: factors(n, rng, 1).assign(age=rng.integers(18, 90, n)),
    "height, weight, BMI": body_sizes,
    "3 rounded measurements": lambda n, rng: measurements(n, rng, 3).round(1),
    "one measurement": lambda n, rng: measurements(n, rng, 1),
    "5 measurements": measurements,
}
RESPONSES = {
    "gaussian": lambda signal, rng: signal + rng.normal(size=len(signal)),
    "poisson": lambda signal, rng: rng.poisson(np.exp(signal)),
}
COPYINGS = {
    "appended": lambda data, rng: (pd.concat([data, data], ignore_index=True), None),
    "oversampled": lambda data, rng: (
        pd.concat([data, data[data["y"] == 1].sample(200, replace=True, random_state=rng)]),
        None,
    ),
    "weights of 1 to 3": lambda data, rng: (data.assign(n=rng.integers(1, 4, len(data))), "n"),
}


def draw(kind, n, rng, effect=1.0, family=None):
    data = TABLES[kind](n, rng)
    first = data.iloc[:, 0]
    signal = (first.rank(pct=True) if first.dtype.kind in "if" else first == "a") - 0.7
    if family:
        return data.assign(y=RESPONSES[family](3 * effect * signal, rng))
    return data.assign(y=(rng.logistic(size=n) < 3 * effect * signal - 0.5).astype(int))


def cheap_fit(data, **options):
    formula = "y ~ " + " + ".join(data.columns.drop(["y", "n"], errors="ignore"))
    return ms.fit(formula, data, "knn", grid={"k": 1}, n_jobs=1, **options)


def has_copies(fit):
    return any("taken for copies" in note for note in fit._study.blueprint.notes)


def is_refused(fit, new):
    try:
        fit.evaluate(new, n_boot=10, unseen="na")
    except ms.MushstatError as error:
        if "Training saw" not in str(error):
            raise
        return True
    return False


def noise_with_copies(copying, seeds):
    """The cross-validated AUC of k-NN on each table of copied noise."""
    found = []
    for rng in map(np.random.default_rng, seeds):
        data, weights = COPYINGS[copying](draw("5 measurements", 500, rng, effect=0), rng)
        found.append(cheap_fit(data, weights=weights).evaluate(n_boot=10).loc["auc", "estimate"])
    return np.array(found)


def simulate(kind, seeds, n_tests=12, family=None):
    """For one kind of table: counts of false alarms, and the share of each leak that is caught."""
    honest, mistaken, caught = [], [], []
    for seed in seeds:
        rng, n = np.random.default_rng(seed), (60, 300, 1500)[seed % 3]
        pool = draw(kind, 3 * n, rng, family=family)
        if seed % 2:
            pool = pool.sort_values([*pool.columns])
        train, rest = ms.split(pool, test_size=2 / 3, seed=seed)
        fresh = train.reset_index(drop=True)
        fits = [cheap_fit(data, cv=None, family=family) for data in (train, fresh)]
        for i in range(n_tests):
            rows = np.sort(rng.choice(len(rest), rng.choice([n // 5, n, 2 * n]), replace=False))
            test = rest.iloc[rows]
            honest.append(is_refused(fits[i % 2], test.reset_index(drop=True) if i % 4 else test))
        mistaken.append(has_copies(fits[0]))
        whole = pd.concat([train, rest.iloc[::8]]).sample(frac=1, random_state=rng)
        caught.append(
            {
                "train": is_refused(fits[1], fresh),
                "all rows": is_refused(fits[0], whole),
                "all rows, new index": is_refused(fits[1], whole.reset_index(drop=True)),
                "appended": has_copies(
                    cheap_fit(pd.concat([train, train]), cv=None, family=family)
                ),
            }
        )
    alarms = {"honest sets": len(honest), "refused": sum(honest), "false copies": sum(mistaken)}
    return alarms | pd.DataFrame(caught).mean().to_dict()


if __name__ == "__main__":
    warnings.simplefilter("ignore", ms.MushstatWarning)
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for family in (None, *RESPONSES):
        rows = [simulate(kind, range(first, first + 12), family=family) for kind in TABLES]
        print(family or "classes", pd.DataFrame(rows, TABLES).round(2).to_string(), sep="\n")
    for copying in COPYINGS:
        areas = noise_with_copies(copying, range(first, first + 20))
        print(
            f"{copying}: mean AUC {areas.mean():.3f}, from {areas.min():.3f} to {areas.max():.3f}"
        )
