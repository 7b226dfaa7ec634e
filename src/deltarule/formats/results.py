"""A model's answers as a file: in the book's layout, or as a table if the name ends in .csv."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deltarule.data.schema import Block, Floats
from deltarule.formats.atomic import replacing
from deltarule.model.model import Model


def is_table(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".csv")


@contextmanager
def writing(
    path: str | os.PathLike[str], model: Model, *, expected: bool = False
) -> Iterator[Callable[[Block, Floats], None]]:
    """Gives a function that adds a block's answers. The file is replaced once all are written.

    `expected` adds the targets to the book's layout.
    """
    render: Callable[[Block, Floats], Iterator[bytes]]
    if is_table(path):
        from deltarule.formats.results_table import Table  # only this layout needs Polars

        render = Table(model).render
    else:
        from deltarule.formats.results_book import BookLayout

        render = BookLayout(model, expected).render

    with replacing(path) as stream:
        yield lambda block, answers: stream.writelines(render(block, answers))
