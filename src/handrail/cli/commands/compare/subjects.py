"""What `handrail compare` compares: the support desk's flows, or those of `--app`."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail import Budget, Coordinator, InputError
from handrail.cli.commands.ask import indexing_progress, name_skipped
from handrail.cli.commands.compare.options import Options, listed
from handrail.cli.session import Session
from handrail.compare import Case, read_cases
from handrail.compare.conditions import checked_flows, files_digest
from handrail.compare.result import CONTROL
from handrail.host.loading import load_attribute

DESK_INPUT = "support desk code"
"""The input, from `lab.desk_inputs`, by which a saved comparison is known to be the desk's."""


@dataclass(frozen=True)
class Subject:
    """The arguments of `compare` that depend on whose flows they are."""

    flows: dict[str, Coordinator]
    cases: list[Case]
    budgets: list[Budget]
    inputs: dict[str, str]
    output: Any = None
    reset: Callable[[], object] | None = None


def support_desk(session: Session, options: Options) -> Subject:
    from handrail.apps.support import Response, SupportDesk, lab
    from handrail.apps.support.desk import check_flow
    from handrail.models.local.chat import LocalModel

    if options.docs and not options.cases:
        raise InputError("The lab's cases are about the sample help centre. With --docs, give --cases too.")
    names = _with_control([check_flow(name) for name in options.flow_names() or lab.DEFAULT_FLOWS], options)
    budgets, path = options.limits(lab.DEFAULT_BUDGET), options.cases or lab.LAB_CASES
    lab.read_cases(path)  # a fault in the file shows before the wait for indexing
    desk = SupportDesk(options.docs, session.model, progress=indexing_progress())
    name_skipped(desk.skipped)
    cases = lab.read_cases(path, {passage.doc for passage in desk.index.passages})
    flows = {name: desk.flow(name) for name in names}
    needs_model = desk.decider != "code" or not {"planned", "react"}.isdisjoint(names)
    if needs_model and isinstance(desk.model, LocalModel) and (options.reuse or not options.replay):
        desk.model.prepare()  # so that no run is timed with the loading
    return Subject(flows, cases, budgets, lab.desk_inputs(desk), Response, lab.empty_caches)


def own_app(session: Session, options: Options) -> Subject:
    if options.docs or not options.cases:
        raise InputError("With --app, give --cases FILE and no --docs: your flows bring their own tools.")
    cases, budgets = read_cases(options.cases), options.limits(Budget())
    if session.model:
        os.environ["HANDRAIL_MODEL"] = session.model  # where the app's `load_model()` looks
    apps = listed(session.app or "")
    flows = _load_flows(apps)
    names = options.flow_names() or list(flows)
    if unknown := [name for name in names if name not in flows]:
        raise InputError(f"The app has no flow {unknown[0]!r}. Choose from {', '.join(flows)}.")
    names = _with_control(names, options) if CONTROL in flows else names
    inputs = {"app code": _app_digest(apps), "model": session.model or ""}
    return Subject({name: flows[name] for name in names}, cases, budgets, inputs)


def _with_control(names: list[str], options: Options) -> list[str]:
    return list(dict.fromkeys([*names, CONTROL])) if options.budgets else names


def _load_flows(apps: list[str]) -> dict[str, Coordinator]:
    """Each app is a dict or list of coordinators; or one, which is then named after its attribute."""
    flows: dict[str, Coordinator] = {}
    for name in apps:
        app: Any = load_attribute(name, "app", call=True)
        found = checked_flows(
            app if isinstance(app, Mapping | list | tuple) else {name.rpartition(":")[2]: app}
        )
        if twice := flows.keys() & found.keys():
            raise InputError(f"Two flows are named {min(twice)!r}. Give them in one dict, by name.")
        flows |= found
    return flows


def _app_digest(apps: list[str]) -> str:
    places = (name.rpartition(":")[0] for name in apps)
    files = (place if place.endswith(".py") else sys.modules[place].__file__ for place in places)
    return files_digest(filter(Path.is_file, map(Path, filter(None, files))))
