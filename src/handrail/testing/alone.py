"""One turn of one agent, with no coordinator."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from handrail.concurrency.pace import Blocking, finish
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import to_json
from handrail.protocol.errors import InputError
from handrail.protocol.results import AgentResult
from handrail.runtime.agent import BaseAgent
from handrail.runtime.tools import Mocks, mocks


def run_agent(
    agent: BaseAgent, task: str | HandoffContext, *, tools: Mapping[str, Any] | None = None, **fields: Any
) -> AgentResult:
    """Take one turn, plain or async, and return what the agent returned. Its exceptions are not caught.

    `fields` are those of the context, such as `intermediate_results` or `outcome`. Pass a context of your own to
    see what the agent changes in it. `tools` replaces read tools by name, with a function or a fixed result.
    The `metadata` that the context starts with fills the `FromRun` parameters of read tools.
    """
    context = task if isinstance(task, HandoffContext) else HandoffContext(task, **fields)
    context.handoff_chain = context.handoff_chain or [agent.name]
    functions = {
        name: mock if callable(mock) else partial(_constant, mock) for name, mock in (tools or {}).items()
    }
    if strangers := functions.keys() - {tool.name for tool in agent.tools if not tool.writes}:
        raise InputError(f"{agent.name} has no read tool named {', '.join(sorted(strangers))}.")
    token = mocks.set(Mocks(functions, to_json(context.metadata, "metadata")))
    try:
        result = finish(Blocking().call(partial(agent.handle, context)))
    finally:
        mocks.reset(token)
    if not isinstance(result, AgentResult):
        raise InputError(f"{agent.name} returned {type(result).__name__} instead of an AgentResult.")
    # What could not cross a handoff should fail here too.
    context.to_dict()
    to_json(result.output, "output")
    to_json(result.handoff_request and result.handoff_request.context_updates, "context_updates")
    return result


def _constant(value: Any, /, **_: Any) -> Any:
    return value
