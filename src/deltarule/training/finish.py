"""From a run that has stopped to a model, and that model's answers to the validation rows."""

from dataclasses import replace

import numpy as np

from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import one_blas_thread
from deltarule.model.heads import Numbers
from deltarule.model.model import Model
from deltarule.model.network import Network
from deltarule.model.scores import log_loss
from deltarule.training.auto.linear import linear_members
from deltarule.training.auto.stacking import combine, stack
from deltarule.training.estimates.held_out import HeldOut, Rows, sample_rows
from deltarule.training.run import Run

SHARPNESS = 0.01, 4.0


def finish(run: Run) -> tuple[Model, HeldOut | None]:
    model, plan = run.result(), run.plan
    if not run.held_out or not len((rows := sample_rows(run)).held):
        return model, None
    folds = len(rows.folds)
    groups = [[(each.member % folds, model.networks[each.member]) for each in group] for group in run.groups]
    inputs = model.features.encode(rows.sources, model.networks[0].precision)
    stacking, trend = plan.stack and run.place.cycle > 0, None
    if stacking:
        with one_blas_thread:  # the same digits for any number of cores
            read = max(each.reads[1] if each.reads else 0 for each in run.setup.plans)
            linear, trend = linear_members(model, rows, inputs, read)
        groups += linear
    assert rows.block.targets is not None
    targets, weights = rows.block.targets[rows.held], rows.weights[rows.held]
    outputs = [rows.outputs(inputs, group) for group in groups]
    if plan.calibrate:
        expected = model.head.expected(targets)
        outputs = [_calibrate(*pair, expected, weights) for pair in zip(groups, outputs, strict=True)]
    if stacking:
        # One wild input can throw a linear model far off, and the validation rows may hold none.
        risky = np.arange(len(groups)) >= len(run.groups)
        shares = stack(outputs, model.scaling.to_network(model.head.expected(targets)), weights, risky)
        model = combine(model, [[network for _, network in group] for group in groups], shares, trend)
        model = (
            _unbiased(model, rows, run.chunks.data.rows)
            if model.networks[0].output == Numbers.link
            else model
        )
    else:
        shares = np.array([sum(model.shares[each.member] for each in group) for group in run.groups])
    answers = model.scaling.to_user(np.tensordot(shares, outputs, 1))
    return model, HeldOut(rows.block.pick(rows.held), answers)


def _unbiased(model: Model, rows: Rows, table_rows: int) -> Model:
    """With a mean answer that matches the mean target. Adam damps rare large errors, and so aims too low."""
    assert rows.block.targets is not None
    centre, scale = map(np.array, model.scaling[:2])
    answers = model.answer(model.sources(rows.block), 1)
    misses = np.ma.masked_invalid((rows.block.targets - answers) / scale)
    bias = np.ma.filled(np.ma.average(misses, axis=0, weights=rows.weights), 0)
    # As much of it as is not the luck of the sample.
    luck = misses.var(axis=0).filled(0) * max(0.0, 1 / len(answers) - 1 / table_rows)
    bias *= np.maximum(0, 1 - luck / (bias**2 + 1e-300))
    if centre.any() or not model.scaling.nonnegative:
        centre = centre + bias * scale
    else:  # amounts keep their zero
        scale = scale * (1 + bias / (np.average(answers / scale, axis=0, weights=rows.weights) + 1e-9)).clip(
            0.5, 2
        )
    return replace(
        model, scaling=model.scaling._replace(centre=tuple(centre.tolist()), scale=tuple(scale.tolist()))
    )


def _calibrate(group: list[tuple[int, Network]], chances: Array, expected: Array, weights: Array) -> Array:
    """Scale the last layers for the least log-loss (Guo et al. 2017), and give the new probabilities.

    As in Platt's method, each target is a little short of certain, so that a few rows which happen to be
    all right do not ask for certainty.
    """
    logs, doubt = -log_loss(chances), 1 / (len(chances) + 2)
    logs -= logs.max(axis=1, keepdims=True)
    wanted = (1 - doubt) * expected + doubt / expected.shape[1]
    low, high = SHARPNESS
    for _ in range(9):  # bisection on the slope, since the loss is convex in the factor
        factor = (low * high) ** 0.5
        chances = np.exp(factor * logs)
        chances /= chances.sum(axis=1, keepdims=True)
        low, high = (low, factor) if weights @ ((chances - wanted) * logs).sum(axis=1) > 0 else (factor, high)
    for _, network in group:
        network.matrices[-1][:] *= factor
    return chances
