"""The study supervisor in one script, on your own google-genai client: any client can be a model.

    export GEMINI_API_KEY=... API_USERNAME=student API_PASSWORD=choose-a-password
    python examples/task_api.py &
    python examples/agent_coordinator.py "I need to prepare for my math exam next week."

Tasks go to the service at API_BASE_URL, and only once you have typed y.
"""

import os
import sys
from pathlib import Path

from google import genai
from platformdirs import user_data_path

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    FunctionModel,
    HandoffContext,
    HandoffRequest,
    HandrailError,
    ModelRequest,
    Proposal,
    RunResult,
    TaskStatus,
    tool,
)
from handrail.apps.study import SyllabusPlan
from handrail.connectors import HttpService, Response

MODEL = os.environ.get("GEMINI_MODEL", "gemini-3.5-flash")
KEY = os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY")
# The SDK wants a key at once, and has no time-out unless it is given one, in milliseconds.
client = genai.Client(api_key=KEY or "not-set", http_options={"timeout": 120_000})


def visible(text: str) -> str:
    """Spell out control characters, so that a model's text cannot redraw what the approver sees."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def generate(request: ModelRequest) -> str | None:
    config = {"max_output_tokens": request.max_tokens, "automatic_continuation": False}
    if request.schema:
        config |= {"response_mime_type": "application/json", "response_json_schema": request.schema}
    contents = "\n\n".join(message["content"] for message in request.messages)
    return client.models.generate_content(model=MODEL, contents=contents, config=config).text


def choose_route(request: ModelRequest) -> str:
    return "AUDIT" if (generate(request) or "").strip().upper() == "AUDIT" else "PLAN"


# Through these, each call of the client is charged to the run's budget and recorded.
gemini = FunctionModel(generate, name=MODEL, max_tokens=8192, source="live")
router = FunctionModel(choose_route, name=MODEL, max_tokens=8192, source="live")


def triage_router(prompt: str) -> str:
    route = router.ask(
        "A student sent the request below. Reply PLAN if it asks for a study plan, or AUDIT if it asks "
        f"how their work is going. Reply with that one word.\n\n{prompt}"
    )
    print(f"[Triage Router] Routing request to: {route} Agent")
    return route


class Triage(BaseAgent):
    def handle(self, context: HandoffContext) -> AgentResult:
        route = triage_router(context.task_description)
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(route, "triage"))


class Planner(BaseAgent):
    def handle(self, context: HandoffContext) -> AgentResult:
        [add_task] = self.tools
        request = f"Write a study plan, in tasks of 1 to 4 hours, for: {context.task_description}"
        plan = gemini.ask(request, SyllabusPlan)
        writes = [add_task.propose(task.task_title, task.estimated_hours) for task in plan.tasks]
        return AgentResult.propose(
            *writes, output=plan, reason=f"{plan.topic_name} ({plan.difficulty_level})"
        )


class Auditor(BaseAgent):
    def handle(self, context: HandoffContext) -> AgentResult:
        [list_tasks] = self.tools
        try:
            tasks = list_tasks()
        except HandrailError as error:
            print(visible(f"Auditing without the task list: {error}"), file=sys.stderr)
            tasks = "unknown"
        request = f"Point out procrastination or drift, briefly.\nTasks: {tasks}"
        return AgentResult(
            TaskStatus.COMPLETED, gemini.ask(f"{request}\nStudent: {context.task_description}")
        )


def supervisor() -> Coordinator:
    service = HttpService.from_env("http://127.0.0.1:8000")

    @tool(writes=True, destination=f"{service.url}/tasks", idempotent=service.idempotent)
    def add_task(title: str, hours: float, *, idempotency_key: str) -> Response:
        return service.write(
            "POST", "/tasks", {"title": title, "hours": hours}, idempotency_key=idempotency_key
        )

    @tool
    def list_tasks() -> object:
        return service.read("/tasks").data

    team = [
        Triage("triage", []),
        Planner("PLAN", [], tools=[add_task]),
        Auditor("AUDIT", [], tools=[list_tasks]),
    ]
    # The command line's own journal, so that `handrail runs` and `handrail pending` show these runs.
    home = Path(os.environ.get("HANDRAIL_HOME") or user_data_path("handrail")).expanduser()
    return Coordinator(team, name="example", store=home / "journal.db", budget=Budget(model_calls=6))


def ask_approval(desk: Coordinator, proposal: Proposal) -> RunResult:
    print(visible(f"{proposal.reason}, to {proposal.writes[0].destination}:"))
    for write in proposal.writes:
        print(visible("  {title} ({hours:g} h)".format(**write.arguments)))
    try:
        answer = input("Write these tasks? (y/n): ")
    except (EOFError, KeyboardInterrupt):
        print(f"\nNothing was written. Proposal {proposal.id} is still pending.")
        return desk.result(proposal.run_id)
    if answer.strip().lower() != "y":
        print("Nothing was written.")
        return desk.reject(proposal.id)
    run = desk.approve(proposal.id, digest=proposal.digest)
    print(visible(f"Tasks {run.proposals[0].report()}."))
    return run


def run_coordinator(prompt: str) -> RunResult:
    desk = supervisor()
    run = desk.execute(prompt)
    if run.proposals:
        return ask_approval(desk, run.proposals[0])
    if run.error:
        print(visible(f"Error: {run.error}"), file=sys.stderr)
    else:
        print(*map(visible, run.output.splitlines()), sep="\n")
    return run


if __name__ == "__main__":
    if not KEY:
        sys.exit("Set GEMINI_API_KEY first.")
    try:
        result = run_coordinator(" ".join(sys.argv[1:]) or "I need to prepare for my math exam next week.")
    except HandrailError as error:
        sys.exit(f"Error: {error}")
    sys.exit(1 if result.error else 0)
