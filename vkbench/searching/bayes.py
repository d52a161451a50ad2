"""Bayesian optimisation. This is the only module that uses scikit-optimize.

A Gaussian process is fitted to the values so far, and the next point is the one that an acquisition
function rates highest. Once that point is all but known, every other one goes to the widest gap instead.
The kernel's scales are tuned from their last values, and only as the data grows.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from skopt.acquisition import gaussian_ei, gaussian_pi
from skopt.learning import GaussianProcessRegressor
from skopt.learning.gaussian_process.kernels import RBF, ConstantKernel, Kernel, Matern, WhiteKernel

from ..checks import Array, one_of, real_array, whole_number
from ..compiled import one_blas_thread
from . import acquisitions
from .box import Proposals, corners, scattered

ACQUISITIONS = ("ei", "pi", "mes", "kg")
KERNELS = ("matern", "squared-exponential")
_SAME_POINT = 1e-3  # as a share of the box
_SETTLED = 0.02  # a posterior deviation, as a share of the spread of the values
_RETUNE = 1.15  # the growth in the number of points after which the kernel is tuned again
_LENGTH, _LENGTH_SPREAD = 0.2, 1.0  # a log-normal prior on length scales, which few points cannot settle


class BayesianOptimiser:
    """Minimise a function on a box: `ask` for a point, evaluate it, and `tell` its value.

    Parameters
    ----------
    bounds : a (low, high) pair for each variable
    acquisition : "ei", "pi", "mes" or "kg"
        Expected improvement, probability of improvement, max-value entropy search or knowledge gradient.
    kernel : "matern" or "squared-exponential"
    seed : int
    initial : int
        How many points are scattered over the box before the model chooses.
    start : the first of those points, optional

    Returns
    -------
    BayesianOptimiser, whose `points` and `values` hold what has been told.

    Examples
    --------
    >>> from vkbench.searching.bayes import BayesianOptimiser
    >>> optimiser = BayesianOptimiser([(0.0, 4.0)], initial=3)
    >>> for _ in range(5):
    ...     x = optimiser.ask()
    ...     optimiser.tell(x, (x[0] - 1) ** 2)
    >>> mean, deviation = optimiser.posterior([0.5, 1.0])
    """

    def __init__(
        self,
        bounds: ArrayLike,
        acquisition: str = "ei",
        kernel: str = "matern",
        seed: int = 0,
        initial: int = 10,
        start: ArrayLike | None = None,
    ) -> None:
        self._low, self._high = corners(bounds)
        self._acquisition = one_of("acquisition", acquisition, ACQUISITIONS)
        self._seed = whole_number("seed", seed)
        rng = np.random.default_rng(seed)
        self._initial = scattered(bounds, whole_number("initial", initial, 1, 10_000), rng, start)
        lengths, limits = np.full(len(self._low), _LENGTH), (5e-3, 10.0)
        matern = one_of("kernel", kernel, KERNELS) == "matern"
        shape = Matern(lengths, limits, nu=2.5) if matern else RBF(lengths, limits)
        self._kernel = ConstantKernel(1.0, (0.05, 100.0)) * shape + WhiteKernel(1e-4, (1e-8, 0.1))
        self._tuned_on = 0
        self._fitted: _Posterior | None = None
        self.points, self.values = np.empty((0, len(self._low))), np.empty(0)

    def ask(self) -> Array:
        """The point to evaluate next. It stays the same until a value is told.

        Returns
        -------
        array
            With an entry for each variable.

        Examples
        --------
        >>> from vkbench.searching.bayes import BayesianOptimiser
        >>> optimiser = BayesianOptimiser([(0.0, 4.0)], initial=3)
        >>> optimiser.ask().shape
        (1,)
        """
        if len(self.values) < len(self._initial):
            return self._initial[len(self.values)].copy()
        with one_blas_thread():
            model, rng = self._model(), np.random.default_rng([self._seed, len(self.values)])
            candidates = model.candidates
            for width in (0.03, 0.005):
                leaders = candidates[np.argsort(-self._rating(candidates))[:4]]
                near = np.repeat(leaders, 30, axis=0)
                candidates = np.vstack([leaders, np.clip(rng.normal(near, width), 0, 1)])
            ratings = self._rating(candidates)
            chosen = candidates[ratings.argmax()]
            # Where the model sees nothing left to learn it may simply be wrong, so look in the widest gap.
            if ratings.max() <= 0 or (len(self.values) % 2 and model.predict(chosen[None])[1] < _SETTLED):
                chosen = model.candidates[
                    cdist(model.candidates, self._unit(self.points)).min(axis=1).argmax()
                ]
        return np.clip(self._low + chosen * (self._high - self._low), self._low, self._high)

    def tell(self, point: ArrayLike, value: ArrayLike) -> None:
        """Add the function's value at a point, or at several.

        Parameters
        ----------
        point : array
            One point, or a row for each of several.
        value : float or array

        Returns
        -------
        None

        Examples
        --------
        >>> from vkbench.searching.bayes import BayesianOptimiser
        >>> optimiser = BayesianOptimiser([(0.0, 4.0)], initial=3)
        >>> optimiser.tell([0.0, 2.0, 4.0], [1.0, 1.0, 9.0])
        >>> len(optimiser.values)
        3
        """
        point, told = self._rows(point), real_array("value", value).ravel()
        if len(point) != len(told):
            raise ValueError(f"There are {len(told)} values for {len(point)} points.")
        self.points, self.values = np.vstack([self.points, point]), np.append(self.values, told)
        self._fitted = None

    def posterior(self, points: ArrayLike) -> tuple[Array, Array]:
        """The mean and the standard deviation of the function at `points`.

        Parameters
        ----------
        points : array
            A row for each point.

        Returns
        -------
        (array, array)

        Examples
        --------
        >>> from vkbench.searching.bayes import BayesianOptimiser
        >>> optimiser = BayesianOptimiser([(0.0, 4.0)], initial=3)
        >>> optimiser.tell([0.0, 2.0, 4.0], [1.0, 1.0, 9.0])
        >>> mean, deviation = optimiser.posterior([1.0, 3.0])
        """
        model = self._model()
        mean, deviation = model.predict(self._unit(self._rows(points)))
        return model.offset + model.scale * mean, model.scale * deviation

    def acquisition(self, points: ArrayLike) -> Array:
        """How much each of `points` is worth evaluating; `ask` looks for the highest.

        Parameters
        ----------
        points : array
            A row for each point.

        Returns
        -------
        array

        Examples
        --------
        >>> from vkbench.searching.bayes import BayesianOptimiser
        >>> optimiser = BayesianOptimiser([(0.0, 4.0)], initial=3)
        >>> optimiser.tell([0.0, 2.0, 4.0], [1.0, 1.0, 9.0])
        >>> optimiser.acquisition([1.0, 3.0]).shape
        (2,)
        """
        return self._rating(self._unit(self._rows(points)))

    def proposals(self) -> Proposals:
        """Ask and tell as a generator, like the other algorithms on a box."""
        while True:
            points = np.vstack([self.ask(), self._initial[len(self.values) + 1 :]])
            self.tell(points, (yield points))

    def _rating(self, unit: Array) -> Array:
        """The acquisition, but zero beside the points told: the function has no noise to average out."""
        return self._worth(unit) * (cdist(unit, self._unit(self.points)).min(axis=1) > _SAME_POINT)

    def _worth(self, unit: Array) -> Array:
        model = self._model()
        if self._acquisition == "mes":
            return acquisitions.max_value_entropy(*model.predict(unit), model.minima)
        if self._acquisition == "kg":
            return model.scale * acquisitions.knowledge_gradient(*model.responses(unit))
        if self._acquisition == "pi":  # without a margin it creeps along beside the best point
            return gaussian_pi(unit, model, model.lowest, xi=0.01)
        return model.scale * gaussian_ei(unit, model, model.lowest, xi=0.0)

    def _model(self) -> "_Posterior":
        if not len(self.values):
            raise ValueError("There is no posterior yet: tell the optimiser a value first.")
        if self._fitted is None:
            tune = len(self.values) >= _RETUNE * self._tuned_on
            rng = np.random.default_rng([self._seed, len(self.values), 1])
            self._fitted = _Posterior(self._unit(self.points), self.values, self._kernel, tune, rng)
            if tune:
                self._kernel, self._tuned_on = self._fitted.kernel, len(self.values)
        return self._fitted

    def _rows(self, points: ArrayLike) -> Array:
        array, variables = real_array("points", points), len(self._low)
        if array.shape[-1:] != (variables,) and (variables > 1 or array.ndim > 1):
            raise ValueError(f"A point has {variables} coordinates, but the shape given is {array.shape}.")
        return array.reshape(-1, variables)

    def _unit(self, points: Array) -> Array:
        return (points - self._low) / (self._high - self._low)


class _Posterior:
    """The Gaussian process on the unit box, for standardised values."""

    def __init__(
        self, points: Array, values: Array, kernel: Kernel, tune: bool, rng: np.random.Generator
    ) -> None:
        self.offset, self.scale = values.mean(), values.std() or 1.0
        standard = (values - self.offset) / self.scale
        process = GaussianProcessRegressor(kernel, optimizer=None).fit(points, standard)
        if tune:
            kernel = _tuned(process)
            process = GaussianProcessRegressor(kernel, optimizer=None).fit(points, standard)
        self.kernel, self.lowest = kernel, standard.min()
        self._points, self._factor, self._weights = points, process.L_, process.alpha_
        self._signal, self._noise = kernel.k1, kernel.k2.noise_level
        near_best = rng.normal(points[values.argmin()], np.geomspace(0.003, 0.1, 100)[:, None])
        # Points drawn just outside the box land on its faces, where minima often lie.
        self.candidates = np.clip(
            np.vstack([rng.uniform(-0.02, 1.02, (700, points.shape[1])), near_best]), 0, 1
        )

    def predict(self, points: Array, return_std: bool = True) -> tuple[Array, Array]:
        return self._conditioned(points)[:2]

    def _conditioned(self, points: Array) -> tuple[Array, Array, Array]:
        cross = self._signal(self._points, points)
        explained = solve_triangular(self._factor, cross, lower=True, check_finite=False)
        variance = self._signal.diag(points) - (explained**2).sum(axis=0)
        return self._weights @ cross, np.sqrt(np.maximum(variance, 1e-14)), explained

    @cached_property
    def minima(self) -> Array:
        return acquisitions.likely_minima(*self.predict(self.candidates[::3]), self.lowest)

    @cached_property
    def _references(self) -> Array:
        """The candidates that might hold the minimum, and the best point so far."""
        mean, deviation = self.predict(self.candidates)
        likeliest = self.candidates[np.argsort(mean - 2 * deviation)[:100:3]]
        return np.vstack([likeliest, self._points[self.predict(self._points)[0].argmin()]])

    def responses(self, points: Array) -> tuple[Array, Array]:
        """The means at the references and at each point, and how far evaluating that point moves them."""
        mean, deviation, explained = self._conditioned(points)
        reference_mean, _, reference_explained = self._conditioned(self._references)
        covariance = self._signal(points, self._references) - explained.T @ reference_explained
        means = np.column_stack([np.tile(reference_mean, (len(points), 1)), mean])
        return means, np.column_stack([covariance, deviation**2]) / np.sqrt(deviation**2 + self._noise)[
            :, None
        ]


def _tuned(process: GaussianProcessRegressor) -> Kernel:
    """The most probable kernel. Tuning it inside `fit` would warn whenever a scale reaches its limit."""

    def cost(theta: Array) -> tuple[float, Array]:
        evidence, gradient = process.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False)
        surprise = np.pad(theta[1:-1] - np.log(_LENGTH), 1) / _LENGTH_SPREAD
        return surprise @ surprise / 2 - evidence, surprise / _LENGTH_SPREAD - gradient

    kernel = process.kernel
    found = minimize(
        cost,
        kernel.theta,
        jac=True,
        bounds=kernel.bounds,
        method="L-BFGS-B",
        options={"ftol": 1e-4, "maxfun": 25},
    )
    return kernel.clone_with_theta(found.x)
