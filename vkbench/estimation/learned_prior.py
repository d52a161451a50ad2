"""The learned prior of a dense Volterra model, tuned by marginal likelihood under coloured noise.

With z = W x, the coefficient of a monomial of degree m has the prior variance s_m times its multinomial count,
in units of the noise variance. Let Ψ be the regressors times their prior spreads, and y the output, both
whitened by the AR(2) noise filter. With A = Ψ'Ψ + I, β = A⁻¹Ψ'y, r = y - Ψβ and R = r'r + β'β, and the
noise variance profiled out,

    cost = N/2 log R + 1/2 log det A,     dcost/dΨ = Ψ A⁻¹ - (N/R) r β',     dcost/dy = (N/R) r.

The chain rule carries these back to s, the noise filter, W, the poles and the initial states.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import scipy
from scipy.linalg.lapack import dpotrf, dtrtri

from ..checks import Array
from ..systems.monomials import Monomials, multiply_back, term_count
from ..systems.series import Series
from . import stopping
from .estimate import Estimate
from .noise import Noise
from .prior import Prior
from .refinement import prepared, refine


class MarginalLikelihood:
    """The parameters are the free poles and initial states, W, log s and the noise's reflection coefficients."""

    def __init__(
        self,
        estimate: Estimate,
        monomials: Monomials,
        free: Collection[str],
        projection: Array | None,
        colour: float,
    ) -> None:
        self.monomials, n = monomials, estimate.system.n_functions
        filters = Series.dense(estimate.system.channels, 1)
        self.filters = prepared(estimate.changed(filters), {"poles", "states"} & set(free))
        self._observed, x = filters.form.observing("x"), estimate.signals("x")
        covariance = x.T @ x / len(x)
        # Mixing the states would change the span of a polynomial that lacks some of their products.
        self.mixed = len(monomials) > term_count([monomials.n_variables] * monomials.degree)
        variances, directions = np.linalg.eigh(covariance if self.mixed else np.diag(np.diag(covariance)))
        self.whitening = (directions / np.sqrt(variances.clip(0) + 1e-3 * variances.mean())) @ directions.T
        mixing = np.eye(n) if projection is None else np.linalg.solve(self.whitening, projection.T).T
        weights = np.concatenate([record.weight for record in estimate.experiment.records])
        self.y = np.where(weights > 0, estimate.experiment.y, np.nan)[estimate.simulated, 0]
        age = estimate.experiment.ages[estimate.simulated] - estimate.system.delay
        self.counted = ((age[2:] >= 2) & ~np.isnan(self.y[2:] + self.y[1:-1] + self.y[:-2])).astype(float)
        self.y = np.nan_to_num(self.y)
        noise, degrees = Noise.of(estimate.residuals()[:, 0]), np.arange(self.monomials.degree + 1)
        variance = np.log(1 / max(noise.variance * noise.innovation_share, 1e-6)) - 1.2 * np.maximum(
            degrees - 1, 0
        )
        reflections = np.arctanh(np.clip([-noise.correlation, noise.a2], -0.8, 0.8))
        parts = [self.filters.start, mixing.ravel() / np.linalg.norm(mixing), variance, reflections]
        self.edges, self.start = np.cumsum([len(part) for part in parts])[:-1], np.concatenate(parts)
        tops = np.repeat([30.0, 28.0, np.arctanh(colour)], [len(part) for part in parts[1:]])
        self.bounds = np.hstack([self.filters.bounds, [-tops, tops]])
        # The constant's prior stays wide, or slowly varying noise could stand in for it.
        self.bounds[:, self.edges[1]] = variance[0]

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        dynamics, mixing, log_variances, reflections = np.split(parameters, self.edges)
        monomials, terms, counted = self.monomials, len(self.monomials), self.counted
        filtered = self.filters.jacobian(dynamics, self._observed)  # (samples, functions, parameters + 1)
        white, mixing = self.whitening @ filtered[..., -1].T, mixing.reshape(-1, filtered.shape[1])
        work = monomials.workspace(mixing @ white)
        work[terms] = self.y
        first, second = np.tanh(reflections)
        noise = Noise.from_reflections(1.0, first, second)
        spreads = np.append(np.sqrt(np.exp(log_variances)[monomials.degrees] * monomials.multiplicities), 1.0)
        raw = work[: terms + 1]
        rows = (raw[:, 2:] + noise.a1 * raw[:, 1:-1] + noise.a2 * raw[:, :-2]) * counted
        gram = rows @ rows.T * spreads * spreads[:, None]
        gram[np.diag_indices(terms + 1)] *= 1 + 1e-13
        gram[np.diag_indices(terms)] += 1.0
        factor, failed = dpotrf(gram.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(factor[-1, -1]):
            return 1e12, np.zeros(len(parameters))
        samples, states = counted.sum(), self.filters.slices["states"]
        logs = np.log(np.diag(factor))
        cost = samples * logs[-1] + logs[:-1].sum() + 0.5 * dynamics[states] @ dynamics[states]

        # The inverse factor's last row is (-β, 1)/√R, so weighting it by N gives both derivatives at once.
        inverse = dtrtri(factor, lower=True, overwrite_c=True)[0]
        inverse[-1] *= np.sqrt(samples)
        weights = inverse.T @ inverse
        by_variance = np.bincount(monomials.degrees, 0.5 * (1 - np.diag(weights)[:-1]), len(log_variances))
        by_rows = (weights * spreads * spreads[:, None]) @ rows
        by_a1, by_a2 = np.einsum("kt,kt", by_rows, raw[:, 1:-1]), np.einsum("kt,kt", by_rows, raw[:, :-2])
        by_noise = [by_a1 * (1 + second) * (1 - first**2), (by_a1 * first + by_a2) * (1 - second**2)]
        adjoint = np.zeros_like(work)
        adjoint[:terms, 2:] = by_rows[:-1]
        adjoint[:terms, 1:-1] += noise.a1 * by_rows[:-1]
        adjoint[:terms, :-2] += noise.a2 * by_rows[:-1]
        multiply_back(monomials.unclipped_steps, work, adjoint)
        by_z = adjoint[monomials.variable_row : monomials.clipped_row]
        by_mixing = by_z @ white.T * (1.0 if self.mixed else np.eye(len(mixing)))
        by_dynamics = ((by_z.T @ mixing @ self.whitening).ravel() @ filtered.reshape(-1, len(dynamics) + 1))[
            :-1
        ]
        by_dynamics[states] += dynamics[states]
        return float(cost), np.concatenate([by_dynamics, by_mixing.ravel(), by_variance, by_noise])

    def estimate(self, parameters: Array) -> Estimate:
        """The posterior mean under these hyperparameters."""
        dynamics, mixing, log_variances, reflections = np.split(parameters, self.edges)
        filters, monomials = self.filters.unpack(dynamics), self.monomials
        projection = mixing.reshape(-1, len(self.whitening)) @ self.whitening
        system = Series.of(filters.system.channels, monomials, projection=projection)
        penalties = np.exp(-log_variances)[monomials.degrees] / monomials.multiplicities
        prior = Prior(penalties, noises=(Noise.from_reflections(1.0, *np.tanh(reflections)),), coloured=True)
        estimate = refine(replace(filters, system=system, prior=prior), ["coefficients"], [0])
        # The likelihood does not see each record's first two samples, so its initial states may be far off there.
        options = (
            replace(estimate, states=states) for states in (estimate.states, self.filters.estimate.states)
        )
        refitted = (refine(option, ["states", "coefficients"], [4]) for option in options)
        return min(refitted, key=Estimate.error)


def learn_prior(
    estimate: Estimate,
    monomials: Monomials,
    free: Collection[str],
    projection: Array | None = None,
    colour: float = 0.995,
    iterations: int = 80,
) -> Estimate:
    """Maximise the marginal likelihood, starting from the poles, states and residuals of `estimate`.

    W starts at `projection`, or else whitens x. `colour` bounds the noise filter's reflection coefficients.
    """
    likelihood = MarginalLikelihood(estimate, monomials, free, projection, colour)
    # The poles' curvature is far larger than the others', which quasi-Newton steps would have to learn.
    units = np.ones(len(likelihood.start))
    units[likelihood.filters.slices["poles"]] = 0.1
    units[likelihood.edges[0] : likelihood.edges[1]] = 0.2
    units[likelihood.edges[1] : likelihood.edges[2]] = 3.0
    units[likelihood.edges[2] :] = 0.3

    def scaled(point: Array) -> tuple[float, Array]:
        stopping.checkpoint.get()()
        with np.errstate(over="ignore", invalid="ignore"):
            cost, gradient = likelihood(point * units)
        return cost, gradient * units

    options = {"maxiter": iterations, "maxfun": iterations + 20, "ftol": 1e-5, "maxcor": 30}
    start, bounds = np.clip(likelihood.start, *likelihood.bounds) / units, (likelihood.bounds / units).T
    return likelihood.estimate(
        scipy.optimize.minimize(scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        * units
    )
