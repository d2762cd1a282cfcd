"""Showing one run: what went wrong first, and then every step, by branch and attempt."""

import textwrap

from handrail import RunResult
from handrail.cli.next_steps import next_steps
from handrail.cli.proposals import who_asked
from handrail.cli.session import Session
from handrail.cli.terminal import line_width, say, say_lines
from handrail.host import outcomes
from handrail.protocol.report import describe_chain
from handrail.text.display import counted, local_time, readable_json, visible
from handrail.timeline import Step, Timeline, Turn

_DEEPEST_INDENT = 6
_MOST_FAILURES = 5


def show_run(session: Session, run: RunResult, full: bool) -> None:
    summary, timeline = session.host.find(run.run_id), Timeline.read(session.journal, run.run_id)
    _line(
        "",
        f"Run {run.run_id} of {run.app}, started {local_time(summary.started_at)}: {outcomes.status_of(summary)}",
    )
    if asker := who_asked(run):
        _line("Asked by: ", asker)
    _line("Chain: ", describe_chain(run.handoff_chain))
    if run.error:
        _line("Error: ", run.error)
        for turn in timeline.failures[:_MOST_FAILURES]:
            steps = f", steps {turn.steps[0].number} to {turn.steps[-1].number}" if turn.steps else ""
            _line("  at ", f"{_title(turn)}{steps}. {turn.branch.label}")
    for turn in timeline.turns:
        _show_turn(turn, full)
    say()
    _line("Spent: ", _spending(run))
    for line in next_steps(session, run):
        say(line)


def _show_turn(turn: Turn, full: bool) -> None:
    indent = "  " * min(turn.branch.depth, _DEEPEST_INDENT)
    say()
    if turn.branch.label and turn is turn.branch.turns[0]:
        _line(indent, turn.branch.label)
    _line(indent, _title(turn) if turn.state == "done" else f"{_title(turn)}: {turn.state}")
    for step in turn.steps:
        _show_step(step, indent, full)


def _show_step(step: Step, indent: str, full: bool) -> None:
    seconds = "" if step.seconds is None else f"{step.seconds:.2f} s"
    figures = ", ".join(filter(None, [step.tokens, seconds]))
    lines = list(filter(None, [f"{step.who} {step.what}".strip(), step.reply]))
    if figures:
        lines[-1] += f" ({figures})"
    lead = f"{indent}{step.number:>4}  "
    margin = " " * len(lead)
    for line in lines:
        _line(lead, line)
        lead = margin
    for name, value in step.details.items() if full else ():
        say(f"{margin}{name}:")
        say_lines(value if isinstance(value, str) else readable_json(value), indent=f"{margin}  ")


def _title(turn: Turn) -> str:
    return turn.agent if turn.attempt == 1 else f"{turn.agent}, attempt {turn.attempt}"


def _spending(run: RunResult) -> str:
    usage, (known, held) = run.usage, outcomes.split_spending(run.usage)
    counts = {
        "turn": usage.turns,
        "model call": usage.model_calls,
        "tool call": usage.tool_calls,
        "token": known.tokens,
    }
    spent = [counted(number, noun) for noun, number in counts.items()]
    spent += [
        "cost unknown" if known.cost is None else f"${known.cost:.4f}",
        f"{usage.seconds:.1f} s of work",
    ]
    if held.model_calls:
        spent.append(f"and {counted(held.tokens, 'token')} reserved for calls that reported no use")
    return ", ".join(spent)


def _line(lead: str, text: str) -> None:
    """Folded to the terminal's width, with later lines under the start of the text."""
    say_lines(
        textwrap.fill(
            visible(text),
            line_width(),
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            break_on_hyphens=False,
        )
    )
