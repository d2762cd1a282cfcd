"""A model's published weights, read a piece at a time."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - importing it teaches NumPy bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from handrail.protocol.errors import ModelError

_ROWS_AT_ONCE = 128  # few enough to stay in the processor's cache


class Weights:
    """The tensors of one or more safetensors files, as float32.

    A file is opened anew for each tensor, because what has been read from an open one stays in memory.
    """

    def __init__(self, *paths: Path) -> None:
        self._paths: dict[str, Path] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        for path in paths:
            with _open(path) as file:
                for name in file.offset_keys():
                    self._paths[name] = path
                    self._shapes[name] = tuple(file.get_slice(name).get_shape())

    def __contains__(self, name: str) -> bool:
        return name in self._paths

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        with _open(self._paths[name]) as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._shapes[name]

    def count(self) -> int:
        """The number of parameters."""
        return sum(map(math.prod, self._shapes.values()))

    def in_pieces(self, name: str) -> Iterator[NDArray[np.float32]]:
        """The rows of a matrix, a few at a time."""
        rows = self.shape(name)[0]
        with _open(self._paths[name]) as file:
            matrix = file.get_slice(name)
            for start in range(0, rows, _ROWS_AT_ONCE):
                yield np.asarray(matrix[start : min(start + _ROWS_AT_ONCE, rows)], np.float32)


def _open(path: Path) -> Any:
    try:
        return safe_open(path, framework="numpy")
    except SafetensorError as error:
        raise ModelError(
            f"{path.resolve()} is damaged. Delete it, and it will be downloaded again."
        ) from error
