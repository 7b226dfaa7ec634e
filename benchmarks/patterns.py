"""An update after each pattern, against FANN and JAX: sigmoid units, biases, momentum, float32."""

import ctypes
import ctypes.util
import itertools
import tempfile

import jax
import jax.numpy as jnp
import numpy as np
from common import conclude, duration, heading, listed, race, row, teacher_data, timed
from shapes import draw

import deltarule

ROWS, RATE, MOMENTUM = 2000, 0.02, 0.5
FANN_SIGMOID, FANN_SIGMOID_STEPWISE, FANN_INCREMENTAL, FANN_LINEAR_ERROR = 3, 4, 0, 0


def fann_task(sizes, x, y, cycles, activation):
    fann = ctypes.CDLL(ctypes.util.find_library("floatfann"))
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = ctypes.c_void_p
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/patterns"
        np.savetxt(path, np.hstack([x, y]), "%.7f", header=f"{len(x)} {sizes[0]} {sizes[-1]}", comments="")
        data = ctypes.c_void_p(fann.fann_read_train_from_file(path.encode()))

    def task():
        net = ctypes.c_void_p(
            fann.fann_create_standard_array(len(sizes), (ctypes.c_uint * len(sizes))(*sizes))
        )
        fann.fann_set_training_algorithm(net, FANN_INCREMENTAL)
        fann.fann_set_train_error_function(net, FANN_LINEAR_ERROR)
        fann.fann_set_activation_function_hidden(net, activation)
        fann.fann_set_activation_function_output(net, activation)
        fann.fann_set_learning_rate(net, ctypes.c_float(RATE))
        fann.fann_set_learning_momentum(net, ctypes.c_float(MOMENTUM))
        for _ in range(cycles):
            fann.fann_train_epoch(net, data)
        fann.fann_destroy(net)

    return task


def jax_task(network, x, y, cycles, unroll):
    def step(state, pattern):
        layers, changes = state
        outputs = [pattern[0]]
        for weights, biases in layers:
            outputs.append(jax.nn.sigmoid(outputs[-1] @ weights + biases))
        error, downhill = pattern[1] - outputs[-1], []
        for (weights, _), below in zip(layers[::-1], outputs[-2::-1], strict=True):
            downhill.insert(0, (jnp.outer(below, error), error))
            error = below * (1 - below) * (weights @ error)
        changes = jax.tree.map(lambda last, new: MOMENTUM * last + RATE * new, changes, downhill)
        return (jax.tree.map(jnp.add, layers, changes), changes), None

    @jax.jit
    def run(layers, patterns):
        state = layers, jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.fori_loop(
            0, cycles, lambda _, s: jax.lax.scan(step, s, patterns, unroll=unroll)[0], state
        )[0]

    start = [(jnp.array(w), jnp.array(b)) for w, b in zip(network.weights, network.biases, strict=True)]
    patterns = jnp.array(x), jnp.array(y)
    return lambda: jax.block_until_ready(run(start, patterns))


def measure(sizes):
    x, scores = teacher_data(ROWS, sizes[0], sizes[-1])
    y = 1 / (1 + np.exp(-scores))
    cycles = max(8, 1_000_000 // (400 + sum(a * b for a, b in itertools.pairwise(sizes))))
    few = max(1, cycles // 16)  # the peers have no set-up to spread, and FANN slows down in a long run

    def ours(cycles=cycles):
        return deltarule.train(x, y, layers=sizes, rate=RATE, momentum=MOMENTUM, cycles=cycles).networks[0]

    tasks = {"ours": ours}
    tasks |= {f"fann {f}": fann_task(sizes, x, y, few, f) for f in (FANN_SIGMOID, FANN_SIGMOID_STEPWISE)}
    tasks |= {f"jax {unroll}": jax_task(ours(0), x, y, few, unroll) for unroll in (1, 4)}
    results = race(tasks)
    np.testing.assert_allclose(ours(few).weights[-1], results["jax 1"][1][-1][0], atol=2e-2)
    return {
        who: min(seconds for name, (seconds, _) in results.items() if name.startswith(who)) / count / ROWS
        for who, count in (("ours", cycles), ("fann", few), ("jax", few))
    }


def long_run():
    """Inputs that are nearly always 0 leave momentum to decay, which is where subnormals would appear."""
    x, scores = teacher_data(ROWS, 64, 4)
    x[1:, 8:] = 0
    seconds = [
        timed(lambda n=n: deltarule.train(x, (scores > 0) * 1.0, hidden=32, momentum=0.9, cycles=n))[0]
        / n
        / ROWS
        for n in (100, 5000)
    ]
    print(f"\nA pattern takes {duration(seconds[0])} over 100 cycles and {duration(seconds[1])} over 5,000.")


def main(_folder):
    heading("Layers", "deltarule", "FANN", "JAX", "Against the faster")
    ratios = {}
    for sizes, _ in draw():
        times = measure(sizes)
        ratios[listed(sizes)] = ratio = min(times["fann"], times["jax"]) / times["ours"]
        row(listed(sizes), *map(duration, times.values()), f"{ratio:.2f}×")
    conclude(ratios.values())
    long_run()
