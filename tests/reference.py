"""The equations in plain float64 NumPy: slow and obvious, for the engine to be checked against.

A network here is a list of [weights, biases] pairs.
"""

import numpy as np


def logistic(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


def softmax(x):
    odds = np.exp(x - x.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


FUNCTIONS = {
    "sigmoid": logistic,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * logistic(x),
    "identity": lambda x: x,
    "linear": lambda x: x,
    "exp": np.exp,
    "logistic": logistic,
    "softmax": softmax,
}
SLOPES = {
    "sigmoid": lambda x: logistic(x) * (1 - logistic(x)),
    "tanh": lambda x: 1 - np.tanh(x) ** 2,
    "relu": lambda x: (x > 0) * 1.0,
    "silu": lambda x: logistic(x) * (1 + x * (1 - logistic(x))),
    "identity": np.ones_like,
}


def layers_of(network):
    return [[w.astype(float), b.astype(float)] for w, b in zip(network.weights, network.biases, strict=True)]


def flat(layers):
    return np.concatenate([array.ravel() for layer in layers for array in layer])


def forward(layers, x, activation="sigmoid", output="logistic"):
    """Every layer's outputs, the inputs first, and every later layer's sums."""
    outputs, sums = [x], []
    for index, (weights, biases) in enumerate(layers):
        sums.append(outputs[-1] @ weights + biases)
        outputs.append(FUNCTIONS[output if index == len(layers) - 1 else activation](sums[-1]))
    return outputs, sums


def loss(layers, x, y, activation, output, squared=False):
    z = forward(layers, x, activation, output)[0][-1]
    if squared or output == "linear":
        return 0.5 * ((y - z) ** 2).sum() / len(x)
    return -(y * np.log(z) + (output == "logistic") * (1 - y) * np.log1p(-z)).sum() / len(x)


def downhill(layers, x, y, activation="sigmoid", output="logistic", squared=False, weights=1.0):
    """Minus the gradient, averaged over the rows."""
    outputs, sums = forward(layers, x, activation, output)
    z = outputs[-1]
    errors = (y - z) * (z * (1 - z) if squared else 1) * weights / len(x)
    result = []
    for index in reversed(range(len(layers))):
        result.insert(0, [outputs[index].T @ errors, errors.sum(axis=0)])
        if index:
            errors = errors @ layers[index][0].T * SLOPES[activation](sums[index - 1])
    return result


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
