"""The support desk: one folder and one model, and a coordinator for each flow."""

import functools
import os
from typing import Any

from handrail import Coordinator, HandrailError, InputError, Model, load_model
from handrail.apps.support.documents.finder import Finder
from handrail.apps.support.documents.index import Index, Progress
from handrail.apps.support.documents.routes import load_routes
from handrail.apps.support.flows.agents import FLOWS, MAX_CLARIFICATIONS, team_for
from handrail.apps.support.flows.by_both import BY_BOTH
from handrail.apps.support.flows.by_code import BY_CODE
from handrail.apps.support.flows.by_model import BY_MODEL
from handrail.apps.support.flows.case import Kit
from handrail.apps.support.schema import Response
from handrail.apps.support.tools import check_question, check_tool, search_tool
from handrail.models.local import encoders

_DECIDERS = {"code": BY_CODE, "model": BY_MODEL, "both": BY_BOTH}


class SupportDesk:
    """Answers from the documents in `docs`, or from the bundled help centre.

    `reflective` makes at most `max_revisions` revisions, and `retry` at most `tries` drafts. While new
    documents are indexed, `progress` is told how many passages are done, and of how many.

    `decider` says who chooses the outcome: "code", which quotes the section and calls no chat model, or "model".
    With "both", code chooses and the model words an answer. By default a small model leaves it to code, a
    scripted one has "both", and any other model decides.
    """

    def __init__(
        self,
        docs: str | os.PathLike[str] | None = None,
        model: Model | str | None = None,
        *,
        max_revisions: int = 1,
        tries: int = 3,
        progress: Progress | None = None,
        decider: str | None = None,
    ) -> None:
        if not (type(max_revisions) is type(tries) is int and max_revisions >= 0 and tries >= 1):
            raise InputError("max_revisions must be a whole number from 0 up, and tries from 1 up.")
        self.model = model if isinstance(model, Model) else load_model(model)
        self.decider = check_decider(decider) or _default_decider(self.model)
        self.index = Index(docs, progress)
        finder = Finder(self.index)
        self._kit = Kit(
            model=self.model,
            search=search_tool(finder),
            check_claim=check_tool(self.index),
            # Only `routed` needs the folder to have routes.
            routes=functools.cache(lambda: load_routes(self.index)),
            max_revisions=max_revisions,
            tries=tries,
            finder=finder,
            decider=_DECIDERS[self.decider],
        )
        encoders.prepare()  # now, so that no flow is timed with the loading

    @property
    def skipped(self) -> dict[str, str]:
        """The files that are not searched, by their paths under `docs`, each with the reason."""
        return dict(self.index.skipped)

    def flow(
        self, name: str, /, *, clarify: bool = False, escalate: bool = False, **options: Any
    ) -> Coordinator:
        """A coordinator whose task is the question, and whose output is a `Response`.

        With `clarify` the run waits for the customer's reply, and with `escalate` a `no_policy` or `conflict`
        waits for a member of staff. `options`, such as `store` and `budget`, go to the `Coordinator`.
        """
        if check_flow(name) == "routed":
            self._kit.routes()  # a fault in the routes is bad input, not a failed run
        team = team_for(name, self._kit, clarify, escalate)
        depth = len(team) * (MAX_CLARIFICATIONS + 1) + 1
        return Coordinator(team, depth, **{"name": f"support-{name}", **options})

    def ask(self, question: str, flow: str = "fixed") -> Response:
        """Run a flow to its end, with the default budget and a journal in memory."""
        run = self.flow(flow).execute(check_question(question))
        if run.error:
            raise HandrailError(run.error)
        return run.output_as(Response)


def _default_decider(model: Model) -> str:
    if model.small:
        return "code"
    return "both" if model.source == "fixture" else "model"


def check_flow(name: str) -> str:
    if name not in FLOWS:
        raise InputError(f"There is no flow {name!r}. Choose from {', '.join(FLOWS)}.")
    return name


def check_decider(name: str | None) -> str | None:
    if name not in (None, *_DECIDERS):
        raise InputError(f"There is no decider {name!r}. Choose from {', '.join(_DECIDERS)}.")
    return name


def reopen(metadata: dict[str, Any], *, store: Any, model: str | None = None) -> Coordinator:
    """The coordinator of a run that `handrail ask` began."""
    desk = SupportDesk(metadata["docs"], model or metadata["model"], decider=metadata.get("decider"))
    return desk.flow(
        metadata["flow"], clarify=True, escalate=metadata["escalate"], name="support", store=store
    )
