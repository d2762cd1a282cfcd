"""Each place where an agent, a tool or a model hands a value to Handrail, as one agent that does so."""

from typing import Any

from kit import done

from handrail import (
    AgentResult,
    BaseAgent,
    Coordinator,
    FunctionModel,
    HandoffRequest,
    Reply,
    TaskStatus,
    WriteRefused,
    note,
    tool,
)


class Giver(BaseAgent):
    """Hands `value` over in the place that the task names."""

    value = None

    def __init__(self):
        def read(given: Any = None) -> Any:
            return self.act()

        def write(given: Any = None) -> Any:
            return self.act()

        self.read, self.write = tool(read, retries=0), tool(write, writes=True)
        self.model = FunctionModel(lambda request: self.act())
        super().__init__("giver", [], tools=[self.read, self.write])

    def handle(self, context):
        self.act = lambda: "fine"
        if len(context.handoff_chain) > 1:
            return done()
        return getattr(self, f"as_{context.task_description}")(context, self.value) or done()

    def _next_call_gives(self, value):
        self.act = lambda: value

    def _next_call_raises(self, error):
        def act():
            raise error

        self.act = act

    # From an agent.

    def as_output(self, context, value):
        return done(value)

    def as_metadata(self, context, value):
        context.metadata["given"] = value

    def as_history(self, context, value):
        context.conversation_history.append({"role": "user", "content": value})

    def as_handoff(self, context, value):
        return AgentResult.fan_out(HandoffRequest("giver", "why", {"given": value}), output=value)

    def as_branch_output(self, context, value):
        return AgentResult.fan_out(HandoffRequest("echo", "why"))

    def as_handoff_reason(self, context, value):
        return AgentResult.fan_out(HandoffRequest("giver", value))

    def as_note(self, context, value):
        note("given", value)

    def as_note_name(self, context, value):
        note(value, 1)

    def as_question(self, context, value):
        return AgentResult.ask_person(value)

    def as_reason(self, context, value):
        return AgentResult.propose(self.write.propose(), reason=value)

    def as_failure(self, context, value):
        return AgentResult(TaskStatus.FAILED, error=value)

    def as_exception(self, context, value):
        raise ValueError(value)

    def as_read_argument(self, context, value):
        self.read(value)

    def as_write_argument(self, context, value):
        return AgentResult.propose(self.write.propose(value))

    def as_prompt(self, context, value):
        self.model.ask([{"role": "user", "content": value}])

    # From a tool.

    def as_result(self, context, value):
        self._next_call_gives(value)
        self.read()

    def as_read_error(self, context, value):
        error = OSError(value)
        error.status = error.retry_after = value
        self._next_call_raises(error)
        self.read()

    def as_receipt(self, context, value):
        self._next_call_gives(value)
        return AgentResult.propose(self.write.propose())

    def as_refusal(self, context, value):
        self._next_call_raises(WriteRefused(value))
        return AgentResult.propose(self.write.propose())

    # From a model.

    def as_reply(self, context, value):
        self._next_call_gives(value)
        self.model.ask("Well?")

    def as_reply_text(self, context, value):
        self._next_call_gives(Reply(value, model=value))
        self.model.ask("Well?")

    def as_token_count(self, context, value):
        self._next_call_gives(Reply("Yes.", input_tokens=value, output_tokens=1))
        self.model.ask("Well?")

    def as_cost(self, context, value):
        self._next_call_gives(Reply("Yes.", cost=value))
        self.model.ask("Well?")

    def as_tool_call(self, context, value):
        self._next_call_gives(Reply("Yes.", [{"id": "1", "name": "read", "arguments": {"given": value}}]))
        self.model.ask("Well?")


class Echo(BaseAgent):
    """A branch, whose output is wrapped in the output of its run."""

    def __init__(self, giver):
        super().__init__("echo", [])
        self._giver = giver

    def handle(self, context):
        return done(self._giver.value)


PLACES = [name.removeprefix("as_") for name in vars(Giver) if name.startswith("as_")]


def build(store):
    giver = Giver()
    return Coordinator([giver, Echo(giver)], name="giver", store=store)
