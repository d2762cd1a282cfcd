"""Triage, a specialist and a quality review: a draft goes back until it passes, within the handoff limit.

The model is scripted, so this runs at once. `handrail.load_model()` gives a real one.
"""

from handrail import AgentResult, BaseAgent, Coordinator, HandoffRequest, TaskStatus
from handrail.testing import ScriptedModel

model = ScriptedModel(["We will look into it.", "We have refunded the second charge on order A-17."])


def hand_off(target, reason, output=None, **updates):
    return AgentResult(TaskStatus.HANDED_OFF, output, handoff_request=HandoffRequest(target, reason, updates))


class Triage(BaseAgent):
    def handle(self, context):
        order = context.task_description.split()[-1]
        return hand_off("billing", "it is about a charge", order=order)


class Billing(BaseAgent):
    def handle(self, context):
        feedback = context.intermediate_results.get("feedback", "")
        draft = model.ask(f"Reply to this customer: {context.task_description}\n{feedback}")
        return hand_off("review", "a draft is ready", draft)


class Review(BaseAgent):
    def handle(self, context):
        # An agent's output is kept under its name, beside the updates that came with each handoff.
        draft, order = context.intermediate_results["billing"], context.intermediate_results["order"]
        if order not in draft:
            feedback = f"Name order {order}, and say what was done."
            return hand_off("billing", "the draft is vague", feedback=feedback)
        return AgentResult(TaskStatus.COMPLETED, draft)


desk = Coordinator(
    [Triage("triage", ["ticket"]), Billing("billing", ["refund"]), Review("review", ["review"])]
)

if __name__ == "__main__":
    run = desk.execute("I was charged twice for A-17", "ticket")
    print(" -> ".join(run.handoff_chain))
    print(run.output)
