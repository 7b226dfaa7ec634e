"""Small tables, and options that make a fit take milliseconds."""

import numpy as np

QUICK = {"trials": 6, "folds": 2, "members": 1, "cycles": 8}


def curve(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 3))
    return x, np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, rows)


def write_table(path, rows=120):
    x, y = curve(rows)
    lines = [
        f"{a:.4f},{b:.4f},{'red' if c > 0 else 'blue'},{'high' if t > 0 else 'low'}"
        for (a, b, c), t in zip(x, y, strict=True)
    ]
    path.write_text("\n".join(["a,b,colour,level", *lines, ""]))
    return path


def outline(trials):
    return [(trial.number, trial.options, trial.score, trial.accuracy) for trial in trials]


def weights(model):
    return [network.packed().tobytes() for network in model.networks]
