"""A user's own measurement and claim: `measure=FILE.py` and `claims=FILE.py`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from inspect import signature
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from walklab.errors import InputError
from walklab.pipeline.config.custom import UsersFile
from walklab.pipeline.planning import costs
from walklab.pipeline.stages.graphs import on_chain
from walklab.pipeline.stages.stage import Needs, Stage, Stages, Topic
from walklab.pipeline.stages.task import Output, Task
from walklab.report.study.sections import custom as sections

if TYPE_CHECKING:
    from walklab.claims.finding import Comparison, Finding
    from walklab.pipeline.config.points import Point

STAGES = Stages()
ROUNDING = 1e-12  # of the bound: so that a case of equality does not fail
#: Columns that the report reads a meaning into, whether or not a case has that setting.
RESERVED = ("case", "subject", "damping", "min_degree", "rewire")


class OnChain(UsersFile):
    supplied = ("seed", "graph")

    def call(self, task: Task) -> Any:
        """A first argument called `graph` gets the graph in place of the chain."""
        from walklab.pipeline.stages.inputs import forget_inputs

        chain = task.chain
        graph = task.walked_graph if task["chain"] == "walk" else task.graph
        (function,) = self.load(task).values()
        first, *others = list(signature(function).parameters) or [""]
        further = {"graph": graph} if "graph" in others else {}
        try:
            return function(graph if first == "graph" else chain, **further)
        finally:
            forget_inputs()  # The function may have changed them.


class Measure(OnChain):
    name, functions = "measure", {"measure": ("chain",)}


class Check(OnChain):
    name, functions = "claims", {"check": ("chain",)}


FILES: dict[str, type[OnChain]] = {model.name: model for model in (Measure, Check)}

SECTIONS = {Check.name: sections.conjecture, Measure.name: sections.measurement}


def name_of(path: str) -> str:
    """What a file's stage, table and section are called."""
    return re.sub(r"[^\w-]", "_", Path(path).stem)


def stage_of_file(key: str, path: str) -> Stage:
    """The entry for `key=path`, where `key` is "measure" or "claims"."""

    def cut(point: Point) -> Needs:
        settings, inputs = on_chain()(point)
        option = point.file_option(FILES[key], path)
        return settings | {key: option} | point.values(*option.reads()), inputs

    (entry,) = (stage for stage in STAGES if stage.name == key)
    section = SECTIONS[key](name_of(path), "")
    tables = tuple(plot.table for plot in section.plots)
    return replace(entry, name=name_of(path), cut=cut, tables=tables, section=section)


@STAGES.measurement("measure", Topic.CUSTOM, on_chain(), costs.unknown, sections.measurement(""))
def measure(task: Task) -> Output:
    import pandas as pd

    option = Measure.revived(task.option("measure"))
    found, where = option.call(task), option.where("measure")
    if isinstance(found, pd.DataFrame):
        numbered = isinstance(found.index, pd.RangeIndex) and found.index.name is None
        found = found if numbered else found.reset_index(allow_duplicates=True)
    elif not isinstance(found, Mapping | pd.Series):
        raise InputError(
            f"{where}: measure must return a dict of numbers or a DataFrame; it returned a "
            f"{type(found).__name__}."
        )
    series = [(name, each) for name, each in found.items() if isinstance(each, pd.Series)]
    for name, each in series[1:]:
        if len(each) == len(series[0][1]) and not each.index.equals(series[0][1].index):
            raise InputError(
                f"{where}: the Series {series[0][0]!r} and {name!r} have different indexes. Return "
                "a DataFrame to match them by label, or lists to match them by position."
            )
    columns: dict[str, Any] = {}
    for name, values in found.items():
        if str(name) in columns:
            raise InputError(f"{where}: measure returned two columns called {str(name)!r}.")
        columns[str(name)] = _column(where, name, values)
    lengths = {name: len(values) for name, values in columns.items() if isinstance(values, list)}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name!r} has {length}" for name, length in lengths.items())
        raise InputError(f"{where}: measure returned lists of different lengths: {listed}.")
    for name in columns.keys() & {*task.params, *RESERVED}:
        if name not in task.params or columns.pop(name) != task[name]:
            raise InputError(f"{where}: walklab's tables have a column {name!r}. Rename yours.")
    return Output({name_of(option.path): columns} if columns else {})


def _column(where: str, name: Any, values: Any) -> Any:
    import numpy as np
    import pandas as pd

    def cell(value: Any) -> Any:
        if value is None or value is pd.NA:
            return None
        if isinstance(value, bool | np.bool_):
            return bool(value)
        if isinstance(value, Integral) and abs(int(value)) < 2**63:
            return int(value)
        if isinstance(value, Real | str):
            return str(value) if isinstance(value, str) else float(value)
        raise InputError(
            f"{where}: measure returned a {type(value).__name__} for {name!r}. A table holds "
            "real numbers and text."
        )

    if isinstance(values, np.ndarray):
        values = values.tolist()
    many = isinstance(values, list | tuple | range | pd.Series | pd.Index)
    return [cell(value) for value in values] if many else cell(values)


@STAGES.claim("claims", Topic.CUSTOM, on_chain(), costs.unknown, sections.conjecture(""))
def check(task: Task) -> Finding:
    from walklab.claims.finding import Finding

    option = Check.revived(task.option("claims"))
    found, file = option.call(task), Path(option.path).name
    if found is None:
        return Finding([], f"{file} says that the claim is not about this case.")
    pairs = found if isinstance(found, Mapping) and found else {"measured value": found}
    comparisons = [_comparison(option, str(name), pair) for name, pair in pairs.items()]
    comparisons.sort(key=lambda each: -(each.tightness or 0))
    columns = {
        name: [getattr(each, name) for each in comparisons]
        for name in ("quantity", "measured", "bound")
    }
    return Finding(comparisons, tables={sections.table_of_claim(name_of(option.path)): columns})


def _comparison(option: Check, quantity: str, pair: Any) -> Comparison:
    from walklab.claims.finding import at_most, unknown

    is_pair = isinstance(pair, tuple | list) and len(pair) == 2
    if not is_pair or not all(isinstance(v, Real) and not isinstance(v, bool) for v in pair):
        raise InputError(
            f"{option.where('check')}: check must return two real numbers, (measured, bound); it "
            f"returned {pair!r:.80}."
        )
    measured, bound = pair
    if math.isnan(measured) or math.isnan(bound):
        return unknown(quantity, f"{Path(option.path).name} returned NaN.")
    exact = math.isinf(bound) or all(isinstance(value, Integral) for value in pair)
    return at_most(quantity, measured, bound, 0 if exact else ROUNDING * abs(bound))
