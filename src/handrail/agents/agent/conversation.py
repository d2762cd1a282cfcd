"""One turn's view of the history: what is added to it, and the prompt that is made of it."""

from typing import Any

from handrail.agents.agent import outcomes
from handrail.agents.agent.menu import Kind, Menu, portable
from handrail.models.messages import Reply
from handrail.models.schemas import as_text
from handrail.protocol import history
from handrail.protocol.context import HandoffContext, Outcome
from handrail.protocol.data import digest_of, to_json
from handrail.protocol.history import Item
from handrail.protocol.results import TaskStatus, WriteRequest

Call = dict[str, Any]
LONGEST_RESULT = 50_000


class Conversation:
    """It only appends, so the journal stores each item once, whatever the window has left out."""

    def __init__(self, agent: str, instructions: str, context: HandoffContext, menu: Menu) -> None:
        self.agent, self._instructions, self._context, self._menu = agent, instructions, context, menu
        self._items = context.conversation_history
        self._outcome = context.outcome or Outcome()
        self._task = {"role": "user", "content": context.task_description}
        self._catch_up()

    def prompt(self) -> list[Item]:
        opening = [{"role": "system", "content": self._instructions}] if self._instructions else []
        if results := self._context.intermediate_results:
            opening.append(
                {"role": "user", "content": f"Results so far: {as_text(to_json(results, 'results'))}"}
            )
        if not any(map(self._is_task, self._items)):
            opening.append(self._task)
        items = _results_after_calls(history.paired(history.checked(self._items)))
        return opening + [self._as_shown(item) for item in items]

    def add_reply(self, reply: Reply) -> list[Call]:
        """Returns its calls, with ids that no other call has and in a shape that any provider takes back."""
        item: Item = {"role": "assistant", "content": reply.text, "name": self.agent}
        taken = {call.get("id") for earlier in self._items for call in earlier.get("tool_calls") or ()}
        calls = []
        for call in reply.tool_calls:
            call_id, arguments = as_text(call.get("id")), call.get("arguments")
            while not call_id or call_id in taken:
                call_id = f"call_{digest_of([call_id, call, len(self._items)])[:12]}"
            taken.add(call_id)
            name = portable(as_text(call.get("name")) or "invalid")
            calls.append(
                {"id": call_id, "name": name, "arguments": arguments if type(arguments) is dict else {}}
            )
        self._items.append(item | {k: v for k, v in (("tool_calls", calls), ("private", reply.private)) if v})
        return calls

    def add_result(self, call: Call, result: Any) -> None:
        text = "null" if result is None else as_text(result)
        if len(text) > LONGEST_RESULT:
            text = f"{text[:LONGEST_RESULT]}\n[{len(text) - LONGEST_RESULT:,} more characters are left out]"
        self._items.append(
            {"role": "tool", "content": text, "tool_call_id": call["id"], "name": call["name"]}
        )

    def just_wrote(self, request: WriteRequest) -> bool:
        return any(
            (write.state, write.tool, write.arguments) == ("written", request.tool, request.arguments)
            for write in self._outcome.writes
        )

    def final_status(self) -> TaskStatus:
        """Whatever the model says, a turn that follows a proposal of which nothing was written is no success."""
        writes = self._outcome.writes
        if not writes or any(write.state == "written" for write in writes):
            return TaskStatus.COMPLETED
        return TaskStatus.EXPIRED if self._outcome.decision == "expired" else TaskStatus.REJECTED

    def _catch_up(self) -> None:
        """Put in what has happened since the model last spoke."""
        outcome, items = self._outcome, self._items
        if outcome.writes:
            calls = self._open_calls("write", [write.tool for write in outcome.writes])
            self._report(calls, outcomes.of_writes(outcome, calls and self._asked(calls)), outcome.writes)
        elif outcome.branches:
            calls = self._open_calls("delegate", None)
            self._report(calls, outcomes.of_branches(outcome), outcome.branches)
        elif outcome.answer is None:
            # At the start of a run, the same words further up belong to an earlier conversation.
            earlier = items[-1:] if len(self._context.handoff_chain) <= 1 else items
            if not any(map(self._is_task, earlier)):
                items.append(dict(self._task))
        if error := self._context.last_error:
            items.append({"role": "user", "content": f"An earlier attempt failed: {error}"})
        handed_over = not (outcome.writes or outcome.branches)
        if items and (items[-1]["role"] == "assistant" or (handed_over and items[-1]["role"] == "tool")):
            items.append({"role": "user", "content": f"You are {self.agent}. Do your part of the task."})

    def _open_calls(self, kind: Kind, targets: list[str] | None) -> list[Call]:
        """The calls that this agent paused on, unless they are out of the window or the pause was another's."""
        answered = {item.get("tool_call_id") for item in self._items}
        last: Item = next((item for item in reversed(self._items) if item.get("tool_calls")), {})
        calls = [call for call in last.get("tool_calls", ()) if call["id"] not in answered]
        if last.get("name") != self.agent or any(self._menu.kind_of(call["name"]) != kind for call in calls):
            return []
        named = [self._menu.choices[call["name"]].target for call in calls]
        return (
            calls
            if named == targets or (targets is None and len(calls) == len(self._outcome.branches))
            else []
        )

    def _asked(self, calls: list[Call]) -> list[dict[str, Any]]:
        return [outcomes.as_proposed(self._menu.choices[c["name"]].tool, c["arguments"]) for c in calls]

    def _report(self, calls: list[Call], results: list[str], subjects: list[Any]) -> None:
        for call, result in zip(calls, results, strict=False):
            self.add_result(call, result)
        if not calls:
            lines = (
                f"{outcomes.title(subject)}: {result}"
                for subject, result in zip(subjects, results, strict=True)
            )
            self._items.append({"role": "user", "content": "\n".join(lines)})

    def _is_task(self, item: Item) -> bool:
        return bool(item["role"] == "user" and item["content"] == self._task["content"])

    def _as_shown(self, item: Item) -> Item:
        """Another agent's thoughts are signed for its own instructions and tools."""
        if "private" in item and item.get("name") != self.agent:
            return {key: value for key, value in item.items() if key != "private"}
        return item


def _results_after_calls(items: list[Item]) -> list[Item]:
    """A write's result is recorded after the pause, when other things may have been said in between."""
    called_at: dict[str, tuple[int, int]] = {}
    places = []
    for position, item in enumerate(items):
        calls = enumerate(item.get("tool_calls") or (), 1)
        called_at |= {call["id"]: (position, number) for number, call in calls}
        places.append(called_at.get(item.get("tool_call_id", ""), (position, 0)))
    return [item for _, item in sorted(zip(places, items, strict=True), key=lambda pair: pair[0])]
