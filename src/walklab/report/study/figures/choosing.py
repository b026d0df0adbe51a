"""Choosing the few cases that a figure has room for."""

from collections.abc import Iterator
from textwrap import fill

import pandas as pd

from walklab.claims.catalog import HOLDS
from walklab.report.study.folder import Tables
from walklab.report.study.summaries import SHOWN, spread
from walklab.report.style import short


def showcase(tables: Tables, table: str, count: int = 6) -> list[tuple[str, pd.DataFrame]]:
    """Titles and rows of `table`, for a few cases of the claim in hand."""
    cases = shown(tables, table, table, count).groupby(["case", "verdict"], sort=False)
    return [(titled(str(case), str(verdict)), rows) for (case, verdict), rows in cases]


def shown(tables: Tables, main: str, table: str, count: int = 6) -> pd.DataFrame:
    """The rows of `table` for the showcase of `main`. The figure depends on no others."""
    return tables[f"{SHOWN}{count} {main} {table}"]


def by_case(rows: pd.DataFrame, count: int) -> Iterator[tuple[str, pd.DataFrame]]:
    for case in spread(rows["case"].unique(), count):
        yield case, rows[rows["case"] == case]


def apart_from(rows: pd.DataFrame, setting: str) -> pd.Series:
    """Each row's label without `setting`, which names the curve that the row lies on."""
    return rows["case"].str.replace(rf", {setting}=[^,]*", "", regex=True)


def titled(case: str, verdict: str = HOLDS, width: int = 27) -> str:
    return fill(short(case, 62), width) + ("" if verdict == HOLDS else f"\n({verdict})")
