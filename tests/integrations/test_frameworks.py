"""The same conversations on each real framework, with a scripted model.

The model makes the call that the user's message spells out, always with the same id, and then repeats its result.
"""

import asyncio
import json
from importlib import import_module
from typing import Annotated

import pytest

from handrail import FromRun, Gate, ToolError, tool
from handrail.approval import Allow, Deny

PAUSED = object()


class LangGraph:
    def __init__(self, gate, conversation, **options):
        from langchain_core.messages import AIMessage
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.prebuilt import ToolNode, tools_condition

        def model(state):
            last = state["messages"][-1]
            if last.type == "tool":
                return {"messages": [AIMessage(last.content)]}
            name, arguments = json.loads(last.content)
            return {"messages": [AIMessage("", tool_calls=[{"id": "c", "name": name, "args": arguments}])]}

        self.module = import_module("handrail.integrations.langgraph")
        graph = StateGraph(MessagesState).add_node(model)
        graph.add_node("tools", ToolNode(self.module.tools(gate, **options))).add_edge("tools", "model")
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition)
        self.agent, self.config = (
            graph.compile(InMemorySaver()),
            {"configurable": {"thread_id": conversation}},
        )

    def say(self, text):
        result = self.agent.invoke({"messages": [text]}, self.config)
        self.saved = self.agent.get_state(self.config)
        return self._answer(result)

    def resume(self):
        command = self.module.resume(self.saved.interrupts)
        return self._answer(asyncio.run(self.agent.ainvoke(command, self.saved.config)))

    def _answer(self, result):
        return PAUSED if "__interrupt__" in result else result["messages"][-1].content


class PydanticAI:
    def __init__(self, gate, conversation, **options):
        from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel

        def model(messages, info):
            last = messages[-1].parts[-1]
            if last.part_kind == "tool-return":
                return ModelResponse([TextPart(last.model_response_str())])
            return ModelResponse([ToolCallPart(*json.loads(last.content), tool_call_id="c")])

        self.module, self.gate, self.history = import_module("handrail.integrations.pydantic_ai"), gate, []
        tools = self.module.tools(gate, **options)
        self.agent = Agent(FunctionModel(model), tools=tools, output_type=[str, DeferredToolRequests])

    def say(self, text):
        result = asyncio.run(self.agent.run(text, message_history=self.history))
        self.history, self.requests = result.all_messages(), result.output
        return result.output if isinstance(result.output, str) else PAUSED

    def resume(self):
        if results := self.module.results(self.gate, self.requests, timeout=0):
            return asyncio.run(
                self.agent.run(message_history=self.history, deferred_tool_results=results)
            ).output
        return PAUSED


class OpenAIAgents:
    def __init__(self, gate, conversation, **options):
        import agents
        from agents.testing import assistant_message, function_call

        class Scripted(agents.Model):
            stream_response = None

            async def get_response(self, system_instructions, input, *_, **__):
                if "output" in input[-1]:
                    return agents.ModelResponse(
                        [assistant_message(input[-1]["output"])], agents.Usage(), None
                    )
                call = function_call(*json.loads(input[-1]["content"]), call_id="c")
                return agents.ModelResponse([call], agents.Usage(), None)

        agents.set_tracing_disabled(True)
        self.sdk, self.module = agents, import_module("handrail.integrations.openai_agents")
        tools = self.module.tools(gate, conversation=lambda wrapper: wrapper.context["id"], **options)
        self.agent, self.context = agents.Agent("a", model=Scripted(), tools=tools), {"id": conversation}

    def say(self, text):
        result = asyncio.run(self.sdk.Runner.run(self.agent, text, context=self.context))
        self.saved = result.to_state().to_string()
        return PAUSED if result.interruptions else result.final_output

    def resume(self):
        async def go_on():
            state = await self.module.resume(
                await self.sdk.RunState.from_string(self.agent, self.saved), timeout=0
            )
            return (await self.sdk.Runner.run(self.agent, state)).final_output if state else PAUSED

        return asyncio.run(go_on())


@pytest.fixture
def landed():
    return []


@pytest.fixture
def gate(tmp_path, landed):
    @tool(writes=True)
    def refund(cents: int, config: str = "") -> str:
        landed.append(cents)
        return f"refunded {cents}"

    @tool
    def whose(customer: Annotated[str, FromRun("customer")]) -> str:
        return customer

    rules = [
        Allow("refund", when=lambda write: write.arguments["cents"] < 10),
        Deny("refund", when=lambda write: write.arguments["cents"] > 1000, reason="Too much."),
    ]
    return Gate([refund, whose], store=tmp_path / "runs.db", approval=rules)


each_framework = pytest.mark.parametrize("framework", [LangGraph, PydanticAI, OpenAIAgents])


def refund(cents):
    return json.dumps(["refund", {"cents": cents, "config": "a name that LangChain uses"}])


@each_framework
def test_resuming_decides_nothing_and_a_state_resumed_twice_writes_once(framework, gate, landed):
    agent = framework(gate, "one", by="agent-7")
    assert (agent.say(refund(900)), agent.resume(), agent.resume(), landed) == (PAUSED, PAUSED, PAUSED, [])
    (proposal,) = gate.pending()
    assert gate.approve(proposal.id, digest=proposal.digest).by == "agent-7"
    assert (agent.resume(), agent.resume(), landed) == ("refunded 900", "refunded 900", [900])


@each_framework
def test_the_model_is_told_of_a_rejection_and_of_an_edit(framework, gate, landed):
    rejected, edited = framework(gate, "one"), framework(gate, "two")
    assert [agent.say(refund(900)) for agent in (rejected, edited)] == [PAUSED, PAUSED]
    first, second = gate.pending()
    gate.reject(first.id, "It was paid back already.")
    second = gate.edit(second.id, {"cents": 500})
    gate.approve(second.id, digest=second.digest)
    assert "It was paid back already." in rejected.resume()
    assert json.loads(edited.resume())["a_person_changed_the_arguments_to"]["cents"] == 500
    assert landed == [500]


@each_framework
def test_what_needs_no_person_does_not_pause(framework, gate, landed):
    agent = framework(gate, "one", metadata=lambda context: {"customer": "c-9"})
    assert agent.say(refund(5)) == "refunded 5"
    assert "Too much." in agent.say(refund(5000))
    assert "cents" in agent.say(refund("many"))
    assert agent.say('["whose", {}]') == "c-9"
    assert landed == [5]


@pytest.mark.parametrize("framework", [LangGraph, PydanticAI])
def test_a_call_id_that_the_provider_uses_again_is_a_new_call(framework, gate, landed):
    agent = framework(gate, "one")
    assert ([agent.say(refund(5)), agent.say(refund(5))], landed) == (["refunded 5"] * 2, [5, 5])


def test_missing_metadata_is_the_programs_fault_and_not_told_to_the_model(gate):
    with pytest.raises(ToolError, match="'customer'"):
        LangGraph(gate, "one").say('["whose", {}]')


@pytest.mark.parametrize("name", ["langgraph", "openai_agents", "pydantic_ai"])
def test_the_example(name, tmp_path, capsys):
    import_module(f"frameworks.with_{name}").main(tmp_path / "runs.db")
    assert capsys.readouterr().out.endswith("Result: refunded 900 cents on A-17\n")
