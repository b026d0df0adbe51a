"""Bounds on the mixing time that need no start to be evolved."""

import math
from contextlib import suppress

from walklab.chains.bottleneck import bottleneck
from walklab.chains.chain import Chain
from walklab.chains.evolving.findings import Findings
from walklab.chains.evolving.squaring import LONGEST
from walklab.chains.reversibility import balancing_law
from walklab.chains.spectrum import gap_range, spectrum
from walklab.chains.structure import structure
from walklab.errors import InputError
from walklab.native.blas import EPSILON

SPECTRUM_STEPS = 300  # a budget that would not buy this many steps does not buy a spectrum


def spectral_bracket(chain: Chain, eps: float) -> tuple[float, float]:
    """From slemᵗ/2 ≤ d(t), and for a reversible chain d(t) ≤ slemᵗ/(2·√π_min)."""
    found, log_pi = spectrum(chain), balancing_law(chain)
    if found.absolute_gap == 0 and structure(chain).obstacle:
        return math.inf, math.inf
    narrowest, widest = gap_range(found)
    lower = math.ceil(min(_steps(math.log(2 * eps), widest), LONGEST) * (1 - 1e-12))
    if log_pi is None or narrowest <= 0:
        return lower, math.inf
    return lower, _enough(math.log(2 * eps) + log_pi.min() / 2, narrowest)


def bound_by_spectrum(chain: Chain, eps: float, budget: float, found: Findings) -> None:
    """The spectral bracket and, where it may say more, the bound of the sweep cut."""
    if budget < SPECTRUM_STEPS * chain.step_cost:
        return
    with suppress(InputError):  # Out of reach, or there is no cut.
        failure = spectrum(chain).failure_probability
        lower, upper = spectral_bracket(chain, eps)
        found.bracket(lower, upper, "spectral bound", failure)
        if chain.held and upper == math.inf:  # Irreversible, or the gap is lost in rounding.
            found.bracket(math.ceil(bottleneck(chain).lower_bound(eps)), math.inf, "bottleneck")


def bound_by_jumps(chain: Chain, eps: float, found: Findings) -> None:
    """A walk that has jumped has forgotten its start, so d(t) ≤ (1 − jump)ᵗ."""
    if chain.jumps is not None and (jump := float(chain.jumps.chance.min())) > 0:
        # A chance that is within rounding of 1 may hide a tiny chance of not jumping.
        jump *= 1 - EPSILON * chain.links.data.any()
        found.all_mixed(_enough(math.log(eps), jump), "jump bound")


def bound_by_repeating(measured: float, eps: float, found: Findings) -> None:
    """Carry findings for the level `measured` over to a smaller one: 2·d(kt) ≤ (2·d(t))ᵏ."""
    if found.upper < math.inf:
        found.upper *= math.ceil(math.log(2 * eps) / math.log(2 * measured))
        found.method += ", repeated"


def _enough(log_factor: float, gap: float) -> float:
    """A whole number of steps that is surely more than `_steps`, or ∞."""
    steps = _steps(log_factor, gap) * (1 + 1e-12)
    return int(steps) + 1 if steps < LONGEST else math.inf


def _steps(log_factor: float, gap: float) -> float:
    """The t for which (1 − gap)ᵗ has the logarithm `log_factor`."""
    return 0 if gap >= 1 else float(log_factor) / math.log1p(-gap)
