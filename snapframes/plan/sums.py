"""Weighted sums over the blocks."""

from typing import Any

from numpy.typing import NDArray


def weighted_sum(amounts: NDArray[Any], weights: NDArray[Any]) -> float:
    """Return the sum of their products, in this thread.

    `@` would hand a long array to BLAS, whose threads stall on a busy machine and round by how many there are.
    """
    return float((amounts * weights).sum())
