"""Matched conditions: what a comparison was run with, and the checks that every flow had the same."""

import hashlib
import inspect
import os
import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

from handrail.compare.cases import Case
from handrail.compare.trials import Trial
from handrail.models.base import Source
from handrail.protocol.budget import Budget
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError
from handrail.runtime.coordinator import Coordinator


@dataclass(frozen=True)
class Setup:
    """`flows` has the digest of each flow's code, the baseline first. `budgets` are by their labels."""

    flows: dict[str, str]
    cases: list[Case]
    budgets: dict[str, Budget]
    repeats: int
    seed: int
    replies: Literal["fresh", "reused", "recorded"]
    schema: str
    inputs: dict[str, str]
    versions: dict[str, str]
    format: int = 1

    def differences(self, other: "Setup") -> list[str]:
        """Why this cannot go on from the trials of `other`. Adding cases, flows, budgets or repeats can."""
        found = [
            f"the code of {name}" for name, code in self.flows.items() if other.flows.get(name, code) != code
        ]
        found += [f"the flow {name}" for name in other.flows if name not in self.flows]
        tasks = {case.id: (case.task, case.task_type) for case in self.cases}
        found += [f"case {c.id}" for c in other.cases if tasks.get(c.id) != (c.task, c.task_type)][:3]
        found += [
            name for name in self.inputs | other.inputs if self.inputs.get(name) != other.inputs.get(name)
        ]
        unequal = {
            "the use of recorded replies": self.replies != other.replies,
            "the output schema": self.schema != other.schema,
            "Handrail's version": self.versions["handrail"] != other.versions["handrail"],
        }
        return found + [name for name, differs in unequal.items() if differs]


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "system": f"{platform.system()}, {os.cpu_count()} cores"}
    for package in ("handrail", "numpy", "onnxruntime", "pydantic-ai-slim"):
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return {"handrail": "unknown"} | found


def files_digest(paths: Iterable[Path]) -> str:
    return digest_of(sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in set(paths)))[:16]


def code_digest(flow: Coordinator) -> str:
    """Of its agents' names and instructions, and the files that define them. What those import is not seen."""
    described, files = [], []
    for agent in flow.agents.values():
        if isinstance(agent, Coordinator):
            described.append(code_digest(agent))
            continue
        instructions = getattr(agent, "instructions", "")
        described += [agent.name, instructions if isinstance(instructions, str) else ""]
        with suppress(TypeError, OSError):  # typed at a prompt, it has no file
            files.append(Path(inspect.getfile(getattr(agent, "handle", type(agent)))))
    return digest_of([described, files_digest(filter(Path.is_file, files))])[:16]


def checked_flows(flows: Mapping[str, Coordinator] | Iterable[Coordinator]) -> dict[str, Coordinator]:
    if not isinstance(flows, Iterable) or isinstance(flows, str):
        raise InputError("The flows must be a list of coordinators, or a dict of them by name.")
    named = flows.items() if isinstance(flows, Mapping) else [(getattr(f, "name", ""), f) for f in flows]
    found: dict[str, Coordinator] = {}
    for name, flow in named:
        if not isinstance(flow, Coordinator) or not isinstance(name, str):
            raise InputError(f"A flow must be a Coordinator with a name, not a {type(flow).__name__}.")
        if name in found:
            raise InputError(f"Two flows are named {name!r}. Give them as a dict, by name.")
        if flow._dispatcher:
            raise InputError(f"The flow {name} has a dispatcher, but a comparison runs its flows itself.")
        found[name] = flow
    if not found:
        raise InputError("A comparison needs at least one flow.")
    return found


class Matcher:
    """Stops a comparison at the first trial which shows that it cannot be fair."""

    def __init__(self) -> None:
        self._source: Source | None = None
        self._models: dict[str, set[str]] = defaultdict(set)

    def admit(self, trial: Trial, sources: Iterable[Source | None]) -> None:
        for source in filter(None, sources):
            if source != (self._source or source):
                raise InputError(f"The flows mix {self._source} and {source} models, which are never pooled.")
            self._source = source
        own = self._models[trial.flow]
        own |= models_of([trial])
        for flow, models in self._models.items():
            if own and models and not own & models:
                raise InputError(
                    f"Every flow must use the same model, but {flow} uses {', '.join(sorted(models))} "
                    f"and {trial.flow} uses {', '.join(sorted(own))}."
                )


def models_of(trials: Iterable[Trial]) -> set[str]:
    """The models that were asked. A provider may have had another one answer: see `answering_models`."""
    return {reserved["name"] for trial in trials for reserved, _ in trial.calls("model")}


def answering_models(trials: Iterable[Trial]) -> set[str]:
    calls = (call for trial in trials for call in trial.calls("model") if "result" in call[1])
    return {settled["result"].get("model") or reserved["name"] for reserved, settled in calls}


def audit(setup: Setup, trials: Sequence[Trial]) -> dict[str, list[bool]]:
    """The acceptance checks that hold for any flows, from their journals."""
    answered = [answering_models(t for t in trials if t.flow == flow) for flow in setup.flows]
    everyone = set().union(*answered)
    return {
        "No flow passed the budget": [_within(setup.budgets[trial.budget], trial) for trial in trials],
        "No proposed write was sent": [not t.events_of("write_started") for t in trials for _ in t.writes],
        "Every flow had the same model": [models == everyone for models in answered if models],
        "The same tool call gave every flow the same result": list(_same_results(trials)),
    }


def _within(budget: Budget, trial: Trial) -> bool:
    spent = {"model_calls": len(trial.calls("model")), "tool_calls": len(trial.calls("tool"))}
    spent_too = {"tokens": trial.spend.tokens, "cost": trial.spend.cost or 0}
    limits = vars(budget)
    return all(limits[name] is None or used <= limits[name] for name, used in (spent | spent_too).items())


def _same_results(trials: Sequence[Trial]) -> Iterator[bool]:
    """This is how flows that were given different documents show up."""
    results: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for trial in trials:
        for reserved, settled in trial.calls("tool"):
            if settled and "failure" not in settled:
                results[trial.case, reserved["key"]][trial.flow].add(digest_of(settled.get("result")))
    return (len(set().union(*seen.values())) == 1 for seen in results.values() if len(seen) > 1)
