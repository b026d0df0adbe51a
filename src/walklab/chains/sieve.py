"""The mixing time from every start, while evolving few of them.

The distance from a start never grows, so the mixing time is the largest of the starts' own times.
The sieve keeps a time t that some start is known to need, and the *suspects* that might need more.

1. A rough sketch finds slow and unlike starts, the landmarks. Evolving them exactly gives t.
2. Each suspect's law is written as a combination of the landmarks', and a fresh sketch bounds both
   the suspect's distance and what the combination misses. That bound holds at all later times too.
3. Suspects whose bound is within ε are cleared. The slowest are evolved, which may raise t.
4. While it pays, this is repeated with more landmarks and wider sketches. The rest are evolved.
"""

import math
from contextlib import suppress

import numpy as np

from walklab.chains.budget import OverBudget
from walklab.chains.crossing import Crossing
from walklab.chains.evolution import SCRATCH_NUMBERS, Evolution
from walklab.chains.findings import Findings
from walklab.chains.landmarks import choose_landmarks, combination_price, combined_distances, fit
from walklab.chains.screening import Screen, screening_pays
from walklab.chains.sketch import ENTRY_PRICE, Sketch, log_magnitudes, safety_factor

FAILURE = 1e-9  # the chance that any start is cleared wrongly, over all starts and sketches
BATCH = 32  # vectors moved together: a block for each of two cores
MOST_LANDMARKS = 256
MOST_ROUNDS = 8
WIDTHS = (32, 64, 128, 256, 512, 1024)
EXPLORING = 1 / 16  # of the price of evolving every suspect may go on rounds that promise nothing


class Sieve:
    def __init__(
        self,
        evolution: Evolution,
        pi: np.ndarray,
        level: float,
        found: Findings,
        failure: float = FAILURE,
        seed: int = 0,
    ) -> None:
        self.evolution, self.pi, self.level, self.found = evolution, pi, level, found
        self.failure, self.rng = failure, np.random.default_rng(seed)
        #: Every start but the suspects has mixed by this time.
        self.time = 0
        #: Slowest first, as far as is known. At first the extremes of π are a fair guess.
        self.suspects = (
            np.zeros(1, dtype=int) if evolution.chain.transitive else _extremes_first(pi)
        )
        self.rounds = 0
        # For each suspect and each landmark: its sketch values so far, and its estimated distance.
        self._values = self._landmark_values = np.empty((0, 0))
        self._estimates = np.empty(0)
        self._landmarks, self._deviations = np.empty(0, dtype=int), np.empty(0)
        self._deviations_time = self._guess = 0

    def settle(self) -> None:
        """Tighten `found` until it is settled, or until that is plainly over budget."""
        evolution = self.evolution
        roomy = evolution.capacity >= 2 * BATCH
        affordable = evolution.budget.left > self._price(64, 4 * BATCH)
        if roomy and affordable and len(self.suspects) > 6 * BATCH:
            self.scout()
            width: int | None = BATCH
            while width and not self.found.settled:
                suspects, spent = len(self.suspects), evolution.budget.spent
                self.round(width)
                saved = self._each() * (suspects - len(self.suspects))
                width = self._next_width(paid_off=saved > 2 * (evolution.budget.spent - spent))
            if evolution.price(self.time, len(self.suspects)) > evolution.budget.left:
                return
        self.evolve_suspects()

    def scout(self) -> None:
        """Sketch until the slowest start looks nearly mixed. This only guides later choices."""
        self.evolution.task = "Looking for slow starts"
        sketch = Sketch.draw(self.evolution, self.pi, BATCH, self.rng)
        # The largest of many noisy estimates runs high.
        search = Crossing(1.5 * self.level, 0, 4.0)
        spent_at_most = self.evolution.budget.spent + self.evolution.budget.left / 3
        while leap := search.next_leap(self.evolution):
            later = sketch.after(leap)
            self._values = later.values(self.suspects)
            self._estimates = np.exp(log_magnitudes(self._values, later.allowance) / BATCH)
            slowest, self._guess = self._estimates.max(), later.time
            if search.observe(leap, slowest):
                sketch = later
            if 0.6 < slowest / search.level < 1.6 or self.evolution.budget.spent > spent_at_most:
                break
        self._keep(np.argsort(-self._estimates, kind="stable"))

    def round(self, width: int) -> None:
        """Add landmarks, and clear what a fresh sketch of `width` vectors allows."""
        self.rounds += 1
        self._add_landmarks()
        self.evolution.task = f"Ruling out starts: {len(self.suspects):,} left"
        coefficients = fit(self._values, self._landmark_values)
        direct, missed = self._sketch(width, coefficients)
        # Half of the failure probability is for the rounds, and each makes two tests of a start.
        factor = safety_factor(width, self.failure / 2 ** (self.rounds + 2) / self.evolution.n)
        self._estimates = direct
        order = np.argsort(-direct, kind="stable")
        order = order[factor * direct[order] > self.level]
        self._keep(order)
        self._compare(coefficients[order], factor * missed[order])

    def evolve_suspects(self) -> None:
        """Evolve every suspect exactly."""
        evolution, total, screen = self.evolution, len(self.suspects), None
        if self.time and total > 8 * BATCH and screening_pays(evolution, self.time, self.level):
            screen = Screen(evolution, self.pi, self.level)
        while len(self.suspects) and not self.found.settled:
            evolution.task = f"Checking starts: {total - len(self.suspects):,} of {total:,}"
            time = self.time
            batch = self.suspects[: screen.batch(self.time) if screen else self._batch()]
            doubtful = batch[screen.times(batch, self.time, self.time) < 0] if screen else batch
            if len(evolved := doubtful[: self._batch()]):
                self._evolve(evolved)
            # The time may have risen, and then the screen can clear the others after all.
            self.suspects = np.append(doubtful[len(evolved) :], self.suspects[len(batch) :])
            if screen and len(doubtful) > len(batch) / 2 and time == self.time:
                screen = None
        sketched = self.rounds > 0
        method = (
            "sketch" if sketched else "symmetry" if evolution.chain.transitive else "exhaustive"
        )
        if not len(self.suspects):
            self.found.all_mixed(self.time, method, self.failure if sketched else 0.0)

    def bound_above(self) -> None:
        """Find a later time at which one sketch, as wide as can be afforded, clears everybody."""
        evolution, first = self.evolution, max(3 * int(self.found.lower), 1)
        evolution.task = "Bounding the mixing time from above"
        affordable = evolution.budget.left / (2.5 * self._price(first, BATCH))
        width = BATCH * int(min(max(affordable, 1), evolution.capacity / 2 / BATCH, 32))
        if width == 0:
            return
        with suppress(OverBudget):
            sketch = Sketch.draw(evolution, self.pi, width, self.rng)
            search = Crossing(self.level, 0, 8.0, first)
            while (leap := search.next_leap(evolution)) and search.early < 0.97 * self.found.upper:
                later = sketch.after(leap)
                logs = log_magnitudes(later.values(self.suspects), later.allowance)
                # The shares 1/(t(t + 1)) sum to 1, so the time may depend on the sketch.
                failure = self.failure / 2 / evolution.n / (later.time * (later.time + 1))
                limit = safety_factor(width, failure) * math.exp(logs.max() / width)
                if search.observe(leap, limit):
                    sketch = later
                else:
                    self.found.all_mixed(max(later.time, self.found.lower), "sketch", self.failure)

    def _evolve(self, starts: np.ndarray) -> np.ndarray:
        """The deviations of `starts` at `time`, which is first raised until all have mixed."""
        evolution = self.evolution
        blocks = evolution.forward(evolution.deviations(starts, self.pi), self.time)
        distances = evolution.distances(blocks)[: len(starts)]
        search, mixed = Crossing(self.level, self.time, distances.max(), self._guess), blocks
        self._guess, unmixed = 0, not search.settled
        while True:
            if unmixed:
                self.found.unmixed(starts[np.argmax(distances.round(12))], search.early)
            if not (leap := search.next_leap(evolution)):
                break
            later = evolution.forward(blocks, leap)
            distances = evolution.distances(later)[: len(starts)]
            if unmixed := search.observe(leap, distances.max()):
                blocks = later
            else:
                mixed = later
        self.time = int(search.late)
        return mixed

    def _landmarks_to_add(self) -> int:
        """As many again, as far as memory and the sketch values at hand allow, in whole blocks."""
        known = len(self._landmarks)
        most = min(MOST_LANDMARKS, self.evolution.capacity // 2, self._values.shape[1])
        return min(most - known, max(known, BATCH), len(self.suspects)) // BATCH * BATCH

    def _add_landmarks(self) -> None:
        known, seen, count = len(self._landmarks), self._values.shape[1], self._landmarks_to_add()
        if count == 0:
            return
        self.evolution.task = "Evolving the slowest starts"
        old_values = self._landmark_values.reshape(known, seen)
        rows = choose_landmarks(self._values, self._estimates, old_values, count)
        new = self._evolve(self.suspects[rows])
        self._catch_up()
        self._deviations = np.concatenate([self._deviations, new]) if known else new
        self._landmarks = np.append(self._landmarks, self.suspects[rows])
        self._landmark_values = np.vstack([old_values, self._values[rows]])
        self._keep(np.delete(np.arange(len(self.suspects)), rows))

    def _catch_up(self) -> None:
        if len(self._landmarks) and self._deviations_time < self.time:
            lag = self.time - self._deviations_time
            self._deviations = self.evolution.forward(self._deviations, lag)
        self._deviations_time = self.time

    def _sketch(self, width: int, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fresh estimates of each suspect's distance, and of what its combination misses."""
        direct, missed = np.zeros((2, len(self.suspects)))
        weight = 1 + np.abs(coefficients).sum(axis=1, keepdims=True)
        for _ in range(width // BATCH):
            sketch = Sketch.draw(self.evolution, self.pi, BATCH, self.rng).after(self.time)
            values, landmarks = sketch.values(self.suspects), sketch.values(self._landmarks)
            direct += log_magnitudes(values, sketch.allowance)
            missed += log_magnitudes(values - coefficients @ landmarks, weight * sketch.allowance)
            if self._values.shape[1] < min(MOST_LANDMARKS, self.evolution.capacity / 2):
                self._values = np.hstack([self._values, values])
                self._landmark_values = np.hstack([self._landmark_values, landmarks])
        return np.exp(direct / width), np.exp(missed / width)

    def _compare(self, coefficients: np.ndarray, missed: np.ndarray) -> None:
        """Clear suspects by their combinations; raise the time while that clears more."""
        evolution = self.evolution
        while len(self.suspects):
            self._catch_up()
            ceilings = evolution.distances(self._deviations)[: len(self._landmarks)]
            bounds = np.abs(coefficients) @ ceilings + missed
            hopeful = np.flatnonzero(
                (bounds > self.level) & (missed + self._estimates / 4 < self.level)
            )
            each = combination_price(evolution.n, 1, len(self._landmarks))
            if 4 * each > self._each():
                hopeful = hopeful[:0]
            elif each * len(hopeful) > evolution.budget.left / 2:
                hopeful = hopeful[: int(evolution.budget.left / 16 / each)]
            combined = combined_distances(evolution, coefficients[hopeful], self._deviations)
            bounds[hopeful] = combined + missed[hopeful]
            slowest = hopeful[np.argsort(-combined, kind="stable")[:BATCH]]
            cleared, time = bounds <= self.level, self.time
            if len(hopeful) and combined.max() > self.level:
                self._evolve(self.suspects[slowest])
                cleared[slowest] = True
            self._keep(~cleared)
            coefficients, missed = coefficients[~cleared], missed[~cleared]
            if self.time == time:
                return

    def _next_width(self, paid_off: bool) -> int | None:
        """The width of the next round's sketch, or None if evolving every suspect is cheaper."""
        evolution, budget, left = self.evolution, self.evolution.budget, len(self.suspects)
        each = self._each()
        failure = self.failure / 2 ** (self.rounds + 3) / evolution.n
        prices = {w: self._price(self.time, w) + each * len(self._landmarks) for w in WIDTHS}
        prices = {w: price for w, price in prices.items() if price < budget.left / 2}

        def gain(width: int) -> float:
            clearable = safety_factor(width, failure) * self._estimates < 0.9 * self.level
            return each * np.count_nonzero(clearable) - 1.5 * prices[width]

        widest = max(prices, key=gain, default=None)
        if widest is None or self.rounds >= MOST_ROUNDS or gain(widest) <= 0:
            widest = None
        # Whether twice the landmarks will help cannot be foreseen, so that is tried while cheap.
        width = 2 * len(self._landmarks)
        rival = prices[widest] if widest else each * left
        stake = rival / 2 if paid_off else min(rival / 4, EXPLORING * each * left - budget.spent)
        return width if self._landmarks_to_add() and prices.get(width, math.inf) < stake else widest

    def _batch(self) -> int:
        """How many starts to evolve together. The first few go alone, to find the time cheaply."""
        evolution = self.evolution
        if not (evolution.compiled and self.time):
            return evolution.width
        return BATCH * min(max(SCRATCH_NUMBERS // evolution.n // BATCH, 1), 8)

    def _each(self) -> float:
        """The price of evolving one suspect."""
        return self.evolution.price(self.time, BATCH) / BATCH

    def _price(self, steps: int, width: int) -> float:
        """Of a sketch."""
        return self.evolution.price(steps, width) + 3 * ENTRY_PRICE * width * self.evolution.n

    def _keep(self, rows: np.ndarray) -> None:
        self.suspects = self.suspects[rows]
        self._values, self._estimates = self._values[rows], self._estimates[rows]


def _extremes_first(pi: np.ndarray) -> np.ndarray:
    order = np.arange(len(pi))
    for place, state in enumerate(dict.fromkeys([np.argmin(pi), np.argmax(pi)])):
        where = int(np.argmax(order == state))
        order[[place, where]] = order[[where, place]]
    return order
