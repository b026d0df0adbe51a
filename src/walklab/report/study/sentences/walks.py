"""What was seen for each claim, in a sentence whose numbers all come from the tables."""

import pandas as pd

from walklab.claims.catalog import HOLDS
from walklab.report.html import number
from walklab.report.study.folder import Tables


def _holding(tables: Tables, claim: str, table: str = "claims") -> pd.DataFrame:
    """The rows of `table` that belong to cases in which `claim` holds."""
    claims = tables["claims"]
    cases = claims[(claims["claim"] == claim) & (claims["verdict"] == HOLDS)]
    if table == "claims" or table not in tables:
        return cases if table == "claims" else cases.iloc[:0]
    rows = tables[table][tables[table]["case"].isin(cases["case"])]
    return rows[rows["claim"] == claim] if "claim" in rows else rows


def span(values: pd.Series) -> str:
    """ "1 to 2", or "1" where the ends agree."""
    low, high = number(values.min(), 3), number(values.max(), 3)
    return low if low == high else f"{low} to {high}"


def _least_p(tables: Tables, claim: str) -> str:
    rows = _holding(tables, claim, "comparisons")
    tests = rows[rows["quantity"].str.startswith("p-value")]
    least, level = number(tests["measured"].min(), 2), number(tests["bound"].max(), 2)
    return f"the smallest p-value was {least}, where one below {level} would fail"


def walk_counts(tables: Tables) -> str:
    rows = _holding(tables, "walk-counts", "walk_counts")
    listed, longest = number(rows["listed"].sum()), number(rows["t"].max())
    return f"Of the {listed} walks listed, of up to {longest} steps, the powers of A missed none."


def walk_evolution(tables: Tables) -> str:
    rows = _holding(tables, "walk-evolution", "walkers")
    largest = number((rows["observed"] - rows["exact"]).abs().max(), 2)
    return (
        f"With {number(rows['walkers'].max())} walkers a case, the shares shown were within "
        f"{largest} of the exact law; {_least_p(tables, 'walk-evolution')}."
    )


def spectrum_range(tables: Tables) -> str:
    rows = _holding(tables, "spectrum-range", "comparisons")
    ones, minus = (rows[rows["quantity"] == f"multiplicity of {end}"] for end in ("1", "−1"))
    return (
        f"The multiplicity of 1 was {span(ones['measured'])}, always the number of components. "
        f"−1 appeared in {int((minus['measured'] > 0).sum())} of {len(minus)} graphs: those with a "
        "bipartite component."
    )


def positive_gap(tables: Tables) -> str:
    rows = _holding(tables, "positive-gap")
    ratios = span(rows["measured"] / rows["bound"])
    return f"The gap σ was {span(rows['measured'])}, which is {ratios} times n·min M."


def geometric_convergence(tables: Tables) -> str:
    rows = _holding(tables, "geometric-convergence", "convergence")
    rates = (rows["observed_rate"] / rows["predicted_rate"]).mask(rows["sigma_is_upper_bound"])
    said = []
    if rows["slack"].notna().any():
        said.append(f"At its closest, the bound was {span(rows['slack'])} times the distance.")
    if rates.notna().any():
        said.append(f"The distance fell {span(rates)} times as fast as the gap predicts.")
    if rows["constant_is_lower_bound"].any():
        said.append(
            "Some chains were too large to find C. It is at least ‖π − p⁽⁰⁾‖₁/(n − 1), and the "
            "bound held even with that value."
        )
    return " ".join(said)


def logarithmic_mixing(tables: Tables) -> str:
    rows = _holding(tables, "logarithmic-mixing", "mixing")
    ratios = span(rows["t_mix_upper"] / rows["ln_n_over_sigma"])
    return f"Mixing took {span(rows['t_mix_upper'])} steps, which is {ratios} times (ln n)/σ."


def pagerank(tables: Tables) -> str:
    rows = _holding(tables, "pagerank", "pagerank")
    bound = number(rows["error_bound"].max(), 2)
    sentence = f"The scores are proven to within {bound} in the 1-norm. "
    if (settled := rows[rows["steps"].notna()]).size:
        sentence += (
            f"The distance fell to {number(rows['settled_at'].max())} in {span(settled['steps'])} "
            f"steps, where the bound allows {span(settled['steps_bound'])}. "
        )
    return f"{sentence}For the simulated surfers, {_least_p(tables, 'pagerank')}."


def time_average(tables: Tables) -> str:
    ends = _holding(tables, "time-average", "time_average").drop_duplicates("case", keep="last")
    sentence = (
        f"At the last step followed (t = {span(ends['t'])}), the average was "
        f"within {number(ends['average'].max(), 2)} of π."
    )
    if (periodic := ends[ends["period"] > 1]).size:
        sentence += (
            f" On the periodic chains the law itself was still {span(periodic['single'])} away."
        )
    return sentence


def detailed_balance(tables: Tables) -> str:
    largest = number(_holding(tables, "detailed-balance")["measured"].max(), 2)
    return (
        f"In every entry, the relative difference of the two distributions was at most {largest}."
    )


def cutoff(tables: Tables) -> str:
    rows = tables["cutoff"]
    largest = rows[rows["k"] == rows["k"].max()]
    centre = largest.iloc[int(largest["c"].abs().argmin())]
    apart = number((largest["distance"] - largest["limit"]).abs().max(), 2)
    return (
        f"At k = {number(centre['k'])} the distance after {number(centre['t'])} steps is "
        f"{number(centre['distance'], 5)}, against a limit of {number(centre['limit'], 5)}. "
        f"The two curves differ by at most {apart}."
    )
