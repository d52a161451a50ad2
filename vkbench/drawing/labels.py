"""Labels that keep to their place, however long the user's names are."""

import re

import plotly.graph_objects as go

_WIDTH = 850  # pixels inside the margins, in JupyterLab on a laptop with the file browser open
_MARGINS = 120  # pixels above and below the panels
_LETTER = 7.2  # pixels, on average
_LINE = 18  # pixels
_MOST_LINES = 3
_PIECE = re.compile(r"<[^>]*>|&#?\w+;|.", re.DOTALL)  # a tag, an entity or a letter


def wrapped(label: str, letters: float, most: int = _MOST_LINES) -> str:
    """`label`, which may hold markup, on lines of at most so many letters. Past the `most` lines it is cut."""
    lines: list[list[str]] = [[]]
    for piece in _PIECE.findall(label):
        if piece == "<br>":
            lines.append([])
            continue
        line = lines[-1]
        line.append(piece)
        if len(line) > letters and sum(not other.startswith("<") for other in line) > max(letters, 4):
            gaps = [k for k, other in enumerate(line) if other == " " and k]
            lines[-1:] = [line[: gaps[-1]], line[gaps[-1] + 1 :]] if gaps else [line[:-1], line[-1:]]
    return "<br>".join(map("".join, lines[:most])) + "…" * (len(lines) > most)


def within_width(label: str, share: float) -> str:
    """`label` wrapped to a share of the figure's width."""
    return wrapped(label, share * _WIDTH / _LETTER)


def fit_labels(figure: go.Figure) -> None:
    """Wrap the title to the figure, and each axis title and colour bar's title to its length."""
    layout, height = figure.layout, figure.layout.height - _MARGINS
    for axes, length in (figure.select_xaxes(), _WIDTH), (figure.select_yaxes(), height):
        for axis in axes:
            if axis.title.text:
                start, stop = axis.domain or (0, 1)
                axis.title.text = wrapped(axis.title.text, (stop - start) * length / _LETTER)
    for trace in figure.select_traces("heatmap"):
        if (bar := trace.colorbar).title.text:
            bar.title.text = wrapped(bar.title.text, (bar.len or 1) * height / _LETTER)
    if layout.title.text:
        layout.title.text = within_width(layout.title.text, 1.0)
        if extra := _LINE * layout.title.text.count("<br>"):
            layout.height += extra
            layout.margin.t = (layout.margin.t or layout.template.layout.margin.t) + extra
            layout.title.update(y=1 - _LINE / layout.height, yanchor="top")
