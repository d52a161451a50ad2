"""Which inputs, at which lags, drive the output."""

from __future__ import annotations

import html
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .. import limits
from ..checks import Array, one_of, whole_number
from ..data import Data, require_data
from .candidates import Candidates, Variable, variable_name
from .forward import MIN_ROWS, forward_selection
from .measure import Dependence
from .rule import ETA_MAX, MU_MIN, check_thresholds, excluded, heterogeneity

if TYPE_CHECKING:
    import pandas as pd

MAX_CANDIDATES = 1_200
_ROWS_SHOWN = 15


class Selection:
    """The outcome of `select_inputs`.

    `selected` holds (signal name, lag) pairs, in the order of `candidates`. The dependences and their
    p-values are computed when first asked for, so reading `selected` or `inputs` alone is quick.
    """

    def __init__(
        self,
        candidates: Candidates,
        method: str = "forward",
        mu_min: float = MU_MIN,
        eta_max: float = ETA_MAX,
    ) -> None:
        self.method = one_of("method", method, ("forward", "paper"))
        check_thresholds(mu_min, eta_max)
        self.mu_min, self.eta_max = float(mu_min), float(eta_max)
        self.data, self.candidates, self._lagged = candidates.data, candidates.variables, candidates
        candidates.require_rows(MIN_ROWS)
        kept = forward_selection(candidates) if method == "forward" else self.kept_by_rule(mu_min, eta_max)
        self.selected = [variable for variable in self.candidates if variable in kept]

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs with at least one selected lag."""
        names = {name for name, _ in self.selected}
        return [name for name in self.data.input_names if name in names]

    @property
    def dependences(self) -> Array:
        """The output's dependence (18) on each candidate."""
        return np.array([found.value for found in self._measured])

    @property
    def heterogeneity(self) -> float:
        """How unequal the dependences are (16)."""
        return heterogeneity(self.dependences)

    def kept_by_rule(self, mu_min: float = MU_MIN, eta_max: float = ETA_MAX) -> list[Variable]:
        """The candidates that the paper's rule (17) keeps at these thresholds.

        Parameters
        ----------
        mu_min, eta_max : float
            As in `select_inputs`.

        Returns
        -------
        list of (name, lag)

        Examples
        --------
        >>> selection = vk.select_inputs(vk.entropy.two_of_eight(300), input_lags=2, output_lags=2)
        >>> selection.kept_by_rule(mu_min=0.7, eta_max=0.0)
        [('u2', 2), ('y', 1)]
        """
        verdicts = excluded(self.dependences, mu_min, eta_max)
        return [variable for variable, out in zip(self.candidates, verdicts, strict=True) if not out]

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a candidate: signal, lag, dependence, p_value, heterogeneity, paper and selected."""
        import pandas as pd

        return pd.DataFrame(self.candidates, columns=["signal", "lag"]).assign(
            dependence=self.dependences,
            p_value=[found.p_value for found in self._measured],
            heterogeneity=self.heterogeneity,
            paper=np.where(excluded(self.dependences, self.mu_min, self.eta_max), "exclude", "keep"),
            selected=[variable in self.selected for variable in self.candidates],
        )

    @cached_property
    def _measured(self) -> list[Dependence]:
        return self._lagged.dependences()

    def __repr__(self) -> str:
        return "\n".join(
            [*self._summary(), self._leading().to_string(index=False, float_format="{:.3f}".format)]
        )

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, self._summary()))
        table = self._leading().to_html(index=False, float_format="{:.3f}".format, border=0)
        # The classes keep MathJax away from dollar signs in names.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lines}</p>{table}</div>'

    def _leading(self) -> pd.DataFrame:
        ranked = self.table.drop(columns="heterogeneity").sort_values(
            ["selected", "dependence"], ascending=False
        )
        return ranked.head(_ROWS_SHOWN)

    def _summary(self) -> list[str]:
        how = "Forward selection" if self.method == "forward" else "The paper's rule"
        unused = [name for name in self.data.input_names if name not in self.inputs]
        total, kept = len(self.candidates), len(self.kept_by_rule(self.mu_min, self.eta_max))
        return [
            f"{how} for {self.data.output_name} in {self.data.label}: "
            f"{len(self.selected)} of {total} candidates.",
            f"Selected: {', '.join(map(variable_name, self.selected)) or 'none'}.",
            f"Inputs with no selected lag: {', '.join(unused) or 'none'}.",
            f"Heterogeneity {self.heterogeneity:.3f}; with mu_min = {self.mu_min:g} and "
            f"eta_max = {self.eta_max:g} the paper's rule keeps {kept}.",
            *([f"The leading {_ROWS_SHOWN} follow; .table has all {total}."] if total > _ROWS_SHOWN else []),
        ]


def select_inputs(
    data: Data,
    input_lags: int = 8,
    output_lags: int = 4,
    *,
    output: str | int | None = None,
    method: str = "forward",
    mu_min: float = MU_MIN,
    eta_max: float = ETA_MAX,
) -> Selection:
    """Find which inputs, and which of their lags, drive the output.

    Parameters
    ----------
    data : Data
        May hold several records, missing outputs and outliers in the output.
    input_lags, output_lags : int
        The candidates are each input at lags 0 to `input_lags`, and the output at lags 1 to `output_lags`.
        Output lags stand in for the plant's long memory, but not for a delay: `input_lags` must cover that.
    output : str or int, optional
        Which of several outputs to explain; by default the first. The others are not candidates.
    method : {"forward", "paper"}
        "forward" adds candidates one by one while they improve a cubic model. "paper" is Chernyshov's
        rule (17), which judges each candidate alone and so keeps most lags of a smooth signal.
    mu_min, eta_max : float
        The rule excludes a candidate whose dependence is at most `mu_min`, if the heterogeneity of all
        the dependences is at least `eta_max`.

    Returns
    -------
    Selection
        With the names of the `inputs` that matter, the `selected` (name, lag) pairs, and a `table` of all candidates.

    Examples
    --------
    >>> vk.select_inputs(vk.entropy.two_of_eight(500), input_lags=3, output_lags=2).inputs
    ['u2', 'u6']
    """
    data = require_data(data).with_outputs(0 if output is None else output)
    input_lags = whole_number("input_lags", input_lags, 0, limits.MAX_DELAY)
    output_lags = whole_number("output_lags", output_lags, 0, limits.MAX_DELAY)
    whole_number(
        "the number of candidates", data.n_inputs * (input_lags + 1) + output_lags, 1, MAX_CANDIDATES
    )
    variables = [(name, lag) for name in data.input_names for lag in range(input_lags + 1)]
    variables += [(data.output_name, lag) for lag in range(1, output_lags + 1)]
    return Selection(Candidates(data, variables), method, mu_min, eta_max)
