"""The known laws by which a family's mixing time grows. Planning reads this: no NumPy."""

from collections.abc import Callable
from math import log, log2
from typing import NamedTuple


class Growth(NamedTuple):
    """t_mix grows as `variable`(number of nodes) to the power `exponent`."""

    law: str
    exponent: float
    variable: Callable[[float], float] = float


LINEAR, QUADRATIC, CUBIC = Growth("n", 1), Growth("n²", 2), Growth("n³", 3)
LOGARITHMIC = Growth("ln n", 1, log)
COUPON_COLLECTING = Growth("k·ln k", 1, lambda n: log2(n) * log(log2(n)))
#: By the name that the table `mixing_fits` keeps.
LAWS = {each.law: each for each in (LINEAR, QUADRATIC, CUBIC, LOGARITHMIC, COUPON_COLLECTING)}
