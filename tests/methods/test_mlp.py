import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import mushstat as ms
from tests.methods.fitting import births, fit_one, irises


def history(model):
    return model._study.selected.model.history


def test_defaults_learn_exclusive_or():
    data = pd.DataFrame({"a": list("ffTT"), "b": list("fTfT"), "y": [0, 1, 1, 0], "n": 30})
    model = ms.fit("y ~ a + b", data, "mlp", weights="n", cv=2)
    assert model.predict(data).tolist() == [0, 1, 1, 0]


def test_history_ends_at_the_final_models_loss_and_accuracy():
    data = irises()
    model = fit_one("y ~ .", data, "mlp", epochs=6, validation=0.2)
    past = history(model)
    assert past.epoch.tolist() == [1, 2, 3, 4, 5, 6]
    assert past.training_loss[-1] < past.training_loss[0]
    loss = 0.8 * past.training_loss[-1] + 0.2 * past.validation_loss[-1]
    accuracy = 0.8 * past.training_accuracy[-1] + 0.2 * past.validation_accuracy[-1]
    assert loss == pytest.approx(log_loss(data["y"], model.predict_proba(data)))
    assert accuracy == pytest.approx((model.predict(data) == data["y"]).mean())


def test_validation_cases_are_not_learnt():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(100, 30))).assign(y=[0, 1] * 50)
    past = history(fit_one("y ~ .", noise, "mlp", epochs=150, dropout=0, validation=0.5))
    assert past.training_accuracy[-1] == 1
    assert past.validation_accuracy[-1] < 0.7


def test_without_validation_cases_their_history_is_nan():
    past = history(fit_one("low ~ .", births(), "mlp", epochs=2, validation=0))
    assert np.isnan([past.validation_loss, past.validation_accuracy]).all()


def test_a_tuple_is_one_network():
    model = ms.fit("low ~ .", births(), "mlp", grid={"hidden": (5, 3), "epochs": 1}, cv=None)
    (layers,) = model._study.selected.model.networks
    assert [layer.weights.shape for layer in layers] == [(7, 5), (5, 3), (3, 2)]


@pytest.mark.parametrize("hidden", [0, (), (8, -1), (8, 2.5), "wide", True, None, 10**6])
def test_bad_layers_are_refused(hidden):
    with pytest.raises(ms.MushstatError, match="hidden must give each layer's width"):
        fit_one("low ~ .", births(), "mlp", hidden=hidden, epochs=1)


def test_divergence_is_an_error_with_a_remedy():
    with pytest.raises(ms.MushstatError, match=r"diverged .* Lower the rate"):
        fit_one("low ~ .", births(), "mlp", epochs=20, learning_rate=1e100)
