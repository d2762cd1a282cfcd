"""The form in which a proposal is edited. Its fields come from the schemas of the writes' tools."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response

from handrail import Coordinator, InputError, Write
from handrail.host.coordinators import tool_of
from handrail.host.editing import Field, fields_of
from handrail.protocol.data import encode
from handrail.protocol.proposals import supplied_arguments
from handrail.web.rendering import link, page


class EditForm:
    """An input is named by its place, as in `2.0.1`: write 2, its first argument, and that one's second member."""

    def __init__(self, desk: Coordinator, proposal_id: str, without: list[int], back: str) -> None:
        self.proposal = desk.proposal(proposal_id)
        self.without, self.back = without, back
        # The writes of one proposal that have the same tool have the same schema, and each look reads the run.
        one_of_each = {write.tool: write.id for write in self.proposal.writes}
        self._tools = {name: tool_of(desk, write_id) for name, write_id in one_of_each.items()}
        self.fields = [fields_of(write, self._tools[write.tool].schema) for write in self.proposal.writes]
        self.typed: Mapping[str, str] = {}
        self.problems: dict[str, str] = {}
        """By the name of the input, or under `all`."""

    def page(self, request: Request) -> Response:
        return page(request, "edit.html", 422 if self.problems else 200, form=self)

    def review_link(self, proposal_id: str) -> str:
        return with_choice(f"/proposals/{proposal_id}", self.without, self.back)

    def changes(self, typed: Mapping[str, str]) -> dict[str, dict[str, Any]]:
        """As `Coordinator.edit` takes them. Whatever cannot be read is put among `problems`."""
        self.typed, changes = typed, {}
        for number, (write, fields) in enumerate(zip(self.proposal.writes, self.fields, strict=True), 1):
            if changed := self._changed(fields, str(number), f"Write {number}, "):
                changes[write.id] = changed
        if not changes and not self.problems:
            self.problems["all"] = "Nothing was changed. Change a value, or go back to the proposal."
        return changes

    def refuse(self, changes: dict[str, dict[str, Any]], error: Exception) -> None:
        """Note why the edit was refused, with the write that it is about if the tool's own types can tell."""
        changed = [(n, write) for n, write in enumerate(self.proposal.writes, 1) if write.id in changes]
        culprits = [
            n for n, write in changed if len(changed) == 1 or not self._fits(write, changes[write.id])
        ]
        self.problems["all"] = f"Write {culprits[0]}: {error}" if culprits else str(error)

    def _fits(self, write: Write, changes: dict[str, Any]) -> bool:
        try:
            return bool(self._tools[write.tool].propose(**supplied_arguments(write) | changes))
        except InputError:
            return False

    def _changed(self, fields: list[Field], place: str, label: str) -> dict[str, Any]:
        values = {f.name: self._value(f, f"{place}.{at}", label + f.name) for at, f in enumerate(fields)}
        return {f.name: values[f.name] for f in fields if encode(values[f.name]) != encode(f.value)}

    def _value(self, field: Field, name: str, label: str) -> Any:
        if field.kind == "object":
            is_left_out = field.optional and f"{name}-none" in self.typed
            return None if is_left_out else field.value | self._changed(field.members, name, f"{label}.")
        text = self.typed.get(name, field.text)
        if field.optional and field.text and not text:
            return None
        try:
            return field.read(text)
        except InputError as error:
            self.problems[name] = f"{label}: {error}."
            return field.value


def with_choice(path: str, without: list[int], back: str) -> str:
    """A link that keeps which writes were unticked, and the page to go back to."""
    for number in without:
        path = link(path, without=number)
    return link(path, back=back)
