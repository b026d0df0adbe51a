"""Split R-hat and effective sample size, from arviz-stats, and draws in ArviZ's form.

Both look at the draws alone, so both can pass a sampler that has the wrong target or has missed a
mode. `audit` knows the target.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.errors import InputError
from walklab.progress import announce
from walklab.records import Record
from walklab.sampling.diagnostics.observables import Observable
from walklab.sampling.sample import Draws

if TYPE_CHECKING:
    import pandas as pd

NEVER_MOVED = "never moved"
RHAT_LIMIT = 1.01
ESS_LIMIT = 400
FEWEST_DRAWS = 8
STUCK_RATIO = 10
NAMED_CHAINS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Diagnostics(Record):
    """`rhat` and `ess` have an entry for each bit or function, which is NaN where it `never_moved`.

    `stuck` lists the chains, counted from 0, that stood still while others moved. `passes` is the
    usual rule, every R-hat below 1.01 and every ESS at least 400, and that no chain is stuck.
    """

    summary: str
    passes: bool
    max_rhat: float
    min_ess: float
    rhat: np.ndarray
    ess: np.ndarray
    never_moved: np.ndarray
    stuck: np.ndarray

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        note = np.where(self.never_moved, NEVER_MOVED, "")
        return pd.DataFrame({"rhat": self.rhat, "ess": self.ess, "note": note})


def diagnose(draws: Any, h: Any = None, vectorised: bool = False) -> Diagnostics:
    """Split R-hat, and the ESS of the mean, for each bit or each entry of h(state).

    `draws` is what `sample` returns, or numbers of shape (draws,), (chains, draws) or
    (chains, draws, functions). h is as `estimate` takes it. A single chain has an R-hat too, which
    compares its halves. The definitions are those of Vehtari et al. (2021), without ranks. The
    result's `summary` says in a line what was found, and names any chain that is stuck.

    >>> diagnose(np.ones((4, 100, 3))).summary
    'never moved: R-hat and ESS are undefined'
    >>> diagnose(np.random.default_rng(0).integers(0, 2, (4, 1000, 3))).passes
    True
    """
    from arviz_stats.base import array_stats

    values = _values(draws, h, vectorised)
    half, count = values.shape[1] // 2, values.shape[2]
    rhat, ess = np.full((2, count), np.nan)
    never_moved = (values == values[:, :1]).all(axis=(0, 1))
    still = (values == values[:, :1]).all(axis=(1, 2))
    stuck = still & ~still.all()
    for j in np.flatnonzero(~never_moved):
        announce("R-hat and ESS", j / count)
        column = values[:, :, j].astype(np.float64)
        stuck |= _stuck_in(column)
        column = (column - column.mean()) / np.ptp(column)  # ArviZ takes tiny values for constant.
        halves = np.concatenate([column[:, :half], column[:, -half:]])
        with np.errstate(divide="ignore", invalid="ignore"):
            rhat[j] = array_stats.rhat(halves, method="identity")
        ess[j] = array_stats.ess(halves, method="identity")
    worst, least = float(np.fmax.reduce(rhat)), float(np.fmin.reduce(ess))
    passes = bool(worst < RHAT_LIMIT and least >= ESS_LIMIT) and not (
        never_moved.any() or stuck.any()
    )
    summary = _summary(worst, least, never_moved) + _naming(np.flatnonzero(stuck))
    return Diagnostics(summary, passes, worst, least, rhat, ess, never_moved, np.flatnonzero(stuck))


def to_arviz(draws: Any) -> Any:
    """An `xarray.DataTree` whose group `posterior` has `state`, by chain, draw and perhaps bit.

    >>> to_arviz(np.zeros((4, 10, 3))).posterior["state"].dims
    ('chain', 'draw', 'bit')
    """
    try:
        import xarray as xr
    except ImportError:
        raise InputError("ArviZ's form needs xarray: pip install xarray") from None

    states = _numbers(_states(draws))
    if states.dtype.kind in "bu":  # ArviZ subtracts draws from one another.
        states = states.astype(np.promote_types(states.dtype, np.int8))
    coords = dict(zip(("chain", "draw", "bit"), map(np.arange, states.shape), strict=False))
    posterior = xr.Dataset({"state": (tuple(coords), states)}, coords)
    return xr.DataTree.from_dict({"posterior": posterior})


def _states(draws: Any) -> Any:
    """The states of a result of `sample` or `read_draws`; anything else is taken as it is."""
    return getattr(draws, "states", draws)


def stay_lengths(states: np.ndarray) -> np.ndarray:
    """By chain and draw: at the last draw of each stay at one state its length, and elsewhere 0."""
    if states.dtype == object:  # A chain that stays put yields the very same object.
        states = np.fromiter(map(id, states.flat), np.int64).reshape(states.shape)
    last = np.ones(states.shape[:2], bool)
    last[:, :-1] = (states[:, 1:] != states[:, :-1]).any(axis=tuple(range(2, states.ndim)))
    lengths = np.zeros(last.shape, np.int64)
    lengths[last] = np.diff(np.flatnonzero(last), prepend=-1)
    return lengths


def _stuck_in(column: np.ndarray) -> np.ndarray:
    """Which chains kept a value for a quarter of their draws, far longer than another ever did."""
    longest = stay_lengths(column).max(axis=1)
    return (4 * longest >= column.shape[1]) & (longest >= STUCK_RATIO * longest.min())


def _values(draws: Any, h: Any, vectorised: bool) -> np.ndarray:
    """Numbers by chain, draw and function."""
    values = _states(draws)
    if h is not None:
        if not isinstance(draws, Draws):
            raise InputError("h goes with the result of `sample`; otherwise pass its values.")
        rows = values.reshape(-1, *values.shape[2:])
        values = Observable(h, draws.chain, vectorised)(rows).reshape(*values.shape[:2], -1)
    values = _numbers(values)
    if values.shape[1] < FEWEST_DRAWS:
        raise InputError(
            f"R-hat and ESS need {FEWEST_DRAWS} draws in each chain. The shape is {values.shape}, "
            "and is read as (chains, draws[, functions])."
        )
    return values.reshape(*values.shape[:2], -1)


def _numbers(given: Any) -> np.ndarray:
    try:
        values = np.atleast_2d(given)
    except ValueError:
        raise InputError("The chains must be equally long.") from None
    if values.dtype.kind not in "biuf" or values.ndim > 3 or values.size == 0:
        raise InputError(
            "Draws must be numbers of shape (chains, draws[, functions]); got shape "
            f"{values.shape} and type {values.dtype}."
        )
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("The draws hold NaN or an infinity.")
    return values


def _naming(stuck: np.ndarray) -> str:
    if len(stuck) < 2:
        return "".join(f"; chain {chain} is stuck" for chain in stuck)
    more = f" and {len(stuck) - NAMED_CHAINS:,} more" * (len(stuck) > NAMED_CHAINS)
    return f"; chains {', '.join(map(str, stuck[:NAMED_CHAINS]))}{more} are stuck"


def _summary(worst: float, least: float, never_moved: np.ndarray) -> str:
    if never_moved.all():
        return f"{NEVER_MOVED}: R-hat and ESS are undefined"
    frozen = f"; {never_moved.sum():,} of {never_moved.size:,} {NEVER_MOVED}" * int(
        never_moved.any()
    )
    return f"R-hat at most {worst:.3f}, ESS at least {least:,.0f}{frozen}"
