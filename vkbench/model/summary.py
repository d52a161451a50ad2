"""A model in words: its structure, poles, errors and candidates, as plain values, text and HTML."""

from __future__ import annotations

import cmath
import html
from collections.abc import Iterable
from typing import Any

from ..systems.bases import Basis, Kautz, Laguerre
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.system import System
from .contents import Contents

Table = tuple[str, list[str], list[list[str]]]  # caption, headings, rows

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


def as_dict(model: Contents) -> dict[str, Any]:
    if len(model.targets) > 1:
        outputs = {name: as_dict(own) for name, own in model.outputs.items()}
        whole = {"output": model.output_name, "used_inputs": list(model.used_inputs), "outputs": outputs}
        return outputs[model.output_names[0]] | whole
    findings, system = model.findings, model.system
    # A series has its poles in its channels. Those of a state-space model are its own: the modes of its linear part.
    modes = sorted(system.poles, key=lambda pole: abs(1 - pole)) if isinstance(system, StateSpace) else []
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
        "modes": pole_rows(modes, model.dt),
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
    facts, findings, system = as_dict(model), model.findings, model.system
    title = f"{model.structure[0].upper()}{model.structure[1:]} model of {model.output_name} from "
    if len(model.members) > 1:
        title = f"Committee, led by a {model.structure} model, of {model.output_name} from "
    lines = [
        *findings.notes,
        f"Fitted to {findings.samples:,} samples of {findings.data} by {findings.method}.",
        f"Static map: {describe_static_map(system)}{', then a saturation' * system.saturates}."
        if isinstance(system, Series)
        else f"State space: {describe(system)}.",
    ]
    channels = []
    for channel in facts["channels"]:
        wiring = [
            channel["signal"],
            channel["basis"],
            str(channel["delay"]),
            "yes" if channel["feedthrough"] else "no",
        ]
        for number, pole in enumerate(channel["poles"] or [None]):
            channels.append((wiring if number == 0 else [""] * 4) + (_pole_cells(pole) if pole else [""] * 3))
    errors = {
        "this model, training": findings.training_rmse,
        "this model, held-out blocks": findings.held_out_rmse,
        "best linear model, held-out blocks": findings.linear_held_out_rmse,
        "the mean, held-out blocks": findings.mean_held_out_rmse,
    }
    candidates = [
        [
            f"{tried.weight:.0%}" if tried.weight else "chosen" * tried.chosen,
            tried.structure,
            f"{tried.held_out_rmse:.4g}",
            str(tried.parameters),
            tried.description,
        ]
        for tried in findings.candidates
    ]
    headings = ["signal", "basis", "delay", "feedthrough"]
    if any(channel["poles"] for channel in facts["channels"]):
        headings += ["pole", facts["frequency_unit"], "damping"]
    tables: list[Table] = [
        ("Filters", headings, [row[: len(headings)] for row in channels] * isinstance(system, Series)),
        (
            "Modes",
            ["pole", facts["frequency_unit"], "damping"],
            [_pole_cells(mode) for mode in facts["modes"]],
        ),
        (
            "One-step error" if findings.unstable else "Free-run error",
            ["", "RMSE"],
            [[name, f"{v:.4g}"] for name, v in errors.items() if v is not None],
        ),
        (
            "Candidates, and the members' weights",
            ["weight", "structure", "held-out RMSE", "parameters", "details"],
            candidates,
        ),
    ]
    return title + ", ".join(model.used_inputs), lines, [table for table in tables if table[2]]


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
