"""One call of fit or partial_fit, from the parameters to a solver's run."""

from dataclasses import replace

from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import UsageError
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows
from deltarule.sklearn.solvers.coefficients import Coefficients, Weights
from deltarule.sklearn.solvers.descent import Course, Descent
from deltarule.sklearn.solvers.outcome import Outcome
from deltarule.sklearn.solvers.quasi_newton import quasi_newton
from deltarule.sklearn.solvers.start import going_on, in_precision, untrained
from deltarule.sklearn.solvers.validation import split
from deltarule.training.setup import Setup

USUAL_BATCH = 200
WORTH_A_TEAM = 5_000_000  # multiplications in a cycle's forward passes
METHODS = {"adam": "adam", "sgd": "backprop", "lbfgs": "lbfgs"}


def fit(
    rows: Rows,
    link: str,
    parameters: Parameters,
    start: Trained | None,
    course: Course,
    by_hand: Weights | None,
    *,
    partial: bool,
) -> Outcome:
    """Go on from the start, if any. The draws come in scikit-learn's order: weights, split, shuffles."""
    rng, held = parameters.generator(), None
    # Dropout's seed is read from the generator, since a draw would put the others out of step.
    seed = int(rng.get_state()[1][-1]) + course.convergence.rows
    plan = _plan(parameters, link, seed)
    setup = going_on(start, rows, plan, parameters) if start else untrained(rows, plan, parameters, rng)
    if parameters.early_stopping and parameters.solver != "lbfgs":
        rows, held = split(rows, link, parameters.validation_fraction, rng)
        if setup.statistics.without:  # what is learnt from the targets must not see the held-out ones
            setup = untrained(rows, plan, parameters, rng)
    if rows.sample.weights is not None:  # `Chunks` divides them by this mean, so the penalty follows
        setup = replace(setup, plan=replace(plan, l2=plan.l2 / float(rows.sample.weights.mean())))
    for network in setup.model.networks:
        if by_hand:
            Coefficients(setup.model).put(by_hand, network)
    with _team(setup, rows, parameters) as team:
        if parameters.solver == "lbfgs":
            model, attributes = quasi_newton(setup, rows, parameters, team)
        else:
            model, attributes = Descent(setup, rows, held, parameters, rng, team).carry_out(
                course, partial=partial
            )
    precision = start.networks[0].precision if start else rows.block.inputs.dtype.name
    return Outcome(in_precision(model, precision), attributes)


def _plan(parameters: Parameters, link: str, seed: int) -> Plan:
    p = parameters
    if p.solver == "lbfgs" and (unusable := p.given & {"decay", "dropout", "tolerance"}):
        raise UsageError(f"solver='lbfgs' cannot use {min(unusable)}")
    plan = Plan(
        method=METHODS[p.solver],
        cycles=p.max_iter,
        hidden=p.hidden_layer_sizes,
        activation=p.function,
        link=link,
        l2=p.alpha,
        track_loss=True,
        seed=seed,
    )
    if p.solver == "lbfgs":
        return plan
    return replace(
        plan,
        rate=p.learning_rate_init,
        hidden_rate=p.learning_rate_init,
        momentum=p.beta_1 if p.solver == "adam" else p.momentum,
        nesterov=p.nesterovs_momentum and p.solver == "sgd",
        square_memory=p.beta_2,
        epsilon=p.epsilon,
        batch=p.batch_size or USUAL_BATCH,
        shuffle=p.shuffle,
        decay=p.decay or 0.0,
        dropout=p.dropout or 0.0,
        tolerance=p.tolerance or 0.0,
    )


def _team(setup: Setup, rows: Rows, parameters: Parameters) -> Team:
    """A small fit is over in the time that a busy machine takes to start a thread."""
    work = rows.rows * sum(len(network.flat) for network in setup.model.networks)
    return Team((parameters.threads or usable_cores()) if work >= WORTH_A_TEAM else 1)
