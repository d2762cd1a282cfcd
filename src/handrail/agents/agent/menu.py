"""What an agent's model may call, under names that every provider takes."""

from __future__ import annotations

import copy
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal, Protocol

from handrail.agents.agent.tool_schemas import plain_schema, unstringified
from handrail.models.actions import FINAL, HANDOFF
from handrail.models.schemas import Schema, holding
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError, ToolError
from handrail.protocol.events import Waiting
from handrail.runtime.tools import Tool, check_bound

Kind = Literal["read", "write", "delegate", "handoff", "withdraw"]
WITHDRAW = "withdraw_proposal"
_LONGEST_NAME = 64
_ALIKE = 0.8  # the share of letters in common: one slip in a name of six letters is above it


class Named(Protocol):
    """An agent, or a coordinator that is listed as one."""

    name: str
    description: str


@dataclass(frozen=True)
class Choice:
    kind: Kind
    target: str
    """The real name of the tool or agent."""
    parameters: Schema
    """What the model is told of its arguments."""
    tool: Tool | None = None

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Arguments that fit the tool, or `ToolError`. Models often send a list or an object as a string."""
        if self.tool is None:
            return arguments
        try:
            self.tool.signature.validate_supplied(arguments)
        except ToolError:
            arguments = unstringified(arguments, self.parameters, self.parameters.get("$defs", {}))
            self.tool.signature.validate_supplied(arguments)
        return arguments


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
        self._offers: dict[str, dict[str, Any]] = {}
        self._known_by_name: list[str] = []
        """The choices of an agent that was listed by its name alone."""
        self._waiting: Sequence[Waiting] = ()
        for tool in tools:
            check_bound(tool)
            parameters = tool.schema if tool.signature.is_plain else plain_schema(tool.schema)
            choice = Choice("write" if tool.writes else "read", tool.name, parameters, tool)
            self._add(tool.name, choice, tool.description)
        self._add_agents(delegates, "delegate", "ask_", "task")
        self._add_agents(handoffs, "handoff", HANDOFF, "reason")

    @property
    def offers(self) -> list[dict[str, Any]]:
        return list(self._offers.values())

    def beside(self, waiting: Sequence[Waiting]) -> Menu:
        """The menu for a turn of a thread in which these proposals wait. The model may withdraw those not approved."""
        if not waiting:
            return self
        menu = copy.copy(self)
        menu.choices, menu._offers, menu._waiting = dict(self.choices), dict(self._offers), waiting
        if (ids := [told.id for told in waiting if not told.approved]) and WITHDRAW not in self.choices:
            choice = Choice("withdraw", WITHDRAW, holding("proposal", {"type": "string", "enum": ids}))
            about = "Take back a proposal that is waiting, if the customer no longer wants it or wants it changed."
            menu._add(WITHDRAW, choice, about)
        return menu

    def waiting_told(self) -> str:
        if not self._waiting:
            return ""
        own = {choice.target for choice in self.choices.values() if choice.kind == "write"}
        lines = ["These proposals are waiting, and are not done yet. Do not propose them again:"]
        for told in self._waiting:
            state = "approved, and not finished" if told.approved else "waiting for approval"
            # An agent without the tool may be one from which a handoff's filter hides just such details.
            writes = told.writes if own.issuperset(told.tools) else ", ".join(told.tools)
            lines.append(f"- {told.id} ({state}): {writes}")
        return "\n".join(lines)

    def kind_of(self, name: str) -> Kind | None:
        return self.choices[name].kind if name in self.choices else None

    def as_proposed(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """A write's arguments with defaults filled in, so that those do not look like a person's edit."""
        choice = self.choices[name]
        try:
            return choice.tool.propose(**choice.checked(arguments)).arguments if choice.tool else arguments
        except ToolError:  # the tool has changed since
            return arguments

    def meet(self, members: Mapping[str, Named]) -> None:
        """Check its agents against the team that it has joined, and describe those that were only named."""
        targets = {choice.target for choice in self.choices.values() if choice.tool is None}
        unlisted = [name for name in members if name != self._owner and name not in targets]
        for offered, choice in self.choices.items():
            if choice.tool:
                continue
            by_name = offered in self._known_by_name
            if choice.target not in members:
                self._report_missing(choice.target, unlisted if by_name else [], members)
            elif by_name:
                about = members[choice.target].description
                self._offers[offered] = {**self._offers[offered], "description": _invitation(choice, about)}

    def _report_missing(self, target: str, might_be: list[str], members: Iterable[str]) -> None:
        """A misspelt name is an error. An agent that serves several teams may well lack a target in one."""
        problem = f"{self._owner} may pass work to {target!r}, but there is no agent of that name."
        if meant := next((name for name in might_be if _is_misspelling(target, name)), None):
            raise InputError(f"{problem} Did you mean {meant!r}?")
        advice = f"The agents are: {', '.join(members)}. A turn that chooses it will fail."
        warnings.warn(f"{problem} {advice}", stacklevel=1)

    def _add_agents(self, listed: Iterable[str | Named], kind: Kind, prefix: str, field: str) -> None:
        for agent in [listed] if isinstance(listed, str) else listed:
            if isinstance(agent, str):
                name, about = agent, ""
                self._known_by_name.append(portable(prefix + name))
            elif hasattr(agent, "can_handle"):
                name, about = agent.name, agent.description
            else:
                raise InputError(f"{agent!r}, given to {self._owner}, is neither an agent nor a name.")
            choice = Choice(kind, name, holding(field, {"type": "string"}))
            self._add(prefix + name, choice, _invitation(choice, about))

    def _add(self, name: str, choice: Choice, description: str) -> None:
        offered = portable(name)
        if offered in self.choices or offered == FINAL:
            raise InputError(f"The model of {self._owner} would have two tools named {offered}: rename one.")
        self.choices[offered] = choice
        self._offers[offered] = {
            "name": offered,
            "description": description.strip(),
            "parameters": choice.parameters,
        }


def _invitation(choice: Choice, about: str) -> str:
    if choice.kind == "delegate":
        return f"Give {choice.target} a task, and get its result. {about}".strip()
    return f"Hand the task over to {choice.target}. {about}".strip()


def _is_misspelling(given: str, name: str) -> bool:
    """Names that differ in a number, such as `tier_1` and `tier_2`, are meant to differ."""
    same_numbers = re.findall(r"\d+", given) == re.findall(r"\d+", name)
    return same_numbers and SequenceMatcher(None, given.casefold(), name.casefold()).ratio() > _ALIKE


def portable(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not re.match(r"[A-Za-z_]", plain):
        plain = f"_{plain}"
    if len(plain) <= _LONGEST_NAME and name.isascii():
        return plain
    return f"{plain[: _LONGEST_NAME - 9]}_{digest_of(name)[:8]}"
