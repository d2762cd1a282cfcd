"""The applications that ship with Handrail, as the command line and the server see them.

Each app names its coordinator after itself, and keeps a run's settings in the context's `metadata`. From those,
any process can build the same coordinator again and go on with the run. The apps are imported only when used.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail import Coordinator, HandoffContext, InputError, load_model


@dataclass(frozen=True)
class Settings:
    """Where a server's new runs read and write. That is the operator's choice, and never a caller's."""

    model: str | None = None
    to: str | None = None
    docs: Path | None = None
    flow: str = "fixed"
    escalate: bool = False

    def check(self) -> None:
        """Refuse now what would otherwise fail every run."""
        load_model(self.model)
        for app in BUILT_IN.values():
            app.check(self)


class App(ABC):
    purpose: str
    """What to give it, for someone who must choose an app."""

    @abstractmethod
    def reopen(self, metadata: dict[str, Any], *, store: Any, model: str | None) -> Coordinator:
        """The coordinator of a run that began with this metadata. `model` overrides the run's own."""

    @abstractmethod
    def check(self, settings: Settings) -> None:
        """Raise if the app could not use them."""

    @abstractmethod
    def context_for(self, task: str, settings: Settings) -> HandoffContext:
        """What a new run starts with."""

    def as_text(self, output: dict[str, Any]) -> str:
        return str(output["text"])


class _Study(App):
    purpose = "plans for an exam, or audits your studies"

    def reopen(self, metadata: dict[str, Any], *, store: Any, model: str | None) -> Coordinator:
        from handrail.apps.study import team

        return team.reopen(metadata, store=store, model=model)

    def check(self, settings: Settings) -> None:
        from handrail.apps.study.destinations import open_destination

        open_destination(settings.to)

    def context_for(self, task: str, settings: Settings) -> HandoffContext:
        from handrail.apps.study import settings as study
        from handrail.apps.study.destinations import open_destination

        return study.Settings(to=open_destination(settings.to).address, model=settings.model).context_for(
            task
        )


class _Support(App):
    purpose = "answers a customer's question from your documents"

    def reopen(self, metadata: dict[str, Any], *, store: Any, model: str | None) -> Coordinator:
        from handrail.apps.support import desk

        return desk.reopen(metadata, store=store, model=model)

    def check(self, settings: Settings) -> None:
        from handrail.apps.support.desk import check_flow

        check_flow(settings.flow)
        if settings.docs and not settings.docs.is_dir():
            raise InputError(f"--docs needs a folder, and {settings.docs} is not one.")

    def context_for(self, task: str, settings: Settings) -> HandoffContext:
        from handrail.apps.support.tools import check_question

        docs = str(settings.docs.absolute()) if settings.docs else None
        metadata = {
            "docs": docs,
            "flow": settings.flow,
            "escalate": settings.escalate,
            "model": settings.model,
        }
        return HandoffContext(check_question(task), metadata=metadata)

    def as_text(self, output: dict[str, Any]) -> str:
        from handrail.apps.support.display import describe

        return "\n".join(describe(output)) if "outcome" in output else super().as_text(output)


BUILT_IN: dict[str, App] = {"study": _Study(), "support": _Support()}


def output_as_text(app: str, output: Any) -> str | None:
    """A built-in app's output as its own command shows it, or `None` for any other output."""
    if app in BUILT_IN and isinstance(output, dict) and isinstance(output.get("text"), str):
        return BUILT_IN[app].as_text(output)
    return None
