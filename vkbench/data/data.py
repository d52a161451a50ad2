"""Measured signals: the one object that goes everywhere."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, one_of, positive_number, whole_number
from ..names import default_names
from .filtering import require_enough_left, thinned, without_trend
from .records import as_columns, unbroken_records

_HIGHEST_TREND = 5  # a polynomial of higher degree follows the plant's slow response, not a drift
_SAME_PERIOD = 0.01  # of a sampling period, by which two loggers' clocks may differ


class Data:
    """One or more records of the same inputs and outputs.

    Parameters
    ----------
    u : array, (samples,) or (samples, inputs)
        A missing value (NaN) splits the record in two.
    y : array, (samples,) or (samples, outputs)
        A missing value (NaN) is left out of fits and scores. Each output may miss other samples.
    dt : float, optional
        Sampling period in seconds.
    input_names, output_names : list of str, optional
        Default to ``u`` (or ``u1``, ``u2``, ...) and ``y`` (or ``y1``, ``y2``, ...).
    output_name : str, optional
        The name of the only output.
    name : str, optional
        Shown in figures and reports.
    simulated : bool
        Labels the data as simulated wherever it is shown.

    Examples
    --------
    >>> u = np.random.default_rng(0).normal(size=200)
    >>> vk.Data(u, u**2, 0.1, input_names=["valve"], output_name="flow", simulated=True)
    <Data data (simulated): valve -> flow, 200 samples, dt = 0.1 s>
    """

    decimation: int | None = None  # by `read` and `decimate`; it tells rates apart where there is no dt

    def __init__(
        self,
        u: ArrayLike,
        y: ArrayLike,
        dt: float | None = None,
        *,
        input_names: Sequence[str] | None = None,
        output_name: str | None = None,
        output_names: Sequence[str] | None = None,
        name: str = "",
        simulated: bool = False,
    ) -> None:
        self.records = unbroken_records(u, y)
        self.dt = None if dt is None else positive_number("dt", dt)
        if output_name is not None and output_names is not None:
            raise ValueError("Give output_name for one output or output_names for any number, not both.")
        first = self.records[0]
        self.input_names = _names("input", input_names, first.u.shape[1], "u")
        given = output_names if output_name is None else str(output_name)
        self.output_names = _names("output", given, as_columns(first.y).shape[1], "y")
        if len({*self.input_names, *self.output_names}) != self.n_inputs + self.n_outputs:
            raise ValueError(
                f"Signal names must differ: inputs {list(self.input_names)}, "
                f"output {', '.join(map(repr, self.output_names))}."
            )
        self.name = str(name)
        self.simulated = bool(simulated)

    @classmethod
    def from_records(
        cls,
        records: Iterable[tuple[ArrayLike, ArrayLike]],
        dt: float | None = None,
        *,
        input_names: Sequence[str] | None = None,
        output_name: str | None = None,
        output_names: Sequence[str] | None = None,
        name: str = "",
        simulated: bool = False,
    ) -> Data:
        """Several (u, y) runs of one plant, of any lengths. Each has its own initial state.

        Parameters
        ----------
        records : list of (u, y)
        dt, input_names, output_name, output_names, name, simulated
            As in `Data`.

        Returns
        -------
        Data

        Examples
        --------
        >>> data = vk.Data.from_records([(np.ones(50), np.ones(50)), (np.ones(30), np.ones(30))])
        >>> len(data), len(data.records)
        (80, 2)
        """
        pairs = list(records) if np.iterable(records) else []
        if not pairs or any(not hasattr(pair, "__len__") or len(pair) != 2 for pair in pairs):
            raise ValueError("records must be a non-empty list of (u, y) pairs.")
        data = cls(
            *pairs[0],
            dt,
            input_names=input_names,
            output_name=output_name,
            output_names=output_names,
            name=name,
        )
        data.simulated = bool(simulated)
        found = list(data.records)
        for number, (u, y) in enumerate(pairs[1:], start=1):
            try:
                found += unbroken_records(u, y)
            except ValueError as error:
                raise ValueError(f"Record {number}: {error}") from None
            for kind, own, first in zip(("inputs", "outputs"), found[-1], found[0], strict=True):
                count, expected = as_columns(own).shape[1], as_columns(first).shape[1]
                if count != expected:
                    raise ValueError(f"Record {number} has {count} {kind}, but record 0 has {expected}.")
        data.records = tuple(found)
        whole_number("the number of samples", len(data), 1, limits.MAX_SAMPLES)
        return data

    def with_records(
        self,
        records: Iterable[tuple[ArrayLike, ArrayLike]],
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
    ) -> Data:
        """Other samples under the same names, sampling period and label.

        Parameters
        ----------
        records : list of (u, y)
        input_names, output_names : list of str, optional
            New names, if the signals differ.

        Returns
        -------
        Data

        Examples
        --------
        >>> data = vk.plants.drive()
        >>> centred = data.with_records([(u, y - y.mean()) for u, y in data.records])
        """
        data = Data.from_records(
            records,
            self.dt,
            input_names=input_names or self.input_names,
            output_names=output_names or self.output_names,
            name=self.name,
            simulated=self.simulated,
        )
        data.decimation = self.decimation
        return data

    @property
    def n_inputs(self) -> int:
        return len(self.input_names)

    @property
    def n_outputs(self) -> int:
        return len(self.output_names)

    @property
    def output_name(self) -> str:
        """The output's name; of several outputs, their names with commas between."""
        return ", ".join(self.output_names)

    @property
    def u(self) -> Array:
        """The inputs of all records, end to end: (samples,) for one input, else (samples, inputs)."""
        u = _joined([record.u for record in self.records])
        return u[:, 0] if self.n_inputs == 1 else u

    @property
    def y(self) -> Array:
        """The outputs of all records, end to end: (samples,) for one output, else (samples, outputs)."""
        return _joined([record.y for record in self.records])

    @property
    def label(self) -> str:
        """The name to show, which always says when the data is simulated."""
        name = self.name or "data"
        return f"{name} (simulated)" if self.simulated else name

    def input_index(self, key: str | int) -> int:
        """The column of an input given by name or by number.

        Parameters
        ----------
        key : str or int

        Returns
        -------
        int
            Counted from 0.

        Examples
        --------
        >>> data = vk.Data(np.ones((100, 2)), np.ones((100, 2)), input_names=["Q1", "Q2"], output_names=["T1", "T2"])
        >>> data.input_index("Q2")
        1
        """
        return column_of("input", key, self.input_names)

    def output_index(self, key: str | int) -> int:
        """The column of an output given by name or by number.

        Parameters
        ----------
        key : str or int

        Returns
        -------
        int
            Counted from 0.

        Examples
        --------
        >>> data = vk.Data(np.ones((100, 2)), np.ones((100, 2)), input_names=["Q1", "Q2"], output_names=["T1", "T2"])
        >>> data.output_index("T1")
        0
        """
        return column_of("output", key, self.output_names)

    def record(self, index: int) -> Data:
        """One record on its own.

        Parameters
        ----------
        index : int
            Counted from 0, or from the end if negative.

        Returns
        -------
        Data

        Examples
        --------
        >>> data = vk.Data.from_records([(np.ones(50), np.ones(50)), (np.ones(30), np.ones(30))])
        >>> len(data.record(1))
        30
        """
        if not -len(self.records) <= index < len(self.records):
            raise ValueError(f"There is no record {index}: the data has {len(self.records)}, counted from 0.")
        return self.with_records([self.records[index]])

    def with_inputs(self, inputs: Sequence[str | int]) -> Data:
        """The same data with only the given inputs.

        Parameters
        ----------
        inputs : list of str or int
            By name or number, in the order wanted.

        Returns
        -------
        Data

        Examples
        --------
        >>> data = vk.Data(np.ones((100, 2)), np.ones((100, 2)), input_names=["Q1", "Q2"], output_names=["T1", "T2"])
        >>> data.with_inputs(["Q2"]).u.shape
        (100,)
        """
        columns = [self.input_index(key) for key in ([inputs] if isinstance(inputs, str) else inputs)]
        names = [self.input_names[column] for column in columns]
        return self.with_records([(u[:, columns], y) for u, y in self.records], names)

    def with_outputs(self, outputs: str | int | Sequence[str | int]) -> Data:
        """The same data with only the given outputs.

        Parameters
        ----------
        outputs : str, int or a list of them
            By name or number, in the order wanted.

        Returns
        -------
        Data

        Examples
        --------
        >>> data = vk.Data(np.ones((100, 2)), np.ones((100, 2)), input_names=["Q1", "Q2"], output_names=["T1", "T2"])
        >>> data.with_outputs("T2").output_names
        ('T2',)
        """
        keys = [outputs] if isinstance(outputs, str) or not np.iterable(outputs) else outputs
        columns = [self.output_index(key) for key in keys]
        names = [self.output_names[column] for column in columns]
        return self.with_records([(u, as_columns(y)[:, columns]) for u, y in self.records], None, names)

    def split(self, fraction: float = 0.8) -> tuple[Data, Data]:
        """The first `fraction` of every record, counted up to its last known output, and the rest.

        Parameters
        ----------
        fraction : float
            Between 0 and 1.

        Returns
        -------
        (Data, Data)

        Examples
        --------
        >>> train, test = vk.plants.drive(500).split(0.8)
        >>> len(train), len(test)
        (400, 100)
        """
        if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
            raise ValueError(f"fraction must lie between 0 and 1, not {fraction!r}.")
        cuts = [(u, y, round(fraction * _until_last_output(y))) for u, y in self.records]
        first = [(u[:cut], y[:cut]) for u, y, cut in cuts if cut > 0]
        rest = [(u[cut:], y[cut:]) for u, y, cut in cuts if cut < len(y)]
        if not first or not rest:
            raise ValueError(f"{len(self)} samples are too few to split at {fraction}.")
        return self.with_records(first), self.with_records(rest)

    def decimate(self, factor: int) -> Data:
        """One sample in so many, after the same short low-pass on every signal, as in ``read(decimate=)``.

        Parameters
        ----------
        factor : int
            `dt` grows by it. An output stays missing where it has no reading nearby.

        Returns
        -------
        Data

        Examples
        --------
        >>> vk.plants.drive(500).decimate(5)
        <Data drive (simulated): u -> y, 100 samples, dt = 0.1 s>
        """
        if (factor := whole_number("factor", factor, 1)) == 1:
            return self
        require_enough_left(factor, max(len(record.y) for record in self.records))
        data = self.with_records(
            (np.apply_along_axis(thinned, 0, u, factor), np.apply_along_axis(thinned, 0, y, factor))
            for u, y in self.records
        )
        data.dt, data.decimation = self.dt and self.dt * factor, (self.decimation or 1) * factor
        return data

    def detrend(self, degree: int = 1, *, inputs: bool = False) -> Data:
        """Each output less its least-squares polynomial in time, record by record. Its level goes too.

        Parameters
        ----------
        degree : int
            0 takes off the mean, 1 a straight line, and so on up to 5.
        inputs : bool
            Also of the inputs. That suits a linear model only, as it moves the amplitudes that the plant saw.

        Returns
        -------
        Data

        Examples
        --------
        >>> data = vk.Data(np.ones(100), 20 + 0.1 * np.arange(100))
        >>> bool(np.allclose(data.detrend().y, 0))
        True
        """
        degree = whole_number("degree", degree, 0, _HIGHEST_TREND)

        def detrended(signals: Array) -> Array:
            return np.apply_along_axis(without_trend, 0, signals, degree)

        return self.with_records((detrended(u) if inputs else u, detrended(y)) for u, y in self.records)

    def digest(self) -> str:
        """SHA-256 of the samples, the record boundaries and dt.

        Returns
        -------
        str
            In hexadecimal. Names do not enter it.

        Examples
        --------
        >>> vk.plants.drive(seed=0).digest() == vk.plants.drive(seed=1).digest()
        False
        """
        digest = hashlib.sha256(repr((self.dt, [u.shape for u, _ in self.records])).encode())
        for u, y in self.records:
            digest.update(u.tobytes())
            digest.update(y.tobytes())
        return digest.hexdigest()

    def __getitem__(self, samples: slice) -> Data:
        """The same slice of every record, as in ``data[:400]``."""
        if not isinstance(samples, slice) or samples.step not in (None, 1):
            raise ValueError("Index data with a slice of consecutive samples, such as data[:400].")
        if not all(end is None or isinstance(end, Integral) for end in (samples.start, samples.stop)):
            raise ValueError(f"A slice counts samples in whole numbers, not {samples.start}:{samples.stop}.")
        parts = [(u[samples], y[samples]) for u, y in self.records if len(y[samples])]
        if not parts:
            raise ValueError(f"The slice {samples.start}:{samples.stop} holds no samples.")
        return self.with_records(parts)

    def __len__(self) -> int:
        return sum(len(record.y) for record in self.records)

    def __repr__(self) -> str:
        parts = [f"{', '.join(self.input_names)} -> {self.output_name}", f"{len(self):,} samples"]
        if len(self.records) > 1:
            parts.append(f"{len(self.records)} records")
        if missing := int(np.isnan(self.y).sum()):
            parts.append(f"{missing:,} outputs missing")
        if self.dt is not None:
            parts.append(f"dt = {self.dt:.6g} s")
        return f"<Data {self.label}: {', '.join(parts)}>"


def require_data(data: object) -> Data:
    if not isinstance(data, Data):
        raise ValueError(f"Expected a vk.Data, not {type(data).__name__}. Make one with vk.Data(u, y).")
    return data


def one_output(data: object, output: str | int | None, purpose: str) -> Data:
    """`data` with just the chosen `output`, which may be left open if there is only one."""
    data = require_data(data)
    if output is None and data.n_outputs > 1:
        raise ValueError(
            f"{purpose} takes one output, but the data has {data.n_outputs}: {data.output_name}. "
            f"Choose one, as with data.with_outputs({data.output_names[0]!r})."
        )
    return data if output is None else data.with_outputs(output)


def periods_differ(found: float, wanted: float) -> bool:
    return abs(found - wanted) > _SAME_PERIOD * wanted


def column_of(kind: str, key: str | int, names: Sequence[str]) -> int:
    if isinstance(key, str):
        return names.index(one_of(kind, key, names))
    return whole_number(f"the {kind} number", key, 0, len(names) - 1)


def _until_last_output(y: Array) -> int:
    return len(y) - int(np.argmax(~np.isnan(as_columns(y)[::-1]).all(axis=1)))


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _names(kind: str, names: Sequence[str] | None, count: int, letter: str) -> tuple[str, ...]:
    if names is None:
        names = default_names(letter, count)
    found = (names,) if isinstance(names, str) else tuple(map(str, names))
    if len(found) != count:
        raise ValueError(f"There are {len(found)} {kind} names for {count} {kind}s.")
    return found
