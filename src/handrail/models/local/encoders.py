"""Small models that read two texts together: is one relevant to the other, and does it hold the answer?"""

import functools
import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from handrail import forks
from handrail.models.local.hub import convert_once, damaged, fetch
from handrail.models.local.session import open_session
from handrail.models.local.tokenizing import open_tokenizer
from handrail.text.display import valid_unicode

_MAX_TOKENS = 384
_MAX_CHARACTERS = 20 * _MAX_TOKENS
_LONGEST_ANSWER = 40  # tokens
_FORMAT_VERSION = 1


class _Loaded(NamedTuple):
    tokenizer: Any
    session: Any
    first_position: int


class PairEncoder:
    """One model, downloaded, converted and loaded at first use. Safe to share between threads."""

    def __init__(self, repo: str) -> None:
        self.repo = repo
        self._loading = forks.Lock()
        self._loaded: _Loaded | None = None

    def prepare(self) -> _Loaded:
        """Load the model now, if that has not been done."""
        with self._loading:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded

    def run(self, first: str, second: str) -> tuple[Any, Any]:
        """The logits for the pair, and its tokens. The longer text is cut if the two do not fit."""
        import numpy as np

        tokenizer, session, start = self.prepare()
        pair = tokenizer.encode(
            valid_unicode(first[:_MAX_CHARACTERS]), valid_unicode(second[:_MAX_CHARACTERS])
        )
        inputs = {"tokens": pair.ids, "segments": pair.type_ids, "positions": np.arange(len(pair)) + start}
        feed = {name: np.array([values], np.int64) for name, values in inputs.items()}
        return session.run(None, feed)[0][0], pair

    def _load(self) -> _Loaded:
        folder = convert_once(self.repo.replace("/", "--"), _FORMAT_VERSION, self._convert)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            first_position = config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
            tokenizer = open_tokenizer(folder / "tokenizer.json", _MAX_TOKENS)
        except (OSError, ValueError, KeyError) as error:
            raise damaged(folder) from error
        return _Loaded(tokenizer, open_session(folder / "model.onnx"), first_position)

    def _convert(self, folder: Path) -> None:
        from handrail.models.local.encoder_graph import build_encoder
        from handrail.models.local.weights import Weights

        files = fetch(self.repo, ["config.json", "tokenizer.json", "model.safetensors"])
        for name in ("config.json", "tokenizer.json"):
            shutil.copyfile(files[name], folder / name)
        config = json.loads(files["config.json"].read_bytes())
        build_encoder(config, Weights(files["model.safetensors"]), folder / "model.onnx")


RANKER = PairEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
READER = PairEncoder("deepset/tinyroberta-squad2")
ENTAILMENT = PairEncoder("cross-encoder/nli-MiniLM2-L6-H768")


def prepare() -> None:
    """Download, convert and load all three models."""
    for encoder in (RANKER, READER, ENTAILMENT):
        encoder.prepare()


@functools.lru_cache(maxsize=4096)
def relevance(question: str, text: str) -> float:
    """How well the text matches the question, as a logit: from about -11 to 11."""
    return float(RANKER.run(question, text)[0][0])


class Span(NamedTuple):
    """The likeliest answer, and by how many logits it beats the verdict that the text holds none."""

    text: str
    margin: float


@functools.lru_cache(maxsize=1024)
def find_answer(question: str, text: str) -> Span:
    import numpy as np

    logits, pair = READER.run(question, text)
    inside = [index for index, sequence in enumerate(pair.sequence_ids) if sequence == 1]
    if not inside:
        return Span("", -np.inf)
    # A row for each first token of an answer, and a column for each last one.
    scores = logits[inside, 0][:, None] + logits[inside, 1][None, :]
    allowed = np.tril(np.triu(np.ones_like(scores, bool)), _LONGEST_ANSWER)
    first, last = divmod(int(np.where(allowed, scores, -np.inf).argmax()), len(inside))
    answer = text[pair.offsets[inside[first]][0] : pair.offsets[inside[last]][1]]
    return Span(answer.strip(), float(scores[first, last] - logits[0].sum()))
