"""The book's pattern files and FANN's data files: a free stream of numbers."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from deltarule.errors import DataError
from deltarule.io.cells import IMPLIED, is_missing, shown, tidy
from deltarule.io.table import Batch, Hints, Table
from deltarule.io.text.layout import Layout
from deltarule.io.text.lines import Chunk, Text
from deltarule.io.text.shapes import find_shape, straddling
from deltarule.io.text.tokens import Tokens
from deltarule.settings.reading import Reading
from deltarule.settings.wording import counted

_COMMENTS = re.compile(rb"(?:#(?![A-Z/0]+[!?]|N/A)|//|```|^[ \t]*%).*", re.MULTILINE)


def _bare(chunk: Chunk) -> Chunk:
    """Without comments, and with ordinary spaces."""
    data = chunk.data if chunk.data.isascii() else chunk.data.replace("\xa0".encode(), b" ")
    if any(mark in data for mark in b"#/`%"):
        data = _COMMENTS.sub(b"", data)
    return chunk._replace(data=data)


class PatternTable(Table):
    unit = "line"
    only_numbers = True

    def __init__(self, source: Text, layout: Layout, reading: Reading, hints: Hints) -> None:
        source.skip_to(layout.rows[0].line)
        head, whole = source.head()
        shape = find_shape(source.label, _bare(head), whole, hints, reading)
        super().__init__(source.label, shape.width, None, reading)
        self.decimal, self.outputs = layout.dialect.decimal, shape.outputs
        self.notes, self.skipped = list(shape.notes), layout.skipped
        self._source, self._shape = source, shape
        source.skip_to(layout.rows[0].line + (shape.promised is not None))

    def first_texts(self, column: int) -> list[str]:
        return []

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        rest: Chunk | None = None  # the start of a pattern that the next chunk ends
        misfit: DataError | None = None
        slip: DataError | None = None
        patterns = 0
        for chunk in map(_bare, self._source):
            if rest:
                chunk = rest.joined(chunk)
            tokens = Tokens(chunk)
            count = tokens.count - tokens.count % self.width
            misfit = misfit or self._misfit(tokens)
            slip = slip or self._odd_paragraph(tokens)
            batch = tokens.batch(self, count, columns, as_text)._replace(last_row=())
            if batch.texts and (word := self._word(tokens)):
                raise word
            if misfit and self._shape.lines:
                raise self._word(tokens) or misfit
            patterns += len(batch.lines)
            rest = None
            if count < tokens.count:
                cut = int(tokens.ends[count - 1]) if count else 0
                rest = Chunk.of(chunk.data[cut:], chunk.line + chunk.data.count(b"\n", 0, cut))
            yield batch
        if rest:
            tokens = Tokens(rest)
            short = f"the last pattern has only {tokens.count} of its {self.width} numbers"
            hint = f" (the first line that does not fit is {misfit or slip})" if misfit or slip else ""
            raise self._word(tokens) or DataError(f"{self.place(tokens.lines[0])}: {short}{hint}")
        if self._shape.promised not in (None, patterns):
            raise DataError(
                f"{self.label} holds {patterns:,} patterns, but its first line says {self._shape.promised:,}"
            )

    def _misfit(self, tokens: Tokens) -> DataError | None:
        """The first line that makes one pattern run into the next."""
        crossing = np.flatnonzero(straddling(tokens.lengths, self.width))
        if not len(crossing):
            return None
        last, usual = int(crossing[0]), self._shape.lines
        first = int(tokens.line_index(tokens.before[last] // self.width * self.width))
        culprit = next((i for i in range(first, last + 1) if tokens.lengths[i] not in usual), None)
        if culprit is None:
            problem = f"the pattern that starts here does not end with a line, after {self.width} numbers"
            return DataError(f"{self.place(tokens.lines[first])}: {problem}")
        others = " or ".join(map(str, sorted(set(usual))))
        expected = f"other lines have {others}" if usual else f"a pattern has {self.width}"
        found = counted(int(tokens.lengths[culprit]), "number")
        return DataError(f"{self.place(tokens.lines[culprit])}: {found} where {expected}")

    def _odd_paragraph(self, tokens: Tokens) -> DataError | None:
        """Where blank lines part the patterns, the first that has lost or gained a whole line."""
        starts = tokens.paragraphs
        sizes = np.diff(tokens.before[starts])
        odd = np.flatnonzero(sizes != self.width)
        if not 0 < 2 * len(odd) <= len(sizes):
            return None
        found = counted(int(sizes[odd[0]]), "number")
        return DataError(f"{self.place(tokens.lines[starts[odd[0]]])}: {found} before the next blank line")

    def _word(self, tokens: Tokens) -> DataError | None:
        for i, token in enumerate(tokens.texts()):
            if self.number(token) is None:
                word = tidy(token)
                if not is_missing(word, self.missing) and word.lower() not in IMPLIED:
                    at = tokens.line_index(i)
                    place = self.place(int(tokens.lines[at]), int(i - tokens.before[at]))
                    return DataError(f"{place}: {shown(token)} is not a number")
        return None
