"""Showing a proposal: everything that would be sent, and where."""

from itertools import groupby
from pathlib import Path

from handrail import Coordinator, Proposal, RunResult, Write
from handrail.cli.terminal import say, say_lines, say_table, say_wrapped
from handrail.files.paths import home, write_private
from handrail.host import outcomes
from handrail.protocol.report import wait_as_dict
from handrail.text.display import as_text, counted, local_time, readable_json

_MOST_COLUMNS = 6


def folder() -> Path:
    return home() / "proposals"


def save(proposal: Proposal) -> Path:
    """A copy for people to read. Nothing reads it back, so changing it changes nothing."""
    path = folder() / f"{proposal.id}.json"
    write_private(path, f"{readable_json(wait_as_dict(proposal))}\n".encode())
    return path


def who_asked(run: RunResult) -> str:
    """Such as `alice (customer: c-9)`. Empty if the run has neither a starter nor trusted metadata."""
    facts = ", ".join(f"{key}: {as_text(value)}" for key, value in run.metadata.items())
    return f"{run.by} ({facts})" if run.by and facts else run.by or facts


def show(desk: Coordinator, proposal: Proposal) -> None:
    path, run = save(proposal), desk.result(proposal.run_id)
    say()
    say(f"Proposal {proposal.id} from {proposal.agent}: {counted(len(proposal.writes), 'write')}")
    for number, write in enumerate(proposal.writes, 1):
        if write.preview:
            say_lines(f"{number}. {write.preview}", indent="  ")
    if asker := who_asked(run):
        say_wrapped(f"Asked by: {asker}")
    if proposal.reason:
        say_wrapped(f"Why: {proposal.reason}")
    for requirement in outcomes.requirements_of(proposal.quorum()):
        say_wrapped(f"Requires: {requirement}")
    for note in proposal.notes:
        say_wrapped(f"Note: {note}")
    for edit in outcomes.edits_of(desk.events, run, proposal.id):
        change = f"from {as_text(edit.old)} to {as_text(edit.new)}"
        say_wrapped(f"Edited: {edit.by} changed {edit.argument} of write {edit.write} {change}")
    numbered = enumerate(proposal.writes, 1)
    for (tool, destination), group in groupby(numbered, lambda pair: (pair[1].tool, pair[1].destination)):
        say()
        _show_writes(list(group))
        say()
        say(f"Destination: {destination}" + ("" if destination == tool else f" ({tool})"))
    for number, write in enumerate(proposal.writes, 1):
        if write.repeats:
            say(
                f"Caution: write {number} is the same as {write.repeats}, which had been proposed or written already."
            )
    say(f"Saved as:    {path}")
    say(f"Expires:     {local_time(proposal.expires_at)}")
    say(f"Digest:      {proposal.digest}")
    say()


def _show_writes(writes: list[tuple[int, Write]]) -> None:
    names = list(dict.fromkeys(name for _, write in writes for name in write.arguments))
    if len(names) <= _MOST_COLUMNS:
        rows = (
            [number, *(as_text(write.arguments.get(name, "")) for name in names)] for number, write in writes
        )
        say_table(["#", *names], rows)
    else:
        cells = ((number, *pair) for number, write in writes for pair in write.arguments.items())
        say_table(
            ["#", "argument", "value"], ((number, name, as_text(value)) for number, name, value in cells)
        )
