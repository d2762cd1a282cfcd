"""The report as one HTML page, which has no script and fetches nothing."""

from collections.abc import Sequence
from importlib.resources import files

from handrail.compare.report import plot, tables
from handrail.compare.result import Comparison, ScoredRun
from handrail.compare.trials import Event, Slot, Trial
from handrail.runtime.timeline import Narrator, Step
from handrail.text.display import as_text, clipped, readable_json, visible

_IN_A_STEP = 200  # characters, as the narrator clips them
_LONGEST_DETAIL = 6000


def page(comparison: Comparison, trials: Sequence[Trial]) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    by_slot = {Slot.of(trial): trial for trial in trials}
    numbers = {slot: number for number, slot in enumerate(by_slot)}

    def trace(run: ScoredRun) -> list[tuple[Step, str]]:
        narrator = Narrator()
        return [(narrator.tell(event), _detail(event)) for event in by_slot[run.slot].events]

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
        trace=trace,
        anchor=lambda run: f"run-{numbers[run.slot]}",
        as_text=as_text,
    )


def _detail(event: Event) -> str:
    """A prompt, or a request, result or note that is too long for its step."""
    value = next((event[name] for name in ("request", "result", "data") if event.get(name)), "")
    if event.get("kind") == "model":
        return str(value)
    return clipped(readable_json(value), _LONGEST_DETAIL) if len(as_text(value)) > _IN_A_STEP else ""
