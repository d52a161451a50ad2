"""What the explorer computes: the model for a setting of its controls, on all the data or on an excerpt."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..data import Data, Record
from ..figures.time_series import FreeRun
from ..fitting import fit
from ..model import Model
from ..searching import Result, Search
from ..searching.pole_problem import PoleProblem
from ..systems.bases import Kautz
from .source import Source

_EXCERPT = 2000  # samples; a fit to so many keeps up with a slider
_SAMPLES_A_TERM = 4

Places = tuple[tuple[int, slice], ...]  # a record, and a stretch of it


@dataclass(frozen=True)
class Setting:
    b: float
    c: float
    size: int
    degree: int
    plain: bool

    @property
    def basis(self) -> Kautz:
        return Kautz(self.b, self.c, self.size)

    @property
    def criterion(self) -> str:
        """The one that measures this kind of model."""
        return "mse" if self.plain else "validation"


class Fitted(NamedTuple):
    setting: Setting
    model: Model
    training: FreeRun
    held_out: FreeRun

    @property
    def errors(self) -> dict[str, float]:
        """Free-run mean squared errors. Only the default model is validated on held-out training blocks."""
        blocks = self.model.findings.held_out_rmse
        return {
            "training_mse": self.training.score.mse,
            **({} if blocks is None else {"validation_mse": blocks * blocks}),
            "held_out_mse": self.held_out.score.mse,
        }


@dataclass(frozen=True, eq=False)
class Split:
    """Training and held-out data. An excerpt also knows its `places` in the whole."""

    train: Data
    test: Data
    warmup: int
    continued: bool
    places: tuple[Places, Places] | None = None
    _latest: list[Fitted] = field(default_factory=list, init=False)

    def fitted(self, setting: Setting) -> Fitted:
        for known in self._latest[:]:
            if known.setting == setting:
                return known
        model = fit(self.train, setting.basis, setting.degree, plain=setting.plain)
        after = self.train if self.continued else None
        held_out = FreeRun.of(model, self.test, 0 if self.continued else self.warmup, after)
        self._latest[:] = [fitted := Fitted(setting, model, FreeRun.of(model, self.train), held_out)]
        return fitted

    def problems(self, setting: Setting) -> tuple[dict[str, PoleProblem], str]:
        """The pole problem for each criterion that this data can bear, and why one is missing."""
        problems, remark = {}, ""
        for criterion, kind in (("mse", "training"), ("validation", "held-out")):
            try:
                problems[criterion] = PoleProblem(self.train, setting.size, setting.degree, criterion)
            except ValueError as error:
                remark = f"No {kind} surface. {error}"
        return problems, remark

    def excerpt(self, setting: Setting) -> Split:
        """A part that is quick to fit, or this very split if it is short or no part will do."""
        terms = math.comb(setting.size * self.train.n_inputs + setting.degree, setting.degree)
        samples = max(_EXCERPT, _SAMPLES_A_TERM * terms)
        if len(self.train) <= 1.5 * samples:
            return self
        records = self.train.records
        chosen: list[tuple[int, slice]] = []
        for k in sorted(range(len(records)), key=lambda k: -len(records[k].y)):
            if (room := samples - sum(part.stop - part.start for _, part in chosen)) > samples // 10:
                chosen.append((k, _lively_stretch(records[k], min(room, len(records[k].y)))))
        partners = [k for k, _ in chosen] if self.continued else range(len(self.test.records))[: len(chosen)]
        first = slice(0, max(samples // 4 // len(partners), 2 * self.warmup))
        places = tuple(chosen), tuple((k, first) for k in partners)
        train, test = _cut(self.train, places[0]), _cut(self.test, places[1])
        known = [int(np.isfinite(y).sum()) for y in (train.y, test.records[0].y[self.warmup :])]
        if not np.ptp(train.u, axis=0).all() or known[0] < samples // 2 or not known[1]:
            return self
        continued = self.continued and all(part.stop == len(records[k].y) for k, part in chosen)
        return replace(self, train=train, test=test, continued=continued, places=places)

    def view_of(self, whole: Fitted) -> list[FreeRun]:
        """This excerpt's stretches of runs over all the data, with the errors of the whole."""
        assert self.places is not None
        parts = zip((self.train, self.test), (whole.training, whole.held_out), self.places, strict=True)
        return [
            FreeRun(data, [run.outputs[k][part] for k, part in places], run.score)
            for data, run, places in parts
        ]


def _cut(data: Data, places: Places) -> Data:
    return data.with_records((data.records[k].u[part], data.records[k].y[part]) for k, part in places)


def _lively_stretch(record: Record, length: int) -> slice:
    """The record's end, which the held-out data may continue, unless the plant is much livelier elsewhere."""
    starts = np.linspace(0, len(record.y) - length, 24).astype(int).tolist()
    stretches = [slice(start, start + length) for start in starts]
    liveliness = [record.u[part].std(axis=0).prod() * np.isfinite(record.y[part]).sum() for part in stretches]
    return stretches[-1 if liveliness[-1] > max(liveliness) / 2 else int(np.argmax(liveliness))]


class Exploration:
    """The explorer's current setting, and the model that it gives on all the training data.

    `result` is that of the last search, or None.
    """

    def __init__(self, source: Source, setting: Setting) -> None:
        self.source, self.setting = source, setting
        self.result: Result | None = None
        self._split: Split | None = None

    @property
    def split(self) -> Split:
        source = self.source
        if source.test is None:
            raise ValueError("The explorer needs held-out data.")
        if self._split is None or self._split.train is not source.train:
            self._split = Split(source.train, source.test, source.warmup, source.continued)
        return self._split

    @property
    def model(self) -> Model:
        return self.split.fitted(self.setting).model

    @property
    def errors(self) -> dict[str, float]:
        return self.split.fitted(self.setting).errors

    @property
    def code(self) -> str:
        """A script that gives the same model and the same held-out error."""
        return self.code_for(self.setting)

    def code_for(self, setting: Setting) -> str:
        start = "after=train" if self.source.continued else f"warmup={self.source.warmup}"
        return (
            f"import vkbench as vk\n\n{self.source.code()}\n"
            f"basis = vk.{setting.basis!r}\n"
            f"model = vk.fit(train, basis, degree={setting.degree}{', plain=True' * setting.plain})\n"
            f"held_out = model.score(test, {start})\n"
        )

    def search(self, method: str, region: str, seed: int) -> Search:
        """A search from the current poles, for the current kind of model, on the training data alone."""
        now = self.setting
        return Search(self.split.train, now.size, now.degree, method, now.basis, now.criterion, region, seed)

    def __repr__(self) -> str:
        return f"<Explorer at {self.setting.basis}, degree {self.setting.degree}>"
