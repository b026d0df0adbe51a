"""Tables derived from other tables: the scoreboard, and growth rates fitted to mixing times."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from walklab.claims.catalog import CLAIMS, FAILS, HOLDS, NOT_APPLICABLE, UNDECIDED, VERDICTS


class Growth(NamedTuple):
    """How t_mix is known to grow: as `variable`(n) to the power `exponent`."""

    law: str
    exponent: float
    variable: Callable[[Any], Any] = np.asarray


KNOWN_GROWTH = {
    "cycle": Growth("n²", 2),
    "path": Growth("n²", 2),
    "torus": Growth("n", 1),
    "grid": Growth("n", 1),
    "tree": Growth("n", 1),
    "barbell": Growth("n³", 3),
    "lollipop": Growth("n²", 2),
    "random_regular": Growth("ln n", 1, np.log),
    "hypercube": Growth("k·ln k", 1, lambda n: np.log2(n) * np.log(np.log2(n))),
}


def summarise(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    derived = {"scoreboard": scoreboard(tables["claims"])}
    if "mixing_times" in tables and len(fits := mixing_fits(tables["mixing_times"])):
        derived["mixing_fits"] = fits
    return derived


def worst_first(claims: pd.DataFrame) -> pd.DataFrame:
    """Failures, then open cases, then the rest from the tightest down."""
    rank = claims["verdict"].map({FAILS: 0, UNDECIDED: 1, HOLDS: 2, NOT_APPLICABLE: 3})
    tightness = claims["tightness"].astype(float).fillna(-1).round(9)
    return claims.iloc[np.lexsort([-tightness.to_numpy(), rank.to_numpy()])]


def scoreboard(claims: pd.DataFrame) -> pd.DataFrame:
    counted = [verdict.replace("-", "_") for verdict in VERDICTS]
    shown = ["quantity", "measured", "relation", "bound"]
    rows = []
    for claim, cases in claims.groupby("claim", sort=False):
        counts = [int((cases["verdict"] == verdict).sum()) for verdict in VERDICTS]
        verdict = next(name for name, count in zip(VERDICTS, counts, strict=True) if count)
        tightest = worst_first(cases[cases["verdict"] == verdict]).iloc[0]
        head = [claim, CLAIMS[claim].label, verdict, len(cases)]
        rows.append([*head, *counts, tightest["case"], *tightest[shown]])
    columns = ["claim", "label", "verdict", "cases", *counted, "tightest_case", *shown]
    return pd.DataFrame(rows, columns=columns).astype({"measured": float, "bound": float})


def families(times: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Rows that differ only in size or seed, by a name such as "cycle, lazy=0.5"."""
    sizes = {"graph.n", "graph.rows", "graph.cols", "graph.path"}
    others = [c for c in times if c in ("lazy", "eps", "alpha", "chain") or c.startswith("graph.")]
    found = {}
    for family, rows in times.groupby("graph", sort=False):
        varying = [c for c in others if c not in sizes and rows[c].nunique() > 1]
        for values, part in rows.groupby(["graph", *varying], sort=False, dropna=False):
            settings = (
                f"{c.removeprefix('graph.')}={v}" for c, v in zip(varying, values[1:], strict=True)
            )
            found[", ".join([family, *settings])] = part.sort_values("nodes", kind="stable")
    return found


def mixing_fits(times: pd.DataFrame) -> pd.DataFrame:
    """The slope of ln t_mix against the log of the known law's variable, over the larger sizes."""
    settled = times[(times["t_mix_lower"] == times["t_mix_upper"]) & (times["nodes"] > 2)]
    settled = settled[np.isfinite(settled["t_mix_upper"]) & (settled["t_mix_upper"] > 0)]
    rows = []
    for name, part in families(settled[~settled["graph"].isin(["file", "edges"])]).items():
        sizes = part["nodes"].unique()
        if len(sizes) < 3:
            continue
        part = part[part["nodes"] >= sizes[min(len(sizes) // 2, len(sizes) - 3)]]
        first = part.iloc[0]
        plain = first["chain"] == "walk" and not part.get("graph.directed", pd.Series()).any()
        known = KNOWN_GROWTH.get(first["graph"]) if plain else None
        variable = (known or Growth("", 0)).variable(part["nodes"].to_numpy(float))
        slope = np.polyfit(np.log(variable), np.log(part["t_mix_upper"].to_numpy(float)), 1)[0]
        rows.append(
            {
                "family": name,
                "sizes": f"{part['nodes'].min()} to {part['nodes'].max()}",
                "known_law": known.law if known else "",
                "known_exponent": known.exponent if known else np.nan,
                "fitted_exponent": round(slope, 6),
            }
        )
    return pd.DataFrame(rows)
