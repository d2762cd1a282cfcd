"""A shop whose models follow a script, and remember what they were asked."""

import json
from typing import Annotated

from handrail import Agent, Coordinator, FromRun, FunctionModel, WriteRefused, tool


def act(name, **arguments):
    return {"action": name, "arguments": arguments}


class Script(FunctionModel):
    """Gives its replies in order. An exception is raised, and a function is called with the request."""

    def __init__(self, *replies, **options):
        self.replies, self.requests = list(replies), []
        super().__init__(self._next, **options)

    def _next(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        return reply(request) if callable(reply) else reply

    def said(self, call=-1):
        """The conversation in a prompt, without its instructions."""
        return [item["content"] for item in self.requests[call].messages if item["role"] != "system"]

    def prompt(self, call=-1):
        return json.dumps([self.requests[call].messages, self.requests[call].schema])


class Shop:
    def __init__(self, **options):
        self.refunds, self.balance = [], 10_000

        def affordable(cents):
            if cents > self.balance:
                raise WriteRefused("insufficient balance")

        def describe(cents, customer):
            return f"Refunds {cents} cents to {customer}"

        def refund(cents: int, customer: Annotated[str, FromRun("customer")]) -> str:
            self.refunds.append((customer, cents))
            return f"refunded {cents}"

        self.refund = tool(refund, **{"writes": True, "check": affordable, "preview": describe} | options)

    def desk(self, store, model, **options):
        return Coordinator(
            [Agent("billing", "Help.", model=model, tools=[self.refund])], store=store, **options
        )


def alices(desk, thread="t", **options):
    return desk.thread(thread, by="alice", metadata={"customer": "c-9"}, **options)


def words(chat):
    return [item["content"] for item in chat.history()]
