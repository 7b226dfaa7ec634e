"""MLPClassifier.fit, the whole call, with scikit-learn's default network, batch and 200 epochs."""

import warnings

import numpy as np
from common import duration, heading, read_table, row, timed
from sklearn import neural_network

from deltarule.sklearn import MLPClassifier

SHARED = {"hidden_layer_sizes": (100,), "activation": "relu", "solver": "adam", "batch_size": 200}
SHARED |= {"learning_rate_init": 0.001, "max_iter": 200, "early_stopping": False, "random_state": 0}


def main(folder):
    warnings.simplefilter("ignore")
    heading("Table", "deltarule", "Accuracy", "scikit-learn", "Accuracy", "Ratio", "If it stops by itself")
    for path in folder / "tables" / "letter.csv", folder / "mnist10k.csv.gz":
        x, y, x_test, y_test = (part.to_numpy() for part in read_table(path))
        x, x_test = (np.ascontiguousarray((a - x.mean(axis=0)) / x.std(), np.float32) for a in (x, x_test))
        MLPClassifier(**SHARED | {"max_iter": 1}).fit(x, y)

        def run(estimator, x=x, y=y, x_test=x_test, y_test=y_test):
            seconds, _ = timed(lambda: estimator.fit(x, y))
            return seconds, f"{estimator.score(x_test, y_test):.1%}", estimator.n_iter_

        ours = run(MLPClassifier(**SHARED))
        theirs = run(neural_network.MLPClassifier(**SHARED, n_iter_no_change=200))
        seconds, _, epochs = run(neural_network.MLPClassifier(**SHARED))
        matched = run(MLPClassifier(**SHARED | {"max_iter": epochs}))[0]
        row(
            path.name.partition(".")[0],
            *(cell for seconds, accuracy, _ in (ours, theirs) for cell in (duration(seconds), accuracy)),
            f"{theirs[0] / ours[0]:.1f}×",
            f"{epochs} epochs in {duration(seconds)}: {seconds / matched:.1f}× at as many",
        )
