"""The conditions under which the desk's flows are compared."""

from pathlib import Path

from handrail import Budget
from handrail.apps.support.desk import SupportDesk
from handrail.apps.support.documents.folder import ROUTES_FILE
from handrail.apps.support.english import meaning
from handrail.compare.conditions import files_digest
from handrail.models.local import encoders, entailment

DEFAULT_FLOWS = ("fixed", "routed", "reflective")
DEFAULT_BUDGET = Budget(model_calls=4, tool_calls=12)


def desk_inputs(desk: SupportDesk) -> dict[str, str]:
    """What a result depends on besides its cases. All the flows of one desk share it."""
    lab = Path(__file__).parent
    code = [path for path in lab.parent.rglob("*.py") if path.parent != lab]
    return {
        "model": desk.model.name,
        "decider": desk.decider,
        "documents": f"{len(desk.index.passages):,} passages, digest {desk.index.digest[:16]}",
        "routes": files_digest(desk.index.folder.glob(ROUTES_FILE)),
        "support desk code": files_digest(code),
    }


def empty_caches() -> None:
    """Forget the small models' results, so that each run is timed as a new question would be."""
    for cached in (encoders.relevance, encoders.find_answer, entailment.infer, meaning.vector):
        cached.cache_clear()
