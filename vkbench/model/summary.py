"""A model in words: its structure, poles, errors and candidates, as plain values, text and HTML."""

from __future__ import annotations

import cmath
import html
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..systems.bases import Basis, Kautz, Laguerre
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.steady import SAME_POLE, distinct_modes, eigenvalues, linearised
from ..systems.system import System
from .contents import Contents
from .equilibrium import equilibrium
from .findings import Findings

Table = tuple[str, list[str], list[list[str]]]  # caption, headings, rows

_MODES_SHOWN, _CANDIDATES_SHOWN = 4, 4  # so that the summary fits on half a screen
_FINDINGS = (
    "data",
    "samples",
    "method",
    "training_rmse",
    "held_out_rmse",
    "linear_held_out_rmse",
    "mean_held_out_rmse",
    "closed_loop",
    "unstable",
)
_TRIED = ("structure", "description", "parameters", "held_out_rmse", "finalist", "chosen", "weight")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def describe_basis(basis: Basis | None) -> str:
    if basis is None:
        return "no filter"
    if isinstance(basis, Laguerre) and basis.pole == 0:
        return f"{basis.size} lag{'s' * (basis.size > 1)}"
    return f"{type(basis).__name__ if isinstance(basis, Kautz | Laguerre) else 'GOBF'} of size {basis.size}"


def describe_static_map(system: System) -> str:
    if isinstance(system, StateSpace):
        smooth, sharp = system.n_units - system.sharp, system.sharp
        units = [_counted(smooth, "smooth unit")] * (smooth > 0) + [_counted(sharp, "sharp limit")] * (
            sharp > 0
        )
        return " and ".join(units) or "linear"
    assert isinstance(system, Series)
    monomials = system.monomials
    if system.spline:
        return f"cubic spline with {system.n_knots} coefficients" + " and a linear branch" * (
            monomials.n_variables > 1
        )
    rank = f", rank {system.rank}" if system.is_low_rank else ""
    return f"degree {monomials.degree}{rank}, {_counted(len(monomials), 'term')}"


def describe(system: System) -> str:
    """One line, for a table of candidates."""
    if isinstance(system, StateSpace):
        delays = [str(channel.delay) for channel in system.channels]
        parts = [_counted(system.order, "state") + f", delay {' | '.join(delays)}" * (system.delay > 0)]
        parts += [f"shared by {len(system.limits)} outputs"] * (len(system.limits) > 1)
        order = max(integrator.order for integrator in system.integrators)
        parts += [describe_static_map(system), *([], ["integrator"], ["double integrator"])[order]]
        return "; ".join(parts + ["saturation"] * any(system.limits))
    assert isinstance(system, Series)
    inputs = [
        describe_basis(c.basis)
        + f", delay {c.delay}" * (c.delay > 0)
        + ", feedthrough" * bool(c.feedthrough and c.basis)
        for c in system.inputs
    ]
    alike = len(inputs) > 1 and len(set(inputs)) == 1
    parts = [f"{len(inputs)} inputs, each {inputs[0]}" if alike else " | ".join(inputs)]
    parts.append(describe_static_map(system))
    parts += [f"feedback: {describe_basis(system.feedback.basis)}"] if system.feedback else []
    parts += [f"output: {describe_basis(system.output.basis)}"] if system.output else []
    return "; ".join(parts + ["saturation"] * system.saturates)


def channel_name(model: Contents, channel: Channel) -> str:
    special = {FEEDBACK: f"past {model.output_name}", STATIC_MAP: "output filter"}
    return special[channel.source] if channel.source < 0 else model.input_names[channel.source]


def pole_rows(poles: Iterable[complex], dt: float | None) -> list[dict[str, float]]:
    """Each pole of the upper half plane, with the natural frequency and damping of s = ln(pole) / dt."""
    rows = []
    for pole in map(complex, poles):
        if pole.imag >= 0 and pole != 0:
            s = cmath.log(pole)
            rows.append(
                {
                    "real": pole.real,
                    "imag": pole.imag,
                    "frequency": abs(s) / (dt or 1.0),
                    "damping": -s.real / abs(s) if s else 1.0,
                }
            )
    return rows


def leader_modes(model: Contents) -> np.ndarray:
    """Of the leader, linearised where the plant worked. An integrator is none: the description names it."""
    leader, system = model.members[0][1], model.system
    if system.is_linear and not system.has_loop:
        return distinct_modes(system.poles)[0]
    point = equilibrium(leader, None)
    linear = linearised(system.form, leader.scaling.inputs(point.levels), point.parts[leader.leader].state)[0]
    poles = distinct_modes(eigenvalues(linear.a) if np.isfinite(linear.a).all() else np.empty(0))[0]
    return poles[np.abs(poles - 1) > SAME_POLE]


def as_dict(model: Contents) -> dict[str, Any]:
    if len(model.targets) > 1:
        outputs = {name: as_dict(own) for name, own in model.outputs.items()}
        whole = {"output": model.output_name, "used_inputs": list(model.used_inputs), "outputs": outputs}
        return outputs[model.output_names[0]] | whole
    findings = model.findings
    return {
        "structure": model.structure,
        "description": describe(model.system),
        "inputs": list(model.input_names),
        "used_inputs": list(model.used_inputs),
        "output": model.output_name,
        "dt": model.dt,
        "degree": model.degree,
        "terms": model.n_terms,
        "frequency_unit": "rad/s" if model.dt else "rad/sample",
        "channels": [
            {
                "signal": channel_name(model, channel),
                "basis": describe_basis(channel.basis),
                "size": channel.basis.size if channel.basis else 0,
                "delay": channel.delay,
                "feedthrough": channel.feedthrough,
                "poles": pole_rows(channel.basis.poles if channel.basis else (), model.dt),
            }
            for channel in model.system.channels
        ],
        "modes": pole_rows(leader_modes(model), model.dt),
        "members": [
            {"weight": weight, "structure": member.structure, "description": describe(member.system)}
            for weight, member in model.members
        ],
        "warmup": model.warmup,
        **{name: getattr(findings, name) for name in _FINDINGS},
        "candidates": [{name: getattr(tried, name) for name in _TRIED} for tried in findings.candidates],
        "notes": list(findings.notes),
    }


def _pole_cells(pole: dict[str, float]) -> list[str]:
    place = f"{pole['real']:.4f}" + f" ± {pole['imag']:.4f}j" * (pole["imag"] > 0)
    return [place, f"{pole['frequency']:.4g}", f"{pole['damping']:.3f}"]


def _parts(model: Contents) -> tuple[str, list[str], list[Table]]:
    facts, findings, count = as_dict(model), model.findings, len(model.members)
    signals = f"of {model.output_name} from {', '.join(model.used_inputs)}"
    title = f"{model.structure[0].upper()}{model.structure[1:]} model {signals}"
    if count > 1:
        title = f"Committee of {count}, led by a {model.structure} model, {signals}"
    lines = [
        *findings.notes,
        f"Fitted to {findings.samples:,} samples of {findings.data} by {findings.method}.",
        f"{'Leader' if count > 1 else 'Structure'}: {describe(model.system)}.",
    ]
    # The poles of a series without a loop are those of its filters, where they were chosen or given.
    shows_filters = isinstance(model.system, Series) and not model.system.has_loop and not findings.validation
    tables = [
        _filters(facts) if shows_filters else _modes(facts, count > 1),
        _errors(findings),
        _candidates(findings),
    ]
    return title, lines, [table for table in tables if table[2]]


def _filters(facts: dict[str, Any]) -> Table:
    rows, headings = [], ["signal", "basis", "delay", "feedthrough"]
    if any(channel["poles"] for channel in facts["channels"]):
        headings += ["pole", facts["frequency_unit"], "damping"]
    for channel in facts["channels"]:
        wiring = [
            channel["signal"],
            channel["basis"],
            str(channel["delay"]),
            "yes" if channel["feedthrough"] else "no",
        ]
        for number, pole in enumerate(channel["poles"] or [None]):
            rows.append((wiring if number == 0 else [""] * 4) + (_pole_cells(pole) if pole else [""] * 3))
    return "Filters", headings, [row[: len(headings)] for row in rows]


def _modes(facts: dict[str, Any], is_committee: bool) -> Table:
    modes, caption = facts["modes"], "Modes of the leader" if is_committee else "Modes"
    if facts["degree"] > 1:
        caption += ", linearised where the plant worked"
    if len(modes) > _MODES_SHOWN:
        caption += f": the slowest {_MODES_SHOWN} of {len(modes)}"
    return caption, ["pole", facts["frequency_unit"], "damping"], list(map(_pole_cells, modes[:_MODES_SHOWN]))


def _errors(findings: Findings) -> Table:
    errors = {
        "training": findings.training_rmse,
        "held-out": findings.held_out_rmse,
        "best linear model, held-out": findings.linear_held_out_rmse,
        "the mean, held-out": findings.mean_held_out_rmse,
    }
    known = {name: f"{value:.4g}" for name, value in errors.items() if value is not None}
    caption = "One-step error (RMSE)" if findings.unstable else "Free-run error (RMSE)"
    return caption, list(known), [list(known.values())] if known else []


def _candidates(findings: Findings) -> Table:
    """The leader, and then the best of the others."""
    shown = sorted(findings.candidates, key=lambda tried: (not tried.chosen, tried.held_out_rmse))
    caption = "Candidates"
    if len(shown) > _CANDIDATES_SHOWN:
        caption += f": {_CANDIDATES_SHOWN} of the {len(shown)} in model.summary()"
    rows = [
        [
            f"{tried.weight:.0%}" if tried.weight else "",
            tried.structure,
            f"{tried.held_out_rmse:.4g}",
            str(tried.parameters),
            tried.description,
        ]
        for tried in shown[:_CANDIDATES_SHOWN]
    ]
    return caption, ["weight", "structure", "held-out RMSE", "parameters", "details"], rows


def as_text(model: Contents) -> str:
    return "\n\n".join(text_of(*_parts(own)) for own in model.outputs.values())


def as_html(model: Contents) -> str:
    return "".join(html_of(*_parts(own)) for own in model.outputs.values())


def text_of(title: str, lines: list[str], tables: list[Table]) -> str:
    lines = [title, *lines]
    for caption, headings, rows in tables:
        widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
        lines += ["", caption]
        lines += [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in (headings, *rows)]
    return "\n".join(lines)


def html_of(title: str, lines: list[str], tables: list[Table]) -> str:
    def element(tag: str, words: str) -> str:
        return f'<{tag} style="text-align:left">{html.escape(words)}</{tag}>'

    parts = [element("h4", title), *(element("div", line) for line in lines)]
    for caption, headings, rows in tables:
        body = "".join(f"<tr>{''.join(element('td', cell) for cell in row)}</tr>" for row in rows)
        head = "".join(element("th", heading) for heading in headings)
        parts.append(f'{element("h5", caption)}<table style="margin-left:0"><tr>{head}</tr>{body}</table>')
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
