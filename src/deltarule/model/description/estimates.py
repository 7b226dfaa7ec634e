"""What to expect of rows that the model has not seen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.model.description.scores import Scores, Writer, figures, is_no_better, is_uneven, rare_class
from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.model.record import Record

MOST_TARGETS = 10
HEADINGS = {"estimate": "Expected", "estimate_later": "Later rows", "estimate_new_groups": "New groups"}


def estimates(record: Record) -> dict[str, Scores]:
    """Those that the record has, by their names in it."""
    return {name: scores for name in HEADINGS if (scores := getattr(record, name))}


def column_of(record: Record, name: str) -> str | None:
    """The name of the column that gave an estimate's order or groups, if it is known."""
    given = record.options.get({"estimate_later": "time", "estimate_new_groups": "group"}.get(name, ""))
    return given if isinstance(given, str) and not given.isdigit() else getattr(record, name).get("column")


def balance(record: Record | None) -> Iterator[tuple[str, str]]:
    if record and record.options.get("balance"):
        effect = "so a rare class's are higher than its real chance"
        yield (
            "Balance",
            f"--balance gives the probabilities of a world where the classes are equally common, {effect}",
        )


def rows(record: Record, writers: dict[str, Writer | None]) -> Iterator[tuple[str, str]]:
    yield from balance(record)
    for name, scores in estimates(record).items():
        where = f"on {rows_meant(record, name)} (from {counted(int(scores['rows']), 'held-out row')})"
        targets = list(scores.get("by_target", {}).items())
        if len(targets) > 1 and "accuracy" not in scores:
            count = {"rows": scores["rows"]}  # a target's own scores lack it
            lines = [
                f"{where}:",
                *(f"{k}: {_line(count | own, written=writers.get(k))}" for k, own in targets[:MOST_TARGETS]),
            ]
            lines += [f"and {len(targets) - MOST_TARGETS:,} more: --json has all"] * (
                len(targets) > MOST_TARGETS
            )
        elif is_uneven(scores):
            lines = [_line(scores, where), *rare_class(scores), f"accuracy {figures(scores)['Accuracy']}"]
        else:
            lines = [_line(scores, where, next(iter(writers.values())))]
        yield from ((HEADINGS[name], line) for line in lines)


def rows_meant(record: Record, name: str) -> str:
    """The rows that an estimate is for."""
    column = column_of(record, name)
    if name == "estimate_later":
        return "rows later than the training rows" + (f", by {column}" if column else "")
    if name == "estimate_new_groups":
        return f"rows whose {column or 'group'} training never saw"
    return "unseen rows like the training rows"


def _line(scores: Scores, where: str = "", written: Writer | None = None) -> str:
    texts = figures(scores, 5, written)
    wanted = ("AUC", "Average precision") if is_uneven(scores) else ("RMSE", "R2", "Accuracy")
    line = ", ".join(
        f"{name if name.isupper() else name.lower()} {texts[name]}" for name in wanted if name in texts
    )
    return f"{line} {where}".rstrip() + (". That is no better than guessing" if is_no_better(scores) else "")
