"""A model's summary as the plain values of --json."""

from typing import TYPE_CHECKING, Any

from deltarule.model.description import command_line

if TYPE_CHECKING:
    from deltarule.model.model import Model

_RECORDED = (
    *("data", "patterns", "cycles", "stopped", "total_error", "average_error", "seconds"),
    *("best_cycle", "estimate", "notes"),
)


def model_facts(model: "Model") -> dict[str, Any]:
    schema, network, record = model.schema, model.networks[0], model.record
    facts = {
        "task": model.task,
        "layers": model.layers,
        "members": len(model.networks),
        "activation": network.activation,
        "output_activation": network.output,
        "bias": network.bias,
        "inputs": model.inputs,
        "targets": model.targets,
        "classes": schema.classes,
        "categories": {column.name: column.labels for column in schema.inputs if column.labels},
        "constant": [column.name for column in schema.inputs if column.constant],
        "left_out": dict(schema.left_out),
    }
    if record:
        facts["method"] = record.plan.method
        facts |= {name: getattr(record, name) for name in _RECORDED}
        facts["command"] = command_line(model)
    return facts
