"""A model's summary as the plain values of --json."""

from typing import TYPE_CHECKING, Any

from deltarule.summary import command_line

if TYPE_CHECKING:
    from deltarule.parts import Parts

_RECORDED = (
    *("data", "patterns", "cycles", "stopped", "total_error", "average_error", "seconds"),
    *("best_cycle", "estimate", "notes"),
)


def model_facts(parts: "Parts") -> dict[str, Any]:
    schema, network, record = parts.schema, parts.networks[0], parts.record
    facts = {
        "task": parts.task,
        "layers": parts.layers,
        "members": len(parts.networks),
        "activation": network.activation,
        "output_activation": network.output,
        "bias": network.bias,
        "inputs": parts.inputs,
        "targets": parts.targets,
        "classes": schema.classes,
        "categories": {column.name: column.labels for column in schema.inputs if column.labels},
        "constant": [column.name for column in schema.inputs if column.constant],
        "left_out": dict(schema.left_out),
    }
    if record:
        facts["method"] = record.plan.method
        facts |= {name: getattr(record, name) for name in _RECORDED}
        facts["command"] = command_line(parts)
    return facts
