"""The eigenvalues that govern mixing, and how far to trust them.

Jumps are taken out first, which only scales the spectrum. What remains is block triangular, so its
eigenvalues are those of its communicating classes, each far better conditioned than the whole. A
closed class of period d has the d-th roots of unity exactly.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from walklab.chains.cache import remembered
from walklab.chains.chain import Chain
from walklab.chains.eigen.dense import ILL_CONDITIONED
from walklab.chains.eigen.enclosure import EXACT, ClassSpectrum, Range, around, roots_of_unity
from walklab.chains.eigen.parts import Wanted, class_spectra
from walklab.chains.eigen.rim import TRUSTED
from walklab.chains.eigen.tiny_gap import TINY_GAP, TinyGap, tiny_gap
from walklab.chains.reversibility import balancing_law
from walklab.chains.seeds import FAILURE
from walklab.chains.structure import structure
from walklab.errors import whole_number
from walklab.native.blas import EPSILON
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd

DOUBTFUL = 1e-6
ROUNDING = 16 * EPSILON


@dataclass(frozen=True, repr=False, eq=False)
class Spectrum(Record):
    """The eigenvalues of a chain other than its first, which is 1.

    `lambda2` is the second eigenvalue, `lambda_min` the lowest, and `slem` the second largest
    modulus. `gap` is 1 − `lambda2`, and `absolute_gap` is 1 − `slem`.

    `eigenvalues` start with 1 and fall; they are all there if `complete`, and otherwise the top
    few. Unless they are known to be real they fall by modulus, `lambda2` is complex, and `gap`
    and `lambda_min` are None.

    The true `lambda2`, `lambda_min`, `slem` and first `top` eigenvalues are within `error` of
    these, but for a chance of `failure_probability`. `slem_error` and `gap_error` are for those
    alone; a gap can be known far below rounding. The true slem is at most `slem_upper`. `proof`
    says what stands behind all this.
    If `error_is_estimate`, as for most irreversible chains, these allow for rounding by an estimate
    of how sensitive the eigenvalues are, and not by a proof.

    If `slem_is_lower_bound`, a larger modulus could not be ruled out: the true one is at least
    `slem`, and the true absolute gap at most `absolute_gap`. If `error` is then infinite, no other
    eigenvalue is given. `reason` says what could not be told, if anything.

    `eigenvalue_errors` says how near each listed value is to a true one. Past the first `top` that
    can be far more than `error`, in an irreversible chain.

    `residual` is ‖Mx − λx‖₂ for the vectors found, and `method` names the algorithms used.
    """

    lambda2: float | complex | None
    lambda_min: float | None
    slem: float
    slem_is_lower_bound: bool
    slem_upper: float
    gap: float | None
    absolute_gap: float
    residual: float
    error: float
    slem_error: float
    gap_error: float | None
    failure_probability: float
    eigenvalues: np.ndarray
    eigenvalue_errors: np.ndarray
    complete: bool
    method: str
    proof: str
    reason: str
    error_is_estimate: bool = False

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each eigenvalue."""
        import pandas as pd

        values = self.eigenvalues
        parts = {"real": values.real, "imag": values.imag, "modulus": abs(values)}
        return pd.DataFrame(parts | {"error": self.eigenvalue_errors})


def spectrum(chain: Chain, top: int = 2) -> Spectrum:
    """Both ends of the spectrum of `chain`, with a bound that shows that nothing lies further out.

    The result lists the `top` eigenvalues, or all of them if no class has over 2,048 states. Larger
    classes are solved by the Lanczos or the Arnoldi method, whose polynomial bounds the far side
    (van Dorsselaer, Hochstenbach and van der Vorst, 2000).

    >>> round(spectrum(Chain([[0.75, 0.25], [0.125, 0.875]])).lambda2, 12)
    0.625
    """
    return _spectrum(chain, max(2, whole_number("top", top, least=1)))


def gap_range(found: Spectrum) -> Range:
    """The least and the most that the true absolute gap can be."""
    most = found.absolute_gap + (0 if found.slem_is_lower_bound else found.slem_error)
    least = found.absolute_gap - found.slem_error
    if found.gap is not None and found.gap_error is not None and found.lambda_min is not None:
        # A gap can be known far below the error of the other end.
        most = min(most, found.gap + found.gap_error)
        least = max(least, min(found.gap - found.gap_error, 1 + found.lambda_min - found.error))
    return Range(max(least, 0.0), min(most, 1.0))


@remembered
def _spectrum(chain: Chain, top: int) -> Spectrum:
    if chain.n == 1:
        return replace(_ONE_STATE)
    core, factor = chain.undamped()
    periods = structure(core).periods[structure(core).closed]
    # Of several closed classes, all but one leave an eigenvalue 1.
    distinct, counts = np.unique(periods, return_counts=True)
    roots = np.concatenate(list(map(np.tile, map(roots_of_unity, distinct), counts)))[1:]
    # Beside a class that is not real, the order is by modulus, to which both ends contribute.
    wanted = Wanted(top - 1, 0 if structure(core).irreducible else top - 1, top - 1 - len(roots))
    parts = [ClassSpectrum(roots, around(roots), real=periods.max() <= 2)]
    found = _joined([*parts, *class_spectra(core, wanted)], factor, top)
    if len(roots):  # Their modulus is 1, however it rounds.
        found = replace(found, slem=factor, absolute_gap=1 - factor)
    if found.gap is not None and found.gap < TINY_GAP and _is_reversible(chain):
        found = _with_gap(found, refined) if (refined := tiny_gap(chain)) else found
    lost_gap = len(periods) == 1 and found.gap is not None and found.gap <= (found.gap_error or 0)
    error = found.gap_error if found.absolute_gap == found.gap else found.slem_error
    if not found.reason and (lost_gap or (not len(roots) and found.absolute_gap <= (error or 0))):
        return replace(
            found, reason=f"the gap is positive but below the rounding error, {found.error:.0e}"
        )
    return found


def _joined(parts: list[ClassSpectrum], factor: float, top: int) -> Spectrum:
    """The spectrum of the whole. A part counts only as far as it could hold an outermost value."""
    real, complete = all(p.real for p in parts), all(p.complete for p in parts)
    values, blurs = (factor * each for each in _in_order(parts, real))
    rim, highest, lowest = (
        _largest([p.ranges[which] for p in parts], least, factor)
        for which, least in enumerate((0, -1, -1))
    )
    rivals = [p for p in parts if factor * min(p.ranges[0].high, 1) > rim.low + DOUBTFUL]
    open_ended = any(not p.confirmed for p in rivals)
    peak = float(np.abs(values).max())
    # A value outside the range belongs to a part that is in doubt, so the range overrules it.
    slem = max(rim.low, 0.0) if open_ended or peak > rim.high else min(peak, factor)
    errors = [rim.error_of(peak), *(p.listed_error for p in parts)]
    if real:
        errors += [highest.error_of(values[0]), lowest.error_of(-values[-1])]
    unknown = open_ended and any(p.estimated for p in rivals)
    error, reason = np.inf if unknown else max(*errors, rim.error_of(slem)), ""
    if error > DOUBTFUL:
        reason = max(parts, key=lambda p: (p in rivals, _width(p))).doubt
    if open_ended:
        reason = f"slem is only a lower bound, since {reason}"
    if unknown:
        values, real, complete = values[:0], False, False
    skipped = factor * max(p.unlisted for p in parts) - 1e-12
    listed = values[: min(top - 1, max(np.count_nonzero(np.abs(values) >= skipped), 1))]
    if len(listed) > 1 and (blur := float(blurs[: len(listed)].max())) > error:
        # The outermost value may be steady while those just inside it are moved by hundredths.
        error, reason = blur, reason or ILL_CONDITIONED * (blur > DOUBTFUL)
    listed = values if complete else listed
    by_chance, estimated = any(p.by_chance for p in parts), any(p.estimated for p in parts)
    method = ", ".join(dict.fromkeys(p.method for p in parts if p.method != EXACT)) or EXACT
    return Spectrum(
        lambda2=None if unknown else float(values[0]) if real else complex(values[0]),
        lambda_min=float(values[-1]) if real else None,
        slem=float(slem),
        slem_is_lower_bound=open_ended,
        slem_upper=float(min(rim.high, 1)),
        gap=1 - float(values[0]) if real else None,
        absolute_gap=float(1 - slem),
        residual=factor * float(max(p.residual for p in parts)),
        error=float(error),
        slem_error=rim.error_of(slem),
        gap_error=highest.error_of(values[0]) if real else None,
        failure_probability=FAILURE * by_chance,
        eigenvalues=np.append(1, listed),
        eigenvalue_errors=np.append(0, np.maximum(blurs[: len(listed)], error)),
        complete=complete,
        method=method,
        proof=_proof(by_chance, estimated, complete or method != EXACT),
        reason=reason,
        error_is_estimate=estimated,
    )


def _largest(ranges: list[Range], least: float, factor: float) -> Range:
    """The range of the largest of several numbers between `least` and 1, times `factor`."""
    low, high = max(least, *(r.low for r in ranges)), min(max(r.high for r in ranges), 1)
    return Range(factor * low - ROUNDING, factor * high + ROUNDING)


def _width(part: ClassSpectrum) -> float:
    return max(high - low for low, high in part.ranges) if len(part.values) else 0.0


def _proof(by_chance: bool, estimated: bool, computed: bool) -> str:
    far = "every eigenvalue was computed" if computed else "the classes give the outermost ones"
    if by_chance:
        far = f"random starts bound the far side, with a chance of error below {FAILURE:.0e}"
    if estimated:
        return f"{far}; how far rounding moves an irreversible chain's eigenvalues is estimated"
    return f"{far}, and rounding is allowed for"


def _with_gap(found: Spectrum, refined: TinyGap) -> Spectrum:
    """`found` with the gap that elimination gave, unless the two contradict each other."""
    assert found.gap is not None and found.gap_error is not None and found.lambda_min is not None
    lowest, slower = found.lambda_min, refined.value < found.gap
    if abs(refined.value - found.gap) > refined.error + found.gap_error:
        # Each has exhibited a slow mode, and only claims that there is no slower one.
        reason = "two methods disagreed on the gap, and the one that found it larger was dropped"
        found = replace(found, reason=reason)
        if not slower:
            return found
    absolute_gap, values = min(refined.value, 1 + lowest), found.eigenvalues.copy()
    values[1], slem_error = 1 - refined.value, max(found.slem_error, refined.error)
    if refined.value + refined.error < 1 + lowest - found.error:  # The other end plays no part.
        slem_error = refined.error + EPSILON
    return replace(
        found,
        lambda2=1 - refined.value,
        slem=1 - absolute_gap,
        slem_upper=min(1 - absolute_gap + slem_error, 1.0),
        gap=refined.value,
        absolute_gap=absolute_gap,
        error=max(found.error, refined.error),
        slem_error=slem_error,
        gap_error=refined.error,
        eigenvalues=values,
        eigenvalue_errors=np.maximum(found.eigenvalue_errors, refined.error),
        method=f"{found.method}, the gap by elimination",
    )


def _is_reversible(chain: Chain) -> bool:
    return structure(chain).irreducible and balancing_law(chain) is not None


def _in_order(parts: list[ClassSpectrum], real: bool) -> tuple[np.ndarray, np.ndarray]:
    """The parts' values, and how far rounding may have moved each."""
    values = np.concatenate([p.values for p in parts]).astype(complex)
    blurs = np.concatenate([np.broadcast_to(p.blur, len(p.values)) for p in parts])
    blurs = np.where(blurs < TRUSTED, blurs, 2.0)  # A larger estimate means nothing.
    if real:  # Moving a value into [−1, 1] can only bring it nearer to the truth.
        order = np.argsort(-values.real)
        return np.clip(values.real[order], -1, 1), blurs[order]
    # Moduli that differ by rounding alone are ties, settled by the angle.
    order = np.lexsort([-values.imag, -values.real, -np.abs(values).round(14)])
    return values[order], blurs[order]


_ONE_STATE = Spectrum(
    None, 1.0, 0.0, False, 0.0, None, 1.0, 0.0, 0.0, 0.0, None, 0.0, np.ones(1), np.zeros(1),
    True, EXACT, "there is one state", "",
)  # fmt: skip
