"""`explain`, against SHAP's permutation explainer on the same model."""

import warnings

import numpy as np
import pandas as pd
from common import duration, geometric_mean, heading, race, read_table, row, timed

import deltarule
from deltarule.data.sampling import sample_of
from deltarule.settings.reading import Reading

TABLES = ["boston", "sonar", "glass", "ames", "credit", "hpc_jobs", "pol", "seoul_bikes"]
TABLES += ["insurance", "telco_churn", "cpu_act", "page_blocks", "wine_white", "taxi_fares", "cells"]
ROWS, BACKGROUND = 40, 100


def by_shap(model, rows, background):
    """SHAP gets the model's fastest call, with no reading. It moves an input's derived numbers with it."""
    import shap

    def masker(mask, sources):
        return np.where(mask[model.owners], sources, background)

    if len(model.owners) == len(model.inputs):
        masker = background  # SHAP's own is quicker
    else:
        masker.mask_shapes = lambda _: [(len(model.inputs),)]
        masker.shape = len(background), len(model.inputs)
    explainer = shap.PermutationExplainer(lambda sources: model.answer(np.asarray(sources)), masker, seed=0)
    explainer(rows[:1], silent=True)  # compiles
    return timed(lambda: explainer(rows, silent=True).values)


def sources_of(model, frame):
    sample = sample_of(model.schema, frame, Reading())
    return model.sources(sample.block)[np.argsort(sample.places)]


def main(folder):
    warnings.simplefilter("ignore")
    tasks = pd.read_csv(folder / "suite" / "index.csv", index_col="table").task
    heading("Table", "Inputs", "Outputs", "Correlation", "Time for a row", "SHAP's", "Times as fast")
    ratios = []
    for name in TABLES:
        x, y, x_test, _ = read_table(folder / "suite" / f"{name}.csv.gz")
        model, rows = deltarule.train(x, y, task=tasks[name]), x_test[:1000]
        theirs, exact = by_shap(model, sources_of(model, rows[:ROWS]), sources_of(model, x[:BACKGROUND]))
        ours, found = race({"ours": lambda model=model, rows=rows: model.explain(rows)})["ours"]
        ours, theirs = ours / len(rows), theirs / ROWS
        ratios.append(theirs / ours)
        agreement = np.corrcoef(found.values[:ROWS].ravel(), exact.ravel())[0, 1]
        sizes = len(model.inputs), len(found.outputs)
        row(name, *sizes, f"{agreement:.3f}", duration(ours), duration(theirs), f"{ratios[-1]:.0f}")
    print(f"\nGeometric mean {geometric_mean(ratios):.0f}×, least {min(ratios):.0f}×.")
