"""The support desk: cited answers from a folder of documents, or the true reason why there is none."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handrail.apps.support.claims import ClaimChecker, Verdict
    from handrail.apps.support.desk import SupportDesk, reopen
    from handrail.apps.support.display import describe
    from handrail.apps.support.flows import FLOWS
    from handrail.apps.support.index import Index
    from handrail.apps.support.schema import Answer, Response

__all__ = [
    "FLOWS",
    "Answer",
    "ClaimChecker",
    "Index",
    "Response",
    "SupportDesk",
    "Verdict",
    "describe",
    "reopen",
]

_MODULES = {
    "Answer": "schema",
    "ClaimChecker": "claims",
    "FLOWS": "flows",
    "Index": "index",
    "Response": "schema",
    "SupportDesk": "desk",
    "Verdict": "claims",
    "describe": "display",
    "reopen": "desk",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
