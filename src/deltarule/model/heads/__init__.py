"""A head owns all that differs between kinds of output. A new kind is a file here and a line in HEADS."""

from deltarule.data.schema import Schema
from deltarule.model.heads.classes import Classes
from deltarule.model.heads.counts import Counts
from deltarule.model.heads.flags import Flags
from deltarule.model.heads.head import Head
from deltarule.model.heads.numbers import Numbers

__all__ = ["HEADS", "Classes", "Counts", "Flags", "Head", "Numbers", "plain_head"]

# By the function of the last layer.
HEADS: dict[str, type[Head]] = {head.link: head for head in (Numbers, Counts, Flags, Classes)}


def plain_head(schema: Schema) -> Head:
    """For judging answers, whatever the link that gave them."""
    return (Classes if schema.classes else Numbers)(schema)
