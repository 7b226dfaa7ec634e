"""Free text. Its raw number is its length, and the text itself goes beside that."""

import math
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds.derived import Evidence
from deltarule.data.kinds.reader import Reader
from deltarule.data.kinds.text_scores import TextScore, learn_scores
from deltarule.data.schema import Column, Floats
from deltarule.data.survey import Profile
from deltarule.io.cells import is_missing, tidy
from deltarule.io.table import Lines, Texts

_NO_DIGITS = str.maketrans("", "", "0123456789")


def has_words(different: Collection[str]) -> bool:
    """Whether these are phrases or names, and not codes such as A-1042, "row 17" or a hash."""
    texts = list(islice(different, 1000))
    lettered = [text.translate(_NO_DIGITS) for text in texts]
    phrases = [
        bare for bare in lettered if " " in bare and any(word.isalpha() and word[1:] for word in bare.split())
    ]
    names = [text for text, bare in zip(texts, lettered, strict=True) if text == bare and not text.isupper()]
    if 2 * len(phrases) > len(texts):
        return len(set(phrases)) > 1
    return 2 * len({*phrases, *names}) > len(texts) and len(set(map(len, texts))) > 2


class Text(Reader):
    """It is never recognised from a few cells, but concluded from categories that hardly recur."""

    @staticmethod
    def derive(sources: list[int], evidence: Evidence) -> Iterator[list[TextScore]]:
        return (versions for j in sources for versions in learn_scores(j, evidence))

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        return texts.spread(len(text) or math.nan for text in self.stripped(texts))

    def conclude(self, profile: Profile) -> Column | str:
        return self.column

    def stripped(self, texts: Texts) -> list[str]:
        short = max(map(len, self.table.missing))
        bare = map(str.strip if self.column.legacy else tidy, texts.distinct)
        return ["" if len(text) <= short and is_missing(text, self.table.missing) else text for text in bare]

    def each_row(self, texts: Texts) -> NDArray[np.object_]:
        return texts.spread(self.stripped(texts), "")
