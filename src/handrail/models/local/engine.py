"""Turns a request into a reply on a converted model: tokenize, read the prompt, choose tokens."""

import functools
import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
from llguidance import LLTokenizer
from numpy.typing import NDArray
from tokenizers import Tokenizer

from handrail.models.local.grammar import Grammar
from handrail.models.local.hub import damaged
from handrail.models.local.network import Network
from handrail.models.local.prompt import turns
from handrail.models.messages import ModelRequest, Reply
from handrail.protocol.errors import ModelError

_LONGEST_TOKEN = 128  # characters


class Engine:
    """A loaded model. Calls from several threads take turns, since each one uses every core."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._turn = threading.Lock()
        try:
            config = json.loads((folder / "config.json").read_bytes())
            description = (folder / "tokenizer.json").read_text(encoding="utf-8")
            self._vocabulary = LLTokenizer(description, config["vocab_size"], config["eos_token_id"])
            self._network = Network(folder, config)
        except (OSError, ValueError, KeyError) as error:
            raise damaged(folder) from error
        self._context: int = config["max_position_embeddings"]
        self._tokenizer = Tokenizer.from_str(description)
        self._tokenizer.encode_special_tokens = True  # "<|im_start|>" in a message is only text

    def generate(self, request: ModelRequest) -> Reply:
        prompt = self._tokenize(turns(request.messages))
        grammar = None if request.schema is None else Grammar(self._vocabulary, request.schema)
        with self._turn:
            tokens, finished = self._continue(prompt, grammar, request)
        return Reply(
            text=self._tokenizer.decode(tokens),
            input_tokens=len(prompt),
            output_tokens=len(tokens),
            cost=0.0,
            model=self._name,
            cut_off=not finished,
        )

    def _tokenize(self, history: list[tuple[str, str]]) -> list[int]:
        """The history in ChatML, ending where the assistant begins to speak."""
        characters = sum(len(text) for _, text in history)
        if characters > self._context * _LONGEST_TOKEN:
            raise self._too_long(f"{characters:,} characters")
        start, end = map(self._tokenizer.token_to_id, ("<|im_start|>", "<|im_end|>"))
        encode = functools.partial(self._tokenizer.encode, add_special_tokens=False)
        prompt: list[Any] = []
        for role, text in history:
            prompt += [start, *encode(f"{role}\n{text}").ids, end, *encode("\n").ids]
        prompt += [start, *encode("assistant\n").ids]
        if len(prompt) >= self._context:
            raise self._too_long(f"{len(prompt):,} tokens")
        return prompt

    def _too_long(self, size: str) -> ModelError:
        return ModelError(
            f"The prompt has {size}, but {self._name} holds {self._context:,} tokens with its reply. "
            "Shorten it, or choose a hosted model."
        )

    def _continue(
        self, prompt: list[int], grammar: Grammar | None, request: ModelRequest
    ) -> tuple[list[int], bool]:
        """The reply's tokens, and whether it ended by itself."""
        limit = min(request.max_tokens, self._context - len(prompt))
        random = np.random.default_rng(None if request.seed is None else request.seed % 2**64)
        tokens: list[int] = []
        unread: list[int] = []
        while len(tokens) < limit:
            logits = self._network.feed(unread) if tokens else self._network.start(prompt)
            token = _choose(grammar.restrict(logits) if grammar else logits, request.temperature, random)
            if self._vocabulary.is_special_token(token):
                return [*tokens, token], True
            unread = grammar.advance(token) if grammar else [token]
            tokens += unread
            if grammar and grammar.finished and len(tokens) <= limit:
                return tokens, True
        return tokens[:limit], False


def _choose(logits: NDArray[np.float32], temperature: float | None, random: np.random.Generator) -> int:
    if not temperature:
        return int(logits.argmax())
    # Adding Gumbel noise and taking the largest is the same as drawing from the softmax.
    return int((logits + temperature * random.gumbel(size=len(logits))).argmax())
