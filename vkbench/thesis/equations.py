"""A model's equations in LaTeX, in the user's units."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from ..checks import whole_number
from ..model import Model
from ..model.leader import leader_of
from ..systems.cascade import Section
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.curves import Limit
from ..systems.series import Series
from ..systems.state_space import StateSpace
from .tables import power_of_ten

_LETTERS_A_LINE = 75  # of source, without markup: a line that fits an A4 page at 10 points
_SPECIAL = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_SPECIAL |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
_SPECIAL |= {letter: f"\\{letter}" for letter in "#$%&_{}"}

Term = tuple[float, str]  # a coefficient and what it multiplies


def equation(model: Model, output: str | int = 0, digits: int = 4) -> str:
    r"""A model's equations as an ``align*`` environment, which needs ``\usepackage{amsmath}``.

    q is the forward shift. A committee has its leader's equations.

    Parameters
    ----------
    model : Model
    output : str or int
        Which output, of a model that has several.
    digits : int
        Significant digits. Slow poles and a plain model's coefficients need many, if the equations are to be run.

    Returns
    -------
    str

    Examples
    --------
    >>> u = np.linspace(-1, 1, 50)
    >>> model = vk.fit(vk.Data(u, 2 * u - u**2), None, feedthrough=True, plain=True)
    >>> print(vk.thesis.equation(model).splitlines()[-2])
    y(t) &= 2\,x_{1}(t) - 1\,x_{1}(t)^{2}
    """
    model, row, remark = leader_of(model, output)
    writer, system = _Writer(model, whole_number("digits", digits, 1, 17)), model.system
    lines = [_note(f"{model.structure} model{remark}"), f"y &: {_words(model.output_name)}"]
    columns = sorted({channel.source for channel in system.inputs})
    lines += [f"u_{{{k + 1}}} &: {_words(model.input_names[k])}" for k in columns]
    if isinstance(system, StateSpace):
        lines += writer.state_space(system, row)
    else:
        assert isinstance(system, Series)
        lines += writer.series(system)
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"


def _words(words: str) -> str:
    return rf"\text{{{words.translate(str.maketrans(_SPECIAL))}}}"


def _note(words: str) -> str:
    return f"& {_words(words)}"


def _symbols(letter: str, length: int) -> list[str]:
    return [f"{letter}_{{{k + 1}}}(t)" for k in range(length)]


def _product(variables: Sequence[int], symbols: Sequence[str]) -> str:
    return r"\,".join(symbols[v] + f"^{{{n}}}" * (n > 1) for v, n in Counter(variables).items())


class _Writer:
    def __init__(self, model: Model, digits: int) -> None:
        self.scaling, self.digits, self.all_passes = model.scaling, digits, dict[Section, str]()
        self.y_scale, self.y_offset = float(model.scaling.y_scale[0]), float(model.scaling.y_offset[0])

    def number(self, value: float) -> str:
        plain = f"{value:.{self.digits}g}"
        return power_of_ten(value, self.digits) if "e" in plain or "inf" in plain else plain

    def sum(self, terms: Iterable[Term], wrap: bool = False) -> str:
        lines = [""]
        for value, factor in terms:
            if value:
                sign = ("-" if value < 0 else "") if lines == [""] else " - " if value < 0 else " + "
                term = sign + self.number(abs(value)) + (rf"\,{factor}" if factor else "")
                if (
                    wrap
                    and lines[-1]
                    and len(re.sub(r"\\[a-z,]+|[{}_^]", "", lines[-1] + term)) > _LETTERS_A_LINE
                ):
                    lines.append(r"&\quad")
                lines[-1] += term
        return " \\\\\n".join(lines) or "0"

    def line(self, symbol: str, terms: Iterable[Term]) -> str:
        return f"{symbol} &= {self.sum(terms, wrap=True)}"

    def signal(self, channel: Channel, lag: int = 0) -> str:
        """What enters a channel, less its offset."""
        source, time = channel.source, f"(t - {lag + channel.delay})" if lag + channel.delay else "(t)"
        if source == STATIC_MAP:
            return f"v{time}"
        name = f"y{time}" if source == FEEDBACK else f"u_{{{source + 1}}}{time}"
        offset = self.y_offset if source == FEEDBACK else self.scaling.u_offset[source]
        return f"({name} {'-' if offset > 0 else '+'} {self.number(abs(offset))})" if offset else name

    def scale(self, channel: Channel) -> float:
        return self.y_scale if channel.source == FEEDBACK else float(self.scaling.u_scale[channel.source])

    def ratio(self, numerator: Sequence[float], section: Section) -> str:
        """Over the section's denominator. The polynomials have falling powers of q."""
        b, c = section[0], section[-1]
        denominator = [1.0, -b] if len(section) == 1 else [1.0, b * (c - 1), -c]
        above, below = (
            self.sum(zip(own, ["q^{2}", "q", ""][-len(own) :], strict=True)).removeprefix(r"1\,")
            for own in (numerator, denominator)
        )
        return rf"\frac{{{above}}}{{{below}}}"

    def functions(self, channel: Channel) -> Iterator[str]:
        """Each output of a channel. The all-pass filters that they pass through are noted in `all_passes`."""
        if channel.feedthrough:
            yield self.signal(channel)
        basis, passed = channel.basis, Counter[str]()
        if basis is None:
            return
        if basis.sections == ((0.0,),):
            yield from (self.signal(channel, lag) for lag in range(1, basis.size + 1))
            return
        functions = []
        for section in basis.cascade:
            b, gain = section[0], np.sqrt(1 - section[-1] ** 2)
            numerators = [[gain]] if len(section) == 1 else [[gain, -gain * b], [gain * np.sqrt(1 - b * b)]]
            before = "".join(rf"{name}{f'^{{{n}}}' * (n > 1)}\," for name, n in passed.items())
            functions += [
                rf"{self.ratio(own, section)}\,{before}{self.signal(channel)}" for own in numerators
            ]
            if len(functions) < basis.size:
                passed[self.all_passes.setdefault(section, f"G_{{{len(self.all_passes) + 1}}}(q)")] += 1
        yield from functions[: basis.size]

    def series(self, system: Series) -> list[str]:
        before = [channel for channel in system.channels if channel.source != STATIC_MAP]
        z = x = _symbols("x", system.n_functions)
        scales = np.array([self.scale(channel) for channel in before for _ in range(channel.size)])
        lines = [
            f"{x[k]} &= {own}" for k, own in zip(count(), (f for c in before for f in self.functions(c)))
        ]
        if system.projection:
            z = _symbols("z", len(system.mixing))
            lines += [
                self.line(z[k], zip(row, x, strict=True)) for k, row in enumerate(system.mixing / scales)
            ]
            scales = np.ones(len(z))
        gain, offset = (1.0, 0.0) if system.output else (self.y_scale, self.y_offset)
        coefficients = dict(zip(system.monomials.terms, gain * system.polynomial.coefficients, strict=True))
        coefficients[()] = coefficients.get((), 0.0) + offset
        terms = [
            (coefficients[term] / scales[list(term)].prod(), _product(term, z))
            for term in sorted(coefficients, key=lambda term: (len(term), term))
        ]
        notes = []
        if system.polynomial.limits is not None:
            notes.append(_note("In a product, each factor is clipped a little beyond its training range."))
        if system.spline:
            (low, high), knots = np.multiply(system.spline.span, scales[0]), system.n_knots
            place = self.sum([((knots - 3) / (high - low), z[0]), (-low * (knots - 3) / (high - low), "")])
            lines.append(f"s(t) &= {place}")
            terms += [
                (gain * c, f"B(s(t) {'-' if k else '+'} {abs(k - 1)})")
                for k, c in enumerate(system.spline.coefficients)
            ]
            notes.append(
                _note(
                    f"B is the centred cubic B-spline. Outside 0 to {knots - 3}, their sum goes on straight."
                )
            )
        if system.output and system.readout:
            lines.append(self.line("v(t)", terms))
            r = _symbols("r", system.output.size)
            lines += [
                f"{symbol} &= {own}" for symbol, own in zip(r, self.functions(system.output), strict=True)
            ]
            *weights, constant = self.y_scale * system.readout.values
            terms = [(constant + self.y_offset, ""), *zip(weights, r, strict=True)]
        return [*self.all_pass_lines(), *lines, *self.output(terms, system.limit), *notes]

    def all_pass_lines(self) -> Iterator[str]:
        for section, name in self.all_passes.items():
            b, c = section[0], section[-1]
            yield f"{name} &= {self.ratio([-b, 1.0] if len(section) == 1 else [-c, b * (c - 1), 1.0], section)}"

    def output(self, terms: list[Term], limit: Limit | None) -> list[str]:
        if limit is None:
            return [self.line("y(t)", terms)]
        low, high = (self.number(end * self.y_scale + self.y_offset) for end in (limit.lower, limit.upper))
        return [self.line("p(t)", terms), rf"y(t) &= \min(\max(p(t), {low}), {high})"]

    def state_space(self, system: StateSpace, row: int) -> list[str]:
        x, w = _symbols("x", system.order), _symbols("w", system.n_units)
        u = [(1 / self.scale(channel), self.signal(channel)) for channel in system.channels]
        direct = [own for own, channel in zip(u, system.channels, strict=True) if channel.feedthrough]

        def terms(weights: Iterable[float], inputs: list[Term], units: Iterable[float] = ()) -> list[Term]:
            factors = [*((1.0, state) for state in x), *inputs, (1.0, "")]
            own = [(weight * scale, symbol) for weight, (scale, symbol) in zip(weights, factors, strict=True)]
            return own + list(zip(units, w, strict=False))

        lines = []
        for k, weights in enumerate(system.projection.matrix if system.projection else []):
            z = f"z_{{{k + 1}}}(t)"
            is_sharp = k >= system.n_units - system.sharp
            unit = rf"\min(\max({z}, -1), 1)" if is_sharp else rf"{z} / \sqrt{{1 + {z}^{{2}}}}"
            lines += [self.line(z, terms(weights, u)), f"{w[k]} &= {unit}"]
        order, gain = system.integrators[row].order, system.integrators[row].gain
        readout = terms(
            system.readout.matrix[row], direct, system.bypass.matrix[row] if system.bypass else ()
        )
        readout = [
            (
                self.y_scale * value * gain if order else self.y_scale * value + self.y_offset * (not symbol),
                symbol,
            )
            for value, symbol in readout
        ]
        if order == 2:
            lines.append(self.line("r(t)", [(1.0, "r(t - 1)"), *readout]))
            readout = [(1.0, "r(t)")]
        lines += self.output([(1.0, "y(t - 1)")] * bool(order) + readout, system.limits[row])
        for k, weights in enumerate(np.hstack([system.a, system.b])):
            units = system.feedback.matrix[k] if system.feedback else ()
            lines.append(self.line(f"x_{{{k + 1}}}(t + 1)", terms(weights, u, units)))
        return lines
