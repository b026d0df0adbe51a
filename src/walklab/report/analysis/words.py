"""An analysis in plain words: the paragraphs that the terminal and the page both show."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR

import numpy as np

from walklab.chains.analysis import Analysis
from walklab.chains.bottleneck import LIGHTEST
from walklab.chains.evolving.bounds import spectral_bracket
from walklab.chains.evolving.findings import WITNESS
from walklab.chains.mixing import MixingTime, default_budget
from walklab.chains.spectrum import DOUBTFUL, gap_range
from walklab.graphs.graph import Graph
from walklab.graphs.intake.cells import quoted
from walklab.graphs.intake.found import counted
from walklab.report.analysis.numbers import (
    eigenvalue_text,
    number_text,
    range_text,
    rounded_down,
    steps_text,
    with_chance,
)

NAMED_NODES = 5
EXPLAINS = 1 / 10  # A cause explains a mixing time if it forces this share of it.

UPPER_END = {
    "squaring": "Every start was followed, by squaring the matrix",
    "exhaustive": "Every start was followed",
    "symmetry": "All starts are alike, and one was followed",
    "sketch": "The slowest starts were followed, and random vectors bounded the others",
    "spectral bound": "The upper end comes from the spectral gap",
    "jump bound": "The upper end comes from the chance of jumping",
}
LOWER_END = {
    "spectral bound": "The lower end comes from the spectral gap.",
    "bottleneck": "The lower end comes from the bottleneck.",
}


def paragraphs(found: Analysis) -> dict[str, str]:
    """Each heading with its text. Headings with nothing to say are left out."""
    sentences = {
        "Read": (note.removeprefix("Read ") for note in found.subject.notes),
        "Analyzed": _scope(found),
        "Mixes": _verdict(found),
        "Starts": _starts(found),
        "Evidence": [*_evidence(found), *_doubt_of_pi(found)],
        "Spectrum": _spectrum(found),
        "Held back": _causes(found),
        "Try": _advice(found),
    }
    joined = {heading: " ".join(parts) for heading, parts in sentences.items()}
    return {heading: text for heading, text in joined.items() if text}


def steps(mixing: MixingTime) -> str:
    """A mixing time that may be a bracket, as it reads after the word "in"."""
    if mixing.settled:
        return steps_text(mixing.lower)
    if mixing.upper == math.inf:
        return f"at least {steps_text(mixing.lower, ROUND_FLOOR)}"
    if _tight(mixing):
        return f"about {steps_text(mixing.lower)}"
    return _between(mixing.lower, mixing.upper)


def _between(lower: float, upper: float) -> str:
    return f"{number_text(lower, ROUND_FLOOR)} to {steps_text(upper, ROUND_CEILING)}"


def _tight(mixing: MixingTime) -> bool:
    return mixing.upper < mixing.lower * (1 + 1e-9)


def worst_is_known(mixing: MixingTime) -> bool:
    """Whether no start is slower than `worst_start`."""
    return mixing.settled and mixing.lower_method == WITNESS


def behind_the_cut(found: Analysis, count: int) -> list[int]:
    """The heaviest states on the lighter side of the bottleneck."""
    assert found.bottleneck is not None
    side = np.flatnonzero(found.bottleneck.side)
    weights = np.zeros(len(side)) if found.stationary is None else found.stationary.shares[side]
    return side[np.argsort(-weights, kind="stable")[:count]].tolist()


def cut_size(found: Analysis) -> int:
    """How many edges or moves leave the lighter side of the bottleneck."""
    assert found.bottleneck is not None
    side = found.bottleneck.side
    return int(np.count_nonzero(~side[found.chain.links[side].indices]))


def _scope(found: Analysis) -> Iterator[str]:
    subject, graph, classes = found.subject, found.graph, found.structure
    if isinstance(subject, Graph) and graph is not None:
        parts = int(subject.components.max()) + 1
        kind = "strong components" if subject.directed else "components"
        if parts == 1:
            yield f"The graph is {'strongly ' * subject.directed}connected."
        else:
            left_out = subject.n - graph.n - found.trimmed_nodes
            yield f"Taking the largest of {parts:,} {kind} leaves out {counted(left_out, 'node')}."
        if found.min_degree:
            trimmed = counted(found.trimmed_nodes, "node")
            yield f"Trimming to degree {found.min_degree} removes {trimmed}."
        if graph.n < subject.n:
            yield f"That leaves {counted(graph.n, 'node')} and {counted(graph.edge_count, 'edge')}."
    elif classes.irreducible:
        yield "Every state reaches every other."
    else:
        closed = counted(int(classes.closed.sum()), "closed class", "closed classes")
        transient = counted(int(classes.transient.sum()), "transient state")
        yield f"The chain has {closed} and {transient}."
    if graph is None or graph.directed:
        yield f"It is {'' if found.reversible else 'not '}reversible."
    if found.lazy:
        yield f"The walk is lazy: it stays put with probability {found.lazy:g}."


def _verdict(found: Analysis) -> Iterator[str]:
    mixing, period = found.mixing, found.structure.period
    if period is None:
        yield f"Never: {found.structure.obstacle}."
    elif period > 1:
        yield f"Never: the walk has period {period:,}, so it cycles through {period:,} sets of"
        yield f"{_noun(found)}s for ever. Only its time average settles."
    elif mixing is None:
        yield f"Yes, but the time is out of reach. {found.missing['mixing']}"
    else:
        goal = f"within {found.eps:g} of its stationary law (in total variation)"
        if mixing.upper == math.inf:
            yield f"Yes, but it takes {steps(mixing)} to come {goal} from every start."
            yield "No upper bound was found."
        else:
            then = "then" if mixing.settled else "the end of that range"
            if _tight(mixing) and not mixing.settled:  # No range was shown.
                then = f"the time it has taken {steps_text(mixing.upper, ROUND_CEILING)},"
            yield f"Yes, in {steps(mixing)}. By {then} the walk is {goal}, wherever it began."
    if (before := found.untrimmed) is not None:
        was = "never mixed" if before.lower == math.inf else f"took {steps(before)}"
        yield f"Before trimming it {was}."


def _starts(found: Analysis) -> Iterator[str]:
    mixing = found.mixing
    if mixing is None or mixing.worst_start is None:
        return
    degree = ""
    if found.graph is not None:
        degree = f", of degree {found.graph.degrees[found.chain.position(mixing.worst_start)]:,}"
    worst = "The worst" if worst_is_known(mixing) else "The slowest found"
    yield f"{worst} is {_noun(found)} {quoted(mixing.worst_start)}{degree}."
    if found.starts is not None:
        times = found.starts.upper
        which = "all starts" if found.has_every_start else f"{len(times):,} random starts"
        yield f"Half of {which} need at most {steps_text(typical_time(times), ROUND_CEILING)}."


def typical_time(times: np.ndarray) -> int:
    """The median, and of two middle values the lower."""
    return int(np.quantile(times, 0.5, method="lower"))


def _evidence(found: Analysis) -> Iterator[str]:
    mixing = found.mixing
    if mixing is None or mixing.method == "structure":
        return
    if not mixing.settled:
        kind = "A bracket" if mixing.upper < math.inf else "Only a lower bound"
        yield f"{kind}, since {mixing.reason}."
    else:
        yield f"Exact, though {mixing.reason}." if mixing.reason else "Exact."
    if mixing.lower_method in LOWER_END:
        yield LOWER_END[mixing.lower_method]
    if how := UPPER_END.get(mixing.method.removesuffix(", repeated")):
        yield f"{how}{with_chance(mixing.failure_probability)}."


def _doubt_of_pi(found: Analysis) -> Iterator[str]:
    law = found.stationary
    if law is None:
        yield f"The stationary law is out of reach. {found.missing['stationary']}"
    elif law.error == math.inf:
        yield "Take care: the stationary law could not be proven, and may be far off."
    elif law.error > DOUBTFUL:
        yield f"The stationary law is known only to a relative {law.error:.0e}."


def _spectrum(found: Analysis) -> Iterator[str]:
    ends = found.spectrum
    if ends is None:
        yield found.missing["spectrum"]
        return
    if ends.slem_is_lower_bound:
        yield f"The second largest modulus of an eigenvalue is at least {rounded_down(ends.slem)},"
    elif ends.lambda2 is None:
        return
    elif ends.lambda_min is None:
        yield "It is not known to be real."
        yield f"The second largest modulus is {eigenvalue_text(ends.slem, ends.slem_error)},"
    else:
        second = eigenvalue_text(ends.lambda2.real, ends.gap_error or ends.error)
        least = eigenvalue_text(ends.lambda_min, ends.error)
        yield f"λ₂ = {second} and λ_min = {least},"
    gap = "0" if found.structure.obstacle else range_text(ends.absolute_gap, *gap_range(ends))
    yield f"so the absolute gap is {gap}{with_chance(ends.failure_probability)}."
    if ends.error_is_estimate:
        yield "The allowance for rounding is an estimate."
    if ends.reason:
        yield f"Take care: {ends.reason}."
    elif not found.structure.obstacle:
        lower, upper = spectral_bracket(found.chain, found.eps)
        if upper < math.inf:
            yield f"That alone would only say {_between(lower, upper)}."


def _oscillates(found: Analysis) -> bool:
    """Whether the slowest mode swings to and fro, which laziness would damp more than it costs."""
    ends = found.spectrum
    if ends is None or ends.lambda2 is None or ends.slem < 0.5 or ends.error == math.inf:
        return False
    second = np.abs(1 + ends.eigenvalues[1:]).max() / 2
    return 1 - second > 1.2 * ends.absolute_gap


def _cut_explains(found: Analysis) -> bool:
    cut, mixing = found.bottleneck, found.mixing
    if cut is None or mixing is None or cut.conductance >= 0.2:
        return False
    explained = EXPLAINS * mixing.lower * _log_share(found.eps)
    return cut.conductance < LIGHTEST or cut.lower_bound(found.eps) >= explained


def _log_share(eps: float) -> float:
    """A cut's bound does not grow as ε shrinks, but the time that it explains does."""
    return min(1, math.log(4) / -math.log(eps))


def _causes(found: Analysis) -> Iterator[str]:
    cut, mixing, noun = found.bottleneck, found.mixing, _noun(found)
    if found.structure.period is None:
        return
    if mixing is not None and mixing.worst_start is not None:
        # One step from a slow closed class, a transient start is the worst but not the cause.
        transient = found.structure.transient[found.chain.position(mixing.worst_start)]
        if transient and not _cut_explains(found):
            yield "The worst start is transient: the walk must first leave it for good."
        elif _oscillates(found):
            yield "By oscillation: the walk is nearly periodic."
        elif _cut_explains(found):
            yield "By a bottleneck."
        elif mixing.upper <= 4 * math.log2(2 * found.chain.n) / _log_share(found.eps):
            yield "By little: this is fast for its size."
        elif cut is not None:
            yield "No cut that was found explains it. Long distances may, or many cuts in a row."
    if cut is None:
        if not found.structure.transient.any():
            yield found.missing["bottleneck"]
        return
    size = len(cut.nodes)
    names = ", ".join(quoted(found.chain.label(x)) for x in behind_the_cut(found, NAMED_NODES))
    ways = counted(cut_size(found), "move" if found.graph is None else "edge")
    yield f"At the narrowest cut found, a set of {counted(size, noun)}"
    yield f"({names}{', …' * (size > NAMED_NODES)}) holds {100 * cut.mass:.3g}% of the walk's time"
    yield f"and has {ways} leading out."
    forced = math.ceil(cut.lower_bound(found.eps))
    forces = f", which forces at least {steps_text(forced, ROUND_FLOOR)}" * (forced > 1)
    conductance = f"{cut.conductance:.3g}" if cut.conductance else "too small for floating point"
    yield f"Its conductance, the chance of crossing in one step, is {conductance}{forces}."


def _advice(found: Analysis) -> Iterator[str]:
    mixing, graph, period = found.mixing, found.graph, found.structure.period
    if period is None:
        yield "--out FILE.csv lists each state's class and its share of that class's time."
        return
    if period > 1:
        yield "--lazy 0.5: a walk that sometimes stays put does mix."
        return
    if _oscillates(found):
        yield "--lazy 0.5 damps the oscillation."
    if mixing is not None and "budget" in mixing.reason:
        default = default_budget(found.chain)
        usual = "no limit" if default == math.inf else f"{default:.2g}"
        yield f"A larger --budget (the default here is {usual}) narrows the bracket."
    if graph is not None and mixing is not None and mixing.worst_start is not None:
        degree = graph.degrees[found.chain.position(mixing.worst_start)]
        if not graph.directed and found.min_degree <= degree <= min(
            3, np.median(graph.degrees) - 1
        ):
            yield f"--min-degree {degree + 1} trims dangling nodes such as the worst start."
    if found.bottleneck is not None and _cut_explains(found):
        yield "More links across the cut would speed the walk; --out FILE.csv lists its sides."
    if found.subject.n > found.chain.n and graph is not None and graph.directed:
        yield "`walklab pagerank` takes the whole graph."


def _noun(found: Analysis) -> str:
    return "state" if found.graph is None else "node"
