"""The memory that a model for a chip may take."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from deltarule.errors import UsageError
from deltarule.model.arithmetic.device import Device
from deltarule.model.arithmetic.integers import IntegerLayer
from deltarule.model.device.footprint import Footprint, footprints, largest
from deltarule.model.device.program import program_of
from deltarule.model.trained import Trained
from deltarule.settings.device import Fitting
from deltarule.settings.wording import counted


@dataclass(frozen=True)
class Budget:
    size: int  # bytes of flash
    precision: str
    chip: str | None
    ram: int | None

    @classmethod
    def of(cls, options: Fitting) -> Budget | None:
        if not options.budget:
            return None
        return cls(options.budget, options.precision or "float", options.chip, options.ram_limit)

    def flash(self, model: Trained) -> float:
        """What the model will take, which is infinite if the chip or its RAM cannot hold it at all."""
        footprint = self._footprint(model)
        return footprint.flash if footprint and footprint.ram <= (self.ram or math.inf) else math.inf

    def holds(self, model: Trained) -> bool:
        return self.flash(model) <= self.size

    def refusal(self, smallest: Collection[Trained]) -> UsageError:
        """For a budget that holds none of these models."""
        if (least := min(map(self.flash, smallest))) < math.inf:
            hint = "" if self.chip else "; --chip m4f needs less, if your chip has hardware for floats"
            return UsageError(
                f"no model of this data fits in {self.size:,} bytes: the least is --budget {least}{hint}"
            )
        rams = [footprint.ram for model in smallest if (footprint := self._footprint(model))]
        if not rams:
            return UsageError("no model of this data fits on AVR, where a table ends at 32 KB")
        inputs = counted(len(next(iter(smallest)).inputs), "input")
        return UsageError(
            f"no model of this data fits in {self.ram:,} bytes of RAM, since its {inputs} take 4 bytes each:"
            f" leave some out with --ignore, or give --ram {min(rams)} or more if your chip has it"
        )

    def _footprint(self, model: Trained) -> Footprint | None:
        """In this precision. The model's weights do not matter."""
        device = Device("float")
        if self.precision == "int8":
            blanks = (
                tuple(_blank(*pair) for pair in itertools.pairwise(network.sizes))
                for network in model.networks
            )
            device = Device("int8", (1.0,) * len(model.features), tuple(blanks))
        each = footprints(program_of(replace(model, device=device)))
        return each.get(self.chip) if self.chip else largest(each)


def _blank(inputs: int, units: int) -> IntegerLayer:
    return IntegerLayer(bytes(inputs * units), bytes(4 * units), bytes(4 * units), bytes(units), 1.0)
