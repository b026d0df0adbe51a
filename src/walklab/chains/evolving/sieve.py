"""The mixing time from every start, while evolving few of them.

The distance from a start never grows, so the mixing time is the largest of the starts' own times.
The sieve keeps a time t that some start is known to need, and the *suspects* that might need more.

1. A rough sketch finds slow and unlike starts, the landmarks. Evolving them exactly gives t.
2. Each suspect's law is written as a combination of the landmarks', and a fresh sketch bounds both
   the suspect's distance and what the combination misses. That bound holds at all later times too.
3. Suspects whose bound is within ε are cleared. The slowest are evolved, which may raise t.
4. While it pays, this is repeated with more landmarks and wider sketches.

A sieve for a smaller ε takes over the time and the landmarks, and goes on from step 2.

The answer is wrong only if the chain's slowest start is cleared too early. That is one start, fixed
before any vector is drawn, so the chance of failure need not be shared among all of them.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from copy import copy

import numpy as np

from walklab.chains.evolving.budget import DENSE_PRICE, OverBudget
from walklab.chains.evolving.crossing import Crossing
from walklab.chains.evolving.evolution import BATCH, SCRATCH_NUMBERS, Evolution
from walklab.chains.evolving.findings import Findings
from walklab.chains.evolving.landmarks import Fit, Landmarks
from walklab.chains.evolving.level import Level
from walklab.chains.evolving.pursuit import Pursuit
from walklab.chains.evolving.sketch import Sketch, log_magnitudes, safety_factor, sketch_price
from walklab.chains.evolving.twins import without_twins
from walklab.chains.seeds import FAILURE, generator

MOST_ROUNDS = 8
WIDTHS = (32, 64, 128, 256, 512, 1024)
EXPLORING = 1 / 16  # of the price of evolving every suspect may go on rounds that promise nothing
ROUGH = 1e-3  # of ε is near enough for a scout
NARROW = 1e-4  # of itself; a bracket that is no wider is not worth much work to close
WORTH_POOLING = 1024  # starts
STREAMED = 8_192  # about how many vectors and starts a stream of plain steps needs, at any size


class Sieve(Pursuit):
    """A quarter of `failure` is for the rounds, a quarter for the `Stream` that follows, and the
    rest for the spectral bound, which may be set beside them.
    """

    def __init__(
        self,
        evolution: Evolution,
        pi: np.ndarray,
        goal: Level,
        least: Callable[[float], float] = lambda _: 0,
        failure: float = FAILURE,
        seed: int = 0,
    ) -> None:
        super().__init__(evolution, pi, goal, least)
        self.failure, self.seed, self.rng = failure, seed, generator(evolution.chain, seed, 2)
        #: Whether any start was cleared on the evidence of a sketch.
        self.sketched = False
        #: Those not known to have mixed by `time`, slowest first as far as is known.
        self.suspects = np.zeros(1, int)
        if not evolution.chain.transitive:
            self.suspects = _extremes_first(pi)
            self.suspects = self.suspects[without_twins(evolution.chain)[self.suspects]]
        self._landmarks, self._estimates = Landmarks(evolution, pi), np.empty(evolution.n)
        self._everyone, self._rounds = self.suspects, 0
        #: Whether vectors will stream by for a larger ε, and cost little to follow further.
        self._joins_stream = False

    def successor(self, evolution: Evolution, goal: Level) -> "Sieve":
        """The sieve for a smaller ε, to which this one hands its landmarks."""
        heir, landmarks = copy(self), self.release()
        heir.evolution = landmarks.evolution = evolution
        heir.goal, heir.found, heir.suspects = goal, Findings(), self._everyone
        heir.sketched, heir._rounds, heir._guess = False, 0, 0
        heir._joins_stream = len(self.suspects) > STREAMED and self.screens
        if self.found.witness is not None and self.time == self.found.lower:
            heir.found.unmixed(self.found.witness, self.time - 1)
            heir._guess = max(int(self.time * math.log(self.goal.eps / goal.eps) / 3), 1)
        else:  # The time may have passed the one that is now sought.
            heir.time, heir._landmarks = 0, Landmarks(evolution, self.pi)
        return heir

    def release(self) -> Landmarks:
        """Give up the landmarks, which take much memory."""
        landmarks, self._landmarks = self._landmarks, Landmarks(self.evolution, self.pi)
        return landmarks

    def narrow(self) -> None:
        """Find a time that some start needs, and clear the suspects that are cheap to clear."""
        evolution, budget, landmarks = self.evolution, self.evolution.budget, self._landmarks
        roomy = evolution.capacity >= 2 * BATCH
        affordable = budget.left > sketch_price(evolution, 64, 4 * BATCH)
        with suppress(OverBudget):
            if not (roomy and affordable and len(self.suspects) > 6 * BATCH):
                self.evolve_first()
                return
            if len(landmarks):
                evolution.doing("Evolving the slowest starts")
                landmarks.advance(self.time)
                landmarks.follow(self._until_mixed)
                self._clear(landmarks.states)
                if self._joins_stream and self.screens:
                    return
            else:
                self.scout()
                self.add_landmarks()
            width: int | None = BATCH
            while width:
                spent = budget.spent
                if self._rounds:
                    self.add_landmarks()
                saved = self.round(width) * self._each()
                width = self._next_width(paid_off=saved > 2 * (budget.spent - spent))

    def scout(self) -> None:
        """Sketch until the slowest start looks nearly mixed. This only guides later choices."""
        evolution, budget = self.evolution.rough(ROUGH * self.goal.eps), self.evolution.budget
        evolution.doing("Looking for slow starts")
        spent_at_most = budget.spent + budget.left / 3
        later = sketch = Sketch.draw(evolution, self.pi, BATCH, self.rng)
        search = Crossing(0, 4 / (1.5 * self.goal.eps))
        while leap := search.next_leap(evolution):
            if skipped := self._skip(search.early + leap):
                leap = skipped - search.early
            if sketch.time and budget.spent + evolution.price(leap, BATCH) > spent_at_most:
                break
            later = sketch.after(leap)
            estimates = later.estimates(self.suspects)
            # The largest of noisy estimates runs high, and none falls below the allowance.
            aim = 1.5 * self.goal.eps + 3 * np.median(later.allowance)
            slowest = estimates.max() / aim
            if search.observe(leap, slowest):
                sketch = later
            if 0.6 < slowest < 1.6 or (skipped and slowest < 1):
                break
        self._landmarks.remember(later)
        self._rank(estimates)
        self._guess = max(later.time - self.time, self.time // 4)
        if self.pi[self.suspects[0]] < 0.5 and not self.found.lower:
            self.found.unmixed(self.suspects[0], 0)

    def add_landmarks(self) -> None:
        """Evolve slow starts that are unlike the landmarks so far, if there is room for more."""
        if self._landmarks.wanted(len(self.suspects)):
            self.evolution.doing("Evolving the slowest starts")
            chosen = self._landmarks.choose(self.suspects, self._estimates)
            deviations = self._evolve(chosen)
            self._landmarks.add(chosen, deviations, self.time)
            self._clear(chosen)

    def round(self, width: int) -> int:
        """Clear what a fresh sketch of `width` vectors allows.

        Returns how many suspects only the landmarks could clear.
        """
        self._rounds, self.sketched = self._rounds + 1, True
        self.evolution.doing(f"Ruling out starts: {len(self.suspects):,} left")
        fit, factor = self._landmarks.fit(), self._safety_factor(width, self._rounds)
        direct, unexplained = np.exp(sum(self._sketch(fit) for _ in range(width // BATCH)) / width)
        missed = np.zeros(self.evolution.n)
        missed[self.suspects] = factor * unexplained
        self._rank(direct)
        self.suspects = self.suspects[factor * self._estimates[self.suspects] > self.level]
        time, uncleared = None, len(self.suspects)
        while len(self.suspects) and time != self.time:
            time = self.time
            self._compare(fit, missed)
        self._give_way(fit, missed)
        return uncleared - len(self.suspects)

    def evolve_first(self) -> None:
        """Evolve a batch of the suspects, the slowest as far as is known."""
        self.evolution.doing(f"Evolving the slowest starts: {len(self.suspects):,} left")
        if len(batch := self.suspects[: self._batch()]):
            self._evolve(batch)
            self.suspects = self.suspects[len(batch) :]

    def all_mixed(self, time: float) -> None:
        """Note that no suspect needs longer than `time`, which may be infinite."""
        method = "symmetry" if self.evolution.chain.transitive else "exhaustive"
        evidence = ("sketch", self.failure) if self.sketched else (method, 0.0)
        self.found.all_mixed(int(time) if time < math.inf else time, *evidence)

    def _sketch(self, fit: Fit) -> np.ndarray:
        """Fresh sums of log magnitudes: for each suspect, and for what its combination misses."""
        sketch = Sketch.draw(self.evolution, self.pi, BATCH, self.rng).after(self.time)
        landmarks = sketch.values(self._landmarks.states)

        def read(starts: np.ndarray) -> np.ndarray:
            values, coefficients = sketch.values(starts), fit(starts)
            weight = 1 + np.abs(coefficients).sum(axis=1, keepdims=True)
            missed = log_magnitudes(values - coefficients @ landmarks, weight * sketch.allowance)
            return np.array([log_magnitudes(values, sketch.allowance), missed])

        self.evolution.budget.spend(DENSE_PRICE * len(self.suspects) * len(landmarks) ** 2)
        self._landmarks.remember(sketch)
        return sketch.over(self.suspects, read)

    def _compare(self, fit: Fit, missed: np.ndarray) -> None:
        """Clear suspects by their combinations, and evolve the slowest if they look unmixed."""
        landmarks, budget = self._landmarks, self.evolution.budget
        landmarks.advance(self.time)
        room = self.level - missed
        left = self.suspects[landmarks.crude_bounds(fit, self.suspects) > room[self.suspects]]
        if np.count_nonzero(room[left] > self._estimates[left]) > WORTH_POOLING:
            left = left[landmarks.pooled_bounds(fit, left) > room[left]]
        self.suspects = left

        hopeful = left[missed[left] + self._estimates[left] / 4 < self.level]
        price = landmarks.combination_price(len(landmarks))
        if price * len(hopeful) > budget.left / 2:
            hopeful = hopeful[: int(budget.left / 16 / price)]
        if len(left) - len(hopeful) > STREAMED and self.screens:
            hopeful = hopeful[: STREAMED // 8]  # A stream costs the same however many are left.
        if len(hopeful) and 8 * price < self._each():
            combined = landmarks.combined_distances(fit, hopeful, room[hopeful])
            self._clear(hopeful[combined + missed[hopeful] <= self.level])
            if combined.max() > self.level:
                self._evolve(slowest := hopeful[np.argsort(-combined, kind="stable")[:BATCH]])
                self._clear(slowest)

    def _give_way(self, fit: Fit, missed: np.ndarray) -> None:
        """Clear the suspects at a slightly later time, if they are too many and too alike to time.

        In a stiff chain, all the starts in one well mix within a sketch's rounding of each other.
        """
        if not (self.evolution.far(self.time) and len(self.suspects)):
            return
        share = missed[self.suspects].max() / self.level
        dear = self._each() * len(self.suspects) > self.evolution.budget.left / 16
        while dear and len(self.suspects) and share < NARROW:
            self.time += math.ceil(2 * share * self.time)
            self._compare(fit, missed)
            share *= 4

    def _next_width(self, paid_off: bool) -> int | None:
        """The width of the next round's sketch, or None if a `Stream` is cheaper."""
        budget, each, estimates = (
            self.evolution.budget,
            self._each(),
            self._estimates[self.suspects],
        )
        width, everybody = 2 * len(self._landmarks), each * len(self.suspects)
        if streams := self.screens:
            everybody = each * min(len(self.suspects), STREAMED) / 2

        def price(width: int) -> float:
            work = sketch_price(self.evolution, self.time, width) + each * len(self._landmarks)
            return work if work < budget.left / 2 else math.inf

        if streams and len(self.suspects) > STREAMED:
            needed = self._landmarks.needed()
            comparing = len(self.suspects) * self._landmarks.combination_price(needed)
            whole = comparing + 2 * price(int(min(needed, WIDTHS[-1])))
            hopeful = whole < everybody / 2 and len(self._landmarks) < 2 * needed
            return width if hopeful and self._landmarks.wanted(len(self.suspects)) else None

        def gain(width: int) -> float:
            clearable = self._safety_factor(width, self._rounds + 1) * estimates < 0.9 * self.level
            return each * np.count_nonzero(clearable) - 1.5 * price(width)

        widest = max(WIDTHS, key=gain)
        pays = self._rounds < MOST_ROUNDS and gain(widest) > 0 and not streams
        # Whether twice the landmarks will help cannot be foreseen, so that is tried while cheap.
        rival = price(widest) if pays else everybody
        stake = rival / 2 if paid_off else min(rival / 4, EXPLORING * everybody - budget.spent)
        stake /= 2 if streams else 1
        if self._landmarks.wanted(len(self.suspects)) and price(width) < stake:
            return width
        return widest if pays else None

    def _safety_factor(self, width: int, round_number: int) -> float:
        """Each round has half the failure probability of the last, for two tests."""
        return safety_factor(width, self.failure / 2 ** (round_number + 3))

    def _rank(self, estimates: np.ndarray) -> None:
        self._estimates[self.suspects] = estimates
        self.suspects = self.suspects[np.argsort(-estimates, kind="stable")]

    def _clear(self, starts: np.ndarray) -> None:
        self.suspects = self.suspects[~np.isin(self.suspects, starts)]

    def _batch(self) -> int:
        """How many starts to evolve together. The first few go alone, to find the time cheaply."""
        evolution = self.evolution
        if not (evolution.compiled and self.time):
            return evolution.width
        return BATCH * min(max(SCRATCH_NUMBERS // evolution.n // BATCH, 1), 2)

    def _each(self) -> float:
        """The price of evolving one suspect."""
        return self.evolution.price(self.time, BATCH) / BATCH


def _extremes_first(pi: np.ndarray) -> np.ndarray:
    """Every state, led by the extremes of π and by a few spread evenly among the rest."""
    spread = np.linspace(0, len(pi) - 1, BATCH).astype(int)
    leading = list(dict.fromkeys([np.argmin(pi), np.argmax(pi), *spread]))
    return np.append(leading, np.delete(np.arange(len(pi)), leading))
