import asyncio

import harness
from harness import ITEMS, REPLY, TASK, count_call

from handrail import (
    Agent,
    AgentResult,
    BaseAgent,
    Coordinator,
    HandoffRequest,
    Model,
    Reply,
    TaskStatus,
    tool,
)


class Scripted(Model):
    native_tools = True
    seconds = 0

    def generate(self, request):
        number = count_call()
        calls = [{"id": f"c{number}", "name": offer["name"], "arguments": {}} for offer in request.tools]
        return Reply("" if calls else REPLY, calls)

    async def agenerate(self, request):
        if self.seconds:
            await asyncio.sleep(self.seconds)
        return self.generate(request)


class Hop(BaseAgent):
    def __init__(self, name, following, model):
        super().__init__(name, [])
        self.following, self.model = following, model

    def handle(self, context):
        return self.pass_on(context, self.model.ask(self.history(context)))

    def history(self, context):
        if not context.conversation_history:
            context.conversation_history.append({"role": "user", "content": context.task_description})
        return context.conversation_history

    def pass_on(self, context, reply):
        context.conversation_history.append({"role": "assistant", "content": reply})
        if self.following is None:
            return AgentResult(TaskStatus.COMPLETED, reply)
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(self.following, "next"))


class AsyncHop(Hop):
    async def handle(self, context):
        return self.pass_on(context, await self.model.aask(self.history(context)))


def model_driven(name, following, model):
    return Agent(name, "Pass it on.", model=model, handoffs=[following] if following else [])


def team(make, hops, database, model=None):
    names = [f"a{n}" for n in range(hops)]
    agents = [make(*pair, model or Scripted()) for pair in zip(names, [*names[1:], None], strict=True)]
    return Coordinator(agents, hops, store=database)


def blocking(make):
    def build(hops, database):
        desk = team(make, hops, database)
        return lambda: desk.execute(TASK)

    return build


def asynchronous(hops, database):
    desk, loop = team(AsyncHop, hops, database), asyncio.new_event_loop()
    return lambda: loop.run_until_complete(desk.aexecute(TASK))


chains = {"plain": blocking(Hop), "async": asynchronous, "agent": blocking(model_driven)}


def sleeper():
    model = Scripted()
    model.seconds = harness.MODEL_SECONDS
    desk = team(AsyncHop, 5, None, model)
    return lambda: desk.aexecute(TASK)


def writer(folder):
    @tool(writes=True)
    def put(item: int) -> str:
        return harness.write(folder, item)

    class Proposer(BaseAgent):
        def handle(self, context):
            return AgentResult.propose(*map(put.propose, ITEMS))

    return Coordinator([Proposer("proposer", [], tools=[put])], store=folder / "runs.db")


def propose(folder):
    writer(folder).execute(TASK, run_id="r")


def approve(folder):
    desk = writer(folder)
    shown = desk.result("r").proposals[0]
    harness.start_together(folder)
    desk.approve(shown.id, digest=shown.digest)


def resume(folder):
    desk = writer(folder)
    # With neither a key nor a lookup, it stops at the unknown write for a person to look.
    for write in desk.resume("r").waiting_for:
        print("asked a person", flush=True)
        desk.resolve(write.id, str(write.arguments["item"]) in (folder / "landed").read_text().split())


harness.main(globals())
