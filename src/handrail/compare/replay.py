"""Replies that were recorded in earlier trials, given again. Each is still charged to the run that gets it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from handrail import forks
from handrail.compare.trials import Event, Slot, Trial
from handrail.models.base import Model, ModelCall, Source
from handrail.models.messages import ModelRequest, Reply
from handrail.protocol.errors import ModelError
from handrail.protocol.events import Failure
from handrail.text import failures


class Recording:
    """The model calls in some trials' journals.

    A reply is shared only within one repeat of one case, and a run's second identical request gets a second
    reply. So sampled replies stay independent wherever they would have been.
    """

    def __init__(self, trials: Iterable[Trial] = ()) -> None:
        self._calls: dict[tuple[str, int, str, int], dict[Slot, Event]] = defaultdict(dict)
        for trial in trials:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        seen: Counter[str] = Counter()
        for reserved, settled in trial.calls("model"):
            digest = reserved["key"].partition(":")[0]
            seen[digest] += 1
            if settled:
                self._calls[trial.case, trial.repeat, digest, seen[digest]].setdefault(
                    Slot.of(trial), settled
                )

    def find(self, slot: Slot, digest: str, occurrence: int) -> Event | None:
        """What this very trial got, or else another's reply. Another's failure is not passed on."""
        calls = self._calls.get((slot.case, slot.repeat, digest, occurrence), {})
        return calls.get(slot) or next((call for call in calls.values() if "failure" not in call), None)


class Playback:
    """Stands between one trial and its models. With `offline`, no request reaches a model."""

    def __init__(self, recording: Recording, slot: Slot, offline: bool) -> None:
        self._recording, self._slot, self._offline = recording, slot, offline
        self._seen: Counter[str] = Counter()
        self._lock = forks.Lock()
        self.sources: set[Source] = set()
        self.replayed = 0
        self.missed = False

    def __call__(self, model: Model) -> Model:
        self.sources.add(model.source)
        return _StandIn(self, model)

    def recorded(self, model: Model, request: ModelRequest) -> Reply | None:
        digest = ModelCall(model, request).digest
        with self._lock:
            self._seen[digest] += 1
            settled = self._recording.find(self._slot, digest, self._seen[digest])
            self.replayed += settled is not None
        if settled is None:
            if self._offline:
                self.missed = True
                raise ModelError("No reply to this request was recorded.")
            return None
        if "failure" in settled:
            raise failures.revive(msgspec.convert(settled["failure"], Failure))
        return msgspec.convert(settled["result"], Reply)


class _StandIn(Model):
    def __init__(self, playback: Playback, model: Model) -> None:
        self._playback, self._model = playback, model

    def generate(self, request: ModelRequest) -> Reply:
        return self._playback.recorded(self._model, request) or self._model.generate(request)

    async def agenerate(self, request: ModelRequest) -> Reply:
        return self._playback.recorded(self._model, request) or await self._model.agenerate(request)
