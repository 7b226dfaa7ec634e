"""Decides what a training column is: numbers, categories, classes, or nothing worth reading."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from deltarule.data.coding import number_label, stray_word
from deltarule.data.schema import Column, Label
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import CURRENCY, IMPLIED, folded, shown

MOST_CATEGORIES = 100
FEW = 20  # different values; this many are plausibly categories, however they are spelt

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|(19|20)\d\d[-/](0\d|1[012])"
    rf"|(\w{{3,9}},? )?(\d\d?\.?[- ]{_MONTH}|{_MONTH}([- ]\d\d?)?),?[- ](\d\d|\d{{4}})"
)
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|gmt|[-+]\d\d(:?\d\d)?))?"
_DURATION = r"-?\d+ days?,? [\d:.+]+|-?pt?\d[\dtdhm.]*[dhms]"
_DATE = rf"(?i)({_DAY})((t|,? ){_TIME})?|{_TIME}|\d\d\.\d\d\.\d\d|{_DURATION}"
_QUANTITY = re.compile(
    rf"([<>~≈]|[A-Z]{{3}} |{CURRENCY}|kr\.?|Rs\.?)? ?[-+]?\d[\d.,]*( ?[^\d\s]{{1,10}}\d?)?"
)
_SEVERAL_NUMBERS = re.compile(r"[-+]?[\d.]+([ ,;|]++[-+]?[\d.]*+)++")
_POSTCODE = re.compile(r"\b(zip|zip ?code|post(al)? ?code|plz)\b")
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|idx|#|no\.?|nr\.?|key|name|unnamed: 0|__index_level_0__"
    r"|(row|record|serial|case|sample|sl|sr)[\W_]*(no\.?|num|number|names?|id)?"
    r"|(account|customer|employee|invoice|order|patient|ticket)[\W_]*(no\.?|nr|num|number|id))"
    r"|.*[a-z](Id|ID)|[Ss]\.? ?[Nn]o\.?|column 1"
)
_CLASS_NAME = re.compile(r"\b(class|classes|label|category|digit|type|species|group|cluster|code)\b")
_AMOUNT_NAME = re.compile(
    r"\b(count|cnt|number|num|n|total|sum|age|years?|days|hours|minutes|price|cost|amount|quantity|qty)\b"
)


def describe_input(profile: Profile, name: str, *, categorical: bool, notes: list[str]) -> Column | str:
    """The column, or why it is left out."""
    present = profile.rows - profile.blanks
    id_like = profile.table.names is not None and not categorical and bool(_IDENTIFIER.fullmatch(name))
    if not present:
        return "empty"
    categorical = categorical or _holds_postcodes(profile, name)
    if not categorical and (_holds_dates(profile) or _holds_day_numbers(profile, name)):
        return "dates or times"
    if not categorical and not (id_like and profile.real_words) and not _holds_text(profile):
        if id_like and profile.store.width > 1 and _counts_rows(profile):
            return "an identifier"
        values = [IMPLIED[word.lower()] for word in profile.words]
        values += [profile.lowest, profile.highest] if profile.numbers else []
        if all(map(math.isnan, values)):
            return "empty"
        constant = not profile.blanks and all(value == values[0] for value in values)
        percent = profile.position in profile.table.percentages
        return Column(name, profile.position, None, constant, values[0] if constant else None, percent)

    if profile.overflowed or len(profile.distinct_numbers) > limits.DISTINCT_WORDS:
        return "too many different values"
    counts = _label_counts(profile, name, notes)
    if id_like and len(counts) == present > 2:
        return "an identifier"
    if not categorical and present >= FEW and len(counts) > 0.9 * present:
        return "nearly every value is different"
    if len(counts) == 1 and not profile.blanks:
        return "constant"
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    kept = ranked if len(ranked) <= 2 * FEW else [c for c in ranked[:MOST_CATEGORIES] if counts[c] > 2]
    if not kept:
        return "nearly every value is different"
    if len(kept) < len(ranked):
        notes.append(
            f"{name}: of {len(ranked):,} categories, {len(kept):,} are common enough to be told apart"
        )
    return Column(name, profile.position, tuple(sorted(kept)))


def describe_classes(
    profile: Profile, name: str, task: str | None, outputs: int | None, notes: list[str], *, book: bool
) -> tuple[Label, ...] | None:
    """The classes of a lone target, or None if it is to be predicted as a number."""
    table, position = profile.table, profile.position
    if _holds_dates(profile) and task != "classify":
        raise DataError(
            f"{table.label}: the target, {shown(name)}, holds dates or times; choose another --target"
        )
    if task == "regress":
        require_numbers(profile)
        return None
    labels: Sequence[Label]
    truths = {word.lower() for word in profile.words} & {"true", "false"}
    if position in table.verbatim:
        labels = list(profile.words)
    elif truths and not profile.real_words and set(profile.distinct_numbers) <= {0, 1}:
        labels = list({truth == "true" for truth in truths} | set(map(bool, profile.distinct_numbers)))
    elif _holds_text(profile, target=True) or (profile.words and not profile.numbers):
        labels = list(_label_counts(profile, name, notes))
        if task is None and len(labels) > max(200, 0.9 * profile.rows):
            raise DataError(
                f"{table.label}: nearly every value of the target, {shown(name)}, is a different text; "
                "choose another --target"
            )
    else:
        declared = task == "classify" or table.declared_type(position) == "category"
        in_book_range = book and table.names is None and profile.lowest >= 0 and profile.highest <= 1
        if not declared and (outputs == 1 or in_book_range or not _are_codes(profile, name, outputs)):
            return None
        labels = values = list(profile.distinct_numbers)
        if max(-profile.lowest, profile.highest) > 2**53:
            raise DataError(
                f"{table.label}: the numbers in {shown(name)} are too long to be told apart as classes"
            )
        if all(map(float.is_integer, values)) and table.declared_type(position) != "float":
            labels = list(map(int, values))
    if len(labels) > limits.CLASSES or profile.overflowed:
        raise DataError(
            f"{table.label}: {shown(name)} has over {limits.CLASSES:,} classes, which is the limit"
        )
    if len(labels) < 2:
        raise DataError(
            f"{table.label}: the target, {shown(name)}, has the one class {shown(str(labels[0]))}; "
            "is another column the --target?"
        )
    return tuple(sorted(labels))


def require_numbers(profile: Profile) -> None:
    if words := profile.real_words:
        advice = (
            "" if profile.numbers else "; a text target must be the only target, and means classification"
        )
        raise stray_word(profile.table, profile.position, words[0], advice)


def _holds_dates(profile: Profile) -> bool:
    if profile.words.total() <= profile.numbers:
        return False
    words = profile.real_words[:200]
    return sum(bool(re.fullmatch(_DATE, word)) for word in words) > 0.8 * len(words)


def _holds_day_numbers(profile: Profile, name: str) -> bool:
    """Whether these are dates as a spreadsheet shows them once their format is lost."""
    return profile.lowest > 20_000 and profile.highest < 70_000 and "date" in _words_of(name).split()


def _holds_postcodes(profile: Profile, name: str) -> bool:
    """Whether these name places, few enough and often enough for each to be learnt."""
    if not _POSTCODE.search(_words_of(name)) or not all(map(float.is_integer, profile.distinct_numbers)):
        return False
    return 1 < len(profile.distinct_numbers) <= min(MOST_CATEGORIES, profile.numbers / 3)


def _words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _holds_text(profile: Profile, *, target: bool = False) -> bool:
    """Whether a column is text. Numbers with stray words, or with units, are an error."""
    words = profile.real_words
    if not words:
        return False
    names = profile.table.names
    if profile.numbers and names and names[profile.position] in words:
        raise stray_word(
            profile.table, profile.position, names[profile.position], "; is the header repeated?"
        )
    if not names and all(map(_SEVERAL_NUMBERS.fullmatch, words[:200])):
        raise stray_word(
            profile.table, profile.position, words[0], "; put the same separator between all numbers"
        )
    count, numbers = sum(profile.words[word] for word in words), profile.distinct_numbers
    if _are_quantities(words[:200], count):
        is_text = False
    elif len(numbers) <= FEW and all(map(float.is_integer, numbers)):  # such as 1, 2, 3 and "more"
        repeated = 3 * len(numbers) <= profile.numbers
        is_text = count >= profile.numbers or (
            repeated and count > max(1, profile.numbers / (10 if target else 100))
        )
    else:  # such as ticket numbers, some with letters
        is_text = (len(words) > FEW / 2 and count > profile.numbers / 10) or count > 10 * profile.numbers
    if not is_text:
        other = "" if target else ", or name the column in --categorical or --ignore"
        advice = f"; correct it, list it in --missing{other}"
        raise stray_word(profile.table, profile.position, words[0], advice)
    return True


def _are_quantities(words: Sequence[str], cells: int) -> bool:
    """Whether these are measurements such as "12.5 kg", too varied to be categories such as "36 months"."""
    fractional = any(re.search(r"\d[.,]\d", word) for word in words)
    varied = len(words) > min(5 if fractional else FEW, max(3, cells // 2))
    units = {re.sub(r"[-+\d.,]", "", word) for word in words}
    return varied and len(units) <= 3 and sum(bool(_QUANTITY.fullmatch(w)) for w in words) > 0.8 * len(words)


def _counts_rows(profile: Profile) -> bool:
    """Whether a column with an identifier's name has a different whole number in every row."""
    values = profile.first_numbers(100_000)
    return len(np.unique(values)) == len(values) > 2 and bool((values == np.round(values)).all())


def _label_counts(profile: Profile, name: str, notes: list[str]) -> Counter[str]:
    """How often each label occurs, with "Red" and "red." counted as the commoner spelling."""
    written = profile.words + Counter({number_label(n): c for n, c in profile.distinct_numbers.items()})
    spellings = defaultdict(list)
    for label in sorted(written, key=lambda label: (-written[label], label)):
        spellings[folded(label)].append(label)
    counts, merged = Counter(written), []
    for key, (usual, *others) in spellings.items():
        # Short codes can differ by case alone, as the letters a and A or the genotypes Aa and AA do.
        slips = sum(written[label] for label in others) == 1 and written[usual] >= 5
        if len(key) > 3 or key in ("yes", "no") or slips:
            counts[usual] += sum(map(counts.pop, others))
            merged += [(label, usual) for label in others]
    if merged:
        more = f", and {len(merged) - 1:,} more spellings likewise" if len(merged) > 1 else ""
        notes.append(f"{name}: {shown(merged[0][0])} was read as {shown(merged[0][1])}{more}")
    return counts


def _are_codes(profile: Profile, name: str, outputs: int | None) -> bool:
    """Whether a target's numbers plainly name classes, and do not count or measure anything."""
    first = profile.first_numbers(1000)
    if (first != np.round(first)).any():
        return False
    counts = profile.distinct_numbers
    values, kinds = sorted(counts), len(counts)
    if not 2 <= kinds <= limits.CLASSES or not all(map(float.is_integer, values)):
        return False
    words = _words_of(name)
    if values == [0, 1] or kinds == outputs:
        return True
    if _AMOUNT_NAME.search(words) and not _CLASS_NAME.search(words):
        return False
    if _CLASS_NAME.search(words) or kinds == 2:
        return profile.rows >= 2 * kinds
    if profile.rows < 3 * kinds or values[0] not in (-1, 0, 1) or values[-1] - values[0] > 1.3 * kinds:
        return False
    heights = [counts[value] for value in values]
    if kinds > 30:
        return min(heights) >= 0.8 * max(heights)
    # Counts thin out steadily after their peak; classes are level, or rise and fall at random.
    tail = heights[heights.index(max(heights)) :]
    steady = all(after <= 1.5 * before + 3 for before, after in pairwise(tail))
    return not (kinds > 3 and len(tail) > 2 and steady and tail[-1] <= 0.2 * tail[0])
