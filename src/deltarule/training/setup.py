"""From a plan to an untrained model of like networks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team
from deltarule.errors import DataError, UsageError
from deltarule.model.features import Features
from deltarule.model.heads import Classes, Flags, Numbers
from deltarule.model.network import Network, parameter_count
from deltarule.model.trained import Trained
from deltarule.settings.training import MOST_PARAMETERS, Plan, Training
from deltarule.training.chunks import Chunks
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.encoding.features import Style, Survey, learn_scaling
from deltarule.training.encoding.outliers import Screen
from deltarule.training.encoding.statistics import Statistics, learn_statistics
from deltarule.training.learners import marquardt
from deltarule.training.run import Run

BOOK_TOLERANCE = 0.005  # of the targets' scale, where the user sets no limit of their own
STYLES: dict[str, Style] = {"backprop": "range", "adam": "robust", "rprop": "robust", "lm": "standard"}
ADAM_GAIN = 3.0  # on scaled numbers: large first sums give sharp features from the start


@dataclass(frozen=True)
class Setup:
    """All that a run of like networks starts from."""

    model: Trained
    plan: Plan
    statistics: Statistics
    notes: list[str] = field(default_factory=list)
    resident: bool = False  # the rows are in memory already, so they stay encoded whatever their size
    screen: Screen | None = None

    def chunks(self, data: Dataset, *, apart: bool = False) -> Chunks:
        networks, encoder = self.model.networks, Encoder.of(self.model, self.statistics, self.screen)
        plan = replace(self.plan, folds=self.plan.folds or len(networks))
        return Chunks(data, encoder, plan, networks[0].precision, apart=apart, resident=self.resident)

    def run(self, chunks: Chunks, team: Team, held_out: Chunks | None = None) -> Run:
        run = Run(self.model.networks, self.plan, chunks, team, held_out)
        run.unscaled = all(feature.scale == 1 for feature in self.model.features)
        return run

    def result(self, run: Run) -> Trained:
        return replace(self.model, networks=run.result())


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
    plan, encoder = replace(plan, link=link), Encoder(data.schema, features, scaling, statistics)
    sizes, members = (len(features), *plan.hidden, len(scaling.scale)), options.members or 1
    notes = check_sizes([sizes] * members, data, options)
    model = encoder.model(tuple(random_network(sizes, plan, options, member) for member in range(members)))
    notes = (_scaling_notes(model) if style == "range" else []) + notes
    return ready(Setup(model, plan, statistics, notes), options)


def random_network(sizes: Sequence[int], plan: Plan, options: Training, member: int) -> Network:
    network = Network(sizes, plan.activation, plan.link, not options.no_bias)
    network.randomise(np.random.default_rng([options.seed, member]))
    return network


def check_sizes(shapes: Sequence[tuple[int, ...]], data: Dataset, options: Training) -> list[str]:
    """Of all the members. Gives a note if the first one's are not those of --layers."""
    notes = _check_layers(shapes[0], data, options)
    if (count := sum(map(parameter_count, shapes))) > MOST_PARAMETERS:
        raise UsageError(
            f"layers {_listed(shapes[0])} make {count:,} weights; the limit is {MOST_PARAMETERS:,}"
        )
    return notes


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


def ready(setup: Setup, options: Training) -> Setup:
    """Checked, in the method's precision, and with the book's tolerance if nothing else will stop it."""
    plan, model = setup.plan, setup.model
    check_uses(model.networks[0], plan)
    precision = "float64" if plan.method == "lm" else "float32"
    model = replace(model, networks=tuple(network.copy(precision) for network in model.networks))
    if plan.method == "backprop" and options.tolerance is None and options.cycles is None:
        plan = replace(plan, tolerance=BOOK_TOLERANCE * min(model.scaling.scale))
    return replace(setup, model=model, plan=plan)


def _scaling_notes(model: Trained) -> list[str]:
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


def check_start(start: Trained, data: Dataset, options: Training) -> None:
    first = start.networks[0]
    widths = [(len(schema.inputs), len(schema.outputs)) for schema in (start.schema, data.schema)]
    labelled = [[bool(c.labels) for c in s.inputs + s.targets] for s in (start.schema, data.schema)]
    if widths[0] != widths[1] or labelled[0] != labelled[1]:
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


def check_uses(network: Network, plan: Plan) -> None:
    output = network.output
    if plan.balance and output != "softmax":
        raise UsageError(
            "--balance needs classes, and the targets were taken as numbers: add --task classify"
        )
    if plan.loss == "squared" and output != "logistic":
        raise UsageError(f"--loss squared is for logistic outputs, and this network's are {output}")
    if plan.method == "lm" and output == "softmax":
        raise UsageError("--method lm fits numbers, not classes")
    if plan.method == "lm" and (count := parameter_count(network.sizes)) > marquardt.MOST_PARAMETERS:
        raise UsageError(
            f"layers {_listed(network.sizes)} make {count:,} weights, and --method lm takes at most"
            f" {marquardt.MOST_PARAMETERS:,}: give smaller --hidden sizes, or use --method adam"
        )


def _listed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
