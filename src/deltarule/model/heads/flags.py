"""The book's outputs: each lies between 0 and 1, whatever the others do."""

from deltarule.data.schema import Floats
from deltarule.model.heads.head import Head


class Flags(Head):
    link = "logistic"
    span = 1.0

    @staticmethod
    def through_link(outputs: Floats, errors: Floats) -> Floats:
        return errors * outputs * (1 - outputs)
