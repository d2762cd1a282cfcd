"""A server's runs as one person may reach them. Every route acts through this, and so keeps to their scope.

A run outside the scope is answered exactly as one that does not exist.
"""

import os
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from handrail import Coordinator, HandoffContext, InputError, NotFound, RunResult, TaskStatus
from handrail.host import Host
from handrail.journal.base import RunFilter, RunSummary
from handrail.protocol.data import digest_of, encode, to_json
from handrail.web.access import Caller, with_right
from handrail.web.person import Person

NOTHING = RunFilter(run_id="")
"""A filter that no run passes."""


class Service:
    def __init__(self, host: Host, person: Person) -> None:
        self.host, self.person = host, person
        self._within = RunFilter(app=host.own.name if host.own else None, scope=person.scope)

    def summary(self, any_id: str) -> RunSummary:
        return self.host.find(any_id, self._within.app, self.person.scope)

    def result(self, any_id: str) -> RunResult:
        return self.host.records.result(self.summary(any_id).run_id)

    def events(self, any_id: str, after: int = 0) -> list[dict[str, Any]]:
        return self.host.records.events(self.summary(any_id).run_id, after)

    def desk_of(self, any_id: str) -> Coordinator:
        """The coordinator that can decide on, and go on with, the run that this id belongs to."""
        return self.host.coordinator_of(self.summary(any_id))

    def signed(self, via: str) -> dict[str, Any]:
        """What a decision takes, to say whose it is."""
        return {"by": self.person.name, "via": via, "groups": self.person.groups}

    def filter(
        self,
        *,
        status: TaskStatus | None = None,
        app: str | None = None,
        words: str | None = None,
        tool: str | None = None,
        before: str | None = None,
        limit: int | None = None,
    ) -> RunFilter:
        """What they ask for, among the runs that they may reach."""
        if app and self._within.app not in (None, app):
            return NOTHING
        if before and not self._reaches(before):  # or what follows it would show that the run exists
            return NOTHING
        within = replace(self._within, app=app or self._within.app)
        return replace(
            within, status=status, words=words or None, tool=tool or None, before=before, limit=limit
        )

    def runs(self, wanted: RunFilter) -> tuple[list[RunSummary], str | None]:
        """A page of runs, and the `before` of the next page if there is one."""
        limit = wanted.limit or 1
        rows = self.host.records.matching(replace(wanted, limit=limit + 1))
        return rows[:limit], rows[limit - 1].run_id if len(rows) > limit else None

    def trusted(self, metadata: dict[str, Any]) -> dict[str, Any]:
        """The trusted metadata of a run that they start: their scope, and what they send if they may vouch for it."""
        scope = self.person.scope or {}
        if "vouch" not in self.person.rights:
            return scope
        for key in scope.keys() & metadata.keys():
            if encode(scope[key]) != encode(metadata[key]):
                raise HTTPException(403, f"{self.person.name} cannot vouch for a {key} outside their scope.")
        return metadata | scope

    def start(
        self, task: str, app: str | None, task_type: str | None, metadata: dict[str, Any], key: str | None
    ) -> RunResult:
        """Record a run and queue it. The same `key` from the same person gives the same run."""
        metadata = to_json(metadata, "metadata")
        trusted = self.trusted(metadata)
        untrusted = {name: value for name, value in metadata.items() if name not in (self.person.scope or {})}
        desk, context = self.host.prepare(app, task, untrusted)
        if task_type is not None and not desk.can_handle(task_type):
            raise InputError(
                f"No agent takes that type of task. The types are: {', '.join(desk.capabilities)}."
            )
        run_id = os.urandom(6).hex() if key is None else self._run_id_for(key)
        if not self.host.journal.runs(RunFilter(run_id=run_id)):
            return desk.execute(context, task_type, run_id=run_id, by=self.person.name, metadata=trusted)
        if not self._began_as(run_id, desk.name, context, task_type):
            raise InputError("That idempotency key was already used for a different request.")
        return self.result(run_id)

    def _run_id_for(self, key: str) -> str:
        """The built-in apps share their keys, so that one that is reused for another app is refused."""
        parts: list[Any] = [self.person.name, self._within.app, key]
        if self.person.scope:  # people in different scopes may have the same name
            parts.append(self.person.scope)
        return digest_of(parts)[:20]

    def _began_as(self, run_id: str, app: str, context: HandoffContext, task_type: str | None) -> bool:
        """A built-in app's metadata is not compared, because it is the server's and not the request's."""
        first = self.events(run_id)[0]
        asked_for = app, context.task_description, task_type
        if (first["app"], first["task"], first.get("task_type")) != asked_for:
            return False
        began_with = self.host.records.context(run_id, after=1).metadata
        return not self.host.own or began_with == context.metadata | (self.person.scope or {})

    def _reaches(self, run_id: str) -> bool:
        try:
            return bool(self.summary(run_id))
        except NotFound:
            return False


def _for_caller_who_may(right: str) -> Any:
    async def service(request: Request, caller: Annotated[Caller, Depends(with_right(right))]) -> Service:
        return Service(request.app.state.host, caller.person)

    return Depends(service)


Viewer = Annotated[Service, _for_caller_who_may("view")]
Starter = Annotated[Service, _for_caller_who_may("start")]
Approver = Annotated[Service, _for_caller_who_may("approve")]
