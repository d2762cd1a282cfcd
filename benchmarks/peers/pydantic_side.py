import asyncio

import harness
from dbos import DBOS, SetWorkflowID
from harness import ITEMS, REPLY, TASK, count_call
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelResponse,
    TextPart,
    ToolCallPart,
)
from pydantic_ai.durable_exec.dbos import DBOSDurability
from pydantic_ai.models.function import FunctionModel


def scripted(seconds=0):
    async def reply(messages, info):
        if seconds:
            await asyncio.sleep(seconds)
        count_call()
        if info.function_tools and len(messages) == 1:
            return ModelResponse([ToolCallPart("put", {"item": item}, f"c{item}") for item in ITEMS])
        return ModelResponse([TextPart(REPLY)])

    return FunctionModel(reply)


def relay(hops, model, durable=False):
    """Its programmatic hand-off: each agent is given the history of the one before."""
    agents = [
        Agent(
            model,
            name=f"a{n}",
            instructions="Pass it on.",
            capabilities=[DBOSDurability()] if durable else [],
        )
        for n in range(hops)
    ]

    async def run():
        history = None
        for agent in agents:
            history = (await agent.run(TASK, message_history=history)).all_messages()

    return run


def launch(database):
    DBOS(
        config={
            "name": "peer",
            "system_database_url": f"sqlite:///{database}",
            "log_level": "ERROR",
            "enable_otlp": False,
        }
    )
    DBOS.launch()


def hand_offs(hops, database):
    run, loop = relay(hops, scripted(), durable=bool(database)), asyncio.new_event_loop()
    if database:
        run = DBOS.workflow()(run)
        launch(database)
    return lambda: loop.run_until_complete(run())


chains = {"agent": hand_offs}


def sleeper():
    return relay(5, scripted(harness.MODEL_SECONDS))


def writer(folder):
    """On DBOS, where each write is a step."""
    durability = DBOSDurability(parallel_execution_mode="sequential")
    agent = Agent(
        scripted(), name="proposer", output_type=[str, DeferredToolRequests], capabilities=[durability]
    )

    @agent.tool_plain(requires_approval=True)
    @DBOS.step()
    async def put(item: int) -> str:
        return harness.write(folder, item)

    @DBOS.workflow()
    async def ask():
        return (await agent.run(TASK)).all_messages()

    @DBOS.workflow()
    async def send(history):
        approvals = DeferredToolResults(approvals={f"c{item}": True for item in ITEMS})
        await agent.run(message_history=history, deferred_tool_results=approvals)

    launch(folder / "runs.db")
    return ask, send


async def as_workflow(name, workflow, *arguments):
    """A fixed workflow id is DBOS's way to have a thing happen once."""
    with SetWorkflowID(name):
        return await workflow(*arguments)


def propose(folder):
    asyncio.run(as_workflow("ask", writer(folder)[0]))


def approve(folder):
    _, send = writer(folder)
    history = DBOS.retrieve_workflow("ask").get_result()
    harness.start_together(folder)
    asyncio.run(as_workflow("send", send, history))


def resume(folder):
    writer(folder)  # launching recovers the workflow
    DBOS.retrieve_workflow("send").get_result()


harness.main(globals())
