"""Rounds weights to 4 or 8 bits, in the layout that onnxruntime's MatMulNBits reads."""

import numpy as np
from numpy.typing import NDArray

BLOCK = 32


def quantize(
    weights: NDArray[np.float32], bits: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.uint8]]:
    """Levels, scales and zero points, such that in each block a weight is about `(level - zero) * scale`."""
    top = 2**bits - 1
    # One block to a column: NumPy reduces across rows many times faster than along short ones.
    blocks = np.ascontiguousarray(weights.reshape(-1, BLOCK).T)
    low, high = np.minimum(blocks.min(axis=0), 0), np.maximum(blocks.max(axis=0), 0)
    scales = np.where(high > low, (high - low) / top, 1)
    zeros = np.rint(-low / scales)
    steps = np.clip(np.rint(blocks / scales), -zeros, top - zeros)
    # With the levels chosen, least squares gives a better scale than the range did.
    scales = (steps * blocks).sum(axis=0) / np.maximum((steps * steps).sum(axis=0), 1)
    rows = len(weights)
    levels = (steps + zeros).astype(np.uint8).T.reshape(rows, -1, BLOCK)
    zero_points = zeros.astype(np.uint8).reshape(rows, -1)
    if bits == 4:
        levels, zero_points = _two_to_a_byte(levels), _two_to_a_byte(zero_points)
    return levels, scales.astype(np.float32).reshape(rows, -1), zero_points


def _two_to_a_byte(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    packed, upper = values[..., 0::2].copy(), values[..., 1::2]
    packed[..., : upper.shape[-1]] |= upper << 4
    return packed
