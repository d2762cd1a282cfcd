"""What is done about the calls in one reply.

Every read runs. The turn can then end in one way only: with all the writes as one proposal, or else with all the
delegations, or else with the first handoff. A call that is passed over gets a result that says so.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from handrail.agents.agent.conversation import Call, Conversation
from handrail.agents.agent.menu import Choice, Menu
from handrail.agents.agent.reads import Read, read_all
from handrail.concurrency.pace import Pace
from handrail.models.messages import Reply
from handrail.models.repair import InvalidReply
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import DecisionError, ToolError, WriteRefused
from handrail.protocol.results import AgentResult, HandoffRequest, TaskStatus, WriteRequest
from handrail.runtime.attempt import Attempt, current_attempt
from handrail.runtime.threads.withdrawing import withdraw_for
from handrail.text.failures import describe


class Withdrawal(NamedTuple):
    proposal_id: str


class News(NamedTuple):
    """What came of a call that has been dealt with. A refusal is no fault of the model's, so it is no repair."""

    text: str
    is_refusal: bool = False


Request = WriteRequest | HandoffRequest
Wish = Read | Request | Withdrawal | News | ToolError


class Step:
    def __init__(self, menu: Menu, talk: Conversation, reply: Reply) -> None:
        self._menu, self._talk, self._reply = menu, talk, reply

    async def take(self, pace: Pace, parallel_reads: int) -> AgentResult | None:
        """The end of the turn, or `None` if the model is to go on. An invalid call raises `InvalidReply`."""
        calls = self._talk.add_reply(self._reply)
        wishes = [self._wish(call, given) for call, given in zip(calls, self._reply.tool_calls, strict=True)]
        wishes = await self._with_withdrawals_and_checks(pace, wishes)
        results = iter(
            await read_all(pace, [wish for wish in wishes if isinstance(wish, Read)], parallel_reads)
        )
        endings: list[tuple[Call, Any]] = []
        problem, is_held = None, False
        for call, wish in zip(calls, wishes, strict=True):
            if isinstance(wish, Read):
                self._talk.add_result(call, next(results))
            elif isinstance(wish, News):
                self._talk.add_result(call, wish.text)
                is_held = is_held or wish.is_refusal
            elif isinstance(wish, ToolError):
                problem = str(wish)
                self._talk.add_result(call, f"Error: {problem}")
            else:
                endings.append((call, wish))
        if problem:
            for call, _ in endings:
                self._talk.add_result(call, "Not done, because another call was invalid. Make it again.")
            raise InvalidReply(problem)
        if is_held:  # the rest may have made sense only together with what was refused
            for call, _ in endings:
                self._talk.add_result(
                    call, "Not done, because another call was refused. Make it again if need be."
                )
            return None
        return self._end(endings) if endings else None

    async def _with_withdrawals_and_checks(self, pace: Pace, wishes: list[Wish]) -> list[Wish]:
        """Withdrawals go first, so that a write which replaces a waiting one is checked without it."""
        attempt = current_attempt()
        if attempt is None:
            return wishes
        wishes = [await _withdrawn(pace, attempt, w) if isinstance(w, Withdrawal) else w for w in wishes]
        return [await _vetted(pace, attempt, w) if isinstance(w, WriteRequest) else w for w in wishes]

    def _wish(self, call: Call, given: Call) -> Wish:
        """What a call asks for, or why it is invalid."""
        try:
            choice = self._choice(call["name"], given)
            arguments = choice.checked(call["arguments"])
            if choice.tool and choice.kind == "read":
                return Read(choice.tool, arguments)
            if choice.kind == "withdraw":
                return Withdrawal(str(arguments.get("proposal")))
            return self._request(choice, arguments)
        except ToolError as error:
            return error

    def _choice(self, name: str, given: Call) -> Choice:
        if problem := given.get("problem"):
            raise ToolError(problem)
        if not given.get("name"):
            raise ToolError("That is not valid JSON for an action.")
        if name not in self._menu.choices:
            yours = ", ".join(self._menu.choices) or "none"
            raise ToolError(f"{self._talk.agent} has no tool named {name}. Its tools are: {yours}.")
        if not isinstance(given.get("arguments") or {}, dict):
            raise ToolError(f"The arguments for {name} must be a JSON object.")
        return self._menu.choices[name]

    def _request(self, choice: Choice, arguments: dict[str, Any]) -> Request:
        if choice.tool:
            write = choice.tool.propose(**arguments)
            if self._talk.just_wrote(write):
                raise ToolError(f"This {choice.target} is already done. Do not repeat it.")
            return write
        if choice.kind == "handoff":
            return HandoffRequest(choice.target, str(arguments.get("reason") or "no reason given"))
        task = arguments.get("task")
        if not isinstance(task, str) or not task.strip():
            raise ToolError(f"Say in `task` what {choice.target} should do.")
        return HandoffRequest(choice.target, task, filter=partial(_give_task, task))

    def _end(self, endings: list[tuple[Call, Any]]) -> AgentResult:
        kinds = [self._menu.kind_of(call["name"]) for call, _ in endings]
        first = next(kind for kind in ("write", "delegate", "handoff") if kind in kinds)
        chosen = [ending for ending, kind in zip(endings, kinds, strict=True) if kind == first]
        if first == "handoff":
            return self._hand_off(*chosen[0], passed_over=chosen[1:])
        for (call, _), kind in zip(endings, kinds, strict=True):
            if kind != first:
                waited_for = chosen[0][0]["name"]
                self._talk.add_result(call, f"Not done: {waited_for} came first. Call it again if need be.")
        pause: Callable[..., AgentResult] = AgentResult.fan_out
        if first == "write":
            pause = partial(AgentResult.propose, reason=self._reply.text.strip())
        return pause(*(request for _, request in chosen), then=self._talk.agent)

    def _hand_off(
        self, call: Call, request: HandoffRequest, passed_over: list[tuple[Call, Any]]
    ) -> AgentResult:
        target = request.target_agent
        self._talk.add_result(call, f"Handed over. From here on you are {target}.")
        for other, unmet in passed_over:
            self._talk.add_result(other, f"Not done: only one handoff is possible, and it went to {target}.")
            request.reason += f" (also asked for, and not done: {unmet.target_agent})"
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=request)


async def _withdrawn(pace: Pace, attempt: Attempt, wish: Withdrawal) -> News:
    try:
        await withdraw_for(pace, attempt, wish.proposal_id)
    except DecisionError as error:
        return News(f"Not withdrawn: {error}", is_refusal=True)
    return News("Withdrawn. It will not be done.")


async def _vetted(pace: Pace, attempt: Attempt, write: WriteRequest) -> WriteRequest | News:
    for tool in attempt.tools:
        if tool.name == write.tool:
            try:
                await attempt.vet(pace, tool, write.arguments)
            except WriteRefused as refusal:
                return News(f"Refused: {describe(refusal)}", is_refusal=True)
    return write


def _give_task(task: str, context: HandoffContext) -> None:
    context.task_description = task
