"""The samplers that flip one bit at a time: random-site, tempered and locally informed."""

from typing import NamedTuple

import numpy as np

from walklab.chains.runs import Run, apart
from walklab.chains.streams import fraction, inner, next_word, outer
from walklab.sampling.density import Target
from walklab.sampling.flips import VECTORISED, Model, Replicas, evaluate, flip, gain
from walklab.sampling.rules import acceptance, accepts, thresholds

ABREAST = 32  # replicas: enough to overlap their work, few enough to stay in the cache


class Ladder(NamedTuple):
    """Replica `row` aims at f to the power `powers[row]`.

    A chain owns `rungs` consecutive rows, and `holder[chain·rungs + j]` is the one now on its
    rung j. Rung 0 has power 1 and gives the draws. `swaps[j]` counts swaps of rungs j and j + 1.
    """

    rungs: int
    powers: np.ndarray
    holder: np.ndarray
    swaps: np.ndarray
    steps: np.ndarray


class FlipRun(Run):
    """Propose a uniformly random bit. With several `powers` this is parallel tempering."""

    def __init__(
        self,
        target: Target,
        rule: str,
        lazy: float,
        powers: np.ndarray,
        starts: np.ndarray,
        streams: np.ndarray,
    ) -> None:
        rungs, rows = len(powers), len(starts) * len(powers)
        self._tracker = target.track(np.repeat(starts, rungs, axis=0))
        self.ladder = Ladder(
            rungs,
            apart(np.tile(powers, len(starts))),
            apart(np.arange(rows, dtype=np.uint32)),
            apart(np.zeros(rungs - 1, np.int64)),
            thresholds("metropolis"),
        )
        # A chain's rungs use far-apart stretches of its stream.
        offsets = np.arange(rungs, dtype=np.uint64) * np.uint64((2**64 - 1) // rungs)
        self._streams = apart((streams[:, None] + offsets).ravel())
        self._words = apart(np.zeros(rows, np.uint64))
        self._moves = apart(np.zeros(rows, np.int64))
        self._rule = thresholds(rule), lazy
        self._abreast = rows_abreast(self._tracker.model, rows, rungs)
        self._clock = 0

    @property
    def moves(self) -> np.ndarray:  # type: ignore[override]
        """The flips made on rung 0."""
        return self._moves[self.ladder.holder[:: self.ladder.rungs]]

    @property
    def offers(self) -> np.ndarray:
        """How often each pair of rungs was offered a swap."""
        return len(self.moves) * ((self._clock + np.arange(self.ladder.rungs - 1) % 2) // 2)

    def advance(self, begin: int, end: int, thin: int, trace: np.ndarray) -> None:
        rows = self._streams, self._words, self._moves, self._abreast
        times = self._clock - begin, begin, end, thin
        self.evaluations += self._tracker.run(
            _run_flips, self.ladder, *self._rule, *rows, *times, trace
        )
        self._clock += end - begin


class InformedRun(Run):
    """Propose bit i in proportion to its appeal f(y)/(f(x) + f(y)), and correct for the totals.

    This is Zanella's locally balanced proposal with Barker's function. A step looks at all k flips.
    """

    def __init__(
        self, target: Target, lazy: float, starts: np.ndarray, streams: np.ndarray
    ) -> None:
        self._tracker = target.track(starts)
        self.moves = apart(np.zeros(len(starts), np.int64))
        appeals = apart(np.full((len(starts), 2, target.k), np.nan))
        former = apart(np.zeros(len(starts))), apart(np.zeros(len(starts), np.uint32))
        abreast = rows_abreast(self._tracker.model, len(starts), 1)
        self._arguments = lazy, streams, self.moves, appeals, *former, abreast

    def advance(self, begin: int, end: int, thin: int, trace: np.ndarray) -> None:
        times = begin, end, thin
        self.evaluations += self._tracker.run(_run_informed, *self._arguments, *times, trace)


def rows_abreast(model: Model, rows: int, rungs: int) -> int:
    return rows if model.kind == VECTORISED else max(ABREAST // rungs, 1) * rungs


@outer
def _run_flips(
    model: Model,
    replicas: Replicas,
    ladder: Ladder,
    steps: np.ndarray,
    lazy: float,
    streams: np.ndarray,
    words: np.ndarray,
    moves: np.ndarray,
    abreast: int,
    epoch: int,
    begin: int,
    end: int,
    thin: int,
    trace: np.ndarray,
) -> np.int64:
    rows, k = replicas.bits.shape
    active, rungs, evaluations = replicas.active, ladder.rungs, np.int64(0)
    for first in range(0, rows, abreast):
        last, draw = min(first + abreast, rows), begin // thin
        for step in range(begin + 1, end + 1):
            for row in range(np.uint64(first), np.uint64(last)):
                words[row] = word = next_word(streams, row)
                replicas.site[row] = int(fraction(word) * k)
                active[row - np.uint64(first)] = row
            # Rows are listed without a branch, which the processor could never predict.
            proposing = np.int64(0 if lazy else last - first)
            for row in range(np.uint64(first), np.uint64(last if lazy else first)):
                active[np.uint64(proposing)] = row
                proposing += fraction(next_word(streams, row)) >= lazy
            evaluate(model, replicas, proposing)
            evaluations += proposing
            moving = np.int64(0)
            for a in range(proposing):
                mover = np.uint64(active[a])
                tempered = ladder.powers[mover] * gain(replicas, mover)
                accepted = accepts(tempered, words[mover], steps, streams, mover)
                active[np.uint64(moving)] = mover
                moving += accepted
                moves[mover] += accepted
            flip(model, replicas, moving)
            if rungs > 1:
                for base in range(first, last, rungs):
                    _swap_rungs(ladder, replicas.log_f, streams, moves, base, (epoch + step) & 1)
            if step == (draw + 1) * thin:
                for chain in range(first // rungs, last // rungs):
                    _copy(replicas.bits[ladder.holder[chain * rungs]], trace[chain, draw])
                draw += 1
    return evaluations


@inner
def _swap_rungs(
    ladder: Ladder,
    log_f: np.ndarray,
    streams: np.ndarray,
    moves: np.ndarray,
    base: int,
    parity: int,
) -> None:
    """Offer swaps to the even or the odd pairs in turn, which keeps replicas travelling one way."""
    _, powers, holder, swaps, steps = ladder
    for rung in range(parity, ladder.rungs - 1, 2):
        cold, hot = np.uint64(holder[base + rung]), np.uint64(holder[base + rung + 1])
        rise = 0.0 if log_f[hot] == log_f[cold] else log_f[hot] - log_f[cold]
        word = next_word(streams, cold)
        if accepts((powers[cold] - powers[hot]) * rise, word, steps, streams, cold):
            holder[base + rung], holder[base + rung + 1] = hot, cold
            powers[cold], powers[hot] = powers[hot], powers[cold]
            moves[cold], moves[hot] = moves[hot], moves[cold]
            swaps[rung] += 1


@inner
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(len(source)):
        destination[i] = source[i]


@outer
def _run_informed(
    model: Model,
    replicas: Replicas,
    lazy: float,
    streams: np.ndarray,
    moves: np.ndarray,
    appeals: np.ndarray,
    former_log_f: np.ndarray,
    chosen: np.ndarray,
    abreast: int,
    begin: int,
    end: int,
    thin: int,
    trace: np.ndarray,
) -> np.int64:
    """`appeals[row]` holds running totals: for the current state, and for the proposed one.

    They change places with each move, so the parity of `moves[row]` tells which is which.
    """
    rows, k = replicas.bits.shape
    active, evaluations = replicas.active, np.int64(0)
    for first in range(0, rows, abreast):
        last, draw = min(first + abreast, rows), begin // thin
        # The very first pass only surveys the starts.
        for step in range(begin + (appeals[first, 0, 0] >= 0), end + 1):
            surveying, count = step == begin, np.int64(0)
            for row in range(np.uint64(first), np.uint64(last)):
                totals = appeals[row, moves[row] & 1]
                if not surveying:
                    if fraction(next_word(streams, row)) < lazy or totals[k - 1] == 0:
                        continue
                    spot, site = fraction(next_word(streams, row)) * totals[k - 1], 0
                    while site < k - 1 and totals[site] <= spot:
                        site += 1
                    chosen[row] = replicas.site[row] = site
                    former_log_f[row] = replicas.log_f[row]
                active[count] = row
                count += 1
            for i in range(-1 + surveying, k):  # Round −1 makes the proposed flips.
                evaluate_site = i >= 0
                for a in range(count if evaluate_site else 0):
                    replicas.site[active[a]] = i
                evaluate(model, replicas, count)
                evaluations += count
                if not evaluate_site:
                    flip(model, replicas, count)
                    continue
                for a in range(count):
                    row = active[a]
                    totals = appeals[row, (moves[row] + 1 + surveying) & 1]
                    appeal = acceptance(gain(replicas, row), True)
                    totals[i] = totals[i - 1] + appeal if i else appeal
            if surveying:
                continue
            refused = np.int64(0)
            for a in range(count):
                row = active[a]
                here, there = (
                    appeals[row, moves[row] & 1, k - 1],
                    appeals[row, ~moves[row] & 1, k - 1],
                )
                if fraction(next_word(streams, row)) * there < here:
                    moves[row] += 1
                else:
                    replicas.site[row], replicas.proposed[row] = chosen[row], former_log_f[row]
                    active[refused] = row
                    refused += 1
            flip(model, replicas, refused)
            if step == (draw + 1) * thin:
                for chain in range(first, last):
                    _copy(replicas.bits[chain], trace[chain, draw])
                draw += 1
    return evaluations
