"""Metropolis–Hastings on the hypercube: sampled at any k, and exact without a matrix to k = 24."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.simulation.runs import Run
from walklab.errors import OutOfReach
from walklab.native.jit import outer
from walklab.native.lanes import WIDTH
from walklab.sampling.exact.lumped import LumpedChain, log_f_by_count
from walklab.sampling.kernels.coupled_runs import CoupledRun
from walklab.sampling.kernels.cube_steps import Weights, apply_moves, split_weights
from walklab.sampling.kernels.informed_runs import InformedRun
from walklab.sampling.samplers.on_sites import OnSites
from walklab.sampling.samplers.rules import HEAT_BATH, INFORMED, flip_links

MATRIX_BITS = 18  # five million entries
MOST_ROW_BITS = 100_000_000  # in the states that one row of the matrix depends on


class CubeSampler(OnSites):
    """One bit is proposed at each step. Every degree is k, so no rule needs a degree correction."""

    known_reversible = True
    _derived = ("links", "_stay")

    @cached_property
    def transitive(self) -> bool:  # type: ignore[override]
        log_f = self.log_weights if self.target.by_count is None else self.target.by_count
        return log_f is not None and log_f.min() == log_f.max()

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        if self.rule == INFORMED:
            self.target.require_repeatable(starts)  # Its acceptance is right only for f itself.
            return InformedRun(self.target, self.laziness, starts, streams)
        return super().launch(starts, streams)

    @property
    def couples(self) -> bool:  # type: ignore[override]
        return self.rule != INFORMED

    def pairing(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        if not self.couples:
            return super().pairing(starts, streams)
        return CoupledRun(self.target, self.rule, self.laziness, starts, streams)

    @property
    def effort(self) -> int:
        return super().effort * (self.k if self.rule == INFORMED else 1)

    def exact(self, by_count: bool = False) -> Chain | None:
        return self.lumped() if by_count else self if self.listable else None

    def lumped(self) -> LumpedChain:
        return LumpedChain(log_f_by_count(self.target), self.rule, self.laziness)

    def row(self, state: np.ndarray) -> np.ndarray | None:
        """From the tree of states within one flip, or two for the informed rule."""
        k, levels, reach = self.k, [state[None]], 2 if self.rule == INFORMED else 1
        if k ** (reach + 1) > MOST_ROW_BITS:
            return None
        self.target.require_precision()
        for _ in range(reach):
            levels.append((levels[-1][:, None] ^ np.eye(k, dtype=np.uint8)).reshape(-1, k))
        self.target.require_repeatable(np.concatenate(levels[:2]))
        log_f = np.concatenate([self.target(level) for level in levels])
        heads = np.arange(1, len(log_f))
        share = np.full(len(heads), 1 / k)
        links = flip_links((heads - 1) // k, heads, share, log_f, self.rule, self.laziness)
        return links[[0]].toarray()[0, : k + 1]

    @property
    def held(self) -> bool:
        return self.k <= MATRIX_BITS

    @cached_property
    def links(self) -> sp.csr_array:
        if not self.held:
            self.space.require_listable()
            raise OutOfReach(f"The matrix is built only up to k = {MATRIX_BITS}; k is {self.k}.")
        states = np.arange(self.n, dtype=np.int32)
        heads = (states[:, None] ^ (1 << np.arange(self.k, dtype=np.int32))).ravel()
        share = np.full(len(heads), 1 / self.k)
        return flip_links(states.repeat(self.k), heads, share, self.log_f, self.rule, self.laziness)

    @property
    def step_cost(self) -> int:
        return self.n * (self.k + 1)

    def forward(self, laws: np.ndarray) -> np.ndarray:
        return self._step(np.asarray(laws), forward=True)

    def backward(self, functions: np.ndarray) -> np.ndarray:
        return self._step(np.asarray(functions), forward=False)

    def _step(self, vectors: np.ndarray, forward: bool) -> np.ndarray:
        if self.n < WIDTH:
            return (self.links.T if forward else self.links) @ vectors
        if np.iscomplexobj(vectors):
            return self._step(vectors.real, forward) + 1j * self._step(vectors.imag, forward)
        rate = (1 - self.laziness) / self._choices
        return apply_moves(self._weights, self._stay, rate, vectors, forward)

    @property
    def _choices(self) -> int:
        """What a row of acceptances is divided by. The informed rule's totals already do that."""
        return 1 if self.rule == INFORMED else self.k

    @cached_property
    def _weights(self) -> Weights:
        weights = split_weights(self.log_f, heat_bath=self.rule in {HEAT_BATH, INFORMED})
        return weights._replace(totals=_row_sums(weights)) if self.rule == INFORMED else weights

    @cached_property
    def _stay(self) -> np.ndarray:
        leaving = _row_sums(self._weights) / self._choices
        return np.maximum(1 - (1 - self.laziness) * leaving, 0)

    def known_classes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each connected piece of the states with f > 0 is closed, and each of the rest is not.

        The cube is bipartite, so a class has period 2 unless one of its states can stay.
        """
        allowed = self.log_f > -np.inf
        classes = np.zeros(self.n, np.int32)
        if not allowed.all():
            _flood(allowed, classes, np.empty(self.n, np.int32))
        sizes = np.bincount(classes)
        closed = np.bincount(classes[allowed], minlength=len(sizes)) > 0
        periods = np.where(sizes > 1, 2, 0).astype(np.int32)
        if self.laziness:
            periods[:] = 1
        elif self.rule == HEAT_BATH:
            periods[closed | (sizes > 1)] = 1
        elif self.rule == INFORMED:
            stay = self.links.diagonal() if self.n < WIDTH else self._stay
            periods[classes[stay > 4 * self.k * np.finfo(float).eps]] = 1
        elif self.log_f.min() < self.log_f.max():  # Then some neighbour of each piece is lower.
            periods[closed] = 1
        return classes, closed, periods


def _row_sums(weights: Weights) -> np.ndarray:
    ones = np.ones(len(weights.mantissa))
    return apply_moves(weights, np.zeros(len(ones)), 1.0, ones, forward=False)


@outer
def _flood(allowed: np.ndarray, classes: np.ndarray, stack: np.ndarray) -> None:
    """Number the connected pieces of `allowed` and of its complement, by their first states."""
    for state in range(len(classes)):
        classes[state] = -1
    count = 0
    for root in range(len(classes)):
        if classes[root] >= 0:
            continue
        classes[root], stack[0], height = count, root, 1
        while height:
            height -= 1
            state, bit = stack[height], 1
            while bit < len(classes):
                if allowed[state ^ bit] == allowed[root] and classes[state ^ bit] < 0:
                    classes[state ^ bit], stack[height] = count, state ^ bit
                    height += 1
                bit *= 2
        count += 1
