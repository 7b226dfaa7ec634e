"""Whole runs of each update rule against the float64 reference."""

import threading

import numpy as np
import pytest
import reference

import deltarule
from deltarule.training.learners import learner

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
def test_backprop_with_biases_momentum_and_two_rates(seed):
    x, y, _, shape = problem(seed)
    rule = {"cycles": 3, "rate": 0.02, "hidden_rate": 0.07, "momentum": [0.0, 0.6][seed % 4 > 0]}
    rule |= {"batch": [1, 1, 5][seed % 3], "decay": [0.0, 0.1][seed % 5 == 0]}
    bias, squared = seed % 7 > 0, seed % 2 == 0
    loss = "squared" if squared else "cross-entropy"
    start, end = start_and_end(x, y, **shape, **rule, no_bias=not bias, loss=loss)
    expected = reference.backprop(start, x, y, **rule, bias=bias, squared=squared)
    np.testing.assert_allclose(reference.flat(end), reference.flat(expected), atol=2e-5)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "silu"])
@pytest.mark.parametrize("kind", ["linear", "logistic", "squared", "softmax"])
def test_steps_go_down_the_gradient_by_central_differences(activation, kind):
    """Batches of 13 and 10 rows, at so small a rate that both see the same weights."""
    rng, output = np.random.default_rng(1), kind.replace("squared", "logistic")
    x, labels = rng.normal(size=(23, 5)), np.arange(23) % 3
    y = np.eye(3)[labels] if kind == "softmax" else rng.random((23, 3))
    data = x, labels if kind == "softmax" else y
    loss = {"logistic": {"loss": "cross-entropy"}, "squared": {"loss": "squared"}}.get(kind, {})
    shape = {"hidden": (19, 7), "activation": activation, "task": "classify" if kind == "softmax" else None}
    model = deltarule.train(*data, method="adam", cycles=0, **shape, **loss, **PLAIN)
    assert model.networks[0].output == output
    rate = 1e-3
    moved = deltarule.train(*data, from_=model, method="backprop", batch=13, rate=rate, cycles=1, **loss)

    layers = reference.layers_of(model.networks[0])
    steps = (reference.flat(reference.layers_of(moved.networks[0])) - reference.flat(layers)) / rate
    slopes = []
    for array in (array for layer in layers for array in layer):
        for index in np.ndindex(array.shape):
            sides = []
            for nudge in (1e-6, -2e-6):
                array[index] += nudge
                parts = reference.batches(x, y, 13, 1)
                sides.append(
                    sum(reference.loss(layers, *p, activation, output, kind == "squared") for p in parts)
                )
            array[index] += 1e-6
            slopes.append((sides[0] - sides[1]) / 2e-6)
    assert np.abs(slopes).max() > 0.02
    np.testing.assert_allclose(steps, -np.array(slopes), atol=0.01 * np.abs(slopes).max())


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
    kinds = {"activation": "tanh", "output": "linear", "weights": weights[:, None]}
    expected = reference.rprop(start, x, y, cycles=12, rate=0.01, **kinds)
    np.testing.assert_allclose(reference.flat(end), reference.flat(expected), atol=1e-5)


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize(
    "batch", [33, 349, 697]
)  # columns; two portions; four, then a batch too short for them
def test_the_number_of_threads_does_not_change_the_weights(threads, batch):
    x, labels, _, _ = problem(3, "softmax", rows=700)
    options = {
        "method": "adam",
        "hidden": (150, 130),
        "batch": batch,
        "cycles": 2,
        "dropout": 0.2,
        "noise": 0.1,
    }
    one, more = (deltarule.train(x, labels, task="classify", threads=n, **options) for n in (1, threads))
    np.testing.assert_array_equal(one.networks[0].packed(), more.networks[0].packed())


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


@pytest.mark.parametrize("fails_on_main_thread", [True, False])
def test_a_worker_that_fails_does_not_leave_the_other_waiting(fails_on_main_thread, monkeypatch):
    def learn(*arguments, real=learner.learn):
        if (threading.current_thread() is threading.main_thread()) == fails_on_main_thread:
            raise MemoryError
        return real(*arguments)

    monkeypatch.setattr(learner, "learn", learn)
    x, y, _, _ = problem(0, rows=600)
    with pytest.raises(MemoryError):
        deltarule.train(x, y, method="adam", batch=200, threads=2)
