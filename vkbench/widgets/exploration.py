"""What the explorer computes: the model for a setting of its controls, on all the data or on an excerpt."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..data import Data, one_output
from ..estimation.excerpts import Place, excerpt
from ..figures.time_series import ScoredRun
from ..model import Model
from ..searching import Result, Search
from ..searching.pole_problem import PoleProblem
from .saving import free_path, model_path
from .setting import Setting
from .source import Source

_EXCERPT = 2000  # samples; a fit to so many keeps up with a slider
_SAMPLES_A_TERM = 4
_MOST_STRETCHES = 20


class Fitted(NamedTuple):
    """`runs` has the free run on the training data and, if there is test data, on that."""

    setting: Setting
    model: Model
    runs: list[ScoredRun]

    @property
    def errors(self) -> dict[str, float]:
        """Free-run mean squared errors. Only the default model is validated on held-out training blocks."""
        blocks = self.model.findings.held_out_rmse
        training, *test = (run.score.mse for run in self.runs)
        return {
            "training_mse": training,
            **({} if blocks is None else {"validation_mse": blocks * blocks}),
            **({"held_out_mse": test[0]} if test else {}),
        }


@dataclass(frozen=True, eq=False)
class Split:
    """Training data, and held-out data if there is any. An excerpt also knows its `places` in each."""

    train: Data
    test: Data | None
    warmup: int | None
    continued: bool
    places: list[list[Place]] | None = None
    _latest: list[Fitted] = field(default_factory=list, init=False)

    def fit(self, setting: Setting, hurried: bool = False) -> Fitted:
        """In a hurry, the test run of an excerpt begins at rest, and so does one that continues the training run.

        That differs only for a basis that outlasts the warm-up or the record. A state takes long to find.
        """
        model = setting.fit(self.train)
        runs = [ScoredRun.of(model, self.train, 0)]
        if self.test is None:
            return Fitted(setting, model, runs)
        if hurried and self.places is not None:
            warmup = model.warmup_for(self.test, self.warmup)
            runs.append(ScoredRun.scored(self.test, model.simulate_records(self.test), warmup))
        elif not self.continued:
            runs.append(ScoredRun.of(model, self.test, self.warmup))
        elif hurried:
            pairs = zip(self.train.records, self.test.records, strict=True)
            outputs = [
                model.stream().advance(np.vstack([before.u, own.u]))[len(before.u) :] for before, own in pairs
            ]
            runs.append(ScoredRun.scored(self.test, outputs))
        else:
            runs.append(ScoredRun.of(model, self.test, after=self.train))
        return Fitted(setting, model, runs)

    def fitted(self, setting: Setting) -> Fitted:
        """The same as `fit`, but the latest is not computed again."""
        for known in self._latest[:]:
            if known.setting == setting:
                return known
        self._latest[:] = [fitted := self.fit(setting)]
        return fitted

    def problems(self, setting: Setting, section: int) -> tuple[dict[str, PoleProblem], str]:
        """The problem of one section for each criterion that this data can bear, and why one is missing."""
        problems, remark, poles = {}, "", setting.poles
        for criterion, kind in (("mse", "training"), ("validation", "held-out")):
            try:
                problem = PoleProblem(
                    self.train, setting.size, setting.degree, criterion, poles=poles, delay=setting.delay
                )
                problems[criterion] = problem.along(poles, section)
            except ValueError as error:
                remark = f"No {kind} surface. {error}"
        return problems, remark

    def excerpt(self, setting: Setting) -> Split:
        """A part that is quick to fit, or this very split if it is short or no part will do."""
        terms = math.comb(setting.size * self.train.n_inputs + setting.degree, setting.degree)
        samples = max(_EXCERPT, _SAMPLES_A_TERM * terms)
        if len(self.train) <= 1.5 * samples:
            return self
        # Each stretch has an initial state to estimate, so a single record gives a single stretch.
        most = min(len(self.train.records), _MOST_STRETCHES)
        places = [excerpt(self.train.records, samples, most, setting.delay)]
        train, test = _cut(self.train, places[0]), None
        if not np.ptp(train.u, axis=0).all() or np.isfinite(train.y).sum() < samples // 2:
            return self
        if self.test is not None:
            places.append(excerpt(self.test.records, samples // 4, 1, max(self.warmup or 0, setting.delay)))
            test = _cut(self.test, places[1])
            if np.isnan(test.y[len(test) // 2 :]).all():
                return self
        return replace(self, train=train, test=test, continued=False, places=places)

    def view_of(self, whole: Fitted) -> list[ScoredRun]:
        """This excerpt's stretches of runs over all the data, with the errors of the whole."""
        assert self.places is not None
        return [
            ScoredRun(_cut(run.data, places), [run.outputs[k][part] for k, part in places], run.score)
            for run, places in zip(whole.runs, self.places, strict=True)
        ]


def _cut(data: Data, places: list[Place]) -> Data:
    return data.with_records((data.records[k].u[part], data.records[k].y[part]) for k, part in places)


class Exploration:
    """The explorer's current setting, and the model that it gives on all the training data.

    `result` is that of the last search, or None. `output` chooses among several.
    """

    def __init__(self, source: Source, setting: Setting, output: str | int | None = None) -> None:
        self.source, self.setting, self.output = source, setting, output
        self.result: Result | None = None
        self._split: tuple[tuple[Data, str | int | None], Split] | None = None

    @property
    def split(self) -> Split:
        source, output = self.source, self.output
        if self._split is None or self._split[0] != (source.train, output):
            train = one_output(source.train, output, "The explorer")
            test = source.test and one_output(source.test, output, "The explorer")
            self._split = (source.train, output), Split(train, test, source.warmup, source.continued)
        return self._split[1]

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
        source, split = self.source, self.split
        lines = ["import vkbench as vk\n", source.code()]
        if source.train.n_outputs > 1:
            parts = ["train"] if split.test is None else ["train", "test"]
            lines += [f"{part} = {part}.with_outputs({split.train.output_name!r})" for part in parts]
        lines.append(setting.code())
        if split.test is not None:
            start = (
                ", after=train"
                if split.continued
                else f", warmup={split.warmup}" * (split.warmup is not None)
            )
            lines.append(f"held_out = model.score(test{start})")
        return "\n".join(lines) + "\n"

    def save(self) -> Path:
        """Save the model in the folder of models under a new name, and return its path.

        Returns
        -------
        Path

        Examples
        --------
        >>> explorer = vk.widgets.explore(size=2, method=None, interactive=False)  # doctest: +ELLIPSIS
        Figure(...
        >>> vk.load_model(explorer.save()).basis.size
        2
        """
        setting = self.setting
        model = self.split.fitted(setting).model
        model.save(path := free_path(model_path(model, setting.label), lambda _: False))
        return path

    def search(self, method: str, region: str, seed: int) -> Search:
        """A search from the current poles, for the current kind of model, on the training data alone."""
        now, poles = self.setting, self.setting.poles
        return Search(
            self.split.train,
            now.size,
            now.degree,
            method,
            poles.bases,
            now.criterion,
            region,
            seed,
            basis=poles.kind,
            per_order=bool(poles.orders),
            delay=now.delay,
        )

    def __repr__(self) -> str:
        return f"<Explorer at {self.setting.poles}, degree {self.setting.degree}>"
