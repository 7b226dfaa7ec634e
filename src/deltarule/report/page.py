"""Putting the page together."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import jinja2

from deltarule.model.description import command_line, describe
from deltarule.model.description.estimates import estimates, rows_meant
from deltarule.model.description.scores import Scores, is_no_better
from deltarule.model.trained import Trained
from deltarule.report import canvas
from deltarule.report.evidence import Evidence, usual_files
from deltarule.report.figures import Panel, Tile
from deltarule.report.panels import anatomy, effects
from deltarule.report.panels.surface import surface_of
from deltarule.report.views import View, view_for
from deltarule.settings.wording import counted
from deltarule.version import __version__

EFFECTS = (
    "The mean answer when one input is changed and the others stay as they are. Faint lines are single"
    " rows, and the ticks mark the input's deciles. This is what the model does, which may not be"
    " cause and effect."
)


class Section(NamedTuple):
    heading: str
    panels: list[Panel]
    lead: str = ""


def render(model: Trained, found: Evidence | None, warnings: list[str]) -> str:
    view, scores = view_for(model.head)(model), found.scores if found else {}
    with canvas.styled():
        sections = [section for section in _sections(view, found) if section.panels]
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
        tiles=list(_tiles(view, scores)),
        nouns=view.nouns,
        no_better=scores and is_no_better(scores),
        sections=sections,
        description=describe(model),
        command=command_line(model),
        data_is_a_file=model.record is not None and model.record.data in usual_files(model),
        version=__version__,
    )


def _sections(view: View, found: Evidence | None) -> Iterator[Section]:
    model, targets = view.model, found.sample.targets if found else None
    if found and targets is None:
        yield Section("What it answers", [*view.answers(found)])
    elif found and targets is not None:
        yield Section("How well it fits", [*view.fit(found, targets)])
    surfaces = [*view.surfaces(surface)] if (surface := surface_of(model, found)) else []
    room = 6 - sum(panel.span for panel in surfaces) % 6
    ranking = [effects.importance(model, found, room, view.importance)] if found else []
    yield Section("What it depends on", [*surfaces, *ranking])
    if found and (main := [*effects.of_main_inputs(model, found)]):
        span = 3 if len(main) < 3 or (len(main) == 4 and len(model.targets) == 1) else 2
        yield Section("What each main input does", [*view.effects(main, span)], EFFECTS)
    if found and targets is not None:
        yield Section("Where it goes wrong", [*view.errors(found, targets)])
    yield Section("What it has learnt", [*anatomy.learning_curves(model), anatomy.diagram(model, found)])


def _tiles(view: View, scores: Scores) -> Iterator[Tile]:
    if scores:
        yield from view.tiles(scores)
    if record := view.model.record:
        for name, estimate in estimates(record).items():
            score, key, written = view.headline(estimate)
            error = estimate.get(f"{key}_standard_error")
            doubt = "" if error is None else f"± {written(float(f'{error:.2g}'))} "
            yield Tile(f"Expected {score}", written(estimate[key]), f"{doubt}on {rows_meant(record, name)}")
        yield Tile("Training time", f"{record.seconds:,.2f} s", counted(record.cycles, "cycle"))
