"""The last two rules: draw the figures, then write the page and move the study into place."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from walklab import __version__
from walklab.pipeline.fingerprint import code_digest, library_versions, report_digest
from walklab.pipeline.run import Run
from walklab.pipeline.stages import STAGES
from walklab.pipeline.status import point_latest
from walklab.pipeline.store import read_json, write_json
from walklab.report.study import FORMAT, PROVENANCE, Study, Tables

OTHER_LIBRARIES = ("pandas", "matplotlib", "hydra-core", "snakemake")


def draw_figures(run: Run, share: str, shares: str) -> None:
    from walklab.report.gallery import draw_share

    draw_share(_tables(run), run.draft / "figures", int(share) - 1, int(shares))


def write_report(run: Run) -> None:
    from walklab.report.page import render_report

    plan = run.plan
    config = yaml.dump(plan.config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    (run.draft / "config.yaml").write_text(config, encoding="utf-8")
    provenance = _provenance(run)
    page = render_report(Study(run.draft, _tables(run), plan.config, provenance))
    (run.draft / "report.html").write_text(page, encoding="utf-8")
    files = sorted(str(p.relative_to(run.draft)) for p in run.draft.rglob("*") if p.is_file())
    provenance["files"] = {name: (run.draft / name).stat().st_size for name in files}
    write_json(run.draft / PROVENANCE, provenance, indent=1)
    _move_into_place(run.draft, run.results.root / plan.study, files)
    point_latest(run.results, plan.study)


def _tables(run: Run) -> Tables:
    return Tables(run.draft / "tables", read_json(run.folder / "gathered.json")["column_types"])


def _provenance(run: Run) -> dict[str, Any]:
    plan = run.plan
    topics = sorted({STAGES[case.stage].topic for case in plan.cases.values()})
    versions = {"walklab": __version__, "python": platform.python_version()}
    versions |= library_versions() | {name: version(name) for name in OTHER_LIBRARIES}
    return {
        "format": FORMAT,
        "study": plan.study,
        "command": plan.command,
        "folder": plan.folder,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": platform.platform(),
        "versions": versions,
        "code": {topic: code_digest(f"pipeline.compute.{topic}") for topic in topics},
        "report_code": report_digest(),
        "inputs": {path: sha for case in plan.cases.values() for path, sha in case.files.items()},
        "cases": len(plan.cases),
        "cases_computed": run.cases_counted(),
        **read_json(run.folder / "gathered.json"),
    }


def _move_into_place(draft: Path, study: Path, files: list[str]) -> None:
    """A new study appears whole. An old one is renewed file by file, so that notes in it stay."""
    try:
        draft.rename(study)
    except OSError:
        if not study.is_dir():
            raise
        for name in [*files, PROVENANCE]:
            (study / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(study / name)
        if "tables/errors.csv" not in files:
            (study / "tables" / "errors.csv").unlink(missing_ok=True)
