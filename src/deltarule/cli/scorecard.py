"""The scores of `test` as text, beside those of always giving the same answer."""

from typing import TYPE_CHECKING

from deltarule.cli.console import table
from deltarule.model.description.scores import Scores, figures, is_no_better, is_uneven, rare_class
from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.model.heads import Head

MOST_IN_MATRIX = 30  # classes; past this, only the worst are listed
MOST_LISTED = 10
LONGEST_HEADING = 10  # characters in a label that heads its own column
_BY_TARGET = {
    "rmse": ("RMSE", ".4g"),
    "baseline_rmse": ("of the mean", ".4g"),
    "mae": ("MAE", ".4g"),
    "r2": ("R2", "z.4f"),
    "coverage": ("coverage", ".1%"),
    "interval_width": ("width", ".4g"),
}
_IN_TARGETS_UNIT = ("rmse", "baseline_rmse", "mae", "interval_width")


def scorecard(scores: Scores, head: Head) -> tuple[list[tuple[str, str]], list[str]]:
    """(heading, text) rows, and the lines of the tables that follow them."""
    if not scores:
        return [], []
    rows, tables = _for_numbers(scores, head) if head.numeric else _for_classes(scores, head)
    if is_no_better(scores):
        rows.append(("Verdict", "on these rows the model is no better than guessing"))
    return rows, tables


def _for_numbers(scores: Scores, head: Head) -> tuple[list[tuple[str, str]], list[str]]:
    from deltarule.model.spelling import is_duration, rounded_duration

    durations = {column.name: column for column in head.schema.targets if is_duration(column)}

    def written(name: str, key: str, value: float) -> str:
        if name in durations and key in _IN_TARGETS_UNIT:
            return rounded_duration(durations[name], value)
        return format(value, _BY_TARGET[key][1])

    several, first = len(scores["by_target"]) > 1, next(iter(scores["by_target"]))
    timed = first in durations and not several
    texts = figures(scores, written=(lambda error: written(first, "rmse", error)) if timed else None)
    if "accuracy" in scores:
        texts["Accuracy"] += (
            f" (with {'the largest output taken as the 1' if several else 'outputs rounded to 0 or 1'})"
        )
    if "coverage" in scores:
        texts["Coverage"] = (
            f"{scores['coverage']:.1%} of targets lie in their {scores['interval'] * 100:g}% intervals"
        )
        width = written(first, "interval_width", scores["interval_width"])
        texts["Coverage"] += "" if several else f", whose mean width is {width}"
    if not several:
        return list(texts.items()), []
    forms = {key: form for key, form in _BY_TARGET.items() if key in scores}
    each = [
        (name, *(written(name, key, own[key]) for key in forms)) for name, own in scores["by_target"].items()
    ]
    rest = [f"  and {len(each) - MOST_IN_MATRIX:,} more: --json has all"] if each[MOST_IN_MATRIX:] else []
    headings = "target", *(heading for heading, _ in forms.values())
    return list(texts.items()), ["", *table([headings, *each[:MOST_IN_MATRIX]]), *rest]


def _for_classes(scores: Scores, head: Head) -> tuple[list[tuple[str, str]], list[str]]:
    rows = list(figures(scores).items())
    if is_uneven(scores):  # before the accuracy, which says little
        rows[2:2] = [
            ("Rare class", line) for line in rare_class(scores, threshold_given=bool(head.threshold))
        ]
    return rows, _matrix(head.names, scores) if head.width <= MOST_IN_MATRIX else _worst(head.names, scores)


def _matrix(labels: list[str], scores: Scores) -> list[str]:
    headings = labels
    if max(map(len, labels)) > (LONGEST_HEADING if len(labels) <= 8 else 3):  # number them instead
        headings = [f"({k})" for k in range(1, len(labels) + 1)]
        labels = [f"{number} {label}" for number, label in zip(headings, labels, strict=True)]
    rows = [
        (label, *("-" if share is None else f"{share:.1%}" for share in shares), *(n or "." for n in counts))
        for label, counts, *shares in zip(
            labels, *map(scores.__getitem__, ("confusion", "precision", "recall")), strict=True
        )
    ]
    title = "Confusion matrix: a row for each actual class, a column for each answer"
    return ["", title, *table([("", "precision", "recall", *headings), *rows])]


def _worst(labels: list[str], scores: Scores) -> list[str]:
    confusion, recall = scores["confusion"], scores["recall"]
    lowest = sorted((share, k) for k, share in enumerate(recall) if share is not None)[:MOST_LISTED]
    mistakes = sorted(
        (-count, actual, answer)
        for actual, counts in enumerate(confusion)
        for answer, count in enumerate(counts)
        if count and answer != actual
    )[:MOST_LISTED]
    lines = [
        "",
        f"The lowest recall among {len(labels):,} classes (--json has all, and the confusion matrix)",
    ]
    lines += table(
        (labels[k], f"{share:.1%}", f"of {counted(sum(confusion[k]), 'row')}") for share, k in lowest
    )
    if mistakes:
        lines += ["", "The commonest mistakes"]
        lines += table(
            (f"{labels[a]} taken for {labels[b]}", counted(-count, "row")) for count, a, b in mistakes
        )
    return lines
