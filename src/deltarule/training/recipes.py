"""Each method's defaults, and how they and the user's options become an untrained model and a plan."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.errors import DataError, UsageError
from deltarule.model.features import Features, Scaling
from deltarule.model.model import Model
from deltarule.model.network import Network, parameter_count
from deltarule.settings.training import BOOK_RATE, MOST_PARAMETERS, Plan, Training
from deltarule.training.encoder import Style, learn_features, learn_scaling
from deltarule.training.learners import marquardt

TINY = 300  # rows; a table with fewer holds none out
MOST_HELD_OUT = 20_000  # rows
BOOK_TOLERANCE = 0.005  # of the targets' scale, where the user sets no limit of their own


@dataclass(frozen=True, kw_only=True)
class Recipe:
    plan: Plan
    hidden: tuple[int, ...]
    activation: str
    style: Style
    members: int = 1
    ramps: int = 0  # for each number
    gain: float = 1.0  # on every robustly scaled number: large first sums give sharp features from the start
    relevance: Array | None = None  # a further gain on each column's features
    spread: float = 1.0  # on the starting weights
    constants: bool = False  # constant columns keep their units, as they do with --layers or --scale none
    blank_top: bool = False  # the last layer's weights start at 0


class Setup(NamedTuple):
    model: Model
    plan: Plan
    notes: list[str]
    estimate: dict[str, float] | None = None  # from a rehearsal


def between(low: int, value: float, high: int) -> int:
    return round(min(max(low, value), high))


def default_recipe(method: str, data: Dataset, options: Training) -> Recipe:
    rows, schema = data.rows, data.schema
    inputs = schema.input_units
    outputs = len(schema.classes or schema.targets)
    share = 0.0 if rows < TINY else min(0.1, MOST_HELD_OUT / rows)
    if method == "backprop":
        plan = Plan(method=method, cycles=between(3, 500_000 / rows, 50_000), rate=BOOK_RATE)
        return Recipe(
            plan=plan,
            hidden=(between(8, inputs + outputs, 64),),
            activation="sigmoid",
            style="range",
            constants=True,
        )
    if method == "rprop":
        plan = Plan(method=method, cycles=1000, rate=0.01, validation=share)
        return Recipe(plan=plan, hidden=(32,), activation="tanh", style="robust")
    if method == "lm":
        budget = between(40, rows * outputs / 4, 400)  # weights
        width = 2
        while parameter_count((inputs, width + 1, (width + 1) * 2 // 3, outputs)) <= budget:
            width += 1
        plan = Plan(method=method, cycles=200, evidence=options.decay is None)
        return Recipe(plan=plan, hidden=(width, max(2, width * 2 // 3)), activation="tanh", style="standard")

    batch = options.batch or min(rows, 2 ** between(5, np.log2(rows) / 2 + 0.5, 9))
    # At least 2,500 updates; and fewer cycles as the rows pass a few hundred thousand.
    cycles = max(between(3, 20_000_000 / rows, 60), round(2500 / -(-rows // batch)))
    plan = Plan(
        method=method,
        cycles=cycles,
        rate=0.003,
        momentum=0.9,
        batch=batch,
        scheduled=True,
        shuffle=True,
        validation=share,
    )
    return Recipe(plan=plan, hidden=(128, 128), activation="silu", style="robust", gain=3.0)


def set_up(recipe: Recipe, data: Dataset, options: Training, start: Model | None = None) -> Setup:
    """An option that the user gave wins over the recipe. `start` supplies sizes, weights and scaling."""
    plan = _plan(recipe.plan, options)
    notes: list[str] = []
    if start:
        _check_start(start, data, options)
        model = Model(data.schema, start.features, start.scaling, start.networks)
    else:
        model, notes = _untrained(recipe, data, options)
    _check_uses(model, plan)

    if plan.method == "lm":
        model = replace(model, networks=tuple(network.copy("float64") for network in model.networks))
    elif start:
        model = replace(model, networks=tuple(network.copy("float32") for network in model.networks))
    if plan.method == "backprop" and options.tolerance is None and options.cycles is None:
        plan = replace(plan, tolerance=BOOK_TOLERANCE * min(model.scaling.scale))
    return Setup(model, plan, notes)


def _plan(plan: Plan, options: Training) -> Plan:
    given = {f.name: value for f in fields(Plan) if (value := getattr(options, f.name, None)) is not None}
    del given["method"]
    if not isinstance(given.get("validation", 0.0), float):  # the rows come from elsewhere
        given["validation"] = 0.0
    plan = replace(plan, **given)
    return replace(plan, hidden_rate=given.get("hidden_rate", plan.rate))


def _untrained(recipe: Recipe, data: Dataset, options: Training) -> tuple[Model, list[str]]:
    schema, raw = data.schema, options.scale == "none"
    if options.activation in ("sigmoid", "tanh"):  # large first sums would saturate them
        recipe = replace(recipe, gain=1.0, spread=1.0)
    output = _output(recipe, data, options)
    style = "none" if raw else recipe.style
    fixed = raw or bool(options.layers)
    ramps, constants = 0 if fixed else recipe.ramps, fixed or recipe.constants
    features = learn_features(data, style, ramps=ramps, flags=not raw, constants=constants)
    if not raw:
        features = features.amplified(recipe.gain, recipe.relevance)
    scaling = learn_scaling(data, "range" if output == "logistic" and not raw else style, recipe.plan.limits)
    hidden = options.layers[1:-1] if options.layers else options.hidden
    sizes = (len(features), *(recipe.hidden if hidden is None else hidden), len(scaling.scale))
    notes = _scaling_notes(data, features, scaling) if style == "range" else []
    if options.layers and options.layers != sizes:
        if options.layers[0] not in (sizes[0], len(schema.inputs)) or options.layers[-1] not in (
            sizes[-1],
            len(schema.targets),
        ):
            raise UsageError(
                f"--layers {_listed(options.layers)} does not fit {data.label}, which needs"
                f" {_listed(sizes)}; --hidden leaves the first and last sizes to the data"
            )
        notes.append(f"the layers are {_listed(sizes)}: each category, class and missing flag takes a unit")

    members = options.members or recipe.members
    if (count := members * parameter_count(sizes)) > MOST_PARAMETERS:
        raise UsageError(f"layers {_listed(sizes)} make {count:,} weights; the limit is {MOST_PARAMETERS:,}")
    networks = []
    for member in range(members):
        network = Network(sizes, options.activation or recipe.activation, output, not options.no_bias)
        network.randomise(np.random.default_rng([options.seed, member]))
        network.flat *= 1.0 if raw else recipe.spread
        if recipe.blank_top:
            network.matrices[-1][:] = 0
        networks.append(network)
    return Model(schema, features, scaling, tuple(networks)), notes


def _output(recipe: Recipe, data: Dataset, options: Training) -> str:
    if data.schema.classes:
        return "softmax"
    if recipe.plan.method == "backprop" or options.loss:
        return "logistic"
    targets = data.sample.targets
    assert targets is not None
    flags = np.isin(targets, (0, 1)).all() and np.isin(data.target_extent[:2], (0, 1)).all()
    return "logistic" if flags and recipe.plan.method != "lm" else "linear"


def _scaling_notes(data: Dataset, features: Features, scaling: Scaling) -> list[str]:
    schema = data.schema
    inputs = [
        f.name(schema.inputs[f.source])
        for f in features
        if f.scale and not f.match and (f.centre, f.scale) != (0, 1)
    ]
    pairs = zip(schema.targets, *scaling[:2], strict=False)
    targets = [column.name for column, centre, scale in pairs if (centre, scale) != (0, 1)]
    return [
        f"{kind} scaled into {interval}: {', '.join(names[:6])}"
        + (f" and {len(names) - 6} more" if names[6:] else "")
        for kind, interval, names in (("inputs", "[-1, 1]", inputs), ("targets", "[0.1, 0.9]", targets))
        if names
    ]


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
