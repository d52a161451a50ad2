"""The data that a notebook works on, and the arguments that load it again."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import datasets, files
from ..checks import as_list, whole_number
from ..data import Data
from ..model import Model
from ..model.score import Score

_NOT_FOR_PREVIEW = ("inputs", "output", "holdout", "records", "output_file", "name", "simulated")


class Source:
    """Training and held-out data, which a picker may replace.

    Attributes
    ----------
    train : Data
    test : Data, or None if nothing is held out.
    warmup : how many outputs of a test record may set its initial state, as in ``model.score(test, warmup)``.
        A data set states it; None leaves it to the model.
    continued : whether each test record goes on where its training record ends.
    n_records : how many training records there are to choose from.
    """

    def __init__(self, data: Any = None, **options: Any) -> None:
        self.followers: list[Callable[[], None]] = []
        # A picker takes this over, so that a choice made elsewhere shows in its controls and is kept.
        self.choose: Callable[[Any, dict[str, Any]], None] = self.load
        self.clear("Choose it, and its columns, in the picker above.")
        if data is not None:
            self.load(data, options)

    @property
    def train(self) -> Data:
        return self.parts[0]

    @property
    def test(self) -> Data | None:
        return self.parts[1]

    @property
    def whole(self) -> Data:
        """The chosen records before the split."""
        _ = self.parts
        return _picked(_whole(self.data, _reading(self.options)), as_list(self.options.get("records")))

    @property
    def parts(self) -> tuple[Data, Data | None]:
        """`train` and `test`."""
        if self.data is None:
            raise ValueError(f"No data is loaded. {self._why_empty}")
        return self._parts

    def load(self, data: Any, options: Mapping[str, Any]) -> None:
        """Change to other data. If that fails, nothing changes."""
        given = {name: value for name, value in options.items() if value is not None}
        reading = _reading(given)
        records, holdout = as_list(given.get("records")), given.get("holdout")
        share = {} if holdout is None else {"holdout": holdout}
        test: Data | None
        warmup: int | None
        if is_data_set(data) and holdout != 0:
            entry, (train, test) = datasets.describe(data), files.training_and_test(data, **reading, **share)
            continued = [(k, stop) for k, _, stop in entry.train] == [span[:2] for span in entry.test]
            count, warmup = len(train.records), entry.window
            train, test = _picked(train, records), _picked(test, records if continued else [])
        else:
            if records or holdout == 0:
                count = len((whole := _whole(data, reading)).records)
                whole = _picked(whole, records)
                train, test = (whole, None) if holdout == 0 else files.training_and_test(whole, **share)
            else:
                train, test = files.training_and_test(data, **reading, **share)
                count = len(train.records)
            continued = test is not None and len(train.records) == len(test.records)
            warmup = None
        self._parts, self.options = (train, test), given
        self.n_records, self.continued, self.warmup = count, continued, warmup
        self._changed(os.fspath(data) if isinstance(data, os.PathLike) else data)

    def clear(self, why: str) -> None:
        """Hold no data, so that no cell goes on with the data that the user has just left."""
        self._why_empty, self.options, self.n_records = why, {}, 0
        self._changed(None)

    def _changed(self, data: Any) -> None:
        self.data = data
        for follower in list(self.followers):
            follower()

    def score(self, model: Model) -> Score | None:
        """A model's error on the held-out data, if there is any: in free run, or one step ahead if it is unstable.

        Parameters
        ----------
        model : Model

        Returns
        -------
        Score or None

        Examples
        --------
        >>> source = vk.widgets.choose_data("simulated-drive", interactive=False, plot=False)
        >>> rmse = source.score(vk.fit(source.train, vk.Kautz(0.9, -0.7, 4))).rmse
        """
        return None if self.test is None else model.score(self.test, self.warmup)

    def code(self) -> str:
        """The Python that gives `train` and `test`.

        Returns
        -------
        str

        Examples
        --------
        >>> source = vk.widgets.choose_data("simulated-drive", interactive=False, plot=False)
        >>> "simulated-drive" in source.code()
        True
        """
        if is_data_set(self.data) and not self.options:
            return f"train, test = vk.datasets.load({self.data!r})"
        source, note = repr(self.data), ""
        if not file_names(self.data) and not is_data_set(self.data):
            source, note = "data", "  # data: what you gave the notebook"
        if "records" in self.options or self.test is None:
            call = f"vk.widgets.choose_data({source}, read_options={self.options}, interactive=False, plot=False)"
            return f"train, test = {call}.parts{note}"
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"train, test = vk.files.training_and_test({source}{options}){note}"

    def __repr__(self) -> str:
        return "<Source: empty>" if self.data is None else f"<Source: {self.train}, held out {self.test}>"


def is_data_set(data: Any) -> bool:
    return isinstance(data, str) and data in datasets.NAMES


def file_names(data: Any) -> list[str]:
    """The paths that `data` consists of; none for a data set or a table in memory."""
    names = data if isinstance(data, list | tuple) else [data]
    if is_data_set(data) or not all(isinstance(name, str | os.PathLike) for name in names):
        return []
    return [os.fspath(name) for name in names]


def preview_of(data: Any, options: Mapping[str, Any]) -> files.Preview | None:
    """The columns of the first file, unless `data` is no file or its output is in another."""
    names = file_names(data)
    if not names or options.get("output_file") or not os.path.isfile(os.path.expanduser(names[0])):
        return None
    reading = {name: value for name, value in options.items() if name not in _NOT_FOR_PREVIEW}
    return files.preview(names[0], rows=5, **reading)


def column_keys(preview: files.Preview) -> list[str | int]:
    """A name says more in a line of Python than a number, but only one that is the file's own and unique."""
    names = preview.columns
    return [k if names.count(name) > 1 or name == f"column {k}" else name for k, name in enumerate(names)]


def columns_named(preview: files.Preview, keys: Any) -> list[int]:
    """The signals among `keys`, which are names or numbers."""
    given = {str(key).casefold() for key in as_list(keys)}
    own = column_keys(preview)  # a name that two columns share means neither
    return [k for k in preview.signals if given & {str(k), str(own[k]).casefold()}]


def with_other_columns(preview: files.Preview | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` with every signal but the output as an input, where they name no inputs."""
    if preview is None or as_list(options.get("inputs")):
        return dict(options)
    given = options.get("output")
    outputs = columns_named(preview, [preview.output, "y"] if given is None else given)
    if not outputs:
        return dict(options)
    keys = column_keys(preview)
    inputs = [keys[k] for k in preview.signals if k not in outputs]
    return {**options, "inputs": inputs, "output": keys[outputs[0]] if given is None else given}


def _reading(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in ("records", "holdout")}


def _whole(data: Any, reading: dict[str, Any]) -> Data:
    if file_names(data) or not isinstance(data, str | Data):
        return files.read(data, **reading)
    checked = files.training_and_test(data, **reading)[0]
    whole = data if isinstance(data, Data) else datasets.load_whole(data)
    return whole.with_inputs(checked.input_names).with_outputs(checked.output_names)


def _picked(data: Data, records: Sequence[int]) -> Data:
    chosen = [data.record(whole_number("A record's number", k)).records[0] for k in records]
    return data.with_records(chosen) if chosen else data
