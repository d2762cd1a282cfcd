"""The model-driven agent: what it is made of, and how its turn begins."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any

from handrail.agents.agent.conversation import Conversation
from handrail.agents.agent.guards import Guard, Guards, call_hook
from handrail.agents.agent.menu import Menu, Named
from handrail.agents.agent.turn import ModelTurn
from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.models.base import Model
from handrail.models.names import load_model
from handrail.models.outputs import output_schema
from handrail.models.settings import ModelSettings, checked_settings
from handrail.models.streaming import current_listener, listening
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import InputError
from handrail.protocol.policies import Policy
from handrail.protocol.results import AgentResult, TaskStatus
from handrail.runtime.agent import BaseAgent
from handrail.runtime.attempt import current_attempt
from handrail.runtime.signatures import from_run_keys, parameters_of
from handrail.runtime.tools import Tool

Instructions = str | Callable[..., str | Awaitable[str]]


class Agent(BaseAgent):
    """Instructions, a model, and what the model may do. `model` is a `Model` or the name of one.

    `instructions` is text, or a function of the context that returns it. Read tools run as the model calls them,
    `parallel_reads` at a time. Its calls of write tools become a proposal, and it goes on once that is decided.
    It may pass the task for good to one of `handoffs`, or have one of `delegates` do a part and report back: both
    list agents or their names. `output` is the type of its answer. Each guard is a function of the task or the
    answer that returns `None`, `SendBack` or `Stop`. A turn fails after `max_steps` replies, or when a reply is
    still invalid after the model's `repairs`.
    """

    _delegates_by_model = True

    def __init__(
        self,
        name: str,
        instructions: Instructions,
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
        settings: ModelSettings | None = None,
        parallel_reads: int = 1,
        input_guards: Iterable[Guard] = (),
        output_guards: Iterable[Guard] = (),
    ) -> None:
        super().__init__(name, capabilities, description, tools, on_failure, timeout=timeout)
        _check_instructions(name, instructions)
        if not isinstance(model, Model | str):
            raise InputError(
                f"The model of {name} must be a Model or a name. Wrap a client in FunctionModel."
            )
        for option, count in (("max_steps", max_steps), ("parallel_reads", parallel_reads)):
            if type(count) is not int or count < 1:
                raise InputError(f"{option} must be a whole number from 1 up, not {count!r}.")
        if output is not str:
            output_schema(output)  # raises if it is not a type of JSON data
        self.instructions, self.output = instructions, output
        self.max_steps, self.parallel_reads = max_steps, parallel_reads
        self.model = load_model(model) if isinstance(model, str) else model
        self._settings = checked_settings(settings)
        self._input_guards = Guards(name, "input", input_guards)
        self._output_guards = Guards(name, "answer", output_guards)
        self._menu = Menu(name, self.tools, handoffs, delegates)

    def check_team(self, members: Mapping[str, Any]) -> None:
        self._menu.meet(members)

    def handle(self, context: HandoffContext) -> AgentResult:
        return finish(self._take_turn(Blocking(), context))

    async def ahandle(self, context: HandoffContext) -> AgentResult:
        """The same turn on the caller's event loop, as `aexecute` takes it."""
        if type(self).handle is not Agent.handle:
            result: AgentResult = await Cooperative().call(partial(self.handle, context))
            return result
        return await self._take_turn(Cooperative(), context)

    async def _take_turn(self, pace: Pace, context: HandoffContext) -> AgentResult:
        if self._input_guards.functions:
            for text in self._new_input(context):
                if objection := await self._input_guards.objection(pace, text, context):
                    return AgentResult(TaskStatus.REJECTED, objection)
        instructions = await self._instructions_for(pace, context)
        attempt = current_attempt()
        if attempt and attempt.agent != self.name:  # another agent is using this one as a function
            attempt = None
        menu = self._menu.beside(attempt.waiting if attempt else ())
        turn = ModelTurn(
            pace=pace,
            context=context,
            talk=Conversation(self.name, instructions, context, menu),
            menu=menu,
            model=self.model,
            settings=self._settings,
            output=self.output,
            guards=self._output_guards,
            max_steps=self.max_steps,
            parallel_reads=self.parallel_reads,
        )
        with listening((attempt and attempt.listener()) or current_listener.get()):
            return await turn.take()

    def _new_input(self, context: HandoffContext) -> list[str]:
        """The task, unless the agent goes on after a pause of its own, and a person's answer if there is one."""
        outcome = context.outcome
        if outcome is None:
            return [context.task_description]
        if outcome.answer is not None:
            return [context.task_description, outcome.answer]
        replies = (item for item in reversed(context.conversation_history) if item["role"] == "assistant")
        last: dict[str, Any] = next(replies, {})
        paused_here = last.get("name") == self.name and last.get("tool_calls")
        return [] if paused_here else [context.task_description]

    async def _instructions_for(self, pace: Pace, context: HandoffContext) -> str:
        if isinstance(self.instructions, str):
            return self.instructions
        text = await call_hook(pace, self.instructions, context)
        if not isinstance(text, str):
            raise InputError(f"The instructions of {self.name} must return text, not {type(text).__name__}.")
        return text


def _check_instructions(agent: str, instructions: Instructions) -> None:
    if isinstance(instructions, str):
        return
    if not callable(instructions):
        kind = type(instructions).__name__
        raise InputError(f"The instructions of {agent} must be text or a function, not {kind}.")
    from_run = from_run_keys(instructions)
    if next(iter(parameters_of(instructions)), None) in (None, *from_run):
        raise InputError(f"The instructions of {agent} must take the context as their first argument.")
