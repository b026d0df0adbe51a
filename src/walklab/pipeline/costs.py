"""Guesses of a case's time and memory, from its size alone. They decide packing and resources."""

from collections.abc import Callable
from typing import Any, NamedTuple

from walklab.pipeline.config.graphs import Size

DENSE_STATES = 5_000  # No stage builds a dense matrix for more states than this.


class Cost(NamedTuple):
    seconds: float
    megabytes: float


Model = Callable[[Size, dict[str, Any]], Cost]


def one_pass(size: Size, params: dict[str, Any]) -> Cost:
    return Cost(0.002 + 3e-7 * size.edges, 2e-4 * (size.edges + size.nodes))


def stepping(size: Size, params: dict[str, Any]) -> Cost:
    return Cost(0.01 + 1e-6 * size.edges, one_pass(size, params).megabytes)


def dense_or_iterative(size: Size, params: dict[str, Any]) -> Cost:
    dense = min(size.nodes, DENSE_STATES)
    seconds = 0.003 + 1e-9 * min(dense, 2_000) ** 3 + 1e-5 * size.edges
    return Cost(seconds, 5e-5 * dense**2 + 4e-4 * (size.edges + size.nodes))


def every_start(size: Size, params: dict[str, Any]) -> Cost:
    seconds, megabytes = dense_or_iterative(size, params)
    return Cost(0.05 + seconds + min(3e-5 * size.edges, 300), megabytes)


def sampling(size: Size, params: dict[str, Any]) -> Cost:
    listed = min(size.edges, 2e8)
    return Cost(0.2 + 1e-6 * params.get("T", 0) + 1e-6 * listed, 300 + 1e-5 * listed)


def lumped(size: Size, params: dict[str, Any]) -> Cost:
    return Cost(0.01 + 1e-7 * params["k"] ** 2, 10)
