"""Putting the page together."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import jinja2

from deltarule import __version__
from deltarule.model.description import command_line, describe
from deltarule.model.model import Model
from deltarule.report import canvas
from deltarule.report.evidence import Evidence, usual_files
from deltarule.report.figures import Panel, number
from deltarule.report.panels import anatomy, effects, fit, surface
from deltarule.settings.wording import counted

EFFECTS = (
    "The mean answer when one input is changed and the others stay as they are. Faint lines are single"
    " rows, and the ticks mark the input's deciles. This is what the model does, which may not be"
    " cause and effect."
)


class Section(NamedTuple):
    heading: str
    panels: list[Panel]
    lead: str = ""


class Tile(NamedTuple):
    name: str
    value: str
    note: str = ""


def render(model: Model, found: Evidence | None, warnings: list[str]) -> str:
    with canvas.styled():
        sections = [section for section in _sections(model, found) if section.panels]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("deltarule.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "counted": counted,
        "file_name": os.path.basename,
        "kind": lambda panel: type(panel).__name__,
    }
    return templates.get_template("page.html.jinja").render(
        model=model,
        found=found,
        warnings=warnings,
        tiles=list(_tiles(model, found)),
        sections=sections,
        description=describe(model),
        command=command_line(model),
        data_is_a_file=model.record is not None and model.record.data in usual_files(model),
        version=__version__,
    )


def _sections(model: Model, found: Evidence | None) -> Iterator[Section]:
    if found:
        yield Section("How well it fits" if found.scores else "What it answers", [*fit.panels(model, found)])
    surfaces = list(surface.panels(model, found))
    room = 6 - sum(panel.span for panel in surfaces) % 6
    ranking = [effects.importance(model, found, room)] if found else []
    yield Section("What it depends on", [*surfaces, *ranking])
    if found:
        yield Section("What each main input does", [*effects.panels(model, found)], EFFECTS)
        yield Section("Where it goes wrong", [*fit.worst_rows(model, found)])
    yield Section("What it has learnt", [*anatomy.learning_curves(model), anatomy.diagram(model, found)])


def _tiles(model: Model, found: Evidence | None) -> Iterator[Tile]:
    scores = found.scores if found else {}
    if "accuracy" in scores:
        guess = scores.get("baseline_accuracy")
        note = "of answers rounded to 0 or 1" if guess is None else f"{guess:.1%} for the commonest class"
        yield Tile("Accuracy", f"{scores['accuracy']:.1%}", note)
    if "log_loss" in scores:
        yield Tile("Log loss", number(scores["log_loss"], max(1, scores["log_loss"])), "0 is sure and right")
    if "r2" in scores:
        yield Tile("R²", f"{scores['r2']:z.{6 if scores['r2'] > 0.999 else 4}f}", "0 by guessing the mean")
        yield Tile("RMSE", number(scores["rmse"]), f"{number(scores['baseline_rmse'])} by guessing the mean")

    if estimate := model.record.estimate if model.record else {}:
        note = f"on {counted(int(estimate['rows']), 'held-out row')}"
        if "rmse" in estimate:
            yield Tile("Expected RMSE", number(estimate["rmse"]), note)
        else:
            yield Tile("Expected accuracy", f"{estimate['accuracy']:.1%}", note)
    if model.record:
        yield Tile("Training time", f"{model.record.seconds:,.2f} s", counted(model.record.cycles, "cycle"))
