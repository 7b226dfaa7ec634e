"""Counts and amounts, which are never negative, by Poisson's likelihood."""

from deltarule.data.schema import Floats
from deltarule.model.heads.head import Head


class Counts(Head):
    link = "exp"

    @staticmethod
    def through_link(outputs: Floats, errors: Floats) -> Floats:
        return errors * outputs
