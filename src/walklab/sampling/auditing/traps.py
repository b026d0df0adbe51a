"""The one rule that tells a wrong sampler from a trapped one.

A right sampler can stay at odds with a move only if the move makes a change that the sampler hardly
makes: swaps keep the number of ones, a scan in a fixed order keeps subtler things, and independent
proposals never reach a tail. So *a failed check counts only if it rests on changes that the chains
make themselves*. They must keep `pace` with the move, and the failure must remain when partners may
not leave the *ground* that their chain covers. A right sampler that is shut in a set of states has
the law of f on that set, whatever its shape, and so passes then.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from walklab.sampling.auditing.checks import Batched, Checks
from walklab.sampling.auditing.pace import GLANCED_DRAWS, Pace, pace
from walklab.sampling.auditing.quantities import MIXER, Batch, keys_of

SUSPECTS, NEAREST_MARKS, NEIGHBOURS = 4, 512, 2
WINDOWS = 12, 8, 4  # sites whose patterns are followed, if whole states do not recur
RECURRING = 0.7  # of the draws
STAYING = 0.35  # of the partners. A conserved parity alone takes half of them off the ground.
TRIAL_DRAWS = 512
EVERY = slice(None)

#: Whether states, which stand in for some rows of the draws, lie where those draws' chains go.
Inside = Callable[[np.ndarray, np.ndarray | slice], np.ndarray]
#: A family, and which of its checks are of interest.
Marked = tuple[Checks, np.ndarray]


def clearest_first(marked: list[Marked]) -> list[tuple[Checks, int]]:
    """The worst of the marked checks in each family."""
    found = [(checks, checks.worst(marks)) for checks, marks in marked if marks.any()]
    return sorted(found, key=lambda pair: -abs(pair[0].z[pair[1]]) / pair[0].limit)


def tried(
    checks: list[Checks],
    states: np.ndarray,
    places: np.ndarray,
    drawn: Batch,
    gauge: Batched,
    rate: float,
    rng: np.random.Generator,
) -> tuple[list[tuple[Checks, int]], Pace]:
    """Which failures among one move's `checks` convict the chains in `states`, and their pace.

    `places` has the chain and the time of each state that was `drawn` for checking.
    """
    move, partners, target = checks[0].move, checks[0].partners, drawn.target
    suspects = [(c, c.failed & c.means.trusted) for c in checks if any(c.failed & c.means.trusted)]
    if not suspects:
        return [], pace(states, places, partners, np.empty((2, 0), int), rng)
    pairs = _pairs_around(suspects, partners)
    inside = _ground(drawn, drawn.marks.sites[pairs.T.ravel()], gauge)
    home = inside(drawn.states, EVERY)
    # Enough partners must stay on the ground, or a sampler that is far off would have none left.
    some = np.flatnonzero(home)[:: 1 + home.sum() // TRIAL_DRAWS]
    while move.shorter and some.size:
        if inside(move.partners(drawn.states[some], rng), some).mean() >= STAYING:
            break
        move = move.shorter
    partners = Batch(move.partners(drawn.states, rng), target)
    if not (found := pace(states, places, partners, pairs, rng)).kept:
        return [], found
    # The refusal is the same from both ends, so the move still keeps the target.
    allowed = home & inside(partners.states, EVERY)
    partners = Batch(np.where(allowed[:, None], partners.states, drawn.states), target)
    # The suspects are the unluckiest of many checks, so even a lone one must pass the least limit.
    limit = gauge.limit(2 * rate / sum(marked.sum() for _, marked in suspects))
    limit, remaining = max(limit, min(each.limit for each in checks)), []
    for each, marked in suspects:
        again = replace(each, means=gauge.means(*map(each.family.values, (drawn, partners))))
        remaining.append((each, marked & (again.z * np.sign(each.z) > limit)))
    return clearest_first(remaining), found


def _pairs_around(suspects: list[Marked], partners: Batch) -> np.ndarray:
    """Marks, outwards from the most suspect, each with the few that f ties it to most: two rows."""
    marked = partners.marked[:, :: 1 + len(partners.total) // (4 * GLANCED_DRAWS)]
    centred = marked - marked.mean(axis=1, keepdims=True, dtype=np.float32)
    influences = partners.target.influences() if partners.marks.binary else None
    blame, pairs = np.zeros(len(marked)), []
    for checks, failed in suspects:
        for about in checks.family.marks:
            np.maximum.at(blame, about, np.abs(checks.z) * failed)
    pull = np.where(blame > np.sort(blame)[-SUSPECTS - 1 :][0], np.inf, 0)
    for _ in range(min(len(pull), NEAREST_MARKS)):
        mark = int(pull.argmax())
        ties = centred @ centred[mark] if influences is None else influences[[mark]].toarray()[0]
        ties = np.abs(ties)
        ties[mark], pull[mark] = -1, -np.inf
        pull += ties
        pairs += [sorted([mark, other]) for other in np.argsort(-ties, kind="stable")[:NEIGHBOURS]]
    return np.array([*dict.fromkeys(map(tuple, pairs))]).T


def _ground(drawn: Batch, sites: np.ndarray, gauge: Batched) -> Inside:
    """log f and the total must be in ranges often reached, and the total and the state be seen.

    Only the other half of a chain's own run counts, or every draw would vouch for itself. If states
    do not recur, the pattern of the first few `sites` stands in for the state.
    """
    target, order = drawn.target, [*dict.fromkeys(sites)]
    half = (2 * gauge.cell // gauge.grid[1]).astype(np.uint64)

    def seen(own: np.ndarray, asked: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        known = own.astype(np.uint64) * MIXER + half
        return np.isin(asked.astype(np.uint64) * MIXER + (half[rows] ^ 1), known, kind="sort")

    for window in np.arange(target.k), *(np.array(order[:size]) for size in WINDOWS):
        patterns = keys_of(drawn.states[:, window], target.space)
        if seen(patterns, patterns, EVERY).mean() >= RECURRING:
            break
    low, high = np.transpose([gauge.often_reached(each) for each in (drawn.log_f, drawn.total)])

    def inside(states: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        levels = np.column_stack([target(states), totals := states.sum(axis=1)])
        ranged = (np.abs(levels - (low + high) / 2) < (high - low) / 2 + 1e-9).all(axis=1)
        known = seen(patterns, keys_of(states[:, window], target.space), rows)
        return ranged & known & seen(drawn.total, totals, rows)

    return inside
