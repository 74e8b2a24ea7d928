"""Every public function and verb, on each shape of table."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import mushstat as ms
from tests.benchmarks import tables
from tests.benchmarks.measuring import print_table

# These refit the model for each coefficient or term, which on a wide model takes minutes.
MOST_PROFILED, MOST_TERMS = 300, 200
# Calls may use what earlier ones named: m is the default fit, and g the glm.
CALLS = [
    "m = ms.fit('y ~ .', train)",
    "g = ms.fit('y ~ .', train, 'glm')",
    "ms.split(data, strata='y')",
    "ms.associations(data)",
    "ms.describe(data, by='y')",
    "ms.quality(data, 'y')",
    "ms.cluster('~ . - y', data)",
    "ms.evaluate(test['y'], m.predict_proba(test))",
    "ms.compare(m, g)",
    "m.summary()",
    "m.predict(one_row)",
    "m['forest'].predict(one_row)",
    "m.predict(million_rows)",
    "m.evaluate()",
    "m.evaluate(test)",
    "m.confusion(), m.roc()",
    "m.calibration()",
    "m.threshold()",
    "m.compare()",
    "m.compare(test)",
    "m.importance('gini_training'), m.associations()",
    "m.importance()",
    "m.importance('permutation')",
    "m.importance('permutation', test)",
    "m.effects(factor)",
    "m.plot('roc')",
    "m.report(folder / 'report.html', test)",
    "g.tidy(), g.glance(), g.vcov()",
    "g.confint('profile')",
    "g.vif()",
    "g.anova()",
    "g.augment()",
    "g.effects(factor)",
    "g.to_statsmodels()",
]


def is_too_wide(call, names):
    if "profile" in call:
        return names["g"].coef().size > MOST_PROFILED
    return "anova" in call and names["data"].shape[1] > MOST_TERMS


def time_calls(data, folder):
    train, test = ms.split(data, strata="y")
    factors = data.select_dtypes("category").columns
    test = test[np.all([test[name].isin(train[name]) for name in factors], axis=0)]
    million_rows = test.sample(1_000_000, replace=True, random_state=0)
    names = {**locals(), "ms": ms, "one_row": test[:1], "factor": factors[-1]}
    seconds = {}
    for call in CALLS:
        if is_too_wide(call, names):
            seconds[call] = "not run"
            continue
        start = time.perf_counter()
        try:
            exec(call, names)
        except ms.MushstatError:
            seconds[call] = "n/a"
        else:
            seconds[call] = f"{time.perf_counter() - start:.2g}"
    return seconds


def on_every_shape(_runs):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        time_calls(tables.simulated(100, [2, 3], 1), Path(folder))
        shapes = {**tables.REAL, **tables.SHAPES}
        columns = {name: time_calls(load(), Path(folder)) for name, load in shapes.items()}
    rows = [{"Call": f"`{c}`", **{name: s[c] for name, s in columns.items()}} for c in CALLS]
    print_table("Seconds for each call, on every core", rows)
