"""Tables derived from other tables: the scoreboard, and growth rates fitted to mixing times."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from walklab.claims.catalog import FAILS, HOLDS, NOT_APPLICABLE, UNDECIDED, VERDICTS
from walklab.report.study.growth import Growth
from walklab.report.study.null_models import null_models
from walklab.report.study.section import Section

#: It gives the known law of the graph that a row of a table is about.
LawOf = Callable[[pd.Series], Growth | None]
Item = TypeVar("Item")
#: It begins the name by which a figure asks for only those rows of a table that it will show.
SHOWN = "shown: "
SIZES = ("graph.n", "graph.rows", "graph.cols")
#: These graphs have names, and form no family of sizes.
NAMED = ("file", "edges", "union")
WALK_SETTINGS = ("lazy", "eps", "alpha", "chain", "min_degree", "rewire")


def summarise(
    tables: dict[str, pd.DataFrame], sections: list[Section], config: dict[str, Any], law_of: LawOf
) -> dict[str, pd.DataFrame]:
    derived = {
        "scoreboard": scoreboard(tables["claims"], {each.name: each.label for each in sections})
    }
    if "mixing_times" in tables and len(fits := mixing_fits(tables["mixing_times"], law_of)):
        derived["mixing_fits"] = fits
    own = list(config.get("files", {}).get("measure", {}))
    if len(contrasts := null_models(tables, own)):
        derived["null_models"] = contrasts
    return derived


def worst_first(claims: pd.DataFrame) -> pd.DataFrame:
    """Failures, then open cases, then the rest from the tightest down."""
    rank = claims["verdict"].map({FAILS: 0, UNDECIDED: 1, HOLDS: 2, NOT_APPLICABLE: 3})
    tightness = claims["tightness"].astype(float).fillna(-1).round(9)
    # A ratio says nothing where a bound is not positive, but the difference still does.
    upper = claims["tightness"].isna() & (claims["bound"] <= 0) & (claims["relation"] == "at most")
    room = (claims["bound"] - claims["measured"]).astype(float).where(upper, np.inf)
    return claims.iloc[np.lexsort([room.to_numpy(), -tightness.to_numpy(), rank.to_numpy()])]


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def few_cases(claims: pd.DataFrame, rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Cases with `rows`, and their verdicts: failures first, then the tightest of each graph."""
    own = claims[claims["case"].isin(rows["case"])]
    ranked = worst_first(own)
    failures = ranked.index[ranked["verdict"] == FAILS][:count]
    kinds = [column for column in ("subject", "target", "verdict") if column in own]
    variety = spread(sorted(ranked.drop_duplicates(kinds).index), count - len(failures))
    # A spare place or two go to the first cases, so that a growing sweep can keep its figure.
    across = spread(own.index, count) if 2 * len(variety) <= count else []
    chosen = list(dict.fromkeys([*failures, *variety, *across, *own.index[:count]]))
    return own.loc[sorted(chosen[:count]), ["case", "verdict"]]


def scoreboard(claims: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    counted = [verdict.replace("-", "_") for verdict in VERDICTS]
    shown = ["quantity", "measured", "relation", "bound", "reason"]
    rows = []
    for claim, cases in claims.groupby("claim", sort=False):
        counts = [int((cases["verdict"] == verdict).sum()) for verdict in VERDICTS]
        # Fixed examples that hold must not speak for a user's graph that was never decided.
        deciding = cases[~cases["fixed"] | cases["fixed"].all() | (cases["verdict"] == FAILS)]
        verdict = next(name for name in VERDICTS if (deciding["verdict"] == name).any())
        tightest = worst_first(deciding[deciding["verdict"] == verdict]).iloc[0]
        head = [claim, labels[claim], verdict, len(cases)]
        rows.append([*head, *counts, tightest["case"], *tightest[shown]])
    columns = ["claim", "label", "verdict", "cases", *counted, "tightest_case", *shown]
    return pd.DataFrame(rows, columns=columns).astype({"measured": float, "bound": float})


def families(times: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Rows that differ only in size or seed, by a name such as "cycle, lazy=0.5"."""
    others = [c for c in times if c in WALK_SETTINGS or c.startswith("graph.")]
    kinds = times["graph"].mask(times["graph"] == "custom", times.get("graph.path"))
    found = {}
    for family, rows in times.groupby(kinds, sort=False):
        sizes = (*_sizes(rows), "graph.path")
        varying = [c for c in others if c not in sizes and rows[c].nunique() > 1]
        for values, part in rows.groupby(["graph", *varying], sort=False, dropna=False):
            settings = (
                f"{c.removeprefix('graph.')}={v}" for c, v in zip(varying, values[1:], strict=True)
            )
            found[", ".join([family, *settings])] = part.sort_values("nodes", kind="stable")
    return found


def _sizes(family: pd.DataFrame) -> list[str]:
    """The settings that give the size. In a user's family, it is the one that best fits `nodes`."""
    if family["graph"].iloc[0] != "custom":
        return list(SIZES)
    numbers = [c for c in family if c.startswith("graph.") and family[c].dtype.kind in "if"]
    grown = {c: family.groupby(c)["nodes"].median().nunique() for c in numbers}
    return sorted((c for c in numbers if grown[c] > 1), key=grown.__getitem__)[-1:]


def by_size(family: pd.DataFrame) -> pd.DataFrame:
    """The median over seeds at each size asked for, since a largest component varies by chance."""
    sizes = [c for c in (*SIZES, "k", "subject") if c in family and family[c].notna().all()]
    columns = ["nodes", "t_mix_lower", "t_mix_upper"]
    return family.groupby(sizes)[columns].median().astype(float).sort_values("nodes")


def _known_growth(family: pd.DataFrame, law_of: LawOf) -> Growth | None:
    """The textbook law, where the family has the shape that it is about."""
    first = family.iloc[0].dropna()
    lopsided = "graph.rows" in first and (family["graph.rows"] / family["graph.cols"]).nunique() > 1
    changed = first.get("rewire", False) or first.get("min_degree", 0) > 1
    return None if lopsided or changed or first["chain"] != "walk" else law_of(first)


def mixing_fits(times: pd.DataFrame, law_of: LawOf) -> pd.DataFrame:
    """The slope of ln t_mix against the log of the known law's variable, over the larger sizes."""
    rows = []
    for name, family in families(times[~times["graph"].isin(NAMED)]).items():
        part = by_size(family).query("0 < t_mix_lower == t_mix_upper < inf and nodes > 2")
        if part["nodes"].nunique() < 3:
            continue
        part, known = part.iloc[min(len(part) // 2, len(part) - 3) :], _known_growth(family, law_of)
        variable = part["nodes"].map(known.variable if known else float).to_numpy()
        slope = np.polyfit(np.log(variable), np.log(part["t_mix_upper"].to_numpy()), 1)[0]
        rows.append(
            {
                "family": name,
                "sizes": f"{part['nodes'].min():.0f} to {part['nodes'].max():.0f}",
                "known_law": known.law if known else "",
                "known_exponent": known.exponent if known else np.nan,
                "fitted_exponent": round(slope, 6),
            }
        )
    return pd.DataFrame(rows)
