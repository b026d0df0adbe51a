"""Lemma 1: a distribution in detailed balance is the stationary one."""

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.reversibility import law_error, measure_reversibility
from walklab.chains.stationary import Stationary, solve_stationary
from walklab.chains.structure import structure
from walklab.claims.curves import likeliest
from walklab.claims.finding import Comparison, Finding, at_most, unknown

ACCURACY = 1e-9
LOOSEST = 1e-4  # A solver less sure than this is no witness.
SMALLEST = 1e-280  # Below this, floats lose their relative accuracy.
DIFFERENCE = "largest relative difference from the solver's law"


def detailed_balance(chain: Chain, solved: Chain | None = None) -> Finding:
    """The balanced law of `chain` against the solver's for `solved`, which should be `chain`."""
    balance = measure_reversibility(chain)
    imbalance = Comparison("largest log ratio of opposite flows", balance.imbalance)
    if not structure(chain).irreducible:
        return Finding([imbalance], "The chain is not strongly connected.")
    if not balance.reversible:
        tail, head = balance.witness or ("", "")
        missing = f"No distribution is in detailed balance: the move {tail!r} → {head!r} breaks it."
        tables = _flows(chain, solve_stationary(chain).pi) if chain.n <= 100 else {}
        return Finding([imbalance], missing, tables)
    if balance.log_pi is None:
        return Finding([unknown(DIFFERENCE, "Some moves are too unlikely for floating point.")])
    law = solve_stationary(solved or chain)
    comparison = same_law(np.exp(balance.log_pi), law_error(balance), law)
    return Finding([comparison], "", _flows(chain, law.pi))


def same_law(claimed: np.ndarray, error: float, solved: Stationary) -> Comparison:
    """Entry by entry, since a 1-norm would not see the rare states.

    A difference that the relative `error` of the claimed law could explain refutes nothing.
    """
    larger = np.maximum(np.maximum(claimed, solved.pi), SMALLEST)
    difference = np.max(np.abs(claimed - solved.pi) / larger)
    if solved.error > LOOSEST:
        return Comparison(
            DIFFERENCE,
            float(difference),
            doubt=f"The solver's law is not known well enough: {solved.proof}.",
        )
    found = at_most(DIFFERENCE, difference, ACCURACY + solved.error)
    if not found.met and difference <= ACCURACY + solved.error + error:
        return found.doubted(f"Rounding leaves the claimed law uncertain by {error:.1g}.")
    return found


def _flows(chain: Chain, pi: np.ndarray) -> dict[str, dict[str, object]]:
    """The flow each way between some of the likeliest states."""
    states = likeliest(pi, 12)
    flows = pi[states, None] * chain.block(states).dense()
    tails, heads = np.nonzero(np.triu(flows + flows.T, 1))
    ends = {"source": list(chain.labels[states[tails]]), "end": list(chain.labels[states[heads]])}
    return {"flows": ends | {"forward": flows[tails, heads], "backward": flows[heads, tails]}}
