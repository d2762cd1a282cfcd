"""The model-driven agent and its loop."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from handrail.agents.agent.conversation import Conversation
from handrail.agents.agent.menu import Menu, Named
from handrail.agents.agent.step import Step
from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.models.base import Model, output_schema, parse_output, unusable
from handrail.models.messages import ModelRequest, Reply
from handrail.models.names import load_model
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import InputError, ModelError
from handrail.protocol.history import Item
from handrail.protocol.policies import Policy
from handrail.protocol.report import describe_chain
from handrail.protocol.results import AgentResult
from handrail.runtime.agent import BaseAgent
from handrail.runtime.tools import Tool


class Agent(BaseAgent):
    """Instructions, a model, and what the model may do. `model` is a `Model` or the name of one.

    Read tools run as the model calls them. Its calls of write tools become a proposal, and it goes on once that
    is decided. It may pass the task for good to one of `handoffs`, or have one of `delegates` do a part and
    report back: both list agents or their names. `output` is the type of its answer. A turn fails after
    `max_steps` replies, or when a reply is still invalid after the model's `repairs`.
    """

    def __init__(
        self,
        name: str,
        instructions: str,
        *,
        model: Model | str,
        capabilities: Iterable[str] = (),
        tools: Iterable[Tool] = (),
        handoffs: Iterable[str | Named] = (),
        output: Any = str,
        delegates: Iterable[str | Named] = (),
        description: str = "",
        max_steps: int = 20,
        on_failure: Policy | None = None,
        timeout: float | None = None,
    ) -> None:
        super().__init__(name, capabilities, description, tools, on_failure, timeout=timeout)
        if not isinstance(instructions, str):
            raise InputError(f"The instructions of {name} must be text, not {type(instructions).__name__}.")
        if not isinstance(model, Model | str):
            raise InputError(
                f"The model of {name} must be a Model or a name. Wrap a client in FunctionModel."
            )
        if type(max_steps) is not int or max_steps < 1:
            raise InputError(f"max_steps must be a whole number from 1 up, not {max_steps!r}.")
        self.instructions, self.output, self.max_steps = instructions, output, max_steps
        self.model = load_model(model) if isinstance(model, str) else model
        self._schema = None if output is str else output_schema(output)
        self._menu = Menu(name, self.tools, handoffs, delegates)

    def handle(self, context: HandoffContext) -> AgentResult:
        return finish(self._take_turn(Blocking(), context))

    async def ahandle(self, context: HandoffContext) -> AgentResult:
        """The same turn on the caller's event loop, as `aexecute` takes it."""
        if type(self).handle is not Agent.handle:
            result: AgentResult = await Cooperative().call(partial(self.handle, context))
            return result
        return await self._take_turn(Cooperative(), context)

    async def _take_turn(self, pace: Pace, context: HandoffContext) -> AgentResult:
        talk = Conversation(self.name, self.instructions, context, self._menu)
        correction: list[Item] = []
        invalid = 0
        for _ in range(self.max_steps):
            request = ModelRequest(
                talk.prompt() + correction, self.model.max_tokens, self._schema, self._menu.offers
            )
            reply = await self.model._reply(pace, request)
            problem, correction = unusable(reply, request), []
            if reply.cut_off:
                raise self._gave_up(context, f"got no usable reply from {self.model.name}: {problem}")
            if reply.tool_calls:
                step = Step(self._menu, talk, reply)
                if result := await step.take(pace):
                    return result
                problem = step.problem
            else:
                try:
                    return self._complete(talk, reply, problem)
                except InputError as error:
                    problem, correction = str(error), _correction(reply, str(error))
            invalid = invalid + 1 if problem else 0
            if invalid > self.model.repairs:
                cause = f"got no valid reply from {self.model.name} in {invalid} tries: {problem}"
                raise self._gave_up(context, cause)
        raise self._gave_up(context, f"did not finish in {self.max_steps} steps (max_steps)")

    def _complete(self, talk: Conversation, reply: Reply, problem: str | None) -> AgentResult:
        if problem:
            raise InputError(problem)
        output = reply.text if self.output is str else parse_output(reply.text, self.output)
        talk.add_reply(reply)
        return AgentResult(talk.final_status(), output)

    def _gave_up(self, context: HandoffContext, cause: str) -> ModelError:
        chain = describe_chain(context.handoff_chain or [self.name])
        return ModelError(f"{self.name} {cause.rstrip('.')}. The chain was: {chain}.")


def _correction(reply: Reply, problem: str) -> list[Item]:
    """For the next request only: the history keeps no invalid answer."""
    return [
        {"role": "assistant", "content": reply.text.strip() or "(nothing)"},
        {"role": "user", "content": f"That answer is invalid: {problem}. Give a corrected one."},
    ]
