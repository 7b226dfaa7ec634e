"""The kinds of column. `kinds` has the reader of each."""

from enum import StrEnum


class Kind(StrEnum):
    """What a column holds. Code that only uses a column asks these questions, and never for the name."""

    NUMBER = "number"
    CATEGORY = "category"  # its raw number is its label's index
    DATE = "date"  # its raw number is its seconds since 1970
    TEXT = "text"  # its raw number is its length in characters

    @property
    def nouns(self) -> tuple[str, str]:
        """What a summary calls one such column, and several."""
        contents = {Kind.CATEGORY: "categories", Kind.TEXT: "free text"}.get(self)
        return (f"column of {contents}", f"columns of {contents}") if contents else (self.value, f"{self}s")

    @property
    def is_ordered(self) -> bool:
        """Whether its values lie on a scale, and so have a range and a trend."""
        return self in (Kind.NUMBER, Kind.DATE)

    @property
    def is_quantity(self) -> bool:
        """Whether its cells are the raw numbers themselves, and any number between two of them is valid."""
        return self is Kind.NUMBER

    @property
    def is_time(self) -> bool:
        return self is Kind.DATE

    @property
    def needs_text(self) -> bool:
        """Whether a model needs each cell's own text, beside its raw number."""
        return self is Kind.TEXT

    @property
    def is_encoded(self) -> bool:
        """Whether a model reads it through derived numbers, such as a calendar or a text's scores."""
        return self in (Kind.DATE, Kind.TEXT)
