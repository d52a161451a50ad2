"""Searches under rival explanations of the data: with or without feedback, and with or without a disturbance."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..data import Data, as_columns
from ..estimation.arrangement import arranged
from ..estimation.disturbance import Disturbance, undisturbed
from ..estimation.examination import input_notes
from ..estimation.experiment import Experiment
from ..model import Model
from . import settings
from .assembly import assembled
from .choices import Choices
from .closed_loop import ClosedLoop, closed_loop_of
from .fitter import Fitter, Stopped
from .job import Job
from .polynomial_models import unstable_model
from .runner import Runner
from .unexplained import spikes_in, unexplained, witnesses
from .watching import Watcher
from .workers import Task


@dataclass(frozen=True)
class Request:
    """What the caller of `identify` asked for, and the runner that does it."""

    runner: Runner
    choices: Choices
    closed_loop: bool | None
    references: list[int]
    robust: bool
    deadline: float
    callback: Callable[[Model], Any] | None


class Attempt(NamedTuple):
    """One search's model. Its `job` has the candidates, where they are open-loop fits."""

    model: Model
    job: Job | None


def explained(request: Request, data: Data, error_codes: Sequence[Disturbance]) -> Model:
    """Search; and if most of what the best model leaves is a disturbance, take that off and search again.

    A better model shows the disturbance better, so it is looked for afresh after each search.
    """
    runner, left_out, disturbances = request.runner, list(error_codes), error_codes
    attempt = plain = _attempt(request, data, disturbances)  # `plain` is the latest with no level taken off
    for _ in range(settings.MOST_SEARCHES - 1):
        try:
            runner.deadline = np.inf  # this is brief, and a model of spoilt data is no answer
            found = runner.run("looking for disturbances", _looks(attempt, undisturbed(data, left_out)))
            found = [own + new for own, new in zip(left_out, found, strict=True)]
            if all(map(Disturbance.is_like, disturbances, found, _errors(attempt.model))):
                break
            if found == left_out:  # the better model does not bear the level out
                return plain.model
            disturbances, left_out = found, [own.without_level() for own in found]
            attempt = _attempt(request, data, disturbances)
        except (Stopped, KeyboardInterrupt):
            return _interrupted(attempt.model)
        if disturbances == left_out:
            plain = attempt
        elif not any(map(_earns_its_place, disturbances, _errors(attempt.model), _errors(plain.model))):
            return plain.model
    return attempt.model


def _errors(model: Model) -> list[float]:
    return [own.findings.held_out_rmse or own.findings.training_rmse or 0.0 for own in model.targets]


def _earns_its_place(disturbance: Disturbance, error: float, before: float) -> bool:
    """Jumps must cut the error. A smooth drift need not, since a slow mode can imitate it closely."""
    if disturbance.jumps:
        return error * math.sqrt(settings.MATERIAL) < before
    return bool(disturbance.drift)


def _looks(attempt: Attempt, data: Data) -> list[Task]:
    """For each output, a task that finds its disturbance."""
    (model, job), tasks = attempt, list[Task]()
    for column, (name, own) in enumerate(model.outputs.items()):
        if job and (found := job.found.get((column,))):
            tasks.append(partial(unexplained, data=data.with_outputs([name]), witnesses=witnesses(found)))
        else:
            tasks.append(partial(_spikes, model=own, data=data.with_outputs([name])))
    return tasks


def _spikes(fitter: Fitter, model: Model, data: Data) -> Disturbance:
    """For a model that cannot be fitted again here. Under feedback the level belongs to its noise model."""
    y = as_columns(data.y)[:, 0]
    run = np.nanmedian(y) if model.is_unstable else np.concatenate(model.simulate_records(data))
    return spikes_in((y - run) / model.scaling.y_scale, data)


def _attempt(request: Request, measured: Data, disturbances: Sequence[Disturbance]) -> Attempt:
    runner, data, loop = request.runner, undisturbed(measured, disturbances), None
    runner.choices = request.choices
    if request.closed_loop is not False:
        try:
            loop = closed_loop_of(
                runner, data, bool(request.closed_loop), request.references, request.deadline
            )
        except Stopped:
            raise KeyboardInterrupt from None
    finish = partial(_with_findings, measured=measured, disturbances=disturbances, loop=loop)
    if loop and loop.is_sure:
        runner.choices = request.choices.under_feedback(loop.inputs)
        return Attempt(
            finish(_under_feedback(request, data.with_inputs(loop.inputs), loop, disturbances)), None
        )
    model, job = _searched(request, data, disturbances, ())
    return Attempt(finish(model), job)


def _searched(
    request: Request, data: Data, disturbances: Sequence[Disturbance], unbiased: Sequence[Any]
) -> tuple[Model, Job]:
    runner, whole = request.runner, arranged(Experiment.of(data))
    spreads = [(replace(own, jumps=()).spread, replace(own, drift=()).spread) for own in disturbances]
    drifts = (np.array(spreads) / whole.scaling.y_scale[:, None]) ** 2
    job = Job(runner, drifts, whole, request.robust, request.deadline, unbiased)
    assemble = partial(assembled, data, whole, robust=request.robust, closed_loop=bool(unbiased))

    def unfinished(cause: str) -> Model:
        return assemble(
            [], job.best_so_far(), None, notes=[f"{cause}: this is the best model found until then."]
        )

    if callback := request.callback:
        runner.watcher = Watcher(job, lambda: callback(unfinished("Taken during the search")))
    try:
        return assemble(*job.complete(), notes=[]), job
    except Stopped:
        return unfinished("Interrupted" if runner.interrupted.is_set() else "The time budget ran out"), job
    finally:
        runner.watcher = None


def _under_feedback(
    request: Request, data: Data, loop: ClosedLoop, disturbances: Sequence[Disturbance]
) -> Model:
    """An unstable output has its linear model. For the others, the search looks for more."""
    models = {
        name: unstable_model(data.with_outputs([name]), linear, request.runner.choices)
        for name, linear in zip(data.output_names, loop.models, strict=True)
        if linear.model.is_unstable
    }
    if stable := [column for column, name in enumerate(data.output_names) if name not in models]:
        own, unbiased = [disturbances[k] for k in stable], [loop.models[k] for k in stable]
        models |= _searched(request, data.with_outputs(stable), own, unbiased)[0].outputs
    return Model.joined([models[name] for name in data.output_names])


def _with_findings(
    model: Model, measured: Data, disturbances: Sequence[Disturbance], loop: ClosedLoop | None
) -> Model:
    """With what was found in the experiment: in the notes, and in the error to expect."""
    targets, weaknesses = [], input_notes(measured.with_inputs(list(model.input_names)))
    for column, (target, disturbance) in enumerate(zip(model.targets, disturbances, strict=True)):
        findings, doubt = target.findings, loop.doubt(column, target.findings) if loop else None
        notes = [
            *(
                loop.notes(column, model.outputs[target.name].ensemble.is_linear)
                if loop and loop.is_sure
                else ()
            ),
            *([doubt.note] if doubt else ()),
            *disturbance.notes(target.name, as_columns(measured.y)[:, column]),
            *weaknesses,
            *findings.notes,
        ]
        expected = findings.expected_rmse
        if expected:  # a level that has drifted will drift again
            expected = math.hypot(
                expected, doubt.rmse if doubt else 0.0, replace(disturbance, jumps=()).spread
            )
        findings = replace(findings, notes=tuple(notes), expected_rmse=expected, disturbance=disturbance)
        targets.append(replace(target, findings=findings))
    return replace(model, targets=tuple(targets))


def _interrupted(model: Model) -> Model:
    note = "Interrupted: this is the best model found until then."
    if note in model.findings.notes:
        return model
    findings = (replace(t.findings, notes=(*t.findings.notes, note)) for t in model.targets)
    return replace(
        model, targets=tuple(replace(t, findings=own) for t, own in zip(model.targets, findings, strict=True))
    )
