"""Reads safetensors weights a piece at a time. The format's own NumPy reader has no bfloat16."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handrail.protocol.errors import ModelError

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


class Weights:
    """The tensors of one file. `weights[name]` is a float32 copy; no more than that stays in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        size = path.stat().st_size
        try:
            with path.open("rb") as file:
                self._start = 8 + int.from_bytes(file.read(8), "little")
                self._tensors = json.loads(file.read(self._start - 8) if self._start <= size else b"")
            self._tensors.pop("__metadata__", None)
            whole = self._start + max(entry["data_offsets"][1] for entry in self._tensors.values()) <= size
        except (ValueError, LookupError, TypeError, AttributeError):
            whole = False
        if not whole:
            raise ModelError(f"{path.resolve()} is damaged. Delete it, and it will be downloaded again.")

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self.rows(name, slice(None))

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._tensors[name]["shape"])

    def count(self) -> int:
        """The number of parameters."""
        return sum(math.prod(self.shape(name)) for name in self._tensors)

    def rows(self, name: str, rows: slice) -> NDArray[np.float32]:
        entry = self._tensors[name]
        if entry["dtype"] not in _STORED_AS:
            raise ModelError(f"{name} in {self._path} is stored as {entry['dtype']}, which is not supported.")
        offset = self._start + entry["data_offsets"][0]
        stored = np.memmap(self._path, _STORED_AS[entry["dtype"]], "r", offset, self.shape(name))[rows]
        if entry["dtype"] == "BF16":  # the upper half of a float32
            widened = np.array(stored, np.uint32)
            widened <<= 16
            return widened.view(np.float32)
        return np.array(stored, np.float32)
