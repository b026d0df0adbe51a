"""Choosing the few cases that a figure has room for."""

from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import TypeVar

import numpy as np
import pandas as pd

from walklab.claims.catalog import FAILS, HOLDS
from walklab.report.study.folder import Tables
from walklab.report.study.gallery import RANKING
from walklab.report.style import short

Item = TypeVar("Item")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def showcase(tables: Tables, table: str, count: int = 6) -> list[tuple[str, pd.DataFrame]]:
    """Titles and rows of `table` for the claim in hand: failures, then one case of each graph."""
    ranked, rows = tables[RANKING], tables[table]
    ranked = ranked[ranked["case"].isin(rows["case"])]
    own = ranked.sort_index()
    failures = ranked.index[ranked["verdict"] == FAILS][:count]
    kinds = [column for column in ("subject", "target", "verdict") if column in own]
    variety = spread(sorted(ranked.drop_duplicates(kinds).index), count - len(failures))
    chosen = list(
        dict.fromkeys([*failures, *variety, *spread(own.index, count), *own.index[:count]])
    )
    return [
        (titled(case, verdict), rows[rows["case"] == case])
        for case, verdict in own.loc[sorted(chosen[:count]), ["case", "verdict"]].to_numpy()
    ]


def by_case(rows: pd.DataFrame, count: int) -> Iterator[tuple[str, pd.DataFrame]]:
    for case in spread(rows["case"].unique(), count):
        yield case, rows[rows["case"] == case]


def apart_from(rows: pd.DataFrame, setting: str) -> pd.Series:
    """Each row's label without `setting`, which names the curve that the row lies on."""
    return rows["case"].str.replace(rf", {setting}=[^,]*", "", regex=True)


def titled(case: str, verdict: str = HOLDS, width: int = 27) -> str:
    return fill(short(case, 62), width) + ("" if verdict == HOLDS else f"\n({verdict})")
