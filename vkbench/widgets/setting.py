"""One model that the explorer can show: its poles and the other arguments of `fit`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .. import limits
from ..checks import whole_number
from ..data import Data
from ..fitting import fit
from ..model import Model
from ..searching.poles import Poles, kind_of
from ..systems.bases import GOBF, Basis, Kautz
from ..systems.structure import require_degree, require_flag


@dataclass(frozen=True)
class Setting:
    poles: Poles
    degree: int
    plain: bool
    delay: int = 0

    @classmethod
    def of(
        cls,
        *,
        basis: str | Basis,
        size: int,
        degree: int,
        plain: bool,
        delay: int,
        per_order: bool,
        b: float = 0.0,
        c: float = 0.0,
        sections: list[Any] | None = None,
    ) -> Setting:
        """From the arguments of `explore`, or from `values`. `sections` take the place of the other poles."""
        bases = [basis if isinstance(basis, Basis) else Kautz(b, c, size)]
        bases = [GOBF.from_sections(own) for own in sections] if sections else bases
        count = require_degree(degree) if require_flag("per_order", per_order) else 1
        kind = kind_of(basis) if isinstance(basis, Basis) else basis
        poles = Poles.of(kind, size, [*bases, *bases[-1:] * count][:count])
        delay = whole_number("delay", delay, 0, limits.MAX_DELAY)
        return cls(poles, require_degree(degree), require_flag("plain", plain), delay)

    @property
    def values(self) -> dict[str, Any]:
        """As plain values, which are named as the explorer's controls are."""
        return {
            "basis": self.poles.kind,
            "size": self.size,
            "degree": self.degree,
            "plain": self.plain,
            "delay": self.delay,
            "per_order": bool(self.poles.orders),
            "sections": [[list(section) for section in basis.sections] for basis in self.poles.bases],
        }

    @property
    def basis(self) -> Basis:
        return self.poles.basis

    @property
    def size(self) -> int:
        return self.basis.size

    @property
    def parameters(self) -> dict[str, float]:
        """The poles' parameters by name: b and c for a Kautz basis."""
        return dict(zip(self.poles.names, self.poles.parameters.tolist(), strict=True))

    @property
    def b(self) -> float:
        return self.basis.sections[0][0]

    @property
    def c(self) -> float:
        return self.basis.sections[0][-1]

    @property
    def criterion(self) -> str:
        """The one that measures this kind of model."""
        return "mse" if self.plain else "validation"

    @property
    def label(self) -> str:
        name = f"{type(self.basis).__name__} {self.size}{' per order' * bool(self.poles.orders)}"
        return f"{name}, degree {self.degree}{f', delay {self.delay}' * bool(self.delay)}{', plain' * self.plain}"

    def moved(self, poles: Poles) -> Setting:
        return replace(self, poles=poles)

    @property
    def _options(self) -> dict[str, Any]:
        options = {
            "degree": self.degree,
            "plain": self.plain,
            "delay": self.delay,
            "orders": self.poles.orders,
        }
        return {name: value for name, value in options.items() if value}

    def fit(self, data: Data) -> Model:
        return fit(data, self.basis, **self._options)

    def code(self) -> str:
        """The Python that gives `model` from `train`."""
        lines, options = [f"basis = vk.{self.basis!r}"], {name: repr(v) for name, v in self._options.items()}
        if orders := self.poles.orders:
            lines.append(
                f"orders = {{{', '.join(f'{order}: vk.{basis!r}' for order, basis in orders.items())}}}"
            )
            options["orders"] = "orders"
        arguments = ", ".join(f"{name}={value}" for name, value in options.items())
        return "\n".join([*lines, f"model = vk.fit(train, basis, {arguments})"])
