import numba
import numpy as np
import pytest
import reference

from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.simd.compiler import BOUNDS_CHECKED
from deltarule.engine.simd.random import mix, shuffled
from deltarule.inspection.trace import FUNCTIONS
from deltarule.model.network import Network, Passes


def identity_network(activation, output="linear", width=1, precision="float32"):
    network = Network((width, width, width), activation, output, precision=precision)
    for matrix in network.weights:
        matrix[:] = np.eye(width)
    return network


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("precision", "bound"), [("float32", 5e-7), ("float64", 1e-13)])
def test_activations_and_slopes_are_good_to_their_precision(activation, precision, bound):
    x = np.concatenate([np.linspace(-50, 50, 20001), [-1e6, 1e6]]).astype(precision)[:, None]
    passes = Passes(identity_network(activation, precision=precision), len(x))
    passes.forward(x)
    exact, size = x.astype(float), np.maximum(1, np.abs(x)) if activation == "silu" else 1
    _, value, slope = FUNCTIONS[activation]
    y = value(exact)
    assert (np.abs(passes.outputs(1) - y) / size).max() < bound
    assert (np.abs(passes.slopes(1) - (slope(exact) if slope else y * (1 - y))) / size).max() < bound


@pytest.mark.parametrize("output", ["logistic", "softmax"])
def test_outputs_are_stable_at_extreme_values(output):
    x = np.random.default_rng(0).choice([0, 1e-20, 80, 1e4, 1e30], (200, 19))
    z = Passes(identity_network("relu", output, 19), len(x)).forward(x)
    shift = x.max(axis=1, keepdims=True) if output == "softmax" else 0
    np.testing.assert_allclose(z, FUNCTIONS[output].value(x - shift), atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_passes_agree_with_the_reference_on_any_shape(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 7, 16, 17, 33, 64, 100, 129, 450], rng.integers(2, 5))
    network = Network(sizes, "tanh", "linear")
    network.randomise(rng)
    x, y = rng.normal(size=(seed * 5 + 1, sizes[0])), rng.normal(size=(seed * 5 + 1, sizes[-1]))
    passes, layers = Passes(network, len(x)), reference.layers_of(network)
    steps = [reference.step(layers, *row, (1, 1), "tanh", "linear") for row in zip(x, y, strict=True)]
    z = passes.forward(x)
    np.testing.assert_allclose(z, [step.outputs[-1] for step in steps], atol=2e-5)
    passes.backward(y - z, lowest=0)
    np.testing.assert_allclose(passes.errors(0), [layers[0][0] @ step.errors[0] for step in steps], atol=2e-4)


def test_every_key_gives_a_permutation_and_no_place_is_favoured():

    @numba.njit
    def fill(orders, bits):
        for key in range(len(orders)):
            for position in range(orders.shape[1]):
                orders[key, position] = shuffled(position, orders.shape[1], bits, mix(7, key))

    for count in (2, 3, 4, 5, 16, 17, 100):
        orders = np.zeros((4000, count), int)
        fill(orders, (count - 1).bit_length())
        assert (np.sort(orders) == np.arange(count)).all()
        assert np.abs(orders.mean(axis=0) / (count - 1) - 0.5).max() < 0.04


@pytest.mark.skipif(not BOUNDS_CHECKED, reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checking_reaches_vector_loads():
    passes = Passes(identity_network("relu"), 4)
    passes._net = passes._net._replace(weights=passes._net.weights[:-1])
    with pytest.raises(IndexError):
        passes.forward(np.zeros((4, 1)))
