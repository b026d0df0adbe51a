"""Bayesian variable selection in a linear model: bit i says whether predictor i is in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import gammaln

from walklab.errors import InputError, OutOfReach, in_interval, whole_number
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import is_frame
from walklab.graphs.vectors import by_state
from walklab.sampling.kernels.cholesky import COLLINEAR, SPARE_ROWS, fit_each
from walklab.sampling.kernels.flips import REGRESSION, FlipModel
from walklab.sampling.spaces import Hypercube
from walklab.sampling.targets.target import Target, Tracker, real_array

MOST_PREDICTORS = 20_000  # their inner products take 3.2 GB


class VariableSelection(Target):
    """The posterior over models by BIC, each fitted by least squares with an intercept.

    With n rows and j of the k predictors, log f = −(n·ln SSE + (j + 1)·ln n)/2 + log prior. The
    prior is j!·(k − j)!, under which all sizes are equally likely, or pʲ(1 − p)ᵏ⁻ʲ for
    `inclusion` = p. f = 0 if the predictors are collinear, or more than `max_size` or n − 2.
    `predictors` has a column for each predictor, and `response` a number for each row. `names`
    label the predictors; a DataFrame's own columns are the default. BIC is from Schwarz (1978).

    >>> target = VariableSelection([[1, 5], [2, 3], [3, 4], [4, 6]], [1.1, 1.9, 3.2, 3.9])
    >>> target([1, 0]) > target([0, 1])
    True
    """

    def __init__(
        self,
        predictors: Any,
        response: Any,
        names: Iterable[Any] | None = None,
        inclusion: float | None = None,
        max_size: int | None = None,
    ) -> None:
        if is_frame(predictors) and hasattr(response, "iloc"):
            rows = predictors.index
            if not rows.equals(response.index):
                response = by_state(Labels.for_size(len(rows), rows), response, "the response")
        X, y = real_array("The predictors", predictors), real_array("The response", response)
        if X.ndim != 2 or y.shape not in {(len(X),), (len(X), 1)} or len(X) < 3:
            raise InputError(
                "Variable selection needs a table of predictors and a response with the same "
                f"number of rows, at least 3; their shapes are {X.shape} and {y.shape}."
            )
        n, k = X.shape
        super().__init__(Hypercube(k))
        if k > MOST_PREDICTORS:
            raise OutOfReach(f"There may be at most {MOST_PREDICTORS:,} predictors; got {k:,}.")
        names = getattr(predictors, "columns", None) if names is None else names
        self.names = self.site_names = Labels.for_size(k, names)
        gram, log_total_squares = _correlations(np.c_[X, y], self.names)

        wanted = k if max_size is None else whole_number("max_size", max_size, 1)
        self.max_size = min(wanted, k, n - 2)
        sizes = np.arange(k + 1)
        by_size = _log_prior(k, inclusion) - (n * log_total_squares + (sizes + 1) * np.log(n)) / 2
        by_size[self.max_size + 1 :] = -np.inf
        self._model = FlipModel(REGRESSION, table=by_size, gram=gram, power=n / 2)

    @property
    def footprint(self) -> int:
        return max(self.k, self.max_size**2 // 4)

    def _log_f(self, states: np.ndarray) -> np.ndarray:
        return self._fit(states, workspaces=1)[0]

    def track(self, states: np.ndarray) -> Tracker:
        return Tracker(self._model, states, *self._fit(states, workspaces=len(states)))

    def _fit(self, states: np.ndarray, workspaces: int) -> tuple[np.ndarray, ...]:
        model, log_f = self._model, np.empty(len(states))
        factors = np.zeros((workspaces, self.max_size + SPARE_ROWS, self.max_size))
        chosen = np.zeros((workspaces, self.max_size + 2), np.int64)
        states = states.astype(np.uint8)
        fit_each(model.gram, model.table, model.power, states, factors, chosen, log_f)
        return log_f, factors, chosen


def _correlations(table: np.ndarray, names: Labels) -> tuple[np.ndarray, float]:
    """The columns' correlations, and the log of the last one's sum of squares about its mean."""
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        name = f"predictor {names[column]!r}" if column < len(names) else "the response"
        raise InputError(f"Row {row} has {table[row, column]} for {name}; a number is needed.")
    varies = np.ptp(table, axis=0) > 0
    if not varies[-1]:
        raise InputError("The response is constant, so there is nothing to explain.")
    table = (table - table.mean(axis=0)) * varies
    lengths = np.where(varies, np.linalg.norm(table, axis=0), 1)
    table /= lengths
    gram = table.T @ table
    copies = np.flatnonzero(gram[-1, :-1] ** 2 > 1 - COLLINEAR)
    if copies.size:
        raise InputError(
            f"Predictor {names[copies[0]]!r} is the response itself, rescaled at most."
        )
    return gram, 2 * np.log(lengths[-1])


def _log_prior(k: int, inclusion: float | None) -> np.ndarray:
    sizes = np.arange(k + 1)
    if inclusion is None:
        return gammaln(sizes + 1) + gammaln(k - sizes + 1)
    p = in_interval("inclusion", inclusion, 0, 1, "()")
    return sizes * np.log(p) + (k - sizes) * np.log1p(-p)
