"""A summary of scores in words, each beside what guessing would give. Any score may be absent."""

from collections.abc import Callable, Iterator
from typing import Any

Scores = dict[str, Any]
Writer = Callable[[float], str]  # of an error in a target's own notation

UNEVEN = 0.4  # the rarest class's rows over the commonest's, below which accuracy flatters
CRITICAL = 1.96  # standard errors


def figures(scores: Scores, digits: int = 6, written: Writer | None = None) -> dict[str, str]:
    """By name, the most telling first."""
    forms = {
        "rmse": ("RMSE", f"{{:.{digits}g}}", "always guessing the mean"),
        "mae": ("MAE", f"{{:.{digits}g}}", ""),
        "r2": ("R2", "{:z.4f}", ""),
        "accuracy": ("Accuracy", "{:.2%}", "always guessing the commonest class"),
        "log_loss": ("Log loss", "{:.4g}", "guessing"),
        "auc": ("AUC", "{:.4f}", "guessing"),
        "average_precision": ("Average precision", "{:.4f}", "guessing"),
    }
    texts = {}
    for key in (*(("auc", "average_precision") if is_uneven(scores) else ()), *forms):
        if key in scores:
            (name, form, guess), baseline = forms[key], scores.get(f"baseline_{key}")
            own = written if key in ("rmse", "mae") else None
            beside = "" if baseline is None else f" ({guess}: {(own or form.format)(baseline)})"
            beside = f" ({guess}: 0.5)" if key == "auc" else beside
            texts[name] = (own or form.format)(scores[key]) + _plus_or_minus(scores, key, own) + beside
    return texts


def _plus_or_minus(scores: Scores, key: str, written: Writer | None) -> str:
    if (error := scores.get(f"{key}_standard_error")) is None:
        return ""
    if written:
        return f" ± {written(error)}"
    rounded = float(f"{error:.2g}")
    return f" ± {100 * rounded:g}%" if key == "accuracy" else f" ± {rounded:g}"


def is_uneven(scores: Scores) -> bool:
    shares = [share for share in scores.get("shares", ()) if share]
    return "auc" in scores and len(shares) > 1 and min(shares) < UNEVEN * max(shares)


def rarest(scores: Scores) -> int:
    """The class's index. Of two, it is the one that a threshold is for."""
    if "rarer_class" in scores:
        return scores["classes"].index(scores["rarer_class"])
    return scores["shares"].index(min(share for share in scores["shares"] if share))


def rare_class(scores: Scores, *, threshold_given: bool = False) -> Iterator[str]:
    """How well the rarest class is found and, of two, what a threshold would do."""
    labels, shares, k = scores["classes"], scores["shares"], rarest(scores)
    found = _found(scores["precision"][k], scores["recall"][k]) if "recall" in scores else ""
    yield f"{labels[k]}, {shares[k]:.1%} of the rows" + (found and f": {found}")
    if "threshold" in scores and not is_no_better(scores):
        better = _found(scores["threshold_precision"], scores["threshold_recall"])
        if better != found and not threshold_given:
            yield f"the best balance is at test --threshold {scores['threshold']:g}: {better}"


def _found(precision: float | None, recall: float) -> str:
    if precision is None:
        return "recall 0% and no precision, since it is never the answer"
    return f"recall {recall:.1%} (of them, found), precision {precision:.1%} (of the alarms, right)"


def is_no_better(scores: Scores) -> bool:
    """Whether the scores fail to beat the baseline's by more than chance would, one time in forty."""
    rows = scores["rows"]
    if "r2" in scores:
        # An F test. Its bound is about one standard error, which also allows for long tails and groups.
        r2, error = scores["r2"], scores.get("r2_standard_error", 0.0)
        significant = rows * r2 > CRITICAL**2 * (1 - r2) and r2 > error
        return not significant and scores.get("baseline_rmse", 1) > 0
    if "auc" not in scores or "classes" not in scores:
        return bool(scores["accuracy"] <= scores.get("baseline_accuracy", 0) < 1)
    # Probabilities that are too high or too low cost log loss, but may still put the rows in order.
    share, classes = scores["baseline_average_precision"], len(scores["classes"])
    by_chance = (12 * rows * share * (1 - share) * (classes - 1)) ** -0.5  # the AUC's standard error
    in_order = scores["auc"] > 0.5 + CRITICAL * max(by_chance, scores.get("auc_standard_error", 0.0))
    gain = scores["baseline_log_loss"] - scores["log_loss"]
    likelier = 2 * rows * gain > CRITICAL**2 and gain > scores.get("log_loss_standard_error", 0.0)
    return not (in_order or likelier)
