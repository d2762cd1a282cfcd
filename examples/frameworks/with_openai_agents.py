"""An OpenAI Agents SDK agent whose refund goes through a gate. The model is scripted, so this needs no key."""

import asyncio
from uuid import uuid4

from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage
from agents.testing import assistant_message, function_call

from handrail import Gate, tool
from handrail.integrations.openai_agents import resume, tools


@tool(writes=True)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    return f"refunded {cents} cents on {order}"


class Scripted(Model):
    async def get_response(self, system_instructions, input, *_, **__):
        if "output" in input[-1]:
            reply = assistant_message(f"Result: {input[-1]['output']}")
        else:
            reply = function_call("refund", {"order": "A-17", "cents": 900}, call_id="call-1")
        return ModelResponse([reply], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


async def converse(store):
    gate, untraced = Gate([refund], store=store), RunConfig(tracing_disabled=True)
    agent = Agent("billing", model=Scripted(), tools=tools(gate, conversation=str(uuid4())))

    paused = await Runner.run(agent, "I was charged twice", run_config=untraced)
    for proposal in gate.pending():  # a person does this, in the inbox or with `handrail approve`
        await gate.aapprove(proposal.id, digest=proposal.digest, by="ops")
    print((await Runner.run(agent, await resume(paused.to_state()), run_config=untraced)).final_output)


def main(store="runs.db"):
    asyncio.run(converse(store))


if __name__ == "__main__":
    main()
