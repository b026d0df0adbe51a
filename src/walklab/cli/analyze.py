"""`walklab analyze`: whether the walk on a file's graph or chain mixes, how fast, and why."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from walklab.cli.outputs import OUTPUT, check_ending, check_outputs
from walklab.cli.reading import reading_options
from walklab.cli.terminal import print_paragraphs, showing_progress
from walklab.errors import InputError, in_interval
from walklab.io.options import STANDARD_INPUT, ReadOptions
from walklab.io.replacing import output_file

if TYPE_CHECKING:
    from walklab.chains.analysis import Analysis

SAMPLED_STARTS = 64
SAMPLED_FOR_REPORT = 256


@click.command("analyze")
@click.argument("file")
@click.option("--eps", default=0.25, show_default=True, help="The distance that counts as mixed.")
@click.option("--lazy", default=0.0, metavar="P", help="Stay put with this probability.")
@click.option(
    "--min-degree", default=0, metavar="K", help="Trim nodes with under K neighbours, repeatedly."
)
@click.option(
    "--budget", type=float, metavar="WORK", help="Multiplications to spend.  [default: by size]"
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option("--report", type=OUTPUT, metavar="FILE.html", help="Write a page with figures.")
@click.option("--out", type=OUTPUT, metavar="FILE.csv", help="Write a row for each node.")
@click.option("--each-start", is_flag=True, help="Find every node's own mixing time. Costly.")
@reading_options
def command(
    file: str,
    eps: float,
    lazy: float,
    min_degree: int,
    budget: float | None,
    as_json: bool,
    report: Path | None,
    out: Path | None,
    each_start: bool,
    options: ReadOptions,
) -> None:
    """Say how fast the random walk on FILE mixes, and what holds it back.

    FILE holds a graph or a transition matrix; - is standard input.
    """
    # Before the file is read, which can take a while.
    in_interval("--eps", eps, 0, 0.5, "()")
    in_interval("--lazy", lazy, 0, 1, "[)")
    in_interval("--min-degree", min_degree, 0, float("inf"), "[)")
    in_interval("--budget", budget or 0, 0, float("inf"))
    check_outputs(file, out, report)
    check_ending("--out", out, ".csv", ".parquet")
    check_ending("--report", report, ".html", ".htm")

    from walklab.chains.analysis import analyze
    from walklab.chains.start_times import start_times
    from walklab.io.chains import read_input
    from walklab.io.tables import write_table
    from walklab.report.analysis.as_json import analysis_json
    from walklab.report.analysis.words import paragraphs

    written = []
    with showing_progress():
        sample = 0 if each_start else SAMPLED_FOR_REPORT if report else SAMPLED_STARTS
        found = analyze(read_input(file, options), eps, lazy, min_degree, budget, sample)
        unmet = None
        if each_start and not found.structure.obstacle and not found.has_every_start:
            try:
                found = replace(found, starts=start_times(found.chain, eps, budget=budget))
            except InputError as error:  # What was found so far is still shown and written.
                found, unmet = replace(found, missing=found.missing | {"starts": str(error)}), error
        if out:
            columns = found.by_node()
            if not each_start:  # A small chain has them anyway, but columns should not go by size.
                columns.pop("mixing_time", None)
                columns.pop("mixing_time_upper", None)
            escaped = write_table(columns, out)
            formulas = f" (labels that a spreadsheet would run got an apostrophe: {escaped:,})"
            written.append(f"{out}{formulas if escaped else ''}")
        if report:
            _write_page(
                found, "standard input" if file == STANDARD_INPUT else Path(file).name, report
            )
            written.append(str(report))

    if as_json:
        click.echo(analysis_json(found))
    else:
        print_paragraphs(paragraphs(found) | ({"Wrote": ", ".join(written)} if written else {}))
    if unmet:
        raise InputError(f"--each-start could not be met. {unmet}")


def _write_page(found: "Analysis", name: str, path: Path) -> None:
    from walklab.report.analysis.page import analysis_page

    page = analysis_page(found, name).encode(errors="replace")
    with output_file(path) as file:
        file.write(page)
