"""What a summary says of a model that is meant for a chip."""

from collections.abc import Callable, Iterator
from typing import Any

from deltarule.model.device.footprint import Footprint, footprints, largest
from deltarule.model.device.program import program_of
from deltarule.model.trained import Trained
from deltarule.settings.device import CHIPS, UNO_RAM


def needs(model: Trained) -> dict[str, Any]:
    """Of the C header. The figures for no one chip are those of the budget's, or else enough for any."""
    program = program_of(model)
    each = footprints(program)
    overall = largest(each, model.device.chip if model.device else None)
    return {
        "precision": program.precision,
        **_in_bytes(overall),
        "constant_bytes": sum(table.nbytes for table in program.tables.values()),
        "chips": {chip: _in_bytes(own) for chip, own in each.items()},
    }


def _in_bytes(footprint: Footprint) -> dict[str, int]:
    return {f"{name}_bytes": size for name, size in footprint._asdict().items()}


def needs_in_words(facts: dict[str, Any]) -> Iterator[str]:
    """A line for each chip."""
    for chip, name in CHIPS.items():
        if own := facts["chips"].get(chip):
            flash, stack, ram = own["flash_bytes"], own["stack_bytes"], own["ram_bytes"]
            line = f"{flash:,} bytes of flash and {stack:,} of stack on {name}"
            line += f" ({ram:,} of RAM with inputs and outputs)"
            yield line + (": too much RAM for an Uno" if chip == "avr" and ram > UNO_RAM else "")
        else:
            yield f"too large for {name}, where a table ends at 32 KB"


def device_facts(model: Trained) -> dict[str, Any]:
    if not (device := model.device):
        return {}
    return needs(model) | {"budget": device.budget, "full_estimate": device.full_estimate}


def device_rows(model: Trained, written: Callable[[float], str] | None) -> Iterator[tuple[str, str]]:
    """They follow the estimates."""
    if not (device := model.device):
        return
    if full := device.full_estimate:
        forms: dict[str, tuple[str, Callable[[float], str]]] = {
            "rmse": ("RMSE", written or "{:.5g}".format),
            "r2": ("R2", "{:.4f}".format),
            "accuracy": ("accuracy", "{:.2%}".format),
            "auc": ("AUC", "{:.4f}".format),
        }
        scores = ", ".join(f"{name} {form(full[key])}" for key, (name, form) in forms.items() if key in full)
        yield (
            "Full model",
            f"{scores}; Expected is that, less what this model loses to it",
        )
    budget = f", within {device.budget or 0:,} bytes on {CHIPS.get(device.chip or '', 'any chip')}"
    yield "Precision", device.precision + (budget if device.budget else "")
    yield from (("Needs", line) for line in needs_in_words(needs(model)))
