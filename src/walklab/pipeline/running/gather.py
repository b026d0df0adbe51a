"""Gathering the stored cases into tidy tables. Verdicts are set here, where all p-values meet."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from walklab.claims.catalog import FALSE_ALARM_RATE, NOT_APPLICABLE
from walklab.claims.finding import Comparison, Finding, unknown
from walklab.io.tables import write_table
from walklab.pipeline.config.fields import written
from walklab.pipeline.config.graphs import GRAPHS
from walklab.pipeline.planning.cases import Case
from walklab.pipeline.planning.labels import distinct_tails, subject_of
from walklab.pipeline.planning.planner import Plan
from walklab.pipeline.registry import ENTRIES, sections_of
from walklab.pipeline.running.checking import Trace
from walklab.pipeline.running.executor import MOST_NOTES, Executor
from walklab.pipeline.running.run import FrozenRun
from walklab.pipeline.running.store import write_json
from walklab.report.study.folder import NULLABLE, ColumnTypes
from walklab.report.study.growth import Growth
from walklab.report.study.latex import latex_of
from walklab.report.study.summaries import summarise

#: A case holds these only if they change its graph.
UNCHANGED = {"min_degree": 0, "rewire": False}
_TYPE_NAMES = {"i": "int64", "f": "double", "b": "bool"}
Piece = tuple[Case, dict[str, Any]]
#: Every study has these tables and columns, even with no rows.
PROMISED = {
    "claims": ["claim", "case", "verdict", "measured", "bound", "reason", "tightness"],
    "spectra": ["case", "nodes", "lambda2", "lambda_min", "slem"],
}


def gather_tables(run: FrozenRun) -> None:
    plan = run.plan
    executor = Executor(run, plan.cases)
    pieces: dict[str, list[Piece]] = defaultdict(list)
    findings, seconds, failed = [], dict[str, float](), []
    trace, warned = Trace(), dict[str, None]()
    for case in plan.cases.values():
        is_claim = ENTRIES[case.entry].is_claim
        result = executor.attempt(case.key)
        if failure := run.failure(case.key) if result is None else None:
            failed.append(case.key)
            pieces["errors"].append((case, {"stage": case.stage, "message": failure.message}))
            finding = Finding([unknown("", f"The computation broke. {failure.message}")])
        else:
            assert result is not None
            seconds[case.stage] = seconds.get(case.stage, 0.0) + result["seconds"]
            trace.add(result)
            warned |= dict.fromkeys(result["notes"])
            for name, columns in result["tables"].items():
                pieces[name].append((case, columns))
            finding = _finding(result)
            if result["declined"] and not is_claim:
                pieces["skipped"].append(
                    (case, {"stage": case.stage, "reason": result["declined"]})
                )
        if is_claim:
            findings.append((case, finding))
    notes = [*plan.notes, *trace.check(plan.inputs)[:MOST_NOTES], *list(warned)[:MOST_NOTES]]
    sections = sections_of(plan.config)
    order = {section.name: place for place, section in enumerate(sections)}
    findings.sort(key=lambda pair: order[pair[0].stage])
    pieces |= _verdicts(findings, plan)
    pieces["spectra"].sort(key=lambda piece: piece[0].params["chain"] != "walk")
    tables = {name: pd.DataFrame(columns=columns) for name, columns in PROMISED.items()}
    tails = distinct_tails(plan.cases.values())
    tables |= {name: _table(parts, plan, tails) for name, parts in pieces.items() if parts}
    tables["claims"].insert(0, "claim", tables["claims"].pop("claim"))
    tables |= summarise(tables, sections, plan.config, _growth_of)
    types = _write_tables(tables, run.draft / "tables")
    facts = {"column_types": types, "compute_seconds": seconds, "failed": failed}
    write_json(run.folder / "gathered.json", facts | {"reads": sorted(trace.reads), "notes": notes})


def _growth_of(row: pd.Series) -> Growth | None:
    own = {str(k).removeprefix("graph."): v for k, v in row.items() if str(k).startswith("graph.")}
    return GRAPHS[row["graph"]].model_construct(**own).growth()


def _write_tables(tables: dict[str, pd.DataFrame], folder: Path) -> ColumnTypes:
    """Write each table as CSV, and the summaries as LaTeX too. CSV cannot say its own types."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
        if latex := latex_of(name, table):
            (folder / f"{name}.tex").write_text(latex, encoding="utf-8")
    return {
        name: {
            column: _TYPE_NAMES.get(kind.kind, "string") for column, kind in table.dtypes.items()
        }
        for name, table in sorted(tables.items())
    }


def _finding(result: dict[str, Any]) -> Finding:
    if result["finding"] is None:
        return Finding([unknown("", result["declined"])])
    comparisons = [Comparison(**each) for each in result["finding"]["comparisons"]]
    return Finding(comparisons, result["finding"]["missing"])


def _verdicts(findings: list[tuple[Case, Finding]], plan: Plan) -> dict[str, list[Piece]]:
    tests = sum(each.statistical for _, finding in findings for each in finding.comparisons)
    level = FALSE_ALARM_RATE / max(tests, 1)
    claims, comparisons = [], []
    for case, finding in findings:
        verdict, deciding, reason = finding.judge(level)
        claims.append((case, _row(case, deciding, verdict, reason) | _origin(case, plan)))
        for each in (comparison.at_level(level) for comparison in finding.comparisons):
            own = NOT_APPLICABLE if finding.missing else each.verdict
            comparisons.append((case, _row(case, each, own, finding.missing or each.doubt)))
    return {"claims": claims, "comparisons": comparisons}


def _origin(case: Case, plan: Plan) -> dict[str, Any]:
    part = plan.parts[case.key]
    return {"part": part, "fixed": plan.config["parts"][part].get("fixed", False)}


def _row(case: Case, comparison: Comparison, verdict: str, reason: str) -> dict[str, Any]:
    shown = ("quantity", "measured", "relation", "bound", "tightness")
    row = {name: getattr(comparison, name) for name in shown}
    evidence = {name: getattr(comparison, name) for name in ("error_bound", "failure_probability")}
    return {"claim": case.stage, "verdict": verdict, **row, "reason": reason, **evidence}


def _table(pieces: list[Piece], plan: Plan, tails: dict[str, str]) -> pd.DataFrame:
    """Each case's label, its own columns, then its settings."""
    lengths = [
        next((len(value) for value in columns.values() if isinstance(value, list)), 1)
        for _, columns in pieces
    ]
    measured: dict[str, list[Any]] = {name: [] for _, columns in pieces for name in columns}
    for (_, columns), length in zip(pieces, lengths, strict=True):
        for name, values in measured.items():
            value = columns.get(name)
            values += value if isinstance(value, list) else [value] * length
    settings = [_settings(case, tails) for case, _ in pieces]
    by_case: dict[str, list[Any]] = {"case": [plan.labels[case.key] for case, _ in pieces]}
    for name in dict.fromkeys(name for each in settings for name in each if name not in measured):
        by_case[name] = [
            each.get(name, UNCHANGED.get(name) if "graph" in each else None) for each in settings
        ]
    owners = np.repeat(np.arange(len(pieces)), lengths)
    label, *rest = ((name, _array(values).take(owners)) for name, values in by_case.items())
    own = [(name, _column(values)) for name, values in measured.items()]
    return pa.table(dict([label, *own, *rest])).to_pandas(types_mapper=NULLABLE.get)


def _array(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # A user's column may mix numbers and text.
        return pa.array([value if value is None else written(value) for value in values])


def _column(values: list[Any]) -> pa.Array:
    """Stages write "" for absent text, so a column with no value at all is one of numbers."""
    column = _array(values)
    return column.cast(pa.float64()) if column.type == pa.null() else column


def _settings(case: Case, tails: dict[str, str]) -> dict[str, Any]:
    settings = {
        k: v for k, v in case.params.items() if not isinstance(v, list | tuple | dict | None)
    }
    settings |= {key: tails[path] for key, path in case.paths.items()}
    settings = {k: v for k, v in settings.items() if k not in ("measure.path", "claims.path")}
    if "alpha" in settings:
        settings["damping"] = round(1 - settings["alpha"], 15)
    return settings | ({"subject": subject_of(case, tails)} if case.subject else {})
