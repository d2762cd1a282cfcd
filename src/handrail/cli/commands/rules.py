"""The command that checks a file of approval rules, and tries it on the journal."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from handrail import StoreError, apps
from handrail.approval import Allow, Deny, Require
from handrail.approval.replay import Fate, Replay, Replayed, judged, replay
from handrail.approval.rulebook import Rulebook
from handrail.approval.rules import Rule
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.journal.base import RunFilter
from handrail.journal.threads import fold_stored
from handrail.text.display import as_text, clipped, counted, local_time

_FATES: dict[Fate, str] = {
    "alone": "gone alone",
    "over_limit": "waited for a person, at a limit",
    "one_person": "waited for a person",
    "required": "waited for those whom a rule requires",
    "denied": "been denied",
}


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(rules))


def rules(
    session: Session,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The rules, in TOML.")],
    replaying: Annotated[
        bool, typer.Option("--replay", help="Tell what they would have done to the journal's proposals.")
    ] = False,
) -> None:
    """Check a file of approval rules, or try it on past proposals.

    With --app, check the tools that the rules name too.
    """
    rulebook = Rulebook(file, tools_may_change=session.own_app is None)
    if session.own_app:
        rulebook.check_tools(session.own_app._team.write_tools())
    listed = [
        {"name": rule.name, "tool": rule.tool, "when": _when(rule), "effect": _effect(rule)}
        for rule in rulebook
    ]
    tried = replay(_judge_journal(session, rulebook)) if replaying else None
    if tried and tried.proposals and not session.own_app:
        rulebook.check_tools(tried.tools, whose="the journal's proposals")
    if session.json:
        say_json({"rules": listed} | ({"replay": _as_data(tried)} if tried else {}))
        return
    say(f"{file} has {counted(len(listed), 'rule')}.")
    if listed:
        say()
        say_table(["rule", "tool", "when", "effect"], (list(rule.values()) for rule in listed))
    if tried:
        say()
        _show(tried)


def _when(rule: Rule) -> str:
    return rule.source or "always"


def _effect(rule: Rule) -> str:
    if isinstance(rule, Require):
        return f"needs {rule._requirement.describe()}"
    if isinstance(rule, Deny):
        return f"denied: {rule.reason}"
    assert isinstance(rule, Allow)
    return f"goes alone, up to {rule.limit.describe()}" if rule.limit else "goes alone"


def _judge_journal(session: Session, rulebook: Rulebook) -> Iterator[Replayed]:
    app = session.app_name
    for row in session.journal.runs(RunFilter(app)):
        if app is None and row.app in apps.BUILT_IN:  # they take no rules
            continue
        try:
            events = session.journal.read(row.run_id)
            yield from judged(rulebook, fold_stored(session.journal, row.run_id, events), events)
        except StoreError as error:
            warn(f"Warning: {error} That run is left out.")


def _as_data(tried: Replay) -> dict[str, Any]:
    fates = Counter(one.fate for one in tried.proposals)
    disagreements = [
        {"id": one.proposal.id, "would": one.fate, "was": one.outcome, "by": _decider(one)}
        for one in tried.proposals
        if one.disagrees
    ]
    counts = {str(fate): fates[fate] for fate in _FATES}
    return {"proposals": len(tried.proposals), **counts, "disagreements": disagreements, "notes": tried.notes}


def _show(tried: Replay) -> None:
    if not tried.proposals:
        say("The journal has no proposals to try them on.")
        return
    say(f"Of {counted(len(tried.proposals), 'proposal')} since {local_time(tried.proposals[0].at)}:")
    say()
    rows = []
    for fate, words in _FATES.items():
        outcomes = Counter(one.outcome for one in tried.proposals if one.fate == fate)
        really = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common())
        rows.append((f"{outcomes.total():,}", words, really))
    say_table(["number", "would have", "and really were"], rows, right=["number"])
    _show_disagreements([one for one in tried.proposals if one.disagrees])
    for note, number in tried.notes.most_common(10):
        say(f"In {counted(number, 'proposal')}: {note}")


def _show_disagreements(found: list[Replayed]) -> None:
    say()
    if not found:
        say("No person rejected, edited or undid one that would have gone alone.")
        return
    say("A person decided these otherwise:")
    say()
    rows = ((one.proposal.id, _FATES[one.fate], _really(one), _calls(one)) for one in found)
    say_table(["proposal", "would have", "was", "writes"], rows)


def _decider(one: Replayed) -> str | None:
    """An undo is decided on a proposal of its own, so this one does not say who asked for it."""
    decision = one.proposal.decision
    return decision.by if decision and one.outcome != "undone" else None


def _really(one: Replayed) -> str:
    decision = one.proposal.decision
    if decision is None or _decider(one) is None:
        return one.outcome
    return f"{one.outcome} by {decision.by}" + (f": {decision.reason}" if decision.reason else "")


def _calls(one: Replayed) -> str:
    return clipped(
        "; ".join(f"{write.tool} {as_text(write.arguments)}" for write in one.proposal.writes), 200
    )
