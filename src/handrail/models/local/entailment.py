"""Whether one text follows from another, by a small local model."""

import functools
from typing import NamedTuple

from handrail.models.local.encoders import ENTAILMENT


class Inference(NamedTuple):
    """Probabilities that sum to one, in the order of the model's labels."""

    contradicted: float
    entailed: float
    neutral: float


@functools.lru_cache(maxsize=4096)
def infer(premise: str, hypothesis: str) -> Inference:
    """The model was trained on single sentences, and is little better than chance on long texts."""
    import numpy as np

    logits = ENTAILMENT.run(premise, hypothesis)[0]
    odds = np.exp(logits - logits.max())
    return Inference(*map(float, odds / odds.sum()))
