"""What every method must do."""

import pickle
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import mushstat as ms
from mushstat.methods.registry import MODULES, find_method
from mushstat.resampling.grids import Plan, make_plan
from mushstat.resampling.workload import Workload
from tests.designs import learn_design

FORMULA = "y ~ colour + size + x"
CLASSIFIERS = [name for name in MODULES if "classes" in find_method(name).outcomes]
METHODS = [*CLASSIFIERS, pytest.param(LogisticRegression(), id="own_classifier")]
# Small models, since no promise here depends on their size.
QUICK = {"forest": {"trees": 30}, "mlp": {"epochs": 3}, "ensemble": {"forest": {"trees": 30}}}
# Coordinate descent stops at a tolerance, so its answer depends a little on where it started.
ITERATIVE = {"elastic_net": 1e-3}

pytestmark = pytest.mark.parametrize("method", METHODS)


@cache
def counted_rows(n_classes):
    random = np.random.default_rng(n_classes)
    n = 150
    colour, size = random.integers(4, size=n), random.integers(3, size=n)
    x = random.normal(size=n).round(1)
    latent = 1.5 * (colour % 2) + 0.7 * size + x + random.logistic(size=n)
    y = pd.qcut(latent, n_classes, labels=["low", "mid", "high"][:n_classes])
    return pd.DataFrame(
        {
            "y": y,
            "colour": np.array(["blue", "green", "red", "white"])[colour],
            "size": ms.ordered(np.array(["s", "m", "l"])[size], ["s", "m", "l"]),
            "x": x,
            "n": random.integers(1, 4, size=n),
        }
    )


def quick_grid(method):
    return QUICK.get(method, {}) if isinstance(method, str) else {}


def fit(method, data, **options):
    return ms.fit(FORMULA, data, method, grid=quick_grid(method), cv=2, **options)


def takes(method, n_classes):
    """Whether the method fits so many classes; if not, it must refuse in words that say so."""
    try:
        workload(method, n_classes)
    except ms.MushstatError as error:
        message = str(error)
    else:
        return True
    assert "class" in message
    return False


def workload(method, n_classes):
    found = find_method(method)
    if found.members:  # A blend is fitted with the settings and weights that a search gave it.
        study = fit(method, counted_rows(n_classes), weights="n")._study
        plan = Plan(study.selected.candidates, ((0,),))
        return Workload.of(study.selected.method, study.table, seed=1), plan
    _, table = learn_design(FORMULA, counted_rows(n_classes), weights="n")
    work = Workload.of(found, table, seed=1)
    chosen = {name: [value] for name, value in quick_grid(method).items()}
    return work, make_plan(found, work.training, chosen)


@pytest.fixture(params=[2, 3], ids=["two_classes", "three_classes"])
def n_classes(request):
    return request.param


@pytest.fixture
def data(method):
    return counted_rows(2 if takes(method, 2) else 3)


def test_a_slice_of_the_stack_equals_a_fit_at_that_value(method, n_classes):
    if not takes(method, n_classes):
        assert takes(method, 5 - n_classes)
        return
    work, plan = workload(method, n_classes)
    candidates = [plan.candidates[position] for position in plan.paths[-1]]
    stack = work.method.fit(work.training, candidates).predict(work.training.x)

    assert stack.shape == (len(candidates), *work.training.counts.shape)
    assert (stack >= 0).all()
    np.testing.assert_allclose(stack.sum(axis=2), 1)
    for position in {0, len(candidates) // 2, len(candidates) - 1}:
        alone = work.fit_all(candidates[position], threads=2).predict(work.training.x)
        tolerance = ITERATIVE.get(work.method.name, 1e-12)
        np.testing.assert_allclose(alone[0], stack[position], atol=tolerance)


def test_counts_row_order_and_n_jobs_change_nothing(method, data):
    repeated = data.loc[data.index.repeat(data["n"])].sample(frac=1, random_state=0)
    counted, expanded = fit(method, data, weights="n", n_jobs=1), fit(method, repeated, n_jobs=2)

    assert counted.nobs == expanded.nobs == len(repeated)
    pd.testing.assert_frame_equal(counted.tuning, expanded.tuning, check_exact=True)
    pd.testing.assert_frame_equal(
        counted.predict_proba(data), expanded.predict_proba(data), check_exact=True
    )


def test_it_learns_pickles_and_scores_a_row_alone_as_in_a_batch(method, data):
    fitted = fit(method, data)
    batch = fitted.predict_proba(data)
    restored = pickle.loads(pickle.dumps(fitted))

    assert batch.iloc[:, -1][data["y"] == data["y"].max()].mean() > batch.iloc[:, -1].mean()
    pd.testing.assert_frame_equal(restored.predict_proba(data), batch, check_exact=True)
    pd.testing.assert_frame_equal(restored.predict_proba(data[7:8]), batch[7:8], atol=1e-12)
    assert restored.predict_proba(data[:0]).shape == (0, batch.shape[1])


def test_the_seed_decides(method, data):
    work, plan = workload(method, data["y"].nunique())
    work = replace(work, training=replace(work.training, seed=5))
    first, again = (work.fit_all(plan.candidates[-1], 1) for _ in range(2))

    np.testing.assert_array_equal(first.predict(work.training.x), again.predict(work.training.x))


def test_a_level_with_one_row_does_not_stop_tuning(method, data):
    rare = data.assign(colour=["violet", *data["colour"][1:]])
    with warnings.catch_warnings():
        # One row is all of one class, and the likelihood methods rightly say that it separates.
        warnings.filterwarnings("ignore", ".*[sS]eparat", ms.MushstatWarning)
        fitted = fit(method, rare)

    assert np.isfinite(fitted.tuning["mean"]).all()
    assert np.isfinite(fitted.predict_proba(rare)).all(axis=None)
