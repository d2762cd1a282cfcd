"""A planner, a coder and a tester, with failure policies: retry the coder once, then escalate to a senior.

The models are scripted, so this runs at once. `handrail.load_model()` gives a real one.
"""

import ast

from pydantic import BaseModel

from handrail import AgentResult, BaseAgent, Coordinator, Escalate, HandoffRequest, Retry, TaskStatus, tool
from handrail.testing import ScriptedModel


class Plan(BaseModel):
    function: str
    steps: list[str]


@tool
def functions_in(source: str) -> list[str]:
    """Parse Python source, without running it, and list the functions that it defines."""
    return [node.name for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]


class Planner(BaseAgent):
    model = ScriptedModel([Plan(function="double", steps=["take a number", "multiply it by two"])])

    def handle(self, context):
        plan = self.model.ask(context.task_description, output=Plan)
        request = HandoffRequest("coder", "it is planned")
        return AgentResult(TaskStatus.HANDED_OFF, plan, handoff_request=request)


class Coder(BaseAgent):
    def __init__(self, name, model, on_failure=None):
        super().__init__(name, ["code"], tools=[functions_in], on_failure=on_failure)
        self.model = model

    def handle(self, context):
        failure = f"\nThe last try failed: {context.last_error}" if context.last_error else ""
        source = self.model.ask(f"Write Python for: {context.intermediate_results['planner']}{failure}")
        functions_in(source)  # raises on a syntax error, which fails the turn
        request = HandoffRequest("tester", "it parses", {"source": source})
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=request)


class Tester(BaseAgent):
    def handle(self, context):
        wanted = context.intermediate_results["planner"]["function"]
        source = context.intermediate_results["source"]
        if wanted not in functions_in(source):
            return AgentResult(TaskStatus.FAILED, source, f"{wanted} is not defined")
        return AgentResult(TaskStatus.COMPLETED, source)


team = Coordinator(
    [
        Planner("planner", ["plan"]),
        Coder("coder", ScriptedModel(["def double(n)", "def double(n:"]), Retry(1, then=Escalate("senior"))),
        Coder("senior", ScriptedModel(["def double(n): return 2 * n"])),
        Tester("tester", ["test"], tools=[functions_in]),
    ]
)

if __name__ == "__main__":
    run = team.execute("Write a function that doubles a number", "plan")
    print(" -> ".join(run.handoff_chain))
    print(run.output)
    print({agent: usage.model_calls for agent, usage in run.usage.by_agent.items()})
