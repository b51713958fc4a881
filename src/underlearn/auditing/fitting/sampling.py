"""Samples of rows that depend on the rows' values, and never on their order or on a seed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def even_ranks(rows: NDArray[Any], most: int, weights: Any = None, ties: Any = None) -> NDArray[np.intp]:
    """Where to find at most this many rows. With unequal weights, a heavy row may be taken several times.

    `ties` puts rows with equal values in order.
    """
    direction = np.sqrt(np.arange(2, rows.shape[1] + 2) + np.pi)
    key = np.einsum("ij,j->i", rows, direction, dtype=np.float64)
    order = np.argsort(key) if ties is None else np.lexsort((ties, key))
    if weights is not None and len(rows) and np.ptp(weights):
        totals = weights[order].cumsum()
        return np.asarray(order[totals.searchsorted((np.arange(most) + 0.5) * totals[-1] / most)])
    count = min(most, len(rows))
    return order.take(((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int))


def even_sample(rows: NDArray[Any], most: int, weights: Any = None) -> NDArray[np.float64]:
    return np.array(rows[even_ranks(rows, most, weights)], np.float64)
