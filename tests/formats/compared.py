"""The comparison whose folder is a stored fixture. Its requests must stay as they are, so that it replays."""

from pydantic import BaseModel

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    FunctionModel,
    ModelError,
    TaskStatus,
    note,
    tool,
)
from handrail.compare import Case, Revised, Score, compare


class Price(BaseModel):
    cents: int


CASES = [Case("Größe 2", 200, "small", "two"), Case("sold out", 0), Case("buy 3", 300, task_type="quote")]


def score(case, trial):
    """The price is right."""
    drafts = [noted["data"] for noted in trial.notes("draft")]
    revisions = [
        Revised("a second look", str(draft), None, "same", "not judged", "nobody") for draft in drafts
    ]
    cents = trial.writes[0]["arguments"]["cents"] if trial.writes else trial.output
    return Score(
        cents == case.expected, revisions=revisions, checks={"Looked up": [bool(trial.calls("tool"))]}
    )


def run(asked, **options):
    """Between them the runs complete, propose a write, meet a model's failure and run out of budget."""

    def reply(request):
        asked.append(prompt := request.messages[-1]["content"])
        if "sold out" in prompt:
            raise ModelError("overloaded")
        return {"cents": 100 * int(prompt[-1])}

    model = FunctionModel(reply, price=(1, 2))

    @tool
    def look_up(item: str) -> str:
        return f"The price of {item}"

    @tool(writes=True)
    def buy(cents: int) -> int:
        return cents

    class Quoter(BaseAgent):
        def handle(self, context):
            prompt = look_up(context.task_description)
            price = model.ask(prompt, Price)
            if self.name == "twice":
                note("draft", price.cents)
                price = model.ask(prompt, Price, temperature=0.5, seed=1)
            if "buy" in prompt:
                return AgentResult.propose(buy.propose(price.cents))
            return AgentResult(TaskStatus.COMPLETED, price.cents)

    flows = {name: Coordinator([Quoter(name, ["quote"], tools=[look_up, buy])]) for name in ("once", "twice")}
    budgets = [Budget(1, 1), Budget(2, 1)]
    return compare(flows, CASES, score, budget=budgets, output=int, inputs={"prices": "1"}, **options)
