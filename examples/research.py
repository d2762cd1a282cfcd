"""Search, analysis and writing: concurrent branches, one of which fails, under one budget."""

from handrail import AgentResult, BaseAgent, Budget, Coordinator, HandoffRequest, TaskStatus, tool

RESPONSE_HOURS = {"email": [20, 31, 27], "chat": [1, 2, 3]}


@tool(timeout=5)
async def fetch(channel: str) -> list[int]:
    """The hours that recent tickets on a channel waited for a reply."""
    return RESPONSE_HOURS[channel]


class Lead(BaseAgent):
    def handle(self, context):
        requests = [
            HandoffRequest("search", "one channel", {"channel": name}) for name in ("email", "chat", "phone")
        ]
        return AgentResult.fan_out(*requests, then="analysis")


class Search(BaseAgent):
    async def handle(self, context):
        channel = context.intermediate_results["channel"]
        return AgentResult(TaskStatus.COMPLETED, {"channel": channel, "hours": await fetch(channel)})


class Analysis(BaseAgent):
    def handle(self, context):
        branches = context.outcome.branches
        found = [branch.output for branch in branches if branch.status is TaskStatus.COMPLETED]
        means = {item["channel"]: sum(item["hours"]) / len(item["hours"]) for item in found}
        gaps = [branch.error for branch in branches if branch.error]
        request = HandoffRequest("writing", "figures are ready", {"gaps": gaps})
        return AgentResult(TaskStatus.HANDED_OFF, means, handoff_request=request)


class Writing(BaseAgent):
    def handle(self, context):
        results = context.intermediate_results
        lines = [f"{channel}: {hours:g} hours on average" for channel, hours in results["analysis"].items()]
        lines += [f"No data: {gap}" for gap in results["gaps"]]
        return AgentResult(TaskStatus.COMPLETED, "\n".join(lines))


team = Coordinator(
    [
        Lead("lead", ["report"]),
        Search("search", [], tools=[fetch]),
        Analysis("analysis", []),
        Writing("writing", []),
    ],
    budget=Budget(tool_calls=5),
)

if __name__ == "__main__":
    print(team.execute("How long do customers wait?").output)
