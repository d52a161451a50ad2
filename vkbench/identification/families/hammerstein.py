"""A curve and then a filter; with no filter, a static curve."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...estimation.estimate import Estimate
from ...estimation.starts import block_start
from ...systems.channels import STATIC_MAP, Channel
from ...systems.system import Structure, System
from .. import settings
from ..candidate import Candidate, best_of
from ..family import Known, Stage, Start
from ..fitter import Fitter
from .blocks import BlockFamily, best_curve, finer_curves

_FEW_INPUTS = 3  # a cubic in more has too many terms for a start


class Hammerstein(BlockFamily):
    name = "hammerstein"
    structures = (Structure.HAMMERSTEIN, Structure.STATIC)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        if stage is Stage.LINEAR and known.choices.wants(self.name, "wiener-hammerstein"):
            yield _from_linear

    def cost(self, system: System) -> float:
        return 1 if system.structure is Structure.STATIC else 2


def _from_linear(fitter: Fitter, known: Known) -> Candidate:
    scanned = [own.hammerstein for own in known.scans]
    best = _on_filters(fitter, known, [known.linear.system.channels, scanned])
    if len(scanned) > _FEW_INPUTS:
        return best
    direct = [
        fitter.choices.conformed(Channel(c.source, None, c.delay + (not c.feedthrough), True))
        for c in scanned
    ]
    degree = fitter.choices.degree or settings.START_DEGREE
    static = fitter.assess(block_start(known.experiment, direct, len(direct), degree))
    return (
        best_of([best, fitter.improve(static, finer_curves(fitter))])
        if static.error < known.linear.error
        else best
    )


def _on_filters(fitter: Fitter, known: Known, options: Sequence[Sequence[Channel]]) -> Candidate:
    return best_curve(fitter, (_start(fitter, known, own) for own in options if any(c.basis for c in own)))


def _start(fitter: Fitter, known: Known, channels: Sequence[Channel]) -> Estimate:
    """The inputs share the output filter: that of the one with the longest basis."""
    main = max(channels, key=lambda channel: (channel.basis is not None, channel.size))
    direct = [fitter.choices.conformed(Channel(c.source, None, c.delay, True)) for c in channels]
    output = Channel(
        STATIC_MAP, main.basis, feedthrough=main.feedthrough or direct[0].delay > channels[0].delay
    )
    count = sum(channel.size for channel in direct)
    degree = fitter.choices.degree or settings.START_DEGREE - (count > _FEW_INPUTS)
    return block_start(known.experiment, [*direct, output], count, degree)
