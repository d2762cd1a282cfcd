"""The work of `handrail compare`. It is kept apart from the command so that other commands need not import it."""

import itertools
from pathlib import Path
from typing import cast

import msgspec
import typer

from handrail import InputError
from handrail.cli.commands.compare.options import Options
from handrail.cli.commands.compare.showing import progress_lines, show_result
from handrail.cli.commands.compare.subjects import DESK_INPUT, Subject, own_app, support_desk
from handrail.cli.session import Session
from handrail.cli.terminal import say_json, warn
from handrail.compare import Comparison, compare, read_cases, regressions, rescore
from handrail.compare.conditions import code_digest
from handrail.compare.folder import RESULT, Folder
from handrail.compare.scoring import Scorer, exact_match
from handrail.files.paths import home
from handrail.host.loading import load_attribute
from handrail.protocol.data import digest_of

__all__ = ["Options", "run"]


def run(session: Session, options: Options) -> None:
    baseline = options.baseline and Comparison.load(options.baseline)
    result, folder = _rescore(options.rescore, options) if options.rescore else _compare(session, options)
    if session.json:
        say_json(msgspec.to_builtins(result) | {"folder": str(folder)})
    else:
        show_result(result, folder)
    if baseline:
        found = regressions(result, baseline, options.tolerance)
        for line in found or ["No flow fell below the baseline."]:
            warn(line)
        if found:
            raise typer.Exit(1)
    if all(run.status == "failed" for run in result.runs):
        raise typer.Exit(1)


def _compare(session: Session, options: Options) -> tuple[Comparison, Path]:
    scorer = _scorer(options, is_desk=not session.app)
    subject = (own_app if session.app else support_desk)(session, options)
    folder = options.out or _default_folder(subject, options)
    try:
        result = compare(
            subject.flows,
            subject.cases,
            scorer,
            budget=subject.budgets,
            repeats=options.repeats,
            seed=options.seed,
            output=subject.output,
            inputs=subject.inputs,
            out=folder,
            replay=options.replay,
            reuse=options.reuse,
            reset=subject.reset,
            progress=progress_lines(folder),
        )
    except KeyboardInterrupt:
        warn("Interrupted. The finished runs are kept: give the same command to go on.")
        raise typer.Exit(130) from None
    return result, folder


def _rescore(folder: Path, options: Options) -> tuple[Comparison, Path]:
    is_desk = DESK_INPUT in Folder(folder).setup().inputs
    read = read_cases
    if is_desk:
        from handrail.apps.support import lab

        read = lab.read_cases
    scorer = _scorer(options, is_desk)
    if not options.scorer and (folder / RESULT).exists():
        earlier = Comparison.load(folder).scorer.partition(":")[0]
        if earlier != scorer.__name__:
            raise InputError(
                f"The comparison in {folder} was scored by {earlier}. Name a scorer with --scorer."
            )
    return rescore(folder, scorer, read(options.cases) if options.cases else None), folder


def _scorer(options: Options, is_desk: bool) -> Scorer:
    if options.scorer:
        scorer = load_attribute(options.scorer, "scorer")
        if not callable(scorer):
            raise InputError(f"The scorer {options.scorer} must be a function of a case and a trial.")
        return cast(Scorer, scorer)
    if is_desk:
        from handrail.apps.support.lab import against_gold

        return against_gold
    return exact_match


def _default_folder(subject: Subject, options: Options) -> Path:
    """The same command finds the comparison that it left unfinished, and otherwise starts a new one."""
    flows = [(name, code_digest(flow)) for name, flow in subject.flows.items()]
    name = digest_of([flows, subject.cases, subject.inputs, repr(options)])[:8]
    folders = (home() / "comparisons" / f"{name}-{number}" for number in itertools.count(1))
    return next(folder for folder in folders if not (folder / RESULT).exists())
