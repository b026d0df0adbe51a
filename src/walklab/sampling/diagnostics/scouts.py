"""Looking for a slow part of a chain that h, or the run, has not shown.

A probe is a number that tells where a state lies, such as log f or the value of one site. The
run's chains must mix in every probe. Then extra chains, the scouts, start far from the run, and
each must soon come to where the run was. One that does not has found a mode that the run missed.
"""

from contextlib import suppress

import numpy as np

from walklab.chains.simulation.runs import Crowd
from walklab.errors import InputError
from walklab.progress import announce
from walklab.sampling.diagnostics.batches import memory_of
from walklab.sampling.diagnostics.contents import Watch, bring_sealed_parts
from walklab.sampling.diagnostics.observables import Observable
from walklab.sampling.exact.truth import truth
from walklab.sampling.oracle import frozen
from walklab.sampling.samplers.sampler import Runnable, as_sampler
from walklab.sampling.stream import Kept, Stream
from walklab.sampling.targets.target import named

PROBED_DRAWS = 1_024
MOST_PROBES = 256  # of the sites, and of the entries of h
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
    "be hidden. Make them of numbers, text, containers, or objects that keep these as attributes."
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


def unseen_slowness(run: Stream, kept: Kept, h: Observable, time: float) -> str:
    """Why the run's error cannot be trusted, or "". `time` is h's autocorrelation time."""
    sampler, states = as_sampler(run.chain), kept.values
    early, late = np.array_split(states, 2, axis=1)
    stride = max(late.shape[0] * late.shape[1] // PROBED_DRAWS, 1)
    stride |= 1  # An even stride would see only one side of a bipartite graph.
    late = late[:, ::stride]
    probes = _Probes(sampler, h, early, stride)
    values, of_h = probes(late)
    memory = np.fmax(memory_of(_ranks(values)), 1)
    if values[..., 0].size < FEWEST_EFFECTIVE * memory.max():
        return SLOW + RECORDS * (states.dtype == object)
    if states.dtype == object and bring_sealed_parts(early[:, ::stride], late):
        return SEALED
    # An excursion of t steps moves a mean by about t/N of h's spread, while its standard error is
    # √(τ/N) of it. So a region that holds a scout for less than ½·√(Nτ) steps cannot matter.
    times = np.where(of_h, time, memory * stride * kept.stride * run.thin)
    slowest = np.where(of_h, time, times.max())
    deadlines = np.maximum(np.sqrt(run.steps * slowest) / 2, 10 * slowest).clip(4 * LOOKS)
    # A scout is judged by its mean over a window of time, which varies less than one draw does.
    spread = values.std(axis=(0, 1)) * np.sqrt(1 / LOOKS + 3 * times / deadlines)
    mean, margin = values.mean(axis=(0, 1)), NEAR * spread
    margin += 1e-9 * np.abs(mean)
    rng = np.random.default_rng([run.seed, 3])
    # A region whose weight is one standard error, √(τ/N), then holds about eight scouts.
    count = int(min(8 * np.sqrt(run.steps / max(time, 1)), MOST_SCOUTS))
    near, steps = np.concatenate(late.swapaxes(0, 1)), max(run.steps // 64, SHORTEST_SEARCH)
    scouts = far_starts(sampler, near, count, steps, rng)
    if len(scouts) == 0 and len(set(map(frozen, sampler.comparable(run.crowd.starts)))) == 1:
        return ONE_START
    try:
        lost = _lost_scout(sampler, scouts, probes, (mean - margin, mean + margin), deadlines, rng)
    except InputError as error:
        return f"Extra chains, started far away to look for other modes, failed. {error}"
    if lost is None:
        return ""
    return (
        f"A chain started at state {named(scouts[lost])} did not come to where the others were. "
        "They may have missed a mode: try tempering, or raise T."
    )


class _Probes:
    def __init__(self, sampler: Runnable, h: Observable, early: np.ndarray, stride: int) -> None:
        self._sampler, self._h = sampler, h
        if sampler.space is None:
            # Whether the first chain, or any chain, had met a state in the first half of the run.
            self._met = [set(map(frozen, some.ravel().tolist())) for some in (early[0], early)]
            self._watch = None if sampler.numbered else Watch(early[:, ::stride])
        else:
            self._usual = np.quantile(early[0, :: len(early[0]) // 128 + 1], 0.5, 0, method="lower")

    def __call__(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probes by chain and draw, and a mask of those that are entries of h."""
        rows = states.reshape(-1, *states.shape[2:])
        columns = [_some_columns(self._h(rows).reshape(len(rows), -1))]
        if self._sampler.space is None:
            keys = list(map(frozen, rows.tolist()))
            columns += [np.array([key in met for key in keys]) for met in self._met]
            columns += [self._watch(rows)] if self._watch else []
        else:
            columns += [_some_columns(rows), rows.sum(axis=1), (rows == self._usual).sum(axis=1)]
        if (log_f := self._sampler.log_f_of(rows)) is not None:
            columns.append(log_f.clip(-1e150))
        values = np.column_stack(columns).astype(np.float64).reshape(*states.shape[:2], -1)
        return values, np.arange(values.shape[2]) < columns[0].shape[1]


def _some_columns(table: np.ndarray) -> np.ndarray:
    return table[:, :: -(-table.shape[1] // MOST_PROBES)]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks of each probe. A few huge values would hide how slowly the others change."""
    columns = np.ascontiguousarray(values.reshape(-1, values.shape[2]).T)
    ranks = [
        np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")
        for column, ordered in zip(columns, np.sort(columns), strict=True)
    ]
    return (np.transpose(ranks) - columns.shape[1]).reshape(values.shape).astype(np.float64)


def _lost_scout(
    sampler: Runnable,
    starts: np.ndarray,
    probes: _Probes,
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
        means = probes(states)[0].mean(axis=1)
        below, above = below & (means < band[0]), above & (means > band[1])
        if (late := ((below | above) & (done >= deadlines)).any(axis=1)).any():
            return int(scouts[np.argmax(late)])
        away = (below | above).any(axis=1)
        if 2 * away.sum() <= len(scouts):
            scouts, starts, crowd = scouts[away], states[away, -1], None
            below, above = below[away], above[away]
    return None
