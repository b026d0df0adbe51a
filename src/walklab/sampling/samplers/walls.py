"""Looking past an Oracle's walls, the states with f = 0, which may cut its other states in two."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from walklab.errors import InputError
from walklab.sampling.oracle import Oracle, frozen
from walklab.sampling.samplers.neighbour_lists import some_neighbours

MOST_NEIGHBOURS = 32  # of each wall


def beyond_walls(
    oracle: Oracle,
    allows: Callable[[Any], bool],
    walls: list[Any],
    budget: int,
    rng: np.random.Generator,
) -> tuple[list[Any], list[Any]]:
    """The states with f > 0, and the walls, that a search meets through at most `budget` walls.

    It begins at no more than half that many of `walls`, so as to have room to go deeper.
    """
    waiting = [walls[place] for place in rng.permutation(len(walls))[: budget // 2]]
    found, met = list[Any](), set(map(frozen, waiting))
    for wall in islice(waiting, budget):
        with suppress(InputError), np.errstate(all="ignore"):  # The functions need not work there.
            for state in some_neighbours(oracle, wall, MOST_NEIGHBOURS, rng):
                if (key := frozen(state)) not in met:
                    met.add(key)
                    (found if allows(state) else waiting).append(state)
    return found, waiting
