"""A test of any sampler, whose rate of false alarms is proven.

A kernel that keeps the target turns exact draws into exact draws, however slowly it mixes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.errors import OutOfReach, whole_number
from walklab.sampling.audit import FALSE_ALARM, TOLERANCE, Audit, Hearing
from walklab.sampling.auditing import intake
from walklab.sampling.auditing.moves import exact, heat_bath, seed_from
from walklab.sampling.auditing.verdict import CANNOT_TELL, Ground
from walklab.sampling.exact.truth import Truth, truth
from walklab.sampling.sample import start_chains
from walklab.sampling.samplers.whole_kernel import Step, kernel
from walklab.sampling.targets.target import Target

MOST_REPLICAS, FEWEST_REPLICAS, CALLS = 10_000, 4_000, 1_000_000
FEWEST_STEPS, MOST_STEPS = 11, 1_001  # Odd, or a step that undoes itself would go unseen.
TRIAL_REPLICAS = 64
ASTIR = 0.5  # The steps that give this much `movement` are taken three times over.
NOT_MIXING = (
    "This does not show that the kernel mixes, or that it reaches every state, and a fault that "
    "takes far more steps to act would not be seen."
)


@dataclass(frozen=True, repr=False, eq=False)
class KernelAudit(Audit):
    """The audit of where `replicas` exact draws are after `steps` steps; `states` has those ends.

    `movement` is how much the sites changed or, if less, how much log f did, as a share of the
    change when each site is redrawn twice from f.
    """

    replicas: int
    steps: int
    movement: float


def audit_kernel(
    step: Step,
    target: Any,
    seed: int = 0,
    false_alarm: float = FALSE_ALARM,
    tolerance: float = TOLERANCE,
    replicas: int | None = None,
    steps: int | None = None,
) -> KernelAudit:
    """Say whether `step` keeps `target`: consistent, wrong or cannot tell.

    Exact draws of the target each take some steps, and their ends are audited as independent draws.
    A kernel that keeps the target is called wrong with a chance of at most `false_alarm`. It need
    not be reversible, and it need not mix: the test says nothing about mixing.

    - `step(x, rng)` returns the next state. `x` is an int64 array of the sites' values, which it
      may change, and `rng` is a NumPy Generator.
    - `target` is a target, or a sampler that has one. `truth` must be able to draw from it.
    - `seed` fixes the starts and `rng`.
    - `tolerance` is the error in a probability that must be ruled out for "consistent". If the
      kernel's `movement` is below 1, `error_bound` must be smaller in proportion.
    - `replicas` is the number of exact draws. By default it is 10,000, or fewer for many steps;
      four times as many halve the error that is ruled out.
    - `steps` is how many each takes. By default it is from 11 to 1,001, chosen by a short trial so
      that the sites are updated a few times each.

    >>> import walklab as wl
    >>> def redraw(x, rng):
    ...     x[int(3 * rng.random())] = rng.random() < 0.3
    ...     return x
    >>> audit_kernel(redraw, wl.IndependentBits(3, p=0.4), replicas=1000).verdict
    'wrong'
    """
    hearing = Hearing(false_alarm, tolerance, seed)
    target, rng = intake.target_of(target, None), hearing.rng
    quick = intake.quickened(target)
    chain = kernel(target.space, step, quick)
    try:
        law = truth(quick)
    except OutOfReach as error:
        raise OutOfReach(
            f"This test needs exact draws. {error} Test the kernel on a smaller model of the same "
            "kind."
        ) from None
    steps = (
        _enough_steps(chain, quick, law, rng) if steps is None else whole_number("steps", steps, 1)
    )
    if replicas is None:
        replicas = int(np.clip(CALLS // steps, FEWEST_REPLICAS, MOST_REPLICAS))
    starts = law.draw(whole_number("replicas", replicas, 1), seed_from(rng))
    ends = _stepped(chain, starts, steps, rng)
    movement = _movement(starts, ends, quick, _usual_change(starts, quick, law, rng))

    hearing.of_independent(ends, quick, law)
    found = hearing.evidence
    if found and not hearing.grounds and found.error_bound > hearing.tolerance * movement:
        text = (
            f"No check failed, but in {steps:,} steps the kernel changed the sites, or log f, only "
            f"{movement:.0%} as much as redrawing each site twice does, so an error would hardly "
            "show. Raise `steps`."
        )
        hearing.grounds.append(Ground(CANNOT_TELL, text))
    hearing.notes[0] = f"Each of {replicas:,} exact draws took {steps:,} steps. {NOT_MIXING}"
    fields = hearing.closed(ends[None], target, labels=("0",), independent=True)
    if not hearing.grounds:
        fields["reason"] = f"{fields['reason']} {hearing.notes[0]}"
    return KernelAudit(**fields, replicas=replicas, steps=steps, movement=movement)


def _enough_steps(chain: Chain, target: Target, law: Truth, rng: np.random.Generator) -> int:
    """From draws of its own, so that the choice does not depend on those that are judged."""
    starts = law.draw(TRIAL_REPLICAS, seed_from(rng))
    usual = _usual_change(starts, target, law, rng)
    states, taken = _stepped(chain, starts, 1, rng), 1
    while 3 * taken < MOST_STEPS and _movement(starts, states, target, usual) < ASTIR:
        more = taken // 2 + 1
        states, taken = _stepped(chain, states, more, rng), taken + more
    return int(np.clip(3 * taken | 1, FEWEST_STEPS, MOST_STEPS))


def _stepped(chain: Chain, starts: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """Not by `sample`, which refuses chains that all end where f = 0: here that is a finding."""
    crowd = start_chains(chain, len(starts), seed_from(rng), starts)
    ends = crowd.new_trace(steps, steps)
    crowd.advance(steps, steps, ends, "Running the kernel from exact draws")
    return ends[:, 0]


def _change(starts: np.ndarray, ends: np.ndarray, target: Target) -> np.ndarray:
    """The share of the sites that changed, and the mean square of the change in log f."""
    rises = np.clip(np.abs(target(ends) - target(starts)), 0, 1e100)
    return np.array([np.mean(starts != ends), np.mean(np.where(rises > 1e-9, rises, 0) ** 2)])


def _movement(starts: np.ndarray, ends: np.ndarray, target: Target, usual: np.ndarray) -> float:
    """Sites alone would not do: a symmetry of f, such as a flip of every spin, changes them all."""
    shares = _change(starts, ends, target)[usual > 0] / usual[usual > 0]
    return float(shares.min()) if shares.size else 0.0


def _usual_change(
    starts: np.ndarray, target: Target, law: Truth, rng: np.random.Generator
) -> np.ndarray:
    """Under the heat bath or, where f forbids every change of one site, between exact draws."""
    usual = _change(starts, heat_bath(target).partners(starts, rng), target)
    return usual if usual.any() else _change(starts, exact(law).partners(starts, rng), target)
