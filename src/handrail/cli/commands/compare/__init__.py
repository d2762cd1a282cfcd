"""`handrail compare`: which design is worth its cost."""

from pathlib import Path
from typing import Annotated

import typer

from handrail.cli.session import Session, with_session


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(compare))


def _option(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def compare(
    session: Session,
    docs: Annotated[Path | None, _option("DIR", "Your documents. By default, a sample help centre.")] = None,
    cases: Annotated[
        Path | None, _option("FILE", "CSV or JSON Lines. By default, the twelve-case lab.")
    ] = None,
    flows: Annotated[
        str | None, _option("A,B", "Their names, the baseline first. By default, fixed,routed,reflective.")
    ] = None,
    out: Annotated[
        Path | None, _option("DIR", "Where runs and reports go. Saved runs are not made again.")
    ] = None,
    scorer: Annotated[str | None, _option("MODULE:ATTRIBUTE", "Your own scorer(case, trial).")] = None,
    budget: Annotated[
        str | None, _option("MODEL:TOOL", "Limits on model and tool calls, as in 4:12, or N for both.")
    ] = None,
    budgets: Annotated[
        str | None, _option("A,B", "Try each of these budgets, and add the retry flow as a control.")
    ] = None,
    repeats: Annotated[int, _option("N", "Run each case this often.")] = 1,
    seed: Annotated[int, _option("N", "The seed of the confidence intervals.")] = 0,
    replay: Annotated[Path | None, _option("DIR", "Take the model's replies from that comparison.")] = None,
    reuse: Annotated[bool, typer.Option("--reuse", help="Ask the model each distinct request once.")] = False,
    rescore: Annotated[Path | None, _option("DIR", "Score that comparison again, running nothing.")] = None,
    baseline: Annotated[Path | None, _option("FILE", "Exit 1 if worse than this saved result.json.")] = None,
    tolerance: Annotated[float, _option("SHARE", "How far correctness may fall below the baseline.")] = 0.0,
) -> None:
    """Compare flows on the same cases, at the same budget.

    They are the support desk's, unless --app names your own.
    """
    chosen = {name: value for name, value in locals().items() if name != "session"}
    from handrail.cli.commands.compare.options import Options
    from handrail.cli.commands.compare.running import run

    run(session, Options(**chosen))
