"""The report: one self-contained page, from a study's tables and figures."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from walklab.claims.catalog import FALSE_ALARM_RATE, HOLDS
from walklab.claims.finding import Comparison, Finding
from walklab.report.html import render
from walklab.report.study.columns import own_columns
from walklab.report.study.folder import StudyFolder
from walklab.report.study.section import Listing, Section
from walklab.report.study.summaries import worst_first

SOURCE = "Bo Waggoner, “Random Walks on Graphs”, lectures 19–20, 2019"
#: It turns a formula in TeX into an SVG file's content.
Typesetter = Callable[[str], bytes]
LISTED_ROWS = 40
LISTED_EXCEPTIONS = 8
MOST_CASES = 3_000  # in the sortable table; more would slow the browser
ALL_CASES = {
    "claim": "Claim",
    "case": "Case",
    "verdict": "Verdict",
    "quantity": "Quantity",
    "measured": "Measured",
    "bound": "Bound",
    "tightness": "Tightness",
    "reason": "Reason",
}


def render_report(study: StudyFolder, sections: list[Section], typeset: Typesetter) -> str:
    problems = [
        Listing("errors", {"stage": "Stage", "case": "Case", "message": "What happened"}),
        Listing("skipped", {"stage": "Stage", "case": "Case", "reason": "Why"}),
    ]
    errors, skipped = (_listing(study, listing) for listing in problems)
    cases = _listing(study, Listing("claims", ALL_CASES, choose=worst_first), MOST_CASES)
    return render(
        "report.html",
        title=study.config["title"],
        source=SOURCE,
        own=study.config.get("files", {}).get("claims", {}),
        has_examples=any(part.get("fixed") for part in study.config["parts"].values()),
        false_alarm_rate=FALSE_ALARM_RATE,
        claims={section.name: section for section in sections if section.claim},
        scoreboard=study["scoreboard"].to_dict("records"),
        errors=errors,
        skipped=skipped,
        sections=[shown for section in sections if (shown := _section(study, section, typeset))],
        cases=cases,
        provenance=study.provenance,
        config=(study.path / "config.yaml").read_text(encoding="utf-8"),
    )


def _section(study: StudyFolder, section: Section, typeset: Typesetter) -> dict[str, Any] | None:
    files = [(study.path / "figures" / f"{plot.name}.svg", plot) for plot in section.plots]
    figures = [(path.read_bytes(), plot) for path, plot in files if path.exists()]
    listings = [shown for listing in section.listings if (shown := _listing(study, listing))]
    shown = {"about": section, "figures": figures, "listings": listings}
    if section.claim is None:
        return shown | {"seen": section.seen(study.tables)} if figures or listings else None
    rows = study["claims"][study["claims"]["claim"] == section.name]
    if rows.empty:
        return None
    others = worst_first(rows[rows["verdict"] != HOLDS])
    exceptions = others.head(LISTED_EXCEPTIONS).to_dict("records")
    for row in exceptions:
        row["about"] = study.config["parts"][row["part"]].get("about", "")
    holding = len(rows) - len(others)
    return shown | {
        "assurance": _assurance(study, section, rows[rows["verdict"] == HOLDS]) if holding else "",
        "formula": section.claim.formula and typeset(section.claim.formula),
        "holding": holding,
        "total": len(rows),
        "seen": section.seen(study.tables) if holding else "",
        "exceptions": exceptions,
        "more_exceptions": len(others) - len(exceptions),
    }


def _assurance(study: StudyFolder, section: Section, holding: pd.DataFrame) -> str:
    """What is left open in the cases that hold, taking the weakest of all their comparisons."""
    rows = study["comparisons"]
    rows = rows[(rows["claim"] == section.name) & rows["case"].isin(holding["case"])]
    error, chance = rows["error_bound"].max(), float(rows["failure_probability"].max())
    weakest = Comparison(
        "", met=True, error_bound=None if pd.isna(error) else error, failure_probability=chance
    )
    return Finding([weakest]).judge()[2]


def _listing(
    study: StudyFolder, listing: Listing, most: int = LISTED_ROWS
) -> dict[str, Any] | None:
    if listing.table not in study or study[listing.table].empty:
        return None
    rows = listing.choose(study[listing.table])
    if rows.empty:
        return None
    if not listing.headings:
        own = {name: name for name in own_columns(rows)}
        listing = replace(listing, headings={"case": "Case"} | own)
    names = [name for name in listing.headings if (rows[name].astype(object) != "").any()]
    return {
        "listing": listing,
        "columns": [(name, pd.api.types.is_numeric_dtype(rows[name])) for name in names],
        "rows": list(rows[names].head(most).itertuples(index=False)),
        "total": len(rows),
    }
