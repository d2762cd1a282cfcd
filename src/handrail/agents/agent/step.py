"""What is done about the calls in one reply.

Every read runs. The turn can then end in one way only: with all the writes as one proposal, or else with all the
delegations, or else with the first handoff. A call that is passed over gets a result that says so.
"""

from functools import partial
from typing import Any, NamedTuple

from handrail.agents.agent.conversation import Conversation
from handrail.agents.agent.menu import Choice, Kind, Menu
from handrail.agents.agent.reads import Read, read_all
from handrail.concurrency.pace import Pace
from handrail.models.actions import HANDED_OVER
from handrail.models.calls import NOT_AN_ACTION, Call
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
"""What one call asks for, or what has already come of it."""


class Ending(NamedTuple):
    """A call that would end the turn: a write, a delegation or a handoff."""

    call: Call
    request: Any


class Step:
    def __init__(self, menu: Menu, talk: Conversation, reply: Reply) -> None:
        self._menu, self._talk, self._reply = menu, talk, reply

    async def take(self, pace: Pace, parallel_reads: int) -> AgentResult | None:
        """The end of the turn, or `None` if the model is to go on. An invalid call raises `InvalidReply`."""
        calls = self._talk.add_reply(self._reply)
        wishes = [self._wish(call, given) for call, given in zip(calls, self._reply.tool_calls, strict=True)]
        wishes = await self._with_withdrawals_and_checks(pace, wishes)
        reads = [wish for wish in wishes if isinstance(wish, Read)]
        endings = self._tell_results(calls, wishes, await read_all(pace, reads, parallel_reads))
        if problems := [str(wish) for wish in wishes if isinstance(wish, ToolError)]:
            self._pass_over(endings, "Not done, because another call was invalid. Make it again.")
            raise InvalidReply(problems[-1])
        if any(isinstance(wish, News) and wish.is_refusal for wish in wishes):
            # The rest may have made sense only together with what was refused.
            self._pass_over(endings, "Not done, because another call was refused. Make it again if need be.")
            return None
        return self._end(endings) if endings else None

    def _tell_results(self, calls: list[Call], wishes: list[Wish], read_results: list[Any]) -> list[Ending]:
        """Give a result to each call that has been dealt with, and return the others."""
        results = iter(read_results)
        endings = []
        for call, wish in zip(calls, wishes, strict=True):
            if isinstance(wish, Read):
                self._talk.add_result(call, next(results))
            elif isinstance(wish, News):
                self._talk.add_result(call, wish.text)
            elif isinstance(wish, ToolError):
                self._talk.add_result(call, f"Error: {wish}")
            else:
                endings.append(Ending(call, wish))
        return endings

    def _pass_over(self, endings: list[Ending], why: str) -> None:
        for ending in endings:
            self._talk.add_result(ending.call, why)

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
            raise ToolError(NOT_AN_ACTION)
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

    def _end(self, endings: list[Ending]) -> AgentResult:
        if writes := self._choose("write", endings):
            return AgentResult.propose(*writes, reason=self._reply.text.strip(), then=self._talk.agent)
        if delegations := self._choose("delegate", endings):
            return AgentResult.fan_out(*delegations, then=self._talk.agent)
        return self._hand_off(*endings)

    def _choose(self, kind: Kind, endings: list[Ending]) -> list[Any]:
        """The requests of this kind. If there are any, the calls of other kinds are passed over."""
        chosen = [ending for ending in endings if self._menu.kind_of(ending.call["name"]) == kind]
        if chosen:
            others = [ending for ending in endings if self._menu.kind_of(ending.call["name"]) != kind]
            self._pass_over(
                others, f"Not done: {chosen[0].call['name']} came first. Call it again if need be."
            )
        return [ending.request for ending in chosen]

    def _hand_off(self, first: Ending, *others: Ending) -> AgentResult:
        request: HandoffRequest = first.request
        target = request.target_agent
        self._talk.add_result(first.call, f"{HANDED_OVER} From here on you are {target}.")
        self._pass_over(list(others), f"Not done: only one handoff is possible, and it went to {target}.")
        for other in others:
            request.reason += f" (also asked for, and not done: {other.request.target_agent})"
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
