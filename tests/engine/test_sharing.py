"""Threads that share each batch."""

import threading

import numpy as np
import pytest
import reference
from engine.runs import Rows, learnt, start
from threadpoolctl import threadpool_info, threadpool_limits

from deltarule.engine.simd.threads import Team
from deltarule.settings.training import Plan
from deltarule.training.learners import sharing
from deltarule.training.learners.learner import Learner, Step

# Of 530 rows. The last batch of 527 has three: too few for each portion to have some.
PORTIONS = {33: 0, 300: 2, 527: 4}


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(sharing.Sharing, "_choose", lambda _, threads: threads)
    monkeypatch.setattr(sharing, "PATIENCE", -1)  # however busy the machine, give way and go on sharing
    rng = np.random.default_rng(0)
    return (
        start((9, 150, 130, 5), "silu", "softmax"),
        rng.normal(size=(530, 9)),
        rng.integers(5, size=(530, 1)),
    )


def shared(threads, *problem, **rule):
    with Team(threads) as team:
        return learnt(*problem, team=team, **rule)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("batch", PORTIONS)
def test_the_portions_add_up_to_the_references_gradient(problem, threads, batch):
    network, x, labels = problem
    rule = {"cycles": 2, "rate": 0.1, "hidden_rate": 0.3, "momentum": 0.5, "batch": batch}
    result = shared(threads, *problem, method="backprop", **rule)
    assert [me.portions for me in result._sharing._workers[threads]] == [PORTIONS[batch]] * threads
    y, kinds = np.eye(5)[labels[:, 0]], {"activation": "silu", "output": "softmax"}
    expected = reference.backprop(reference.layers_of(network), x, y, **rule, **kinds)
    np.testing.assert_allclose(
        reference.flat(reference.layers_of(result.network)), reference.flat(expected), atol=2e-6
    )


@pytest.mark.parametrize("seed", range(12))
def test_narrow_and_wide_layers_in_any_order(problem, seed, monkeypatch):
    monkeypatch.setattr(sharing, "WORTH_SHARING", 1)
    rng = np.random.default_rng(seed)
    sizes = [int(size) for size in rng.choice([1, 2, 3, 4, 8, 9, 31, 48, 150], rng.integers(2, 6))]
    network, x, y = start(sizes), rng.normal(size=(110, sizes[0])), rng.normal(size=(110, sizes[-1]))
    rule = {"cycles": 1, "rate": 0.01, "hidden_rate": 0.03, "momentum": 0.5, "batch": [17, 45, 100][seed % 3]}
    one, two = (shared(threads, network, x, y, method="backprop", **rule).network for threads in (1, 2))
    np.testing.assert_array_equal(one.flat, two.flat)
    assert np.count_nonzero(one.flat) == np.count_nonzero(one.packed())  # the padding stays 0
    expected = reference.backprop(
        reference.layers_of(network), x, y, **rule, activation="tanh", output="linear"
    )
    np.testing.assert_allclose(reference.flat(reference.layers_of(one)), reference.flat(expected), atol=2e-6)


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("batch", PORTIONS)
def test_the_number_of_threads_does_not_change_the_weights(problem, threads, batch):
    rule = {"method": "adam", "batch": batch, "dropout": 0.2, "noise": 0.1, "shuffle": True, "l2": 0.1}
    one, more = (shared(count, *problem, **rule, track_loss=True) for count in (1, threads))
    np.testing.assert_array_equal(one.network.packed(), more.network.packed())
    assert one.losses == pytest.approx(more.losses)


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("batch", [33, 130])
def test_workers_that_are_kept_waiting_leave_the_rest_to_one(problem, threads, batch, monkeypatch):
    network, x, labels = problem
    plan = Plan(
        method="adam", cycles=9, rate=0.01, hidden_rate=0.01, momentum=0.9, scheduled=True, shuffle=True
    )
    monkeypatch.setattr(sharing, "PATIENCE", 0)
    orders = np.argsort(np.random.default_rng(0).random((9, 530)))
    results = []
    for count in (1, threads):
        learner, errors = Learner(network.copy(), plan, 0, batch), []
        with Team(count) as team:
            while (made := len(errors)) < 9:
                errors += list(
                    learner.learn(
                        Step(
                            Rows(x, labels, "float32"),
                            0,
                            530,
                            9 - made,
                            made,
                            9,
                            -1.0,
                            orders[made:] if batch > 99 else None,
                        ),
                        team,
                    )[0]
                )
        results.append((learner.network.packed(), errors))
    assert set(learner._sharing._workers) == {1, threads}
    np.testing.assert_array_equal(results[0][0], results[1][0])
    np.testing.assert_allclose(results[0][1], results[1][1])


@pytest.mark.parametrize("threads", [2, 3])
def test_levenberg_marquardt_gives_the_same_weights_for_any_threads_of_ours_or_of_blas(threads):
    x = np.random.default_rng(0).normal(size=(1300, 9))
    problem = start((9, 20, 2), precision="float64"), x, np.sin(x[:, :2])
    results = []
    for count in (1, threads):
        with threadpool_limits(count, "blas"):
            before = threadpool_info()
            results.append(shared(count, *problem, method="lm", batch=256))
            assert threadpool_info() == before
    assert len(results[1]._jacobians) == threads
    np.testing.assert_array_equal(*(result.network.packed() for result in results))


@pytest.mark.parametrize("fails_on_main_thread", [True, False])
def test_a_worker_that_fails_does_not_leave_the_other_waiting(problem, fails_on_main_thread, monkeypatch):
    def learn(*arguments, real=sharing.learn):
        if (threading.current_thread() is threading.main_thread()) == fails_on_main_thread:
            raise MemoryError
        return real(*arguments)

    monkeypatch.setattr(sharing, "learn", learn)
    with pytest.raises(MemoryError):
        shared(2, *problem, method="adam", batch=200)
