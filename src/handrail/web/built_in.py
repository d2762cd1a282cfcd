"""How the server starts runs of the built-in apps, and keeps their coordinators."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail import Coordinator, HandoffContext, InputError, apps
from handrail.journal.base import Journal

KEEP_SECONDS = 60.0
"""A coordinator is built again after this long, so that it sees documents that have changed."""


@dataclass(frozen=True)
class Settings:
    """Where new runs read and write. That is the operator's choice, and never a caller's."""

    model: str | None = None
    to: str | None = None
    docs: Path | None = None
    flow: str = "fixed"
    escalate: bool = False

    def check(self) -> None:
        """Refuse now what would otherwise fail every run."""
        from handrail import load_model
        from handrail.apps.study.destinations import open_destination
        from handrail.apps.support.desk import check_flow

        load_model(self.model)
        open_destination(self.to)
        check_flow(self.flow)
        if self.docs and not self.docs.is_dir():
            raise InputError(f"--docs needs a folder, and {self.docs} is not one.")

    def context_for(self, app: str, task: str) -> HandoffContext:
        if app == "study":
            from handrail.apps.study import settings
            from handrail.apps.study.destinations import open_destination

            return settings.Settings(to=open_destination(self.to).address, model=self.model).context_for(task)
        from handrail.apps.support.tools import check_question

        docs = str(self.docs.absolute()) if self.docs else None
        metadata = {"docs": docs, "flow": self.flow, "escalate": self.escalate, "model": self.model}
        return HandoffContext(check_question(task), metadata=metadata)


class Desks:
    """One coordinator for each app and its settings, because building one may mean indexing a folder."""

    def __init__(
        self, journal: Journal, model: str | None, attach: Callable[[Coordinator], Coordinator]
    ) -> None:
        self._journal, self._model, self._attach = journal, model, attach
        self._locks = {app: threading.Lock() for app in apps.BUILT_IN}
        self._kept: dict[str, dict[str, tuple[float, Coordinator]]] = {app: {} for app in apps.BUILT_IN}

    def get(self, app: str, metadata: dict[str, Any]) -> Coordinator:
        key = json.dumps(metadata, sort_keys=True)
        with self._locks[app]:
            now = time.monotonic()
            kept = self._kept[app] = {key: one for key, one in self._kept[app].items() if one[0] > now}
            if key not in kept:
                desk = apps.reopen(app, metadata, store=self._journal, model=self._model)
                assert desk
                kept[key] = time.monotonic() + KEEP_SECONDS, self._attach(desk)
            return kept[key][1]


def in_words(app: str, output: Any) -> str | None:
    """A built-in app's output as its own command shows it."""
    if app in apps.BUILT_IN and isinstance(output, dict) and isinstance(output.get("text"), str):
        return apps.as_text(app, output)
    return None
