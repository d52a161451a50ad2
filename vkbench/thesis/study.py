"""The thesis's experiments on one record, and its tables."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import datasets, files
from ..checks import Array, whole_number
from ..data import Data, one_output, require_data
from ..fitting import fit
from ..searching import Result, Search
from ..systems.bases import Basis, Kautz
from . import printed

if TYPE_CHECKING:
    import pandas as pd

SIZES = tuple(printed.TABLE_5)
LM: dict[str, Any] = {"method": "lm", "criterion": "mse", "settings": "thesis"}
BAYES: dict[str, Any] = {"method": "bayes", "criterion": "mse", "kernel": "squared-exponential"}

Row = dict[tuple[str, str], Any]


def load(data: Any = None, seed: int = 0, **read_options: Any) -> Study:
    """The thesis's study on the first record of some data. Its searches run on first use.

    Parameters
    ----------
    data : a data set's name, a file's path or a Data, optional
        By default "ced", the thesis's own data, if it is at hand, and otherwise "simulated-drive".
    seed : int
        Of the Bayesian optimisation.
    read_options
        Those of `vk.read`, for a file.

    Returns
    -------
    Study
        It has `table_2()`, `table_3()`, `table_5()`, `table_6()` and `table_global()`. They show the printed
        values too if the samples are the thesis's, whichever file they came from.

    Examples
    --------
    >>> vk.thesis.load("simulated-drive").as_printed
    False
    """
    if data is None:
        data = "ced" if "ced" in datasets.available() else "simulated-drive"
    if isinstance(data, str) and data in datasets.NAMES:
        data = datasets.load_whole(data).with_inputs(
            files.training_and_test(data, **read_options)[0].input_names
        )
    elif not isinstance(data, Data):
        data = files.read(data, **read_options)
    return Study(one_output(data, None, "The thesis's study").record(0), seed)


class Study:
    """The thesis's searches on `data`, each run on first use. `as_printed` says that it is the thesis's record.

    Every error is a free-run MSE. "training" is the plain model's, fitted to the whole record as in the
    thesis. "held-out" keeps the poles, fits the coefficients to `train`, the first 80%, and scores `test`,
    the rest. "held-out, default fit" does the same with the default model.
    """

    def __init__(self, data: Data, seed: int = 0) -> None:
        self.data, self.seed = require_data(data), whole_number("seed", seed)
        self.as_printed = printed.is_the_record(data)
        self.train, self.test = data.split(0.8)
        self._errors: dict[tuple[Basis, bool, bool], float] = {}

    @cached_property
    def descents(self) -> dict[int, Result]:
        """Levenberg-Marquardt with 2 functions from each start of Table 2, by test number."""
        starts = enumerate((start for start, _, _ in printed.TABLE_2), 1)
        return {test: Search(self.data, 2, start=start, **LM).finish() for test, start in starts}

    @cached_property
    def bayes(self) -> dict[int, Result]:
        """Bayesian optimisation at each size."""
        return {size: Search(self.data, size, seed=self.seed, **BAYES).finish() for size in SIZES}

    @cached_property
    def best(self) -> dict[int, Result]:
        """The global search at each size, which the thesis does not have."""
        return {size: Search(self.data, size, criterion="mse").finish() for size in SIZES}

    def error(self, basis: Basis, held_out: bool = False, plain: bool = True) -> float:
        """The free-run mean squared error of the second-degree model on a basis.

        Parameters
        ----------
        basis : Basis
        held_out : bool
            Fit to the training part and score on the rest; otherwise fit to all the data and score on that.
        plain : bool
            The thesis's least-squares model, and otherwise the default of `vk.fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> study = vk.thesis.load("simulated-drive")
        >>> mse = study.error(vk.Kautz(0.9, -0.7, 4), held_out=True)
        """
        key = basis, held_out, plain
        if key not in self._errors:
            model = fit(self.train if held_out else self.data, basis, plain=plain)
            score = model.score(self.test, after=self.train) if held_out else model.score(self.data)
            self._errors[key] = score.mse
        return self._errors[key]

    def growth(self, basis: Basis, held_out: bool = False) -> Array:
        """The error at each of `SIZES` with the poles of `basis`.

        Parameters
        ----------
        basis, held_out
            As in `error`.

        Returns
        -------
        array

        Examples
        --------
        >>> study = vk.thesis.load("simulated-drive")
        >>> errors = study.growth(vk.Kautz(0.9, -0.7, 2))
        """
        return np.array([self.error(basis.resized(size), held_out) for size in SIZES])

    def table_2(self) -> pd.DataFrame:
        """Levenberg-Marquardt from 20 starts, with 2 functions.

        Returns
        -------
        DataFrame
            A row for each start.

        Examples
        --------
        >>> table = vk.thesis.load("simulated-drive").table_2()
        """
        rows = {
            test: {("start", "b"): start[0], ("start", "c"): start[1]}
            | self._printed(Kautz(*end, 2), error)
            | self._found("our descent", self.descents[test].basis)
            for test, (start, end, error) in enumerate(printed.TABLE_2, 1)
        }
        return _table(rows, "test")

    def table_3(self) -> pd.DataFrame:
        """The same poles with 20 functions.

        Returns
        -------
        DataFrame
            A row for each start.

        Examples
        --------
        >>> table = vk.thesis.load("simulated-drive").table_3()
        """
        rows = {
            test: self._printed(Kautz.from_pole(pole, 20), error)
            | self._found("our descent's poles", self.descents[test].basis.resized(20), default=True)
            for test, (pole, error) in enumerate(printed.TABLE_3, 1)
        }
        return _table(rows, "test")

    def table_5(self) -> pd.DataFrame:
        """Bayesian optimisation at each size.

        Returns
        -------
        DataFrame
            A row for each size.

        Examples
        --------
        >>> table = vk.thesis.load("simulated-drive").table_5()
        """
        rows = {
            size: self._printed(Kautz(*end, size), error)
            | self._found("our Bayesian optimisation", self.bayes[size].basis, default=True)
            for size, (end, error) in printed.TABLE_5.items()
        }
        return _table(rows, "size")

    def table_global(self) -> pd.DataFrame:
        """The global search, in the form of Table 5.

        Returns
        -------
        DataFrame
            A row for each size.

        Examples
        --------
        >>> table = vk.thesis.load("simulated-drive").table_global()
        """
        rows = {size: self._found("global search", self.best[size].basis, default=True) for size in SIZES}
        return _table(rows, "size")

    def table_6(self) -> pd.DataFrame:
        """The best of each method with 20 functions, and the other papers that the thesis quotes.

        Returns
        -------
        DataFrame
            A row for each method.

        Examples
        --------
        >>> table = vk.thesis.load("simulated-drive").table_6()
        """
        lm, bayes, *others = printed.TABLE_6
        ours = {
            lm: min((descent.basis.resized(20) for descent in self.descents.values()), key=self.error),
            bayes: self.bayes[20].basis,
            "Volterra-Kautz, global search": self.best[20].basis,
        }
        rows = {name: self._found("ours", basis, default=True) for name, basis in ours.items()}
        if self.as_printed:
            rows |= {name: {} for name in others}
            rows = {name: {("printed", "MSE"): printed.TABLE_6.get(name)} | row for name, row in rows.items()}
        return _table(rows, "method")

    def _printed(self, basis: Basis, error: float) -> Row:
        if not self.as_printed:
            return {}
        values = _poles("printed", basis) | {("printed", "training"): error}
        return values | self._scores("ours at those poles", basis)

    def _found(self, group: str, basis: Basis, default: bool = False) -> Row:
        row = _poles(group, basis) | self._scores(group, basis)
        if default:
            row[group, "held-out, default fit"] = self.error(basis, held_out=True, plain=False)
        return row

    def _scores(self, group: str, basis: Basis) -> Row:
        return {(group, "training"): self.error(basis), (group, "held-out"): self.error(basis, held_out=True)}

    def __repr__(self) -> str:
        scope = (
            "This is the thesis's record, so its printed values stand beside ours."
            if self.as_printed
            else "This is NOT the thesis's record: its printed values do not apply, and are left out.\n"
            "To see them, run with data='ced', the measured drive."
        )
        return (
            f"{self.data.label}: {len(self.data):,} samples\n{scope}\n"
            f"Predicting the training mean gives a held-out MSE of "
            f"{np.nanmean((self.test.y - np.nanmean(self.train.y)) ** 2):.3g}: a useful model must beat that."
        )


def _poles(group: str, basis: Basis) -> Row:
    ((b, c),) = basis.sections
    return {(group, "b"): b, (group, "c"): c}


def _table(rows: Mapping[Any, Row], index: str) -> pd.DataFrame:
    import pandas as pd  # not sooner, since the explorer needs only `printed`

    table = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name=index), dtype=float)
    return table.set_axis(pd.MultiIndex.from_tuples(table.columns), axis=1)
