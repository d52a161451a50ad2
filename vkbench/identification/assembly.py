"""From the finalists to the model that `identify` returns, with its findings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data import Data, as_columns
from ..estimation.arrangement import Validation
from ..estimation.experiment import Experiment
from ..estimation.noise import mean_square
from ..model import Model
from ..model.contents import Target
from ..model.findings import Findings, Tried
from ..model.summary import describe
from ..model.training import scored_on
from ..systems.ensemble import Vote, blended
from ..systems.system import Structure
from .committee import Committee, Members
from .finalists import Finalist


def assembled(
    data: Data,
    whole: Experiment,
    finalists: Sequence[Finalist],
    committees: Sequence[Committee],
    validation: Validation | None,
    robust: bool,
    closed_loop: bool,
    notes: Sequence[str],
) -> Model:
    """`committees` has one for each output. With no `validation`, the search was cut short."""
    parts = list(dict.fromkeys(own for each in committees for _, own in each.members))
    targets = []
    for column, (name, (members, panel)) in enumerate(zip(data.output_names, committees, strict=True)):
        scale, known = float(whole.scaling.y_scale[column]), as_columns(data.y)[:, column]
        findings = Findings(
            data.label,
            int(np.count_nonzero(~np.isnan(known))),
            "identify" + " with minimum error entropy" * robust,
            expected_rmse=scale * math.sqrt(members[0][1].candidate.error),
            output_range=(float(np.nanmin(known)), float(np.nanmax(known))),
            validation=validation,
            searched=True,
            robust=robust,
            closed_loop=closed_loop,
        )
        if validation:
            findings = _with_errors(
                findings, column, members, panel, [f for f in finalists if column in f.columns], scale
            )
        findings = replace(
            findings,
            expected_rmse=findings.held_out_rmse or findings.expected_rmse,
            notes=(*notes, *_notes(data, whole, findings, members)),
        )
        votes = tuple(Vote(parts.index(own), own.columns.index(column), weight) for weight, own in members)
        targets.append(Target(name, votes, findings))
    signals = data.input_names, data.dt, whole.input_range, whole.scaling, whole.rest
    kept = tuple(own.part for own in parts)
    return scored_on(Model(*signals, tuple(targets), kept, data.decimation), data, lazily=False)


def _with_errors(
    findings: Findings,
    column: int,
    members: Members,
    panel: Members,
    finalists: Sequence[Finalist],
    scale: float,
) -> Findings:
    weights, says = ({own: weight for weight, own in group} for group in (members, panel))
    tried = [
        Tried(
            own.part.system.structure.value,
            describe(own.part.system) + "; learned prior" * own.candidate.is_learned,
            round(own.candidate.parameters),
            scale * math.sqrt(mean_square(own.residuals_of(column))),
            True,
            own is members[0][1],
            weights.get(own, 0.0),
            own.part,
            own.columns.index(column),
            says.get(own, 0.0),
        )
        for own in finalists
    ]

    def best(structure: Structure) -> float | None:
        return min(
            (own.held_out_rmse for own in tried if own.part and own.part.system.structure is structure),
            default=None,
        )

    together = blended(np.column_stack([own.residuals_of(column) for own in weights]), list(weights.values()))
    return replace(
        findings,
        held_out_rmse=scale * math.sqrt(mean_square(together)),
        linear_held_out_rmse=best(Structure.LINEAR),
        mean_held_out_rmse=best(Structure.CONSTANT),
        candidates=tuple(sorted(tried, key=lambda own: own.held_out_rmse)),
    )


def _notes(data: Data, whole: Experiment, findings: Findings, members: Members) -> list[str]:
    leader, notes = members[0][1], []
    systems = (own.part.system for _, own in members)
    used = {
        c.source for system in systems if system.structure is not Structure.CONSTANT for c in system.inputs
    }
    mean = findings.mean_held_out_rmse
    if not used:
        notes.append(
            "No candidate beats the mean of the output by more than chance, so the model is that mean."
        )
    elif mean and not findings.closed_loop and (findings.held_out_rmse or 0.0) >= mean:
        notes.append("This model does not beat the mean of the output on held-out data: do not rely on it.")
    elif dropped := [name for column, name in enumerate(data.input_names) if column not in used]:
        notes.append(f"Inputs dropped, since held-out error is no worse without them: {', '.join(dropped)}.")
    if leader.samples < 0.9 * whole.length:
        notes.append(f"The last fit used {leader.samples:,} of the samples.")
    if findings.validation:
        notes.append("The held-out blocks also chose this model, so check it on data of its own.")
        notes += ["Outliers are left out of the held-out errors."] * findings.robust
    return notes
