"""`walklab run`."""

import atexit
import gc
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from walklab.cli.terminal import aligned, showing_progress

if TYPE_CHECKING:
    from subprocess import Popen

    from walklab.pipeline.layout import Results
    from walklab.pipeline.planning.planner import Plan

CLAIM_FAILED, JOB_BROKE = 1, 3

config_dir_option = click.option(
    "--config-dir",
    type=click.Path(path_type=Path),
    help="Your own config folder, as made by `walklab init`.",
)
dir_option = click.option(
    "--dir",
    "home",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder that gets results/.",
)
cores_option = click.option(
    "--cores", "-c", type=click.IntRange(1), help="How many cores to use.  [default: all]"
)


class _WithSnakemakeFlags(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["flags"] = args[cut + 1 :]
        return rest


@click.command("run", cls=_WithSnakemakeFlags)
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE...] [-- SNAKEMAKE-FLAG...]")
@dir_option
@cores_option
@config_dir_option
@click.option(
    "--pieces",
    type=int,
    default=1,
    help="Split each large mixing time into so many jobs at a time. The answer stays the same.",
)
@click.option("--dry-run", "-n", is_flag=True, help="Say what would be computed, and why.")
def command(
    overrides: tuple[str, ...],
    home: Path,
    cores: int | None,
    config_dir: Path | None,
    pieces: int,
    dry_run: bool,
    flags: list[str],
) -> None:
    """Run a study and write its report.

    \b
      walklab run
      walklab run graph=file graph.path=edges.txt alpha=0.05,0.15,0.5
      walklab run experiment=metropolis k=8,12,16 T=1e5

    Exit status: 0 done, 1 a claim failed, 2 bad input, 3 a job broke.
    """
    gc.set_threshold(200_000)  # Importing and planning leave little garbage to look for.
    atexit.register(gc.freeze)
    from walklab.pipeline.layout import Results
    from walklab.pipeline.running import supervisor

    results = Results(home.expanduser().absolute())
    with nullcontext() if dry_run else supervisor.started(results, flags) as waiting:
        from walklab.pipeline.planning.planner import plan_command

        plan = plan_command(overrides, config_dir, results.home)
        for note in plan.notes:
            click.echo(note, err=True)
        if dry_run:
            _show_dry_run(plan, results)
        elif (printed := carry_out(plan, results, cores, flags, pieces, waiting)) is not None:
            click.echo(printed.rstrip())
        else:
            sys.exit(_show_outcome(plan, results))


def carry_out(
    plan: "Plan",
    results: "Results",
    cores: int | None,
    flags: list[str],
    pieces: int = 1,
    waiting: "Popen[str] | None" = None,
) -> str | None:
    from walklab.pipeline.running.launcher import WorkflowBroke, launch

    try:
        with showing_progress():
            return launch(plan, results, cores, flags, pieces, waiting)
    except WorkflowBroke as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(JOB_BROKE)


def _show_dry_run(plan: "Plan", results: "Results") -> None:
    from walklab.pipeline.planning.status import is_finished, reasons_by_stage

    rows, stored, finished = (
        [["stage", "cases", "stored", "to compute"]],
        0,
        is_finished(plan, results),
    )
    for stage, reasons in reasons_by_stage(plan, results).items():
        total, kept = reasons.total(), reasons.pop("stored", 0)
        why = "; ".join(f"{count:,} ({reason})" for reason, count in reasons.items())
        rows.append([stage, f"{total:,}", f"{kept:,}", "0" if finished else why or "0"])
        stored += kept
    todo = 0 if finished else len(plan.cases) - stored
    click.echo(f"{plan.study}: {len(plan.cases):,} cases, {stored:,} stored, {todo:,} to compute\n")
    click.echo(aligned(rows))
    click.echo(
        "\nThe study is finished." if finished else "\nThe tables and report would be written."
    )


def _show_outcome(plan: "Plan", results: "Results") -> int:
    import csv

    from walklab.claims.catalog import FAILS
    from walklab.pipeline.planning.status import provenance_of

    study = results.root / plan.study
    with (study / "tables" / "scoreboard.csv").open(encoding="utf-8", newline="") as file:
        scores = list(csv.DictReader(file))
    columns = ["claim", "label", "verdict", "holds", "fails", "undecided", "not_applicable"]
    if scores:
        rows = [[name.replace("_", "-") for name in columns]]
        click.echo(aligned(rows + [[score[name] for name in columns] for score in scores]) + "\n")
    for score in (score for score in scores if score["verdict"] == FAILS):
        click.echo(f"{score['claim']} fails for {score['tightest_case']}. {score['reason']}")
    report = study / "report.html"
    shown = report.relative_to(Path.cwd()) if report.is_relative_to(Path.cwd()) else report
    click.echo(f"Report: {shown}")
    provenance = provenance_of(plan.study, results)
    for note in provenance["notes"][len(plan.notes) :]:
        click.echo(note, err=True)
    if broken := len(provenance["failed"]):
        log = results.log(plan.study)
        click.echo(
            f"{broken:,} of {len(plan.cases):,} cases broke; the report marks them, and the same "
            f"command retries only those. The log is {log}",
            err=True,
        )
        return JOB_BROKE
    return CLAIM_FAILED if any(score["verdict"] == FAILS for score in scores) else 0
