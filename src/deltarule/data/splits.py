"""Which rows are held out together. Validation, target statistics, estimates and `tune` all split by this.

Every row draws a ticket in [0, 1), and a fold is a range of tickets. Rows that must stay on one side
share a ticket, and a row that must always be learnt from has NaN.
"""

import math
import zlib
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block, Floats

GOLDEN = (math.sqrt(5) - 1) / 2
FEWEST_DISTINCT = 30  # rows; fewer are the cells of a design, not copies
BEYOND_CHANCE = 4.0  # times as many pairs of twins as independent columns would give


def in_fold(tickets: Floats, fold: int, share: float) -> NDArray[np.bool_]:
    return (tickets - fold * share) % 1 < share if share else np.zeros(len(tickets), bool)


class Splitter:
    """By the rows' groups if they have them, else by their times, else at random with twins together."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self._data, self._seed = data, seed

    @property
    def by_time(self) -> bool:
        """Fold 0 then holds the latest rows, fold 1 those before them, and so on."""
        return self._data.sample.groups is None and self._data.sample.times is not None

    def tickets(self, block: Block, numbers: NDArray[np.int64], share: float) -> Floats:
        """For folds of this share. `numbers` are the rows' places in the data, from 0."""
        assert block.targets is not None
        if self.by_time:
            assert block.times is not None
            later = len(self._times) - np.searchsorted(self._times, block.times, "right")
            return np.where(np.isnan(block.times), np.nan, later / (len(self._times) + 0.5))
        rng, whole = np.random.default_rng(self._seed), len(numbers) == self._data.rows
        keys = self._keys(block, numbers)
        if whole:
            tickets = self._dealt(numbers if keys is None else keys, block.targets[:, 0], share, rng)
        else:  # each row must draw the same ticket in whatever chunk it comes
            tickets = ((numbers * GOLDEN if keys is None else keys / 2.0**64) + rng.random()) % 1
        if block.groups is None and (counts := self._data.class_counts) is not None:
            tickets[counts[block.targets[:, 0].astype(int)] < (2 if whole else 10)] = np.nan
        return tickets

    def _dealt(
        self, keys: NDArray[np.integer], targets: Floats, share: float, rng: np.random.Generator
    ) -> Floats:
        """Round the folds in order of the first target, so that each gets a like share of it."""
        _, firsts, units = np.unique(keys, return_index=True, return_inverse=True)
        order, places = np.lexsort((rng.random(len(firsts)), targets[firsts])), np.arange(len(firsts))
        if self._data.class_counts is None:  # or fold 0 would get the lowest number of every round
            order = order[np.argsort(places // math.ceil(1 / share) + rng.random(len(places)))]
        tickets = np.empty(len(firsts))
        tickets[order] = (places + 0.5) * share % 1
        return tickets[units]

    def _keys(self, block: Block, numbers: NDArray[np.int64]) -> NDArray[np.uint64] | None:
        """Equal for rows that belong together. A row with no group is a group of its own."""
        if block.groups is not None:
            return _hashed(np.column_stack([block.groups, np.where(np.isnan(block.groups), numbers, -1)]))
        if not self._twins_are_copies:
            return None
        keys, blank = _hashed(_contents(block)), np.isnan(block.inputs).all(axis=1)
        keys[blank] = _hashed(numbers[blank, None] * 1.0)  # rows with no inputs are not copies of each other
        return keys

    @cached_property
    def _times(self) -> Floats:
        times = self._data.sample.times
        assert times is not None
        return np.sort(times[~np.isnan(times)])

    @cached_property
    def _twins_are_copies(self) -> bool:
        """A few columns of a few values repeat themselves by chance, and new rows will repeat them too."""
        contents = _contents(self._data.sample)
        counts = np.unique(_hashed(contents), return_counts=True)[1]
        if len(counts) == len(contents):  # in a sample, at any rate
            return len(contents) < self._data.rows
        expected = 1.0
        for column in contents.T:
            expected *= _chance_of_twins(np.unique(column, return_counts=True)[1])
        return len(counts) >= FEWEST_DISTINCT and _chance_of_twins(counts) > BEYOND_CHANCE * expected


def _chance_of_twins(counts: NDArray[np.intp]) -> float:
    return float(counts @ (counts - 1.0) / counts.sum() / (counts.sum() - 1))


def _contents(block: Block) -> Floats:
    if block.texts is None:
        return block.inputs
    digests = [zlib.crc32(text.encode(errors="replace")) for text in block.texts.flat]
    return np.column_stack([block.inputs, np.reshape(digests, block.texts.shape)])


def _hashed(rows: Floats) -> NDArray[np.uint64]:
    bits = np.nan_to_num(np.add(rows, 0.0, dtype=np.float64), copy=False, nan=-np.pi).view(np.uint64)
    bits ^= bits >> 32  # a whole number's low bits are all 0
    keys = bits @ (np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64) | 1)
    return (keys ^ keys >> 29) * np.uint64(0x9E3779B97F4A7C15)
