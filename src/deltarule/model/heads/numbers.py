"""Numbers of any size, by least squares."""

from deltarule.data.schema import Floats
from deltarule.model.heads.head import Head


class Numbers(Head):
    link = "linear"

    @staticmethod
    def through_link(outputs: Floats, errors: Floats) -> Floats:
        return errors
