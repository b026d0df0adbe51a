"""The report's sections on samplers."""

from walklab.report import sentences
from walklab.report.figures import metropolis
from walklab.report.section import Plot, Section

SAMPLING_SECTIONS = [
    Section(
        "metropolis-target",
        [
            Plot(
                "metropolis-target",
                "histograms",
                metropolis.histograms,
                "Independent chains, each from a uniform start, at their last step.",
            )
        ],
        seen=sentences.metropolis_target,
    ),
    Section(
        "sampling",
        [
            Plot(
                "sampling-error",
                "sampling_error",
                metropolis.sampling_error,
                "A histogram's distance from the truth is biased upward: the dashed lines show "
                "what independent draws would give.",
            )
        ],
        title="The sampler's error",
    ),
]
