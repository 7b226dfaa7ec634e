"""A model's summary as the plain values of --json."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from deltarule.model.description import command_line
from deltarule.model.description.estimates import estimates

if TYPE_CHECKING:
    from deltarule.model.trained import Trained

_RECORDED = (
    *("data", "patterns", "cycles", "stopped", "total_error", "average_error", "seconds"),
    *("best_cycle", "estimate", "notes"),
)


def model_facts(model: Trained) -> dict[str, Any]:
    from deltarule.model.device.summary import device_facts

    schema, record = model.schema, model.record
    networks = [
        {
            "layers": each.sizes,
            "activation": each.activation,
            "output_activation": each.output,
            "share": share,
        }
        for each, share in zip(model.networks, model.shares, strict=True)
    ]
    ranges = {name: seen._asdict() for name, seen in zip(model.inputs, model.ranges, strict=False) if seen}
    facts = {
        "task": model.task,
        **{key: value for key, value in networks[0].items() if key != "share"},
        "bias": model.networks[0].bias,
        "members": len(networks),
        "networks": networks,
        "inputs": model.inputs,
        "targets": model.targets,
        "classes": model.classes,
        "kinds": {column.name: column.kind.value for column in schema.inputs},
        "categories": {column.name: column.labels for column in schema.inputs if column.labels},
        "words": {column.name: dict(column.words) for column in schema.inputs if column.words},
        "constant": [column.name for column in schema.inputs if column.constant],
        "left_out": dict(schema.left_out),
        "trend": [
            {
                "input": model.schema.inputs[term.source].name,
                **{k: v for k, v in term._asdict().items() if k != "source"},
            }
            for term in model.trend
        ],
        "ranges": ranges if model.ranges else None,
    }
    if record:
        facts["method"] = record.plan.method
        facts |= {name: getattr(record, name) for name in _RECORDED} | estimates(record)
        facts |= {"curves": asdict(record.curves), "command": command_line(model)}
        facts["candidates"] = list(map(asdict, record.candidates))
    return facts | device_facts(model)
