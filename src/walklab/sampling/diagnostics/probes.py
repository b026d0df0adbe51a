"""A probe is a number that tells where a state lies, such as log f or the value of one site."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, svd

from walklab.sampling.diagnostics.batches import ENTRIES_AT_ONCE, memory_of
from walklab.sampling.diagnostics.contents import LARGEST, Reader
from walklab.sampling.diagnostics.observables import Observable
from walklab.sampling.oracle import frozen
from walklab.sampling.samplers.sampler import Runnable

TIMED = 256  # Of each table, so many probes have their memory measured: those that seem slowest.
BLOCKS = 16  # of draws, whose means show which those are
DRAWS_PER_TERM, RIDGE = 2, 1e-6  # of a weighted sum


class Probed(NamedTuple):
    """What some draws show of each probe. The first `entries` probes are those of h.

    `memory` counts the draws that are worth one independent draw.
    """

    mean: np.ndarray
    deviation: np.ndarray
    memory: np.ndarray
    entries: int


class Probes:
    """Every entry of h and every number in a state, with some sums chosen on the `early` draws."""

    def __init__(self, sampler: Runnable, h: Observable, early: np.ndarray, stride: int) -> None:
        self._sampler, self._h, self._reader = sampler, h, None
        if sampler.space is not None:
            self._usual = np.quantile(early[0, :: len(early[0]) // 128 + 1], 0.5, 0, method="lower")
            return
        # Whether the first chain, or any chain, had met a state in the first half of the run.
        self._met = [set(map(frozen, some.ravel().tolist())) for some in (early[0], early)]
        if not sampler.numbered:
            self._reader = Reader(early := early[:, ::stride])
            self._weights = _slow_sums(self._reader(early.ravel()).reshape(*early.shape, -1))

    def measured(self, states: np.ndarray) -> Probed:
        """From states by chain and draw."""
        tables, columns = self._tables(states), []
        for table in tables:
            mean, deviation, drift = _moments(table)
            timed = _slowest(drift, TIMED)
            memory = np.fmax(memory_of(_ranks(table[..., timed])), 1)
            memories = np.full(len(mean), memory.min())
            memories[timed] = memory
            columns.append([mean, deviation, memories])
        mean, deviation, memory = np.concatenate(columns, axis=1)
        return Probed(mean, deviation, memory, tables[0].shape[2])

    def chosen(self, states: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """By chain and draw, the probes at which the mask `wanted` is true."""
        tables = self._tables(states)
        masks = np.split(wanted, np.cumsum([table.shape[2] for table in tables[:-1]]))
        return np.dstack([table[..., mask] for table, mask in zip(tables, masks, strict=True)])

    def means(self, states: np.ndarray) -> np.ndarray:
        """Each probe's mean over each chain's draws."""
        return np.hstack([table.mean(axis=1, dtype=np.float64) for table in self._tables(states)])

    def _tables(self, states: np.ndarray) -> list[np.ndarray]:
        """The probes by chain and draw. Sites keep their narrow type, to save memory."""
        rows = states.reshape(-1, *states.shape[2:])
        tables = [self._h(rows)]
        if self._sampler.space is None:
            keys = list(map(frozen, rows.tolist()))
            columns = [np.array([key in met for key in keys]) for met in self._met]
        else:
            tables += [] if self._h.marginals else [rows]
            columns = [rows.sum(axis=1), (rows == self._usual).sum(axis=1)]
        if self._reader is not None:
            tables.append(held := self._reader(rows))
            columns += [np.einsum("ij,j->i", held, weights) for weights in self._weights]
        if (log_f := self._sampler.log_f_of(rows)) is not None:
            columns.append(log_f.clip(-LARGEST))
        return [each.reshape(*states.shape[:2], -1) for each in [*tables, np.column_stack(columns)]]


def _moments(table: np.ndarray) -> np.ndarray:
    """Each probe's mean and deviation, and the share of its variance that long blocks keep."""
    rows, parts = table.reshape(-1, table.shape[2]), []
    for first in range(0, rows.shape[1], ENTRIES_AT_ONCE):
        some = rows[:, first : first + ENTRIES_AT_ONCE].astype(np.float64)
        origin = some[0].copy()  # A constant then has no variance at all.
        some -= origin
        variance = some.var(axis=0)
        drift = _block_means(some).var(axis=0) / np.where(variance > 0, variance, np.inf)
        parts.append([origin + some.mean(axis=0), np.sqrt(variance), drift])
    return np.concatenate(parts, axis=1)


def _block_means(rows: np.ndarray) -> np.ndarray:
    return np.array([block.mean(axis=0) for block in np.array_split(rows, min(BLOCKS, len(rows)))])


def _slowest(drift: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-drift, kind="stable")[:count]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks of each probe. A few huge values would hide how slowly the others change."""
    columns = np.ascontiguousarray(values.reshape(-1, values.shape[2]).T)
    ranks = [
        np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")
        for column, ordered in zip(columns, np.sort(columns), strict=True)
    ]
    return (np.transpose(ranks) - columns.shape[1]).reshape(values.shape).astype(np.float64)


def _slow_sums(table: np.ndarray) -> np.ndarray:
    """From (chain, draw, number), the weights of two sums that may be slower than their terms.

    The first changes least from draw to draw, beside its spread. It is sharp, but needs more draws
    than terms. The second varies most between long blocks, and takes any number of terms.
    """
    mean, deviation, drift = _moments(table)
    scale = np.where(deviation > 0, deviation.clip(1 / LARGEST), np.inf)
    rows = (units := (table - mean) / scale).reshape(-1, len(scale))
    terms, weights = _slowest(drift, len(rows) // DRAWS_PER_TERM + 1), np.zeros((2, len(scale)))
    some, changes = rows[:, terms], np.diff(units[..., terms], axis=1).reshape(-1, len(terms))
    # A sum that is constant but for rounding then counts as faster than any other.
    ridge = RIDGE * len(rows) * np.eye(len(terms))
    pencil = changes.T @ changes + 8 * ridge, some.T @ some + ridge
    weights[0, terms] = eigh(*pencil, subset_by_index=(0, 0))[1][:, 0]
    weights[1] = svd(_block_means(rows), full_matrices=False)[2][0]
    return weights / scale
