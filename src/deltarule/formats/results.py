"""A model's answers as a file: in the book's layout, or as a table if the name ends in .csv."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deltarule.data.schema import Block, Floats
from deltarule.formats.atomic import FilePath, replacing
from deltarule.formats.extras import Extras
from deltarule.model.heads import Head
from deltarule.model.trained import Trained


def is_table(path: FilePath) -> bool:
    return os.fspath(path).lower().endswith(".csv")


@contextmanager
def writing(
    path: FilePath, model: Trained, head: Head, *, expected: bool = False
) -> Iterator[Callable[[Block, Floats, Extras], None]]:
    """Gives a function that adds a block's answers. The file is replaced once all are written.

    `expected` adds the targets to the book's layout.
    """
    render: Callable[[Block, Floats, Extras], Iterator[bytes]]
    if is_table(path):
        from deltarule.formats.results_table import TableLayout  # only this layout needs Polars

        render = TableLayout(model, head).render
    else:
        from deltarule.formats.results_book import BookLayout

        render = BookLayout(model, head, expected).render

    with replacing(path) as stream:
        yield lambda block, answers, extras: stream.writelines(render(block, answers, extras))
