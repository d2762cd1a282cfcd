"""What an agent's model may call, under names that every provider takes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from handrail.models.actions import FINAL, HANDOFF
from handrail.models.schemas import holding
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError, ToolError
from handrail.runtime.tools import Tool

Kind = Literal["read", "write", "delegate", "handoff"]
_LONGEST_NAME = 64


class Named(Protocol):
    """An agent, or a coordinator that is listed as one."""

    name: str
    description: str


@dataclass(frozen=True)
class Choice:
    kind: Kind
    target: str
    """The real name of the tool or agent."""
    tool: Tool | None = None


class Menu:
    def __init__(
        self,
        owner: str,
        tools: Iterable[Tool],
        handoffs: Iterable[str | Named],
        delegates: Iterable[str | Named],
    ) -> None:
        self._owner = owner
        self.choices: dict[str, Choice] = {}
        self.offers: list[dict[str, Any]] = []
        for tool in tools:
            choice = Choice("write" if tool.writes else "read", tool.name, tool)
            self._add(tool.name, choice, tool.description, tool.schema)
        for name, about in self._agents(delegates):
            text = f"Give {name} a task, and get its result. {about}"
            self._add(f"ask_{name}", Choice("delegate", name), text, holding("task", {"type": "string"}))
        for name, about in self._agents(handoffs):
            text = f"Hand the task over to {name}. {about}"
            reason = holding("reason", {"type": "string"})
            self._add(HANDOFF + name, Choice("handoff", name), text, reason)

    def kind_of(self, name: str) -> Kind | None:
        return self.choices[name].kind if name in self.choices else None

    def as_proposed(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """A write's arguments with defaults filled in, so that those do not look like a person's edit."""
        tool = self.choices[name].tool
        try:
            return tool.propose(**arguments).arguments if tool else arguments
        except ToolError:  # the tool has changed since
            return arguments

    def _add(self, name: str, choice: Choice, description: str, parameters: dict[str, Any]) -> None:
        offered = portable(name)
        if offered in self.choices or offered == FINAL:
            raise InputError(f"The model of {self._owner} would have two tools named {offered}: rename one.")
        self.choices[offered] = choice
        self.offers.append({"name": offered, "description": description.strip(), "parameters": parameters})

    def _agents(self, listed: Iterable[str | Named]) -> list[tuple[str, str]]:
        found = []
        for agent in [listed] if isinstance(listed, str) else listed:
            if not isinstance(agent, str) and not hasattr(agent, "can_handle"):
                raise InputError(f"{agent!r}, given to {self._owner}, is neither an agent nor a name.")
            found.append((agent, "") if isinstance(agent, str) else (agent.name, agent.description))
        return found


def portable(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not re.match(r"[A-Za-z_]", plain):
        plain = f"_{plain}"
    if len(plain) <= _LONGEST_NAME and name.isascii():
        return plain
    return f"{plain[: _LONGEST_NAME - 9]}_{digest_of(name)[:8]}"
