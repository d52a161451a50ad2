"""Checks of users' arguments, with messages that name the cause."""

import inspect
import warnings
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Bounds = Annotated[Array, "may be infinite"]


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`; otherwise suggest the nearest."""
    if isinstance(value, str) and value in choices:
        return value
    nearest = get_close_matches(str(value).lower(), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ValueError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(map(repr, choices))}.")


def no_unknown_options(unknown: Collection[str], known: Collection[str]) -> None:
    """Refuse a misspelt keyword argument with a ValueError, like any other bad input."""
    for name in unknown:
        one_of("option", name, [option for option in known if option not in unknown])


def warn(message: str) -> None:
    """A warning that points at the user's call, however deep in the package it arises."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def whole_number(name: str, value: Any, minimum: int = 0, maximum: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    number = int(value)
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {number}.")
    if maximum is not None and number > maximum:
        raise ValueError(f"{name} is {number:,}, past the limit of {maximum:,}. Reduce {name}.")
    return number


def require_callback(callback: Any) -> None:
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of the result so far, not {callback!r}.")


def require_executor(executor: Any) -> Any:
    if executor is not None and not (hasattr(executor, "map") and hasattr(executor, "submit")):
        raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    return executor


def positive_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


def real_array(name: str, values: ArrayLike, *, allow_missing: bool = False) -> Array:
    """A float copy of `values`. Masked entries count as missing (NaN)."""
    try:
        raw = np.asanyarray(values)
        if raw.dtype.kind in "mM":
            raise TypeError("these are times")
        array = (
            None if raw.dtype.kind == "c" else np.array(np.ma.filled(raw.astype(float, copy=False), np.nan))
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}.") from None
    if array is None:
        raise ValueError(
            f"{name} is complex. Pass the real and imaginary parts as separate signals, or the magnitude."
        )
    bad = np.isinf(array) if allow_missing else ~np.isfinite(array)
    if bad.any():
        where = np.argwhere(np.atleast_1d(bad))[0]
        kind = "an infinite" if np.isinf(np.atleast_1d(array)[tuple(where)]) else "a missing (NaN)"
        sample = where[np.argmax(np.atleast_1d(array).shape)]
        raise ValueError(f"{name} has {kind} value at sample {sample}; values must be finite.")
    return array


def signal(name: str, values: ArrayLike, *, allow_missing: bool = False) -> Array:
    """One signal as a 1-D float copy, from shape (n,), (n, 1) or (1, n)."""
    array = real_array(name, values, allow_missing=allow_missing)
    if array.ndim not in (1, 2) or (array.ndim == 2 and 1 not in array.shape):
        raise ValueError(f"{name} must be one signal, but has shape {array.shape}.")
    return array.ravel()


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
