import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from mushstat.design.new_rows import read_rows
from mushstat.methods.linear.elastic_net import ELASTIC_NET
from mushstat.methods.method import Training
from mushstat.outcomes.choosing import Request
from tests.data import frozen, public
from tests.designs import learn_design

GLMNET = frozen("elastic_net_numbers")


def fit_path(formula, data, family, penalties, mixture, link=None, **options):
    blueprint, table = learn_design(formula, data, Request(family, link), **options)
    training = Training(ELASTIC_NET.encode(table.features), table.cases, table.outcome, 0)
    model = ELASTIC_NET.fit(training, [{"penalty": p, "mixture": mixture} for p in penalties])
    rows = read_rows(blueprint, data)
    return model, model.predict(ELASTIC_NET.encode(rows.features))[:, rows.position, -1]


def counts(n_rows=300, seed=0):
    random = np.random.default_rng(seed)
    x, g = random.normal(size=n_rows), random.integers(4, size=n_rows)
    y = random.poisson(np.exp(1 + x / 2 + g / 4))
    return pd.DataFrame({"y": y, "x": x, "g": pd.Categorical(g)})


@pytest.mark.parametrize("name", GLMNET)
def test_paths_and_estimates_equal_glmnet(name):
    case = GLMNET[name]
    model = case["formula"], public(*case["data"]), case["family"]
    options = {"precision_weights": case.get("precision")}
    for path in case["paths"]:
        _, means = fit_path(*model, case["penalties"], path["mixture"], **options)
        alone, _ = fit_path(*model, case["penalties"][2:3], path["mixture"], **options)

        assert_allclose(means[:, case["rows"]], path["means"], rtol=1e-3)
        assert_allclose(alone.estimates, path["estimates"][2], rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "shift", "unit"),
    [("gaussian", 0, 1e-12), ("gaussian", 1e14, 1), ("poisson", 0, 1e9)],
)
def test_the_response_may_have_any_size(family, shift, unit):
    data = counts()
    _, plain = fit_path("y ~ x + g", data, family, [0.1], 0.5)
    _, moved = fit_path(
        "y ~ x + g", data.assign(y=shift + unit * data.y), family, [0.1 * unit], 0.5
    )

    assert_allclose((moved - shift) / unit, plain, rtol=1e-5, atol=4 * np.spacing(float(shift)))


@pytest.mark.parametrize(("family", "value"), [("gaussian", 2.5), ("poisson", 0), ("poisson", 3)])
def test_a_response_that_is_constant_in_a_fold_is_predicted(family, value):
    _, means = fit_path("y ~ x + g", counts().assign(y=value), family, [0.1, 0.01], 0.5)

    assert_allclose(means, value, atol=1e-9)


def test_a_gamma_response_gets_positive_means_that_keep_its_total():
    data = counts().assign(y=lambda frame: frame.y + 0.01)
    _, means = fit_path("y ~ x + g", data, "gamma", [0.01], 1)

    assert means.min() > 0
    assert means.sum() == pytest.approx(data.y.sum())


def test_a_link_that_it_cannot_fit_is_refused():
    with pytest.raises(ms.MushstatError, match=r"not the probit.*method='glm'"):
        ms.fit("I(y > 3) ~ x", counts(), "elastic_net", link="probit")
