"""The report as one HTML page, which has no script and fetches nothing."""

from collections.abc import Sequence
from importlib.resources import files

import msgspec

from handrail.compare.report import plot, tables
from handrail.compare.result import Comparison, ScoredRun
from handrail.compare.trials import Slot, Trial
from handrail.protocol.events import AnyEvent
from handrail.text.display import as_text, readable_json, visible
from handrail.timeline import Timeline


def page(comparison: Comparison, trials: Sequence[Trial]) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    by_slot = {Slot.of(trial): trial for trial in trials}
    numbers = {slot: number for number, slot in enumerate(by_slot)}

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value, keep="\n"),
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        comparison=comparison,
        cases={case.id: case for case in comparison.setup.cases},
        tables=tables,
        plot=plot,
        timeline=lambda run: _timeline(by_slot[_slot(run)]),
        anchor=lambda run: f"run-{numbers[_slot(run)]}",
        as_text=as_text,
        readable_json=readable_json,
    )


def _slot(run: ScoredRun) -> Slot:
    return Slot(run.flow, run.budget, run.case, run.repeat)


def _timeline(trial: Trial) -> Timeline:
    return Timeline(trial.events[0]["run_id"], msgspec.convert(trial.events, list[AnyEvent]))
