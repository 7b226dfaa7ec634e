"""Learners on encoded rows, for what `train` has no option."""

import numpy as np
import pytest
import reference
from engine.runs import Rows, learnt, start

from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.losses import OUTPUTS
from deltarule.training.learners.learner import Step

EVERY_METHOD = pytest.mark.parametrize(
    ("method", "batch"), [("backprop", 1), ("backprop", 5), ("adam", 5), ("rprop", 5), ("lm", 5)]
)


@pytest.mark.parametrize("batch", [1, 13])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kind", [*OUTPUTS, "squared"])
def test_every_function_learns_as_the_equations_say(activation, kind, batch):
    rng, output = np.random.default_rng(1), kind.replace("squared", "logistic")
    x, labels = rng.normal(size=(23, 5)), np.arange(23)[:, None] % 3
    y = np.eye(3)[labels[:, 0]] if kind == "softmax" else rng.random((23, 3))
    network, rule = (
        start((5, 19, 7, 3), activation, output),
        {"rate": 0.01, "hidden_rate": 0.003, "momentum": 0.5},
    )
    learner = learnt(
        network, x, labels if kind == "softmax" else y, method="backprop", batch=batch, loss=kind, **rule
    )
    kinds = {"activation": activation, "output": output, "squared": kind == "squared"}
    expected = reference.backprop(reference.layers_of(network), x, y, cycles=3, batch=batch, **rule, **kinds)
    np.testing.assert_allclose(
        reference.flat(reference.layers_of(learner.network)), reference.flat(expected), atol=3e-6
    )


@pytest.mark.parametrize("seed", range(12))
def test_single_patterns_through_narrow_and_wide_layers_in_any_order(seed):
    rng = np.random.default_rng(seed)
    sizes = [int(size) for size in rng.choice([1, 2, 3, 9, 16, 17, 40, 150], rng.integers(2, 6))]
    network, x, y = start(sizes), rng.normal(size=(9, sizes[0])), rng.normal(size=(9, sizes[-1]))
    rule = {"cycles": 3, "batch": 1, "rate": 0.002, "hidden_rate": 0.004, "momentum": 0.5 * (seed % 2)}
    result = learnt(network, x, y, method="backprop", **rule).network
    expected = reference.backprop(
        reference.layers_of(network), x, y, **rule, activation="tanh", output="linear"
    )
    np.testing.assert_allclose(
        reference.flat(reference.layers_of(result)), reference.flat(expected), atol=3e-6
    )
    assert np.count_nonzero(result.flat) == np.count_nonzero(result.packed())  # the padding stays 0


@pytest.mark.parametrize("batch", [1, 13])
def test_a_softmax_learns_from_probabilities(batch):
    rng = np.random.default_rng(0)
    x, y, network = (
        rng.normal(size=(23, 5)),
        rng.dirichlet(np.ones(19), 23),
        start((5, 7, 19), "tanh", "softmax"),
    )
    rule = {"cycles": 3, "batch": batch, "rate": 0.1, "hidden_rate": 0.1, "momentum": 0.5}
    learner = learnt(network, x, y, method="backprop", **rule)
    expected = reference.backprop(
        reference.layers_of(network), x, y, **rule, activation="tanh", output="softmax"
    )
    np.testing.assert_allclose(
        reference.flat(reference.layers_of(learner.network)), reference.flat(expected), atol=3e-6
    )
    loss = -(y * np.log(reference.outputs(expected, x, "tanh", "softmax"))).sum()
    assert learner.score(Rows(x, y, "float32"), np.arange(23))[0] == pytest.approx(loss, rel=1e-5)


@pytest.mark.parametrize("batch", [1, 5])
def test_given_orders_take_the_place_of_the_shuffle(batch):
    rng = np.random.default_rng(0)
    x, y, network = rng.normal(size=(20, 2)), rng.normal(size=(20, 1)), start((2, 6, 1))
    orders = np.array([rng.permutation(20) for _ in range(3)])
    learner = learnt(network, x, y, method="backprop", batch=batch, cycles=0, shuffle=True)
    learner.learn(Step(Rows(x, y, "float32"), 0, 20, 3, 0, 3, -1.0, orders), None)
    expected = learnt(network, x[orders.ravel()], y[orders.ravel()], method="backprop", batch=batch, cycles=1)
    np.testing.assert_array_equal(learner.network.packed(), expected.network.packed())


@EVERY_METHOD
def test_a_network_reads_the_first_columns_of_wider_rows(method, batch):
    x, y = np.random.default_rng(0).normal(size=(2, 23, 21))
    network = start((4, 6, 21), precision="float64" if method == "lm" else "float32")
    wide, narrow = (learnt(network, rows, y, method=method, batch=batch) for rows in (x, x[:, :4]))
    np.testing.assert_array_equal(wide.network.packed(), narrow.network.packed())


@EVERY_METHOD
def test_a_missing_target_teaches_nothing_and_the_others_teach_as_before(method, batch):
    x, y = np.random.default_rng(0).normal(size=(2, 23, 2))
    y[:, 1] = np.nan
    both = start((2, 6, 2), precision="float64" if method == "lm" else "float32")
    one = start((2, 6, 1), precision=both.precision)
    one.matrices[0][:], one.matrices[1][:] = both.matrices[0], both.matrices[1][:, :1]
    with_gap = learnt(both, x, y, method=method, batch=batch).network
    without = learnt(one, x, y[:, :1], method=method, batch=batch).network
    np.testing.assert_allclose(with_gap.matrices[0], without.matrices[0], atol=1e-5)
    np.testing.assert_allclose(with_gap.matrices[1][:, 1], both.matrices[1][:, 1], atol=1e-5)


@pytest.mark.parametrize("output", ["linear", "logistic", "softmax", "exp"])
def test_rows_with_no_target_have_no_error_and_no_loss(output):
    network, x = start((2, 3, 3), output=output), np.ones((4, 2))
    y = np.full((4, 1 if output == "softmax" else 3), np.nan)
    learner = learnt(network, x, y, method="adam", batch=2, track_loss=True)
    np.testing.assert_array_equal(learner.network.packed(), network.packed())
    assert learner.losses == [0, 0, 0]
    assert learner.score(Rows(x, y, "float32"), np.arange(4)).tolist() == [0, 4, 0, 4]


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize("output", ["linear", "exp", "softmax", "logistic"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"method": "backprop"}, {"solver": "sgd", "nesterovs_momentum": False}),
        ({"method": "backprop", "nesterov": True}, {"solver": "sgd"}),
        ({"method": "adam", "epsilon": 0.01}, {"epsilon": 0.01}),
    ],
)
def test_steps_and_losses_are_scikit_learns(ours, theirs, output, batch):
    pytest.importorskip("sklearn")
    from sklearn import neural_network as networks

    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(23, 5)), np.arange(23) % (2 if output == "logistic" else 3)
    activation = "identity" if output == "linear" else "tanh"
    network = start((5, 20, 3 if output == "softmax" else 1), activation, output)
    kind = networks.MLPRegressor if output in ("linear", "exp") else networks.MLPClassifier
    theirs = theirs | ({"loss": "poisson"} if output == "exp" else {})
    shared = {"hidden_layer_sizes": (20,), "activation": activation, "batch_size": batch, "shuffle": False}
    peer = kind(**shared, **theirs, alpha=0.3, learning_rate_init=0.002, max_iter=3, warm_start=True).fit(
        x, y
    )
    peer.coefs_, peer.intercepts_ = map(list, zip(*reference.layers_of(network), strict=True))
    peer.fit(x, y)

    learner = learnt(network, x, y[:, None], batch=batch, pace=0.1, l2=0.3, track_loss=True, **ours)
    expected = reference.flat(zip(peer.coefs_, peer.intercepts_, strict=True))
    np.testing.assert_allclose(reference.flat(reference.layers_of(learner.network)), expected, atol=1e-5)
    assert np.divide(learner.losses, len(x)) == pytest.approx(peer.loss_curve_[3:], rel=1e-5)
