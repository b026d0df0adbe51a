"""Looking for a slow part of a chain that h, or the run, has not shown.

The run's chains must mix in every probe. Then extra chains, the scouts, start far from the run, and
each must soon come to where the run was. One that does not has found a mode that the run missed.
"""

from contextlib import suppress

import numpy as np

from walklab.chains.simulation.runs import Crowd
from walklab.errors import InputError
from walklab.progress import announce
from walklab.sampling.diagnostics.contents import MOST_NUMBERS, MOST_PARTS, bring_sealed_parts
from walklab.sampling.diagnostics.observables import Observable
from walklab.sampling.diagnostics.probes import Probes
from walklab.sampling.diagnostics.repeats import largest_spell
from walklab.sampling.exact.truth import truth
from walklab.sampling.oracle import frozen
from walklab.sampling.samplers.sampler import Runnable, as_sampler
from walklab.sampling.stream import Kept, Stream
from walklab.sampling.targets.target import named

PROBED_DRAWS = 1_024
HIDDEN, FAR = 3, 4  # times h's autocorrelation time; standard deviations of a probe
FEWEST_EFFECTIVE = 40  # draws of each probe, in the second half of the run
NEAR = 1.5  # standard deviations of a mean over a window
LOOKS = 8  # at a scout in each window of time
MOST_SCOUTS = 256  # of each kind
SHORTEST_SEARCH = 1_024  # steps
ON_SITES = 24  # Uniform starts there are all alike, and far from any mode.
EXACT_WORK = 2e8  # table entries, for exact draws as starts
SLOW = "The chains move too slowly through the states, or sit in different modes: raise T."
RECORDS = " A state must not hold a record that only grows, such as a count of its steps."
SEALED = (
    "The states hold something that walklab cannot look inside, so a slow part of the chain could "
    "be hidden. Make them of numbers, text, containers, or objects that keep these as attributes. "
    f"A state may have {MOST_NUMBERS:,} numbers in arrays or lists, and {MOST_PARTS:,} other parts."
)
ONE_START = (
    "All chains began at one state, and no other could be found to look for other modes from. "
    "Give `start` a list of states that lie far apart, one for each chain."
)


def far_starts(
    sampler: Runnable, near: np.ndarray, count: int, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """States with f > 0 that may lie in other modes than the states `near`.

    They are `count` random states, as many exact draws from f where those are cheap, and on sites
    the constant states and mirror images of `near`. A search for them may take `steps` steps.
    """
    found, target, space = [near[:0]], sampler.target, sampler.space
    with suppress(InputError):
        found.append(sampler.dispersed(near, min(count, ON_SITES) if space else count, steps, rng))
    if space is not None:
        values = np.unique(np.linspace(0, space.largest - 1, 8).round())
        made = [np.minimum(value, space.sizes - 1) for value in values]
        for state in np.array([*made, *(near[:4] + np.int64(1)) % space.sizes], space.dtype):
            with suppress(InputError):  # A user's log f need not work there.
                found += [state[None]] if sampler.allows(state) else []
    with suppress(InputError):
        if target is not None and (target.threaded or sampler.cheap_to_list):
            seed = int(rng.integers(2**63))
            found.append(truth(target, most_entries=EXACT_WORK).draw(count, seed))
        elif sampler.cheap_to_list and (aim := sampler.aim) is not None:
            law = np.exp(aim - aim.max())
            found.append(sampler.states_at(rng.choice(len(law), count, p=law / law.sum())))
    return np.concatenate(found)


class Scouting:
    """What the `kept` states of a run show of its probes. `time` is h's autocorrelation time."""

    def __init__(self, run: Stream, kept: Kept, h: Observable, time: float) -> None:
        self._run, self._sampler, self._time = run, as_sampler(run.chain), time
        self._early, self._late = np.array_split(kept.values, 2, axis=1)
        self._stride = max(self._late.shape[0] * self._late.shape[1] // PROBED_DRAWS, 1)
        self._stride |= 1  # An even stride would see only one side of a bipartite graph.
        self._steps_apart = kept.stride * run.thin
        self._probes = Probes(self._sampler, h, self._early, self._stride)
        self._seen = self._probes.measured(self._late[:, :: self._stride])
        # Among probes that forget at once, chance gives none this much memory.
        draws = self._late.shape[0] * self._late.shape[1] / self._stride
        self._clear = max(2, 1 + 16 * np.sqrt(np.log(len(self._seen.memory)) / draws))
        least = max(self._clear, HIDDEN * time / (self._stride * self._steps_apart))
        #: Which probes are far slower than h. Noise in h would hide their long spells.
        self.hidden = (self._seen.memory >= least) & (self._seen.deviation > 0)

    def slowest_time(self) -> float:
        """The longest autocorrelation time, of h or of any probe that clearly has one."""
        stride, memory = self._stride, self._seen.memory.max()
        if memory < self._clear and stride > 1:
            closer = self._late[:, : self._late.shape[1] // stride]
            stride, memory = 1, self._probes.measured(closer).memory.max()
        return max(self._time, (memory >= self._clear) * memory * stride * self._steps_apart)

    def largest_hidden_spell(self, states: np.ndarray) -> float:
        """In the standard errors of the `hidden` probes, from draws spread evenly over a repeat."""
        mean, deviation, memory = (each[self.hidden] for each in self._seen[:3])
        units = (self._probes.chosen(states, self.hidden) - mean) / deviation
        errors = np.sqrt(memory * self._stride * self._steps_apart / self._run.steps)
        # Only time counts here. A huge value of a probe need not be a large value of h.
        shares = units.clip(-FAR, FAR) / (states.shape[0] * states.shape[1])
        return float((largest_spell(shares) / errors).max())

    def doubt(self) -> str:
        """Why the run's error cannot be trusted, or ""."""
        run, sampler, late = self._run, self._sampler, self._late[:, :: self._stride]
        if late.shape[0] * late.shape[1] < FEWEST_EFFECTIVE * self._seen.memory.max():
            return SLOW + RECORDS * (late.dtype == object)
        if late.dtype == object and bring_sealed_parts(self._early[:, :: self._stride], late):
            return SEALED
        rng = np.random.default_rng([run.seed, 3])
        # A region whose weight is one standard error, √(τ/N), then holds about eight scouts.
        count = int(min(8 * np.sqrt(run.steps / max(self._time, 1)), MOST_SCOUTS))
        near, steps = np.concatenate(late.swapaxes(0, 1)), max(run.steps // 64, SHORTEST_SEARCH)
        scouts = far_starts(sampler, near, count, steps, rng)
        if len(scouts) == 0 and len(set(map(frozen, sampler.comparable(run.crowd.starts)))) == 1:
            return ONE_START
        try:
            lost = _lost_scout(sampler, scouts, self._probes, *self._goals(), rng)
        except InputError as error:
            return f"Extra chains, started far away to look for other modes, failed. {error}"
        if lost is None:
            return ""
        return (
            f"A chain started at state {named(scouts[lost])} did not come to where the others "
            "were. They may have missed a mode: try tempering, or raise T."
        )

    def _goals(self) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        """For each probe, the band that a scout must reach, and by which step."""
        mean, deviation, memory, entries = self._seen
        of_h = np.arange(len(mean)) < entries
        times = np.where(of_h, self._time, memory * self._stride * self._steps_apart)
        slowest = np.where(of_h, self._time, times.max())
        # An excursion of t steps moves a mean by about t/N of h's spread, while its standard error
        # is √(τ/N) of it. So a region that holds a scout for less than ½·√(Nτ) steps cannot matter.
        deadlines = np.maximum(np.sqrt(self._run.steps * slowest) / 2, 10 * slowest).clip(4 * LOOKS)
        # A scout is judged by its mean over a window of time, which varies less than one draw does.
        margin = NEAR * deviation * np.sqrt(1 / LOOKS + 3 * times / deadlines) + 1e-9 * np.abs(mean)
        return (mean - margin, mean + margin), deadlines


def _lost_scout(
    sampler: Runnable,
    starts: np.ndarray,
    probes: Probes,
    band: tuple[np.ndarray, np.ndarray],
    deadlines: np.ndarray,
    rng: np.random.Generator,
) -> int | None:
    """A scout with a probe whose mean over a window had not reached the band by its deadline."""
    scouts, done, crowd = np.arange(len(starts)), 0, None
    below = above = np.ones((len(starts), len(deadlines)), bool)
    while len(scouts):
        announce("Looking for other modes", min(done / deadlines.max(), 1))
        crowd = crowd or Crowd(sampler.launch, starts, int(rng.integers(2**63)), sampler.threaded)
        window = max(done / 8, deadlines.min() / 64)
        thin, states = int(window / LOOKS) | 1, crowd.room_for(LOOKS)
        crowd.advance(LOOKS * thin, thin, states, None)
        done += LOOKS * thin
        means = probes.means(states)
        below, above = below & (means < band[0]), above & (means > band[1])
        if (late := ((below | above) & (done >= deadlines)).any(axis=1)).any():
            return int(scouts[np.argmax(late)])
        away = (below | above).any(axis=1)
        if 2 * away.sum() <= len(scouts):
            scouts, starts, crowd = scouts[away], states[away, -1], None
            below, above = below[away], above[away]
    return None
