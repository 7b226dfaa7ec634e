"""From a plan to an untrained model, or to the start that --from gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.store import Span
from deltarule.errors import DataError, UsageError
from deltarule.model.features import Features, Scaling
from deltarule.model.heads import Classes, Flags, Numbers
from deltarule.model.model import Model
from deltarule.model.network import Network, parameter_count
from deltarule.settings.training import MOST_PARAMETERS, Plan, Training
from deltarule.training.encoding.features import Style, Survey, learn_scaling
from deltarule.training.encoding.statistics import Statistics, learn_statistics
from deltarule.training.learners import marquardt

BOOK_TOLERANCE = 0.005  # of the targets' scale, where the user sets no limit of their own
STYLES: dict[str, Style] = {"backprop": "range", "adam": "robust", "rprop": "robust", "lm": "standard"}
ADAM_GAIN = 3.0  # on scaled numbers: large first sums give sharp features from the start


@dataclass(frozen=True)
class Setup:
    """All that a run starts from."""

    model: Model
    plans: tuple[Plan, ...]  # one for each network
    statistics: Statistics
    notes: list[str] = field(default_factory=list)
    resident: bool = False  # the rows are in memory already, so they stay encoded whatever their size

    @property
    def plan(self) -> Plan:
        """The first network's, whose cycles, batches and validation rows all the others follow."""
        return self.plans[0]


def set_up(
    plan: Plan, data: Dataset, options: Training, style: Style | None = None, *, constants: bool = False
) -> Setup:
    """Like networks, on the features that the plan's method usually has."""
    raw, link = options.scale == "none", link_for(plan, data, options)
    style = "none" if raw else style or STYLES[plan.method]
    statistics = learn_statistics(data, options.seed)
    # Large sums would saturate sigmoid and tanh.
    gain = (
        ADAM_GAIN
        if style == "robust" and plan.method == "adam" and plan.activation in ("relu", "silu")
        else 1.0
    )
    constants = constants or raw or bool(options.layers) or plan.method == "backprop"
    features = Features(Survey(data, statistics).features(style, gain, flags=not raw, constants=constants))
    scaling = learn_scaling(data, "range" if link == Flags.link and not raw else style)
    plans = (replace(plan, link=link),) * (options.members or 1)
    setup = assemble(plans, data, options, features, scaling, statistics)
    notes = _scaling_notes(setup.model) if style == "range" else []
    return replace(setup, notes=notes + setup.notes)


def assemble(
    plans: Sequence[Plan],
    data: Dataset,
    options: Training,
    features: Features,
    scaling: Scaling,
    statistics: Statistics,
) -> Setup:
    """A network with random weights for each plan."""
    shapes = [
        (len(range(*plan.reads or (len(features),))), *plan.hidden, len(scaling.scale)) for plan in plans
    ]
    notes = _check_layers(shapes[0], data, options)
    if (count := sum(map(parameter_count, shapes))) > MOST_PARAMETERS:
        raise UsageError(
            f"layers {_listed(shapes[0])} make {count:,} weights; the limit is {MOST_PARAMETERS:,}"
        )
    networks = []
    for member, (plan, sizes) in enumerate(zip(plans, shapes, strict=True)):
        network = Network(sizes, plan.activation, plan.link, not options.no_bias)
        network.randomise(np.random.default_rng([options.seed, member]))
        networks.append(widened(network, plan.reads, len(features)))
    model = Model(data.schema, features, scaling, tuple(networks), derived=statistics.derived)
    return _ready(Setup(model, tuple(plans), statistics, notes), options)


def go_on_from(start: Model, plan: Plan, data: Dataset, options: Training) -> Setup:
    """The start supplies sizes, weights and scaling."""
    _check_start(start, data, options)
    plans = [
        replace(plan, hidden=n.sizes[1:-1], activation=n.activation, link=n.output) for n in start.networks
    ]
    if len(set(plans)) > 1:  # unlike members can be judged together only on the same rows
        plans = [replace(each, folds=1) for each in plans]
    floors = tuple(k for k in start.scaling.nonnegative if data.target_extent.lowest[k] >= 0)
    scaling = start.scaling._replace(nonnegative=floors)
    model = Model(
        data.schema, start.features, scaling, start.networks, None, None, start.shares, start.derived
    )
    return _ready(Setup(model, tuple(plans), statistics_of(start, data)), options)


def statistics_of(model: Model, data: Dataset) -> Statistics:
    """A model's own statistics would give away the targets of the rows that they were learnt from."""
    if model.derived and model.record and model.state and model.state.fingerprint == data.fingerprint:
        again = learn_statistics(data, model.record.plan.seed, thrifty="method" not in model.record.options)
        if again.derived == model.derived:
            return again
    return Statistics(model.derived)


def narrowed(network: Network, reads: Span | None) -> Network:
    """A copy that takes only these of the features."""
    start, stop = reads or (0, network.sizes[0])
    narrow = _taking(network, stop - start)
    narrow.weights[0][:] = network.weights[0][start:stop]
    return narrow


def widened(network: Network, reads: Span | None, features: int) -> Network:
    """The reverse of `narrowed`: the other features get weights of 0."""
    wide = _taking(network, features)
    wide.weights[0][slice(*reads or (0, network.sizes[0]))] = network.weights[0]
    return wide


def _taking(network: Network, inputs: int) -> Network:
    other = Network(
        (inputs, *network.sizes[1:]), network.activation, network.output, network.bias, network.precision
    )
    for new, old in zip(
        [other.biases[0], *other.matrices[1:]], [network.biases[0], *network.matrices[1:]], strict=True
    ):
        new[:] = old
    return other


def link_for(plan: Plan, data: Dataset, options: Training) -> str:
    if data.class_counts is not None:
        return Classes.link
    if plan.link:
        return plan.link
    if plan.method == "backprop" or options.loss:
        return Flags.link
    targets = data.sample.targets
    assert targets is not None
    flags = (
        np.isin(targets[targets == targets], (0, 1)).all() and np.isin(data.target_extent[:2], (0, 1)).all()
    )
    return Flags.link if flags and plan.method != "lm" else Numbers.link


def _ready(setup: Setup, options: Training) -> Setup:
    """Checked, in the method's precision, and with the book's tolerance if nothing else will stop it."""
    plan, model = setup.plan, setup.model
    _check_uses(model, plan)
    precision = "float64" if plan.method == "lm" else "float32"
    model = replace(model, networks=tuple(network.copy(precision) for network in model.networks))
    plans = setup.plans
    if plan.method == "backprop" and options.tolerance is None and options.cycles is None:
        plans = tuple(replace(each, tolerance=BOOK_TOLERANCE * min(model.scaling.scale)) for each in plans)
    return replace(setup, model=model, plans=plans)


def _scaling_notes(model: Model) -> list[str]:
    named = zip(model.feature_names, model.features, strict=True)
    inputs = [name for name, f in named if f.scale and not f.match and (f.centre, f.scale) != (0, 1)]
    pairs = zip(model.targets, *model.scaling[:2], strict=False)
    targets = [name for name, centre, scale in pairs if (centre, scale) != (0, 1)]
    return [
        f"{kind} scaled into {interval}: {', '.join(names[:6])}"
        + (f" and {len(names) - 6} more" if names[6:] else "")
        for kind, interval, names in (("inputs", "[-1, 1]", inputs), ("targets", "[0.1, 0.9]", targets))
        if names
    ]


def _check_layers(sizes: tuple[int, ...], data: Dataset, options: Training) -> list[str]:
    """Either end of --layers may count columns or units. Gives a note if it counted columns."""
    layers, schema = options.layers, data.schema
    if not layers or layers == sizes:
        return []
    if layers[0] not in (sizes[0], len(schema.inputs)) or layers[-1] not in (sizes[-1], len(schema.targets)):
        raise UsageError(
            f"--layers {_listed(layers)} does not fit {data.label}, which needs"
            f" {_listed(sizes)}; --hidden leaves the first and last sizes to the data"
        )
    return [f"the layers are {_listed(sizes)}: each category, class and missing flag takes a unit"]


def _check_start(start: Model, data: Dataset, options: Training) -> None:
    first = start.networks[0]
    kinds = [
        [[c.labels for c in part] for part in (s.inputs, s.targets)] for s in (start.schema, data.schema)
    ]
    if kinds[0] != kinds[1]:
        raise DataError(
            f"{data.label} does not suit the --from model, which takes {len(start.inputs)} numbers"
            f" and gives {len(start.targets)}"
        )
    for name, given, actual in (
        ("layers", options.layers, first.sizes),
        ("hidden", options.hidden, first.sizes[1:-1]),
        ("activation", options.activation, first.activation),
        ("members", options.members, len(start.networks)),
    ):
        if given is not None and given != actual:
            raise UsageError(f"--{name} {_listed(given)} does not match the --from model's {_listed(actual)}")
    if options.no_bias and first.bias:
        raise UsageError("--no-bias does not match the --from model, which has biases")
    if options.scale == "none" and not start.unscaled:
        raise UsageError("--scale none does not match the --from model, which scales its numbers")


def _check_uses(model: Model, plan: Plan) -> None:
    output = model.networks[0].output
    if plan.balance and output != "softmax":
        raise UsageError(
            "--balance needs classes, and the targets were taken as numbers: add --task classify"
        )
    if plan.loss == "squared" and output != "logistic":
        raise UsageError(f"--loss squared is for logistic outputs, and this network's are {output}")
    if plan.method == "lm" and output == "softmax":
        raise UsageError("--method lm fits numbers, not classes")
    if plan.method == "lm" and (count := parameter_count(model.layers)) > marquardt.MOST_PARAMETERS:
        raise UsageError(
            f"layers {_listed(model.layers)} make {count:,} weights, and --method lm takes at most"
            f" {marquardt.MOST_PARAMETERS:,}: give smaller --hidden sizes, or use --method adam"
        )


def _listed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
