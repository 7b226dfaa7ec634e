"""How the training went."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.model.description.scores import Writer
from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.model.record import Record


def rows(record: Record, written: Writer | None) -> Iterator[tuple[str, str]]:
    yield "Method", _method(record)
    for note in record.notes:
        yield "Note", note
    cycles, patterns = counted(record.cycles, "cycle"), counted(record.patterns, "pattern")
    yield "Trained", f"{cycles} over {patterns} of {record.data}, in {record.seconds:,.2f} s"
    yield "Stopped", _why_stopped(record)
    yield "Total error", f"{record.total_error:.6g}"
    yield "Average error", (written or "{:.6g}".format)(record.average_error)


def _method(record: Record) -> str:
    if len(record.candidates) > 1:
        shares = Counter[str]()
        for candidate in record.candidates:
            shares[candidate.method] += candidate.share  # type: ignore[assignment]
        chosen = ", ".join(f"{method} {share:.0%}" for method, share in shares.most_common() if share)
        return f"auto, which weighed {len(record.candidates)} candidates on held-out rows: {chosen}"
    plan, book = record.plan, record.plan.method == "backprop"
    settings = {
        "rate": plan.rate,
        "hidden rate": book and plan.hidden_rate != plan.rate and f"{plan.hidden_rate:g}",
        "momentum": book and plan.momentum,
        "batch": plan.batch > 1 and plan.batch,
        "decay": plan.decay,
        "dropout": plan.dropout,
        "noise": plan.noise,
        "loss": plan.loss == "squared" and plan.loss,
    }
    facts = [f"{k} {v:g}" if isinstance(v, float) else f"{k} {v}" for k, v in settings.items() if v]
    chosen = "" if "method" in record.options else ", chosen by auto"
    return plan.method + chosen + (f" ({', '.join(facts)})" if facts else "")


def _why_stopped(record: Record) -> str:
    plan = record.plan
    short = f", short of the tolerance of {plan.tolerance:g}" if plan.tolerance else ""
    searched = plan.folds and "method" not in record.options
    settled = (
        "the error on validation rows had stopped falling" if searched else "no step lowers the error further"
    )
    why = {
        "tolerance": f"at the tolerance of {plan.tolerance:g}",
        "cycle limit": f"at the cycle limit{short}",
        "converged": f"converged: {settled}{short}",
        "interrupted": f"interrupted before the limit of {counted(plan.cycles, 'cycle')}",
    }.get(record.stopped, record.stopped)
    if record.best_cycle and searched:
        why += "; each kind of member kept its best cycle on validation rows"
    elif record.best_cycle:
        why += f"; kept cycle {record.best_cycle:,}, the best on validation rows"
    return why
