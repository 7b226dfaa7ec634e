"""A model in words, and the command that makes it. Nothing heavy is imported here."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.settings.command import train_command
from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.data.schema import Schema
    from deltarule.model.model import Model
    from deltarule.model.record import Record

Rows = Iterator[tuple[str, str]]


def describe(model: "Model") -> list[tuple[str, str]]:
    """(heading, text) rows. The text holds users' names as they are, so escape it for where it goes."""
    rows = [*_columns(model.schema), ("Layers", _network(model))]
    if len(model.networks) > 1:
        rows.append(("Members", f"{len(model.networks)} such networks, their answers averaged"))
    if model.record is None:
        return [*rows, ("Training", "not recorded, as in the book's weights files")]
    return [*rows, *_training(model.record)]


def command_line(model: "Model") -> str:
    """The command that trains this model again. Empty for a book's weights file, which does not say."""
    return train_command(model.record.data, model.record.options) if model.record else ""


def _columns(schema: "Schema") -> Rows:
    targets = [column.name for column in schema.targets]
    if schema.classes:
        classes = counted(len(schema.classes), "class", "classes")
        yield "Task", f"classify {targets[0]} into {classes}: {listed(schema.classes)}"
    else:
        yield "Task", f"regress: predict the number{'s' if targets[1:] else ''} {listed(targets)}"

    varying = [column for column in schema.inputs if not column.constant]
    if numbers := [column.name for column in varying if not column.labels]:
        ends_only = not schema.named and len(numbers) > 8  # our own names say nothing
        names = f"{numbers[0]} to {numbers[-1]}" if ends_only else listed(numbers)
        if ends_only and len(numbers) < len(schema.inputs):
            names = f"from {names}, but for those named below"
        yield "Inputs", f"{counted(len(numbers), 'number')}: {names}"
    if categories := [f"{column.name} ({len(column.labels)})" for column in varying if column.labels]:
        yield "Inputs", f"{counted(len(categories), 'column')} of categories: {listed(categories)}"
    if constant := [column.name for column in schema.inputs if column.constant]:
        yield "Constant", listed(constant)
    for why in dict.fromkeys(why for _, why in schema.left_out):
        yield "Left out", f"{listed([name for name, reason in schema.left_out if reason == why])} ({why})"


def _network(model: "Model") -> str:
    network, sizes = model.networks[0], model.layers
    weights = sum(matrix[0 if network.bias else 1 :].size for matrix in network.matrices)
    facts = [f"{network.activation} hidden units"] if len(sizes) > 2 else []
    facts += [f"{network.output} output{'s' if sizes[-1] > 1 else ''}", counted(weights, "weight")]
    facts += [] if network.bias else ["no biases"]
    if sizes[0] != len(model.inputs):
        facts.insert(0, f"{counted(len(model.inputs), 'input')} encoded as {sizes[0]:,}")
    return f"{','.join(map(str, sizes))} ({', '.join(facts)})"


def _training(record: "Record") -> Rows:
    yield "Method", _method(record)
    for note in record.notes:
        yield "Note", note
    cycles, patterns = counted(record.cycles, "cycle"), counted(record.patterns, "pattern")
    yield "Trained", f"{cycles} over {patterns} of {record.data}, in {record.seconds:,.2f} s"
    yield "Stopped", _why_stopped(record)
    yield "Total error", f"{record.total_error:.6g}"
    yield "Average error", f"{record.average_error:.6g}"
    if estimate := record.estimate:
        figures = [f"RMSE {estimate['rmse']:.4g}, R2 {estimate['r2']:.4f}"] if "rmse" in estimate else []
        figures += [f"accuracy {estimate['accuracy']:.2%}"] if "accuracy" in estimate else []
        rows = counted(int(estimate["rows"]), "row")
        how = "each scored by a network that did not train on it"
        yield "Expected", f"{', '.join(figures)} on unseen rows ({rows}, {how})"


def _method(record: "Record") -> str:
    plan, book = record.plan, record.plan.method == "backprop"
    settings = {
        "rate": plan.rate,
        "hidden rate": book and plan.hidden_rate != plan.rate and f"{plan.hidden_rate:g}",
        "momentum": book and plan.momentum,
        "batch": plan.batch > 1 and plan.batch,
        "decay": plan.decay,
        "dropout": plan.dropout,
        "noise": plan.noise,
        "loss": plan.loss == "squared" and plan.loss,
    }
    facts = [f"{k} {v:g}" if isinstance(v, float) else f"{k} {v}" for k, v in settings.items() if v]
    chosen = "" if "method" in record.options else ", chosen by auto"
    return plan.method + chosen + (f" ({', '.join(facts)})" if facts else "")


def _why_stopped(record: "Record") -> str:
    plan = record.plan
    short = f", short of the tolerance of {plan.tolerance:g}" if plan.tolerance else ""
    why = {
        "tolerance": f"at the tolerance of {plan.tolerance:g}",
        "cycle limit": f"at the cycle limit{short}",
        "converged": f"converged: no step lowers the error further{short}",
        "interrupted": f"interrupted before the limit of {counted(plan.cycles, 'cycle')}",
    }.get(record.stopped, record.stopped)
    if record.best_cycle:
        why += f"; kept cycle {record.best_cycle:,}, the best on validation rows"
    return why
