"""The conditions under which the desk's flows are compared."""

from pathlib import Path

from handrail import Budget
from handrail.apps.support import evidence
from handrail.apps.support.desk import SupportDesk
from handrail.compare.conditions import files_digest
from handrail.models.local import encoders, entailment

DEFAULT_FLOWS = ("fixed", "routed", "reflective")
DEFAULT_BUDGET = Budget(model_calls=4, tool_calls=12)


def desk_inputs(desk: SupportDesk) -> dict[str, str]:
    """What a result depends on besides its cases. All the flows of one desk share it."""
    return {
        "model": desk.model.name,
        "documents": f"{len(desk.index.passages):,} passages, digest {desk.index.digest[:16]}",
        "routes": files_digest(desk.index.folder.glob("routes.toml")),
        "support desk code": files_digest(Path(__file__).parents[1].glob("*.py")),
    }


def empty_caches() -> None:
    """Forget the small models' results, so that each run is timed as a new question would be."""
    for cached in (encoders.relevance, encoders.find_answer, entailment.infer, evidence._vector):
        cached.cache_clear()
