"""Each rule of the search that can be switched off, for compare.py. To see what every one earns:

python benchmarks/compare.py . $(python benchmarks/rules.py) --on quick
"""

import importlib
import math
from functools import partial

from vkbench.identification.families import FAMILIES
from vkbench.identification.fitter import Fitter


def _set(module="identification.settings", **values):
    def apply():
        for name, value in values.items():
            owner = importlib.import_module(f"vkbench.{module}")
            *path, name = name.split("__")
            owner = getattr(owner, path[0]) if path else owner
            getattr(owner, name)  # a rule that has been renamed must not pass for one that earns nothing
            setattr(owner, name, value)

    return apply


def _name(function):
    return getattr(function, "func", function).__qualname__.partition(".")[0]


def _without_starts(*names):
    def starting_points(offered, *arguments):
        return [start for start in offered(*arguments) if _name(start) not in names]

    def apply():
        for family in FAMILIES:
            family.starting_points = partial(starting_points, family.starting_points)

    return apply


def _without_changes(*names):
    def apply():
        improve = Fitter.improve
        Fitter.improve = lambda self, best, kinds: improve(
            self, best, [k for k in kinds if _name(k) not in names]
        )

    return apply


RULES = {
    "parameter-price": _set(PARAMETER_PRICE=0.0),
    "typical-error": _set(MOST_STRETCHES=1),
    "risk-prices": _set(STRUCTURE_PRICE=0.0, UNSETTLED_PRICE=0.0, CHOICE_PARAMETERS=0, LOOP_DEGREE_COST=0.0),
    "restart": _set("identification.fitter", restarted=lambda estimate: estimate),
    "reach": _set(UNMADE_GAIN=0.0, LINEAR_REACH=-math.inf, NONLINEAR_GAIN=math.inf),
    "filter-changes": _without_changes("untie", "shorten", "toggle_feedthrough"),
    "recolour": _without_changes("recolour"),
    "drop-input": _without_changes("drop_input", "_drop_input"),
    "curve-in-loop": _without_starts("_curve_in_loop"),
    "small-loop": _without_starts("_small_loop"),
    "picked-terms": _without_starts("_picked_terms"),
    "laguerre-loops": _set("identification.families.narx", _USEFUL_POLE=1.0),
    "learned-prior": _without_starts("_high_degree"),
    "units": _without_starts("_with_units"),
    "committee-risks": _set(POLYNOMIAL_RISK=1.0, RUNAWAY_RISK=1.0),
    "record-level": _set("estimation.noise", _BEYOND_CHANCE=math.inf),
    "resonances": _set("identification.scan", _LEAST_RESONANT=2.0),
}


def switch_off(rule):
    RULES[rule]()


if __name__ == "__main__":
    print(*(f".+{rule}" for rule in RULES))
