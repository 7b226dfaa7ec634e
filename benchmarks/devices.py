"""Models for a budget of flash, against scikit-learn's MLP built with emlearn."""

import argparse
import json
import sys
import tempfile
import time
import warnings
from bisect import bisect_right
from itertools import pairwise
from pathlib import Path

import emlearn
import numpy as np
import pandas as pd
from common import geometric_mean, heading, listed, read_table, row
from emlearn.net import c_generate_net_loadable
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor

import deltarule

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from formats import chips

np.seterr(all="ignore")  # importing emlearn makes every underflow an error

TABLES = {
    "satimage": True,
    "phoneme": True,
    "letter": True,
    "concrete": False,
    "airfoil": False,
    "abalone": False,
}
BUDGETS = 8, 16, 64  # KB
RECIPES = (
    (1, "relu", 1e-3),
    (2, "relu", 1e-4),
    (2, "relu", 0.05),
    (2, "tanh", 1e-3),
)  # layers, function, alpha
COUNTED = {"float": "m4f", "int8": "m0plus"}


def emlearn_firmware(folder, sizes, classes, activation="relu"):
    """Its cheapest form: the scaling is folded into the weights, and two classes have one output."""
    rng, outputs = np.random.default_rng(0), sizes[-1]
    link = "identity" if not classes else "logistic" if outputs == 2 else "softmax"
    sizes = [*sizes[:-1], 1 if link == "logistic" else outputs]
    weights = [rng.normal(size=pair) / pair[0] ** 0.5 for pair in pairwise(sizes)]
    functions = [activation] * (len(sizes) - 2) + [link]
    code = c_generate_net_loadable(functions, weights, [each[0] for each in weights], "peer")
    code += f"\n#define NUMBER float\n#define INPUTS {sizes[0]}\n#define OUTPUTS {outputs}\n#define CALLS"
    code += (
        f" eml_net_{'predict_proba' if classes else 'regress'}(&peer, inputs, INPUTS, outputs, OUTPUTS);\n"
    )
    return chips.Firmware(folder, code, outputs, flags=("-std=c99", f"-I{emlearn.includedir}"))


def error(answers, y, classes):
    return float(np.mean(answers != y) if classes else np.sqrt(np.mean((answers - y) ** 2)))


def peer_errors(folder, table, classes):
    """For each budget: of the widest networks that link for the M4F within it or a smaller one, the best on
    a fifth of the training rows, trained again on all.
    """
    x, y, x_test, y_test = table
    both = pd.get_dummies(pd.concat([x, x_test])).to_numpy(float)
    both = (both - both[: len(x)].mean(axis=0)) / both[: len(x)].std(axis=0)
    x, x_test, y, y_test = both[: len(x)], both[len(x) :], y.to_numpy(), y_test.to_numpy()
    outputs, tried, results = len(set(y)) if classes else 1, {}, {}

    def flash(hidden):
        firmware = emlearn_firmware(folder, [x.shape[1], *hidden, outputs], classes)
        return chips.added(chips.link(firmware, "m4f"), "m4f")[0]

    def scored(choice, x, x_test, y, y_test):
        hidden, activation, alpha = choice
        patience = {"max_iter": int(np.clip(3e6 / len(x), 200, 2000)), "n_iter_no_change": 30, "tol": 1e-5}
        kind, (centre, scale) = (MLPClassifier, (0, 1)) if classes else (MLPRegressor, (y.mean(), y.std()))
        model = kind(hidden_layer_sizes=hidden, activation=activation, alpha=alpha, learning_rate_init=0.002)
        model.set_params(**patience, random_state=0).fit(x, y if classes else (y - centre) / scale)
        answers = model.predict(x_test)
        return error(answers if classes else centre + scale * answers, y_test, classes)

    for budget in BUDGETS:
        for depth, *rest in RECIPES:
            width = bisect_right(range(1, 513), 1024 * budget, key=lambda n, depth=depth: flash([n] * depth))
            choice = (width,) * depth, *rest
            tried[choice] = scored(choice, *train_test_split(x, y, test_size=0.2, random_state=0))
        best = min(tried, key=tried.get)
        results[str(budget)] = scored(best, x, x_test, y, y_test), listed(best[0])
    return results


def ours(folder, teacher, table, classes, budget, precision):
    """The test error, the expected one, the seconds, and the instructions beside emlearn's."""
    x, y, x_test, y_test = table
    began = time.process_time()
    model = deltarule.train(x, y, from_=teacher, budget=f"{budget}KB", precision=precision, threads=1)
    seconds, estimate, chip = time.process_time() - began, model.record.estimate, COUNTED[precision]
    model.export(folder / "net.h")
    firmware = chips.firmware_of(folder / "net.h")
    assert all(chips.added(chips.link(firmware, each), each)[0] <= 1024 * budget for each in COUNTED.values())
    rows = np.column_stack(
        [x_test[c.name].map(c.codes) if c.labels else x_test[c.name] for c in model.schema.inputs]
    )[:3].astype(float)
    own = chips.emulate(chips.firmware_of(folder / "net.h", only_predict=True), chip, rows, count=True)
    peer = emlearn_firmware(folder, model.layers, classes)
    theirs = chips.emulate(peer, chip, model.features.encode(rows), count=True)
    expected = 1 - estimate["accuracy"] if classes else estimate["rmse"]
    found = error(model.predict(x_test), y_test.to_numpy(), classes)
    return found, expected, seconds, own.instructions / theirs.instructions, listed(model.layers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--peer", type=Path, help="a JSON file that keeps the peer's errors between runs")
    args, folder = parser.parse_args(), tempfile.TemporaryDirectory()
    warnings.simplefilter("ignore")
    peers = json.loads(args.peer.read_text()) if args.peer and args.peer.exists() else {}
    results = {precision: [] for precision in COUNTED}
    columns = [f"{name} {what}" for name in COUNTED for what in ("(layers)", "expected", "instructions")]
    heading("Table", "Full model", "KB", "emlearn (hidden)", *columns)
    for name, classes in TABLES.items():
        table = read_table(args.data / "tables" / f"{name}.csv")
        if name not in peers:
            peers[name] = peer_errors(Path(folder.name), table, classes)
            if args.peer:
                args.peer.write_text(json.dumps(peers))
        teacher = deltarule.train(*table[:2], task="classify" if classes else "regress")
        full = error(teacher.predict(table[2]), table[3].to_numpy(), classes)
        for budget in BUDGETS:
            theirs, cells = peers[name][str(budget)], []
            for precision, each in results.items():
                found, expected, seconds, work, layers = ours(
                    Path(folder.name), teacher, table, classes, budget, precision
                )
                each.append((found / theirs[0], expected / found, work, seconds))
                cells += [f"{found:.3g} ({layers})", f"{expected:.3g}", f"{work:.2f}"]
            row(name, f"{full:.3g}", budget, f"{theirs[0]:.3g} ({theirs[1]})", *cells)
    heading("Geometric mean (least, most)", "Error", "Expected / found", "Instructions", "CPU seconds")
    for precision, each in results.items():
        row(
            precision,
            *(f"{geometric_mean(c):.2f} ({min(c):.2f}, {max(c):.2f})" for c in zip(*each, strict=True)),
        )


if __name__ == "__main__":
    main()
