"""Lists the public API and the command line, one fact a line. `make surface` saves the list."""

import dataclasses
import inspect
from enum import Enum
from importlib import import_module

import typer

import handrail
from handrail.cli import build
from handrail.journal.base import RunSummary
from handrail.models.settings import ModelSettings
from handrail.protocol.budget import CallUsage, Usage
from handrail.protocol.proposals import Decision
from handrail.runtime.decisions import Signed
from handrail.runtime.gate import CallOptions, GateOptions
from handrail.runtime.starting import RunOptions

MODULES = [
    "handrail",
    "handrail.agents.plans",
    "handrail.agents.reflection",
    "handrail.agents.routing",
    "handrail.approval",
    "handrail.apps.study",
    "handrail.apps.support",
    "handrail.cluster",
    "handrail.compare",
    "handrail.connectors",
    "handrail.connectors.caldav",
    "handrail.connectors.mcp",
    "handrail.integrations.langgraph",
    "handrail.integrations.openai_agents",
    "handrail.integrations.pydantic_ai",
    "handrail.otel",
    "handrail.testing",
    "handrail.web",
]
# Users never import these, but they read their fields on what they are given.
RETURNED = {
    "RunResult.usage": Usage,
    "RunResult.usage.by_call[]": CallUsage,
    "Proposal.decision": Decision,
    "Coordinator.runs()": RunSummary,
}
# What each `**` takes.
KEYWORDS = {
    "Coordinator **options": RunOptions.__annotations__,
    "Coordinator **signed": Signed.__annotations__,
    "Gate **options": GateOptions.__annotations__,
    "Gate.submit **options": CallOptions.__annotations__,
    "Model.ask **settings": [*ModelSettings.__annotations__, "repairs", "watch"],
}


def signature(function):
    """Names, kinds and simple defaults. Annotations are left out, because their text varies between Pythons."""

    def plain(parameter):
        simple = parameter.default is parameter.empty or isinstance(
            parameter.default, str | int | float | None
        )
        return parameter.replace(annotation=parameter.empty, default=parameter.default if simple else ...)

    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([plain(p) for p in parameters if p.name != "self"])).replace(
        "Ellipsis", "..."
    )


def members(name, kind):
    if issubclass(kind, Enum):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in kind)
        return
    if issubclass(kind, Exception):
        yield f"{name} is a {', '.join(base.__name__ for base in kind.__bases__)}"
        return
    fields = getattr(kind, "model_fields", None) or getattr(kind, "__struct_fields__", None)
    if fields:
        yield f"{name} has {', '.join(fields)}"
    else:
        yield f"{name}{signature(kind)}"
    public = [base for base in kind.__mro__[1:] if getattr(handrail, base.__name__, None) is base]
    if public:
        yield f"{name} is a {public[0].__name__}"
    ours = {key for base in kind.__mro__ if base.__module__.startswith("handrail") for key in vars(base)}
    ours -= set(dir(public[0])) if public else set()
    taken = (
        {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else fields or ()
    )
    for key in sorted(key for key in ours if not key.startswith(("_", "model_")) and key not in taken):
        value = getattr(kind, key)
        yield f"{name}.{key}{signature(value) if inspect.isfunction(value) or inspect.ismethod(value) else ''}"


def api():
    for module in map(import_module, MODULES):
        for key in sorted(module.__all__):
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            if inspect.isclass(value):
                yield from members(name, value)
            else:
                yield f"{name}{signature(value) if callable(value) else ''}"
    for name, kind in RETURNED.items():
        properties = [key for key, value in vars(kind).items() if isinstance(value, property)]
        yield from (f"handrail.{name} has {key}" for key in [*kind.__dataclass_fields__, *properties])
    for name, keys in KEYWORDS.items():
        yield from (f"handrail.{name} takes {key}" for key in keys)


def commands(command=None, name="handrail"):
    """Each command's name, with the spellings of its arguments and options."""
    command = command or typer.main.get_command(build())
    yield (
        name,
        [word for parameter in command.params for word in (*parameter.opts, *parameter.secondary_opts)],
    )
    for key, below in sorted(getattr(command, "commands", {}).items()):
        yield from commands(below, f"{name} {key}")


def lines():
    return [*api(), *(f"$ {name} {' '.join(words)}" for name, words in commands())]


if __name__ == "__main__":
    print(*lines(), sep="\n")
