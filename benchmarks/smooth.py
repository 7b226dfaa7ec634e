"""Levenberg–Marquardt against scikit-learn's L-BFGS, on three noise-free engineering formulas."""

import warnings

import numpy as np
from common import duration, heading, row, timed
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import deltarule

ROWS = 2000


def borehole(radius, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity):
    """Water through a borehole between two aquifers."""
    log = np.log(reach / radius)
    resistance = 1 + 2 * length * upper_flow / (log * radius**2 * conductivity) + upper_flow / lower_flow
    return 2 * np.pi * upper_flow * (upper_head - lower_head) / (log * resistance)


def piston(mass, area, volume, spring, pressure, ambient, gas):
    """A piston's cycle time."""
    force = pressure * area + 19.62 * mass - spring * volume / area
    heat = pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * heat) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * heat / swept**2))


def impedance(resistance, frequency, inductance, capacitance):
    """A series RLC circuit, through resonance."""
    return np.hypot(resistance, frequency * inductance - 1 / (frequency * capacitance))


RANGES = {
    borehole: [
        (0.05, 0.15),
        (100, 5e4),
        (63070, 115600),
        (990, 1110),
        (63.1, 116),
        (700, 820),
        (1120, 1680),
        (9855, 12045),
    ],
    piston: [(30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 1.1e5), (290, 296), (340, 360)],
    impedance: [(20, 100), (500, 1500), (0.05, 0.2), (5e-6, 2e-5)],
}


def measure(formula):
    x = np.random.default_rng(0).uniform(*np.transpose(RANGES[formula]), (2 * ROWS, len(RANGES[formula])))
    y = formula(*x.T)
    y = (y - y.mean()) / y.std()

    def run(fit, x=x):
        seconds, model = timed(lambda: fit(x[:ROWS], y[:ROWS]))
        return seconds, float(np.sqrt(np.mean((model.predict(x[ROWS:]) - y[ROWS:]) ** 2)))

    def ours(**options):
        return run(lambda x, y: deltarule.train(x, y, **options))

    peer = MLPRegressor(
        hidden_layer_sizes=30,
        activation="tanh",
        solver="lbfgs",
        alpha=0,
        tol=0,
        max_iter=2000,
        max_fun=10**6,
        random_state=0,
    )
    peer_seconds, peer_error = run(peer.fit, StandardScaler().fit_transform(x))
    ours(method="lm", cycles=1)
    tries = (ours(method="lm", cycles=cycles) for cycles in range(5, 300, 5))
    level = next(seconds for seconds, error in tries if error <= peer_error)
    cells = [f"{peer_error:.1e} in {duration(peer_seconds)}"]
    for seconds, error in ours(method="lm"), ours():
        cells.append(f"{error:.1e} (1/{peer_error / error:.0f}) in {duration(seconds)}")
    row(f"{formula.__name__}, {x.shape[1]} inputs", *cells, f"{duration(level)} ({level / peer_seconds:.0%})")


def main(folder):
    warnings.simplefilter("ignore")
    heading("Formula", "L-BFGS", "`--method lm`", "No options", "lm reaches L-BFGS's error in")
    for formula in RANGES:
        measure(formula)
    if folder:
        y, x = np.loadtxt(folder / "as-published" / "Hahn1.dat", skiprows=60).T
        for method in ("lm", "auto"):
            model = deltarule.train(x[:, None], y, method=method)
            squares = np.sum((model.predict(x[:, None]) - y) ** 2)
            weights = sum(len(network.packed()) for network in model.networks)
            deviation = f"{np.sqrt(squares / 229):.4f} on NIST's 229 degrees of freedom"
            print(f"\nHahn1, {method}: residual deviation {deviation}, with {weights:,} weights.")
