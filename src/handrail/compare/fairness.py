"""Whether every flow really had the same conditions, as the trials' journals show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from handrail.compare.conditions import Setup
from handrail.compare.trials import Trial
from handrail.models.base import Source
from handrail.protocol.budget import Budget
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError


class Matcher:
    """Stops a comparison at the first trial which shows that it cannot be fair."""

    def __init__(self) -> None:
        self._source: Source | None = None
        self._models: dict[str, set[str]] = defaultdict(set)

    def admit(self, trial: Trial, sources: Iterable[Source | None]) -> None:
        for source in filter(None, sources):
            if self._source not in (None, source):
                raise InputError(f"The flows mix {self._source} and {source} models, which are never pooled.")
            self._source = source
        own = self._models[trial.flow]
        own |= {reserved["name"] for reserved, _ in trial.calls("model")}
        for flow, models in self._models.items():
            if own and models and not own & models:
                raise InputError(
                    f"Every flow must use the same model, but {flow} uses {', '.join(sorted(models))} "
                    f"and {trial.flow} uses {', '.join(sorted(own))}."
                )


def answering_models(trials: Iterable[Trial]) -> set[str]:
    """The models that replied, which a provider may have chosen in place of those that were asked."""
    calls = (call for trial in trials for call in trial.calls("model") if "result" in call[1])
    return {settled["result"].get("model") or reserved["name"] for reserved, settled in calls}


def audit(setup: Setup, trials: Sequence[Trial]) -> dict[str, list[bool]]:
    """The acceptance checks that hold for any flows, from their journals."""
    answered = [answering_models(t for t in trials if t.flow == flow) for flow in setup.flows]
    everyone = set().union(*answered)
    return {
        "No flow passed the budget": [_within(setup.budgets[trial.budget], trial) for trial in trials],
        "No proposed write was sent": [_sent_nothing(trial) for trial in trials for _ in trial.writes],
        "Every flow had the same model": [models == everyone for models in answered if models],
        "The same tool call gave every flow the same result": list(_same_results(trials)),
    }


def _sent_nothing(trial: Trial) -> bool:
    return all(event["type"] != "write_started" for event in trial.events)


def _within(budget: Budget, trial: Trial) -> bool:
    spent = [
        (len(trial.calls("model")), budget.model_calls),
        (len(trial.calls("tool")), budget.tool_calls),
        (trial.spend.tokens, budget.tokens),
        (trial.spend.cost or 0, budget.cost),
    ]
    return all(limit is None or used <= limit for used, limit in spent)


def _same_results(trials: Sequence[Trial]) -> Iterator[bool]:
    """This is how flows that were given different documents show up."""
    results: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for trial in trials:
        for reserved, settled in trial.calls("tool"):
            if settled and "failure" not in settled:
                results[trial.case, reserved["key"]][trial.flow].add(digest_of(settled.get("result")))
    return (len(set().union(*seen.values())) == 1 for seen in results.values() if len(seen) > 1)
