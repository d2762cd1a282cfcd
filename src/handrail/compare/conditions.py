"""What a comparison is run with. It is also the stored format of `setup.json`."""

import hashlib
import inspect
import os
import platform
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal

from handrail import extras
from handrail.agents.agent import Agent
from handrail.compare.cases import Case
from handrail.protocol.budget import Budget
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError
from handrail.runtime.coordinator import Coordinator
from handrail.runtime.signatures import name_of

Replies = Literal["fresh", "reused", "recorded"]
"""Whether the model is asked every request, only those that no trial has a reply to, or none."""


@dataclass(frozen=True)
class Setup:
    """`flows` has the digest of each flow's code, the baseline first. `budgets` are by their labels."""

    flows: dict[str, str]
    cases: list[Case]
    budgets: dict[str, Budget]
    repeats: int
    seed: int
    replies: Replies
    schema: str
    inputs: dict[str, str]
    versions: dict[str, str]
    format: int = 1

    @property
    def baseline(self) -> str:
        return next(iter(self.flows))

    @property
    def is_sweep(self) -> bool:
        return len(self.budgets) > 1

    def arm(self, flow: str, budget: str) -> str:
        """What a report calls a flow at a budget: its name alone, unless there are several budgets."""
        return f"{flow} at {budget}" if self.is_sweep else flow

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
    system = f"{platform.system()}, {os.cpu_count()} cores"
    found = {"handrail": "unknown", "python": platform.python_version(), "system": system}
    with suppress(PackageNotFoundError):  # it is run from its source, without being installed
        found["handrail"] = extras.version()
    for package in ("numpy", "onnxruntime", "pydantic-ai-slim"):
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def files_digest(paths: Iterable[Path]) -> str:
    return digest_of(sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in set(paths)))[:16]


def code_digest(flow: Coordinator) -> str:
    """Of how its agents are set up, and of the files that define them. What those import is not seen."""
    described: list[Any] = []
    functions: list[Callable[..., Any]] = []
    for agent in flow.agents.values():
        if isinstance(agent, Coordinator):
            described.append(code_digest(agent))
            continue
        instructions = getattr(agent, "instructions", "")
        described += [agent.name, instructions if isinstance(instructions, str) else ""]
        functions.append(getattr(agent, "handle", type(agent)))
        if isinstance(
            agent, Agent
        ):  # its `handle` is Handrail's own, so what the user wrote is in its options
            hooks = _hooks(agent)
            described += [
                agent.model.name,
                agent._settings,
                list(agent._menu.choices),
                list(map(name_of, hooks)),
            ]
            functions += hooks
    return digest_of([described, files_digest(_files_of(functions))])[:16]


def _hooks(agent: Agent) -> list[Callable[..., Any]]:
    guards = [*agent._input_guards.functions, *agent._output_guards.functions]
    return guards if isinstance(agent.instructions, str) else [agent.instructions, *guards]


def _files_of(functions: Iterable[Callable[..., Any]]) -> list[Path]:
    files = []
    for function in functions:
        with suppress(TypeError, OSError):  # typed at a prompt, it has no file
            files.append(Path(inspect.getfile(function)))
    return [file for file in files if file.is_file()]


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
        if flow._runner.dispatcher:
            raise InputError(f"The flow {name} has a dispatcher, but a comparison runs its flows itself.")
        found[name] = flow
    if not found:
        raise InputError("A comparison needs at least one flow.")
    return found
