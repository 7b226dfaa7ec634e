"""Short runs of a learner on rows that need no encoding."""

from dataclasses import asdict
from types import SimpleNamespace

import numpy as np

from deltarule.engine.layout import Patterns, padded
from deltarule.model.network import Network
from deltarule.settings.training import Plan
from deltarule.training.learners.learner import Learner, Rprop, Step
from deltarule.training.learners.marquardt import Marquardt

KINDS = {"backprop": Learner, "adam": Learner, "rprop": Rprop, "lm": Marquardt}


class Rows:
    """A chunk in which every row is learnt from."""

    def __init__(self, x, y, precision):
        inputs, targets, unit = (
            np.pad(a.ravel(), (0, padded(1))).astype(precision) for a in (x, y, np.ones(200))
        )
        none, soft = np.zeros(0, precision), y.ndim > 1 and y.shape[1] > 1
        self.patterns = Patterns(inputs, targets, none, unit, x.shape[1], soft, none, none)
        self.rows, self.inputs, self.targets = len(x), lambda _: x, lambda _: y

    def split(self, _member):
        return np.arange(self.rows), np.arange(0)


def start(sizes, activation="tanh", output="linear", precision="float32"):
    network = Network(sizes, activation, output, precision=precision)
    network.randomise(np.random.default_rng(0))
    return network


def learnt(network, x, y, *, method, batch, cycles=3, pace=1.0, team=None, **rule):
    plan = asdict(Plan(method=method, cycles=cycles, rate=0.02, hidden_rate=0.02, momentum=0.9)) | rule
    learner = KINDS[method](network.copy(), SimpleNamespace(**plan), 0, batch)
    learner.pace, chunk = pace, Rows(x, y, network.precision)
    for cycle in range(cycles):
        learner.learn(Step(chunk, 0, len(x), 1, cycle, cycles, -1.0), team)
        list(learner.end_cycle(len(x), [chunk]))
    return learner
