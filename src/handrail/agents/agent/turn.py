"""One turn of a model-driven agent: ask the model and act on its reply, until a reply ends the turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from handrail.agents.agent.conversation import Conversation
from handrail.agents.agent.guards import Guards
from handrail.agents.agent.menu import Menu
from handrail.agents.agent.step import Step
from handrail.concurrency.pace import Pace
from handrail.models.base import Model
from handrail.models.messages import ModelRequest, Reply
from handrail.models.outputs import output_schema, parse_output
from handrail.models.repair import InvalidReply, NoValidReply, until_valid, unusable
from handrail.models.streaming import current_listener, listening
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import InputError, ModelError
from handrail.protocol.history import Item
from handrail.protocol.report import describe_chain
from handrail.protocol.results import AgentResult, Proposing


@dataclass(kw_only=True)
class ModelTurn:
    pace: Pace
    context: HandoffContext
    talk: Conversation
    menu: Menu
    model: Model
    settings: Mapping[str, Any]
    output: Any
    guards: Guards
    max_steps: int
    parallel_reads: int

    _steps: int = field(default=0, init=False)
    _has_spoken: bool = field(default=False, init=False)
    _request: ModelRequest = field(init=False)
    _text_answer: str | None = field(default=None, init=False)

    async def take(self) -> AgentResult:
        if not self.guards.functions:
            return await self._until_it_ends()
        # A reader must not see an answer that a guard may yet refuse, so it comes in one piece, at the end.
        with listening(None):
            result = await self._until_it_ends()
        if self._text_answer and (listener := current_listener.get()):
            listener.text(self._text_answer)
        if isinstance(result.pause, Proposing):  # guards see answers only, so not the words beside a call
            result.pause = replace(result.pause, quiet=True)
        return result

    async def _until_it_ends(self) -> AgentResult:
        try:
            while True:
                if result := await until_valid(self._ask, self._act_on, self.model.repairs, self.model.name):
                    return result
        except NoValidReply as error:
            cause = f"got no valid reply from {error.model} in {error.tries} tries: {error.problem}"
            raise self._gave_up(cause) from None

    async def _ask(self, correction: list[Item]) -> Reply:
        if self._steps == self.max_steps:
            raise self._gave_up(f"did not finish in {self.max_steps} steps (max_steps)")
        self._steps += 1
        if self._has_spoken and (listener := current_listener.get()):
            listener.reset()  # what was said beside a call was not the answer
        self._has_spoken = False
        schema = None if self.output is str else output_schema(self.output)
        prompt = self.talk.prompt() + correction
        self._request = self.model._request_with_settings(prompt, schema, self.menu.offers, self.settings)
        return await self.model._reply(self.pace, self._request)

    async def _act_on(self, reply: Reply) -> AgentResult | None:
        """The end of the turn, or `None` if the model is to go on."""
        problem = unusable(reply, self._request)
        if reply.cut_off:
            raise self._gave_up(f"got no usable reply from {self.model.name}: {problem}")
        if problem:
            raise _sent_back(reply, problem)
        if reply.tool_calls:
            ending = await Step(self.menu, self.talk, reply).take(self.pace, self.parallel_reads)
            self._has_spoken = bool(reply.text)
            return ending
        return await self._answer(reply)

    async def _answer(self, reply: Reply) -> AgentResult:
        try:
            answer = reply.text if self.output is str else parse_output(reply.text, self.output)
        except InputError as error:
            raise _sent_back(reply, str(error)) from None
        if objection := await self.guards.objection(self.pace, answer, self.context):
            raise _sent_back(reply, objection)
        self.talk.add_reply(reply)
        if self.output is str:
            self._text_answer = answer
        return AgentResult(self.talk.final_status(), answer)

    def _gave_up(self, cause: str) -> ModelError:
        chain = describe_chain(self.context.handoff_chain or [self.talk.agent])
        return ModelError(f"{self.talk.agent} {cause.rstrip('.')}. The chain was: {chain}.")


def _sent_back(reply: Reply, problem: str) -> InvalidReply:
    """The correction is for the next request only, so the history keeps no invalid answer."""
    correction = [
        {"role": "assistant", "content": reply.text.strip() or "(nothing)"},
        {"role": "user", "content": f"That answer is invalid: {problem.rstrip('.')}. Give a corrected one."},
    ]
    return InvalidReply(problem, correction)
