"""A progress bar on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from deltarule.training.progress import Progress, Watcher


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    """The bar appears with the first news of a run that lasts, and is wiped at the end."""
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
