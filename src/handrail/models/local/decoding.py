"""Chooses a reply's tokens, one pass through the network at a time."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from handrail.models.local.grammar import Grammar
from handrail.models.local.network import Network


class CutOff(Exception):
    """The reply has reached its limit before its end."""


class Decoder:
    """One reply. Its parts, such as a thought, words and a call, are written in turn, each under its own rule."""

    def __init__(
        self, network: Network, prompt: list[int], limit: int, temperature: float | None, seed: int | None
    ) -> None:
        self._network, self._prompt, self._limit = network, prompt, limit
        self._temperature = temperature
        self._random = np.random.default_rng(None if seed is None else seed % 2**64)
        self._unread: list[int] = []
        """The tokens of the reply that the network has not been fed."""
        self._started = False
        self.tokens: list[int] = []

    def free(self, stops: Collection[int]) -> Iterator[int]:
        """Whatever the model chooses, up to one of `stops`. That one joins the reply, but is not yielded."""
        while (token := self._choose(self._logits())) not in stops:
            yield from self.forced([token])
        self.add([token])

    def held_to(self, grammar: Grammar) -> Iterator[int]:
        while not grammar.finished:
            token = self._choose(grammar.restrict(self._logits()))
            if token == grammar.end_token:  # as after a number, which could have gone on
                self.add([token])
                return
            yield from self.forced(grammar.advance(token))

    def forced(self, tokens: list[int]) -> Iterator[int]:
        for token in tokens:
            self.add([token])
            yield token

    def add(self, tokens: list[int]) -> None:
        if len(self.tokens) + len(tokens) > self._limit:
            raise CutOff
        self.tokens += tokens
        self._unread += tokens

    def _logits(self) -> NDArray[np.float32]:
        if len(self.tokens) >= self._limit:
            raise CutOff
        unread, self._unread = self._unread, []
        if self._started:
            return self._network.feed(unread)
        self._started = True
        return self._network.start(self._prompt + unread)

    def _choose(self, logits: NDArray[np.float32]) -> int:
        if not self._temperature:
            return int(logits.argmax())
        # Adding Gumbel noise and taking the largest is the same as drawing from the softmax.
        return int((logits + self._temperature * self._random.gumbel(size=len(logits))).argmax())
