"""Whole runs of each update rule against the float64 reference."""

import numpy as np
import pytest
import reference

import deltarule

PLAIN = {"scale": "none", "validation": 0}


def problem(seed, output="logistic", rows=23):
    rng = np.random.default_rng(seed)
    sizes = [int(size) for size in rng.choice([1, 2, 3, 9, 17, 35, 140], rng.integers(3, 6))]
    x = rng.uniform(-1, 1, (rows, sizes[0]))
    if output == "softmax":
        labels = np.arange(rows) % 19
        return x, labels, np.eye(19)[labels], {"hidden": sizes[1:-1], "task": "classify", **PLAIN}
    y = rng.random((rows, sizes[-1]))
    return x, y, y, {"layers": sizes, **PLAIN}


def start_and_end(x, y, **options):
    models = deltarule.train(x, y, **options | {"cycles": 0}), deltarule.train(x, y, **options)
    return [reference.layers_of(model.networks[0]) for model in models]


@pytest.mark.parametrize("seed", range(16))
def test_a_pattern_at_a_time_with_biases_momentum_and_two_rates(seed):
    x, y, _, shape = problem(seed)
    rule = {"cycles": 3, "rate": 0.02, "hidden_rate": 0.07, "momentum": [0.0, 0.6][seed % 4 > 0]}
    bias, squared = seed % 7 > 0, seed % 2 == 0
    loss = "squared" if squared else "cross-entropy"
    start, end = start_and_end(x, y, **shape, **rule, no_bias=not bias, loss=loss)
    expected = reference.patterns(start, x, y, **rule, bias=bias, squared=squared)
    np.testing.assert_allclose(reference.flat(end), reference.flat(expected), atol=2e-5)


@pytest.mark.parametrize("seed", range(8))
def test_backprop_in_batches_or_with_decay(seed):
    x, y, _, shape = problem(seed)
    rule = {"cycles": 3, "rate": 0.02, "hidden_rate": 0.07, "momentum": [0.0, 0.6][seed % 4 > 0]}
    rule |= [{"batch": 5}, {"decay": 0.1}, {"batch": 13, "decay": 0.1}][seed % 3]
    bias, squared = seed % 7 > 0, seed % 2 == 0
    loss = "squared" if squared else "cross-entropy"
    start, end = start_and_end(x, y, **shape, **rule, no_bias=not bias, loss=loss)
    expected = reference.backprop(start, x, y, **rule, bias=bias, squared=squared)
    np.testing.assert_allclose(reference.flat(end), reference.flat(expected), atol=2e-5)


@pytest.mark.parametrize("seed", range(6))
def test_adam_with_its_schedule_and_decay(seed):
    output, activation = ["linear", "softmax"][seed % 2], ["tanh", "silu", "sigmoid"][seed % 3]
    x, given, y, shape = problem(seed, output)
    rule = {"cycles": 8, "rate": 0.003, "batch": 7, "decay": 0.2}
    start, end = start_and_end(x, given, method="adam", activation=activation, shuffle=False, **shape, **rule)
    expected = reference.adam(start, x, y, **rule, activation=activation, output=output)
    np.testing.assert_allclose(reference.flat(end), reference.flat(expected), atol=2e-4)


def test_rprop_over_several_slices_with_row_weights():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(700, 3)), rng.normal(size=(700, 2)), rng.uniform(0.1, 3, 700)
    start, end = start_and_end(x, y, method="rprop", hidden=5, cycles=12, rate=0.01, weight=weights, **PLAIN)
    kinds = {"activation": "tanh", "output": "linear", "weights": weights}
    expected = reference.rprop(start, x, y, cycles=12, rate=0.01, **kinds)
    np.testing.assert_allclose(reference.flat(end), reference.flat(expected), atol=1e-5)


@pytest.mark.parametrize("batch", [1, 4])
def test_dropout_leaves_out_its_share_and_scales_up_the_rest(batch):
    x, y = np.ones((batch, 1)), np.zeros((batch, 1))
    options = {
        "layers": (1, 4000, 1),
        "method": "backprop",
        "hidden_rate": 0,
        "batch": batch,
        "cycles": 1,
        **PLAIN,
    }
    model = deltarule.train(x, y, **options | {"cycles": 0})
    model.networks[0].weights[1][:] = 0  # so that the output, and its error, do not depend on who is left out
    plain, dropped = (deltarule.train(x, y, from_=model, dropout=share, **options) for share in (0, 0.25))
    ratio = dropped.networks[0].weights[1] / plain.networks[0].weights[1]
    assert np.mean(ratio == 0) == pytest.approx(0.25**batch, abs=0.02)
    assert ratio.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("batch", [1, 2])
def test_noise_fades_to_none(batch):
    """With zero inputs only noise can move the first weights, by rate × noise × error."""
    x, y, seen = np.zeros((2, 500)), np.ones((2, 1)), []
    options = {"method": "backprop", "layers": (500, 1), "rate": 1e-5, "batch": batch, **PLAIN}
    model = deltarule.train(x, y, cycles=0, **options)
    model.networks[0].flat[:] = 0
    for noise in (0, 0.3):
        seen.append(
            deltarule.train(x, y, from_=model, noise=noise, cycles=200, **options).networks[0].weights[0]
        )
    assert not seen[0].any()
    # 400 uniform draws whose size falls evenly to 0 have a variance of 400 × size² / 3 / 3.
    assert seen[1].std() == pytest.approx(1e-5 * 0.5 / batch * 0.3 * np.sqrt(400 / 9), rel=0.1)


def test_momentum_never_decays_into_subnormals():
    x = np.zeros((300, 2))
    x[0] = 1
    model = deltarule.train(x, np.arange(300) % 2, layers=(2, 3, 1), momentum=0.72, cycles=1, **PLAIN)
    memory = np.abs(model.state.arrays["0 first"])
    assert (memory == 0).any() and memory[memory > 0].min() > np.finfo(np.float32).tiny
