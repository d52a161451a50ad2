"""`verdict`: what a user should know first of an identified model, in a few lines."""

import html
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..analysis import NotApplicable, check_experiment, residual_tests
from ..data import Data
from ..drawing.style import GREEN, ORANGE, RED
from ..estimation.examination import input_notes
from ..estimation.excerpts import excerpt_of
from ..model import Model
from ..model.matching import matching
from ..model.prediction import steps_for
from ..model.score import Score, kind_of
from ..model.trust import excess
from ..systems.system import Structure
from .source import Source

_GOOD_FIT, _USABLE_FIT = 80.0, 50.0  # percent; at 50 the error is half the output's own spread
_NEARLY_EXACT = 99.0  # percent; beyond it a ratio of two tiny errors means nothing
_SURPRISE = 2.0  # a test error this many times that on the held-out blocks was not foreseen
_WORTH_IT = 0.9  # a nonlinear model earns its terms below this share of the linear model's error
_EXTRAPOLATED = 0.2  # of the training range; fresh data of the same kind strays less far beyond it
_FEW_SAMPLES = 50
_MOST_LIMITS = 4
_TESTED_SAMPLES, _TESTED_RECORDS = 20_000, 20  # enough for residual tests, and quick

_IN_WORDS = {
    Structure.CONSTANT: "the output's mean, whatever the input",
    Structure.LINEAR: "a linear filter",
    Structure.STATIC: "a curve without memory",
    Structure.WIENER: "a linear filter, and then a curve",
    Structure.PARALLEL_WIENER: "several linear filters, and then a curve of them all",
    Structure.HAMMERSTEIN: "a curve, and then a linear filter",
    Structure.WIENER_HAMMERSTEIN: "a curve between two linear filters",
    Structure.VOLTERRA: "a polynomial of the filtered inputs",
    Structure.ARX: "a weighted sum of the inputs and of its own past outputs",
    Structure.NARX: "a polynomial of the inputs and of its own past outputs",
    Structure.STATE_SPACE: "hidden states that the inputs drive",
}


class _Limit(NamedTuple):
    """A reason for doubt, and what would remove it."""

    reason: str
    remedy: str = ""


_MISSES_INPUT = _Limit(
    "The one-step error still depends on earlier inputs, so the model misses something.",
    "Log a run with larger changes of set point, and identify again with the structure left open.",
)
_IN_OPEN_LOOP = "Use it with model.simulate(u), and check it on a new experiment."
_IN_CLOSED_LOOP = (
    "Use it with model.predict(data, steps), or design a controller on vk.analysis.linearised(model). "
    "Check it on a run with larger changes of set point, or under another controller."
)


class _Evidence(NamedTuple):
    """What there is on one output. `one_step` is only there for a closed loop."""

    model: Model
    train: Data
    test: Data | None
    score: Score | None
    linear: Score | None
    one_step: Score | None

    @property
    def is_disturbed(self) -> bool:
        """Whether the fit cannot judge the model: in closed loop a right one's free run may be poor, or diverge."""
        if not (self.score and self.one_step) or math.isnan(self.score.fit):
            return False
        return self.score.steps is not None or self.score.fit < _GOOD_FIT


class _Judgement(NamedTuple):
    headline: str
    colour: str
    lines: dict[str, str]


@dataclass(frozen=True, repr=False)
class Verdict:
    """The errors on the held-out data, or None without any.

    `score` and `linear_score` are in free run, or one step ahead if the model is unstable. `one_step_score` is only
    there for a closed loop.
    """

    score: Score | None
    linear_score: Score | None
    one_step_score: Score | None
    _judgements: list[_Judgement]
    _saved: str

    @property
    def columns(self) -> dict[str, float]:
        """The errors under names for `vk.report.record`. Of several outputs, each has its own too."""
        columns = {}
        scores = {"": self.score, "linear_": self.linear_score, "one_step_": self.one_step_score}
        for prefix, score in scores.items():
            own = score.outputs if score and len(score.outputs) > 1 else {}
            for ending, part in {"": score, **{f" {name}": part for name, part in own.items()}}.items():
                if part is not None:
                    columns[f"{prefix}test_rmse{ending}"] = part.rmse
                    columns[f"{prefix}test_fit_percent{ending}"] = part.fit
        return {name: value for name, value in columns.items() if not math.isnan(value)}

    def __repr__(self) -> str:
        parts = [
            "\n".join([j.headline, *(f"{k}: {v}" for k, v in j.lines.items())]) for j in self._judgements
        ]
        return "\n\n".join([*parts, self._saved]).strip()

    def _repr_html_(self) -> str:
        parts = []
        for headline, colour, lines in self._judgements:
            body = "".join(f"<div><b>{name}.</b> {html.escape(line)}</div>" for name, line in lines.items())
            title = f'<h3 style="margin: 0 0 4px">{html.escape(headline)}</h3>'
            look = f"border-left: 4px solid {colour}; padding: 2px 12px; margin-bottom: 8px"
            parts.append(f'<div style="{look}">{title}{body}</div>')
        return f'<div class="tex2jax_ignore mathjax_ignore vk-verdict">{"".join(parts)}{html.escape(self._saved)}</div>'


def verdict(
    model: Model, source: Source, linear: Model | None = None, saved: str | os.PathLike[str] | None = None
) -> Verdict:
    """For each output: the model in words, its error on the held-out data, what limits trust, and what to do next.

    Parameters
    ----------
    model : Model
        Fitted to ``source.train``.
    source : the result of `choose_data`
    linear : Model, optional
        A linear model of the same data, to set beside it.
    saved : path, optional
        Where the model is saved.

    Returns
    -------
    Verdict
        It prints and displays itself. `score` and `linear_score` are the errors, and `columns` names them for a batch.

    Examples
    --------
    >>> source = vk.widgets.choose_data("simulated-drive", interactive=False, plot=False)
    >>> found = vk.widgets.verdict(vk.fit(source.train, vk.Kautz(0.9, -0.6, 8)), source)
    >>> found.score.fit > 0
    True
    """
    score, linear_score, one_step = source.score(model), None, None
    if score and (test := source.test):
        warmup = model.warmup_for(test, source.warmup)  # so that all are of the same samples
        linear_score = linear.score(test, warmup, steps=score.steps) if linear else None
        one_step = model.score(test, warmup, steps=1) if model.findings.closed_loop else None
    judgements = [
        _judged(
            _Evidence(
                own,
                matching(own, source.train.with_outputs(name)),
                source.test and matching(own, source.test.with_outputs(name)),
                *(whole and whole.outputs[name] for whole in (score, linear_score, one_step)),
            )
        )
        for name, own in model.outputs.items()
    ]
    where = f"The model is saved as {os.fspath(saved)}; vk.load_model reads it back." if saved else ""
    return Verdict(score, linear_score, one_step, judgements, where)


def _judged(evidence: _Evidence) -> _Judgement:
    model, train, _, score, _, _ = evidence
    name = model.output_name
    if not np.ptp(train.y[~np.isnan(train.y)]):
        remedy = "Check that the right column is the output, and that its sensor worked."
        return _Judgement(
            f"There is nothing to model: {name} is constant in {train.label}", RED, {"Next": remedy}
        )
    limits = list(_limits(evidence))
    if score is None or math.isnan(score.fit):
        grade, colour = "An untested", ORANGE
    elif evidence.is_disturbed:
        grade, colour = "A rough" if _MISSES_INPUT in limits else "A plausible", ORANGE
    elif score.fit < _USABLE_FIT:
        grade, colour = "A poor", RED
    else:
        grade, colour = (
            ("A good", ORANGE if limits else GREEN) if score.fit >= _GOOD_FIT else ("A rough", ORANGE)
        )
    remedies = [limit.remedy for limit in limits if limit.remedy]
    if colour == RED:
        remedies[0] = f"Do not rely on it. {remedies[0]}"
    lines = {
        "The model": _in_words(model),
        "Its error": _errors(evidence),
        "Trust": " ".join([*(limit.reason for limit in limits[:_MOST_LIMITS]), _range(model)]),
        "Next": remedies[0] if remedies else _IN_CLOSED_LOOP if model.findings.closed_loop else _IN_OPEN_LOOP,
    }
    return _Judgement(f"{grade} model of {name} in {train.label}", colour, lines)


def _in_words(model: Model) -> str:
    structure, count = model.structure, len(model.members)
    words = f"{structure[0].upper()}{structure[1:]}, from {', '.join(model.used_inputs)}: "
    words += f"{_IN_WORDS[model.system.structure]}."
    if idle := [name for name in model.input_names if name not in model.used_inputs]:
        words += f" It does as well without {', '.join(idle)}."
    if model.findings.closed_loop:
        words += " The loop was closed, so it was fitted by prediction error."
    if model.is_unstable:
        words += " It is unstable without a controller, and has no free run."
    return words + f" It leads a committee of {count} models, whose outputs are combined." * (count > 1)


def _errors(evidence: _Evidence) -> str:
    model, _, _, score, linear, one_step = evidence

    def figures(score: Score) -> str:
        return f"{score.rmse:.3g}" + f" (fit {score.fit:.1f}%)" * (not math.isnan(score.fit))

    if score is None:
        blocks, kind = model.findings.held_out_rmse, kind_of(steps_for(model, None))
        own = f" On held-out blocks of the training data the {kind} RMSE is {blocks:.3g}." if blocks else ""
        return f"No data was kept aside.{own}"
    beside = f", against {figures(linear)} for the best linear model" if linear else ""
    if linear and linear.kind != score.kind:
        beside += f" ({linear.kind})"
    words = f"{score.kind.capitalize()} RMSE {figures(score)} on {score.samples:,} held-out samples"
    words += f" that chose nothing{beside}."
    if one_step and score.steps is None:
        words += f" One-step RMSE {figures(one_step)}."
        words += (
            " The free run lacks the disturbances that the controller answered, so a right model's can be poor too."
            * evidence.is_disturbed
        )
    return words


def _range(model: Model) -> str:
    spans = zip(model.input_names, *model.input_range, strict=True)
    seen = [f"{name} from {low:.3g} to {high:.3g}" for name, low, high in spans if name in model.used_inputs]
    return f"It has seen only {', '.join(seen)}."


def _limits(evidence: _Evidence) -> Iterator[_Limit]:
    """The gravest first."""
    model, train, test, score, _, _ = evidence
    if model.findings.expected_rmse and not model.findings.validation:
        yield _Limit("The search was cut short.", "Run it again, with more time.")
    if test is None or score is None:
        yield _Limit(
            "The blocks also chose the model, so that error is optimistic.",
            "Hold out some data, and run again.",
        )
    else:
        yield from _limits_from_the_test(evidence, test, score)
    disturbances = model.findings.disturbance
    faults = disturbances.notes(model.output_name, train.y) if disturbances.samples == len(train) else []
    faults += input_notes(train)
    try:
        faults += [f"{c.signal}: {c.verdict}" for c in check_experiment(train, model).warnings]
    except NotApplicable as fault:
        faults.append(str(fault))
    yield from (_Limit(fault, "Mend the experiment as said above, and identify again.") for fault in faults)


def _limits_under_feedback(model: Model, train: Data, one_step: Score) -> Iterator[_Limit]:
    """What is left to judge by where the fit cannot: the one-step error, which owes nothing to earlier inputs."""
    train = excerpt_of(train, _TESTED_SAMPLES, _TESTED_RECORDS)
    yield from _surprise(one_step, model.score(train, steps=1).rmse, "one-step error", "the training data")
    # The held-out part has too few changes of set point for these tests to find much.
    with suppress(NotApplicable):
        if residual_tests(model, train, held_out=False).follows_input:
            yield _MISSES_INPUT
    yield _Limit("Data from the same loop is only a weak test of the plant's gain.")


def _surprise(score: Score, foreseen: float | None, error: str, where: str) -> Iterator[_Limit]:
    if foreseen and score.rmse > _SURPRISE * foreseen and score.fit < _NEARLY_EXACT:
        yield _Limit(
            f"The {error} is {score.rmse / foreseen:.1f} times that on {where}.",
            "Look for what differs in the shaded part: a drift, a disturbance or another operating point.",
        )


def _limits_from_the_test(evidence: _Evidence, test: Data, score: Score) -> Iterator[_Limit]:
    model = evidence.model
    furthest = max(excess(model, u)[1] for u, _ in test.records)
    if math.isnan(score.fit):
        yield _Limit(
            "The held-out output is constant, so it tests little.",
            "Hold out a part in which the plant moves.",
        )
    if furthest > _EXTRAPOLATED:
        yield _Limit(
            f"The held-out inputs go beyond the training range, by up to {furthest:.0%} of it.",
            "Train on an experiment that covers all the inputs that you need.",
        )
    if evidence.one_step and evidence.is_disturbed:
        yield from _limits_under_feedback(model, evidence.train, evidence.one_step)
    else:
        yield from _limits_from_the_fit(model, score, evidence.linear)
    if score.samples < _FEW_SAMPLES:
        yield _Limit("So few held-out samples make the error uncertain.", "Record a longer experiment.")


def _limits_from_the_fit(model: Model, score: Score, linear: Score | None) -> Iterator[_Limit]:
    yield from _surprise(score, model.findings.held_out_rmse, "error", "held-out blocks of the training data")
    if score.fit < _USABLE_FIT:
        yield _Limit(
            "It does no better than the output's mean."
            if score.fit <= 0
            else "Much of the output is left unexplained.",
            "Look for a missing input or a noisy sensor, or excite the plant more strongly.",
        )
    elif linear and not model.ensemble.is_linear and score.rmse > _WORTH_IT * linear.rmse:
        yield _Limit(
            "The linear model does about as well, or better.", 'Consider it: set structure = "linear".'
        )
