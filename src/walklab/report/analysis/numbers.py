"""How an analysis writes its numbers."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context


def with_chance(failure: float) -> str:
    return f", with a chance of error below {failure:.0e}" if failure else ""


def rounded_down(value: float) -> float:
    return math.floor(value * 1e8) / 1e8


def eigenvalue_text(value: float, error: float = 0.0) -> str:
    """Eight digits, or as many as tell it from ±1, but none that its error hides in silence."""
    doubt = f" ± {_rounded(error, 1, ROUND_CEILING)}" if error > 2e-8 else ""
    if not doubt:
        value = round(value, math.floor(-math.log10(max(error, 1e-15)))) + 0.0
    return f"{value:.{8 if 1 - abs(value) > 1e-7 else 15}g}{doubt}"


def range_text(value: float, least: float, most: float) -> str:
    """Four digits of `value` if it is known that well, and otherwise its range, rounded outward."""
    if most - least <= 4e-4 * value:
        return f"{value:.4g}"
    low, high = _rounded(least, 4, ROUND_FLOOR), _rounded(most, 4, ROUND_CEILING)
    return f"between {low} and {high}" if least else f"at most {high}"


def _rounded(value: float, digits: int, way: str) -> str:
    return f"{float(Context(digits, way).create_decimal(value)):.{digits}g}"


def steps_text(count: float, way: str = ROUND_HALF_EVEN) -> str:
    return f"{number_text(count, way)} step{'s' * (count != 1)}"


def number_text(count: float, way: str = ROUND_HALF_EVEN) -> str:
    """A huge count gets six digits. A bound must be rounded the `way` that keeps it true."""
    return f"{int(count):,}" if count < 1e15 else _rounded(count, 6, way)
