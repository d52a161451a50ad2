"""A model in words: its structure, poles, errors and candidates, as plain values, text and HTML."""

from __future__ import annotations

import cmath
import html
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ..systems.bases import Basis, Kautz, Laguerre, section_poles
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.system import System

if TYPE_CHECKING:
    from .model import Model

Table = tuple[str, list[str], list[list[str]]]  # caption, headings, rows


def structure_name(system: System) -> str:
    if system.is_constant:
        return "constant"
    if system.feedback:
        return "ARX" if system.is_linear else "NARX"
    if system.is_linear:
        return "linear"
    if system.output:
        return "Wiener-Hammerstein" if any(channel.basis for channel in system.inputs) else "Hammerstein"
    if not any(channel.basis for channel in system.inputs):
        return "static"
    if not system.is_low_rank:
        return "Volterra"
    return "Wiener" if system.monomials.n_variables == 1 else "parallel Wiener"


def describe_basis(basis: Basis | None) -> str:
    if basis is None:
        return "no filter"
    if isinstance(basis, Laguerre) and basis.pole == 0:
        return f"{basis.size} lag{'s' * (basis.size > 1)}"
    return f"{type(basis).__name__ if isinstance(basis, Kautz | Laguerre) else 'GOBF'} of size {basis.size}"


def describe_static_map(system: System) -> str:
    monomials = system.monomials
    if system.n_knots:
        return f"cubic spline with {system.n_knots} coefficients" + " and a linear branch" * (
            monomials.n_variables > 1
        )
    rank = f", rank {system.rank}" if system.is_low_rank else ""
    return f"degree {monomials.degree}{rank}, {len(monomials)} term{'s' * (len(monomials) != 1)}"


def describe(system: System) -> str:
    """One line, for a table of candidates."""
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


def channel_name(model: Model, channel: Channel) -> str:
    special = {FEEDBACK: f"past {model.output_name}", STATIC_MAP: "output filter"}
    return special[channel.source] if channel.source < 0 else model.input_names[channel.source]


def pole_rows(basis: Basis | None, dt: float | None) -> list[dict[str, float]]:
    """Each pole of the upper half plane, with the natural frequency and damping of s = ln(pole) / dt."""
    rows = []
    for pole in (p for section in (basis.sections if basis else ()) for p in section_poles(section)):
        if pole.imag >= 0 and pole != 0:
            s = cmath.log(pole)
            rows.append(
                {
                    "real": pole.real,
                    "imag": pole.imag,
                    "frequency": abs(s) / (dt or 1.0),
                    "damping": -s.real / abs(s),
                }
            )
    return rows


def as_dict(model: Model) -> dict[str, Any]:
    findings = asdict(model.findings)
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
                "poles": pole_rows(channel.basis, model.dt),
            }
            for channel in model.system.channels
        ],
        **findings,
        "candidates": list(findings["candidates"]),
        "notes": list(findings["notes"]),
    }


def _parts(model: Model) -> tuple[str, list[str], list[Table]]:
    facts, findings = as_dict(model), model.findings
    title = f"{model.structure[0].upper()}{model.structure[1:]} model of {model.output_name} from "
    lines = [
        f"Fitted to {findings.samples:,} samples of {findings.data} by {findings.method}.",
        f"Static map: {describe_static_map(model.system)}{', then a saturation' * model.system.saturates}.",
        *findings.notes,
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
            cells = ["", "", ""]
            if pole:
                place = f"{pole['real']:.4f}" + f" ± {pole['imag']:.4f}j" * (pole["imag"] > 0)
                cells = [place, f"{pole['frequency']:.4g}", f"{pole['damping']:.3f}"]
            channels.append((wiring if number == 0 else [""] * 4) + cells)
    errors = {
        "this model, training": findings.training_rmse,
        "this model, held-out blocks": findings.held_out_rmse,
        "best linear model, held-out blocks": findings.linear_held_out_rmse,
        "the mean, held-out blocks": findings.mean_held_out_rmse,
    }
    candidates = [
        [
            "chosen" if tried.chosen else "finalist" * tried.finalist,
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
        ("Filters", headings, [row[: len(headings)] for row in channels]),
        ("Free-run error", ["", "RMSE"], [[name, f"{v:.4g}"] for name, v in errors.items() if v is not None]),
        ("Candidates tried", ["", "structure", "held-out RMSE", "parameters", "details"], candidates),
    ]
    return title + ", ".join(model.used_inputs), lines, [table for table in tables if table[2]]


def as_text(model: Model) -> str:
    return text_of(*_parts(model))


def as_html(model: Model) -> str:
    return html_of(*_parts(model))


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
