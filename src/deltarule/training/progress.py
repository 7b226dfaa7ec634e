"""What a run tells whoever is watching, and the learning curves that it keeps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from deltarule.engine.layout import Array
from deltarule.model.record import Curves

MOST_POINTS = 1000  # on a curve


class Progress(NamedTuple):
    done: float  # the share of the cycle limit, from 0 to 1
    cycle: int  # whole cycles so far
    cycles: int  # the limit
    average_error: float | None  # of the last whole cycle
    validation_error: float | None


Watcher = Callable[[Progress], None]


class History:
    """The errors of evenly spaced cycles, and of the latest."""

    def __init__(self, curves: Curves | None = None) -> None:
        saved = curves or Curves()
        validation: Sequence[float | None] = saved.validation or [None for _ in saved.cycles]
        self._points = list(zip(saved.cycles, saved.training, validation, strict=True))

    def add(self, last_cycle: int, errors: Array, validation: float | None) -> None:
        """errors are those of the cycles up to this one."""
        spacing = 1 << ((last_cycle - 1) // MOST_POINTS).bit_length()
        first = last_cycle + 1 - len(errors)
        if self._points and (self._points[-1][0] % spacing or self._points[0][0] % spacing):
            self._points = [point for point in self._points if not point[0] % spacing]
        for cycle in (*range(first + -first % spacing, last_cycle, spacing), last_cycle):
            self._points.append((cycle, float(errors[cycle - first]), validation))

    def curves(self) -> Curves:
        validation = [error for _, _, error in self._points if error is not None]
        return Curves(
            cycles=[cycle for cycle, _, _ in self._points],
            training=[error for _, error, _ in self._points],
            validation=validation if len(validation) == len(self._points) else [],
        )


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    """On standard error. It appears with the first news of a run that lasts, and is wiped at the end."""
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left"
    with tqdm(total=1.0, bar_format=layout, leave=False, delay=0.2, miniters=0, dynamic_ncols=True) as bar:

        def show(progress: Progress) -> None:
            facts = [f"cycle {progress.cycle:,} of {progress.cycles:,}"]
            if progress.average_error is not None:
                facts.append(f"error {progress.average_error:.4g}")
            if progress.validation_error is not None:
                facts.append(f"validation {progress.validation_error:.4g}")
            bar.set_description_str(", ".join(facts), refresh=False)
            bar.update(progress.done - bar.n)

        yield show
