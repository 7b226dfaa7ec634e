"""Adam steps against JAX, PyTorch and scikit-learn: ReLU, float32, the same batches and starting weights."""

import itertools
import time
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import torch
from common import CORES, conclude, duration, heading, listed, race, row, teacher_data
from shapes import draw
from sklearn.neural_network import MLPClassifier, MLPRegressor

import deltarule
from deltarule.engine.layout import aligned_zeros
from deltarule.engine.simd.lanes import LANES
from deltarule.engine.simd.products import TALL, WIDE, Matrix, multiply
from deltarule.engine.simd.threads import Team

RATE, BATCHES = 0.001, 40  # in a cycle


def rates(steps):
    """deltarule's schedule, so that every loss can fall alike."""
    done = (np.arange(steps) + 0.5) / steps
    return RATE * np.where(done < 0.05, done / 0.05, 0.5 + 0.5 * np.cos(np.pi * (done - 0.05) / 0.95))


def loss_of(layers, x, y, library=jnp):
    for weights, biases in layers[:-1]:
        x = (torch if library is torch else jax.nn).relu(x @ weights + biases)
    z = x @ layers[-1][0] + layers[-1][1]
    if z.shape[1] == 1:
        return 0.5 * ((z[:, 0] - y) ** 2).mean()
    if library is torch:
        return torch.nn.functional.cross_entropy(z, y)
    return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], axis=1).mean()


def jax_task(start, x, y, cycles, unroll):
    def step(state, batch):
        layers, mean, square, count = state
        slope = jax.grad(loss_of)(layers, *batch)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, slope)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, slope)
        rate = schedule[count] * jnp.sqrt(1 - 0.999 ** (count + 1)) / (1 - 0.9 ** (count + 1))
        layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, mean, square)
        return (layers, mean, square, count + 1), None

    @jax.jit
    def run(layers, batches):
        blank = jax.tree.map(jnp.zeros_like, layers)
        state = layers, blank, blank, 0
        return jax.lax.fori_loop(
            0, cycles, lambda _, s: jax.lax.scan(step, s, batches, unroll=unroll)[0], state
        )[0]

    schedule = jnp.array(rates(cycles * BATCHES))
    layers = jax.tree.map(jnp.array, start)
    batches = jnp.array(x.reshape(BATCHES, -1, x.shape[1])), jnp.array(y.reshape(BATCHES, -1))
    return lambda: jax.block_until_ready(run(layers, batches))


def torch_task(start, x, y, cycles, compiled):
    batches = list(zip(torch.tensor(x).chunk(BATCHES), torch.tensor(y).chunk(BATCHES), strict=True))
    torch.compiler.reset()
    loss = torch.compile(loss_of, dynamic=False) if compiled else loss_of

    def task():
        layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in start]
        optimiser = torch.optim.Adam(itertools.chain(*layers), fused=True)
        for rate, batch in zip(rates(cycles * BATCHES).tolist(), itertools.cycle(batches)):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            loss(layers, *batch, torch).backward()
            optimiser.step()
        return [[array.detach().numpy() for array in layer] for layer in layers]

    return task


def sklearn_task(sizes, x, y, cycles):
    """It has no such schedule and draws its own weights, so its loss is not compared."""
    kind = MLPRegressor if sizes[-1] == 1 else MLPClassifier
    settings = {"batch_size": len(x) // BATCHES, "max_iter": cycles, "n_iter_no_change": cycles}
    return lambda: kind(hidden_layer_sizes=sizes[1:-1], alpha=0, shuffle=False, **settings).fit(x, y)


def multiplications(sizes):
    """For a row: forward, the weights' gradient, and backward to every hidden layer."""
    return 3 * sum(a * b for a, b in itertools.pairwise(sizes)) - sizes[0] * sizes[1]


def measure(sizes, batch):
    x, scores = teacher_data(BATCHES * batch, sizes[0], sizes[-1])
    y = scores[:, 0] if sizes[-1] == 1 else scores.argmax(axis=1)
    if sizes[-1] > 1:
        y[: sizes[-1]] = range(sizes[-1])  # so that every class occurs
    cycles = max(10, int(3e10 / BATCHES / (batch * multiplications(sizes) + 3e5)))
    our_seconds = []
    few = 3  # for the peers that spend 100 µs or more on any step
    options = {"method": "adam", "activation": "relu", "scale": "none", "shuffle": False, "validation": 0}
    options["task"] = "regress" if sizes[-1] == 1 else "classify"

    def ours(cycles=cycles):
        """Like the peers' times, ours runs from when the rows are ready: the first report of progress."""
        news = []
        model = deltarule.train(
            x,
            y,
            hidden=sizes[1:-1],
            batch=batch,
            rate=RATE,
            cycles=cycles,
            progress=lambda progress: news.append((time.perf_counter(), progress.done)),
            **options,
        )
        assert model.layers == sizes
        if cycles > few:
            our_seconds.append((news[-1][0] - news[0][0]) / (1 - news[0][1]))
        return list(zip(model.networks[0].weights, model.networks[0].biases, strict=True))

    start = ours(0)
    tasks = {("ours", cycles): ours, ("sklearn", few): sklearn_task(sizes, x, y, few)}
    tasks |= {("jax", cycles, unroll): jax_task(start, x, y, cycles, unroll) for unroll in (1, 2)}
    tasks |= {("torch", few, compiled): torch_task(start, x, y, few, compiled) for compiled in (False, True)}
    results = race(tasks)
    results["ours", cycles] = min(our_seconds[1:]), None

    before = loss_of(start, x, y)
    for name in ("jax", cycles, 1), ("torch", few, False):
        fall, our_fall = (before - loss_of(layers, x, y) for layers in (results[name][1], ours(name[1])))
        assert our_fall > 0 and abs(fall / our_fall - 1) < 0.02, (sizes, name, fall, our_fall)
    return {
        who: min(seconds / name[1] for name, (seconds, _) in results.items() if name[0] == who) / BATCHES
        for who in ("ours", "jax", "torch", "sklearn")
    }


def peak():
    """GFLOP/s of the engine's tile on numbers that stay in the first cache, on every core."""
    import numba

    depth, width, repeats = 128, WIDE * LANES, 200_000

    @numba.njit(nogil=True)
    def spin(a, b, c):
        for _ in range(repeats):
            multiply(
                Matrix(c, 0, width, 1), Matrix(a, 0, depth, 1), Matrix(b, 0, width, 1), TALL, depth, width
            )

    arrays = [[aligned_zeros(depth * width) for _ in range(3)] for _ in range(CORES)]
    with Team(CORES) as team:
        seconds = race({"peak": lambda: team.map(lambda own: spin(*own), arrays)})["peak"][0]
    return 2 * TALL * depth * width * repeats * CORES / seconds / 1e9


def main(_folder):
    warnings.simplefilter("ignore")
    heading("Layers × batch", "deltarule", "JAX", "PyTorch", "scikit-learn", "Against the fastest", "GFLOP/s")
    ratios = {}
    for sizes, batch in draw():
        name, (ours, *peers) = f"{listed(sizes)} × {batch}", measure(sizes, batch).values()
        ratios[name] = min(peers) / ours
        rate = 2 * batch * multiplications(sizes) / ours / 1e9
        row(name, *map(duration, (ours, *peers)), f"{ratios[name]:.2f}×", f"{rate:.0f}")
    conclude(ratios.values())
    print(f"The measured peak of {CORES} cores is {peak():.0f} GFLOP/s.")
