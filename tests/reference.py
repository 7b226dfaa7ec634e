"""Whole runs in float64, built on `equations.step`: slow and obvious, for the engine to be checked against.

A network here is a list of [weights, biases] pairs.
"""

import numpy as np

from deltarule import equations
from deltarule.inspection.trace import FUNCTIONS


def layers_of(network):
    return [[w.astype(float), b.astype(float)] for w, b in zip(network.weights, network.biases, strict=True)]


def flat(layers):
    return np.concatenate([array.ravel() for layer in layers for array in layer])


def step(layers, x, y, rates=(1, 1), activation="sigmoid", output="logistic", **options):
    functions = {"f": FUNCTIONS[activation].value, "f_slope": FUNCTIONS[activation].slope}
    return equations.step(
        x,
        y,
        *map(list, zip(*layers, strict=True)),
        *rates,
        f_out=FUNCTIONS[output].value,
        **functions,
        **options,
    )


def outputs(layers, x, activation="sigmoid", output="logistic"):
    return np.array([step(layers, row, 0, (0, 0), activation, output).outputs[-1] for row in x])


def downhill(layers, x, y, weights=None, **kinds):
    """Minus the gradient: the mean over the rows of their changes at a rate of 1."""
    sums = [[0, 0] for _ in layers]
    for row, target, weight in zip(x, y, np.ones(len(x)) if weights is None else weights, strict=True):
        changes = step(layers, row, target, **kinds)
        for total, dM, dtheta in zip(sums, changes.dM, changes.dtheta, strict=True):
            total[:] = total[0] + weight * dM / len(x), total[1] + weight * dtheta / len(x)
    return sums


def patterns(layers, x, y, *, cycles, rate, hidden_rate, momentum, bias=True, **kinds):
    """The book's program."""
    last = None
    for row, target in list(zip(x, y, strict=True)) * cycles:
        last = step(layers, row, target, (rate, hidden_rate), alpha=momentum, previous=last, **kinds)
        for layer, dM, dtheta in zip(layers, last.dM, last.dtheta, strict=True):
            layer[0] += dM
            layer[1] += dtheta * bias
    return layers


def batches(x, y, batch, cycles):
    return [(x[i : i + batch], y[i : i + batch]) for _ in range(cycles) for i in range(0, len(x), batch)]


def backprop(layers, x, y, *, cycles, rate, hidden_rate, momentum, bias=True, batch=1, decay=0, **kinds):
    changes = [[0, 0] for _ in layers]
    for some in batches(x, y, batch, cycles):
        for index, slopes in enumerate(downhill(layers, *some, **kinds)):
            beta = rate if index == len(layers) - 1 else hidden_rate
            layers[index][0] *= 1 - beta * decay
            for part in range(1 + bias):
                changes[index][part] = beta * slopes[part] + momentum * changes[index][part]
                layers[index][part] += changes[index][part]
    return layers


def adam(layers, x, y, *, cycles, rate, batch, decay, **kinds):
    means, squares, seen = [[0, 0] for _ in layers], [[0, 0] for _ in layers], 0
    for step, some in enumerate(batches(x, y, batch, cycles), 1):
        done = (seen + len(some[0]) / 2) / (cycles * len(x))
        seen += len(some[0])
        pace = rate * (done / 0.05 if done < 0.05 else np.cos(np.pi / 2 * (done - 0.05) / 0.95) ** 2)
        for i, slopes in enumerate(downhill(layers, *some, **kinds)):
            layers[i][0] *= 1 - pace * decay
            for k, slope in enumerate(slopes):
                means[i][k] = 0.9 * means[i][k] + 0.1 * slope
                squares[i][k] = 0.999 * squares[i][k] + 0.001 * slope**2
                size = (np.sqrt(squares[i][k]) + 1e-8) / np.sqrt(1 - 0.999**step)
                layers[i][k] += pace * means[i][k] / (1 - 0.9**step) / size
    return layers


def rprop(layers, x, y, *, cycles, rate, **kinds):
    sizes, last = [[rate, rate] for _ in layers], [[0, 0] for _ in layers]
    for _ in range(cycles):
        for i, slopes in enumerate(downhill(layers, x, y, **kinds)):
            for k, slope in enumerate(slopes):
                agreement = np.sign(slope) * last[i][k]
                sizes[i][k] = sizes[i][k] * np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)
                last[i][k] = np.sign(slope) * (agreement >= 0)
                layers[i][k] += last[i][k] * sizes[i][k]
    return layers
