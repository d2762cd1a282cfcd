"""The support desk: cited answers from a folder of documents, or the true reason why there is none.

Start at `desk`. One of its `flows` searches the `documents`. Then either code weighs the `evidence` and quotes a
section, or a capable model answers and code checks its `claims`. `lab` compares the flows.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handrail.apps.support.claims import ClaimChecker, Verdict
    from handrail.apps.support.desk import SupportDesk
    from handrail.apps.support.flows.agents import FLOWS
    from handrail.apps.support.schema import Action, Answer, Citation, Claim, Response, Routing

__all__ = [
    "FLOWS",
    "Action",
    "Answer",
    "Citation",
    "Claim",
    "ClaimChecker",
    "Response",
    "Routing",
    "SupportDesk",
    "Verdict",
]

# Each name is imported at first use, so that checking a claim or showing a response loads no search library.
_OUTSIDE_SCHEMA = {
    "ClaimChecker": "claims",
    "Verdict": "claims",
    "FLOWS": "flows.agents",
    "SupportDesk": "desk",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_OUTSIDE_SCHEMA.get(name, 'schema')}"), name)
