"""`handrail route`: try a file of examples on one request, or on a file of labelled ones."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from handrail import InputError, Router, load_model
from handrail.agents.routing.evaluation import Evaluation, evaluate
from handrail.agents.routing.files import read_labelled
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.text.display import clipped

_CONFUSIONS_SHOWN = 20
_LONG_WAIT = 2000  # requests and examples


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(route))


def route(
    session: Session,
    examples: Annotated[Path, typer.Argument(metavar="EXAMPLES", help="CSV or JSON with text and route.")],
    request: Annotated[str | None, typer.Argument(metavar="REQUEST", help="One request to route.")] = None,
    check: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Report on labelled requests, in the same format.")
    ] = None,
    ask_model: Annotated[bool, typer.Option("--ask-model", help="Ask the model about close calls.")] = False,
) -> None:
    """Route a request by examples, or measure a router's accuracy."""
    if (request is None) == (check is None):
        raise InputError("Give either a request in quotes, or --check FILE with labelled requests.")
    model = load_model(session.model) if ask_model else None
    # Not the default name, which a router refuses if one of the file's routes is called "router" too.
    router = Router.from_file(examples, name="handrail route", model=model)
    labelled = read_labelled(check, list(router.routes)) if check else []
    count = len(router.unknown) + sum(map(len, router.routes.values()))
    if count + len(labelled) > _LONG_WAIT:
        warn(f"Routing {len(labelled) or 1:,} by {count:,} examples. This can take a minute or two.")
    if request is not None:
        verdict = router.classify(request)
        if session.json:
            say_json(asdict(verdict))
        else:
            say(f"{_label(verdict.routes)} ({verdict.reason})")
    elif session.json:
        say_json(asdict(evaluate(router, labelled)))
    else:
        _show(evaluate(router, labelled))


def _show(result: Evaluation) -> None:
    figures = [
        ("In scope: right", result.right, result.in_scope),
        ("In scope: refused", result.refused, result.in_scope),
        ("In scope: misrouted", result.misrouted, result.in_scope),
        ("Unknown: refused", result.out_of_scope_refused, result.out_of_scope),
    ]
    for title, count, total in figures:
        if total:
            say(f"{title:20}{count / total:7.1%}  {count:,} of {total:,}")
    if not result.out_of_scope:
        say("No request is labelled unknown, so false accepts were not measured.")
    if result.also_examples:
        say(f"Requests that are also examples, which flatters these figures: {result.also_examples:,}.")
    if not result.confusions:
        return
    say()
    rows = [
        (
            len(confusion.requests),
            _label(confusion.expected),
            _label(confusion.got),
            f"{confusion.requests[0]['place']}: {clipped(confusion.requests[0]['text'], 80)}",
        )
        for confusion in result.confusions[:_CONFUSIONS_SHOWN]
    ]
    say_table(["Count", "Labelled", "Routed to", "For example"], rows, right=["Count"])
    if len(rows) < len(result.confusions):
        say(f"These are the top {len(rows)} of {len(result.confusions):,} confusions; --json lists all.")


def _label(routes: list[str]) -> str:
    return " + ".join(routes) or "unknown"
