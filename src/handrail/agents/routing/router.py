"""The router: a classifier of requests, and an agent that only hands off."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from handrail import extras, forks
from handrail.agents.routing.examples import checked_examples, route_key
from handrail.agents.routing.files import read_examples
from handrail.agents.routing.model_tiebreak import ask_model
from handrail.agents.routing.verdict import Verdict
from handrail.models.base import Model
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import InputError
from handrail.protocol.results import AgentResult, HandoffRequest, TaskStatus
from handrail.runtime.agent import BaseAgent

if TYPE_CHECKING:
    from handrail.agents.routing.classifier import Classifier

_ROUTES_SHOWN = 5
_PART_KEY = "request_part"  # in a fan-out, the words of the task that are for this branch


class Router(BaseAgent):
    """Picks routes for a request from examples of each, and says when it does not know.

    As an agent it hands the task to the agent that has the route's name, or fans out and goes on with `then`.
    An unknown request goes to `fallback` if there is one, or in a thread to the route that answered last, and
    otherwise fails the run. With `on_unknown="ask"`, the person is asked first. `model` is asked about close
    calls only.
    """

    _routes_every_message = True

    def __init__(
        self,
        routes: Mapping[str, Iterable[str]],
        unknown: Iterable[str] | None = None,
        *,
        name: str = "router",
        capabilities: Iterable[str] = ("route",),
        on_unknown: Literal["stop", "ask"] = "stop",
        fallback: str | None = None,
        then: str | None = None,
        model: Model | None = None,
    ) -> None:
        super().__init__(name, capabilities, "Passes a request to the agents that it is for.")
        self.routes, self.unknown = checked_examples(routes, unknown)
        if on_unknown not in ("stop", "ask"):
            raise InputError(f"on_unknown is 'stop' or 'ask'. To name an agent, use fallback={on_unknown!r}.")
        if name in (*self.routes, fallback, then):
            raise InputError(f"The router {name!r} cannot pass a request to itself. Give it another name.")
        if model is not None and not isinstance(model, Model):
            raise InputError(f"model must be a Model, such as load_model('local'), not {model!r}.")
        self.on_unknown, self.fallback, self.then, self.model = on_unknown, fallback, then, model
        self._classifier: Classifier | None = None
        self._preparing = forks.Lock()

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        name: str = "router",
        capabilities: Iterable[str] = ("route",),
        on_unknown: Literal["stop", "ask"] = "stop",
        fallback: str | None = None,
        then: str | None = None,
        model: Model | None = None,
    ) -> Self:
        """A router with the routes and the unknown examples of a CSV, JSON or JSON Lines file."""
        return cls(
            *read_examples(path),
            name=name,
            capabilities=capabilities,
            on_unknown=on_unknown,
            fallback=fallback,
            then=then,
            model=model,
        )

    def prepare(self) -> None:
        """Embed the examples and set the threshold now, rather than at the first request."""
        self._prepared()

    def classify(self, text: str) -> Verdict:
        """The routes for a request. Only a close call goes to the router's model, if it has one."""
        if not isinstance(text, str):
            raise InputError(f"A request to route must be text, not {type(text).__name__}.")
        verdict = self._prepared().classify(text)
        if verdict.unsure and self.model is not None:
            return ask_model(self.model, text, verdict, self.routes)
        return verdict

    def handle(self, context: HandoffContext) -> AgentResult:
        answer = context.outcome.answer if context.outcome else None
        request = context.intermediate_results.get(_PART_KEY, context.task_description)
        verdict = self.classify(request) if answer is None else self._from_answer(answer)
        output = _summary(verdict)
        if len(verdict.routes) > 1:
            requests = (
                HandoffRequest(route, f"its part scores {verdict.scores[route]:.2f}", {_PART_KEY: words})
                for route, words in verdict.parts.items()
            )
            return AgentResult.fan_out(*requests, then=self.then, output=output)
        last_agent = context._standing.last_agent or ""
        if verdict.routes:
            handoff = HandoffRequest(verdict.routes[0], verdict.reason)
        elif self.on_unknown == "ask" and answer is None:
            return AgentResult.ask_person(self._question(verdict), output=output)
        elif self.fallback is not None:
            handoff = HandoffRequest(self.fallback, f"the fallback, because {verdict.reason}")
        elif last_agent in self.routes:
            handoff = HandoffRequest(last_agent, f"it answered last, and {verdict.reason}")
        else:
            return AgentResult(TaskStatus.FAILED, output, f"The request was not routed: {verdict.reason}.")
        return AgentResult(TaskStatus.HANDED_OFF, output, handoff_request=handoff)

    def _question(self, verdict: Verdict) -> str:
        closest = ", ".join(list(verdict.scores)[:_ROUTES_SHOWN])
        return f"I am not sure what this is about. Name a topic ({closest}), or say it another way."

    def _from_answer(self, answer: str) -> Verdict:
        for route in self.routes:
            if route_key(route) == route_key(answer):
                return Verdict([route], {route: 1.0}, f"the person chose {route}")
        verdict = self.classify(answer)
        return Verdict(verdict.routes, verdict.scores, f"for the answer, {verdict.reason}", verdict.parts)

    def _prepared(self) -> Classifier:
        with self._preparing:
            if self._classifier is None:
                extras.require(extras.FULL, "numpy")
                from handrail.agents.routing.classifier import Classifier

                self._classifier = Classifier(self.routes, self.unknown)
            return self._classifier


def _summary(verdict: Verdict) -> dict[str, Any]:
    """The turn's output. Every later agent gets it, so it leaves out the scores of distant routes."""
    shown = {*list(verdict.scores)[:_ROUTES_SHOWN], *verdict.routes}
    scores = {route: score for route, score in verdict.scores.items() if route in shown}
    return {"routes": verdict.routes, "scores": scores, "reason": verdict.reason}
