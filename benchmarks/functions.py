"""No options on smooth functions of 2 to 8 inputs, with only 15 and 40 points for each input."""

import os
import warnings

import numpy as np
from common import duration, geometric_mean, heading, row, timed
from smooth import RANGES as ENGINEERING

import deltarule

POINTS = 15, 40  # for each input
TEST_ROWS = 2000


def branin(a, b):
    return (
        (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
        + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a)
        + 10
    )


def camel(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def ripple(a, b):
    return np.sin(3 * a) * np.cos(2 * b) + a * b


def ishigami(a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def gas(moles, kelvin, litres):
    """Van der Waals's pressure, for carbon dioxide."""
    return 0.08314 * moles * kelvin / (litres - 0.0427 * moles) - 3.64 * (moles / litres) ** 2


def cantilever(load, length, width, depth):
    return 4 * load * length**3 / (width * depth**3)


def friedman(a, b, c, d, e):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def arm(a, b, c, first, second, third):
    """The reach of three jointed rods."""
    return np.abs(first * np.exp(1j * a) + second * np.exp(1j * (a + b)) + third * np.exp(1j * (a + b + c)))


RANGES = {
    branin: [(-5, 10), (0, 15)],
    camel: [(-2, 2), (-1, 1)],
    ripple: [(-1, 1)] * 2,
    ishigami: [(-np.pi, np.pi)] * 3,
    gas: [(1, 3), (300, 600), (0.5, 3)],
    cantilever: [(1, 2), (2, 4), (1, 2), (1, 2)],
    friedman: [(0, 1)] * 5,
    arm: [(0, 1.5)] * 3 + [(0.5, 1)] * 3,
} | ENGINEERING


def measure(formula, points, seed, **options):
    """The RMSE over the function's deviation, and the seconds."""
    ranges = RANGES[formula]
    rows = points * len(ranges)
    x = np.random.default_rng(seed).uniform(*np.transpose(ranges), (rows + TEST_ROWS, len(ranges)))
    y = formula(*x.T)
    seconds, model = timed(lambda: deltarule.train(x[:rows], y[:rows], **options))
    return np.sqrt(np.mean((model.predict(x[rows:]) - y[rows:]) ** 2)) / y[rows:].std(), seconds


def main(_folder):
    warnings.simplefilter("ignore")
    seed, ratios = int(os.environ.get("SEED", 2)), []
    heading("Function", "Inputs", "Rows", "Error", "Of `--method lm`'s", "Time")
    for formula, ranges in RANGES.items():
        for points in POINTS:
            error, seconds = measure(formula, points, seed)
            ratios.append(error / measure(formula, points, seed, method="lm")[0])
            size = len(ranges), points * len(ranges)
            row(formula.__name__, *size, f"{error:.2g}", f"{ratios[-1]:.2f}", duration(seconds))
    print(f"\nGeometric mean {geometric_mean(ratios):.2f} of lm's error, and at most {max(ratios):.2f}.")
