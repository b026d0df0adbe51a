"""The manual's proposal, which favours ones, must never hold without its `log_q`.

One verdict takes a million calls of that proposal. So here the same moves are made for all chains
at once, in NumPy. The claim sees the same sampler, and chooses the same runs and tests.
"""

import numpy as np

import walklab as wl
from verify.harness import trial
from walklab.chains.simulation.runs import Run
from walklab.claims.metropolis import metropolis_target
from walklab.sampling.samplers.proposals import ProposalSampler


class AllAtOnce(Run):
    def __init__(self, log_f: np.ndarray, bias: float, starts: np.ndarray, streams: np.ndarray):
        self.log_f, self.bias, self.bits = log_f, bias, starts.copy()
        self.rng, self.moves = np.random.default_rng(streams[:4]), np.zeros(len(starts), int)

    def advance(self, begin: int, end: int, thin: int, trace: np.ndarray) -> None:
        (count, k), ones = self.bits.shape, self.bits.sum(axis=1, dtype=int)
        for step in range(begin + 1, end + 1):
            places = np.arange(count), self.rng.integers(k, size=count)
            change = (self.rng.random(count) < self.bias).astype(int) - self.bits[places]
            change *= self.log_f[ones + change] - self.log_f[ones] >= -self.rng.exponential(
                1, count
            )
            self.bits[places] ^= change != 0
            ones += change
            self.moves += change != 0
            if step % thin == 0:
                trace[:, step // thin - 1] = self.bits


class Biased(ProposalSampler):
    def __init__(self, target: wl.ByCount, bias: float) -> None:
        def propose(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            x[rng.integers(len(x))] = rng.random() < bias
            return x

        super().__init__(wl.metropolis(target.space, target), wl.Proposal(propose))
        self.bias = bias

    def levelled(self) -> "Biased":
        return Biased(wl.IndependentBits(self.target.k), self.bias)

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        return AllAtOnce(self.target.by_count, self.bias, starts, streams)


def _never_holds(bias: float, beta: float) -> None:
    @trial("holds, for a sampler", f"the manual's proposal, bias {bias}, β = {beta}", 100)
    def attempt(rng: np.random.Generator) -> bool | None:
        finding = metropolis_target(Biased(wl.CurieWeiss(8, beta), bias), 1, rng.integers(2**30))
        # A large study sets the strictest level, at which a wrong sampler fails least often.
        return {"holds": False, "fails": True}.get(finding.judge(1e-9)[0])


_never_holds(0.7, 4)
_never_holds(0.52, 1)
_never_holds(0.52, 4)


@trial("a true claim", "the manual's proposal with no bias", 30)
def unbiased(rng: np.random.Generator) -> bool | None:
    finding = metropolis_target(Biased(wl.CurieWeiss(8, 1), 0.5), 1, rng.integers(2**30))
    return {"holds": True, "fails": False}.get(finding.verdict)
