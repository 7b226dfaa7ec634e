"""The networks that the speed benchmarks run, drawn from a seed. The engine was tuned on 1, 2 and 2027."""

import os

import numpy as np

SEED = int(os.environ.get("SEED", 3))


def draw(count=12, seed=SEED):
    """(sizes, batch) pairs, the smallest first. Each size is uniform in its logarithm."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))

    shapes = []
    for number in range(count):
        hidden = [between(3, 500) for _ in range(rng.integers(1, 4))]
        outputs = between(4, 50) if number % 2 else between(1, 3)
        shapes.append(((between(2, 800), *hidden, outputs), between(8, 512)))
    return sorted(shapes, key=lambda shape: np.dot(shape[0][:-1], shape[0][1:]))
