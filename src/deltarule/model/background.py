"""A few made-up rows that stand for the training rows, for explanations to start from."""

import msgspec
import numpy as np

from deltarule.data.sampling import some_rows
from deltarule.data.schema import Floats
from deltarule.model.ensemble import Ensemble

ROWS = 8, 48  # the fewest, for the widest tables, and the most
MOST_NUMBERS = 2**15
SAMPLE = 150, 2000  # likewise, the training rows that are looked at
BLEND = 3  # training rows behind each made-up one


class Background(msgspec.Struct, frozen=True):
    mean: tuple[float, ...]  # the mean answer to the training rows, for each output
    sources: bytes  # little-endian float64, [rows, sources], in the order of their answers
    offsets: tuple[float, ...] = ()  # the mean offset of each term of the trend; empty if unknown

    def fits(self, model: Ensemble) -> bool:
        rows, rest = divmod(len(self.sources), 8 * len(model.owners))
        whole = 0 < rows <= ROWS[1] and not rest
        return whole and len(self.mean) == model.head.width and len(self.offsets) in (0, len(model.trend))

    def rows(self, width: int) -> Floats:
        return np.frombuffer(self.sources, "<f8").reshape(-1, width).astype(float)


def learn_background(model: Ensemble, sources: Floats) -> Background:
    """From the sources of a sample of the training rows."""
    sources = some_rows(sources, int(np.clip(4 * MOST_NUMBERS // sources.shape[1], *SAMPLE)))
    answers = model.answer(sources, 1)
    order = np.lexsort([answers.max(axis=1), answers.argmax(axis=1)])
    count = min(len(sources), int(np.clip(MOST_NUMBERS // sources.shape[1], *ROWS)))
    rows = typical(sources[order], count, min(BLEND, len(sources)))
    return Background(_means(answers), rows.astype("<f8").tobytes(), _means(model.trend.offsets(sources)))


def _means(columns: Floats) -> tuple[float, ...]:
    """Dividing first, so that no sum overflows."""
    return tuple((columns / len(columns)).sum(axis=0).tolist())


def typical(rows: Floats, count: int, blend: int = 1) -> Floats:
    """Rows in which each column takes its evenly spaced quantiles, so that a few stand well for many.

    The quantiles are dealt out by the summed ranks of `blend` neighbouring rows, which keeps columns that
    go together going together.
    """
    places = ((np.arange(count) + 0.5) * len(rows) / count).astype(np.intp)
    quantiles = np.sort(rows.T)[:, places].T.copy()  # with missing values last
    chosen = rows[np.minimum(places, len(rows) - blend)[:, None] + np.arange(blend)]
    chosen, marks = (np.where(np.isnan(each), np.inf, each) for each in (chosen[:, :, None], quantiles))
    ranks = sum(side.sum(axis=(1, 2), dtype=np.int16) * 1.0 for side in (chosen > marks, chosen >= marks))
    ranks += np.random.default_rng(0).random(quantiles.shape)  # which breaks ties
    return np.take_along_axis(quantiles, ranks.argsort(axis=0).argsort(axis=0), axis=0)
