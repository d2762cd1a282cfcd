"""Runs a converted model: tokens in, logits out, remembering what it has read."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handrail.models.local.session import open_session

_TOKENS_AT_ONCE = 128  # bounds working memory, and the wait for Ctrl-C
_CACHE_STEP = 256


class Network:
    """One sequence of tokens and its attention cache. For one thread at a time."""

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        shape = (config["vocab_size"], config["hidden_size"])
        self._embeddings = np.memmap(folder / "embeddings.f16", "<f2", "r", shape=shape)
        self._session = open_session(folder / "model.onnx")
        self._binding = self._session.io_binding()
        self._cache = {
            past.name.removeprefix("past."): np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32)
            for past in self._session.get_inputs()
            if past.name.startswith("past.")
        }
        self._capacity = 0
        self._length = 0
        self._prompt: list[int] = []

    def start(self, prompt: list[int]) -> NDArray[np.float32]:
        """Begin a sequence, reading only the part of `prompt` that differs from the last one.

        A lone token goes through other kernels, which round differently. So that no reply depends on the
        call before it, a prompt is never read one token at a time, and generated tokens are never reused.
        """
        shared = 0
        for old, new in zip(self._prompt, prompt[:-2], strict=False):
            if old != new:
                break
            shared += 1
        self._prompt, self._length = prompt[:shared], shared
        self._resize_cache(len(prompt))
        logits = self.feed(prompt[shared:])
        self._prompt = list(prompt)
        return logits

    def feed(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        """Append `tokens`, and give the logits for the token after them."""
        if self._length + len(tokens) > self._capacity:
            self._resize_cache(self._length + len(tokens))
        for batch in np.array_split(np.array(tokens), math.ceil(len(tokens) / _TOKENS_AT_ONCE)):
            length = self._length + len(batch)
            inputs = {
                "embedded": np.array(self._embeddings[batch][None], np.float32),
                "last_position": np.array([length - 1], np.int32),
                "length": np.array(length, np.int32),
            }
            for name, array in inputs.items():
                self._binding.bind_cpu_input(name, array)
            logits = np.empty((1, 1, len(self._embeddings)), np.float32)
            self._binding.bind_output("logits", *_in_place(logits))
            self._session.run_with_iobinding(self._binding)
            self._length = length
        return logits.ravel()

    def _resize_cache(self, tokens: int) -> None:
        """Fit the cache to the sequence, since one for the whole context would take gigabytes."""
        capacity = (tokens // _CACHE_STEP + 1) * _CACHE_STEP
        if capacity == self._capacity:
            return
        self._capacity = 0  # if this is interrupted, the next call does it again
        for name, old in self._cache.items():
            new = np.zeros((1, old.shape[1], capacity, old.shape[3]), np.float32)
            new[:, :, : self._length] = old[:, :, : self._length]
            self._cache[name] = new
            # With one buffer as both input and output, attention appends instead of copying.
            self._binding.bind_input(f"past.{name}", *_in_place(new))
            self._binding.bind_output(f"present.{name}", *_in_place(new))
        self._capacity = capacity


def _in_place(array: NDArray[np.float32]) -> tuple[Any, ...]:
    return "cpu", 0, np.float32, array.shape, array.ctypes.data
