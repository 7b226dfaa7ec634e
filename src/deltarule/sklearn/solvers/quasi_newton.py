"""solver="lbfgs"."""

import math
import time
from dataclasses import replace

import numpy as np

from deltarule.engine.simd.threads import Team
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows
from deltarule.sklearn.solvers.outcome import Diverged, Outcome, record_of, terms, warn
from deltarule.sklearn.solvers.start import in_precision
from deltarule.training.learners.lbfgs import Lbfgs
from deltarule.training.setup import Setup


def quasi_newton(setup: Setup, rows: Rows, parameters: Parameters, team: Team) -> Outcome:
    """L-BFGS in float32, which is twice as quick, and on in float64 if rounding is what stopped it."""
    began, model, networks, results, squares = time.perf_counter(), setup.model, [], [], 0.0
    for member, network in enumerate(model.networks):
        cycles = calls = 0
        for precision in ("float32", "float64"):
            chunks = replace(setup, model=in_precision(model, precision)).chunks(rows)
            learner = Lbfgs(network.copy(precision), setup.plan, member, chunks, team)
            limits = {"maxiter": parameters.max_iter - cycles, "maxfun": parameters.max_fun - calls}
            result, network = learner.minimise(gtol=parameters.tol, **limits), learner.network
            cycles, calls = cycles + result.nit, calls + result.nfev
            if result.status == 1 or np.abs(result.jac).max() <= parameters.tol:
                break
        if not (np.isfinite(result.x).all() and math.isfinite(result.fun)):
            raise Diverged
        networks.append(network)
        results.append((result.status, cycles, result.fun, result.message))
        squares += learner.squares
    status, cycles, _, message = max(results)
    loss = sum(each[2] for each in results) / len(results) / terms(model)
    if status:
        advice = f" Increase max_iter (now {cycles})." if cycles == parameters.max_iter else ""
        warn(f"lbfgs failed to converge after {cycles} iteration(s) (status={status}): {message}.{advice}")
    if parameters.verbose:
        print(f"Iteration {cycles}, loss = {loss:.8f}: {message}")
    error = chunks.unit * math.sqrt(squares / len(results) / rows.rows)
    record = record_of(rows, setup.plan, began, cycles, "cycle limit" if status == 1 else "converged", error)
    model = replace(model, networks=tuple(each.copy("float64") for each in networks), record=record)
    return Outcome(model, {"n_iter_": cycles, "loss_": loss, "t_": 0})
