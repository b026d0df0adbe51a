"""`walklab starts`: exact draws of a target, from which another program can start its sampler."""

from pathlib import Path

import click

from walklab.cli.outputs import OUTPUT, check_ending, check_outputs
from walklab.cli.run import config_dir_option
from walklab.cli.terminal import print_paragraphs, showing_progress
from walklab.errors import InputError


@click.command("starts")
@click.argument("overrides", nargs=-1, metavar="OVERRIDE...")
@click.option("--out", type=OUTPUT, required=True, metavar="FILE", help=".csv, .parquet or .npy.")
@click.option(
    "--count",
    default=10_000,
    show_default=True,
    type=click.IntRange(1),
    metavar="N",
    help="How many draws to write.",
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0), metavar="N")
@config_dir_option
def command(
    overrides: tuple[str, ...], out: Path, count: int, seed: int, config_dir: Path | None
) -> None:
    """Write independent, exact draws of a target: a row for each, with the columns x0, x1, …

    Run your sampler for some sweeps from each row, and save where it ends. A sampler that keeps
    the target turns exact draws into exact draws, which `walklab audit --independent` tests.

    \b
        walklab starts target=ising target.path=couplings.txt --out starts.csv
        your-sampler starts.csv > ends.csv
        walklab audit ends.csv target=ising target.path=couplings.txt --independent
    """
    if not overrides:
        raise InputError("Name the target: walklab starts target=ising … --out starts.csv")
    check_ending("--out", out, ".csv", ".parquet", ".npy")
    for word in overrides:  # Any setting may name a file that the target is read from.
        check_outputs(word.partition("=")[2], out)

    import numpy as np

    from walklab.io.replacing import output_file
    from walklab.io.tables import write_table
    from walklab.pipeline.chosen_target import chosen_target
    from walklab.report.audit.words import target_words
    from walklab.sampling.exact.truth import truth
    from walklab.sampling.targets.site_columns import site_headings

    with showing_progress(), chosen_target(overrides, None, config_dir) as target:
        draws = truth(target).draw(count, seed)
        if out.suffix.lower() == ".npy":
            with output_file(out) as file:
                np.save(file, draws)
        else:
            write_table(dict(zip(site_headings(target), draws.T, strict=True)), out)
    following = (
        "Run your sampler for ten sweeps or so from each row, with fresh random numbers each time. "
        "Give the ends to `walklab audit --independent` with the same target."
    )
    wrote = f"{count:,} exact draws of {target.k:,} sites, to {out}."
    print_paragraphs({"Wrote": wrote, "Target": target_words(target), "Next": following})
