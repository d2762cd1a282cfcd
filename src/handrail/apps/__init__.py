"""The applications that ship with Handrail, as the command line and the server see them.

Each app names its coordinator after itself, and keeps a run's settings in the context's `metadata`. From those,
any process can build the same coordinator again and go on with the run. The apps are imported only when used.
"""

from typing import Any

from handrail import Coordinator

BUILT_IN = ("study", "support")


def reopen(app: str, metadata: dict[str, Any], *, store: Any, model: str | None = None) -> Coordinator | None:
    """The coordinator of a built-in app's run, or `None` for any other. `model` overrides the run's own."""
    if app == "study":
        from handrail.apps.study import team

        return team.reopen(metadata, store=store, model=model)
    if app == "support":
        from handrail.apps.support import desk

        return desk.reopen(metadata, store=store, model=model)
    return None


def as_text(app: str, output: dict[str, Any]) -> str:
    """A built-in app's output, for a person to read."""
    if app == "support" and "outcome" in output:
        from handrail.apps.support.display import describe

        return "\n".join(describe(output))
    return str(output["text"])
