import asyncio
import uuid

import harness
from agents import (
    Agent,
    Model,
    ModelResponse,
    RunConfig,
    Runner,
    RunState,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from agents.run_config import ToolExecutionConfig
from agents.testing import assistant_message, function_call
from harness import ITEMS, REPLY, TASK, count_call

set_tracing_disabled(True)


class Scripted(Model):
    def __init__(self, seconds=0):
        self.seconds = seconds

    async def get_response(
        self, system_instructions, input, model_settings, tools, output_schema, handoffs, *_, **__
    ):
        if self.seconds:
            await asyncio.sleep(self.seconds)
        number = count_call()
        if handoffs:
            output = [function_call(handoffs[0].tool_name, {}, call_id=f"c{number}")]
        elif tools and len(input) == 1:
            output = [function_call("put", {"item": item}, call_id=f"c{item}") for item in ITEMS]
        else:
            output = [assistant_message(REPLY)]
        return ModelResponse(output=output, usage=Usage(), response_id=None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


def first_of(hops, model):
    agent = None
    for n in reversed(range(hops)):
        agent = Agent(f"a{n}", instructions="Pass it on.", model=model, handoffs=[agent] if agent else [])
    return agent


def handoffs(hops, database):
    """Its SQLite session keeps the history only: a run cannot be resumed from it."""
    first, loop = first_of(hops, Scripted()), asyncio.new_event_loop()

    def run():
        session = SQLiteSession(uuid.uuid4().hex, database) if database else None
        loop.run_until_complete(Runner.run(first, TASK, max_turns=100, session=session))
        if session:
            session.close()

    return run


chains = {"agent": handoffs}


def sleeper():
    first = first_of(5, Scripted(harness.MODEL_SECONDS))
    return lambda: Runner.run(first, TASK)


def writer(folder):
    @function_tool(needs_approval=True)
    def put(item: int) -> str:
        return harness.write(folder, item)

    return Agent("proposer", model=Scripted(), tools=[put])


def propose(folder):
    (folder / "state.json").write_text(Runner.run_sync(writer(folder), TASK).to_state().to_string())


def approve(folder):
    """The saved state is all that the SDK itself offers to resume from."""
    agent = writer(folder)
    harness.start_together(folder)
    state = asyncio.run(RunState.from_string(agent, (folder / "state.json").read_text()))
    for request in state.get_interruptions():
        state.approve(request)
    in_order = RunConfig(tool_execution=ToolExecutionConfig(max_function_tool_concurrency=1))
    asyncio.run(Runner.run(agent, state, run_config=in_order))


resume = approve

harness.main(globals())
