"""An ensemble with all else that training found out: what a model file holds."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from deltarule.data.kinds import AnyDerived
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.schema import Block, Floats
from deltarule.errors import ModelError, UsageError
from deltarule.model.arithmetic.device import Device
from deltarule.model.background import Background
from deltarule.model.ensemble import Ensemble
from deltarule.model.heads import Head
from deltarule.model.intervals import Intervals
from deltarule.model.record import Record, RunState
from deltarule.settings.testing import Answering


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Ensemble):
    record: Record | None = None  # None for the book's weights files
    state: RunState | None = None
    intervals: Intervals | None = None
    background: Background | None = None
    device: Device | None = None  # with one, the predictions are those that a chip gives

    def _checks(self) -> dict[str, bool]:
        return super()._checks() | {
            "its intervals or typical rows do not match its columns": all(
                part.fits(self) for part in (self.intervals, self.background) if part
            ),
            "its 8-bit weights do not match its networks": not self.device or self.device.fits(self),
        }

    def sources(self, block: Block) -> Floats:
        if not self.device:
            return super().sources(block)
        block = block._replace(inputs=Device.held(block.inputs))
        return np.column_stack([block.inputs, *(each.of(block, self.schema) for each in self._held_derived)])

    @cached_property
    def _held_derived(self) -> list[AnyDerived]:
        """A chip rounds identifiers as it does its inputs. The other exports need them whole."""
        return [
            msgspec.structs.replace(each, keys=tuple(Device.held(np.array(each.keys)).tolist()))
            if isinstance(each, Lookup)
            else each
            for each in self.derived
        ]

    def answer_and_check(self, sources: Floats, threads: int | None) -> tuple[Floats, bool]:
        if self.device:  # which checks nothing
            return self.device.answer(self, sources), False
        return super().answer_and_check(sources, threads)

    def head_at(self, threshold: float | None) -> Head:
        if threshold is None:
            return self.head
        typical = self.answer(np.full((1, len(self.owners)), np.nan))[0]
        return self.head.with_threshold(Answering.checked("threshold", threshold), typical)

    def required_intervals(self) -> Intervals:
        """The intervals, or an error that says why there are none."""
        if not self.head.numeric:
            raise UsageError("intervals are for numbers: a classifier's probabilities say how sure it is")
        if self.intervals is None:
            raise ModelError(
                "this model has no intervals: it is an older one, or too few rows were held out to learn"
                " them. Train it again, on more rows or with --validation 0.2"
            )
        return self.intervals
