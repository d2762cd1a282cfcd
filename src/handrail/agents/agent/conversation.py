"""One turn's view of the history: what is added to it, and the prompt that is made of it."""

from typing import Any

from handrail.agents.agent import outcomes
from handrail.agents.agent.menu import Kind, Menu, portable
from handrail.models.calls import Call
from handrail.models.messages import Reply
from handrail.models.schemas import text_of
from handrail.protocol import history
from handrail.protocol.attachments import separated
from handrail.protocol.context import HandoffContext, Outcome
from handrail.protocol.data import digest_of, to_json
from handrail.protocol.history import Item
from handrail.protocol.proposals import supplied_arguments
from handrail.protocol.results import TaskStatus, WriteRequest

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
                {"role": "user", "content": f"Results so far: {text_of(to_json(results, 'results'))}"}
            )
        if waiting := self._menu.waiting_told():
            opening.append({"role": "user", "content": waiting})
        if not any(map(self._is_task, self._items)):
            opening.append(self._task)
        items = _results_after_calls(history.as_prompt(self._items))
        return opening + [self._as_shown(item) if "private" in item else item for item in items]

    def add_reply(self, reply: Reply) -> list[Call]:
        """Returns its calls, with ids that no other call has and in a shape that any provider takes back."""
        taken = {call.get("id") for earlier in self._items for call in earlier.get("tool_calls") or ()}
        calls = []
        for call in reply.tool_calls:
            call_id, arguments = text_of(call.get("id")), call.get("arguments")
            while not call_id or call_id in taken:
                call_id = f"call_{digest_of([call_id, call, len(self._items)])[:12]}"
            taken.add(call_id)
            name = portable(text_of(call.get("name")) or "invalid")
            calls.append(
                {"id": call_id, "name": name, "arguments": arguments if type(arguments) is dict else {}}
            )
        item: Item = {"role": "assistant", "content": reply.text, "name": self.agent}
        if calls:
            item["tool_calls"] = calls
        if reply.private:
            item["private"] = reply.private
        self._items.append(item)
        return calls

    def add_result(self, call: Call, result: Any) -> None:
        result, attached = separated(result)
        text = "null" if result is None else text_of(result)
        if len(text) > LONGEST_RESULT:
            text = f"{text[:LONGEST_RESULT]}\n[{len(text) - LONGEST_RESULT:,} more characters are left out]"
        content = [text, *attached] if attached else text
        self._items.append(
            {"role": "tool", "content": content, "tool_call_id": call["id"], "name": call["name"]}
        )

    def just_wrote(self, request: WriteRequest) -> bool:
        return any(
            (write.state, write.tool, supplied_arguments(write))
            == ("written", request.tool, request.arguments)
            for write in self._outcome.writes
        )

    def final_status(self) -> TaskStatus:
        """Whatever the model says, a turn that follows a proposal of which nothing was written is no success."""
        writes = self._outcome.writes
        if not writes:  # the proposal may have been another agent's
            return self._context._standing.unmet or TaskStatus.COMPLETED
        if any(write.state == "written" for write in writes):
            return TaskStatus.COMPLETED
        return TaskStatus.EXPIRED if self._outcome.decision == "expired" else TaskStatus.REJECTED

    def _catch_up(self) -> None:
        """Put in what has happened since the model last spoke."""
        outcome, items = self._outcome, self._items
        if outcome.writes:
            calls = self._open_calls("write")
            asked = [self._menu.as_proposed(call["name"], call["arguments"]) for call in calls]
            self._report(calls, outcomes.of_writes(outcome, asked, self._context._standing.by_rule))
        elif outcome.branches:
            self._report(self._open_calls("delegate"), outcomes.of_branches(outcome))
        elif outcome.answer is None and not self._task_is_told():
            items.append(dict(self._task))
        if error := self._context.last_error:
            items.append({"role": "user", "content": f"An earlier attempt failed: {error}"})
        if items and items[-1]["role"] == "assistant":
            items.append({"role": "user", "content": "Go on with your part of the task."})

    def _task_is_told(self) -> bool:
        """The same words from before the task was set are another message, as when a customer says "yes" twice."""
        earlier = self._context._standing.earlier_items
        if earlier is None:  # a context that no run has made
            # For the first agent only the last item can be the task. After a handoff, any can.
            is_first_agent = len(self._context.handoff_chain) <= 1
            earlier = max(len(self._items) - 1, 0) if is_first_agent else 0
        return any(map(self._is_task, self._items[earlier:]))

    def _report(self, calls: list[Call], told: list[outcomes.Told]) -> None:
        if len(calls) == len(told):
            for call, (_, result) in zip(calls, told, strict=True):
                self.add_result(call, result)
        else:  # the calls are out of the window, or the pause was another agent's
            lines = (f"Result of {subject}: {result}" for subject, result in told)
            self._items.append({"role": "user", "content": "\n".join(lines)})

    def _open_calls(self, kind: Kind) -> list[Call]:
        """The calls that this agent paused on."""
        if self._context._standing.interrupted:  # the chat has moved on, so the outcome is news
            return []
        answered = {item.get("tool_call_id") for item in self._items}
        last: Item = next((item for item in reversed(self._items) if item.get("tool_calls")), {})
        calls = last["tool_calls"] if last.get("name") == self.agent else []
        return [
            call for call in calls if call["id"] not in answered and self._menu.kind_of(call["name"]) == kind
        ]

    def _is_task(self, item: Item) -> bool:
        return history.says(item, self._task["content"])

    def _as_shown(self, item: Item) -> Item:
        """Another agent's thoughts are signed for its own instructions and tools."""
        if item.get("name") != self.agent:
            return {key: value for key, value in item.items() if key != "private"}
        return item


def _results_after_calls(items: list[Item]) -> list[Item]:
    """A write's result is recorded after the pause, when other things may have been said in between."""
    called_at: dict[str, tuple[int, int]] = {}
    places = []
    for position, item in enumerate(items):
        for number, call in enumerate(item.get("tool_calls") or (), 1):
            called_at[call["id"]] = position, number
        places.append(called_at.get(item.get("tool_call_id", ""), (position, 0)))
    return [items[position] for position in sorted(range(len(items)), key=places.__getitem__)]
