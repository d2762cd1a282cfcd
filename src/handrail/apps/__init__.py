"""The applications that ship with Handrail.

Each package here names its coordinator after itself, keeps a run's settings in the context's `metadata`, and
has `reopen(metadata, *, store, model) -> Coordinator`, so that any process can go on with one of its runs.
"""

from importlib import import_module
from typing import Any

from handrail import Coordinator
from handrail.journal import Store

BUILT_IN = ("study", "support")


def reopen(
    app: str, metadata: dict[str, Any], *, store: Store, model: str | None = None
) -> Coordinator | None:
    """The coordinator of a built-in app's run, or `None` for any other. `model` overrides the run's own."""
    if app not in BUILT_IN:
        return None
    coordinator: Coordinator = import_module(f"handrail.apps.{app}").reopen(
        metadata, store=store, model=model
    )
    return coordinator


def as_text(app: str, output: dict[str, Any]) -> str:
    """A built-in app's output, for a person to read."""
    if app == "support":
        from handrail.apps.support import describe

        return "\n".join(describe(output))
    return str(output["text"])
