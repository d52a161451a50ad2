"""When two names mean the same signal."""

import re
import unicodedata
from collections.abc import Sequence

SECONDS_IN = {
    name: seconds
    for seconds, names in {
        1e-9: "ns nanoseconds",
        1e-6: "us μs usec micros microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min mins minute minutes",
        3600.0: "h hr hrs hour hours",
        86400.0: "d day days",
    }.items()
    for name in names.split()
}


def folded(name: str) -> str:
    """A name without the differences that a person does not see or mean."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#% ").split())


def name_and_unit(name: str) -> tuple[str, str]:
    """("time", "ms") from "Time (ms)", "time [ms]", "time/ms" or "time_ms"."""
    name = folded(name)
    found = re.fullmatch(r"(.+?) ?[\[(](.*)[\])]", name) or re.fullmatch(
        rf"(.+?)(?: in | ?/ ?|, ?|[_ .-]|(?<=time)(?=[mun]s$))({'|'.join(SECONDS_IN)})", name
    )
    return (found[1], found[2].strip()) if found else (name, "")


def without_unit(name: str) -> str:
    """Folded. The brackets of ``U[0]`` hold no unit."""
    return folded(name) if re.search(r"\S\[\d+\]$", name) else name_and_unit(name)[0]


def default_names(letter: str, count: int) -> list[str]:
    """What signals without names are called: u, or u1, u2..."""
    return [letter] if count == 1 else [f"{letter}{k + 1}" for k in range(count)]


def matching(key: str, names: Sequence[str], nesting: str = ".") -> list[int]:
    """The places of the names that `key` means most closely.

    That is as written, or else in any letter case, or else without their unit, or else without the structs
    that hold them, whose names end in `nesting`.
    """
    wanted = folded(key)
    return (
        [k for k, name in enumerate(names) if name == key]
        or [k for k, name in enumerate(names) if folded(name) == wanted]
        or [k for k, name in enumerate(names) if without_unit(name) == wanted]
        or [k for k, name in enumerate(names) if folded(name).endswith(nesting + wanted)]
    )


def place_of(name: str, names: Sequence[str]) -> int | None:
    """The one of `names` that is the same signal. Either side may have the unit or the struct."""
    for nesting in "./":
        found = matching(name, names, nesting) or [
            k for k, other in enumerate(names) if matching(other, [name], nesting)
        ]
        if len(found) == 1:
            return found[0]
    return None


def are_unnamed(names: Sequence[str]) -> bool:
    """Whether these are only the numbers of columns, or the names that signals get by default."""
    return all(re.fullmatch(r"[uy]?\d*", name) for name in names)


def places(kind: str, names: Sequence[str], wanted: Sequence[str], in_order: bool = False) -> list[int]:
    """Where each of a model's `wanted` signals is among `names`.

    Position decides only if names cannot: one side has none, there is a single signal, or the user has given
    the signals `in_order`. Even then no column may bear the name of another signal.
    """
    found = [place_of(name, names) for name in wanted]
    known = [place for place in found if place is not None]
    if len(set(known)) == len(wanted):
        return known
    may_count = in_order or len(wanted) == 1 or are_unnamed(names) or are_unnamed(wanted)
    if may_count and len(names) == len(wanted) and all(place in (None, k) for k, place in enumerate(found)):
        return list(range(len(wanted)))
    raise ValueError(
        f"The model takes the {kind}s {tuple(wanted)}, but the data has {tuple(names)}. "
        "Give the columns the model's names, or pass them without names in the model's order."
    )
