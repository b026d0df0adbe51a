"""Which column of a table of draws holds which site of a target."""

import re

import numpy as np

from walklab.errors import InputError
from walklab.graphs.headings import numeric_order, plain
from walklab.sampling.targets.target import Target


def site_order(target: Target, columns: list[str], numbered: bool) -> np.ndarray:
    """The column of each site: by the sites' names, or else as x0, x1, … are numbered.

    Other names are taken in their order, unless they must be `numbered` as the sites are.
    """
    places, names = list(map(str, range(target.k))), list(target.site_names or ())
    # Numbers that stand just as the sites' names do are those names, and not shuffled places.
    if [re.sub(r"\D", "", column) for column in columns] == names:
        return np.arange(target.k)
    numbers = set(columns) == set(places)
    if numbers and set(names) == set(places) and names != places:
        raise InputError(
            "The draws' columns are numbers, which may be the sites' names or their places, since "
            f"the target has them in the order {target.site_names}. Give an array whose columns "
            "are in that order."
        )
    for spelled in (str, plain):
        where = {spelled(column): j for j, column in enumerate(columns)}
        if len(where) == target.k and set(where) == set(map(spelled, names)):
            return np.array([where[spelled(name)] for name in names])
    if numbered and not numbers:
        raise InputError(
            "The SampleSet's variables must be the sites' names, or their numbers 0, 1, …; use its "
            "`relabel_variables` to say which is which."
        )
    return np.array(numeric_order(columns))


def site_headings(target: Target) -> list[str]:
    """x0, x1, …, in the order in which `site_order` would read them back."""
    columns = [f"x{site}" for site in range(target.k)]
    return [columns[j] for j in site_order(target, columns, numbered=False)]
