"""The families of models that `identify` tries. A new one is a module here and an entry in FAMILIES."""

from ...systems.system import System
from ..family import Family
from .hammerstein import Hammerstein
from .linear import Linear
from .narx import Narx
from .state_space import StateSpaceFamily
from .volterra import Volterra
from .wiener import ParallelWiener, Wiener
from .wiener_hammerstein import WienerHammerstein

# Tasks start in this order, so the slowest come first.
FAMILIES: tuple[Family, ...] = (
    StateSpaceFamily(),
    Narx(),
    Volterra(),
    WienerHammerstein(),
    ParallelWiener(),
    Wiener(),
    Hammerstein(),
    Linear(),
)


def family_of(system: System) -> Family:
    return next(family for family in FAMILIES if family.holds(system))


def cost(system: System) -> float:
    return family_of(system).cost(system)
