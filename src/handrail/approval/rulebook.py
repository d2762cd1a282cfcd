"""One coordinator's rules, and which of them apply to a write."""

import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase

from handrail.approval.rules import Allow, Deny, ProposedWrite, Require, Rule
from handrail.protocol.errors import InputError
from handrail.text import failures

Rules = Iterable[Rule] | str | os.PathLike[str]
"""The rules themselves, or the path of a TOML file."""


@dataclass(slots=True)
class Matches:
    """The rules that apply to one write."""

    allows: list[Allow] = field(default_factory=list)
    requires: list[Require] = field(default_factory=list)
    denies: list[Deny] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """A sentence for each condition that gave no answer."""


class Rulebook:
    """With `tools_may_change`, as behind a gateway, a rule that names no known tool is only a warning."""

    def __init__(self, rules: Rules, *, tools_may_change: bool = False) -> None:
        self._tools_may_change = tools_may_change
        # Sorted, so that the order in which they were written shows in nothing that is recorded.
        self._rules = sorted(_listed(rules), key=lambda rule: rule.name)
        self._by_tool: dict[str, list[Rule]] = {}

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def check_tools(self, write_tools: Collection[str], whose: str = "this team") -> None:
        """A misspelt name in a `Deny` or a `Require` would leave the real tool unguarded."""
        for rule in self._rules:
            if any(_names(rule, tool) for tool in write_tools):
                continue
            close = get_close_matches(rule.tool, write_tools, n=20, cutoff=0)
            problem = (
                f"The rule '{rule.name}' names {rule.tool!r}, which is no write tool of {whose}. "
                f"The write tools are: {', '.join(close) or 'none'}."
            )
            if not self._tools_may_change and not set(rule.tool) & set("*?["):
                raise InputError(problem)
            warnings.warn(problem, stacklevel=4)

    def match(self, write: ProposedWrite) -> Matches:
        """A condition that raises, or gives no boolean, never allows, and makes its `Require` or `Deny` apply."""
        found = Matches()
        for rule in self._naming(write.tool):
            try:
                applies = _holds(rule, write)
            except Exception as error:
                found.faults.append(f"The condition of '{rule.name}' failed: {failures.describe(error)}.")
                applies = not isinstance(rule, Allow)
            if not applies:
                continue
            if isinstance(rule, Allow):
                found.allows.append(rule)
            elif isinstance(rule, Require):
                found.requires.append(rule)
            elif isinstance(rule, Deny):
                found.denies.append(rule)
        return found

    def _naming(self, tool: str) -> list[Rule]:
        if tool not in self._by_tool:
            self._by_tool[tool] = [rule for rule in self._rules if _names(rule, tool)]
        return self._by_tool[tool]


def rulebook_of(approval: Rules | None) -> Rulebook | None:
    if approval is None or isinstance(approval, Rulebook):
        return approval
    return Rulebook(approval)


def _names(rule: Rule, tool: str) -> bool:
    return tool == rule.tool or fnmatchcase(tool, rule.tool)


def _holds(rule: Rule, write: ProposedWrite) -> bool:
    if rule.when is None:
        return True
    answer = rule.when(write)
    if type(answer) is not bool:
        raise TypeError(f"it gave {type(answer).__name__}, where True or False is needed")
    return answer


def _listed(rules: object) -> list[Rule]:
    if isinstance(rules, str | os.PathLike):
        from handrail.approval.file import read_rules

        return read_rules(rules)
    if not isinstance(rules, Iterable):
        raise InputError(f"approval must be a list of rules or the path of a TOML file, not {rules!r}.")
    listed = list(rules)
    for rule in listed:
        if not isinstance(rule, Allow | Require | Deny):
            raise InputError(f"{rule!r} is not a rule: list instances of Allow, Require or Deny.")
    return listed
