import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

import mushstat as ms
from mushstat.design.matrix import dummy_matrix
from mushstat.methods.scikit_learn.dense import learn_scaling
from tests.designs import learn_design
from tests.methods.fitting import births, fit_one


@pytest.mark.parametrize(("scale", "first_scaled"), [(True, 0), ("numeric", 5), (False, 7)])
def test_scaling_is_that_of_the_repeated_rows(scale, first_scaled):
    x = dummy_matrix(learn_design("low ~ .", births())[1].features)
    weights = np.arange(x.n_rows) % 3 + 1
    expected = x.dense()
    standardised = StandardScaler().fit(np.repeat(expected, weights, axis=0)).transform(expected)
    expected[:, first_scaled:] = standardised[:, first_scaled:]
    assert_allclose(learn_scaling(x, weights, scale)(x), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("terms", "scale"), [("race + smoke", False), ("age + lwt", True), ("race + age", "numeric")]
)
def test_by_default_numbers_are_scaled_and_dummies_are_not(terms, scale):
    assert fit_one(f"low ~ {terms}", births(), "bayesian_ridge").params == {"scale": scale}


@pytest.mark.parametrize("method", ["bayesian_ridge", "mlp"])
def test_another_scale_is_refused(method):
    with pytest.raises(ms.MushstatError, match="scale must be True, False or 'numeric'; got 'yes'"):
        fit_one("low ~ .", births(), method, scale="yes")
