import numpy as np
import pytest
from numpy.testing import assert_allclose

from mushstat.methods.neural import network
from mushstat.methods.neural.network import Layer


def finite_differences(loss, values, step=1e-6):
    slopes = np.empty_like(values)
    for at in np.ndindex(values.shape):
        start = values[at]
        values[at] = start + step
        above = loss()
        values[at] = start - step
        slopes[at] = (above - loss()) / (2 * step)
        values[at] = start
    return slopes


@pytest.mark.parametrize("widths", [(4, 5, 2), (4, 6, 5, 3), (3, 4, 4, 4, 5)])
@pytest.mark.parametrize("dropout", [0, 0.4])
def test_gradients_agree_with_finite_differences(widths, dropout):
    rng = np.random.default_rng(1)
    # Biases of zero would leave a row whose inputs are all dropped on ReLU's kink.
    layers = [Layer(w, rng.normal(size=b.shape)) for w, b in network.initial_layers(widths, rng)]
    x, labels = rng.normal(size=(9, widths[0])), rng.integers(widths[-1], size=9)
    masks = network.dropout_masks(layers, 9, dropout, rng)

    def loss():
        return -network.forward(layers, x, masks)[-1][np.arange(9), labels].mean()

    for layer, slope in zip(layers, network.gradients(layers, x, labels, masks), strict=True):
        assert slope.weights.any()
        assert_allclose(slope.weights, finite_differences(loss, layer.weights), atol=1e-8)
        assert_allclose(slope.bias, finite_differences(loss, layer.bias), atol=1e-8)


def test_dropout_drops_its_share_and_keeps_the_mean():
    rng = np.random.default_rng(0)
    (mask,) = network.dropout_masks(network.initial_layers((2, 100, 2), rng), 1000, 0.3, rng)
    assert (mask == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert mask.mean() == pytest.approx(1, abs=0.01)


def test_momentum_carries_part_of_the_last_step():
    layer, velocity, slope = (Layer(np.full((1, 1), v), np.full(1, v)) for v in (1.0, 0.0, 2.0))
    for _ in range(2):
        network.descend([layer], [velocity], [slope], learning_rate=0.1, momentum=0.5)
    assert layer.weights.item() == layer.bias.item() == pytest.approx(1 - 0.2 - 0.3)
