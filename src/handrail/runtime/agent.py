"""The base class of agents."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import InputError
from handrail.protocol.policies import Policy, check_policy
from handrail.protocol.results import AgentResult
from handrail.runtime.tools import Tool


class BaseAgent(ABC):
    """A specialist. Write `handle`, plain or async, and keep state in the context rather than on `self`.

    `capabilities` are the task types that it takes. `timeout` is the seconds that one turn may last.
    An agent may also have an async `ahandle`, which `aexecute` then uses instead.
    """

    always_needs_person = False
    """Set it, and no `Allow` rule lets what this agent proposes go alone."""
    _delegates_by_model = False
    """Whether its fan-outs are a model's delegations, which would go round in a circle for as long as they may."""

    def __init__(
        self,
        name: str,
        capabilities: Iterable[str],
        description: str = "",
        tools: Iterable[Tool] = (),
        on_failure: Policy | None = None,
        *,
        timeout: float | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"An agent needs a name, and {name!r} is not one.")
        check_policy(on_failure, f"on_failure of {name}")
        if timeout is not None and not timeout > 0:
            raise InputError(f"The timeout of {name} must be above 0 seconds.")
        self.name = name
        self.capabilities = [capabilities] if isinstance(capabilities, str) else list(capabilities)
        self.description = description
        self.tools = tuple(tools)
        self.on_failure = on_failure
        self.timeout = timeout
        for position, tool in enumerate(self.tools):
            if not isinstance(tool, Tool):
                raise InputError(f"{tool!r}, given to {name}, is not a tool: decorate it with @tool.")
            if any(tool.name == other.name for other in self.tools[:position]):
                raise InputError(f"{name} has two tools named {tool.name}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {self.capabilities!r})"

    def can_handle(self, task_type: str) -> bool:
        return task_type in self.capabilities

    def check_team(self, members: Mapping[str, Any]) -> None:  # noqa: B027 - most agents have nothing to check
        """Called as a coordinator is built, with its members by name. Raise `InputError` if one is missing."""

    @abstractmethod
    def handle(self, context: HandoffContext) -> AgentResult | Awaitable[AgentResult]:
        """Take one turn, and return what comes next."""
