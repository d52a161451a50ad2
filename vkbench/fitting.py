"""`fit`: the coefficients of a model whose bases the caller has chosen."""

from __future__ import annotations

import math
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from . import limits
from .checks import no_unknown_options, one_of, whole_number
from .compiled import one_blas_thread
from .data import Data, require_data
from .estimation.estimate import Estimate
from .estimation.examination import require_varying
from .estimation.experiment import FOLDS, LEAD_IN, LONGEST_LEAD_IN, Experiment
from .estimation.feedback import caution_for
from .estimation.finishing import Part, finished
from .estimation.learned_prior import learn_prior
from .estimation.noise import Noise, mean_square
from .estimation.output_error import GROUPS
from .estimation.prior import Prior
from .estimation.refinement import refine
from .estimation.regression import Regression
from .estimation.reshaping import with_spline
from .estimation.robust import minimum_entropy
from .estimation.starts import block_starts, loop_starts
from .model import Model
from .model.findings import Findings
from .model.training import scored_on
from .systems.bases import Basis, Laguerre
from .systems.channels import FEEDBACK, STATIC_MAP, Channel
from .systems.monomials import Monomials, require_term_count, term_count
from .systems.structure import (
    Orders,
    PerInput,
    input_channels,
    require_basis,
    require_degree,
    require_flag,
    volterra_structure,
)

LOSSES = ("squares", "entropy")
PRIORS = ("tuned", "learned")
_JUDGED_SAMPLES = 5000  # enough to judge the noise and the limits of a default fit
_ITERATED_OPERATIONS = 3e9  # samples × terms² of one iteration of a nonlinear fit
_ITERATED_RECORDS = 200


def fit(
    data: Data,
    basis: PerInput[Basis | None],
    degree: int = 2,
    *,
    plain: bool = False,
    delay: PerInput[int] = 0,
    feedthrough: PerInput[bool] = False,
    orders: Orders | None = None,
    prior: str = "tuned",
    rank: int | None = None,
    spline: int | None = None,
    output_basis: Basis | None = None,
    feedback: Basis | None = None,
    loss: str = "squares",
    **unknown: Any,
) -> Model:
    """Fit a Volterra series on the given bases; the poles stay where they are.

    With x the inputs filtered by their bases, the model is y = c0 + Σ c_i x_i + Σ c_ij x_i x_j + ... up to
    `degree`. The default scales the signals, estimates each record's initial state, and shrinks the
    coefficients by a prior whose strength is tuned on held-out blocks of `data`.

    Parameters
    ----------
    data : Data
        The training data.
    degree : int
        The polynomial's degree; 1 gives a linear model.
    basis, delay, feedthrough
        One value for all inputs, a list with one for each, or a dict by input name. `delay` is in samples,
        on top of the one sample by which every basis lags. `feedthrough` adds the delayed input itself to x.
    plain : bool
        Textbook least squares from rest, with no constant, scaling or prior. It overfits readily.
    orders : dict, optional
        A size or basis of its own for a kernel order, as in ``{2: 6, 3: vk.Laguerre(0.5, 2)}``.
    prior : "tuned" or "learned"
        The learned prior also finds which combinations of x matter, by marginal likelihood under
        coloured noise. It is slower, and suits high degrees on few functions.
    rank : int, optional
        The polynomial acts on this many learned combinations of x: 1 is a Wiener model.
    spline : int, optional
        The number of coefficients of a cubic spline that takes the place of a rank-1 polynomial.
    output_basis : Basis, optional
        A linear filter after the nonlinearity: Wiener-Hammerstein or, with ``basis=None`` and
        ``feedthrough=True``, Hammerstein.
    feedback : Basis, optional
        The model's own output, through this basis, joins x. ``vk.Laguerre(0, n)`` gives n plain lags (NARX).
    loss : "squares" or "entropy"
        Minimum error entropy is for outputs with outliers.

    Returns
    -------
    Model
        Of several outputs, each gets the same structure with coefficients of its own.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> model = vk.fit(train, vk.Kautz(b=0.9, c=-0.6, size=6), degree=2)
    >>> model.n_terms
    28
    """
    no_unknown_options(unknown, _OPTIONS)
    if require_data(data).n_outputs > 1:
        for name, y in zip(data.output_names, data.y.T, strict=True):
            require_varying(name, y)
        options: dict[str, Any] = {
            "plain": plain,
            "delay": delay,
            "feedthrough": feedthrough,
            "orders": orders,
            "prior": prior,
            "loss": loss,
        }
        options |= {"rank": rank, "spline": spline, "output_basis": output_basis, "feedback": feedback}
        return Model.joined(
            [fit(data.with_outputs(k), basis, degree, **options) for k in range(data.n_outputs)]
        )
    robust, learned = one_of("loss", loss, LOSSES) == "entropy", one_of("prior", prior, PRIORS) == "learned"
    channels = input_channels(data, basis, delay, feedthrough)
    blocks = {"rank": rank, "spline": spline, "output_basis": output_basis, "feedback": feedback}
    structured = [name for name, value in blocks.items() if value is not None]
    for option, used in {
        "plain=True": require_flag("plain", plain),
        "orders": orders,
        "prior='learned'": learned,
    }.items():
        if used and structured:
            raise ValueError(
                f"{option} is for dense Volterra models, and cannot be combined with {structured[0]}."
            )
    if plain and learned:
        raise ValueError("plain=True has no prior, so it cannot be combined with prior='learned'.")
    held_out, iterated = None, True
    free: tuple[str, ...]
    with one_blas_thread():
        if structured:
            whole = _experiment(data, channels, plain=False, centre=True)
            estimate = _structured(
                whole, channels, require_degree(degree), rank, spline, output_basis, feedback
            )
            free, method = GROUPS[1:], "free-run least squares with a prior"
        else:
            regression = regression_for(
                data, *volterra_structure(data, channels, degree, not plain, orders), plain
            )
            whole, free = regression.experiment, ("coefficients",) if plain else ("states", "coefficients")
            if plain:
                estimate, method = _plain(regression), "plain least squares"
            else:
                estimate, held_out, refitted = _tuned(regression, iterated=robust or learned)
                iterated = refitted or robust or learned
                method = "least squares with a prior tuned on held-out blocks"
        if robust:
            estimate, held_out = minimum_entropy(estimate, free, centred=not plain), None
            method = "minimum error entropy"
        if learned:
            estimate, held_out = _learned(estimate), None
            method = f"{method if robust else 'least squares'} with a learned prior"
        part = (
            replace(Part.of(estimate), refitted=free)
            if plain and not robust
            else finished(estimate, None if plain else whole, None if held_out else free)
        )
    is_partial = iterated and estimate.experiment.length < whole.length
    low, high = whole.scaling.unscaled_outputs(whole.output_range)[:, 0].tolist()
    findings = Findings(
        data.label,
        whole.samples,
        method,
        held_out_rmse=held_out and float(whole.scaling.y_scale[0]) * math.sqrt(held_out),
        notes=(f"To keep the fit quick, its iterations used {estimate.experiment.length:,} of the samples.",)
        * is_partial,
        output_range=(low, high),
        plain=plain,
        robust=robust,
    )
    return scored_on(
        Model.of(part, whole, data, findings),
        data,
        lazily=True,
        notes=lambda: (*filter(None, [caution_for(data)]), *findings.notes),
    )


_OPTIONS = list(signature(fit).parameters)[:-1]


def _experiment(data: Data, channels: list[Channel], plain: bool, centre: bool) -> Experiment:
    experiment = Experiment.of(data, plain=plain, centre=centre)
    experiment = replace(experiment, shortest_lead_in=max(channel.delay for channel in channels))
    if not plain and (usable := experiment.scored_samples) < 2 * FOLDS:
        raise ValueError(
            f"Too few samples: {usable} outputs are usable, and at least {2 * FOLDS} are needed."
        )
    return experiment


def regression_for(data: Data, channels: list[Channel], monomials: Monomials, plain: bool) -> Regression:
    # Centring an input adds to each kernel's lower orders, which only a shared basis can take up.
    experiment = _experiment(data, channels, plain, centre=monomials.is_closed)
    if plain and len(monomials) > experiment.samples:
        raise ValueError(
            f"The plain model has more terms ({len(monomials):,}) than there are samples ({experiment.samples:,}). "
            "Reduce the size or the degree, or use the default fit, whose prior copes with that."
        )
    return Regression(experiment, channels, monomials, plain)


def _plain(regression: Regression) -> Estimate:
    coefficients, error = regression.least_squares()
    prior = Prior(np.zeros(len(coefficients)), noises=(Noise(max(error, 1e-30)),))
    return Estimate.at_rest(regression.system(coefficients), regression.experiment, prior)


def _tuned(regression: Regression, iterated: bool) -> tuple[Estimate, float, bool]:
    """The regression leaves out each record's lead-in. Estimating the initial states recovers those samples.

    On long records they are too few to matter, and the estimate keeps only a part of the experiment, from which its
    noise and limits are judged; a part large enough to fit to, if it is to be `iterated` further.
    Also returned: the held-out mean squared error, and whether the coefficients were fitted again with the states.
    """
    whole = regression.experiment
    strength, held_out = regression.tuned_strength()
    penalties = regression.penalties(strength)
    system = regression.system(regression.solve(penalties))
    part = _affordable(whole, len(penalties), 30 if iterated else 0.1)
    part = part if iterated else part.part(_JUDGED_SAMPLES, 200)
    estimate = refine(Estimate.guessed(system, part, Prior(penalties)), ["states"], [8], 0.02)
    if part is not whole:
        if not _transients_matter(estimate, whole):
            return estimate, held_out, False
        larger = _affordable(whole, len(penalties), 30 if iterated else 3)
        estimate = refine(estimate.on(larger), ["states"], [8], 0.02)
    before, part = regression.error(), estimate.experiment
    unpenalised = before - float(penalties @ system.coefficients**2) / regression.samples
    # With many terms an iteration is dear, and they make up for most of what the states get wrong.
    iterations = 6 if len(penalties) < 150 else 1
    for _ in range(6):
        refitted = refine(estimate, ["states", "coefficients"], [iterations], 0.03)
        error = _scored_error(refitted)
        if error > 1.2 * before:  # no initial state explains the lead-in, so it stays out
            return replace(estimate, experiment=part.weighted(part.folds != LEAD_IN)), held_out, False
        if error > 0.3 * min(before, unpenalised):
            break
        # What the prior was tuned against was mostly a transient, not noise.
        estimate = replace(
            refitted, prior=replace(refitted.prior, penalties=refitted.prior.penalties * error / before)
        )
        before = error + 1e-30
    return refitted, held_out, True


def _transients_matter(estimate: Estimate, whole: Experiment) -> bool:
    """Whether the initial states outlast the lead-ins and add to the error, as on short records or slow plants."""
    system, records = estimate.system, sorted(whole.records, key=lambda r: -len(r.y))[: len(estimate.states)]
    heads = replace(
        whole, records=tuple(record.part(slice(10 * LONGEST_LEAD_IN + system.delay)) for record in records)
    )
    lead_in = max(len(heads.records[-1].y) // 10, 1)
    # Every function has unit energy, so what it lacks by the end of the lead-in comes later.
    early = [(c.basis.impulse_response(lead_in) ** 2).sum(axis=0).min() for c in system.inputs if c.basis]
    if min(early, default=1.0) > 1 - 1e-8 or not heads.scored_samples:
        return False
    started = _scored_error(refine(estimate.on(heads), ["states"], [8], 0.02))
    excess = _scored_error(Estimate.at_rest(system, heads)) - started
    return excess * heads.length > 0.1 * started * sum(len(record.y) for record in records)


def _scored_error(estimate: Estimate) -> float:
    """The mean squared error after the lead-ins."""
    return mean_square(estimate.residuals()[estimate.experiment.folds != LEAD_IN])


def _learned(estimate: Estimate) -> Estimate:
    """The hyperparameters come from a part of a long record, and the coefficients from more of it."""
    experiment, monomials = estimate.experiment, estimate.system.monomials
    learned = learn_prior(estimate.on(_affordable(experiment, len(monomials), 0.3)), monomials, ["states"])
    return (
        learned
        if learned.experiment is experiment
        else refine(learned.on(experiment), ["states", "coefficients"], [6])
    )


def _structured(
    whole: Experiment,
    channels: list[Channel],
    degree: int,
    rank: int | None,
    spline: int | None,
    output_basis: Basis | None,
    feedback: Basis | None,
) -> Estimate:
    if feedback is not None and output_basis is not None:
        raise ValueError("Choose feedback or output_basis: a model with feedback already filters its output.")
    if spline is not None and rank not in (None, 1):
        raise ValueError(f"A spline is a curve of one variable, so it needs rank=1, not rank={rank}.")
    if feedback is not None:
        are_lags = require_basis("feedback", feedback) == Laguerre(0.0, feedback.size)
        channels = [*channels, Channel(FEEDBACK, feedback, pinned=are_lags)]
    states = sum(channel.size for channel in channels)
    knots = None if spline is None else whole_number("spline", spline, 4, limits.MAX_SPLINE)
    rank = 1 if knots else None if rank is None else whole_number("rank", rank, 1)
    if (rank or 0) > states:
        raise ValueError(f"rank is {rank}, but the bases have only {states} functions to combine.")
    degree = 3 if knots else degree
    require_term_count([rank or states] * degree)
    whole_number("rank × the number of basis functions", (rank or 0) * states, 0, limits.MAX_TERMS)
    if output_basis is not None:
        output = Channel(STATIC_MAP, require_basis("output_basis", output_basis), feedthrough=True)
        channels = [*channels, output]
        # The first estimate regresses on every linear and quadratic term through every output function.
        passed = term_count([rank or states] * min(degree, 2)) * output.size
        whole_number("terms × the size of output_basis", passed, 0, limits.MAX_TERMS)
    part = _affordable(whole, math.comb((rank or states) + degree, degree), 0.05)
    starts = (loop_starts if feedback else block_starts)(part, channels, rank, degree)
    estimate = min(
        (refine(start, GROUPS[1:], [10, 20]) for start in starts),
        key=Estimate.error,
    )
    if knots:
        estimate = estimate.changed(with_spline(estimate, knots))
    larger = _affordable(whole, len(estimate.system.coefficients), 3)
    if larger is not part:
        estimate = refine(estimate.on(larger), ["states"], [3])
    return refine(estimate, GROUPS[1:], [10, 10, 20], 1e-4)


def _affordable(experiment: Experiment, terms: int, effort: float) -> Experiment:
    samples = max(int(effort * _ITERATED_OPERATIONS / (terms + 100) ** 2), 10 * terms, 1000)
    return experiment.part(samples, _ITERATED_RECORDS)
