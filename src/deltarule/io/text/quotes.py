"""Cuts a record that has quotes into cells.

Python's csv module would do, but its limit on a cell's length can only be raised for the whole process.
"""

import re
from functools import cache

_INSIDE = r'[^"]*+(?:""[^"]*+)*+'


class Quoting:
    """A quote opens a cell only at its start, after any spaces. Within the cell, two quotes stand for one."""

    def __init__(self, separator: str) -> None:
        mark = re.escape(separator)
        self._separator = separator
        self._cell = re.compile(rf' *+(?:"({_INSIDE})")?([^{mark}]*+){mark}')
        bare = rf'(?!")[^{mark}]*+'
        self._open = re.compile(rf'(?: *+(?:"{_INSIDE}"[^{mark}]*+|{bare}){mark})*+ *+"{_INSIDE}')
        self._exact = re.compile(rf'(?: *+(?:"{_INSIDE}"|{bare}){mark})*+')

    def ends_open(self, line: str) -> bool:
        """Whether the line ends inside quotes."""
        return self._open.fullmatch(line) is not None

    def is_exact(self, record: str) -> bool:
        """Whether every quoted cell ends at its closing quote."""
        return self._exact.fullmatch(record + self._separator) is not None

    def cells(self, record: str) -> list[str]:
        found = self._cell.findall(record + self._separator)
        return [quoted.replace('""', '"') + bare for quoted, bare in found]


quoting = cache(Quoting)
