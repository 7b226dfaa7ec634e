"""Timing, made-up data and tables, for every benchmark."""

import os
import statistics
import time

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

geometric_mean = statistics.geometric_mean


def timed(task):
    """(seconds, result)"""
    began = time.perf_counter()
    result = task()
    return time.perf_counter() - began, result


def race(tasks, rounds=3):
    """{name: (least seconds, result)}. Each task runs once unmeasured, then all take turns."""
    results = {name: task() for name, task in tasks.items()}
    times = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, task in tasks.items():
            time.sleep(0.1)  # lets the last contestant's threads stop spinning
            times[name].append(timed(task)[0])
    return {name: (min(times[name]), results[name]) for name in tasks}


def teacher_data(rows, inputs, outputs, seed=0):
    """Inputs in [-1, 1], and scores that a network can learn from them."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, inputs)).astype(np.float32)
    hidden = np.tanh(x @ rng.normal(size=(inputs, 16)) * 2 / np.sqrt(inputs))
    scores = hidden @ rng.normal(size=(16, outputs))
    return x, (scores / scores.std(axis=0)).astype(np.float32)


def read_table(path, seed=0):
    """The training and test rows of a table whose target is last: (x, y, x_test, y_test)."""
    import pandas as pd

    table = pd.read_csv(path)
    order = np.random.RandomState(seed).permutation(len(table))
    test, train = table.iloc[order[: len(table) // 5]], table.iloc[order[len(table) // 5 :]]
    return train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1], test.iloc[:, -1]


def folds(rows, seed):
    """Fifths of a shuffled order: all five of a small table, fewer of a large one."""
    order = np.random.RandomState(seed).permutation(rows)
    for k in range(5 if rows < 1500 else 2 if rows < 6000 else 1):
        yield np.sort(np.delete(order, np.s_[k::5])), np.sort(order[k::5])


def prepared(x):
    """What a careful user does for the peers: dates into parts; text columns told from categories."""
    import pandas as pd

    x, categories, texts = x.copy(), [], []
    for name in [c for c in x if not pd.api.types.is_numeric_dtype(x[c])]:
        words = x[name].astype(object).fillna("").astype(str)
        if words.str.match(r"\d{4}-\d\d-\d\d|$").all() and words.any():
            when = pd.to_datetime(x.pop(name), utc=True)
            x[f"{name} days"] = (when - pd.Timestamp(0, tz="UTC")).dt.total_seconds() / 86400
            for part in "year", "month", "day", "day_of_week", "day_of_year", "hour":
                x[f"{name} {part}"] = getattr(when.dt, part)
        else:
            x[name] = words
            prose = words.nunique() > 500 and words.str.contains(" ").mean() > 0.5
            (texts if prose else categories).append(name)
    numbers = [c for c in x if c not in categories + texts]
    return x.astype(dict.fromkeys(numbers, float)), numbers, categories, texts


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= size or unit == "ns":
            return f"{seconds / size:.3g} {unit}" if seconds / size < 999 else f"{seconds / size:.0f} {unit}"
    raise AssertionError


def listed(sizes):
    return ",".join(map(str, sizes))


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def conclude(ratios):
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}×, least {min(ratios):.2f}×.")
