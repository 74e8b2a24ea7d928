import numpy as np
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from tests.data import public
from tests.simulations import prediction


@pytest.mark.parametrize("setting", prediction.SETTINGS[:9], ids="-".join)
def test_95_per_cent_intervals_cover_as_they_say(setting):
    assert 0.93 <= prediction.coverage(*setting, samples=15, seed=7) <= 0.97


def test_new_rows_bring_their_precision_weights():
    cars = public("datasets", "mtcars")
    m, ends = ms.lm("mpg ~ hp", cars, precision_weights="wt"), ["pred_low", "pred_high"]
    assert_allclose(m.augment(cars)[ends], m.augment()[ends])
    with pytest.warns(ms.MushstatWarning, match="precision weight of 1"):
        assert_allclose(m.augment(cars[["hp"]])[ends], m.augment(cars.assign(wt=1))[ends])


def test_other_methods_need_folds():
    grid = prediction.GRIDS["elastic_net"]
    m = ms.fit("mpg ~ hp + wt", public("datasets", "mtcars"), "elastic_net", grid=grid, cv=None)
    assert m.augment()["pred_low"].isna().all()


def test_a_gamma_mean_has_no_upper_limit_where_its_inverse_may_be_zero():
    m = ms.glm("mpg ~ wt", public("datasets", "mtcars"), "gamma")
    row = m.augment({"wt": [-0.3]}).iloc[0]
    assert 0 < row["conf_low"] < row["predicted"] < row["conf_high"] == np.inf
