"""One call of `identify` from start to end: a search for each output and one for all, then the finalists."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..checks import Array
from ..estimation.arrangement import Validation
from ..estimation.experiment import Experiment
from ..estimation.output_error import GROUPS
from ..systems.system import Structure
from . import settings
from .candidate import Candidate, best_of, slowness
from .committee import Committee, committee
from .families import cost
from .families.state_space import first_model
from .finalists import Finalist, affordable_samples, finalised, judged
from .fitter import Fitter
from .inputs import long_delays, scan_inputs
from .loop import screening_part, search
from .neighbours import recoloured
from .orders import Linear
from .polynomial_models import candidate_of, state_space
from .runner import Runner
from .scan import Scan
from .workers import Task

Columns = tuple[int, ...]


@dataclass
class Job:
    """`whole` is the arranged data, and `drifts` has the variances of the drift and the jumps taken off each output.

    Under feedback, `unbiased` has each output's linear model by prediction error, and `anchors` those of them that
    the caller's choices allow, as candidates.
    `found` has every candidate of each search, by the outputs that it is for.
    """

    runner: Runner
    drifts: Array
    whole: Experiment
    robust: bool
    deadline: float
    unbiased: Sequence[Linear] = ()
    found: dict[Columns, list[Candidate]] = field(default_factory=dict)
    anchors: dict[int, Candidate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.all = tuple(range(self.whole.n_outputs))

    def complete(self) -> tuple[list[Finalist], list[Committee], Validation]:
        """The finalists and each output's committee. Raises Stopped if the budget or the user ends it sooner."""
        runner, choices = self.runner, self.runner.choices
        for column, linear in enumerate(self.unbiased):
            if choices.allows(state_space(linear.model, choices)):
                experiment = screening_part(self.whole.of_outputs([column]), linear.model.orders.reach)
                self.anchors[column] = candidate_of(Fitter(choices, cost, 0.0), linear.model, experiment)
        if self.deadline < math.inf or len(self.all) > 1 or runner.watcher:
            first = partial(first_model, experiment=screening_part(self.whole, 0))
            runner.run("a first model", [first], self.found.setdefault(self.all, []))
        leaders = sorted(self._leaders(), key=lambda pair: -slowness(pair[0]))
        runner.deadline, runner.effort = self.deadline, 1.0
        if not any(choices.allows(candidate.system) for candidate, _ in leaders):
            raise ValueError(
                "No model with the choices given could be fitted to so few samples. Reduce size or degree."
            )
        finalists = runner.run("finishing the leaders", [self._finalising(*pair, 0.0) for pair in leaders])
        finalists = [own for own in finalists if self._stands(own)] + [self._anchor(k) for k in self.anchors]
        validation = self._validation(finalists)
        finalists = self._judged(finalists, validation)
        committees = self._committees(finalists, validation)
        voting = list(dict.fromkeys(own for each in committees for _, own in each.members))
        work = settings.LAST_FIT_WORK / len(voting)
        members = [
            own
            for own in voting
            if own.samples < self.whole.length
            and affordable_samples(own.candidate.estimate, work)
            > min(settings.WORTH_CONFIRMING * own.samples, self.whole.length)
        ]
        refitted = runner.run(
            "fitting to all the data", [self._finalising(own.candidate, own.columns, work) for own in members]
        )
        new = dict(zip(members, self._judged(refitted, validation), strict=True))
        finalists = [new.get(own, own) for own in finalists]
        return finalists, self._committees(finalists, validation) if new else committees, validation

    def best_so_far(self) -> list[Committee]:
        """For each output its best candidate, finished without a last fit."""
        if not (best := self.best_candidates()):
            raise KeyboardInterrupt
        fitter = Fitter(self.runner.choices, cost, 0.0)
        finished = {pair: self._finalising(*pair, None)(fitter) for pair in dict.fromkeys(best)}
        return [Committee([(1.0, finished[pair])]) for pair in best]

    def best_candidates(self) -> list[tuple[Candidate, Columns]]:
        """One for each output, or none while an output has none."""
        chosen: list[tuple[Candidate, Columns]] = []
        for column in self.all:
            if column in self.anchors:
                chosen.append((self.anchors[column], (column,)))
                continue
            for columns in ((column,), self.all):
                allowed = [c for c in self.found.get(columns, ()) if self.runner.choices.allows(c.system)]
                if any(c.system.structure is not Structure.CONSTANT for c in allowed):
                    break
            else:
                return []
            longest = max(c.estimate.experiment.length for c in allowed)
            best = best_of(
                c for c in allowed if c.estimate.experiment.length > longest / settings.WORTH_CONFIRMING
            )
            chosen.append((best, columns))
        return chosen

    def _anchor(self, column: int) -> Finalist:
        """It is fitted already, to all the data that it needs. Its validation refits it under its noise model."""
        own = self._finalising(self.anchors[column], (column,), None)(Fitter(self.runner.choices, cost, 0.0))
        return replace(own, part=replace(own.part, refitted=GROUPS), samples=self.whole.length)

    def _stands(self, finalist: Finalist) -> bool:
        """Under feedback a free run favours biased models, so a finalist must also add to the anchor's prediction."""
        system = finalist.part.system
        needed = settings.LEAST_EVIDENCE + settings.EVIDENCE_A_PARAMETER * finalist.candidate.parameters
        return system.structure is Structure.CONSTANT or all(
            column not in self.anchors or self.unbiased[column].evidence_for(system, row) > needed
            for row, column in enumerate(finalist.columns)
        )

    def _leaders(self) -> list[tuple[Candidate, Columns]]:
        """Of each output's own search, and of a search for states that they share."""
        runner, leaders, scans = self.runner, list[tuple[Candidate, Columns]](), []
        is_shared = len(self.all) > 1 and runner.choices.wants_state_space
        apart = () if is_shared and runner.choices.names == ("state-space",) else self.all
        highest_order = settings.HIGHEST_ORDER_APART if is_shared else settings.ORDERS[-1]
        for column in self.all:
            runner.deadline = self._share_of_time(len(self.all) - column + is_shared)
            runner.effort = settings.EFFORT_APART if is_shared else 1.0
            experiment, found = self.whole.of_outputs([column]), self.found.setdefault((column,), [])
            scans.append(self._scans(experiment, self.found.get(self.all, found)))
            if column in apart:
                leaders += [
                    (candidate, (column,))
                    for candidate in search(runner, experiment, scans[-1], found, highest_order)
                ]
        if is_shared:
            runner.deadline, runner.effort = self.deadline, 1.0
            earliest = sorted((own for each in scans for own in each), key=lambda own: -own.earliest.delay)
            shared = sorted({own.earliest.source: own for own in earliest}.items())
            leaders += [
                (c, self.all)
                for c in search(runner, self.whole, [own for _, own in shared], self.found[self.all])
            ]
        return leaders

    def _share_of_time(self, searches: int) -> float:
        """The deadline of the next of so many searches. It matters only where each output needs a model of its own."""
        is_covered = any(self.runner.choices.allows(c.system) for c in self.found.get(self.all, ()))
        return self.deadline if is_covered else time.time() + (self.deadline - time.time()) / searches

    def _scans(self, experiment: Experiment, found: list[Candidate]) -> list[Scan]:
        delays = long_delays(experiment, self.runner.choices.delays)
        screening = screening_part(
            experiment, max(delay or 0 for delay in (*delays, *self.runner.choices.delays))
        )
        run = partial(self.runner.run, "scanning poles and delays", found=found)
        return scan_inputs(run, screening, delays, self.deadline - time.time() > settings.SELECTING_SECONDS)

    def _finalising(self, candidate: Candidate, columns: Columns, work: float | None) -> Task:
        if self.unbiased and not candidate.estimate.prior.coloured:
            candidate = replace(candidate, estimate=recoloured(candidate.estimate))
        whole = self.whole.of_outputs(list(columns))
        return partial(
            finalised,
            candidate=candidate,
            columns=columns,
            whole=whole,
            robust=self.robust and len(columns) == 1,
            work=work,
            drifts=self.drifts[list(columns)],
        )

    def _validation(self, finalists: list[Finalist]) -> Validation:
        """The window is what the typical finalist needs, but leaves most of each record to be scored.

        On long data, the samples that the search never used do the judging.
        """
        longest, delay = (
            max(len(r.y) for r in self.whole.records),
            max(own.part.system.delay for own in finalists),
        )
        needed = int(np.median([own.part.warmup - own.part.system.delay for own in finalists]))
        window = max(min(needed, (longest - delay) // 10), 1)
        searched = [own.candidate.estimate.experiment.places for own in finalists]
        used = tuple(sorted({place for places in searched for place in places}))
        left = self.whole.length - sum(stop - start for _, start, stop in used)
        are_spare = all(searched) and left > settings.VALIDATION_SAMPLES
        return Validation(settings.VALIDATION_SAMPLES, delay + window, window, used if are_spare else ())

    def _judged(self, finalists: list[Finalist], validation: Validation) -> list[Finalist]:
        experiment = validation.of(self.whole)
        judge = partial(judged, window=validation.window, robust=self.robust)
        tasks: list[Task] = [
            partial(judge, finalist=f, experiment=experiment.of_outputs(list(f.columns))) for f in finalists
        ]
        return self.runner.run("checking the finalists", tasks)

    def _committees(self, finalists: list[Finalist], validation: Validation) -> list[Committee]:
        choices = self.runner.choices
        allowed = [own for own in finalists if choices.allows(own.part.system)]
        # A controller holds the output near its mean, which can then beat the right model's free run.
        if self.unbiased:
            allowed = [own for own in allowed if own.part.system.structure is not Structure.CONSTANT]
        single = len(choices.names) == 1 or choices.degree == 1
        return [
            committee(
                [own for own in allowed if column in own.columns], column, single, bool(validation.searched)
            )
            for column in self.all
        ]
