"""The two ways in which walklab declines to answer, and the argument checks all layers share."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real


class InputError(ValueError):
    """The input is wrong. The message names the cause and, where there is one, the fix."""


class OutOfReach(InputError):
    """The input is fine, but the answer would not fit in memory or cannot be trusted."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the choice closest to `word`, or nothing if none is close."""
    close = get_close_matches(word, list(choices), n=1, cutoff=0.55)
    return f" Did you mean {close[0]!r}?" if close else ""


def whole_number(name: str, value: object, least: int = 0) -> int:
    """`value` as an int. 1e5 is a whole number; 2.5 and True are not."""
    if isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0:
        whole = int(value)  # type: ignore[call-overload]
        if whole >= least:
            return whole
    raise InputError(f"{name} must be a whole number, at least {least}; got {value!r}.")


def in_interval(name: str, value: object, low: float, high: float, ends: str = "[]") -> float:
    """`value` as a float between `low` and `high`; `ends` is "[]", "[)", "(]" or "()"."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below:
            return number
    raise InputError(f"{name} must be in {ends[0]}{low:g}, {high:g}{ends[1]}; got {value!r}.")
