"""The scores of `test` as text, beside those of always giving the same answer."""

from typing import Any

from deltarule.cli.console import table
from deltarule.settings.wording import counted

MOST_IN_MATRIX = 30  # classes; past this, only the worst are listed
MOST_LISTED = 10
LONGEST_HEADING = 10  # characters in a label that heads its own column


def scorecard(scores: dict[str, Any]) -> tuple[list[tuple[str, str]], list[str]]:
    """(heading, text) rows, and the lines of the tables that follow them."""
    if not scores:
        return [], []
    return _for_classes(scores) if "confusion" in scores else _for_numbers(scores)


def _for_numbers(scores: dict[str, Any]) -> tuple[list[tuple[str, str]], list[str]]:
    rows = [
        ("RMSE", f"{scores['rmse']:.6g} (always guessing the mean: {scores['baseline_rmse']:.6g})"),
        ("MAE", f"{scores['mae']:.6g}"),
        ("R2", f"{scores['r2']:.4f}"),
    ]
    several = len(scores["by_target"]) > 1
    if "accuracy" in scores:
        how = "the largest output taken as the 1" if several else "outputs rounded to 0 or 1"
        rows.append(("Accuracy", f"{scores['accuracy']:.2%} (with {how})"))
    if not several:
        return rows, []
    each = [
        (name, f"{own['rmse']:.4g}", f"{own['baseline_rmse']:.4g}", f"{own['mae']:.4g}", f"{own['r2']:.4f}")
        for name, own in scores["by_target"].items()
    ]
    rest = [f"  and {len(each) - MOST_IN_MATRIX:,} more: --json has all"] if each[MOST_IN_MATRIX:] else []
    return rows, ["", *table([("target", "RMSE", "of the mean", "MAE", "R2"), *each[:MOST_IN_MATRIX]]), *rest]


def _for_classes(scores: dict[str, Any]) -> tuple[list[tuple[str, str]], list[str]]:
    baseline = f"always guessing the commonest class: {scores['baseline_accuracy']:.2%}"
    rows = [("Accuracy", f"{scores['accuracy']:.2%} ({baseline})"), ("Log loss", f"{scores['log_loss']:.4g}")]
    labels = [str(label) for label in scores["classes"]]
    layout = _matrix if len(labels) <= MOST_IN_MATRIX else _worst
    return rows, layout(labels, scores["confusion"], scores["recall"])


def _matrix(labels: list[str], confusion: list[list[int]], recall: list[float | None]) -> list[str]:
    headings = labels
    if max(map(len, labels)) > (LONGEST_HEADING if len(labels) <= 8 else 3):  # number them instead
        headings = [f"({k})" for k in range(1, len(labels) + 1)]
        labels = [f"{number} {label}" for number, label in zip(headings, labels, strict=True)]
    rows = [
        (label, "-" if share is None else f"{share:.1%}", *(count or "." for count in counts))
        for label, share, counts in zip(labels, recall, confusion, strict=True)
    ]
    title = "Confusion matrix: a row for each actual class, a column for each answer"
    return ["", title, *table([("", "recall", *headings), *rows])]


def _worst(labels: list[str], confusion: list[list[int]], recall: list[float | None]) -> list[str]:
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
