"""Moves that keep the target and are reversible. Each gives every draw a *partner*.

If a draw comes from the target, then it and its partner could change places without changing their
joint law. So every function has the same mean over the draws as over their partners.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from walklab.progress import announce
from walklab.sampling.exact.truth import Truth
from walklab.sampling.metropolis import metropolis
from walklab.sampling.sample import sample
from walklab.sampling.samplers.rules import HEAT_BATH
from walklab.sampling.targets.target import Target

SWEEPS = 2
BLOCK = 1 << 22  # numbers held by the chains that run together
POWER_STEPS = 50


@dataclass(frozen=True)
class Move:
    """`partners(states, rng)` gives a state for each, and `where` says in words what they are.

    `shorter` is a move of the same kind that goes less far.
    """

    name: str
    where: str
    partners: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    shorter: "Move | None" = None


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 62))


def heat_bath(target: Target, steps: int | None = None) -> Move:
    """Redraw a random site from its law given the others, by default 2k times."""
    steps = steps or SWEEPS * target.k
    where, partners = "after single sites are redrawn from f", partial(_redrawn, target, steps)
    return Move("heat bath", where, partners, heat_bath(target, steps // 2) if steps > 3 else None)


def _redrawn(
    target: Target, steps: int, states: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    chain, moved = metropolis(target.space, target, HEAT_BATH), np.empty_like(states)
    size = max(BLOCK // (chain.footprint + 64), 1)
    for first in range(0, len(states), size):
        announce("Redrawing the sites of each draw", first / len(states))
        some = states[first : first + size]
        run = sample(chain, steps, len(some), seed_from(rng), steps, some)
        moved[first : first + size] = run.states[:, 0]
    return moved


def exact(law: Truth) -> Move:
    """Forget the state, and take an exact draw."""
    where = "in exact draws from the target"
    return Move("exact", where, lambda states, rng: law.draw(len(states), seed_from(rng)))


def mirror(target: Target) -> Move:
    """Choose between a state and its mirror image in proportion to f."""

    def partners(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        images = (target.sizes - 1).astype(states.dtype) - states
        taken = rng.random(len(states)) < expit(target(images) - target(states))
        return np.where(taken[:, None], images, states)

    return Move("mirror", "when mirror images get the weight that f gives them", partners)


def has_one_mode(target: Target) -> bool:
    """Whether the sites' influences on one another are proved too weak to hide a second mode.

    This is Dobrushin's condition, that the matrix of influences has spectral radius below 1. It
    has, if it shrinks every entry of some positive vector.
    """
    if (influences := target.influences()) is None:
        return False
    vector = np.ones(target.k)
    for _ in range(POWER_STEPS):
        image = influences @ vector
        if (image < vector).all():
            return True
        vector = np.maximum((image + vector) / (image + vector).max(), 1e-100)
    return False
