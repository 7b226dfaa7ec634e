"""Categories and classes. A label is text and keeps its spelling; its raw number is its index."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.category_effects import FEWEST_ROWS, MANY, encode_categories
from deltarule.data.kinds.date_cells import Moment, parse_date
from deltarule.data.kinds.reader import Reader
from deltarule.data.schema import OTHER, Column, Floats
from deltarule.data.survey import Profile
from deltarule.io import limits
from deltarule.io.cells import IMPLIED, folded, is_missing, parse_number, shown, spelt, tidy
from deltarule.io.table import Lines, Table, Texts
from deltarule.settings.wording import counted

WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})(\.0+)?")  # as a number is written, and not as a code is


class Category(Reader):
    """While learning, a cell's number is its place among the spellings met so far."""

    derive = staticmethod(encode_categories)

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        self.as_text = not column.labels or isinstance(column.labels[0], str)
        self.met: dict[str, int] = {}
        self.overflowed = False
        self.unseen, self.example = 0, ""  # rows with a label that the column lacks, and one such
        self._letters = 0
        self._merged: list[tuple[str, str]] = []
        self._kept_markers: list[str] = []

    @staticmethod
    def recognise(column: Column, cells: Counter[str], table: Table) -> Column | None:
        return replace(column, kind=Kind.CATEGORY)

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        if self.learning:
            return texts.spread(map(self._meet, texts.distinct))
        codes = texts.spread(map(self.code, texts.distinct))
        if not self.as_text:
            codes = np.fmax(codes, self.codes_of_numbers(numbers))
        if len(unseen := np.flatnonzero(codes == OTHER)):
            at = texts.codes[unseen[0]]
            self.example = self.example or (
                tidy(texts.distinct[at]) if at >= 0 else spelt(numbers[unseen[0]])
            )
            self.unseen += len(unseen)
        return codes

    def code(self, text: str) -> float:
        codes, lenient = self.column.codes, self.column.lenient
        if (code := codes.get(text)) is not None or (code := codes.get(text := tidy(text))) is not None:
            return code
        if not text:
            return math.nan
        number = IMPLIED.get(text.lower(), self.table.number(text.replace("%", "") if lenient else text))
        if (alike := self._by_likeness.get(folded(text))) is not None:
            return alike
        if number in self.table.missing_numbers or is_missing(text, self.table.missing):
            return math.nan
        if number is not None and math.isnan(number):
            return OTHER if self.as_text else math.nan
        if self.table.declared(self.position) == "date":  # whose spelling depends on its resolution
            return self._by_moment.get(parse_date(text, "ymd"), OTHER)
        # 2134 may be what a spreadsheet left of 02134, but 007 is not 7, nor 1.10 the same as 1.1.
        plain = lenient or text.isalpha() or WHOLE.fullmatch(text) or text == repr(number)
        return self._by_likeness.get(number, OTHER) if plain else OTHER

    def codes_of_numbers(self, numbers: Floats) -> Floats:
        """Where the labels are numbers themselves."""
        labels = np.array(self.column.labels, float)
        order = np.argsort(labels)
        codes = order[np.searchsorted(labels[order][:-1], numbers)]
        return np.where(labels[codes] == numbers, codes, np.where(np.isnan(numbers), np.nan, OTHER))

    def counts(self, profile: Profile) -> Counter[str]:
        """How many rows have each spelling."""
        return +Counter(dict(zip(self.met, profile.counts.tolist(), strict=False)))

    def labelled(
        self, profile: Profile, *, target: bool = False, exact: bool = False
    ) -> tuple[Column, Counter[str]]:
        """The column with its labels, and how many rows have each. If exact, no spellings are merged."""
        written, counts = self.counts(profile), Counter[str]()
        label_of = {text: text if exact else tidy(text) for text in written}
        for text, label in label_of.items():
            counts[label] += written[text]
        for marker in self._markers(counts, target=target, exact=exact):
            del counts[marker]
        declared = self.table.declared(self.position) == "category"
        usual = {} if exact or declared else _usual_spellings(counts)
        for other, label in usual.items():
            counts[label] += counts.pop(other)
        self._merged = list(usual.items())
        index = {label: code for code, label in enumerate(sorted(counts))}
        label_of = {text: usual.get(label, label) for text, label in label_of.items()} | usual
        spellings = (
            (text, index[label]) for text, label in label_of.items() if label in index and text != label
        )
        return replace(self.column, labels=tuple(index), spellings=tuple(sorted(spellings))), counts

    def without_rare(self, column: Column, counts: Counter[str]) -> Column:
        """Of many labels, one with very few rows may name a person. Its rows count as of an unseen label."""
        labels = column.labels or ()
        if len(labels) <= MANY:
            return column
        kept = [code for code, label in enumerate(labels) if counts[str(label)] >= FEWEST_ROWS]
        codes = {old: new for new, old in enumerate(kept)}
        self._merged = [pair for pair in self._merged if counts[pair[1]] >= FEWEST_ROWS]
        spellings = tuple((text, codes[code]) for text, code in column.spellings if code in codes)
        return replace(column, labels=tuple(labels[code] for code in kept), spellings=spellings)

    def recoding(self, column: Column) -> Callable[[Floats], Floats]:
        codes = np.array([*map(Category(column, self.table, self.position).code, self.met), math.nan])
        return lambda places: codes[np.nan_to_num(places, nan=-1).astype(np.intp)]

    def warnings(self) -> list[str]:
        name = self.column.name
        found = [
            f"{name}: {shown(m)} was read as a label; if it means no value, give --missing {m}"
            for m in self._kept_markers
        ]
        if self._merged:
            (other, label), *more = self._merged
            likewise = f", and {counted(len(more), 'more spelling')} likewise" if more else ""
            found.append(f"{name}: {shown(other)} was read as {shown(label)}{likewise}")
        return found

    def _meet(self, text: str) -> float:
        if text not in self.met and text.strip() and not self.overflowed:
            self.met[text] = len(self.met)
            self._letters += len(text)
            self.overflowed = len(self.met) > limits.CATEGORIES or self._letters > limits.CATEGORY_LETTERS
        return self.met.get(text, math.nan)

    def _markers(self, counts: Counter[str], *, target: bool, exact: bool) -> list[str]:
        """Those that mean "no value". NA is a label where it is declared, or is like the other labels."""
        table = self.table
        given = {tidy(marker).lower() for marker in table.reading.missing or ()}
        markers = [label for label in counts if len(label) < 100 and is_missing(label, table.missing)]
        by_number = [
            label
            for label in counts
            if table.missing_numbers and table.number(label) in table.missing_numbers
        ]
        others = counts.keys() - markers
        declared = exact or table.declared(self.position) == "category"

        def is_label(marker: str) -> bool:
            if marker.lower() in given or not marker:
                return False
            among_codes = marker == "NA" and any(
                o.isupper() and o.isalpha() and 1 < len(o) < 6 and o not in ("YES", "NO", "TRUE", "FALSE")
                for o in others
            )
            as_common = counts[marker] >= max(
                5, sum(counts[other] for other in others) / (2 * len(others) or 1)
            )
            return declared or among_codes or (target and marker.isalpha() and as_common)

        kept = list(filter(is_label, markers))
        self._kept_markers = kept if target and not declared else []
        return list({*markers, *by_number} - {*kept})

    @cached_property
    def _by_moment(self) -> dict[Moment | None, float]:
        moments = (parse_date(str(label), "ymd") for label in self.column.labels or ())
        return {moment: code for code, moment in enumerate(moments) if moment}

    @cached_property
    def _by_likeness(self) -> dict[Hashable, float]:
        """Each label's code by its folded text and by its number, where no other label has the same."""
        labels = self.column.labels or ()
        texts = [tidy(str(label)) for label in labels]
        if not self.column.lenient and _case_matters(texts):
            texts = []
        found: dict[Hashable, float] = {}
        numbers = (parse_number(label) if isinstance(label, str) else float(label) for label in labels)
        for code, key in (*enumerate(map(folded, texts)), *enumerate(numbers)):
            found[key] = OTHER if key in found else code
        return {key: code for key, code in found.items() if key is not None and code != OTHER}


class Extending(Category):
    """Reads a model's column of labels, and learns those that it lacks. They go after its own."""

    def __init__(self, column: Column, table: Table, position: int) -> None:
        super().__init__(column, table, position, learning=True)
        self.met = {str(label): code for code, label in enumerate(column.labels or ())}
        self._known = len(self.met)

    def extended(self, profile: Profile) -> Column:
        new = Counter[str]()
        for text, count in self.counts(profile).items():
            if self.met[text] >= self._known:
                new[tidy(text)] += count
        for other, label in _usual_spellings(new).items():
            new[label] += new.pop(other)
        fewest = FEWEST_ROWS if self._known + len(new) > MANY else 1
        added = sorted(label for label, count in new.items() if count >= fewest)
        return replace(self.column, labels=(*(self.column.labels or ()), *added))

    def _meet(self, text: str) -> float:
        return super()._meet(text) if (code := self.code(text)) == OTHER else code


def _is_regular(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())


def _case_matters(labels: Iterable[str]) -> bool:
    """Whether the labels are codes such as the genotypes AaBb and aabb, which differ by case alone."""
    short = [label for label in labels if len(set(label.lower())) < len(label) - 1 or len(label) < 3]
    return len({label.lower() for label in short}) < len(short) or any(
        label.isalpha() and not _is_regular(label) for label in short
    )


def _usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """The commonest spelling for each of the others, where all are plainly one word, such as Red."""
    alike = defaultdict(list)
    for label in counts:
        alike[folded(label)].append(label)
    groups = {key: labels for key, labels in alike.items() if len(labels) > 1}
    if not all(_is_regular(label) for labels in groups.values() for label in labels):
        return {}
    usual: dict[str, str] = {}
    for key, labels in groups.items():
        if len(set(filter(str.isalpha, key))) > 2 or key in ("no", "ok", "on", "off"):
            label, *others = sorted(labels, key=lambda label: (-counts[label], label))
            usual |= dict.fromkeys(others, label)
    return usual
