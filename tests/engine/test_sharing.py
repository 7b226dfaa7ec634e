"""Threads that share each batch."""

import threading

import numpy as np
import pytest
import reference
from engine.runs import learnt, start

from deltarule.engine.simd.threads import Team
from deltarule.training.learners import learner

# Of 530 rows. The last batch of 527 has three: too few for each portion to have some.
PORTIONS = {33: 0, 300: 2, 527: 4}


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(learner._Sharing, "next", lambda _, threads: threads)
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
    assert [me.portions for me in result._workers[threads]] == [PORTIONS[batch]] * threads
    y, kinds = np.eye(5)[labels[:, 0]], {"activation": "silu", "output": "softmax"}
    expected = reference.backprop(reference.layers_of(network), x, y, **rule, **kinds)
    np.testing.assert_allclose(
        reference.flat(reference.layers_of(result.network)), reference.flat(expected), atol=2e-6
    )


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("batch", PORTIONS)
def test_the_number_of_threads_does_not_change_the_weights(problem, threads, batch):
    rule = {"method": "adam", "batch": batch, "dropout": 0.2, "noise": 0.1, "shuffle": True, "l2": 0.1}
    one, more = (shared(count, *problem, **rule, track_loss=True) for count in (1, threads))
    np.testing.assert_array_equal(one.network.packed(), more.network.packed())
    assert one.loss == pytest.approx(more.loss)


@pytest.mark.parametrize("fails_on_main_thread", [True, False])
def test_a_worker_that_fails_does_not_leave_the_other_waiting(problem, fails_on_main_thread, monkeypatch):
    def learn(*arguments, real=learner.learn):
        if (threading.current_thread() is threading.main_thread()) == fails_on_main_thread:
            raise MemoryError
        return real(*arguments)

    monkeypatch.setattr(learner, "learn", learn)
    with pytest.raises(MemoryError):
        shared(2, *problem, method="adam", batch=200)
