"""A study's figures: which there are, and drawing one from its tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from walklab.report.study.folder import Tables
from walklab.report.study.section import Plot, Section
from walklab.report.study.summaries import SHOWN, few_cases

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The tables that hold rows of every claim.
BY_CLAIM = ("claims", "comparisons")
#: Columns that figures read and that the tables of an earlier release lack, with what was meant.
ADDED_COLUMNS: dict[str, dict[str, Any]] = {
    "pagerank": {"sigma_is_upper_bound": False},
    "mixing": {"sigma_is_upper_bound": False},
    "spectra": {"slem_is_lower_bound": False},
    "eigenvalues": {"error": 0.0},
}


class View(Mapping[str, pd.DataFrame]):
    """The tables as one figure sees them: of the claims' rows, only those of its own `claim`.

    It notes which tables were asked about, since the figure can depend on no others.
    """

    def __init__(self, tables: Tables, claim: str | None) -> None:
        self._tables, self._claim = tables, claim
        self.asked: set[str] = set()

    def __getitem__(self, name: str) -> pd.DataFrame:
        self.asked.add(name)
        if name.startswith(SHOWN):
            return self._shown(*name.removeprefix(SHOWN).split())
        rows = self._tables[name]
        if self.is_cut(name):
            return rows[rows["claim"] == self._claim].reset_index(drop=True)
        added = ADDED_COLUMNS.get(name, {})
        return rows.assign(**{column: added[column] for column in added if column not in rows})

    def __iter__(self) -> Iterator[str]:
        self.asked.update(self._tables)
        return iter(self._tables)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def is_cut(self, name: str) -> bool:
        return self._claim is not None and (name in BY_CLAIM or name.startswith(SHOWN))

    def _shown(self, count: str, main: str, table: str) -> pd.DataFrame:
        """The rows of `table` for the few cases of `main` that the figure has room for."""
        whole = View(self._tables, self._claim)
        cases, rows = few_cases(whole["claims"], whole[main], int(count)), whole[table]
        return cases.merge(rows.drop(columns="verdict", errors="ignore"), on="case")


@dataclass(frozen=True)
class Picture:
    """A plot, with the tables that it is drawn from."""

    plot: Plot
    view: View

    def draw(self) -> "Figure | None":
        """Call it inside `style.styled()`. It gives None if the tables hold nothing to show."""
        tables: Any = self.view
        return self.plot.draw(tables)


def pictures(tables: Tables, sections: list[Section]) -> dict[str, Picture]:
    """The figures whose main table has rows, by name, in the order of the report."""
    return {
        plot.name: Picture(plot, View(tables, section.name if section.claim else None))
        for section in sections
        for plot in section.plots
        if plot.has_data(tables)
    }
